//! Stores, finds and removes the records of recreations.

use std::collections::{BTreeMap, BTreeSet};

use k8s_openapi::api::coordination::v1::Lease;
use k8s_openapi::api::core::v1::{ConfigMap, Secret};

use super::api::Api;
use super::error::{Cause, ClusterError};
use super::permit::Permit;
use super::reader::MOST_NAMESPACES_LISTED;
use super::resource::{Listing, Resource};
use crate::object::{GroupKind, Key, Object, marks};
use crate::plan::Context;
use crate::plan::model::record::{self, Progress, Record};
use crate::plan::server::MANAGER;

#[derive(Clone, Copy)]
pub struct Records<'r> {
    pub auditor: &'r Api,
    pub actor: &'r Api,
    pub context: Context<'r>,
}

pub fn resource_of(kind: &GroupKind) -> Resource {
    match kind.kind.as_str() {
        "Secret" => Resource::of::<Secret>(),
        "ConfigMap" => Resource::of::<ConfigMap>(),
        _ => Resource::of::<Lease>(),
    }
}

/// What was read of the records around some objects.
#[derive(Default)]
pub struct Found {
    pub records: Vec<Object>,
    /// The namespaces in which they may not be listed.
    pub forbidden: BTreeSet<String>,
}

impl Records<'_> {
    /// The evaluator keeps a Bundle's Leases, so that its ServiceAccount needs no right to them.
    async fn send<T>(
        &self,
        resource: &Resource,
        request: impl AsyncFn(&Api) -> Result<T, ClusterError>,
    ) -> Result<T, ClusterError> {
        if self.actor.is_impersonating() && *resource == Resource::of::<Lease>() {
            match request(self.auditor).await {
                Err(error) if error.cause == Cause::NoPermission => {}
                reply => return reply,
            }
        }
        request(self.actor).await
    }

    async fn list(&self, kind: &GroupKind, namespace: Option<&str>, labels: &str) -> Result<Vec<Object>, ClusterError> {
        let resource = resource_of(kind);
        let listing = Listing { labels: labels.into(), ..Listing::within(namespace) };
        let reply = self.send(&resource, async |api| api.list(&resource, &listing).await).await;
        reply.map_err(|error| error.during("looking for unfinished recreations"))
    }

    /// Whether a rule may recreate an object of this kind.
    pub fn may_exist_for(&self, kind: &GroupKind) -> bool {
        let recreating = self.context.rules.rules.iter().filter(|rule| !rule.recreates.is_empty());
        recreating.flat_map(|rule| &rule.selection.kinds).any(|pattern| pattern.matches_kind(kind))
    }

    /// Every record in the places where those of `keys` would be.
    pub async fn around(&self, keys: &[&Key]) -> Result<Found, ClusterError> {
        let mut places: BTreeMap<GroupKind, BTreeSet<&str>> = BTreeMap::new();
        // Few may read `kube-system`, so it is tried only if there is a reason to.
        for key in keys.iter().filter(|key| !key.namespace.is_empty() || self.may_exist_for(&key.kind)) {
            for kind in record::stored_kinds(&key.kind) {
                places.entry(kind).or_default().insert(record::namespace_of(key));
            }
        }
        let mut found = Found::default();
        for (kind, namespaces) in places {
            if namespaces.len() > MOST_NAMESPACES_LISTED
                && let Ok(records) = self.list(&kind, None, marks::RECREATION).await
            {
                found.records.extend(records);
                continue;
            }
            for namespace in namespaces {
                match self.list(&kind, Some(namespace), marks::RECREATION).await {
                    Err(error) if error.is_forbidden() => {
                        found.forbidden.insert(namespace.into());
                    }
                    reply => found.records.extend(reply?),
                }
            }
        }
        Ok(found)
    }

    /// The records of one object that can be read, each with the object that holds it.
    async fn of(&self, key: &Key) -> Result<Vec<(Record, Object)>, ClusterError> {
        let labels = format!("{}={}", marks::RECREATION, record::label_of(key));
        let mut stored = Vec::new();
        for kind in record::stored_kinds(&key.kind) {
            match self.list(&kind, Some(record::namespace_of(key)), &labels).await {
                Err(error) if error.is_forbidden() => {}
                reply => stored.extend(reply?),
            }
        }
        stored.retain(|object| !object.is_terminating());
        Ok(stored.into_iter().filter_map(|object| Some((Record::of_object(&object)?, object))).collect())
    }

    /// Fails if `key` has been deleted for a later recreation than `known`, whose values the new object would lack.
    pub async fn confirm_latest(&self, key: &Key, known: Option<&Record>) -> Result<(), ClusterError> {
        let is_later = |record: &Record| known.is_none_or(|known| record.sequence > known.sequence);
        if self.of(key).await?.iter().any(|(record, _)| is_later(record)) {
            return Err(ClusterError::conflict("another run is recreating it"));
        }
        Ok(())
    }

    pub async fn store(&self, record: &Record) -> Result<Object, ClusterError> {
        let object = record.to_object(self.context.options.owner.as_deref());
        let resource = resource_of(object.kind());
        self.send(&resource, async |api| api.create(&resource, object.namespace(), object.value(), MANAGER).await).await
    }

    pub async fn remove(&self, stored: &Object) -> Result<(), ClusterError> {
        let permit =
            Permit::for_bookkeeping(stored).map_err(|obstacle| ClusterError::new(Cause::Protected, obstacle.reason))?;
        let resource = resource_of(stored.kind());
        match self.send(&resource, async |api| api.delete(&resource, &permit).await).await {
            Err(error) if error.is_not_found() => Ok(()),
            reply => reply,
        }
    }

    /// Removes the records of `key` that have served their purpose. The object is read after them, so that a record
    /// is never compared with an object that is older than it.
    pub async fn remove_spent(&self, resource: &Resource, key: &Key) -> Result<(), ClusterError> {
        let records = self.of(key).await?;
        if records.is_empty() {
            return Ok(());
        }
        let live = self.actor.get(resource, key).await?;
        for (record, stored) in records {
            if record.progress(&stored, live.as_ref(), self.auditor.clock().now()) == Progress::Over {
                self.remove(&stored).await?;
            }
        }
        Ok(())
    }
}
