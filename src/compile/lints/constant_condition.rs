//! A condition that comes out the same for every object.

use super::subject::Subject;
use crate::diagnostic::{Code, Diagnostics};
use crate::ir::{Expr, Function, Node, Rule};
use crate::object::Value;
use crate::source::Site;

pub fn check(subject: &Subject<'_>, rule: &Rule, diagnostics: &mut Diagnostics) {
    let conditions = rule
        .selections()
        .filter_map(|selection| selection.filter.as_ref())
        .chain(rule.checks.iter().filter_map(|check| check.test.expression()))
        .chain(rule.recreates.iter().filter_map(|recreate| recreate.fields.guard.as_ref()))
        .chain(rule.undeletables.iter().filter_map(|undeletable| undeletable.guard.as_ref()))
        .chain(rule.all_sets().filter_map(|set| set.guard.as_ref()))
        .chain(rule.conditions.iter().map(|condition| &condition.value))
        // `when true for 7d` is how an object gets a lifetime.
        .chain(rule.whens.iter().filter(|when| when.hold.is_zero()).map(|when| &when.condition));
    for condition in conditions.filter(|condition| is_constant(condition, rule) && !has_param(subject, condition)) {
        diagnostics
            .add(Code::ConstantCondition, condition.site.clone(), "this comes out the same for every object")
            .help("make it depend on `self`, or remove it");
    }
    for expression in rule.expressions_and_lets() {
        expression.walk(&mut |inner| {
            if compares_optional_with_null(inner) {
                diagnostics
                    .add(Code::ConstantCondition, inner.site.clone(), "an optional never equals `null`")
                    .help("ask whether it has a value with `.hasValue()`");
            }
        });
    }
}

fn compares_optional_with_null(expression: &Expr) -> bool {
    let Node::Call { function: Function::Equal | Function::NotEqual, arguments, .. } = &expression.node else {
        return false;
    };
    let is_optional = |side: &Expr| {
        matches!(
            side.node,
            Node::Select { optional: true, .. }
                | Node::Index { optional: true, .. }
                | Node::Call { function: Function::Validate, .. }
        )
    };
    arguments.iter().any(is_optional) && arguments.iter().any(|side| matches!(side.node, Node::Literal(Value::Null)))
}

/// A param that switches a check off is there to be set.
fn has_param(subject: &Subject<'_>, condition: &Expr) -> bool {
    let site = &condition.site;
    let is_inside = |param: &Site| {
        param.source.name == site.source.name && site.span.start <= param.span.start && param.span.end <= site.span.end
    };
    subject.param_uses.iter().any(is_inside)
}

fn is_constant(condition: &Expr, rule: &Rule) -> bool {
    use Function::{Equal, Greater, GreaterOrEqual, Less, LessOrEqual, NotEqual};
    let is_true = |side: &Expr| matches!(side.node, Node::Literal(Value::Bool(true)));
    let is_false = |side: &Expr| matches!(side.node, Node::Literal(Value::Bool(false)));
    match &condition.node {
        Node::Or(left, right) if is_true(left) || is_true(right) => true,
        Node::And(left, right) if is_false(left) || is_false(right) => true,
        Node::Call {
            function: Equal | NotEqual | Less | LessOrEqual | Greater | GreaterOrEqual, arguments, ..
        } if arguments[0].to_string() == arguments[1].to_string() => true,
        _ => condition.uses(&rule.lets).is_constant(),
    }
}
