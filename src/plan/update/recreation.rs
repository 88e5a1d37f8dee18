//! The step that deletes an object and creates it again.

use super::expansion::plan_claims;
use super::inheritance::{self, Successor, inherit, warn_of_losses, with_earlier_managers};
use super::target::Target;
use super::trigger::{RecreationTrigger, recreation_hash};
use crate::diagnostic::Severity;
use crate::object::diff::merge_patch;
use crate::object::labels::Selector;
use crate::object::{Object, Value, marks, value};
use crate::plan::deletion::gate::{self, Deletion};
use crate::plan::deletion::{HeldBy, Obstacle};
use crate::plan::model::record::{Inheritance, Record};
use crate::plan::model::{Action, Context, Grounds, Plan, Propagation, Recreate, Step, World, Write};
use crate::plan::server::{Owner, Prediction, secrecy_of};
use crate::wording::listed;

pub fn plan_recreation(
    context: Context<'_>,
    world: &World,
    target: &Target<'_>,
    live: &Object,
    prediction: &Prediction,
    trigger: &RecreationTrigger<'_>,
    plan: &mut Plan,
) {
    let hash = recreation_hash(context, &target.written);
    let propagation = if trigger.orphan { Propagation::Orphaning } else { Propagation::Cascading };
    let deletion = Deletion { object: live, grounds: Grounds::Recreation(propagation) };
    if let Some(obstacle) = obstacle_to_recreation(context, world, deletion, prediction, trigger, &hash) {
        let finding = target.finding(trigger.rule, Severity::Deny, obstacle.reason);
        plan.findings.push(finding.at(trigger.paths.clone()).help(obstacle.help));
        return;
    }
    plan.considered.push((live.clone(), deletion.grounds));
    plan.merge(plan_claims(context, world, target, prediction, trigger));
    let inherited = inheritance::of_recreation(context, prediction);
    let Successor { body, after } =
        inherit(context, &recreated_for(&target.body_for(context, live), &hash), &inherited);
    warn_of_losses(context, target, trigger.rule, &body, prediction, plan);
    let write = Write::Recreate(Box::new(Recreate {
        propagation,
        paths: trigger.paths.clone(),
        probe: merge_patch(prediction.old.value(), prediction.new.value()),
        in_place: prediction.to_apply(),
        fallback: fallback(&recreated_for(live, &hash), prediction, &inherited)
            .map(|old| marks::without_server_fields(old.value())),
        record: Record::new(live, &hash, inherited).with_orphaned_labels(orphaned_labels(live, trigger).cloned()),
    }));
    let changes = prediction.shown_changes(&secrecy_of(context.rules, live));
    let step =
        Step { object: body, changes, ..Step::on(Action::Recreate, live, Some(after), write, target.phase.into()) };
    plan.push(step.by(&trigger.rule.name));
}

pub fn recreated_for(object: &Object, hash: &str) -> Object {
    object.edited(|value| value.set_at(&marks::place(marks::RECREATED_FOR), hash))
}

/// The old object, to be put back with every field still its owner's.
fn fallback(old: &Object, prediction: &Prediction, inherited: &Inheritance) -> Option<Object> {
    // Making a Job or a Pod again would run its work again.
    if old.kind().is("batch", "Job") || old.kind().is("", "Pod") {
        return None;
    }
    let others = prediction.ownership.others.iter().filter(|owner| owner.subresource() != "status");
    Some(with_earlier_managers(old, others.map(Owner::to_entry).chain(inherited.managers.iter().cloned()).collect()))
}

fn obstacle_to_recreation(
    context: Context<'_>,
    world: &World,
    deletion: Deletion<'_>,
    prediction: &Prediction,
    trigger: &RecreationTrigger<'_>,
    hash: &str,
) -> Option<Obstacle> {
    let changed = listed(&trigger.paths, 3, "and");
    if deletion.object.mark(marks::RECREATED_FOR) == Some(hash) {
        let reason = format!("it was already recreated for this content, and still differs at {changed}");
        let help = format!(
            "a webhook or controller changes it, or the replacement was refused; remove the annotation `{}` to try again",
            marks::RECREATED_FOR
        );
        return Some(Obstacle::new(HeldBy::Other, reason, help));
    }
    if !can_adopt_pods(&prediction.new, orphaned_labels(deletion.object, trigger)) {
        let reason = "its new `spec.selector` does not match the Pods that `recreate orphan` would leave, so nothing would manage them";
        let help = "first add the new labels to the pod template and let that roll out, or recreate without `orphan`";
        return Some(Obstacle::new(HeldBy::Other, reason, help));
    }
    let mut obstacle = gate::judge(context, world, deletion).err()?;
    if gate::judge(context, world, Deletion { grounds: Grounds::Recreation(Propagation::Orphaning), ..deletion })
        .is_ok()
    {
        obstacle.help = format!("`recreate orphan` leaves its dependents alone; {}", obstacle.help);
    }
    Some(Obstacle { reason: format!("a change to {changed} would recreate it, but {}", obstacle.reason), ..obstacle })
}

/// The Pods that are left behind have the labels of the old template.
fn orphaned_labels<'o>(live: &'o Object, trigger: &RecreationTrigger<'_>) -> Option<&'o Value> {
    if !trigger.orphan || live.value().at(&["spec", "selector"]).is_none() {
        return None;
    }
    live.value().at(&["spec", "template", "metadata", "labels"])
}

pub fn can_adopt_pods(new: &Object, orphaned_labels: Option<&Value>) -> bool {
    match (new.value().at(&["spec", "selector"]), orphaned_labels) {
        (Some(selector), Some(labels)) => {
            Selector::of_field(selector).matches(&value!({"metadata": {"labels": labels}}))
        }
        _ => true,
    }
}
