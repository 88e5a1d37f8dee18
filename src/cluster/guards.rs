//! The last looks before a write that cannot be undone. They ask the API server, never a cache.

use std::collections::BTreeSet;

use super::gather::referrer_lists;
use super::{Api, ApiError, Discovery, Listing, Resource, Safeguards};
use crate::object::{Key, Object, Store, Text, marks};
use crate::plan::protection::{Deletion, MAX_GENERATIONS, guarded_kinds, obstacle};
use crate::plan::references::references;
use crate::plan::{Context, is_finished};

/// Fails if the desired state has been edited, paused or deleted since the plan was made.
pub async fn confirm_mandate(safeguards: Safeguards<'_>) -> Result<(), ApiError> {
    let Some((resource, planned)) = safeguards.mandate else { return Ok(()) };
    let stands =
        |now: Object| now.uid() == planned.uid() && now.generation() == planned.generation() && !now.is_paused();
    match safeguards.auditor.get(resource, planned.key()).await?.is_some_and(stands) {
        true => Ok(()),
        false => Err(ApiError {
            reason: ApiError::SUPERSEDED.into(),
            ..ApiError::local(format!("{} has changed since the plan", planned.key()))
        }),
    }
}

/// Why each of `revisions` that has to stay does. They are all of one kind.
pub async fn reasons_to_keep<'o>(
    identities: [&Api; 2],
    context: Context<'_>,
    revisions: &[&'o Object],
) -> Result<Vec<(&'o Key, String)>, ApiError> {
    let mut reasons = Vec::new();
    for neighbours in revisions.chunk_by(|a, b| a.namespace() == b.namespace()) {
        let data = data_within(identities, context, neighbours[0].namespace()).await?;
        let owns_data = |revision: &&'o Object| {
            Some((revision.key(), obstacle(context, &data, revision, Deletion::Cascading)?.reason))
        };
        reasons.extend(neighbours.iter().filter_map(owns_data));
    }
    // References come and go fastest, so they are looked at last.
    let keys: Vec<&Key> = revisions.iter().map(|revision| revision.key()).collect();
    let held = referenced(identities[0], context, &keys).await?;
    reasons.extend(held.into_iter().map(|(key, holder)| (key, format!("{holder} refers to it"))));
    Ok(reasons)
}

/// Each of `revisions` that something refers to, with one such referrer. They are all of one kind.
async fn referenced<'k>(
    api: &Api,
    context: Context<'_>,
    revisions: &[&'k Key],
) -> Result<Vec<(&'k Key, Key)>, ApiError> {
    let Some(kind) = revisions.first().map(|key| &key.kind) else { return Ok(Vec::new()) };
    // A referring kind may have been installed since the plan was made.
    let groups: BTreeSet<Text> = context
        .rules
        .referrers_of(kind)
        .flat_map(|referrers| &referrers.kinds)
        .map(|pattern| pattern.group.clone())
        .collect();
    let discovery = Discovery::load(api, Some(&groups)).await?;
    discovery.require_groups(|_| true).map_err(|error| error.during("looking for referrers"))?;
    let namespaces = revisions.iter().map(|key| key.namespace.clone()).collect();
    // Users come before holders: a user that moves on leaves a holder behind, never the other way round.
    let mut lists: Vec<_> = referrer_lists(context, &discovery, kind, &namespaces, false).into_iter().collect();
    lists.sort_by_key(|(resource, _)| {
        context.rules.referrers_of(kind).any(|referrers| {
            referrers.holds && referrers.kinds.iter().any(|pattern| pattern.matches_kind(&resource.kind))
        })
    });
    let mut found = Vec::new();
    for (resource, listing) in lists {
        let named = |referrer: Object| -> Vec<(&'k Key, Key)> {
            let references = references(context.rules, &referrer);
            let named = revisions
                .iter()
                .filter(|key| **key != referrer.key() && references.iter().any(|reference| reference.names(key)));
            named.map(|key| (*key, referrer.key().clone())).collect()
        };
        found.extend(
            api.list_with(resource, &listing, named)
                .await
                .map_err(|error| error.during(format!("listing {}", resource.plural)))?
                .0
                .concat(),
        );
    }
    Ok(found)
}

/// Adds the owners of `objects`, and theirs in turn, as far as one of `identities` may read them.
async fn add_ancestors(identities: [&Api; 2], context: Context<'_>, objects: &mut Store) -> Result<(), ApiError> {
    let mut asked = BTreeSet::new();
    for _ in 1..MAX_GENERATIONS {
        let wanted: Vec<Key> =
            objects.iter().flat_map(Object::owners).filter(|key| asked.insert(key.clone())).collect();
        if wanted.is_empty() {
            break;
        }
        let discovery =
            Discovery::load(identities[0], Some(&wanted.iter().map(|key| key.kind.group.clone()).collect())).await?;
        for (key, resource) in
            wanted.iter().filter_map(|key| Some((key, discovery.stored(&key.kind, context.catalog)?)))
        {
            for api in identities {
                match api.get(resource, key).await {
                    Err(error) if error.is_forbidden() => continue,
                    reply => reply?.into_iter().for_each(|owner| drop(objects.insert(owner))),
                }
                break;
            }
        }
    }
    Ok(())
}

/// Whatever holds data and could be owned by an object of `namespace`, with its owners. The auditor lists; the one who
/// deletes may see more.
async fn data_within([api, actor]: [&Api; 2], context: Context<'_>, namespace: &str) -> Result<Store, ApiError> {
    let mut neighbours = Store::default();
    for kind in guarded_kinds(context.rules) {
        // Only an owner of the same scope counts, except that a cluster-scoped one may own anything.
        for schema in context
            .catalog
            .matching(&kind.group, None, &kind.kind)
            .into_iter()
            .filter(|schema| schema.namespaced || namespace.is_empty())
        {
            let resource = Resource {
                version: schema.version.clone(),
                ..Resource::well_known(&schema.kind.group, &schema.kind.kind, &schema.plural, schema.namespaced)
            };
            let owned = |other: Object| {
                let is_owned = other.owners().next().is_some();
                is_owned.then_some(other)
            };
            match api.list_with(&resource, &Listing::within(Some(namespace)), owned).await {
                Err(error) if error.is_forbidden() || error.is_not_found() => {}
                reply => reply?.0.into_iter().flatten().for_each(|dependent| drop(neighbours.insert(dependent))),
            }
        }
    }
    add_ancestors([actor, api], context, &mut neighbours).await?;
    Ok(neighbours)
}

/// Refuses to delete `object` if that would take data with it.
pub async fn protect_data(
    identities: [&Api; 2],
    context: Context<'_>,
    object: &Object,
    deletion: Deletion,
) -> Result<(), ApiError> {
    let neighbours = match deletion {
        Deletion::Cascading => data_within(identities, context, object.namespace()).await?,
        Deletion::Orphaning => Store::default(),
    };
    obstacle(context, &neighbours, object, deletion).map_or(Ok(()), |obstacle| {
        Err(ApiError {
            code: 403,
            ..ApiError::local(format!("nothing was deleted: {}; {}", obstacle.reason, obstacle.help))
        })
    })
}

/// Refuses to start `job` while `most` of its rule's are running.
pub async fn limit_jobs(api: &Api, resource: &Resource, job: &Object, most: usize) -> Result<(), ApiError> {
    let labels = format!("{}={}", marks::RULE, job.mark(marks::RULE).unwrap_or_default());
    let jobs = api.list(resource, &Listing { labels, ..Listing::within(Some(job.namespace())) }).await?;
    let running = jobs.iter().filter(|other| !is_finished(other) && other.key() != job.key()).count();
    if running < most { Ok(()) } else { Err(ApiError::stale("as many Jobs as the rule allows are running")) }
}
