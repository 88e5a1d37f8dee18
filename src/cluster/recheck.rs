//! The last reads before a delete. They ask the API server, never a cache.

use std::collections::{BTreeSet, HashMap};

use super::api::Api;
use super::discovery::Discovery;
use super::error::{Cause, ClusterError};
use super::reader::{List, Reader};
use super::resource::{Listing, Resource};
use crate::ir::KindPattern;
use crate::needs::{Namespaces, Needs, OwnerScope, Purpose};
use crate::object::{Key, Object, Store};
use crate::plan::Context;
use crate::plan::deletion::protection::{MAX_GENERATIONS, Obstacle, Propagation, obstacle};
use crate::plan::model::references::references;

#[derive(Clone, Copy)]
pub struct Recheck<'r> {
    /// Makes the lists.
    pub auditor: &'r Api,
    /// The one who deletes, and who may be able to read owners that the auditor cannot.
    pub actor: &'r Api,
    pub context: Context<'r>,
}

impl Recheck<'_> {
    /// Why each of `revisions` that has to stay does. They are all of one kind.
    pub async fn reasons_to_keep<'o>(
        &self,
        revisions: &[&'o Object],
    ) -> Result<HashMap<&'o Key, String>, ClusterError> {
        let mut reasons = HashMap::new();
        for neighbours in revisions.chunk_by(|a, b| a.namespace() == b.namespace()) {
            let data = self.data_around(neighbours[0].namespace()).await?;
            for revision in neighbours {
                if let Some(obstacle) = obstacle(self.context, &data, revision, Propagation::Cascading) {
                    reasons.insert(revision.key(), obstacle.reason);
                }
            }
        }
        // References come and go fastest, so they are looked at last.
        for (key, holder) in self.referenced(revisions).await? {
            reasons.insert(key, format!("{holder} refers to it"));
        }
        Ok(reasons)
    }

    /// Refuses to delete `object` if that would take data with it.
    pub async fn protect_data(&self, object: &Object, propagation: Propagation) -> Result<(), ClusterError> {
        let neighbours = match propagation {
            Propagation::Cascading => self.data_around(object.namespace()).await?,
            Propagation::Orphaning => Store::default(),
        };
        match obstacle(self.context, &neighbours, object, propagation) {
            Some(Obstacle { reason, help }) => {
                Err(ClusterError::new(Cause::Protected, format!("nothing was deleted: {reason}; {help}")))
            }
            None => Ok(()),
        }
    }

    fn needs(&self) -> Needs<'_> {
        Needs::new(self.context.rules, self.context.catalog)
    }

    /// Each of `revisions` that something refers to, with that referrer.
    async fn referenced<'o>(&self, revisions: &[&'o Object]) -> Result<Vec<(&'o Key, Key)>, ClusterError> {
        let Some(first) = revisions.first() else { return Ok(Vec::new()) };
        let kind = KindPattern::exactly(first.kind());
        let within = Namespaces::around(revisions.iter().map(|revision| revision.namespace()));
        // A referring kind may have been installed since the plan was made.
        let possible = self.needs().referrers(&kind, &within);
        let discovery = Discovery::of_groups(self.auditor, possible.iter().map(|need| &need.kind.group)).await?;
        discovery.require_groups(|_| true).map_err(|error| error.during("looking for referrers"))?;
        let reader = Reader { api: self.auditor, discovery: &discovery, context: self.context, inventory: None };
        let needs = reader.needs().referrers(&kind, &within);
        let mut lists: Vec<List<'_>> = reader.lists_for(&needs).into_iter().collect();
        // Users come before holders: a user that moves on leaves a holder behind, never the other way round.
        lists.sort_by_key(|list| {
            needs.iter().any(|need| need.purpose == Purpose::Holder && need.kind.matches_kind(&list.resource.kind))
        });

        let named_by = |referrer: Object| -> Vec<(&'o Key, Key)> {
            let references = references(self.context.rules, &referrer);
            let is_named =
                |key: &&Key| *key != referrer.key() && references.iter().any(|reference| reference.names(key));
            revisions
                .iter()
                .map(|revision| revision.key())
                .filter(is_named)
                .map(|key| (key, referrer.key().clone()))
                .collect()
        };
        let mut found = Vec::new();
        for List { resource, listing } in lists {
            let reply = self.auditor.list_with(resource, &listing, named_by).await;
            let (named, _) = reply.map_err(|error| error.during(format!("listing {}", resource.plural)))?;
            found.extend(named.into_iter().flatten());
        }
        Ok(found)
    }

    /// Whatever holds data and could be owned by an object of `namespace`, with its owners.
    async fn data_around(&self, namespace: &str) -> Result<Store, ClusterError> {
        let owner = if namespace.is_empty() { OwnerScope::Cluster } else { OwnerScope::Namespaced };
        let mut neighbours = Store::default();
        for need in self.needs().data_holders(owner, &Namespaces::around([namespace])) {
            for schema in self.context.catalog.matching(&need.kind.group, None, &need.kind.kind) {
                let if_owned = |object: Object| Some(object).filter(|object| object.owners().next().is_some());
                let listing = Listing::within(Some(namespace));
                let dependents = match self.auditor.list_with(&Resource::of_schema(schema), &listing, if_owned).await {
                    Err(error) if error.is_forbidden() || error.is_not_found() => continue,
                    reply => reply?.0,
                };
                for dependent in dependents.into_iter().flatten() {
                    neighbours.insert(dependent);
                }
            }
        }
        self.add_ancestors(&mut neighbours).await?;
        Ok(neighbours)
    }

    /// Adds the owners of `objects`, and theirs in turn, as far as they can be read.
    async fn add_ancestors(&self, objects: &mut Store) -> Result<(), ClusterError> {
        let mut asked = BTreeSet::new();
        for _ in 1..MAX_GENERATIONS {
            let wanted: Vec<Key> =
                objects.iter().flat_map(Object::owners).filter(|key| asked.insert(key.clone())).collect();
            if wanted.is_empty() {
                break;
            }
            let discovery = Discovery::of_groups(self.actor, wanted.iter().map(|key| &key.kind.group)).await?;
            for key in &wanted {
                if let Some(resource) = discovery.stored(&key.kind, self.context.catalog)
                    && let Some(owner) = self.get_as_either(resource, key).await?
                {
                    objects.insert(owner);
                }
            }
        }
        Ok(())
    }

    async fn get_as_either(&self, resource: &Resource, key: &Key) -> Result<Option<Object>, ClusterError> {
        for api in [self.actor, self.auditor] {
            match api.get(resource, key).await {
                Err(error) if error.is_forbidden() => {}
                reply => return reply,
            }
        }
        Ok(None)
    }
}
