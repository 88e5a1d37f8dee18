//! All that one rule wants of one object. It is worked out whole before any of it is written.

use jiff::Timestamp;

use crate::diagnostic::Severity;
use crate::eval::{Fault, Finding, Scope};
use crate::ir::reads::Reads;
use crate::ir::{Action, Condition, Rule, Set, When};
use crate::object::{Object, Text, Value, marks, time};
use crate::plan::deletion::waits::{last_unseen_write, marked_start};
use crate::plan::model::Context;
use crate::source::Site;
use crate::wording::shortened;

/// A value that a rule wants a field to have.
pub struct Assignment<'r> {
    pub set: &'r Set,
    /// Null withdraws the field.
    pub value: Value,
}

pub struct ConditionState<'r> {
    pub condition: &'r Condition,
    pub holds: bool,
    pub message: String,
    /// `None` for the default one.
    pub reason: Option<Text>,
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
    /// Those whose `if` is false.
    pub suspended: Vec<&'r Set>,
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
            suspended: Vec::new(),
            conditions: Vec::new(),
            warnings: Vec::new(),
        }
    }

    pub fn evaluate(
        context: Context<'_>,
        rule: &'r Rule,
        object: &Object,
        scope: &Scope<'_>,
    ) -> Result<Intent<'r>, Fault> {
        let mut intent = Intent { is_selected: true, ..Intent::unselected(rule) };
        for when in &rule.whens {
            if scope.test(&when.condition)? {
                intent.episodes.push(Episode::of(context, rule, when, object));
            }
        }
        let acting: Vec<&When> = intent.acting().map(|episode| episode.when).collect();
        for set in rule.sets.iter().chain(acting.iter().flat_map(|when| when.sets())) {
            if let Some(guard) = &set.guard
                && !scope.test(guard)?
            {
                intent.suspended.push(set);
                continue;
            }
            intent.assignments.push(Assignment { set, value: scope.evaluate(&set.value)?.to_plain().without_nulls() });
        }
        for condition in &rule.conditions {
            let holds = scope.test(&condition.value)?;
            let message = match &condition.message {
                Some(message) if !holds => scope.render(message),
                _ => String::new(),
            };
            intent.conditions.push(ConditionState { condition, holds, message, reason: reason_of(condition, scope)? });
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

impl<'r> Episode<'r> {
    fn of(context: Context<'_>, rule: &Rule, when: &'r When, object: &Object) -> Episode<'r> {
        let since = start_of(context, rule, when, object);
        let mut start = since.parse::<Timestamp>().ok();
        // A copy of an object has its marks too, and must not be deleted for time that passed before it was made.
        if when.deletes() {
            start = start.max(object.created_at());
        }
        let due = start.and_then(|start| start.checked_add(when.hold).ok()).unwrap_or(Timestamp::MAX);
        let is_waiting = !when.hold.is_zero() && due > context.now;
        Episode { when, since, due: is_waiting.then_some(due) }
    }
}

fn reason_of(condition: &Condition, scope: &Scope<'_>) -> Result<Option<Text>, Fault> {
    let Some(expression) = &condition.reason else { return Ok(None) };
    // A reason is shown to people, so it is computed without a Secret's values.
    match scope.evaluate_shown(expression)?.to_plain() {
        Value::Null => Ok(None),
        Value::String(reason) if Condition::is_valid_reason(&reason) => Ok(Some(reason)),
        other => Err(Fault::invalid(
            format!("{} cannot be a reason: {}", shortened(&other.to_string(), 80), Condition::REASON_FORM),
            &expression.site,
        )),
    }
}

/// The stored start, unless the expression may have been false since. A new start would also run the Job again.
fn start_of(context: Context<'_>, rule: &Rule, when: &When, object: &Object) -> String {
    let key = format!("{}{}", marks::SINCE_PREFIX, when.id);
    let Some(stored) = object.annotation(&key).filter(|stored| stored.parse::<Timestamp>().is_ok()) else {
        return time::format_start(context.now);
    };
    if when.hold.is_zero() || (when.runs() && !when.deletes()) {
        return stored.to_owned();
    }
    let Some(marked) = marked_start(context, object, &key, &when.id) else { return time::format_start(context.now) };
    if when.deletes() && !when.runs() {
        let read = Reads::of([&when.condition], &rule.lets).this.ends();
        if let Some(written) = last_unseen_write(context, object, &read).filter(|written| *written > marked) {
            return time::format_start(written);
        }
    }
    stored.to_owned()
}
