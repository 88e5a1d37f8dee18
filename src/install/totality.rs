//! CEL tests that cannot fail.
//!
//! The server refuses an object whose check *fails to evaluate* with reason `Invalid`, on which `kubectl apply --force`
//! deletes that object. So a check is written as a test that cannot fail: "this evaluates, and to true".

use super::cel::{Writer, and, member, not, or};
use crate::ir::{Expr, Fold, Function, Node};
use crate::object::Value;

impl Writer<'_> {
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
        let mut if_text_matches =
            |pattern: &str| format!("(type({0}) != string || {0}.matches('{pattern}'))", self.dynamic(last));
        let precondition = match function {
            F::Or | F::OrValue => {
                or([format!("{}.hasValue()", self.value(&arguments[0])), tests.pop().unwrap_or_default()])
            }
            F::Value => format!("{}.hasValue()", self.value(last)),
            F::Min | F::Max | F::Greatest | F::Least => format!("(size({}) > 0)", self.value(last)),
            F::Divide | F::Remainder => format!("(type({0}) != int || {0} != 0)", self.dynamic(last)),
            F::Quantity => format!("isQuantity(string({}))", self.value(last)),
            F::AsInteger => format!("{}.isInteger()", self.value(last)),
            F::Int => if_text_matches("^[-+]?[0-9]{1,18}$"),
            F::Bool => if_text_matches("^(1|t|T|true|TRUE|True|0|f|F|false|FALSE|False)$"),
            F::Double => if_text_matches("^[-+]?([0-9]+[.]?[0-9]*|[.][0-9]+)([eE][-+]?[0-9]{1,2})?$"),
            F::Duration => if_text_matches("^[-+]?(0|(([0-9]+[.]?[0-9]*|[.][0-9]+)(ns|us|ms|s|m|h))+)$"),
            F::Timestamp => if_text_matches("^[0-9]{4}-[0-9]{2}-[0-9]{2}T[0-9:]{8}([.][0-9]+)?(Z|[-+][0-9:]{5})$"),
            _ => "true".into(),
        };
        and(tests.into_iter().chain([precondition]))
    }
}
