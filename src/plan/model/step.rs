//! One thing that a plan does to one object.

use super::order::Stage;
use crate::eval::FindingOrigin;
use crate::object::diff::{Change, aligned_diff};
use crate::object::{Object, Path, Text, Value, marks, secret};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, serde::Serialize, serde::Deserialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Action {
    Create,
    Patch,
    Rotate,
    Repoint,
    Recreate,
    Collect,
    Prune,
    Delete,
    Set,
    Run,
    Mark,
}

impl Action {
    pub fn name(self) -> &'static str {
        match self {
            Action::Create => "create",
            Action::Patch => "patch",
            Action::Rotate => "rotate",
            Action::Repoint => "repoint",
            Action::Recreate => "recreate",
            Action::Collect => "collect",
            Action::Prune => "prune",
            Action::Delete => "delete",
            Action::Set => "set",
            Action::Run => "run",
            Action::Mark => "mark",
        }
    }

    pub fn deletes(self) -> bool {
        matches!(self, Action::Recreate | Action::Collect | Action::Prune | Action::Delete)
    }
}

/// The requests behind a step, with nothing of why it was chosen.
#[derive(Clone, Debug)]
pub enum Write {
    /// Creates the step's object, once the terminating `live` one, if any, is gone.
    Create,
    Apply(Apply),
    Recreate(Box<Recreate>),
    /// Each change is a name that must still be there, and its replacement.
    Repoint(Vec<Change>),
    /// A merge patch of labels and annotations.
    Mark(Value),
    /// A server-side apply of one rule's fields.
    Set {
        manager: String,
        fields: Value,
        force: bool,
    },
    /// A merge patch of `status`.
    Status {
        manager: String,
        patch: Value,
    },
    /// `is_revision` asks for a fresh look at every referrer first.
    Delete {
        is_revision: bool,
    },
    /// Creates the step's Job, unless `most` are running for the rule.
    Run {
        most: usize,
    },
}

/// A server-side apply.
#[derive(Clone, Debug)]
pub struct Apply {
    pub body: Value,
    /// The `managedFields` that first take over from other deployers.
    pub takeover: Option<Value>,
    /// A merge patch that first empties the maps that become `{}`. An apply would turn them into null.
    pub emptying: Option<Value>,
    pub force: bool,
}

/// Deletes the live object, then creates the step's.
#[derive(Clone, Debug)]
pub struct Recreate {
    pub orphan: bool,
    /// Where the object is expected to change.
    pub paths: Vec<Path>,
    /// The update as a merge patch, with which a dry run asks whether that change is real.
    pub probe: Value,
    /// What is done instead if it is not.
    pub in_place: Apply,
    /// The `managedFields` that give inherited fields back to their owners.
    pub inherited_managers: Option<Value>,
    /// What is put back if the replacement is refused.
    pub fallback: Option<Value>,
}

#[derive(Clone, Debug)]
pub struct Step {
    pub action: Action,
    pub rule: Option<Text>,
    /// What is written, or else what is acted on.
    pub object: Object,
    /// The object as it was planned against.
    pub live: Option<Object>,
    /// The object afterwards.
    pub after: Option<Object>,
    /// The name that a revision stands for, or of the object that a Job is run for.
    pub source: Option<Text>,
    /// The revision that a new one takes over from.
    pub replaces: Option<Text>,
    /// For showing: Secret values are hidden.
    pub changes: Vec<Change>,
    pub write: Write,
    pub stage: Stage,
}

impl Step {
    /// A step on a live object that leaves it as `after`.
    pub fn on(action: Action, live: &Object, after: Option<Object>, write: Write, stage: Stage) -> Step {
        Step {
            action,
            rule: None,
            object: live.clone(),
            live: Some(live.clone()),
            after,
            source: None,
            replaces: None,
            changes: Vec::new(),
            write,
            stage,
        }
    }

    pub fn creating(action: Action, manifest: &Object, write: Write, stage: Stage) -> Step {
        Step { live: None, ..Step::on(action, manifest, Some(manifest.clone()), write, stage) }
    }

    /// Sets or, with `None`, removes marks. There is no step if they are so already.
    pub fn marking(live: &Object, wanted: &[(&str, Option<&str>)], stage: Stage) -> Option<Step> {
        let mut patch = Value::empty_map();
        let mut after = live.value().clone();
        for (key, value) in wanted.iter().filter(|(key, value)| live.mark(key) != *value) {
            patch.set_at(&marks::place(key), value.map_or(Value::Null, Value::from));
            match value {
                Some(value) => after.set_at(&marks::place(key), *value),
                None => marks::retain(&mut after, |other| other != *key),
            }
        }
        let changes = aligned_diff(live.value(), &after);
        if changes.is_empty() {
            return None;
        }
        Some(Step::on(Action::Mark, live, Some(live.with_value(after)), Write::Mark(patch), stage).showing(changes))
    }

    /// Who a finding about this step comes from.
    pub fn origin(&self) -> FindingOrigin {
        self.rule.clone().map_or(FindingOrigin::Kmolt, FindingOrigin::Rule)
    }

    pub fn by(self, rule: &str) -> Step {
        Step { rule: Some(rule.into()), ..self }
    }

    pub fn showing(self, changes: Vec<Change>) -> Step {
        let is_secret = secret::is_secret(self.object.value());
        let changes = changes.into_iter().map(|change| {
            if is_secret && secret::holds_values(&change.path) { without_values(change) } else { change }
        });
        Step { changes: changes.collect(), ..self }
    }
}

/// `change` as it is shown when it may hold part of a Secret.
pub fn without_values(change: Change) -> Change {
    let hide = |side: Option<Value>| side.map(|_| Value::from(secret::HIDDEN));
    Change { path: change.path, old: hide(change.old), new: hide(change.new) }
}
