//! Expressions as the text that stored names are hashed from.
//!
//! The `since.*` and `ran.*` marks of a `when`, and the names of its Jobs, come from a hash of this text. Printing any
//! existing expression differently would restart timers and run Jobs again, so only ever add to it. Text for people is
//! `print.rs`'s, which is free to change. `tests/release` pins every kind of node and every function.

use super::expr::{Expr, Loop, Node};
use super::function::{Function, Style};
use crate::object::{Value, is_identifier};

const CHOICE: u8 = 0;
const OR: u8 = 1;
const AND: u8 = 2;
const RELATION: u8 = 3;
const SUM: u8 = 4;
const PRODUCT: u8 = 5;
const UNARY: u8 = 6;
const PRIMARY: u8 = 7;

pub fn frozen_text(expression: &Expr) -> String {
    match &expression.node {
        Node::Literal(Value::Special(special)) => special.to_plain().to_message(),
        Node::Literal(value) => value.to_string(),
        Node::Root(root) => root.name().to_owned(),
        Node::Let(_, name) | Node::Local(_, name) => name.to_string(),
        Node::Select { operand, field, optional } => member(operand, question_mark(*optional), field),
        Node::Has { operand, field } => format!("has({})", member(operand, "", field)),
        Node::Index { operand, index, optional } => {
            format!("{}[{}{}]", operand_text(operand, PRIMARY), question_mark(*optional), frozen_text(index))
        }
        Node::Call { function, arguments, .. } => call(*function, arguments),
        Node::And(left, right) => infix(left, "&&", right, AND),
        Node::Or(left, right) => infix(left, "||", right, OR),
        Node::Choice(parts) => {
            let [test, then, otherwise] = parts.as_ref();
            format!("{} ? {} : {}", operand_text(test, OR), operand_text(then, OR), frozen_text(otherwise))
        }
        Node::List(items) => list(items),
        Node::Map(entries) => map(entries),
        Node::Loop(each) => macro_call(each),
    }
}

fn precedence(expression: &Expr) -> u8 {
    match &expression.node {
        Node::Choice(_) => CHOICE,
        Node::Or(..) => OR,
        Node::And(..) => AND,
        Node::Call { function, .. } => function_precedence(*function),
        Node::Literal(_)
        | Node::Root(_)
        | Node::Let(..)
        | Node::Local(..)
        | Node::Select { .. }
        | Node::Has { .. }
        | Node::Index { .. }
        | Node::List(_)
        | Node::Map(_)
        | Node::Loop(_) => PRIMARY,
    }
}

fn function_precedence(function: Function) -> u8 {
    match function {
        Function::Add | Function::Subtract => SUM,
        Function::Multiply | Function::Divide | Function::Remainder => PRODUCT,
        Function::Not | Function::Negate => UNARY,
        _ if function.style() == Style::Operator => RELATION,
        _ => PRIMARY,
    }
}

/// In parentheses if it binds less tightly than `weakest`.
fn operand_text(operand: &Expr, weakest: u8) -> String {
    let text = frozen_text(operand);
    if precedence(operand) < weakest { format!("({text})") } else { text }
}

fn question_mark(optional: bool) -> &'static str {
    if optional { "?" } else { "" }
}

fn comma_separated<'e>(expressions: impl IntoIterator<Item = &'e Expr>) -> String {
    expressions.into_iter().map(frozen_text).collect::<Vec<_>>().join(", ")
}

fn member(operand: &Expr, mark: &str, field: &str) -> String {
    let quote = if is_identifier(field) { "" } else { "`" };
    format!("{}.{mark}{quote}{field}{quote}", operand_text(operand, PRIMARY))
}

fn infix(left: &Expr, operator: &str, right: &Expr, precedence: u8) -> String {
    format!("{} {operator} {}", operand_text(left, precedence), operand_text(right, precedence + 1))
}

fn call(function: Function, arguments: &[Expr]) -> String {
    let name = function.name();
    let method = |target, rest| format!("{}.{name}({})", operand_text(target, PRIMARY), comma_separated(rest));
    match (function.style(), arguments) {
        (Style::Operator, [operand]) => format!("{name}{}", operand_text(operand, UNARY)),
        (Style::Operator, [left, right]) => infix(left, name, right, function_precedence(function)),
        (Style::Method, [target, rest @ ..]) => method(target, rest),
        (Style::Either, [target, rest @ ..]) if !rest.is_empty() => method(target, rest),
        _ => format!("{name}({})", comma_separated(arguments)),
    }
}

fn list(items: &[(Expr, bool)]) -> String {
    let items: Vec<String> =
        items.iter().map(|(item, optional)| format!("{}{}", question_mark(*optional), frozen_text(item))).collect();
    format!("[{}]", items.join(", "))
}

fn map(entries: &[(Expr, Expr, bool)]) -> String {
    let entries: Vec<String> = entries
        .iter()
        .map(|(key, value, optional)| {
            format!("{}{}: {}", question_mark(*optional), frozen_text(key), frozen_text(value))
        })
        .collect();
    format!("{{{}}}", entries.join(", "))
}

fn macro_call(each: &Loop) -> String {
    let range = operand_text(&each.range, PRIMARY);
    let parts = comma_separated(each.filter.iter().chain([&each.body]));
    format!("{range}.{}({}, {parts})", each.name(), each.variables.join(", "))
}
