//! Expressions as text for people, whatever their layout in the file was. Nothing stored depends on it.

use std::fmt::{self, Display};

use super::{Expr, Function, Node, Style};
use crate::object::{Value, is_identifier};

// How tightly each sort of expression binds, weakest first.
const CHOICE: u8 = 0;
const OR: u8 = 1;
const AND: u8 = 2;
const RELATION: u8 = 3;
const SUM: u8 = 4;
const PRODUCT: u8 = 5;
const UNARY: u8 = 6;
const TIGHTEST: u8 = 7;

impl Expr {
    fn precedence(&self) -> u8 {
        use Function::{Add, Divide, Multiply, Negate, Not, Remainder, Subtract};
        match &self.node {
            Node::Choice(_) => CHOICE,
            Node::Or(..) => OR,
            Node::And(..) => AND,
            Node::Call { function: Add | Subtract, .. } => SUM,
            Node::Call { function: Multiply | Divide | Remainder, .. } => PRODUCT,
            Node::Call { function: Not | Negate, .. } => UNARY,
            Node::Call { function, .. } if function.style() == Style::Operator => RELATION,
            Node::Call { .. }
            | Node::Literal(_)
            | Node::Root(_)
            | Node::Let(..)
            | Node::Local(..)
            | Node::Select { .. }
            | Node::Has { .. }
            | Node::Index { .. }
            | Node::List(_)
            | Node::Map(_)
            | Node::Loop(_) => TIGHTEST,
        }
    }

    /// In parentheses if it binds less tightly than `weakest`.
    fn at_least(&self, weakest: u8) -> String {
        if self.precedence() < weakest { format!("({self})") } else { self.to_string() }
    }
}

fn joined(parts: impl IntoIterator<Item = impl Display>) -> String {
    parts.into_iter().map(|part| part.to_string()).collect::<Vec<_>>().join(", ")
}

fn member(operand: &Expr, field: &str, mark: &str) -> String {
    let quote = if is_identifier(field) { "" } else { "`" };
    format!("{}.{mark}{quote}{field}{quote}", operand.at_least(TIGHTEST))
}

fn method(target: &Expr, function: Function, arguments: &[Expr]) -> String {
    format!("{}.{}({})", target.at_least(TIGHTEST), function.name(), joined(arguments))
}

impl Display for Expr {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mark = |optional: &bool| if *optional { "?" } else { "" };
        let own = self.precedence();
        let infix = |left: &Expr, operator: &str, right: &Expr| {
            format!("{} {operator} {}", left.at_least(own), right.at_least(own + 1))
        };
        match &self.node {
            Node::Literal(Value::Special(special)) => f.write_str(&special.to_plain().to_message()),
            Node::Literal(value) => write!(f, "{value}"),
            Node::Root(root) => f.write_str(root.name()),
            Node::Let(_, name) | Node::Local(_, name) => f.write_str(name),
            Node::Select { operand, field, optional } => f.write_str(&member(operand, field, mark(optional))),
            Node::Has { operand, field } => write!(f, "has({})", member(operand, field, "")),
            Node::Index { operand, index, optional } => {
                write!(f, "{}[{}{index}]", operand.at_least(TIGHTEST), mark(optional))
            }
            Node::Call { function, arguments, .. } => match (function.style(), arguments.as_slice()) {
                (Style::Operator, [operand]) => write!(f, "{}{}", function.name(), operand.at_least(own)),
                (Style::Operator, [left, right]) => f.write_str(&infix(left, function.name(), right)),
                (Style::Method, [target, rest @ ..]) => f.write_str(&method(target, *function, rest)),
                (Style::Either, [target, rest @ ..]) if !rest.is_empty() => {
                    f.write_str(&method(target, *function, rest))
                }
                _ => write!(f, "{}({})", function.name(), joined(arguments)),
            },
            Node::And(left, right) => f.write_str(&infix(left, "&&", right)),
            Node::Or(left, right) => f.write_str(&infix(left, "||", right)),
            Node::Choice(parts) => write!(f, "{} ? {} : {}", parts[0].at_least(OR), parts[1].at_least(OR), parts[2]),
            Node::List(items) => {
                write!(f, "[{}]", joined(items.iter().map(|(item, optional)| format!("{}{item}", mark(optional)))))
            }
            Node::Map(entries) => {
                let entries = entries.iter().map(|(key, value, optional)| format!("{}{key}: {value}", mark(optional)));
                write!(f, "{{{}}}", joined(entries))
            }
            Node::Loop(each) => {
                let range = each.range.at_least(TIGHTEST);
                let parts = joined(each.filter.iter().chain([&each.body]));
                write!(f, "{range}.{}({}, {parts})", each.name(), joined(&each.variables))
            }
        }
    }
}

impl serde::Serialize for Expr {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(self)
    }
}
