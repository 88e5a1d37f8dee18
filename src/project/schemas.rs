//! Which schema of a kind wins.

use crate::object::Object;
use crate::schema::{Catalog, KubernetesVersion, Schema, from_crd};

/// From the weakest to the strongest: the built-in schemas, a cluster's, those of `--schemas`, and the CRDs among the
/// manifests.
#[derive(Clone, Debug)]
pub struct Schemas {
    pub kubernetes: KubernetesVersion,
    /// What the user supplied, the stronger last.
    given: Vec<Schema>,
}

impl Schemas {
    pub fn new(kubernetes: KubernetesVersion, given: Vec<Schema>) -> Schemas {
        Schemas { kubernetes, given }
    }

    /// The same, with `stronger` over them.
    pub fn with(mut self, stronger: impl IntoIterator<Item = Schema>) -> Schemas {
        self.given.extend(stronger);
        self
    }

    pub fn with_crds<'o>(self, manifests: impl IntoIterator<Item = &'o Object>) -> Schemas {
        let crds = manifests.into_iter().filter(|object| object.kind().is_crd());
        self.with(crds.flat_map(|crd| from_crd(crd.value())))
    }

    /// `of_cluster` is empty where there is no cluster.
    pub fn catalog(&self, of_cluster: &[Schema]) -> Catalog {
        let mut catalog = Catalog::new(self.kubernetes);
        catalog.extend(of_cluster.iter().chain(&self.given).cloned());
        catalog
    }
}
