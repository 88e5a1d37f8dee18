//! Expressions as the API server's CEL.

use k8s_openapi::api::admissionregistration::v1::Variable;

use super::cel::{OLD, bind, member, opt_flat_map, opt_map, optional_member, quoted};
use super::loops::Entries;
use super::selection::has_revision_name;
use super::versions;
use crate::ir::{Binding, Expr, Fold, Function, Let, Loop, Node, Root, Style};
use crate::object::{Special, Value, marks};
use crate::schema::KubernetesVersion;

/// Testing for errors repeats subexpressions, which multiplies when they nest.
const MAX_WRITTEN_BYTES: usize = 2 << 20;

/// `request` as rules see it, with both fields always present.
const REQUEST: &str = "{'userInfo': {\
    'username': dyn(request.userInfo.?username.orValue('')), \
    'groups': dyn(request.userInfo.?groups.orValue([]))}}";

/// The `variables` of one policy, each after those that it reads.
#[derive(Default)]
pub struct Variables {
    pub defined: Vec<Variable>,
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
    pub prefix: String,
    /// The objects may be revisions, whose name is the one that people wrote.
    pub sees_revisions: bool,
    pub kubernetes: KubernetesVersion,
}

impl<'w> Writer<'w> {
    /// Calls `write`, unless the policy is too large already.
    pub(super) fn counted(&mut self, write: impl FnOnce(&mut Self) -> String) -> String {
        let text = if self.variables.is_too_large() { String::new() } else { write(self) };
        self.variables.written_bytes += text.len();
        text
    }

    pub(super) fn let_expression(&self, index: usize) -> Option<&'w Expr> {
        match &self.lets[index].value {
            Binding::Value(value) => Some(value),
            Binding::All(_) => None,
        }
    }

    /// The policy variable `name`. `write` defines it on first use.
    pub(super) fn named_variable(&mut self, name: &str, write: impl FnOnce(&mut Self) -> String) -> String {
        let name = format!("{}{name}", self.prefix);
        if self.variables.defined.iter().all(|variable| variable.name != name) {
            let expression = write(self);
            self.variables.defined.push(Variable { name: name.clone(), expression });
        }
        format!("variables.{name}")
    }

    /// The policy variable for the `let` at `index`. `write` defines it on first use.
    pub(super) fn variable(&mut self, index: usize, suffix: &str, write: fn(&mut Self, &Expr) -> String) -> String {
        let side = if self.this == OLD { "was" } else { "let" };
        let name = format!("{side}{index}_{}{suffix}", self.lets[index].name);
        // An `all` keeps its check out of the policies, so it is never asked for.
        let Some(value) = self.let_expression(index) else { return format!("variables.{name}") };
        self.named_variable(&name, |this| write(this, value))
    }

    /// Kubernetes wants lists and the arms of `?:` to have one type, which `dyn` gives them.
    pub(super) fn dynamic(&mut self, expression: &Expr) -> String {
        let text = self.value(expression);
        if expression.as_chain().is_some_and(|(root, _)| root != Root::Request) { text } else { format!("dyn({text})") }
    }

    /// The expression itself, in a form that can take a method.
    pub fn value(&mut self, expression: &Expr) -> String {
        self.counted(|this| match &expression.node {
            Node::Literal(value) => literal(value),
            Node::Root(Root::This | Root::It) => this.this.into(),
            Node::Root(Root::Old) => OLD.into(),
            Node::Root(Root::Request) => REQUEST.into(),
            Node::Let(index, _) => this.variable(*index, "", Self::dynamic),
            Node::Local(index, _) => format!("v{index}"),
            Node::Select { operand, optional: false, .. } if this.sees_revisions && is_name(expression) => {
                let metadata = this.value(operand);
                format!(
                    "({} ? {metadata}.annotations['{}'] : {metadata}.name)",
                    has_revision_name(&metadata),
                    marks::REVISION_OF
                )
            }
            Node::Select { operand, field, optional: false } => member(&this.value(operand), field),
            Node::Select { operand, field, optional: true } => optional_member(&this.value(operand), field),
            Node::Has { operand, field } => format!("{}.hasValue()", optional_member(&this.value(operand), field)),
            Node::Index { operand, index, optional } => {
                let mark = if *optional { "?" } else { "" };
                format!("{}[{mark}{}]", this.dynamic(operand), this.value(index))
            }
            Node::Call { function, arguments, .. } => this.call(*function, arguments),
            Node::And(left, right) => format!("({} && {})", this.value(left), this.value(right)),
            Node::Or(left, right) => format!("({} || {})", this.value(left), this.value(right)),
            Node::Choice(parts) => {
                let [condition, then, otherwise] = &**parts;
                format!("({} ? {} : {})", this.value(condition), this.dynamic(then), this.dynamic(otherwise))
            }
            Node::List(items) => this.list(items),
            Node::Map(entries) => this.map(entries),
            Node::Loop(each) => {
                let parts: Vec<String> = each.filter.iter().chain([&each.body]).map(|part| this.value(part)).collect();
                this.each(each, each.name(), &parts.iter().map(String::as_str).collect::<Vec<_>>())
            }
        })
    }

    fn list(&mut self, items: &[(Expr, bool)]) -> String {
        let mut written = Vec::new();
        for (item, optional) in items {
            written.push(if *optional { format!("?{}", self.optional_dynamic(item)) } else { self.dynamic(item) });
        }
        format!("[{}]", written.join(", "))
    }

    fn map(&mut self, entries: &[(Expr, Expr, bool)]) -> String {
        let mut written = Vec::new();
        for (key, value, optional) in entries {
            let key = self.dynamic(key);
            if *optional {
                written.push(format!("?{key}: {}", self.optional_dynamic(value)));
            } else {
                written.push(format!("{key}: {}", self.dynamic(value)));
            }
        }
        format!("{{{}}}", written.join(", "))
    }

    /// Like `dynamic`, for the value inside an optional.
    fn optional_dynamic(&mut self, optional: &Expr) -> String {
        opt_map(&self.value(optional), "o", "dyn(o)")
    }

    /// The macro `name` over the range and the variables of `each`.
    pub(super) fn each(&mut self, each: &Loop, name: &str, arguments: &[&str]) -> String {
        let range = self.value(&each.range);
        let first = format!("v{}", each.first_local);
        if matches!(each.fold, Fold::OptMap | Fold::OptFlatMap) {
            let write = if name == "optMap" { opt_map } else { opt_flat_map };
            return write(&range, &first, &arguments.join(", "));
        }
        if each.variables.len() == 1 {
            return format!("{range}.{name}({first}, {})", arguments.join(", "));
        }
        let value = format!("v{}", each.first_local + 1);
        Entries { range: &range, key: &first, value: &value, kubernetes: self.kubernetes }.call(name, arguments)
    }

    fn call(&mut self, function: Function, arguments: &[Expr]) -> String {
        use Function as F;
        let name = function.name();
        let needs_dyn = matches!(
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
            .map(|argument| if needs_dyn { self.dynamic(argument) } else { self.value(argument) })
            .collect();
        let may_be_version = || arguments.first().is_some_and(|target| !is_surely_no_version(target));
        match (function, function.style(), values.as_slice()) {
            (F::Label | F::Annotation, _, [object, key]) => {
                format!("{object}.?metadata.?{name}s[?{key}].orValue(dyn(null))")
            }
            (F::Greatest | F::Least, _, [list]) => {
                format!("{list}.{}()", if function == F::Greatest { "max" } else { "min" })
            }
            // The server keeps a timestamp's offset, and prints it. Going through the seconds gives UTC, as here.
            (F::Timestamp, _, [time]) => format!("[{name}({time})].map(t, {name}(int(t)) + (t - {name}(int(t))))[0]"),
            (F::Version, _, [text]) => versions::sort_key(text),
            // A `version` is its sort key, and a `semver` or a quantity has these methods.
            (F::Major | F::Minor | F::Patch, _, [value]) if may_be_version() => {
                let position = [F::Major, F::Minor].iter().position(|part| *part == function).unwrap_or(2);
                if F::Semver.admissible_since() > Some(self.kubernetes) {
                    return versions::number_in(value, position);
                }
                bind(
                    "a",
                    &format!("dyn({value})"),
                    &format!("type(a) == string ? {} : a.{name}()", versions::number_in("a", position)),
                )
            }
            (F::CompareTo | F::IsGreaterThan | F::IsLessThan, _, [left, right]) if may_be_version() => {
                let of_keys = match function {
                    F::IsGreaterThan => "p[0] > p[1]",
                    F::IsLessThan => "p[0] < p[1]",
                    _ => "(p[0] < p[1] ? -1 : p[0] > p[1] ? 1 : 0)",
                };
                bind(
                    "p",
                    &format!("[dyn({left}), dyn({right})]"),
                    &format!("type(p[0]) == string ? {of_keys} : p[0].{name}(p[1])"),
                )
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

fn is_surely_no_version(expression: &Expr) -> bool {
    matches!(&expression.node, Node::Call { function, .. } if *function != Function::Version && !function.returns_an_operand())
}

fn is_name(expression: &Expr) -> bool {
    expression.as_chain().is_some_and(|(_, fields)| fields == ["metadata", "name"])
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
