//! Every rule's reactions to one object, in order.

use super::delete::delete;
use super::intent::Intent;
use super::run::{JobStart, start_job};
use super::sets::apply_fields;
use super::status::write_status;
use super::timers::write_timers;
use super::writer::Writer;
use crate::diagnostic::Severity;
use crate::eval::{Finding, Inputs, Scope, selects};
use crate::ir::{self, Rule};
use crate::object::{Key, Object};
use crate::plan::model::{Action, Context, Plan, Step, World};

/// How many times in a row one object's own writes may call for more.
const MAX_FURTHER_WRITES: usize = 6;

/// `manifest` is the object as it is being applied, if it is.
pub fn plan_reactions(context: Context<'_>, world: &World, key: &Key, manifest: Option<&Object>) -> Plan {
    let reactions = Reactions { context, world, key, manifest };
    let mut plan = reactions.plan(|rule| world.view(key, &rule.selection));
    if let Some((step, object)) = reactions.endless_set(&plan) {
        let message = "the rule never settles: each of its writes calls for another, so none is made";
        let finding = Finding::new(step.origin(), Severity::Error, &object, message);
        plan.findings.push(finding.help("a `set`, or the `when` around it, reads the field that it writes"));
        plan.steps.retain(|other| other.action != Action::Set || other.rule != step.rule);
    }
    plan
}

struct Reactions<'r> {
    context: Context<'r>,
    world: &'r World,
    key: &'r Key,
    manifest: Option<&'r Object>,
}

impl Reactions<'_> {
    /// A `set` that feeds its own input would write for ever, so the writes of `plan` are tried out first.
    fn endless_set(&self, plan: &Plan) -> Option<(Step, Object)> {
        let (mut step, mut object) = self.last_set(plan)?;
        for _ in 0..MAX_FURTHER_WRITES {
            let next = self.plan(|rule| rule.selection.admits_kind(&object).then_some(&object));
            (step, object) = self.last_set(&next)?;
        }
        Some((step, object))
    }

    /// The last `set` of `plan`, and the object as the whole plan leaves it.
    fn last_set(&self, plan: &Plan) -> Option<(Step, Object)> {
        let set = plan.steps.iter().rfind(|step| step.action == Action::Set)?;
        let last = plan.steps.iter().rfind(|step| step.object.key() == self.key)?;
        Some((set.clone(), last.after.clone()?))
    }

    /// `view` gives the object at the version that a rule reads.
    fn plan<'o>(&self, view: impl Fn(&Rule) -> Option<&'o Object>) -> Plan {
        let mut plan = Plan::default();
        let mut intents = Vec::new();
        for rule in self.context.rules.rules.iter().filter(|rule| rule.reacts()) {
            if let Some(object) = view(rule).filter(|object| !object.is_terminating())
                && let Some(intent) = self.intent_of(rule, object, &mut plan)
            {
                intents.push((intent, object));
            }
        }
        let mut latest: Option<Object> = None;
        for (intent, viewed) in &intents {
            if let Some(finding) = intents.iter().find_map(|(other, _)| conflict(intent, other, viewed)) {
                plan.findings.push(finding);
                continue;
            }
            // Each write builds on the one before, so that two rules' conditions do not undo each other.
            let object = match latest {
                Some(latest) if latest.version() == viewed.version() => latest,
                _ => (*viewed).clone(),
            };
            let mut writer = Writer { context: self.context, world: self.world, intent, object, plan: &mut plan };
            write_intent(&mut writer, self.manifest);
            latest = Some(writer.object);
        }
        plan
    }

    /// `None` if an expression fails, which is added to `plan`.
    fn intent_of<'i>(&self, rule: &'i Rule, object: &Object, plan: &mut Plan) -> Option<Intent<'i>> {
        let seen = self.context.seen(object);
        let scope = Scope::new(&rule.lets, Inputs { joins: Some(&self.world.joins), ..Inputs::of(seen.value()) });
        let intent = match selects(&rule.selection, &seen) {
            Ok(true) => Intent::evaluate(self.context, rule, object, &scope),
            Ok(false) => Ok(Intent::unselected(rule)),
            Err(fault) => Err(fault),
        };
        plan.buckets.extend(scope.into_buckets());
        match intent {
            Ok(intent) => Some(intent),
            Err(fault) => {
                plan.findings.push(Finding::of_fault(rule, object, fault));
                None
            }
        }
    }
}

fn conflict(intent: &Intent<'_>, other: &Intent<'_>, object: &Object) -> Option<Finding> {
    let (what, site) = intent.overlap_with(other)?;
    let message = format!("rule `{}` also {what}, so neither writes", other.rule.name);
    Some(Finding::new(intent.rule, Severity::Error, object, message).by(site))
}

fn write_intent(writer: &mut Writer<'_>, manifest: Option<&Object>) {
    let intent = writer.intent;
    writer.plan.findings.extend(intent.warnings.iter().cloned());
    for due in intent.episodes.iter().filter_map(|episode| episode.due) {
        writer.plan.wake_at(due);
    }
    write_timers(writer);
    apply_fields(writer, manifest);
    write_status(writer);

    let mut awaits_job = false;
    let mut deletes = false;
    for episode in intent.acting() {
        for action in &episode.when.actions {
            match action {
                ir::Action::Run { namespace, name, most } => {
                    awaits_job |= start_job(writer, episode, namespace, name, *most) == JobStart::Waiting;
                }
                ir::Action::Delete => deletes = true,
                ir::Action::Set(_) | ir::Action::Warn(_) => {}
            }
        }
    }
    // An object that is gone could no longer get its Job.
    if deletes && !awaits_job {
        delete(writer);
    }
}
