//! A rule's `let`s, and what an expression reads through them.

use serde::Serialize;

use super::expr::{Expr, Fold, Node, Root};
use super::function::Function;
use super::selection::Selection;
use super::uses::Uses;
use crate::object::Text;
use crate::source::Site;

#[derive(Debug, Serialize)]
pub struct Let {
    pub name: Text,
    #[serde(flatten)]
    pub value: Binding,
    #[serde(skip)]
    pub uses: Uses,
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

/// An equality in `where` that an index can answer.
#[derive(Debug, Serialize)]
pub struct Join {
    /// Reads only `it`.
    pub theirs: Expr,
    /// Does not read `it`.
    pub ours: Expr,
}

impl Expr {
    /// `lets` are those of the rule that the expression is in.
    pub fn uses(&self, lets: &[Let]) -> Uses {
        let mut uses = Uses::default();
        self.walk(&mut |inner| uses = uses.and(uses_of_node(inner, lets)));
        uses
    }
}

/// What the outermost node of `expression` uses, its operands aside.
fn uses_of_node(expression: &Expr, lets: &[Let]) -> Uses {
    let mut uses = Uses::default();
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
        }
        Node::Loop(each) => uses.own_functions = each.fold == Fold::SortBy,
        Node::Select { .. } | Node::Has { .. } | Node::Index { .. } => {
            if let Some((operand, "status")) = expression.as_field_access() {
                uses.status = matches!(operand.node, Node::Root(Root::This | Root::Old));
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

fn makes_quantity(expression: &Expr) -> bool {
    matches!(
        expression.node,
        Node::Call { function: Function::Quantity | Function::QuantityAdd | Function::QuantitySubtract, .. }
    )
}
