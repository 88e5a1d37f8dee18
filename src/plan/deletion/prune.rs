//! Deleting an owner's objects that are no longer desired.

use std::collections::{HashMap, HashSet};

use super::collection::{DesiredFamily, Families};
use super::protection::{Obstacle, Propagation, obstacle};
use crate::diagnostic::Severity;
use crate::eval::{Finding, FindingOrigin};
use crate::object::{GroupKind, Key, Object, Text, marks};
use crate::plan::model::references::all_references;
use crate::plan::model::{Action, Context, Directory, Phase, Plan, Pruning, Step, World, Write, family_key};
use crate::plan::rotation::{collecting_rule, selects_live};
use crate::plan::server::{MANAGER, MARK_MANAGER, owners_of};

/// Revisions are left to collection: the families that were dropped are added to `families`.
pub fn plan_pruning(context: Context<'_>, world: &World, desired: &[Object], families: &mut Families) -> Plan {
    let mut plan = Plan::default();
    let Some(owner) = &context.options.owner else { return plan };
    let keys: HashSet<&Key> = desired.iter().map(Object::key).collect();
    let is_dropped = |object: &&Object| !keys.contains(object.key()) && is_owned(object, owner);
    let dropped: Vec<&Object> = world.objects().iter().filter(is_dropped).collect();
    if dropped.is_empty() {
        return plan;
    }
    let dependencies = Dependencies::of(context, desired);
    for object in dropped.into_iter().filter(|object| dependencies.is_in_scope(context, object.namespace())) {
        if let Some((key, family)) = dropped_family(context, object, owner) {
            families.entry(key).or_insert(family);
        } else if let Some(Obstacle { reason, help }) = obstacle_to_pruning(context, world, &dependencies, object) {
            let message = format!("no longer desired, but not pruned: {reason}");
            plan.findings.push(Finding::new(FindingOrigin::Kmolt, Severity::Warn, object, message).help(help));
        } else {
            plan.push(Step::on(
                Action::Prune,
                object,
                None,
                Write::Delete { is_revision: false },
                Phase::Prunes.into(),
            ));
        }
    }
    plan
}

/// Controllers copy labels, as from a Service to its Endpoints. Only a mark that kmolt wrote counts.
fn is_owned(object: &Object, owner: &str) -> bool {
    if object.mark(marks::OWNER) != Some(owner) || object.is_terminating() {
        return false;
    }
    if object.value().at(&["metadata", "managedFields"]).is_none() {
        return !object.has_controller();
    }
    let mut writers = owners_of(object);
    writers.retain(|writer| writer.fields.at(&marks::place(marks::OWNER)).is_some());
    writers.is_empty() || writers.iter().any(|writer| [MANAGER, MARK_MANAGER].contains(&writer.manager()))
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

fn obstacle_to_pruning(
    context: Context<'_>,
    world: &World,
    dependencies: &Dependencies<'_>,
    object: &Object,
) -> Option<Obstacle> {
    if object.revision_of().is_some() {
        return Some(Obstacle {
            reason: "it is a revision, and no rule says what may refer to it".into(),
            help: "pass the rules that rotate it, or delete it by hand".into(),
        });
    }
    if let Some(user) = dependencies.user_of(context, object) {
        return Some(Obstacle {
            reason: format!("{user} is desired, and needs it"),
            help: "put it back among the manifests, or remove both".into(),
        });
    }
    obstacle(context, world.objects(), object, Propagation::Cascading)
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
