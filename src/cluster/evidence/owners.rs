//! Follows owner references upwards, to any depth.

use std::collections::{BTreeMap, HashSet};

use futures::{StreamExt, stream};

use super::audit::Audit;
use crate::cluster::api::CONCURRENCY;
use crate::cluster::discovery::Discovery;
use crate::cluster::error::ClusterError;
use crate::cluster::resource::Listing;
use crate::object::{Key, Object, Text};
use crate::plan::model::evidence::Evidence;

enum Owner {
    Found(Object),
    Gone,
    /// Its kind is not served, so nothing can delete it, and the garbage collector leaves its dependents alone.
    NotServed,
}

/// An owner that could not be read, so that it is not known whose it is.
pub struct Unread {
    /// It has the namespace of its dependent.
    pub key: Key,
    pub cause: String,
}

/// Adds the owners of `objects` to `evidence`, and theirs in turn. It stops at the UIDs in `seen`.
pub async fn read_owners(
    audit: Audit<'_>,
    objects: &[Object],
    mut seen: HashSet<Text>,
    evidence: &mut Evidence,
) -> Result<Vec<Unread>, ClusterError> {
    let mut unread = Vec::new();
    let mut dependents = objects.to_vec();
    loop {
        let mut wanted: BTreeMap<Text, Key> =
            dependents.iter().flat_map(Object::owners).map(|(uid, key)| (uid.into(), key)).collect();
        wanted.retain(|uid, _| seen.insert(uid.clone()));
        if wanted.is_empty() {
            return Ok(unread);
        }
        let discovery = Discovery::of_groups(audit.auditor, wanted.values().map(|key| &key.kind.group)).await?;
        let reads: Vec<_> = wanted.iter().map(|(uid, key)| read_owner(audit, &discovery, key, uid)).collect();
        let replies: Vec<_> = stream::iter(reads).buffered(CONCURRENCY).collect().await;
        dependents.clear();
        for ((uid, key), reply) in wanted.into_iter().zip(replies) {
            match reply {
                Ok(Owner::Found(owner)) => {
                    evidence.objects.insert(owner.clone());
                    dependents.push(owner);
                }
                Ok(Owner::Gone) => {
                    evidence.gone.insert(uid);
                }
                Ok(Owner::NotServed) => {}
                Err(error) => unread.push(Unread { key, cause: error.about_one_read()? }),
            }
        }
    }
}

async fn read_owner(audit: Audit<'_>, discovery: &Discovery, key: &Key, uid: &str) -> Result<Owner, ClusterError> {
    let Some(resource) = discovery.stored(&key.kind, audit.context.catalog) else {
        return match discovery.why_unknown(&key.kind.group) {
            Some(cause) => Err(ClusterError::other(cause)),
            None => Ok(Owner::NotServed),
        };
    };
    let has_uid = |object: &Object| object.uid() == Some(uid);
    // `install` grants `list` on custom kinds, and not `get`.
    if !audit.context.catalog.is_built_in_group(&key.kind.group) {
        let listing = Listing { name: Some(key.name.to_string()), ..Listing::within(Some(&key.namespace)) };
        if let Ok(mut owners) = audit.list(resource, &listing, &has_uid).await {
            return Ok(owners.pop().map_or(Owner::Gone, Owner::Found));
        }
    }
    Ok(audit.get(resource, key).await?.filter(has_uid).map_or(Owner::Gone, Owner::Found))
}
