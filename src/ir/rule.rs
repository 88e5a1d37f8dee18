//! Policy: what a user wants of the objects that a rule selects.

use jiff::SignedDuration;
use serde::Serialize;

use super::binding::{Binding, Let, Others};
use super::check::{Check, Immutable, Test, Undeletable};
use super::expr::Expr;
use super::message::Message;
use super::selection::Selection;
use super::uses::Uses;
use crate::object::{Path, Text};
use crate::schema::KubernetesVersion;
use crate::source::Site;

/// A rule whose aliases stand for different paths in different kinds is several of these, one for each set of paths.
#[derive(Debug, Serialize)]
pub struct Rule {
    pub name: Text,
    /// Which of the rules of this name it is, from 0.
    #[serde(skip)]
    pub variant: usize,
    #[serde(skip_serializing_if = "String::is_empty")]
    pub description: String,
    pub selection: Selection,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub lets: Vec<Let>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub checks: Vec<Check>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub recreates: Vec<Recreate>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub undeletables: Vec<Undeletable>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub restart: Option<Restart>,
    #[serde(rename = "expandClaims", skip_serializing_if = "Option::is_none")]
    pub expansion: Option<Expansion>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub rotate: Option<Rotate>,
    /// How long a superseded revision outlives its last reference. Set if the rule rotates or collects.
    #[serde(rename = "collectAfter", skip_serializing_if = "Option::is_none")]
    pub grace: Option<SignedDuration>,
    #[serde(skip)]
    pub collect_site: Option<Site>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub sets: Vec<Set>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub conditions: Vec<Condition>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub whens: Vec<When>,
    /// The version that it was compiled for.
    #[serde(skip)]
    pub kubernetes: KubernetesVersion,

    /// The rule's name.
    #[serde(skip)]
    pub site: Site,
}

impl Rule {
    pub fn others(&self) -> impl Iterator<Item = &Others> {
        self.lets.iter().filter_map(|binding| match &binding.value {
            Binding::All(others) => Some(others.as_ref()),
            Binding::Value(_) => None,
        })
    }

    pub fn actions(&self) -> impl Iterator<Item = &Action> {
        self.whens.iter().flat_map(|when| &when.actions)
    }

    /// Every `set`, inside a `when` or not.
    pub fn all_sets(&self) -> impl Iterator<Item = &Set> {
        self.sets.iter().chain(self.whens.iter().flat_map(When::sets))
    }

    pub fn reacts(&self) -> bool {
        !(self.sets.is_empty() && self.conditions.is_empty() && self.whens.is_empty())
    }

    /// What keeps `check` from running inside the API server, if anything.
    pub fn admission_obstacle(&self, check: &Check) -> Option<&'static str> {
        match check.test {
            Test::Subresource(_) => Some("judges the CRD"),
            Test::Immutable(_) | Test::Kept(_) | Test::Require(_) | Test::Assert(_) => self.obstacle_for(check.uses),
        }
    }

    /// The same for any statement that reads `uses`.
    pub fn obstacle_for(&self, uses: Uses) -> Option<&'static str> {
        self.selection_obstacle().or(uses.admission_obstacle(self.kubernetes))
    }

    /// The same for its `where`.
    pub fn selection_obstacle(&self) -> Option<&'static str> {
        self.selection.filter.as_ref()?.uses(&[]).admission_obstacle(self.kubernetes)
    }

    /// Whether it has anything that a waiver can lift.
    pub fn has_checks(&self) -> bool {
        !self.checks.is_empty() || !self.undeletables.is_empty()
    }

    /// Whether it has any statement that writes or deletes.
    pub fn has_actions(&self) -> bool {
        self.reacts()
            || self.grace.is_some()
            || !self.recreates.is_empty()
            || self.restart.is_some()
            || self.expansion.is_some()
    }

    /// Whether the objects that refer to those that it selects matter to it.
    pub fn follows_references(&self) -> bool {
        self.grace.is_some() || self.restart.is_some()
    }

    /// Every expression, those of the `let`s included.
    pub fn expressions_and_lets(&self) -> Vec<&Expr> {
        let of_lets = self.lets.iter().filter_map(|binding| match &binding.value {
            Binding::Value(value) => Some(value),
            Binding::All(others) => others.selection.filter.as_ref(),
        });
        self.expressions().into_iter().chain(of_lets).collect()
    }

    /// Every expression outside a `let`.
    pub fn expressions(&self) -> Vec<&Expr> {
        let mut all: Vec<&Expr> = self.selection.filter.iter().collect();
        all.extend(self.checks.iter().filter_map(|check| check.test.expression()));
        all.extend(self.recreates.iter().filter_map(|recreate| recreate.fields.guard.as_ref()));
        all.extend(self.all_sets().map(|set| &set.value));
        all.extend(self.all_sets().filter_map(|set| set.guard.as_ref()));
        all.extend(self.undeletables.iter().filter_map(|undeletable| undeletable.guard.as_ref()));
        all.extend(self.conditions.iter().filter_map(|condition| condition.reason.as_ref()));
        all.extend(self.conditions.iter().map(|condition| &condition.value));
        all.extend(self.whens.iter().map(|when| &when.condition));
        all.extend(self.messages().flat_map(|(message, _)| message.expressions()));
        all
    }

    /// Each statement's list of paths, and each list of exceptions.
    pub fn path_lists(&self) -> Vec<(Vec<&Path>, &Site)> {
        let mut lists = self.subject_paths();
        lists.extend(self.immutables().map(|(immutable, site)| (immutable.except.iter().collect(), site)));
        lists
    }

    /// Every `immutable`, whatever its outcome.
    pub fn immutables(&self) -> impl Iterator<Item = (&Immutable, &Site)> {
        let checked = self.checks.iter().filter_map(|check| match &check.test {
            Test::Immutable(immutable) => Some((immutable, &check.site)),
            _ => None,
        });
        checked.chain(self.recreates.iter().map(|recreate| (&recreate.fields, &recreate.site)))
    }

    /// Those of its `all`s, and its own.
    pub fn selections(&self) -> impl Iterator<Item = &Selection> {
        self.others().map(|others| &others.selection).chain([&self.selection])
    }

    /// The paths that each statement is about.
    pub fn subject_paths(&self) -> Vec<(Vec<&Path>, &Site)> {
        let mut lists: Vec<_> = self.checks.iter().map(|check| (check.test.paths(), &check.site)).collect();
        lists.extend(self.recreates.iter().map(|recreate| (recreate.fields.paths.iter().collect(), &recreate.site)));
        lists.extend(self.rotate.iter().map(|rotate| (rotate.paths.iter().collect(), &rotate.site)));
        lists.extend(self.restart.iter().map(|restart| (restart.paths.iter().collect(), &restart.site)));
        lists.extend(self.all_sets().map(|set| (vec![&set.path], &set.site)));
        lists
    }

    /// Every message, with the statement that it is in.
    pub fn messages(&self) -> impl Iterator<Item = (&Message, &Site)> {
        let of_checks = self.checks.iter().filter_map(|check| Some((check.message.as_ref()?, &check.site)));
        let of_conditions =
            self.conditions.iter().filter_map(|condition| Some((condition.message.as_ref()?, &condition.site)));
        let of_whens = self.whens.iter().flat_map(|when| {
            when.actions.iter().filter_map(|action| match action {
                Action::Warn(message) => Some((message, &when.site)),
                Action::Set(_) | Action::Delete | Action::Run { .. } => None,
            })
        });
        let of_deletions = self.undeletables.iter().filter_map(|check| Some((check.message.as_ref()?, &check.site)));
        of_checks.chain(of_deletions).chain(of_conditions).chain(of_whens)
    }
}

#[derive(Debug, Serialize)]
pub struct Set {
    pub path: Path,
    pub value: Expr,
    pub force: bool,
    #[serde(rename = "if", skip_serializing_if = "Option::is_none")]
    pub guard: Option<Expr>,
    /// The value may hold part of a Secret.
    #[serde(skip)]
    pub is_secret: bool,
    #[serde(skip)]
    pub site: Site,
}

#[derive(Debug, Serialize)]
pub struct Condition {
    #[serde(rename = "type")]
    pub name: Text,
    pub value: Expr,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub reason: Option<Expr>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub message: Option<Message>,
    #[serde(skip)]
    pub site: Site,
}

impl Condition {
    pub const REASON_FORM: &str = "a reason is one word of letters and digits, such as `\"NotEnoughReplicas\"`";

    /// Whether the API server takes `text` as the reason of a `metav1.Condition`.
    pub fn is_valid_reason(text: &str) -> bool {
        text.len() <= 1024
            && text.starts_with(|c: char| c.is_ascii_alphabetic())
            && !text.ends_with([',', ':'])
            && text.chars().all(|c| c.is_ascii_alphanumeric() || "_,:".contains(c))
    }
}

#[derive(Debug, Serialize)]
pub struct When {
    /// Names the marks that hold this statement's timer. It follows the rule's name and the expression.
    pub id: Text,
    pub condition: Expr,
    #[serde(rename = "for")]
    pub hold: SignedDuration,
    pub actions: Vec<Action>,
    #[serde(skip)]
    pub site: Site,
}

impl When {
    pub fn sets(&self) -> impl Iterator<Item = &Set> {
        self.actions.iter().filter_map(|action| match action {
            Action::Set(set) => Some(set),
            Action::Warn(_) | Action::Delete | Action::Run { .. } => None,
        })
    }

    pub fn deletes(&self) -> bool {
        self.actions.iter().any(|action| matches!(action, Action::Delete))
    }

    pub fn runs(&self) -> bool {
        self.actions.iter().any(|action| matches!(action, Action::Run { .. }))
    }

    /// Whether the start of an episode has to be kept on the object.
    pub fn keeps_time(&self) -> bool {
        !self.hold.is_zero() || self.runs()
    }
}

#[derive(Debug, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Action {
    Set(Set),
    Warn(Message),
    Delete,
    Run { namespace: Text, name: Text, most: usize },
}

#[derive(Debug, Serialize)]
pub struct Recreate {
    #[serde(flatten)]
    pub fields: Immutable,
    pub orphan: bool,
    #[serde(skip)]
    pub site: Site,
}

#[derive(Debug, Serialize)]
pub struct Rotate {
    /// Sorted.
    pub paths: Vec<Path>,
    #[serde(skip)]
    pub site: Site,
}

#[derive(Debug, Serialize)]
pub struct Restart {
    /// Sorted.
    pub paths: Vec<Path>,
    #[serde(skip)]
    pub site: Site,
}

/// `expand claims`.
#[derive(Debug, Serialize)]
pub struct Expansion {
    #[serde(skip)]
    pub site: Site,
}
