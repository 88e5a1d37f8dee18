//! What a plan says of a change to a repository, besides its steps.

use std::fmt;

use crate::object::origin::LazyPlace;
use crate::object::{Key, Object};

/// A target of `kmolt.yaml`.
#[derive(Clone, Debug, PartialEq)]
pub struct TargetName {
    pub name: String,
    /// Flux and Argo CD may also deploy to other clusters than their own. Each of those has a plan to itself.
    pub cluster: Option<String>,
}

impl fmt::Display for TargetName {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.cluster {
            Some(cluster) => write!(f, "{} on {cluster}", self.name),
            None => f.write_str(&self.name),
        }
    }
}

/// An object that has left the manifests, or those of one Kustomization, release or Application.
#[derive(Clone, Debug)]
pub struct Removal {
    /// As it was.
    pub object: Object,
    pub outcome: RemovalOutcome,
    /// Who does what to it, or why nobody does, as a clause.
    pub reason: String,
    /// The new object that takes its place.
    pub renamed_to: Option<Key>,
}

#[derive(Clone, Copy, Debug, PartialEq, serde::Serialize)]
#[serde(rename_all = "lowercase")]
pub enum RemovalOutcome {
    Deleted,
    /// It stays in the cluster, and nothing manages it any more.
    Kept,
    /// Something else deploys it now.
    Moved,
}

/// Something that could not be rendered, so that the plan knows nothing of it.
#[derive(Clone, Debug)]
pub struct Unexamined {
    /// Such as `HelmRelease shop/web`.
    pub subject: String,
    /// What is missing, such as a chart's address.
    pub detail: Option<String>,
    /// A clause that many may share.
    pub reason: String,
    pub origin: LazyPlace,
    /// What describes it is not the same as before.
    pub is_changed: bool,
    /// Otherwise only some values are missing, or it is a file that may hold nothing.
    pub hides_objects: bool,
}
