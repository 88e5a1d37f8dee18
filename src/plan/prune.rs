//! Deleting an owner's objects that are no longer desired.

use std::collections::BTreeMap;

use super::desired::KMOLT;
use super::order::Phase;
use super::ownership::{MANAGER, MARK_MANAGER, owners_of};
use super::protection::{Deletion, obstacle};
use super::references::refers_to;
use super::revisions::{collecting_rule, family_key, selects_live};
use super::{Action, Context, Plan, Standing, Step, World, Write};
use crate::diagnostic::Severity;
use crate::eval::Finding;
use crate::object::{Key, Object, marks};

/// Controllers copy labels, as from a Service to its Endpoints. Only a mark that kmolt wrote counts.
fn is_owned(object: &Object, owner: &str) -> bool {
    let wrote_mark = || {
        let owners = owners_of(object);
        let mut writers =
            owners.iter().filter(|owner| owner.fields.at(&marks::place(marks::OWNER)).is_some()).peekable();
        writers.peek().is_none() || writers.any(|writer| [MANAGER, MARK_MANAGER].contains(&writer.manager()))
    };
    object.mark(marks::OWNER) == Some(owner)
        && !object.is_terminating()
        && (!object.has_controller() || object.value().at(&["metadata", "managedFields"]).is_some())
        && wrote_mark()
}

/// The desired object that would lose something if `object` went.
fn still_needed(context: Context<'_>, object: &Object, wanted: &BTreeMap<&Key, &Object>) -> Option<(String, String)> {
    let defined = object.kind().is_crd().then(|| object.defined_kind());
    let needs = |other: &Object| {
        (object.kind().is("", "Namespace") && other.namespace() == object.name())
            || Some(other.kind()) == defined.as_ref()
            || refers_to(context.rules, other, object.key())
    };
    let user = wanted.values().find(|other| needs(other))?;
    Some((format!("{} is desired, and needs it", user.key()), "put it back among the manifests, or remove both".into()))
}

/// With `-n`, the same owner may have a release in each namespace.
fn is_in_reach(context: Context<'_>, object: &Object, wanted: &BTreeMap<&Key, &Object>) -> bool {
    let namespace = object.namespace();
    context.options.namespace.as_ref().is_none_or(|named| {
        namespace.is_empty() || namespace == named || wanted.keys().any(|key| key.namespace == namespace)
    })
}

/// Revisions are left to collection: the families that were dropped are added to `families`.
pub fn plan(
    context: Context<'_>,
    world: &World,
    wanted: &BTreeMap<&Key, &Object>,
    families: &mut BTreeMap<Key, Standing>,
) -> Plan {
    let mut plan = Plan::default();
    let Some(owner) = &context.options.owner else { return plan };
    for object in world.objects().iter().filter(|object| {
        !wanted.contains_key(object.key()) && is_owned(object, owner) && is_in_reach(context, object, wanted)
    }) {
        let adopting = context
            .rules
            .rules
            .iter()
            .find(|rule| rule.rotate.is_some() && !object.is_source() && selects_live(context, rule, object));
        let family = family_key(context.rules, object).filter(|_| collecting_rule(context, object).is_some());
        if let Some(family) = family.or(adopting.map(|_| object.key().clone())) {
            let adopted_by = adopting.map(|rule| rule.name.clone());
            families.entry(family).or_insert_with(|| Standing {
                only_owner: Some(owner.clone()),
                adopted_by,
                ..Standing::default()
            });
            continue;
        }
        let refusal: Option<(String, String)> = match object.revision_of() {
            Some(_) => Some((
                "it is a revision, and no rule says what may refer to it".into(),
                "pass the rules that rotate it, or delete it by hand".into(),
            )),
            None => still_needed(context, object, wanted).or_else(|| {
                obstacle(context, world.objects(), object, Deletion::Cascading)
                    .map(|obstacle| (obstacle.reason, obstacle.help))
            }),
        };
        match refusal {
            Some((reason, help)) => plan.findings.push(
                Finding::new(KMOLT, Severity::Warn, object, format!("no longer desired, but not pruned: {reason}"))
                    .help(help),
            ),
            None => plan.push(Step::on(
                Action::Prune,
                object,
                None,
                Write::Delete { is_revision: false },
                Phase::Prunes.into(),
            )),
        }
    }
    plan
}
