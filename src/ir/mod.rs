//! Checked rules and facts: resolved paths, compiled regexes, no syntax.

mod binding;
mod expr;
mod facts;
mod frozen;
mod function;
mod mask;
mod pattern;
mod print;
pub mod reads;
mod rule;
mod selection;
mod uses;

use serde::Serialize;

pub use binding::{Binding, Join, Let, Others};
pub use expr::{Expr, Fold, Loop, Node, Root, is_reserved};
pub use facts::{Facts, FieldDefault, HoldsData, Referrers};
pub use frozen::frozen_text;
pub use function::{Function, Style};
pub use pattern::compile_regex;
pub use rule::{
    Action, Check, Condition, Field, FieldType, Immutable, Message, MessagePart, Recreate, Rotate, Rule, Set,
    Subresource, Test, When,
};
pub use selection::{KindPattern, Selection};
pub use uses::Uses;

use crate::object::{GroupKind, Object};

/// Rules in order of name, so the order of files never changes a result.
#[derive(Debug, Default, Serialize)]
pub struct RuleSet {
    pub rules: Vec<Rule>,
    pub facts: Vec<Facts>,
}

impl RuleSet {
    /// The facts about any version of `kind`.
    pub fn facts_of_kind<'r>(&'r self, kind: &GroupKind) -> impl Iterator<Item = &'r Facts> {
        self.facts.iter().filter(move |facts| facts.kinds.iter().any(|pattern| pattern.matches_kind(kind)))
    }

    pub fn facts_of<'r>(&'r self, object: &Object) -> impl Iterator<Item = &'r Facts> {
        self.facts.iter().filter(move |facts| facts.kinds.iter().any(|pattern| pattern.matches(object)))
    }

    /// The facts about any kind that `pattern` may select.
    pub fn facts_touching<'r>(&'r self, pattern: &KindPattern) -> impl Iterator<Item = &'r Facts> {
        self.facts.iter().filter(move |facts| facts.kinds.iter().any(|other| other.overlaps(pattern)))
    }

    pub fn referrers_of<'r>(&'r self, kind: &GroupKind) -> impl Iterator<Item = &'r Referrers> {
        self.facts_of_kind(kind).flat_map(|facts| &facts.referrers)
    }

    /// The referrers of every kind, each with the facts that name it.
    pub fn referrers(&self) -> impl Iterator<Item = (&Facts, &Referrers)> {
        self.facts.iter().flat_map(|facts| facts.referrers.iter().map(move |referrers| (facts, referrers)))
    }

    /// Those of the kinds that some rule rotates or collects.
    pub fn tracked_referrers(&self) -> impl Iterator<Item = (&Facts, &Referrers)> {
        self.referrers().filter(|(facts, _)| facts.tracked)
    }

    pub fn others(&self) -> impl Iterator<Item = &Others> {
        self.rules.iter().flat_map(Rule::others)
    }
}
