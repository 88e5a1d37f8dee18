//! One thing that a plan does to one object.

use super::order::Stage;
use super::record::Record;
use crate::eval::FindingOrigin;
use crate::object::diff::{Change, diff};
use crate::object::shown::{Secrecy, ShownChange};
use crate::object::{Object, Path, Text, Value, marks};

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
    Restart,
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
            Action::Restart => "restart",
        }
    }

    pub fn deletes(self) -> bool {
        matches!(self, Action::Recreate | Action::Collect | Action::Prune | Action::Delete)
    }
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Propagation {
    Cascading,
    Orphaning,
}

/// Why an object is to be deleted, which decides what can hold it.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Grounds {
    Collection,
    Pruning,
    /// It has left the manifests of a deployer that prunes.
    Removal,
    /// A rule's `delete`.
    Rule,
    Recreation(Propagation),
    Uninstall,
    /// It is a report or a record that kmolt wrote for itself.
    Bookkeeping,
}

/// The requests behind a step, with nothing of why it was chosen.
#[derive(Clone, Debug)]
pub enum Write {
    /// Creates the step's object, once the terminating `live` one, if any, is gone.
    Create,
    /// The same, to finish the recreation that this is the record of.
    Resume(Box<Record>),
    /// Removes a record, if a fresh look at its object shows that it has served its purpose.
    Forget(Box<Record>),
    Apply(Apply),
    Recreate(Box<Recreate>),
    /// Each change is a name that must still be there, and its replacement.
    Repoint(Vec<Change>),
    /// A merge patch of labels and annotations.
    Mark(Value),
    /// A merge patch that records checksums, once a fresh read has shown that they are current.
    Checksums {
        patch: Value,
        expected: Vec<ExpectedContent>,
    },
    /// A merge patch that enlarges a claim. No step of the plan is taken unless all of these pass a dry run.
    Resize(Value),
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
    Delete(Grounds),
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

    /// All of it as a merge patch, if it takes several requests. A dry run of the last would not see the others.
    pub as_one_patch: Option<Value>,
    pub force: bool,
}

/// What an object has to hold for a step to be right.
#[derive(Clone, Debug)]
pub struct ExpectedContent {
    pub object: Object,
    pub paths: Vec<Path>,
    pub checksum: String,
}

/// Deletes the live object, then creates the step's.
#[derive(Clone, Debug)]
pub struct Recreate {
    pub propagation: Propagation,
    /// Where the object is expected to change.
    pub paths: Vec<Path>,
    /// The update as a merge patch, with which a dry run asks whether that change is real.
    pub probe: Value,
    /// What is done instead if it is not.
    pub in_place: Apply,
    /// What is stored before the delete.
    pub record: Record,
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
    pub changes: Vec<ShownChange>,
    /// What people should know that the action and the changes do not say.
    pub remark: Option<String>,
    /// It changes the template of a workload that then replaces its Pods.
    pub restarts_pods: bool,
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
            remark: None,
            restarts_pods: false,
            write,
            stage,
        }
    }

    pub fn deleting(action: Action, live: &Object, grounds: Grounds, stage: Stage) -> Step {
        Step::on(action, live, None, Write::Delete(grounds), stage)
    }

    pub fn creating(action: Action, manifest: &Object, write: Write, stage: Stage) -> Step {
        Step { live: None, ..Step::on(action, manifest, Some(manifest.clone()), write, stage) }
    }

    /// Sets or, with `None`, removes marks. There is no step if they are so already.
    pub fn marking(live: &Object, wanted: &[(&str, Option<&str>)], stage: Stage) -> Option<Step> {
        if wanted.iter().all(|(key, value)| live.mark(key) == *value) {
            return None;
        }
        let mut patch = Value::empty_map();
        let mut after = live.value().clone();
        for (key, value) in wanted.iter().filter(|(key, value)| live.mark(key) != *value) {
            patch.set_at(&marks::place(key), value.map_or(Value::Null, Value::from));
            match value {
                Some(value) => after.set_at(&marks::place(key), *value),
                None => marks::retain(&mut after, |other| other != *key),
            }
        }
        let mut changes = diff(live.value(), &after);
        if changes.is_empty() {
            return None;
        }
        // It only repeats the object's name.
        changes.retain(|change| change.path != marks::path(marks::IDENTITY));
        let step = Step::on(Action::Mark, live, Some(live.with_value(after)), Write::Mark(patch), stage);
        Some(step.showing(&Secrecy::new(live, Vec::new()), changes))
    }

    /// Why the step deletes its live object, if it does.
    pub fn grounds(&self) -> Option<Grounds> {
        match &self.write {
            Write::Delete(grounds) => Some(*grounds),
            Write::Recreate(recreate) => Some(Grounds::Recreation(recreate.propagation)),
            _ => None,
        }
    }

    /// Who a finding about this step comes from.
    pub fn origin(&self) -> FindingOrigin {
        self.rule.clone().map_or(FindingOrigin::Kmolt, FindingOrigin::Rule)
    }

    pub fn by(self, rule: &str) -> Step {
        Step { rule: Some(rule.into()), ..self }
    }

    pub fn showing(self, secrecy: &Secrecy, changes: Vec<Change>) -> Step {
        Step { changes: secrecy.show_changes(changes), ..self }
    }
}
