//! The step that deletes an object and creates it again.

use super::inheritance::{inherit, warn_of_losses};
use super::target::Target;
use super::trigger::{RecreationTrigger, recreation_hash};
use crate::diagnostic::Severity;
use crate::object::diff::merge_patch;
use crate::object::{Object, marks};
use crate::plan::deletion::protection::{Obstacle, Propagation, obstacle};
use crate::plan::model::{Action, Context, Plan, Recreate, Step, World, Write};
use crate::plan::server::Prediction;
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
    if let Some(Obstacle { reason, help }) = obstacle_to_recreation(context, world, live, trigger, &hash) {
        plan.findings.push(target.finding(trigger.rule, Severity::Deny, reason).at(trigger.paths.clone()).help(help));
        return;
    }
    let marked =
        |object: &Object| object.edited(|value| value.set_at(&marks::place(marks::RECREATED_FOR), hash.as_str()));
    let (replacement, inherited_managers) = inherit(context, &marked(&target.body_for(context, live)), prediction);
    warn_of_losses(context, target, trigger.rule, &replacement, prediction, plan);
    let after = match &inherited_managers {
        Some(managers) => replacement.edited(|value| value.set_at(&["metadata", "managedFields"], managers.clone())),
        None => replacement.clone(),
    };
    // Making a Job or a Pod again would run its work again.
    let can_be_put_back = !live.kind().is("batch", "Job") && !live.kind().is("", "Pod");
    let write = Write::Recreate(Box::new(Recreate {
        orphan: trigger.orphan,
        paths: trigger.paths.clone(),
        probe: merge_patch(prediction.old.value(), prediction.new.value()),
        in_place: prediction.to_apply(),
        inherited_managers,
        fallback: can_be_put_back.then(|| marks::without_server_fields(marked(live).value())),
    }));
    let step =
        Step { object: replacement, ..Step::on(Action::Recreate, live, Some(after), write, target.phase.into()) };
    plan.push(step.by(&trigger.rule.name).showing(prediction.visible_changes()));
}

fn obstacle_to_recreation(
    context: Context<'_>,
    world: &World,
    live: &Object,
    trigger: &RecreationTrigger<'_>,
    hash: &str,
) -> Option<Obstacle> {
    let changed = listed(&trigger.paths, 3, "and");
    if live.mark(marks::RECREATED_FOR) == Some(hash) {
        return Some(Obstacle {
            reason: format!("it was already recreated for this content, and still differs at {changed}"),
            help: format!(
                "a webhook or controller changes it, or the replacement was refused; remove the annotation `{}` to try again",
                marks::RECREATED_FOR
            ),
        });
    }
    let propagation = if trigger.orphan { Propagation::Orphaning } else { Propagation::Cascading };
    let Obstacle { reason, help } = obstacle(context, world.objects(), live, propagation)?;
    Some(Obstacle { reason: format!("a change to {changed} would recreate it, but {reason}"), help })
}
