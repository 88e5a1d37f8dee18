//! CEL tests that cannot fail.
//!
//! The server refuses an object whose check *fails to evaluate* with reason `Invalid`, on which `kubectl apply --force`
//! deletes that object. So a check is written as a test that cannot fail: "this evaluates, and to true".

use super::cel::{TRUE, and, not, optional_member, or};
use super::expression::Writer;
use super::versions::is_version;
use crate::ir::{Expr, Fold, Function, Loop, Node};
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
                let quantifier = if (each.fold == Fold::All) == wanted { "all" } else { "exists" };
                and([this.is_usable(&each.range), this.each(each, quantifier, &[&body])])
            }
            Node::Literal(Value::Bool(value)) => (*value == wanted).to_string(),
            Node::Call { .. } | Node::Has { .. } if wanted => and([this.evaluates(expression), this.value(expression)]),
            _ => and([this.evaluates(expression), format!("({} == {wanted})", this.dynamic(expression))]),
        })
    }

    /// `expression` evaluates, and not to null.
    fn is_usable(&mut self, expression: &Expr) -> String {
        let is_present =
            if self.may_be_null(expression) { format!("({} != null)", self.dynamic(expression)) } else { TRUE.into() };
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
            Node::Literal(_) | Node::Root(_) | Node::Local(..) => TRUE.into(),
            Node::Let(index, _) => this.variable(*index, "_evaluates", Self::evaluates),
            Node::Select { optional: false, .. } | Node::Index { optional: false, .. }
                if !this.is_optional(expression) =>
            {
                this.is_there(expression)
            }
            Node::And(..) | Node::Or(..) => this.decides(expression),
            Node::Loop(each) if matches!(each.fold, Fold::All | Fold::Exists) => this.decides(expression),
            Node::Loop(each) => this.loop_evaluates(each),
            Node::Choice(parts) => this.choice_evaluates(parts),
            Node::Call { function, arguments, .. } => this.call_evaluates(*function, arguments),
            Node::Select { .. } | Node::Index { .. } | Node::Has { .. } | Node::List(_) | Node::Map(_) => {
                and(expression.children().into_iter().map(|child| this.evaluates(child)))
            }
        })
    }

    fn loop_evaluates(&mut self, each: &Loop) -> String {
        let mut body = self.evaluates(&each.body);
        if let Some(filter) = &each.filter {
            body = and([self.evaluates(filter), or([not(&self.value(filter)), body])]);
        }
        let items = if body == TRUE {
            body
        } else if matches!(each.fold, Fold::OptMap | Fold::OptFlatMap) {
            self.each(each, "optMap", &[&body]) + ".orValue(true)"
        } else {
            self.each(each, "all", &[&body])
        };
        and([self.is_usable(&each.range), items])
    }

    fn choice_evaluates(&mut self, [condition, then, otherwise]: &[Expr; 3]) -> String {
        let then = self.evaluates(then);
        let otherwise = self.evaluates(otherwise);
        let condition_evaluates = self.evaluates(condition);
        let chosen =
            if then == otherwise { then } else { format!("({} ? {then} : {otherwise})", self.value(condition)) };
        and([condition_evaluates, chosen])
    }

    /// Logic absorbs the errors of some of its parts, so it evaluates whenever it comes to true or to false.
    fn decides(&mut self, logic: &Expr) -> String {
        or([self.comes_to(logic, true), self.comes_to(logic, false)])
    }

    fn is_optional(&self, expression: &Expr) -> bool {
        use Function::{First, FormatNamed, Last, OptionalNone, OptionalOf, OptionalOfNonZero, Or, Validate};
        match &expression.node {
            Node::Select { operand, optional, .. } | Node::Index { operand, optional, .. } => {
                *optional || self.is_optional(operand)
            }
            Node::Let(index, _) => self.let_expression(*index).is_some_and(|value| self.is_optional(value)),
            Node::Call { function, .. } => {
                matches!(
                    function,
                    OptionalNone | OptionalOf | OptionalOfNonZero | Or | First | Last | FormatNamed | Validate
                )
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
        let mut base = expression;
        let mut steps = String::new();
        let mut tests = Vec::new();
        loop {
            let (operand, step) = match &base.node {
                Node::Select { operand, field, optional: false } => (operand, optional_member("", field)),
                Node::Index { operand, index, optional: false } => {
                    tests.push(self.is_usable(index));
                    (operand, format!("[?{}]", self.value(index)))
                }
                _ => break,
            };
            steps.insert_str(0, &step);
            base = operand;
        }
        tests.insert(0, self.is_usable(base));
        tests.push(format!("{}{steps}.hasValue()", self.dynamic(base)));
        and(tests)
    }

    fn call_evaluates(&mut self, function: Function, arguments: &[Expr]) -> String {
        use Function as F;
        let mut tests = Vec::new();
        for (position, argument) in arguments.iter().enumerate() {
            let test = if takes_null(function, position) { self.evaluates(argument) } else { self.is_usable(argument) };
            tests.push(test);
        }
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
        if function == F::Semver {
            let values: Vec<String> = arguments.iter().map(|argument| self.value(argument)).collect();
            tests.push(format!("isSemver({})", values.join(", ")));
        }
        let Some(last) = arguments.last().filter(|last| !is_nonzero_literal(last)) else { return and(tests) };
        if !matches!(function, F::Or | F::OrValue) {
            tests.push(self.precondition(function, last));
        } else if let Some(fallback_evaluates) = tests.pop() {
            // The fallback of an optional that has a value is never computed.
            tests.push(or([format!("{}.hasValue()", self.value(&arguments[0])), fallback_evaluates]));
        }
        and(tests)
    }

    /// What `function` needs of the value of its `last` argument.
    fn precondition(&mut self, function: Function, last: &Expr) -> String {
        use Function as F;
        let mut if_text_matches =
            |pattern: &str| format!("(type({0}) != string || {0}.matches('{pattern}'))", self.dynamic(last));
        match function {
            F::Value => format!("{}.hasValue()", self.value(last)),
            F::Min | F::Max | F::Greatest | F::Least => format!("(size({}) > 0)", self.value(last)),
            F::Divide | F::Remainder => format!("(type({0}) != int || {0} != 0)", self.dynamic(last)),
            F::Quantity => format!("isQuantity(string({}))", self.value(last)),
            F::Version => is_version(&self.dynamic(last)),
            F::Url => format!("isURL({})", self.value(last)),
            F::Ip | F::IsCanonical => format!("isIP({})", self.value(last)),
            F::Cidr => format!("isCIDR({})", self.value(last)),
            F::ContainsIp => format!("(type({0}) != string || isIP({0}))", self.dynamic(last)),
            F::ContainsCidr => format!("(type({0}) != string || isCIDR({0}))", self.dynamic(last)),
            F::AsInteger => format!("{}.isInteger()", self.value(last)),
            F::Int => if_text_matches("^[-+]?[0-9]{1,18}$"),
            F::Bool => if_text_matches("^(1|t|T|true|TRUE|True|0|f|F|false|FALSE|False)$"),
            F::Double => if_text_matches("^[-+]?([0-9]+[.]?[0-9]*|[.][0-9]+)([eE][-+]?[0-9]{1,2})?$"),
            F::Duration => if_text_matches("^[-+]?(0|(([0-9]+[.]?[0-9]*|[.][0-9]+)(ns|us|ms|s|m|h))+)$"),
            F::Timestamp => if_text_matches("^[0-9]{4}-[0-9]{2}-[0-9]{2}T[0-9:]{8}([.][0-9]+)?(Z|[-+][0-9:]{5})$"),
            _ => TRUE.into(),
        }
    }
}

fn takes_null(function: Function, position: usize) -> bool {
    use Function as F;
    match function {
        F::Equal | F::NotEqual | F::Dyn | F::Type | F::OptionalOf | F::OptionalOfNonZero | F::OrValue => true,
        F::In => position == 0,
        _ => false,
    }
}

/// Such an argument gets no precondition. Zero does, since it may be a divisor.
fn is_nonzero_literal(argument: &Expr) -> bool {
    matches!(&argument.node, Node::Literal(value) if *value != Value::Int(0))
}
