//! Checked rules and facts: resolved paths, compiled regexes, no syntax.

mod binding;
mod check;
mod expr;
mod facts;
mod frozen;
mod function;
mod go_pattern;
mod mask;
mod message;
mod pattern;
mod print;
pub mod reads;
mod rule;
mod selection;
mod uses;
mod waiver;

use std::collections::BTreeSet;

use serde::Serialize;

pub use binding::{Binding, Join, JoinTest, Let, Others};
pub use check::{Check, Field, FieldType, Immutable, Kept, KeptField, Measure, Subresource, Test, Undeletable};
pub use expr::{Expr, Fold, Loop, Node, Root, is_reserved};
pub use facts::{Alias, Facts, FieldDefault, HoldsData, Referrers, Relation};
pub use frozen::frozen_text;
pub use function::{Function, Style};
pub use go_pattern::compile_go_regex;
pub use message::{Message, MessagePart};
pub use pattern::compile_regex;
pub use rule::{Action, Condition, Expansion, Recreate, Restart, Rotate, Rule, Set, When};
pub use selection::{KindPattern, Selection};
pub use uses::Uses;
pub use waiver::Waiver;

use crate::object::{GroupKind, Object, Path, Text};

/// The alias that `restart users` takes for a pod template.
const POD_ALIAS: &str = "pod";

/// Rules in order of name, so the order of files never changes a result.
#[derive(Debug, Default, Serialize)]
pub struct RuleSet {
    pub rules: Vec<Rule>,
    pub facts: Vec<Facts>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub waivers: Vec<Waiver>,
    /// The API groups of the projects whose facts are loaded.
    #[serde(skip)]
    pub described_groups: BTreeSet<Text>,
}

impl RuleSet {
    /// Each rule's name, once.
    pub fn names(&self) -> Vec<&str> {
        self.rules.iter().filter(|rule| rule.variant == 0).map(|rule| rule.name.as_str()).collect()
    }

    pub fn waivers_of<'r>(&'r self, rule: &str) -> impl Iterator<Item = &'r Waiver> {
        self.waivers.iter().filter(move |waiver| waiver.rule == rule)
    }

    /// What `@pod` stands for in `object`, unless that is the object itself. A user's fact comes after a standard one, and wins.
    pub fn pod_template(&self, object: &Object) -> Option<&Path> {
        let aliases = self.facts_of(object).flat_map(|facts| &facts.aliases);
        let alias = aliases.filter(|alias| alias.name == POD_ALIAS).last()?;
        if alias.path.0.is_empty() { None } else { Some(&alias.path) }
    }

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

    /// Whether the kind is among those that a project's facts describe, so that its references are known.
    pub fn is_described(&self, kind: &GroupKind) -> bool {
        self.described_groups.contains(&kind.group)
    }

    pub fn restarts_users(&self) -> bool {
        self.rules.iter().any(|rule| rule.restart.is_some())
    }

    /// The kinds that can name one of `kind` inside a pod template, each with the path of that template.
    pub fn restartable_users(&self, kind: &KindPattern) -> Vec<(&Referrers, &KindPattern, &Path)> {
        let mut users = Vec::new();
        for referrers in self
            .facts_touching(kind)
            .flat_map(|facts| &facts.referrers)
            .filter(|referrers| referrers.relation == Relation::Uses)
        {
            for user in &referrers.kinds {
                for alias in self.facts_touching(user).flat_map(|facts| &facts.aliases) {
                    if alias.name == POD_ALIAS
                        && !alias.path.0.is_empty()
                        && referrers.paths.iter().any(|path| alias.path.covers(path))
                    {
                        users.push((referrers, user, &alias.path));
                    }
                }
            }
        }
        users
    }

    /// The referrers of every kind, each with the facts that name it.
    pub fn referrers(&self) -> impl Iterator<Item = (&Facts, &Referrers)> {
        self.facts.iter().flat_map(|facts| facts.referrers.iter().map(move |referrers| (facts, referrers)))
    }

    /// Those of the kinds that some rule rotates or collects, or restarts the users of.
    pub fn tracked_referrers(&self) -> impl Iterator<Item = (&Facts, &Referrers)> {
        self.referrers().filter(|(facts, _)| facts.tracked)
    }

    /// Where `set`s may have copied a Secret's values to, in an object of `kind`.
    pub fn secret_copies(&self, kind: &GroupKind) -> Vec<Path> {
        let selecting =
            self.rules.iter().filter(|rule| rule.selection.kinds.iter().any(|pattern| pattern.matches_kind(kind)));
        selecting.flat_map(Rule::all_sets).filter(|set| set.is_secret).map(|set| set.path.clone()).collect()
    }

    pub fn others(&self) -> impl Iterator<Item = &Others> {
        self.rules.iter().flat_map(Rule::others)
    }
}
