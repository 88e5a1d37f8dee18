//! Reads the live objects that a plan needs.

use std::collections::{BTreeMap, BTreeSet};

use futures::{StreamExt, TryStreamExt, stream};

use super::api::{Api, CONCURRENCY};
use super::error::ClusterError;
use super::owned::owned_objects;
use super::reader::{List, Reader};
use super::records::Records;
use super::resource::Resource;
use crate::ir::KindPattern;
use crate::needs::{Namespaces, Need, Purpose, needs_claims};
use crate::object::{GroupKind, Key, Object, Store, Text};
use crate::plan::model::evidence::may_have_users;
use crate::plan::model::references::references;
use crate::plan::model::{family_key, record};
use crate::plan::{Pruning, Reach, World, claim_kind};
use crate::wording::listed;

/// From this many objects of a kind in one namespace, one list is cheaper than reading each.
const LISTED_FROM: usize = 8;

/// How many kinds or groups one warning names.
const MOST_NAMED: usize = 8;

pub struct Gathered {
    live: Store,
    unlisted: BTreeMap<GroupKind, String>,
    unavailable_groups: BTreeMap<Text, String>,
    /// What could not be read, and what that means.
    pub warnings: Vec<String>,
}

impl Gathered {
    pub fn to_world(&self, reader: Reader<'_>) -> World {
        let mut world = World::new(reader.context, self.live.iter().cloned());
        world.unlisted.clone_from(&self.unlisted);
        world.unavailable_groups.clone_from(&self.unavailable_groups);
        reader.mark_unavailable(&mut world);
        world
    }
}

pub async fn gather(reader: Reader<'_>, auditor: &Api, desired: &[Object]) -> Result<Gathered, ClusterError> {
    let mut warnings = unanswered_groups(reader);
    let counterparts = counterparts(reader, desired).await?;
    let mut related = named_revisions(reader, desired).await?;
    if reader.context.options.pruning != Pruning::Off {
        related.extend(owned_objects(reader, desired, &mut warnings).await?);
    }
    related.extend(joined(reader, desired).await?);
    let mut referrers = referrers(reader, desired.iter().chain(&related), &mut warnings).await?;
    related.extend(claims(reader, desired, &mut referrers.unlisted).await?);

    // What is desired must be seen at its manifest's version, so it comes last.
    let mut live = Store::default();
    for object in referrers.objects.into_iter().chain(related).chain(counterparts) {
        live.insert(object);
    }
    // A record is stored before its object is deleted, so one that is read after the object cannot be missed.
    let records = Records { auditor, actor: reader.api, context: reader.context };
    for record in recreation_records(records, desired, reader.inventory, &live, &mut warnings).await? {
        live.insert(record);
    }
    let groups: BTreeSet<&Text> =
        desired.iter().map(|object| &object.kind().group).chain(reader.discovery.failed.keys()).collect();
    let unavailable_groups = groups
        .into_iter()
        .filter_map(|group| Some((group.clone(), reader.discovery.why_unknown(group)?.into())))
        .collect();
    Ok(Gathered { live, unlisted: referrers.unlisted, unavailable_groups, warnings })
}

fn unanswered_groups(reader: Reader<'_>) -> Vec<String> {
    let mut by_cause: BTreeMap<&str, Vec<&Text>> = BTreeMap::new();
    for (group, cause) in reader.discovery.failed.iter().filter(|(group, _)| may_have_users(group)) {
        by_cause.entry(cause).or_default().push(group);
    }
    let warning = |(cause, groups): (&str, Vec<&Text>)| match groups.as_slice() {
        [group] => format!(
            "the API group `{group}` does not answer, so its objects are not read, repointed or pruned: {cause}"
        ),
        _ => format!(
            "the API groups {} do not answer, so their objects are not read, repointed or pruned: {cause}",
            listed(groups, MOST_NAMED, "and")
        ),
    };
    by_cause.into_iter().map(warning).collect()
}

async fn recreation_records(
    records: Records<'_>,
    desired: &[Object],
    inventory: Option<&[Key]>,
    live: &Store,
    warnings: &mut Vec<String>,
) -> Result<Vec<Object>, ClusterError> {
    let keys: Vec<&Key> = desired.iter().map(Object::key).chain(inventory.into_iter().flatten()).collect();
    let found = records.around(&keys).await?;
    let may_be_pending = |key: &Key| {
        found.forbidden.contains(record::namespace_of(key))
            && records.may_exist_for(&key.kind)
            && live.get(key).is_none_or(Object::is_terminating)
    };
    if let Some(key) = desired.iter().map(Object::key).find(|key| may_be_pending(key)) {
        warnings.push(format!("Leases cannot be listed, so an unfinished recreation of {key} would not be noticed"));
    }
    Ok(found.records)
}

fn has_revisions(reader: Reader<'_>, kind: &GroupKind) -> bool {
    let collecting = reader.context.rules.rules.iter().filter(|rule| rule.grace.is_some());
    collecting.flat_map(|rule| &rule.selection.kinds).any(|pattern| pattern.matches_kind(kind))
}

fn restarts_users(reader: Reader<'_>, kind: &GroupKind) -> bool {
    let restarting = reader.context.rules.rules.iter().filter(|rule| rule.restart.is_some());
    restarting.flat_map(|rule| &rule.selection.kinds).any(|pattern| pattern.matches_kind(kind))
}

/// The claims beside the StatefulSets that may be recreated. If they cannot be listed, that is added to `unlisted`.
async fn claims(
    reader: Reader<'_>,
    desired: &[Object],
    unlisted: &mut BTreeMap<GroupKind, String>,
) -> Result<Vec<Object>, ClusterError> {
    let rules = &reader.context.rules.rules;
    let has_templates = |object: &&Object| object.value().at(&["spec", "volumeClaimTemplates"]).is_some();
    let sets = desired
        .iter()
        .filter(has_templates)
        .filter(|set| rules.iter().any(|rule| needs_claims(rule) && rule.selection.admits_kind(set)));
    let namespaces: BTreeSet<&str> = sets.map(Object::namespace).collect();
    if namespaces.is_empty() {
        return Ok(Vec::new());
    }
    let Some(resource) = reader.stored(&claim_kind()) else {
        unlisted.insert(claim_kind(), "the core API group does not answer".into());
        return Ok(Vec::new());
    };
    let mut found = Vec::new();
    for (_, reply) in reader.read_each(namespaces.into_iter().map(|namespace| List::within(resource, namespace))).await
    {
        match reply {
            Err(error) if error.is_forbidden() => {
                unlisted.insert(claim_kind(), error.message);
            }
            reply => found.extend(reply?),
        }
    }
    Ok(found)
}

/// The desired objects as they are, and for a kind with revisions everything beside them.
async fn counterparts(reader: Reader<'_>, desired: &[Object]) -> Result<Vec<Object>, ClusterError> {
    let mut unread: BTreeMap<(&Resource, &str), Vec<&Key>> = BTreeMap::new();
    for object in desired {
        let at_version = reader.discovery.at(object.kind(), object.version());
        if let Some(resource) = at_version.or_else(|| reader.stored(object.kind())) {
            unread.entry((resource, object.namespace())).or_default().push(object.key());
        }
    }
    let mut lists = Vec::new();
    for ((resource, namespace), keys) in &unread {
        if keys.len() >= LISTED_FROM || has_revisions(reader, &resource.kind) {
            lists.push(List::within(resource, namespace));
        }
    }
    let mut found = Vec::new();
    let mut listed = BTreeSet::new();
    for (list, reply) in reader.read_each(lists).await {
        match reply {
            // The user may still get the objects one by one.
            Err(error) if error.is_forbidden() && !has_revisions(reader, &list.resource.kind) => {}
            reply => {
                found.extend(reply?);
                listed.insert(list);
            }
        }
    }
    unread.retain(|(resource, namespace), _| !listed.contains(&List::within(resource, namespace)));
    let reads: Vec<_> =
        unread.iter().flat_map(|((resource, _), keys)| keys.iter().map(|key| reader.api.get(resource, key))).collect();
    let singles: Vec<Option<Object>> = stream::iter(reads).buffered(CONCURRENCY).try_collect().await?;
    found.extend(singles.into_iter().flatten());
    Ok(found)
}

/// What desired objects name that is not among them: revisions, sources, and objects whose change restarts them.
async fn named_revisions(reader: Reader<'_>, desired: &[Object]) -> Result<Vec<Object>, ClusterError> {
    let rules = reader.context.rules;
    let keys: BTreeSet<&Key> = desired.iter().map(Object::key).collect();
    let mut named = BTreeSet::new();
    for reference in desired.iter().flat_map(|object| references(rules, object)) {
        named.extend(reference.literal_targets().filter(|key| {
            !keys.contains(key) && (has_revisions(reader, &key.kind) || restarts_users(reader, &key.kind))
        }));
    }
    let lists: BTreeSet<List<'_>> =
        named.iter().filter_map(|key| Some(List::within(reader.stored(&key.kind)?, &key.namespace))).collect();
    let is_named = |object: &Object| named.contains(family_key(rules, object).as_ref().unwrap_or(object.key()));
    let mut found = Vec::new();
    for (_, reply) in reader.read_each(lists).await {
        match reply {
            Err(error) if error.is_forbidden() => {}
            reply => found.extend(reply?.into_iter().filter(is_named)),
        }
    }
    Ok(found)
}

/// What the `all`s and `run`s of the rules that may select a desired object read.
async fn joined(reader: Reader<'_>, desired: &[Object]) -> Result<Vec<Object>, ClusterError> {
    let reacts = reader.context.options.mode.reach() != Reach::NoReactions;
    let derive = reader.needs();
    let mut needs = Vec::new();
    for rule in &reader.context.rules.rules {
        let subjects: Vec<&Object> = desired.iter().filter(|object| rule.selection.admits_kind(object)).collect();
        if subjects.is_empty() {
            continue;
        }
        if reacts || rule.checks.iter().any(|check| check.uses.others) {
            needs.extend(derive.joins(rule, &Namespaces::around(subjects.iter().map(|object| object.namespace()))));
        }
        if reacts {
            needs.extend(derive.jobs(rule));
        }
    }
    let mut found = Vec::new();
    for (_, reply) in reader.read_each(reader.lists_for(&needs)).await {
        found.extend(reply?);
    }
    Ok(found)
}

#[derive(Default)]
struct Referrers {
    objects: Vec<Object>,
    /// The kinds that could not be listed everywhere, and why.
    unlisted: BTreeMap<GroupKind, String>,
}

/// Whatever may refer to those of `objects` whose kind has revisions, or whose change restarts their users.
async fn referrers<'o>(
    reader: Reader<'_>,
    objects: impl Iterator<Item = &'o Object>,
    warnings: &mut Vec<String>,
) -> Result<Referrers, ClusterError> {
    let mut namespaces: BTreeMap<&GroupKind, BTreeSet<&str>> = BTreeMap::new();
    for object in objects.filter(|object| has_revisions(reader, object.kind()) || restarts_users(reader, object.kind()))
    {
        namespaces.entry(object.kind()).or_default().insert(object.namespace());
    }
    let needs: Vec<Need> = namespaces.iter().flat_map(|(kind, names)| referrer_needs(reader, kind, names)).collect();
    let mut lists = reader.lists_for(&needs);
    if reader.inventory.is_some() {
        lists.retain(|list| list.resource.namespaced);
    }
    let mut referrers = Referrers::default();
    for (list, reply) in reader.read_each(lists).await {
        match reply {
            Err(error) if error.is_forbidden() => {
                referrers.unlisted.insert(list.resource.kind.clone(), error.message);
                // Users in the same namespaces can still be repointed, though nothing can be collected.
                let narrowed = list.narrowed(namespaces.values().flatten().copied());
                referrers.objects.extend(reader.read_where_possible(narrowed).await);
            }
            reply => referrers.objects.extend(reply?),
        }
    }
    // The evaluator lists the projects' kinds itself before it deletes for a Bundle, whose account seldom may.
    if reader.inventory.is_some() {
        referrers
            .unlisted
            .retain(|kind, _| needs.iter().any(|need| !need.is_of_project && need.kind.matches_kind(kind)));
    }
    let is_user =
        |kind: &&GroupKind| needs.iter().any(|need| need.purpose == Purpose::User && need.kind.matches_kind(kind));
    let users: Vec<&GroupKind> = referrers.unlisted.keys().filter(is_user).collect();
    if !users.is_empty() {
        let kinds = if users.len() <= MOST_NAMED {
            listed(users, MOST_NAMED, "and")
        } else {
            let groups: BTreeSet<&Text> = referrers.unlisted.keys().map(|kind| &kind.group).collect();
            format!("kinds of the API groups {}", listed(&groups, groups.len(), "and"))
        };
        warnings.push(format!("{kinds} cannot be listed everywhere, so such a user may not be repointed or restarted"));
    }
    Ok(referrers)
}

fn referrer_needs(reader: Reader<'_>, kind: &GroupKind, namespaces: &BTreeSet<&str>) -> Vec<Need> {
    let within = Namespaces::around(namespaces.iter().copied());
    let pattern = KindPattern::exactly(kind);
    let mut needs = if has_revisions(reader, kind) {
        reader.needs().referrers(&pattern, &within)
    } else {
        reader.needs().restarted(&pattern, &within)
    };
    // A Bundle reads only its own namespaces. The evaluator looks further for it, just before a delete.
    if reader.inventory.is_some() {
        for need in &mut needs {
            need.scope.namespaces = within.clone();
        }
    }
    needs
}
