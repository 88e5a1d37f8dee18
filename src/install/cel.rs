//! Expressions as the API server's CEL.
//!
//! The server refuses an object whose check *fails to evaluate* with reason `Invalid`, on which `kubectl apply --force`
//! deletes that object. So a check is written as a test that cannot fail: "this evaluates, and to true".

use std::collections::HashSet;

use crate::ir::{Binding, Expr, Fold, Function, Let, Loop, Node, Root, Style};
use crate::object::{Special, Value, is_identifier, marks};

/// Testing for errors repeats subexpressions, which multiplies when they nest.
const MAX_WRITTEN_BYTES: usize = 2 << 20;
const RESERVED: &str = "as break const continue else false for function if import in let loop namespace null package return true var void while";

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
    let is_plain = is_identifier(field) && !field.contains("__") && !RESERVED.split(' ').any(|word| word == field);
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
    fn counted(&mut self, write: impl FnOnce(&mut Self) -> String) -> String {
        let text = if self.variables.is_too_large() { String::new() } else { write(self) };
        self.variables.written_bytes += text.len();
        text
    }

    fn bound(&self, index: usize) -> Option<&'_ Expr> {
        match &self.lets[index].value {
            Binding::Value(value) => Some(value),
            Binding::All(_) => None,
        }
    }

    fn variable(&mut self, index: usize, suffix: &str, write: fn(&mut Self, &Expr) -> String) -> String {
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
    fn dynamic(&mut self, expression: &Expr) -> String {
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

    fn each(&mut self, each: &Loop, name: &str, body: &str) -> String {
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

    /// A test that cannot fail: `expression` evaluates, and to `wanted`.
    pub fn comes_to(&mut self, expression: &Expr, wanted: bool) -> String {
        self.counted(|this| match &expression.node {
            Node::And(left, right) | Node::Or(left, right) => {
                let sides = [this.comes_to(left, wanted), this.comes_to(right, wanted)];
                if matches!(expression.node, Node::And(..)) == wanted { and(sides) } else { or(sides) }
            }
            Node::Call { function: Function::Not, arguments, .. } => this.comes_to(&arguments[0], !wanted),
            Node::Loop(each) if matches!(each.fold, Fold::All | Fold::Exists) => {
                let body = this.comes_to(&each.body, wanted);
                and([
                    this.is_usable(&each.range),
                    this.each(each, if (each.fold == Fold::All) == wanted { "all" } else { "exists" }, &body),
                ])
            }
            Node::Literal(Value::Bool(value)) => (*value == wanted).to_string(),
            Node::Call { .. } | Node::Has { .. } if wanted => and([this.evaluates(expression), this.value(expression)]),
            _ => and([this.evaluates(expression), format!("({} == {wanted})", this.dynamic(expression))]),
        })
    }

    /// `expression` evaluates, and not to null.
    fn is_usable(&mut self, expression: &Expr) -> String {
        let is_present = if self.may_be_null(expression) {
            format!("({} != null)", self.dynamic(expression))
        } else {
            "true".into()
        };
        and([self.evaluates(expression), is_present])
    }

    fn may_be_null(&self, expression: &Expr) -> bool {
        let is_call = matches!(
            expression.node,
            Node::Call { function: Function::Label | Function::Annotation | Function::OrValue | Function::Dyn, .. }
        );
        is_call || matches!(expression.node, Node::Choice(_) | Node::Let(..) | Node::Literal(Value::Null))
    }

    /// A test that `expression` meets no missing field, null, or unparsable quantity or number.
    pub fn evaluates(&mut self, expression: &Expr) -> String {
        self.counted(|this| match &expression.node {
            Node::Literal(_) | Node::Root(_) | Node::Local(..) => "true".into(),
            Node::Let(index, _) => this.variable(*index, "_evaluates", Self::evaluates),
            Node::Select { optional: false, .. } | Node::Index { optional: false, .. }
                if !this.is_optional(expression) =>
            {
                this.is_there(expression)
            }
            Node::And(..) | Node::Or(..) => this.decides(expression),
            Node::Loop(each) if matches!(each.fold, Fold::All | Fold::Exists) => this.decides(expression),
            Node::Loop(each) => {
                let body = this.evaluates(&each.body);
                let body = each
                    .filter
                    .as_ref()
                    .map_or(body.clone(), |filter| and([this.evaluates(filter), or([not(&this.value(filter)), body])]));
                let items = match each.fold {
                    _ if body == "true" => body,
                    Fold::OptMap | Fold::OptFlatMap => this.each(each, "optMap", &body) + ".orValue(true)",
                    Fold::All
                    | Fold::Exists
                    | Fold::ExistsOne
                    | Fold::Filter
                    | Fold::Map
                    | Fold::TransformMap
                    | Fold::SortBy => this.each(each, "all", &body),
                };
                and([this.is_usable(&each.range), items])
            }
            Node::Choice(parts) => match (this.evaluates(&parts[1]), this.evaluates(&parts[2])) {
                (then, otherwise) if then == otherwise => and([this.evaluates(&parts[0]), then]),
                (then, otherwise) => {
                    and([this.evaluates(&parts[0]), format!("({} ? {then} : {otherwise})", this.value(&parts[0]))])
                }
            },
            Node::Call { function, arguments, .. } => this.call_evaluates(*function, arguments),
            Node::Select { .. } | Node::Index { .. } | Node::Has { .. } | Node::List(_) | Node::Map(_) => {
                and(expression.children().into_iter().map(|child| this.evaluates(child)))
            }
        })
    }

    fn decides(&mut self, logic: &Expr) -> String {
        or([self.comes_to(logic, true), self.comes_to(logic, false)])
    }

    fn is_optional(&self, expression: &Expr) -> bool {
        use Function::{First, Last, OptionalNone, OptionalOf, OptionalOfNonZero, Or};
        match &expression.node {
            Node::Select { operand, optional, .. } | Node::Index { operand, optional, .. } => {
                *optional || self.is_optional(operand)
            }
            Node::Let(index, _) => self.bound(*index).is_some_and(|value| self.is_optional(value)),
            Node::Call { function, .. } => {
                matches!(function, OptionalNone | OptionalOf | OptionalOfNonZero | Or | First | Last)
            }
            Node::Loop(each) => matches!(each.fold, Fold::OptMap | Fold::OptFlatMap),
            Node::Choice(parts) => self.is_optional(&parts[1]),
            Node::Literal(_)
            | Node::Root(_)
            | Node::Local(..)
            | Node::Has { .. }
            | Node::And(..)
            | Node::Or(..)
            | Node::List(_)
            | Node::Map(_) => false,
        }
    }

    /// One optional chain tests a whole run of selections.
    fn is_there(&mut self, expression: &Expr) -> String {
        let (mut base, mut steps, mut tests) = (expression, String::new(), Vec::new());
        loop {
            let (operand, step) = match &base.node {
                Node::Select { operand, field, optional: false } => (operand, member("", "?", field)),
                Node::Index { operand, index, optional: false } => {
                    tests.push(self.is_usable(index));
                    (operand, format!("[?{}]", self.value(index)))
                }
                _ => break,
            };
            (base, steps) = (operand, step + &steps);
        }
        and([self.is_usable(base)]
            .into_iter()
            .chain(tests)
            .chain([format!("{}{steps}.hasValue()", self.dynamic(base))]))
    }

    fn call_evaluates(&mut self, function: Function, arguments: &[Expr]) -> String {
        use Function as F;
        let takes_null = |position| {
            matches!(
                function,
                F::Equal | F::NotEqual | F::Dyn | F::Type | F::OptionalOf | F::OptionalOfNonZero | F::OrValue
            ) || (function == F::In && position == 0)
        };
        let mut tests: Vec<String> = arguments
            .iter()
            .enumerate()
            .map(
                |(position, argument)| {
                    if takes_null(position) { self.evaluates(argument) } else { self.is_usable(argument) }
                },
            )
            .collect();
        // An int-or-string field may hold either.
        if let (F::Less | F::LessOrEqual | F::Greater | F::GreaterOrEqual, [left, right]) = (function, arguments) {
            for (literal, field) in [(left, right), (right, left)] {
                if matches!(literal.node, Node::Literal(Value::Int(_) | Value::Double(_)))
                    && field.as_field_access().is_some()
                {
                    tests.push(format!("(type({}) != string)", self.dynamic(field)));
                }
            }
        }
        let Some(last) =
            arguments.last().filter(|last| !matches!(&last.node, Node::Literal(value) if *value != Value::Int(0)))
        else {
            return and(tests);
        };
        let precondition = match function {
            F::Or | F::OrValue => {
                or([format!("{}.hasValue()", self.value(&arguments[0])), tests.pop().unwrap_or_default()])
            }
            F::Value => format!("{}.hasValue()", self.value(last)),
            F::Min | F::Max | F::Greatest | F::Least => format!("(size({}) > 0)", self.value(last)),
            F::Divide | F::Remainder => format!("(type({0}) != int || {0} != 0)", self.dynamic(last)),
            F::Quantity => format!("isQuantity(string({}))", self.value(last)),
            F::AsInteger => format!("{}.isInteger()", self.value(last)),
            F::Int => format!("(type({0}) != string || {0}.matches('^[-+]?[0-9]{{1,18}}$'))", self.dynamic(last)),
            F::Bool => format!(
                "(type({0}) != string || {0}.matches('^(1|t|T|true|TRUE|True|0|f|F|false|FALSE|False)$'))",
                self.dynamic(last)
            ),
            F::Double => format!(
                "(type({0}) != string || {0}.matches('^[-+]?([0-9]+[.]?[0-9]*|[.][0-9]+)([eE][-+]?[0-9]{{1,2}})?$'))",
                self.dynamic(last)
            ),
            F::Duration => format!(
                "(type({0}) != string || {0}.matches('^[-+]?(0|(([0-9]+[.]?[0-9]*|[.][0-9]+)(ns|us|ms|s|m|h))+)$'))",
                self.dynamic(last)
            ),
            F::Timestamp => format!(
                "(type({0}) != string || {0}.matches('^[0-9]{{4}}-[0-9]{{2}}-[0-9]{{2}}T[0-9:]{{8}}([.][0-9]+)?(Z|[-+][0-9:]{{5}})$'))",
                self.dynamic(last)
            ),
            _ => "true".into(),
        };
        and(tests.into_iter().chain([precondition]))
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
