//! A rule's `let`s, and what an expression reads through them.

use serde::Serialize;

use super::expr::{Expr, Fold, Node, Root};
use super::function::Function;
use super::mask::is_known_list;
use super::selection::Selection;
use super::uses::Uses;
use crate::object::{Special, Text, Value};
use crate::schema::KubernetesVersion;
use crate::source::Site;

#[derive(Debug, Serialize)]
pub struct Let {
    pub name: Text,
    #[serde(flatten)]
    pub value: Binding,
    #[serde(skip)]
    pub uses: Uses,
    /// It may be a list that is in the order of a map's keys.
    #[serde(skip)]
    pub is_in_map_order: bool,
    /// It may be, or hold, a `version`.
    #[serde(skip)]
    pub may_hold_version: bool,
    #[serde(skip)]
    pub site: Site,
}

#[derive(Debug, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Binding {
    Value(Expr),
    All(Box<Others>),
}

/// `all SELECTION`.
#[derive(Debug, Serialize)]
pub struct Others {
    /// Unique in the rule set.
    #[serde(skip)]
    pub id: usize,
    #[serde(flatten)]
    pub selection: Selection,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub join: Option<Join>,
}

/// A part of `where` that an index can answer.
#[derive(Debug, Serialize)]
pub struct Join {
    /// Reads only `it`.
    pub theirs: Expr,
    /// Does not read `it`.
    pub ours: Expr,
    #[serde(skip_serializing_if = "JoinTest::is_equality")]
    pub test: JoinTest,
    /// The parts of `where` that read only `it`, such as a `has(…)` that guards `theirs`.
    #[serde(skip)]
    pub guards: Vec<Expr>,
}

/// How the two sides of a join are compared. Those that are usually more selective come first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "camelCase")]
pub enum JoinTest {
    Equal,
    /// `ours in theirs`
    OursInTheirs,
    /// `theirs in ours`
    TheirsInOurs,
    /// `theirs.startsWith(ours)`
    StartsWith,
    /// `theirs.endsWith(ours)`
    EndsWith,
}

impl JoinTest {
    pub fn is_equality(&self) -> bool {
        *self == JoinTest::Equal
    }
}

impl Expr {
    pub fn is_in_map_order(&self, lets: &[Let]) -> bool {
        is_in_map_order(self, lets)
    }

    /// Whether the value may be, or hold, a `version`. A loop variable is left to its loop.
    pub fn may_hold_version(&self, lets: &[Let]) -> bool {
        let through_operands = || self.children().into_iter().any(|child| child.may_hold_version(lets));
        match &self.node {
            Node::Let(index, _) => lets.get(*index).is_some_and(|binding| binding.may_hold_version),
            Node::Call { function: Function::Version, .. } => true,
            Node::Call { function, .. } => function.returns_an_operand() && through_operands(),
            Node::Literal(_) | Node::Root(_) | Node::Local(..) | Node::Has { .. } | Node::And(..) | Node::Or(..) => {
                false
            }
            Node::Select { .. }
            | Node::Index { .. }
            | Node::Choice(_)
            | Node::List(_)
            | Node::Map(_)
            | Node::Loop(_) => through_operands(),
        }
    }

    /// `lets` are those of the rule that the expression is in.
    pub fn uses(&self, lets: &[Let]) -> Uses {
        let mut uses = Uses::default();
        self.walk(&mut |inner| uses = uses.and(uses_of_node(inner, lets)));
        uses
    }
}

/// What the outermost node of `expression` uses, its operands aside.
fn uses_of_node(expression: &Expr, lets: &[Let]) -> Uses {
    let mut uses = Uses {
        map_order: observes_map_order(expression, lets),
        version_text: shows_version(expression, lets),
        ..Uses::default()
    };
    match &expression.node {
        Node::Root(Root::This) => uses.this = true,
        Node::Root(Root::Old) => uses.old = true,
        Node::Root(Root::It) => uses.it = true,
        Node::Root(Root::Request) => uses.request = true,
        Node::Let(index, _) => {
            if let Some(binding) = lets.get(*index) {
                uses = binding.uses;
            }
        }
        Node::Call { function, arguments, .. } => {
            let prints_quantity = *function == Function::String && arguments.iter().any(makes_quantity);
            uses.own_functions = function.is_missing_at_admission() || prints_quantity;
            uses.since = function.admissible_since();
            // The API server of 1.31 panics on a format string that is not a literal.
            if *function == Function::Format && !matches!(arguments[0].node, Node::Literal(_)) {
                uses.since = Some(KubernetesVersion::V1_32);
            }
        }
        Node::Loop(each) => {
            uses.own_functions = each.fold == Fold::SortBy;
            uses.since = (each.fold == Fold::TransformMap).then_some(KubernetesVersion::V1_33);
        }
        Node::Literal(Value::Special(special)) if **special == Special::Type("optional") => {
            uses.since = Some(KubernetesVersion::V1_31);
        }
        Node::Select { .. } | Node::Has { .. } | Node::Index { .. } => {
            if let Some((operand, "status")) = expression.as_field_access() {
                uses.status = matches!(operand.node, Node::Root(Root::This));
            }
        }
        Node::Literal(_)
        | Node::Local(..)
        | Node::And(..)
        | Node::Or(..)
        | Node::Choice(_)
        | Node::List(_)
        | Node::Map(_) => {}
    }
    uses
}

fn shows_operand(expression: &Expr) -> bool {
    matches!(expression.node, Node::Call { function: Function::String | Function::Type | Function::Format, .. })
}

/// Whether the outermost node of `expression` may make a `version` into text, or ask for its type.
fn shows_version(expression: &Expr, lets: &[Let]) -> bool {
    if let Node::Loop(each) = &expression.node
        && each.range.may_hold_version(lets)
    {
        let mut shows_any = false;
        expression.walk(&mut |inner| shows_any |= shows_operand(inner));
        return shows_any;
    }
    shows_operand(expression) && expression.children().into_iter().any(|child| child.may_hold_version(lets))
}

/// Whether the outermost node of `expression` can tell in which order a loop has visited a map.
fn observes_map_order(expression: &Expr, lets: &[Let]) -> bool {
    use Function as F;
    let has_unordered_operand = || expression.children().into_iter().any(|child| is_in_map_order(child, lets));
    match &expression.node {
        // Comparing with an empty list only asks for the size.
        Node::Call { function: F::Equal | F::NotEqual, arguments, .. } if arguments.iter().any(is_empty_list) => false,
        Node::Call { function, .. } => {
            let ignores_order = matches!(
                function,
                F::Size
                    | F::In
                    | F::Sum
                    | F::Min
                    | F::Max
                    | F::Greatest
                    | F::Least
                    | F::SetContains
                    | F::SetEquivalent
                    | F::SetIntersects
                    | F::Add
                    | F::Dyn
            );
            !ignores_order && has_unordered_operand()
        }
        // Two variables make the first one a position.
        Node::Loop(each) => {
            (each.variables.len() == 2 && is_in_map_order(&each.range, lets)) || is_in_map_order(&each.body, lets)
        }
        Node::Index { .. } | Node::List(_) | Node::Map(_) => has_unordered_operand(),
        Node::Literal(_)
        | Node::Root(_)
        | Node::Let(..)
        | Node::Local(..)
        | Node::Select { .. }
        | Node::Has { .. }
        | Node::And(..)
        | Node::Or(..)
        | Node::Choice(_) => false,
    }
}

/// Whether `expression` may be a list that is in the order of a map's keys.
fn is_in_map_order(expression: &Expr, lets: &[Let]) -> bool {
    match &expression.node {
        Node::Loop(each) if matches!(each.fold, Fold::Filter | Fold::Map) => {
            (each.may_be_over_map && !is_surely_list(&each.range)) || is_in_map_order(&each.range, lets)
        }
        Node::Let(index, _) => lets.get(*index).is_some_and(|binding| binding.is_in_map_order),
        Node::Call { function: Function::Add | Function::Dyn, .. } | Node::Choice(_) => {
            expression.children().into_iter().any(|child| is_in_map_order(child, lets))
        }
        Node::Literal(_)
        | Node::Root(_)
        | Node::Local(..)
        | Node::Select { .. }
        | Node::Has { .. }
        | Node::Index { .. }
        | Node::Call { .. }
        | Node::And(..)
        | Node::Or(..)
        | Node::List(_)
        | Node::Map(_)
        | Node::Loop(_) => false,
    }
}

/// For a range whose type no schema gives.
fn is_surely_list(range: &Expr) -> bool {
    let has_list_fallback = matches!(&range.node, Node::Call { function: Function::OrValue, arguments, .. } if arguments.last().is_some_and(is_empty_list));
    has_list_fallback || range.as_field_access().is_some_and(|(_, field)| is_known_list(field))
}

fn is_empty_list(expression: &Expr) -> bool {
    matches!(&expression.node, Node::List(items) if items.is_empty())
}

fn makes_quantity(expression: &Expr) -> bool {
    matches!(
        expression.node,
        Node::Call { function: Function::Quantity | Function::QuantityAdd | Function::QuantitySubtract, .. }
    )
}
