//! All that one rule wants of one object. It is worked out whole before any of it is written.

use jiff::Timestamp;

use crate::diagnostic::Severity;
use crate::eval::{Fault, Finding, Scope};
use crate::ir::{Action, Condition, Rule, Set, When};
use crate::object::diff::Change;
use crate::object::{Object, Value, marks, time};
use crate::plan::model::without_values;
use crate::source::Site;

/// A value that a rule wants a field to have.
pub struct Assignment<'r> {
    pub set: &'r Set,
    /// Null withdraws the field.
    pub value: Value,
    /// The value may hold part of a Secret.
    pub is_secret: bool,
}

pub struct ConditionState<'r> {
    pub condition: &'r Condition,
    pub holds: bool,
    pub message: String,
}

/// A stretch of time during which the expression of a `when` holds.
pub struct Episode<'r> {
    pub when: &'r When,
    /// When it began, as its mark spells that.
    pub since: String,
    /// When its actions begin. `None` if they have.
    pub due: Option<Timestamp>,
}

pub struct Intent<'r> {
    pub rule: &'r Rule,
    pub is_selected: bool,
    pub episodes: Vec<Episode<'r>>,
    pub assignments: Vec<Assignment<'r>>,
    pub conditions: Vec<ConditionState<'r>>,
    pub warnings: Vec<Finding>,
}

impl<'r> Intent<'r> {
    /// Of an object that the rule does not select, it only wants the timers and the `when`s' fields gone.
    pub fn unselected(rule: &'r Rule) -> Intent<'r> {
        Intent {
            rule,
            is_selected: false,
            episodes: Vec::new(),
            assignments: Vec::new(),
            conditions: Vec::new(),
            warnings: Vec::new(),
        }
    }

    pub fn evaluate(rule: &'r Rule, object: &Object, scope: &Scope<'_>, now: Timestamp) -> Result<Intent<'r>, Fault> {
        let mut intent = Intent { is_selected: true, ..Intent::unselected(rule) };
        for when in &rule.whens {
            if scope.test(&when.condition)? {
                intent.episodes.push(Episode::of(when, object, now));
            }
        }
        let acting: Vec<&When> = intent.acting().map(|episode| episode.when).collect();
        for set in rule.sets.iter().chain(acting.iter().flat_map(|when| when.sets())) {
            intent.assignments.push(Assignment::evaluate(set, scope)?);
        }
        for condition in &rule.conditions {
            let holds = scope.test(&condition.value)?;
            let message = match &condition.message {
                Some(message) if !holds => scope.render(message),
                _ => String::new(),
            };
            intent.conditions.push(ConditionState { condition, holds, message });
        }
        for when in acting {
            for action in &when.actions {
                if let Action::Warn(message) = action {
                    intent
                        .warnings
                        .push(Finding::new(rule, Severity::Warn, object, scope.render(message)).by(&when.site));
                }
            }
        }
        Ok(intent)
    }

    /// The episodes whose time has come.
    pub fn acting(&self) -> impl Iterator<Item = &Episode<'r>> {
        self.episodes.iter().filter(|episode| episode.due.is_none())
    }

    /// `changes` without the values that came from a Secret.
    pub fn shown(&self, changes: Vec<Change>) -> Vec<Change> {
        let is_secret = |change: &Change| {
            self.assignments.iter().any(|assignment| assignment.is_secret && assignment.set.path.overlaps(&change.path))
        };
        changes.into_iter().map(|change| if is_secret(&change) { without_values(change) } else { change }).collect()
    }

    /// What one of our statements and another of `other` both want, and where ours is. `other` may be this intent.
    pub fn overlap_with(&self, other: &Intent<'_>) -> Option<(String, &'r Site)> {
        for ours in self.written_sets() {
            if other.written_sets().any(|theirs| !std::ptr::eq(theirs, ours) && theirs.path.overlaps(&ours.path)) {
                return Some((format!("sets `{}`", ours.path), &ours.site));
            }
        }
        for ours in self.conditions.iter().map(|state| state.condition) {
            let mut others = other.conditions.iter().map(|state| state.condition);
            if others.any(|theirs| !std::ptr::eq(theirs, ours) && theirs.name == ours.name) {
                return Some((format!("keeps the condition `{}`", ours.name), &ours.site));
            }
        }
        None
    }

    fn written_sets(&self) -> impl Iterator<Item = &'r Set> {
        self.assignments.iter().filter(|assignment| !assignment.value.is_null()).map(|assignment| assignment.set)
    }
}

impl<'r> Assignment<'r> {
    fn evaluate(set: &'r Set, scope: &Scope<'_>) -> Result<Assignment<'r>, Fault> {
        let value = scope.evaluate(&set.value)?.to_plain().without_nulls();
        // A value that comes out the same with Secrets hidden holds nothing of them.
        let is_public = || scope.redacting().evaluate(&set.value).is_ok_and(|shown| shown.to_plain() == value);
        let is_secret = scope.has_read_secret() && !is_public();
        Ok(Assignment { set, value, is_secret })
    }
}

impl<'r> Episode<'r> {
    fn of(when: &'r When, object: &Object, now: Timestamp) -> Episode<'r> {
        let since = match object.annotation(&format!("{}{}", marks::SINCE_PREFIX, when.id)) {
            Some(stored) if stored.parse::<Timestamp>().is_ok() => stored.to_owned(),
            _ => time::format_start(now),
        };
        let mut start = since.parse::<Timestamp>().ok();
        // A copy of an object has its marks too, and must not be deleted for time that passed before it was made.
        if when.actions.iter().any(|action| matches!(action, Action::Delete)) {
            let created = object.value().str_at(&["metadata", "creationTimestamp"]);
            start = start.max(created.and_then(|created| created.parse().ok()));
        }
        let due = start.and_then(|start| start.checked_add(when.hold).ok()).unwrap_or(Timestamp::MAX);
        let is_waiting = !when.hold.is_zero() && due > now;
        Episode { when, since, due: is_waiting.then_some(due) }
    }
}
