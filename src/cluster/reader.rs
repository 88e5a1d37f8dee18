//! From needs to lists, and reading many lists at once.

use std::collections::BTreeSet;

use futures::{StreamExt, stream};

use super::api::{Api, CONCURRENCY};
use super::discovery::Discovery;
use super::error::ClusterError;
use super::resource::{Listing, Resource};
use crate::needs::{Need, Needs};
use crate::object::{GroupKind, Key, Object};
use crate::plan::{Context, World};

/// For more namespaces than this, one list of the whole cluster is tried first.
pub const MOST_NAMESPACES_LISTED: usize = 8;

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct List<'r> {
    pub resource: &'r Resource,
    pub listing: Listing,
}

impl<'r> List<'r> {
    pub fn within(resource: &'r Resource, namespace: &str) -> List<'r> {
        List { resource, listing: Listing::within(Some(namespace)) }
    }

    /// The same list in each of `namespaces`, for a user who may not make it across all of them.
    pub fn narrowed<'n>(&self, namespaces: impl IntoIterator<Item = &'n str>) -> Vec<List<'r>> {
        if !self.resource.namespaced || self.listing.namespace.is_some() {
            return Vec::new();
        }
        let listing = |namespace: &str| Listing { namespace: Some(namespace.into()), ..self.listing.clone() };
        namespaces.into_iter().map(|namespace| List { resource: self.resource, listing: listing(namespace) }).collect()
    }
}

#[derive(Clone, Copy)]
pub struct Reader<'r> {
    pub api: &'r Api,
    pub discovery: &'r Discovery,
    pub context: Context<'r>,
    /// For a Bundle: the objects that it has applied before. Nothing is then read outside their namespaces and its own.
    pub inventory: Option<&'r [Key]>,
}

impl<'r> Reader<'r> {
    pub(super) fn needs(&self) -> Needs<'r> {
        Needs::new(self.context.rules, self.context.catalog).among(self.discovery.kinds())
    }

    /// Tells `world` of the groups that did not answer, so that nothing is decided on the absence of their objects.
    pub(super) fn mark_unavailable(&self, world: &mut World) {
        let rules = self.context.rules;
        for kind in rules.tracked_referrers().flat_map(|(_, referrers)| &referrers.kinds) {
            if let Some(cause) = self.discovery.why_unknown(&kind.group) {
                world.unlisted.insert(GroupKind::new(&kind.group, kind.kind.as_str()), cause.into());
            }
        }
        for others in rules.others() {
            let unknown =
                others.selection.kinds.iter().find_map(|kind| Some((kind, self.discovery.why_unknown(&kind.group)?)));
            world
                .joins
                .set_unavailable(others, unknown.map(|(kind, cause)| format!("`{kind}` cannot be read: {cause}")));
        }
    }

    pub(super) fn stored(&self, kind: &GroupKind) -> Option<&'r Resource> {
        self.discovery.stored(kind, self.context.catalog)
    }

    /// The lists that meet `needs`. None is narrowed to a name, since revisions answer to a name that is not theirs.
    pub(super) fn lists_for(&self, needs: &[Need]) -> BTreeSet<List<'r>> {
        let mut lists = BTreeSet::new();
        for need in needs {
            for resource in self.discovery.matching(&need.kind, self.context.catalog) {
                for namespace in need.scope.namespaces.each(resource.namespaced) {
                    let listing = Listing { labels: need.scope.labels.to_string(), ..Listing::within(namespace) };
                    lists.insert(List { resource, listing });
                }
            }
        }
        let is_part_of_another = |list: &List<'r>| {
            let everywhere =
                List { resource: list.resource, listing: Listing { namespace: None, ..list.listing.clone() } };
            list.listing.namespace.is_some() && lists.contains(&everywhere)
        };
        lists.iter().filter(|list| !is_part_of_another(list)).cloned().collect()
    }

    /// Each list with its objects, or why it failed.
    pub(super) async fn read_each<'l>(
        &self,
        lists: impl IntoIterator<Item = List<'l>>,
    ) -> Vec<(List<'l>, Result<Vec<Object>, ClusterError>)> {
        let reads: Vec<_> = lists.into_iter().map(|list| self.read(list)).collect();
        stream::iter(reads).buffered(CONCURRENCY).collect().await
    }

    async fn read<'l>(&self, list: List<'l>) -> (List<'l>, Result<Vec<Object>, ClusterError>) {
        let reply = self.api.list(list.resource, &list.listing).await;
        let reply = reply.map_err(|error| error.during(format!("listing {}", list.resource.plural)));
        (list, reply)
    }

    /// The objects of those lists that can be read. The caller has said already what the others mean.
    pub(super) async fn read_where_possible(&self, lists: Vec<List<'_>>) -> Vec<Object> {
        self.read_each(lists).await.into_iter().filter_map(|(_, reply)| reply.ok()).flatten().collect()
    }
}
