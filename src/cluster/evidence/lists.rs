//! Lists one kind for many deletions at once, and says which of them a failure concerns.

use std::collections::{BTreeMap, BTreeSet};

use futures::{StreamExt, stream};

use super::audit::Audit;
use crate::cluster::api::CONCURRENCY;
use crate::cluster::error::ClusterError;
use crate::cluster::reader::MOST_NAMESPACES_LISTED;
use crate::cluster::resource::{Listing, Resource};
use crate::object::{Key, Object};
use crate::plan::model::evidence::{Evidence, Gap, Question};

/// Where a deletion needs a kind to be listed.
#[derive(Clone, Copy, PartialEq)]
pub enum Extent<'e> {
    Namespace(&'e str),
    Cluster,
    /// The whole cluster, but this namespace will do for someone who may not see more.
    ClusterOr(&'e str),
}

impl<'e> Extent<'e> {
    fn namespace(self) -> Option<&'e str> {
        match self {
            Extent::Namespace(namespace) | Extent::ClusterOr(namespace) if !namespace.is_empty() => Some(namespace),
            _ => None,
        }
    }
}

/// The lists that answer one question.
pub struct Lists<'l> {
    question: Question,
    /// Each kind, with the objects for whose deletion it is listed.
    wanted: BTreeMap<&'l Resource, Vec<(&'l Key, Extent<'l>)>>,
    /// The kinds of which the metadata is enough.
    pub metadata_only: BTreeSet<&'l Resource>,
}

#[derive(Default)]
struct Listed<'l> {
    objects: Vec<Object>,
    failures: Vec<(&'l Key, ClusterError)>,
}

impl<'l> Lists<'l> {
    pub fn new(question: Question) -> Lists<'l> {
        Lists { question, wanted: BTreeMap::new(), metadata_only: BTreeSet::new() }
    }

    pub fn add(&mut self, resource: &'l Resource, target: &'l Key, extent: Extent<'l>) {
        self.wanted.entry(resource).or_default().push((target, extent));
    }

    /// Returns the objects that `is_wanted` accepts, and adds the gaps to `evidence`.
    pub async fn read(
        &self,
        audit: Audit<'_>,
        is_wanted: &dyn Fn(&Object) -> bool,
        evidence: &mut Evidence,
    ) -> Result<Vec<Object>, ClusterError> {
        let reads: Vec<_> =
            self.wanted.iter().map(|(resource, askers)| self.read_kind(audit, resource, askers, is_wanted)).collect();
        let replies: Vec<Listed<'_>> = stream::iter(reads).buffered(CONCURRENCY).collect().await;
        let mut found = Vec::new();
        for (resource, Listed { objects, failures }) in self.wanted.keys().zip(replies) {
            found.extend(objects);
            for (target, error) in failures {
                let what = format!("`{}` cannot be listed", resource.kind);
                add_gap(evidence, target, Gap { question: self.question, what, cause: error.about_one_read()? });
            }
        }
        Ok(found)
    }

    async fn read_kind(
        &self,
        audit: Audit<'_>,
        resource: &Resource,
        askers: &[(&'l Key, Extent<'l>)],
        is_wanted: &dyn Fn(&Object) -> bool,
    ) -> Listed<'l> {
        let listing = |namespace| Listing {
            is_metadata_only: self.metadata_only.contains(resource),
            ..Listing::within(namespace)
        };
        let mut by_namespace: BTreeMap<Option<&str>, Vec<&'l Key>> = BTreeMap::new();
        for (target, extent) in askers {
            by_namespace.entry(if resource.namespaced { extent.namespace() } else { None }).or_default().push(target);
        }
        let mut listed = Listed::default();
        let wants_cluster =
            by_namespace.contains_key(&None) || askers.iter().any(|(_, extent)| matches!(extent, Extent::ClusterOr(_)));
        if wants_cluster || by_namespace.len() > MOST_NAMESPACES_LISTED {
            let error = match audit.list(resource, &listing(None), is_wanted).await {
                Ok(objects) => return Listed { objects, failures: Vec::new() },
                Err(error) => error,
            };
            for (_, targets) in by_namespace.extract_if(.., |namespace, _| namespace.is_none() || !error.is_forbidden())
            {
                listed.failures.extend(targets.into_iter().map(|target| (target, error.clone())));
            }
        }
        for (namespace, targets) in by_namespace {
            match audit.list(resource, &listing(namespace), is_wanted).await {
                Ok(objects) => listed.objects.extend(objects),
                Err(error) => listed.failures.extend(targets.into_iter().map(|target| (target, error.clone()))),
            }
        }
        listed
    }
}

/// The gate names only the first gap of each question.
pub fn add_gap(evidence: &mut Evidence, target: &Key, gap: Gap) {
    let gaps = evidence.gaps.entry(target.clone()).or_default();
    if gaps.iter().all(|known| known.question != gap.question) {
        gaps.push(gap);
    }
}
