//! Deleting an owner's objects that are no longer desired.

use std::collections::{HashMap, HashSet};

use super::desired_family::{DesiredFamily, Families};
use super::gate::{Deletion, judge_together, waves};
use super::obstacle::{HeldBy, Obstacle};
use super::provenance::{has_own_owner_mark, is_owner_mark_by_kmolt};
use super::undeletable;
use crate::diagnostic::Severity;
use crate::eval::{Finding, FindingOrigin};
use crate::object::{GroupKind, Key, Object, Text, marks};
use crate::plan::model::references::all_references;
use crate::plan::model::{Action, Context, Directory, Grounds, Phase, Plan, Pruning, Step, World, family_key, record};
use crate::plan::rotation::{collecting_rule, selects_live};

/// Revisions are left to collection: the families that were dropped are added to `families`. `skipped` says why
/// `desired` may not be all that is desired.
pub fn plan_pruning(
    context: Context<'_>,
    world: &World,
    desired: &[Object],
    skipped: Option<&Obstacle>,
    families: &mut Families,
) -> Plan {
    let mut plan = Plan::default();
    let Some(owner) = &context.options.owner else { return plan };
    let dropped = dropped_objects(world, desired, owner);
    if dropped.is_empty() {
        return plan;
    }
    let dependencies = Dependencies::of(context, desired);
    let mut deletions = Vec::new();
    for object in dropped.into_iter().filter(|object| dependencies.is_in_scope(context, object.namespace())) {
        let family = dropped_family(context, object, owner);
        if family.as_ref().is_some_and(|(key, _)| families.contains_key(key)) {
            continue;
        }
        if let Some(obstacle) = skipped {
            hold(object, obstacle.clone(), &mut plan);
        } else if object.mark(marks::RECREATION).is_some() {
            deletions.push(Deletion { object, grounds: Grounds::Bookkeeping });
        } else if let Some((key, family)) = family {
            families.insert(key, family);
        } else if let Some(obstacle) = reason_to_want(context, &dependencies, object) {
            hold(object, obstacle, &mut plan);
        } else {
            deletions.push(Deletion { object, grounds: Grounds::Pruning });
        }
    }
    add_steps(context, world, &deletions, &mut plan);
    plan
}

/// The objects that have the owner's mark and are not desired.
fn dropped_objects<'w>(world: &'w World, desired: &[Object], owner: &str) -> Vec<&'w Object> {
    let keys: HashSet<&Key> = desired.iter().map(Object::key).collect();
    let mut dropped: Vec<&Object> =
        world.objects().iter().filter(|object| !keys.contains(object.key()) && has_mark_of(object, owner)).collect();
    if dropped.iter().any(|object| object.mark(marks::RECREATION).is_some()) {
        let labels: HashSet<String> = keys.iter().map(|key| record::label_of(key)).collect();
        dropped.retain(|object| object.mark(marks::RECREATION).is_none_or(|label| !labels.contains(label)));
    }
    // One object can be served in two groups. Its UID says that it is desired, or is among these already.
    let mut uids: HashSet<&str> = keys.iter().filter_map(|key| world.get(key)?.uid()).collect();
    dropped.sort_by_key(|object| !has_own_owner_mark(object));
    dropped.retain(|object| object.uid().is_none_or(|uid| uids.insert(uid)));
    dropped
}

/// A mark that a controller has copied is not worth a word. One in doubt is left to the gate, which says so.
fn has_mark_of(object: &Object, owner: &str) -> bool {
    object.mark(marks::OWNER) == Some(owner)
        && !object.is_terminating()
        && (has_own_owner_mark(object) || is_owner_mark_by_kmolt(object))
}

fn add_steps(context: Context<'_>, world: &World, deletions: &[Deletion<'_>], plan: &mut Plan) {
    let verdicts = judge_together(context, world, deletions);
    let waves = waves(&verdicts);
    for (&Deletion { object, grounds }, verdict) in deletions.iter().zip(verdicts) {
        plan.considered.push((object.clone(), grounds));
        match verdict {
            Ok(_) => {
                let wave = waves.get(object.key()).copied().unwrap_or_default();
                plan.push(Step::deleting(Action::Prune, object, grounds, Phase::Prunes(wave).into()));
            }
            Err(obstacle) => {
                let review = undeletable::review(context, object);
                if review.fails() {
                    plan.merge(review);
                } else {
                    hold(object, obstacle, plan);
                }
            }
        }
    }
}

fn hold(object: &Object, obstacle: Obstacle, plan: &mut Plan) {
    let message = format!("no longer desired, but not pruned: {}", obstacle.reason);
    plan.awaits_release |= obstacle.may_pass();
    plan.findings.push(Finding::new(FindingOrigin::Kmolt, Severity::Warn, object, message).help(obstacle.help));
}

/// The family that `object` is in, or would be adopted into, with none of the owner's revisions current.
fn dropped_family(context: Context<'_>, object: &Object, owner: &Text) -> Option<(Key, DesiredFamily)> {
    let mut rotating = context.rules.rules.iter().filter(|rule| rule.rotate.is_some());
    let adopting = rotating.find(|rule| !object.is_source() && selects_live(context, rule, object));
    let key = match (collecting_rule(context, object), adopting) {
        (Some(_), _) => family_key(context.rules, object)?,
        (None, Some(_)) => object.key().clone(),
        (None, None) => return None,
    };
    let adopted_by = adopting.map(|rule| rule.name.clone());
    Some((key, DesiredFamily { only_owner: Some(owner.clone()), adopted_by, ..DesiredFamily::default() }))
}

/// Why `object` is still wanted, though it is not among the manifests.
fn reason_to_want(context: Context<'_>, dependencies: &Dependencies<'_>, object: &Object) -> Option<Obstacle> {
    if object.revision_of().is_some() {
        let help = "pass the rules that rotate it, or delete it by hand";
        return Some(Obstacle::new(HeldBy::Other, "it is a revision, and no rule says what may refer to it", help));
    }
    let user = dependencies.user_of(context, object)?;
    Some(Obstacle::new(
        HeldBy::Other,
        format!("{user} is desired, and needs it"),
        "put it back among the manifests, or remove both",
    ))
}

/// What the desired objects depend on, each with the first that does.
#[derive(Default)]
struct Dependencies<'d> {
    namespaces: HashMap<&'d str, &'d Key>,
    kinds: HashMap<&'d GroupKind, &'d Key>,
    named: Directory<&'d Object>,
}

impl<'d> Dependencies<'d> {
    fn of(context: Context<'_>, desired: &'d [Object]) -> Dependencies<'d> {
        let mut dependencies = Dependencies::default();
        for object in desired {
            let key = object.key();
            let keep_first = |first: &mut &'d Key| *first = key.min(first);
            dependencies.namespaces.entry(object.namespace()).and_modify(keep_first).or_insert(key);
            dependencies.kinds.entry(object.kind()).and_modify(keep_first).or_insert(key);
            for reference in all_references(context.rules, object) {
                dependencies.named.insert(reference.address(), key, object);
            }
        }
        dependencies
    }

    /// The desired object that would lose something if `object` went.
    fn user_of(&self, context: Context<'_>, object: &Object) -> Option<&Key> {
        if object.kind().is("", "Namespace")
            && let Some(inhabitant) = self.namespaces.get(object.name())
        {
            return Some(inhabitant);
        }
        if object.kind().is_crd()
            && let Some(instance) = self.kinds.get(&object.defined_kind())
        {
            return Some(instance);
        }
        let names_it =
            |user: &Object| all_references(context.rules, user).iter().any(|reference| reference.names(object.key()));
        self.named.near(object.key().address()).find(|(_, user)| names_it(user)).map(|(key, _)| key)
    }

    /// With `-n`, the same owner may have a release in each namespace.
    fn is_in_scope(&self, context: Context<'_>, namespace: &str) -> bool {
        match &context.options.pruning {
            Pruning::Off => false,
            Pruning::Everywhere => true,
            Pruning::Around(own) => namespace.is_empty() || namespace == own || self.namespaces.contains_key(namespace),
        }
    }
}
