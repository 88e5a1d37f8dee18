//! Every schema that is known: the supplied ones, over those built in.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use super::crd::from_crd;
use super::kind::Schema;
use super::shape::Shape;
use super::version::KubernetesVersion;
use crate::object::{Glob, GroupKind, Object, value};

#[derive(Clone, Debug)]
pub struct Catalog {
    kubernetes: KubernetesVersion,
    supplied: BTreeMap<GroupKind, Vec<Schema>>,
}

/// Stands in for a kind that has no schema: ordinary metadata, and anything else.
static UNKNOWN: LazyLock<Vec<Schema>> = LazyLock::new(|| from_crd(&value!({"spec": {"versions": [{}]}})));

impl Catalog {
    /// The built-in kinds of this version of Kubernetes, and no others.
    pub fn new(kubernetes: KubernetesVersion) -> Catalog {
        Catalog { kubernetes, supplied: BTreeMap::new() }
    }

    /// A later schema replaces an earlier one of the same kind and version.
    pub fn extend(&mut self, schemas: impl IntoIterator<Item = Schema>) {
        for schema in schemas {
            let versions = self.supplied.entry(schema.kind.clone()).or_default();
            versions.retain(|known| known.version != schema.version);
            versions.push(schema);
        }
    }

    pub fn kubernetes(&self) -> KubernetesVersion {
        self.kubernetes
    }

    /// A built-in kind that came after this version of Kubernetes is known too, so that rules may name it.
    pub fn versions(&self, kind: &GroupKind) -> &[Schema] {
        let known = self.supplied.get(kind).or_else(|| self.kubernetes.schemas().get(kind));
        known.or_else(|| KubernetesVersion::NEWEST.schemas().get(kind)).map_or(&[], Vec::as_slice)
    }

    /// Whether the schema of this version of the kind came from the user or from a cluster.
    pub fn is_supplied(&self, kind: &GroupKind, version: &str) -> bool {
        self.supplied.contains_key(kind) && self.get(kind, version).is_some()
    }

    pub fn get(&self, kind: &GroupKind, version: &str) -> Option<&Schema> {
        self.versions(kind).iter().find(|schema| schema.version == version)
    }

    pub fn of(&self, object: &Object) -> Option<&Schema> {
        self.get(object.kind(), object.version())
    }

    pub fn shape_of(&self, object: &Object) -> Shape<'_> {
        self.of(object).map_or(Catalog::unknown_kind(), Schema::shape)
    }

    pub fn all(&self) -> impl Iterator<Item = &Schema> {
        let own = self.kubernetes.schemas();
        let later = KubernetesVersion::NEWEST.schemas().iter().filter(|(kind, _)| !own.contains_key(kind));
        let built_in = own.iter().chain(later).filter(|(kind, _)| !self.supplied.contains_key(kind));
        self.supplied.iter().chain(built_in).flat_map(|(_, versions)| versions)
    }

    pub fn matching(&self, group: &str, version: Option<&str>, kind: &Glob) -> Vec<&Schema> {
        let in_group = self.all().filter(|schema| schema.kind.group == group && kind.matches(&schema.kind.kind));
        in_group.filter(|schema| version.is_none_or(|version| schema.version == version)).collect()
    }

    /// The kinds that the user's or a cluster's schemas are of.
    pub fn supplied_kinds(&self) -> impl Iterator<Item = &GroupKind> {
        self.supplied.keys()
    }

    /// Whether Kubernetes itself defines `group`, so that all of its kinds are known.
    pub fn is_built_in_group(&self, group: &str) -> bool {
        KubernetesVersion::NEWEST.schemas().keys().any(|kind| kind.group == group)
    }

    pub fn is_namespaced(&self, kind: &GroupKind) -> Option<bool> {
        self.versions(kind).first().map(|schema| schema.namespaced)
    }

    /// `object` with `namespace` if it needs one and has none, and without any if its kind is cluster-scoped.
    pub fn place(&self, object: Object, namespace: &str) -> Object {
        let needs_namespace = self.is_namespaced(object.kind()).unwrap_or(true);
        let has_namespace = !object.namespace().is_empty();
        if needs_namespace == has_namespace {
            return object;
        }
        object.edited(|value| {
            if needs_namespace {
                value.set_at(&["metadata", "namespace"], namespace);
            } else {
                value.remove_at(&["metadata", "namespace"]);
            }
        })
    }

    pub fn unknown_kind() -> Shape<'static> {
        UNKNOWN.first().map_or(Shape::any(), Schema::shape)
    }
}
