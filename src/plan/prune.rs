//! Deleting an owner's objects that are no longer desired.

use std::collections::{BTreeMap, HashMap, HashSet};

use super::directory::Directory;
use super::order::Phase;
use super::ownership::{MANAGER, MARK_MANAGER, owners_of};
use super::protection::{Deletion, obstacle};
use super::references::all_references;
use super::revisions::{collecting_rule, family_key, selects_live};
use super::{Action, Context, Plan, Standing, Step, World, Write};
use crate::diagnostic::Severity;
use crate::eval::{Finding, FindingOrigin};
use crate::object::{GroupKind, Key, Object, marks};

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

/// What the desired objects need, each with the first that does.
#[derive(Default)]
struct Needs<'n> {
    namespaces: HashMap<&'n str, &'n Key>,
    kinds: HashMap<&'n GroupKind, &'n Key>,
    named: Directory<&'n Object>,
}

impl<'n> Needs<'n> {
    fn of(context: Context<'_>, wanted: &'n [Object]) -> Needs<'n> {
        let mut needs = Needs::default();
        for object in wanted {
            let key = object.key();
            let keep_first = |first: &mut &'n Key| *first = key.min(first);
            needs.namespaces.entry(object.namespace()).and_modify(keep_first).or_insert(key);
            needs.kinds.entry(object.kind()).and_modify(keep_first).or_insert(key);
            for reference in all_references(context.rules, object) {
                needs.named.insert(reference.address(), key, object);
            }
        }
        needs
    }

    /// The desired object that would lose something if `object` went.
    fn user_of(&self, context: Context<'_>, object: &Object) -> Option<&Key> {
        let names_it =
            |user: &Object| all_references(context.rules, user).iter().any(|reference| reference.names(object.key()));
        match object.kind() {
            kind if kind.is("", "Namespace") => self.namespaces.get(object.name()).copied(),
            kind if kind.is_crd() => self.kinds.get(&object.defined_kind()).copied(),
            _ => None,
        }
        .or_else(|| self.named.near(object.key().address()).find(|(_, user)| names_it(user)).map(|(key, _)| key))
    }

    /// With `-n`, the same owner may have a release in each namespace.
    fn reach(&self, context: Context<'_>, namespace: &str) -> bool {
        let is_near = |named| namespace.is_empty() || namespace == named || self.namespaces.contains_key(namespace);
        context.options.namespace.as_deref().is_none_or(is_near)
    }
}

/// Revisions are left to collection: the families that were dropped are added to `families`.
pub fn plan(context: Context<'_>, world: &World, wanted: &[Object], families: &mut BTreeMap<Key, Standing>) -> Plan {
    let mut plan = Plan::default();
    let Some(owner) = &context.options.owner else { return plan };
    let (keys, needs): (HashSet<&Key>, _) = (wanted.iter().map(Object::key).collect(), Needs::of(context, wanted));
    for object in world.objects().iter().filter(|object| {
        !keys.contains(object.key()) && is_owned(object, owner) && needs.reach(context, object.namespace())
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
        let refusal: Option<(String, String)> = match (object.revision_of(), needs.user_of(context, object)) {
            (Some(_), _) => Some((
                "it is a revision, and no rule says what may refer to it".into(),
                "pass the rules that rotate it, or delete it by hand".into(),
            )),
            (None, Some(user)) => Some((
                format!("{user} is desired, and needs it"),
                "put it back among the manifests, or remove both".into(),
            )),
            (None, None) => obstacle(context, world.objects(), object, Deletion::Cascading)
                .map(|obstacle| (obstacle.reason, obstacle.help)),
        };
        match refusal {
            Some((reason, help)) => plan.findings.push(
                Finding::new(
                    FindingOrigin::Kmolt,
                    Severity::Warn,
                    object,
                    format!("no longer desired, but not pruned: {reason}"),
                )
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
