//! `set`, `condition` and `when` over one live object.

use jiff::Timestamp;

use super::order::Phase;
use super::protection::{Deletion, obstacle};
use super::{Action, Context, Plan, Step, World, Write, run, sets, status};
use crate::diagnostic::Severity;
use crate::eval::{Fault, Finding, Inputs, Scope, selects};
use crate::ir::{self, Condition, Rule, Set, When};
use crate::object::{Key, Object, Value, marks, time};

/// A value that a rule wants a field to have.
pub struct Assignment<'r> {
    pub set: &'r Set,
    /// Null withdraws the field.
    pub value: Value,
    /// The value may hold part of a Secret.
    pub is_secret: bool,
}

/// All that one rule wants of one object. It is worked out whole before any of it is written.
pub struct Intent<'r> {
    pub rule: &'r Rule,
    pub is_selected: bool,
    pub assignments: Vec<Assignment<'r>>,
    /// Each with whether it holds, and its message.
    pub conditions: Vec<(&'r Condition, bool, String)>,
    /// Since when each `when` has held.
    episodes: Vec<(&'r When, Option<String>)>,
    /// The `when`s that act now, each with the start of its episode.
    acting: Vec<(&'r When, String)>,
    warnings: Vec<Finding>,
    wake: Option<Timestamp>,
}

/// How many times in a row one object's own writes may call for more.
const MAX_ECHOES: usize = 6;

/// `manifest` is the object as it is being applied, if it is.
pub fn plan_reactions(context: Context<'_>, world: &World, key: &Key, manifest: Option<&Object>) -> Plan {
    let mut plan = react(context, world, key, None, manifest);
    let last_set = |plan: &Plan| {
        let set = plan.steps.iter().rfind(|step| step.action == Action::Set)?;
        Some((set.rule.clone()?, plan.steps.iter().rfind(|step| step.object.key() == key)?.after.clone()?))
    };
    // A `set` that feeds its own input would write for ever, so the writes are tried out first.
    let mut echoes = std::iter::successors(last_set(&plan), |(_, after)| {
        last_set(&react(context, world, key, Some(after), manifest))
    });
    if let Some((rule, object)) = echoes.nth(MAX_ECHOES) {
        let finding = Finding::new(
            crate::eval::FindingOrigin::rule(&rule),
            Severity::Error,
            &object,
            "the rule never settles: each of its writes calls for another, so none is made",
        );
        plan.findings.push(finding.help("a `set`, or the `when` around it, reads the field that it writes"));
        plan.steps.retain(|step| step.action != Action::Set || step.rule.as_ref() != Some(&rule));
    }
    plan
}

/// `instead` stands in for the object that the world holds.
fn react(context: Context<'_>, world: &World, key: &Key, instead: Option<&Object>, manifest: Option<&Object>) -> Plan {
    let mut plan = Plan::default();
    let mut intents = Vec::new();
    for rule in context.rules.rules.iter().filter(|rule| rule.reacts()) {
        let object = instead.map_or_else(
            || world.view(key, &rule.selection),
            |object| Some(object).filter(|object| rule.selection.admits_kind(object)),
        );
        let Some(object) = object.filter(|object| !object.is_terminating()) else { continue };
        let seen = context.seen(object);
        let scope = Scope::new(&rule.lets, Inputs { joins: Some(&world.joins), ..Inputs::of(seen.value()) });
        match selects(&rule.selection, &seen).and_then(|is_selected| intend(context, rule, object, &scope, is_selected))
        {
            Ok(intent) => intents.push((intent, object)),
            Err(fault) => plan.findings.push(Finding::of_fault(rule, object, fault)),
        }
        plan.buckets.extend(scope.into_buckets());
    }
    let mut latest: Option<Object> = None;
    for (intent, object) in &intents {
        if let Some(finding) = rivalry(intent, object, &intents) {
            plan.findings.push(finding);
            continue;
        }
        // Each write builds on the one before, so that two rules' conditions do not undo each other.
        let object =
            latest.take().filter(|latest| latest.version() == object.version()).unwrap_or_else(|| (*object).clone());
        let mut reaction = Reaction { context, world, intent, object, plan: &mut plan };
        reaction.carry_out(manifest);
        latest = Some(reaction.object);
    }
    plan
}

fn intend<'r>(
    context: Context<'_>,
    rule: &'r Rule,
    object: &Object,
    scope: &Scope<'_>,
    is_selected: bool,
) -> Result<Intent<'r>, Fault> {
    let mut intent = Intent {
        rule,
        is_selected,
        assignments: Vec::new(),
        conditions: Vec::new(),
        episodes: Vec::new(),
        acting: Vec::new(),
        warnings: Vec::new(),
        wake: None,
    };
    for when in &rule.whens {
        if !is_selected || !scope.test(&when.condition)? {
            intent.episodes.push((when, None));
            continue;
        }
        let stored = object
            .annotation(&format!("{}{}", marks::SINCE_PREFIX, when.id))
            .filter(|since| since.parse::<Timestamp>().is_ok());
        let since = stored.map_or_else(|| time::format_start(context.now), str::to_owned);
        // A copy of an object has its marks too, and must not be deleted for time that passed before it was made.
        let deletes = when.actions.iter().any(|action| matches!(action, ir::Action::Delete));
        let created = object.value().str_at(&["metadata", "creationTimestamp"]).filter(|_| deletes);
        let start = created.into_iter().chain([since.as_str()]).filter_map(|time| time.parse::<Timestamp>().ok()).max();
        let due = start.and_then(|start| start.checked_add(when.hold).ok()).unwrap_or(Timestamp::MAX);
        intent.episodes.push((when, when.keeps_time().then(|| since.clone())));
        if when.hold.is_zero() || due <= context.now {
            intent.acting.push((when, since));
        } else {
            intent.wake = Some(intent.wake.map_or(due, |other| other.min(due)));
        }
    }
    if !is_selected {
        return Ok(intent);
    }
    for set in rule.sets.iter().chain(intent.acting.iter().flat_map(|(when, _)| when.sets())) {
        let value = scope.evaluate(&set.value)?.to_plain().without_nulls();
        let is_secret = scope.has_read_secret()
            && !scope.redacting().evaluate(&set.value).is_ok_and(|shown| shown.to_plain() == value);
        intent.assignments.push(Assignment { set, value, is_secret });
    }
    for condition in &rule.conditions {
        let holds = scope.test(&condition.value)?;
        intent.conditions.push((
            condition,
            holds,
            condition.message.as_ref().filter(|_| !holds).map(|message| scope.render(message)).unwrap_or_default(),
        ));
    }
    for (when, action) in
        intent.acting.iter().flat_map(|(when, _)| when.actions.iter().map(move |action| (when, action)))
    {
        if let ir::Action::Warn(message) = action {
            intent.warnings.push(Finding::new(rule, Severity::Warn, object, scope.render(message)).by(&when.site));
        }
    }
    Ok(intent)
}

/// The finding if another statement wants a field or a condition that `intent` does.
fn rivalry(intent: &Intent<'_>, object: &Object, all: &[(Intent<'_>, &Object)]) -> Option<Finding> {
    all.iter().find_map(|(other, _)| {
        let contested = |ours: &&Assignment<'_>| {
            !ours.value.is_null()
                && other.assignments.iter().any(|theirs| {
                    !std::ptr::eq(theirs.set, ours.set)
                        && !theirs.value.is_null()
                        && theirs.set.path.overlaps(&ours.set.path)
                })
        };
        let shared = |ours: &Condition| {
            other.conditions.iter().any(|(theirs, ..)| !std::ptr::eq(*theirs, ours) && theirs.name == ours.name)
        };
        let field =
            intent.assignments.iter().find(contested).map(|ours| (format!("sets `{}`", ours.set.path), &ours.set.site));
        let condition = || {
            intent
                .conditions
                .iter()
                .find(|(ours, ..)| shared(ours))
                .map(|(ours, ..)| (format!("keeps the condition `{}`", ours.name), &ours.site))
        };
        let (what, site) = field.or_else(condition)?;
        Some(
            Finding::new(
                intent.rule,
                Severity::Error,
                object,
                format!("rule `{}` also {what}, so neither writes", other.rule.name),
            )
            .by(site),
        )
    })
}

pub struct Reaction<'a> {
    pub context: Context<'a>,
    pub world: &'a World,
    pub intent: &'a Intent<'a>,
    /// As the steps so far leave it.
    pub object: Object,
    pub plan: &'a mut Plan,
}

impl<'a> Reaction<'a> {
    pub fn report(&mut self, severity: Severity, message: impl Into<String>, help: impl Into<String>) {
        self.plan.findings.push(Finding::new(self.intent.rule, severity, &self.object, message).help(help));
    }

    pub fn push(&mut self, step: Option<Step>) {
        let Some(step) = step else { return };
        if let Some(after) = step.after.clone().filter(|after| after.key() == self.object.key()) {
            self.object = after;
        }
        // Each reaction gets a stage of its own, which keeps them in this order.
        let stage = Phase::Reactions(self.plan.steps.len()).into();
        self.plan.push(Step { stage, ..step.by(&self.intent.rule.name) });
    }

    pub fn mark(&mut self, wanted: &[(String, Option<&str>)]) {
        let wanted: Vec<(&str, Option<&str>)> = wanted.iter().map(|(key, value)| (key.as_str(), *value)).collect();
        self.push(Step::marking(&self.object, &wanted, Phase::Marks.into()));
    }

    fn carry_out(&mut self, manifest: Option<&Object>) {
        let intent = self.intent;
        self.plan.findings.extend(intent.warnings.iter().cloned());
        intent.wake.into_iter().for_each(|time| self.plan.wake_at(time));
        self.mark(&self.timer_marks());
        sets::apply_fields(self, manifest);
        status::write_status(self);
        let actions = || {
            intent.acting.iter().flat_map(|(when, since)| when.actions.iter().map(move |action| (*when, since, action)))
        };
        let mut is_waiting = false;
        for (when, since, action) in actions() {
            if let ir::Action::Run { namespace, name, most } = action {
                is_waiting |= !run::start_job(self, when, since, (namespace, name), *most);
            }
        }
        // An object that is gone could no longer get its Job.
        if !is_waiting && actions().any(|(.., action)| matches!(action, ir::Action::Delete)) {
            self.delete();
        }
    }

    /// The timers of this rule as they should be. Those of statements that it no longer has are removed.
    fn timer_marks(&self) -> Vec<(String, Option<&'a str>)> {
        let mut wanted = Vec::new();
        for (when, since) in &self.intent.episodes {
            wanted.push((format!("{}{}", marks::SINCE_PREFIX, when.id), since.as_deref()));
            wanted.extend(since.is_none().then(|| (format!("{}{}", marks::RAN_PREFIX, when.id), None)));
        }
        for (key, _) in self.object.value().entries_at(&["metadata", "annotations"]) {
            let id = marks::BOOKKEEPING_PREFIXES.iter().find_map(|prefix| key.strip_prefix(prefix));
            let is_ours = |id: &str| id.rsplit_once('.').is_some_and(|(rule, _)| rule == self.intent.rule.name);
            if id.is_some_and(|id| {
                is_ours(id) && self.context.rules.rules.iter().flat_map(|rule| &rule.whens).all(|when| when.id != id)
            }) {
                wanted.push((key.to_string(), None));
            }
        }
        wanted
    }

    fn delete(&mut self) {
        let holder =
            self.world.referrers_of(self.context, self.object.key()).first().map(|(holder, _)| holder.key().clone());
        match (
            obstacle(self.context, self.world.objects(), &self.object, Deletion::Cascading),
            holder.filter(|_| self.object.revision_of().is_some()),
        ) {
            (Some(obstacle), _) => {
                self.report(Severity::Deny, format!("the rule would delete it, but {}", obstacle.reason), obstacle.help)
            }
            (None, Some(holder)) => self.report(
                Severity::Warn,
                format!("the rule would delete this revision, but {holder} refers to it"),
                "leave revisions to `collect`",
            ),
            (None, None) => {
                let write = Write::Delete { is_revision: self.object.revision_of().is_some() };
                self.push(Some(Step::on(Action::Delete, &self.object, None, write, Phase::Marks.into())));
            }
        }
    }
}
