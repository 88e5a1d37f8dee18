//! A plan from one state of the manifests to the next, with what has left them.

use foldhash::HashSet;

use super::deletion::review_deletion;
use super::deployers::{Removals, losses_at_next_sync, pair_renames};
use super::model::{Baseline, Context, Delivery, Deployer, Plan, RemovalOutcome, World};
use super::rounds::plan;
use crate::object::{GroupKind, Key, Object, marks};

pub struct Earlier<'e> {
    pub objects: Vec<Object>,
    pub delivery: &'e Delivery,
}

/// Also returns the objects as they would be afterwards.
pub fn plan_change(context: Context<'_>, earlier: Earlier<'_>, desired: &[Object]) -> (Plan, World) {
    let mut manifests = earlier.objects.clone();
    if context.options.baseline == Baseline::Files {
        // With no manifests at all, the plan only shows what the evaluator would do.
        manifests.retain(|object| !desired.is_empty() && is_earlier_manifest(object));
    }
    let mut world = World::new(context, earlier.objects);
    let mut plan = plan(context, desired, &mut world);

    // kmolt's own rules have decided what becomes of these.
    let acted_on =
        plan.proposed_steps().iter().map(|step| &step.object).chain(plan.holds.iter().map(|hold| &hold.revision));
    let desired_keys: HashSet<&Key> = desired.iter().map(Object::key).collect();
    let decided: HashSet<Key> =
        acted_on.map(|object| object.key().clone()).filter(|key| !desired_keys.contains(key)).collect();
    manifests.retain(|object| !decided.contains(object.key()));
    if context.options.baseline == Baseline::Files {
        // A live file may also have them as a holder of revisions, or as the schema of a desired kind.
        let holders: HashSet<&Key> = plan.holds.iter().flat_map(|hold| &hold.holders).collect();
        let kinds: HashSet<&GroupKind> = desired.iter().map(Object::kind).collect();
        let is_context = |object: &Object| {
            holders.contains(object.key()) || (object.kind().is_crd() && kinds.contains(&object.defined_kind()))
        };
        manifests
            .retain(|object| earlier.delivery.unit_of(object.key()).deployer != Deployer::Kmolt || !is_context(object));
    }
    let mut removals = Removals { context, earlier: &manifests, earlier_delivery: earlier.delivery, desired }.plan();
    if context.options.baseline == Baseline::Commit {
        review_for_unknown_deployer(context, earlier.delivery, &mut removals);
    }

    world.execute(context, &removals.steps);
    let is_stopped = plan.stopped || removals.fails();
    plan.steps.append(&mut plan.blocked);
    plan.merge(removals);
    pair_renames(context, &mut plan);
    let losses = losses_at_next_sync(context, desired, &plan.steps);
    plan.findings.extend(losses);
    plan.is_of_other_deployer = context.options.delivery.units.iter().any(|unit| unit.deployer != Deployer::Kmolt);
    if is_stopped {
        plan.stop();
    }
    plan.sort();
    (plan, world)
}

/// What a cluster has added, or kmolt has marked, need not come from these manifests, so its absence removes nothing.
fn is_earlier_manifest(object: &Object) -> bool {
    let is_from_cluster = object.uid().is_some() || object.owners().next().is_some();
    !is_from_cluster && object.mark(marks::OWNER).is_none() && object.revision_of().is_none()
}

/// Where no deployer is named, some other one may still prune.
fn review_for_unknown_deployer(context: Context<'_>, delivery: &Delivery, removals: &mut Plan) {
    let kept = removals.removed.iter().filter(|removal| removal.outcome == RemovalOutcome::Kept);
    let unowned = kept.filter(|removal| delivery.unit_of(removal.object.key()).deployer == Deployer::Kmolt);
    let reviews: Vec<Plan> = unowned.map(|removal| review_deletion(context, &removal.object)).collect();
    for review in reviews {
        removals.merge(review);
    }
}
