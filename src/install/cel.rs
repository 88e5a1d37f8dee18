//! Expressions as the API server's CEL.

use std::collections::HashSet;

use crate::ir::{Binding, Expr, Function, Let, Loop, Node, Root, Style, is_reserved};
use crate::object::{Special, Value, is_identifier, marks};

/// Testing for errors repeats subexpressions, which multiplies when they nest.
const MAX_WRITTEN_BYTES: usize = 2 << 20;

pub const NEW: &str = "dyn(object)";
pub const OLD: &str = "dyn(oldObject)";

/// A CEL string literal.
pub fn quoted(text: &str) -> String {
    let escape = |c: char| match c {
        '\'' | '\\' => format!("\\{c}"),
        ' '..='~' => c.into(),
        _ => format!("\\U{:08x}", u32::from(c)),
    };
    format!("'{}'", text.chars().map(escape).collect::<String>())
}

/// `mark` is `?` for an optional selection.
pub fn member(operand: &str, mark: &str, field: &str) -> String {
    let is_plain = is_identifier(field) && !field.contains("__") && !is_reserved(field);
    if is_plain { format!("{operand}.{mark}{field}") } else { format!("{operand}[{mark}{}]", quoted(field)) }
}

fn joined(parts: impl IntoIterator<Item = String>, operator: &str, neutral: &str, decisive: &str) -> String {
    let mut seen = HashSet::new();
    let parts: Vec<String> = parts.into_iter().filter(|part| part != neutral && seen.insert(part.clone())).collect();
    match parts.as_slice() {
        _ if seen.contains(decisive) => decisive.into(),
        [] => neutral.into(),
        [only] => only.clone(),
        _ => format!("({})", parts.join(operator)),
    }
}

pub fn and(parts: impl IntoIterator<Item = String>) -> String {
    joined(parts, " && ", "true", "false")
}

pub fn or(parts: impl IntoIterator<Item = String>) -> String {
    joined(parts, " || ", "false", "true")
}

pub fn not(test: &str) -> String {
    match test {
        "true" => "false".into(),
        "false" => "true".into(),
        _ => format!("!({test})"),
    }
}

/// The `variables` of one policy, each after those that it reads.
#[derive(Default)]
pub struct Variables {
    pub defined: Vec<(String, String)>,
    written_bytes: usize,
}

impl Variables {
    pub fn is_too_large(&self) -> bool {
        self.written_bytes > MAX_WRITTEN_BYTES
    }
}

pub struct Writer<'w> {
    pub variables: &'w mut Variables,
    pub lets: &'w [Let],
    /// What `self` is.
    pub this: &'static str,
    /// Keeps the `let`s of different rules apart.
    pub prefix: &'w str,
    /// The objects may be revisions, whose name is the one that people wrote.
    pub sees_revisions: bool,
}

impl Writer<'_> {
    pub(super) fn counted(&mut self, write: impl FnOnce(&mut Self) -> String) -> String {
        let text = if self.variables.is_too_large() { String::new() } else { write(self) };
        self.variables.written_bytes += text.len();
        text
    }

    pub(super) fn bound(&self, index: usize) -> Option<&'_ Expr> {
        match &self.lets[index].value {
            Binding::Value(value) => Some(value),
            Binding::All(_) => None,
        }
    }

    pub(super) fn variable(&mut self, index: usize, suffix: &str, write: fn(&mut Self, &Expr) -> String) -> String {
        let name = format!(
            "{}{}{index}_{}{suffix}",
            self.prefix,
            if self.this == OLD { "was" } else { "let" },
            self.lets[index].name
        );
        if let Some(value) =
            self.bound(index).filter(|_| self.variables.defined.iter().all(|(known, _)| *known != name)).cloned()
        {
            let text = write(self, &value);
            self.variables.defined.push((name.clone(), text));
        }
        format!("variables.{name}")
    }

    /// Kubernetes wants lists and the arms of `?:` to have one type, which `dyn` gives them.
    pub(super) fn dynamic(&mut self, expression: &Expr) -> String {
        let text = self.value(expression);
        if expression.as_chain().is_some_and(|(root, _)| root != Root::Request) { text } else { format!("dyn({text})") }
    }

    /// The expression itself, in a form that can take a method.
    pub fn value(&mut self, expression: &Expr) -> String {
        let mark = |optional: &bool| if *optional { "?" } else { "" };
        self.counted(|this| match &expression.node {
            Node::Literal(value) => literal(value),
            Node::Root(Root::This | Root::It) => this.this.into(),
            Node::Root(Root::Old) => OLD.into(),
            Node::Root(Root::Request) => "{'userInfo': {'username': dyn(request.userInfo.?username.orValue('')), 'groups': dyn(request.userInfo.?groups.orValue([]))}}".into(),
            Node::Let(index, _) => this.variable(*index, "", Self::dynamic),
            Node::Local(index, _) => format!("v{index}"),
            Node::Select { operand, optional: false, .. } if this.sees_revisions && expression.as_chain().is_some_and(|(_, fields)| fields == ["metadata", "name"]) => {
                let metadata = this.value(operand);
                format!("{metadata}.?annotations[?'{}'].orValue({metadata}.name)", marks::REVISION_OF)
            }
            Node::Select { operand, field, optional } => member(&this.value(operand), mark(optional), field),
            Node::Has { operand, field } => format!("{}.hasValue()", member(&this.value(operand), "?", field)),
            Node::Index { operand, index, optional } => format!("{}[{}{}]", this.dynamic(operand), mark(optional), this.value(index)),
            Node::Call { function, arguments, .. } => this.call(*function, arguments),
            Node::And(left, right) => format!("({} && {})", this.value(left), this.value(right)),
            Node::Or(left, right) => format!("({} || {})", this.value(left), this.value(right)),
            Node::Choice(parts) => format!("({} ? {} : {})", this.value(&parts[0]), this.dynamic(&parts[1]), this.dynamic(&parts[2])),
            Node::List(items) => format!("[{}]", items.iter().map(|(item, optional)| format!("{}{}", mark(optional), this.element(item, *optional))).collect::<Vec<_>>().join(", ")),
            Node::Map(entries) => {
                let entries = entries.iter().map(|(key, value, optional)| format!("{}{}: {}", mark(optional), this.dynamic(key), this.element(value, *optional)));
                format!("{{{}}}", entries.collect::<Vec<_>>().join(", "))
            }
            Node::Loop(each) => {
                let parts: Vec<String> = each.filter.iter().chain([&each.body]).map(|part| this.value(part)).collect();
                this.each(each, each.name(), &parts.join(", "))
            }
        })
    }

    fn element(&mut self, item: &Expr, optional: bool) -> String {
        if optional { format!("{}.optMap(o, dyn(o))", self.value(item)) } else { self.dynamic(item) }
    }

    pub(super) fn each(&mut self, each: &Loop, name: &str, body: &str) -> String {
        let variables: Vec<String> =
            (each.first_local..each.first_local + each.variables.len()).map(|index| format!("v{index}")).collect();
        format!("{}.{name}({}, {body})", self.value(&each.range), variables.join(", "))
    }

    fn call(&mut self, function: Function, arguments: &[Expr]) -> String {
        use Function as F;
        let name = function.name();
        let is_loose = matches!(
            function,
            F::Equal
                | F::NotEqual
                | F::In
                | F::OrValue
                | F::OptionalOf
                | F::SetContains
                | F::SetEquivalent
                | F::SetIntersects
        );
        let values: Vec<String> = arguments
            .iter()
            .map(|argument| if is_loose { self.dynamic(argument) } else { self.value(argument) })
            .collect();
        match (function, function.style(), values.as_slice()) {
            (F::Label | F::Annotation, _, [object, key]) => {
                format!("{object}.?metadata.?{name}s[?{key}].orValue(dyn(null))")
            }
            (F::Greatest | F::Least, _, [list]) => {
                format!("{list}.{}()", if function == F::Greatest { "max" } else { "min" })
            }
            (F::Quantity | F::IsQuantity, _, [amount]) => format!("{name}(string({amount}))"),
            (_, Style::Operator, [operand]) => format!("({name}{operand})"),
            (_, Style::Operator, [left, right]) => format!("({left} {name} {right})"),
            (F::Matches, _, [target, rest @ ..]) | (_, Style::Method, [target, rest @ ..]) => {
                format!("{target}.{name}({})", rest.join(", "))
            }
            _ => format!("{name}({})", values.join(", ")),
        }
    }
}

fn literal(value: &Value) -> String {
    match (value, value.as_special()) {
        (Value::String(text), _) => quoted(text),
        (Value::Int(..0), _) => format!("({value})"),
        (Value::Double(number), _) => format!("({number:?})"),
        (_, Some(Special::Type(name @ ("null" | "optional")))) => format!("{name}_type"),
        _ => value.to_message(),
    }
}
