//! Every schema that is known: the supplied ones, over those built in.

use std::collections::BTreeMap;
use std::sync::{Arc, LazyLock};

use super::shape::Node;
use super::{Shape, Type, from_crd, snapshot};
use crate::object::{Glob, GroupKind, Object, Text};

pub const BUILT_IN_VERSION: &str = "1.34";

/// One version of one kind.
#[derive(Clone, Debug)]
pub struct Schema {
    pub kind: GroupKind,
    pub version: Text,
    /// Empty if the source did not say.
    pub plural: Text,
    pub namespaced: bool,
    pub status: bool,
    pub scale: bool,
    /// Defined by a CRD.
    pub custom: bool,
    pub storage: bool,
    pub(super) root: usize,
    pub(super) nodes: Arc<[Node]>,
}

impl Schema {
    pub fn shape(&self) -> Shape<'_> {
        Shape::new(&self.nodes, self.root)
    }
}

#[derive(Clone, Debug, Default)]
pub struct Catalog {
    supplied: BTreeMap<GroupKind, Vec<Schema>>,
}

static BUILT_IN: LazyLock<Catalog> = LazyLock::new(|| {
    let mut catalog = Catalog::default();
    catalog.extend(snapshot::read(include_str!("kubernetes.json")).unwrap_or_default());
    catalog
});

/// Stands in for a kind that has no schema: ordinary metadata, and anything else.
static UNKNOWN: LazyLock<Vec<Schema>> =
    LazyLock::new(|| from_crd(&crate::object::value!({"spec": {"versions": [{}]}})));

impl Catalog {
    /// A later schema replaces an earlier one of the same kind and version.
    pub fn extend(&mut self, schemas: impl IntoIterator<Item = Schema>) {
        for schema in schemas {
            let versions = self.supplied.entry(schema.kind.clone()).or_default();
            versions.retain(|known| known.version != schema.version);
            versions.push(schema);
        }
    }

    /// Learns from the CRDs among `objects`.
    pub fn add_crds<'o>(&mut self, objects: impl IntoIterator<Item = &'o Object>) {
        let crds = objects.into_iter().filter(|object| object.kind().is_crd());
        self.extend(crds.flat_map(|crd| from_crd(crd.value())));
    }

    pub fn versions(&self, kind: &GroupKind) -> &[Schema] {
        self.supplied.get(kind).or_else(|| BUILT_IN.supplied.get(kind)).map_or(&[], Vec::as_slice)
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
        let built_in = BUILT_IN.supplied.iter().filter(|(kind, _)| !self.supplied.contains_key(kind));
        self.supplied.iter().chain(built_in).flat_map(|(_, versions)| versions)
    }

    pub fn matching(&self, group: &str, version: Option<&str>, kind: &Glob) -> Vec<&Schema> {
        let in_group = self.all().filter(|schema| schema.kind.group == group && kind.matches(&schema.kind.kind));
        in_group.filter(|schema| version.is_none_or(|version| schema.version == version)).collect()
    }

    /// Whether Kubernetes itself defines `group`, so that all of its kinds are known.
    pub fn is_built_in_group(group: &str) -> bool {
        BUILT_IN.supplied.keys().any(|kind| kind.group == group)
    }

    pub fn is_namespaced(&self, kind: &GroupKind) -> Option<bool> {
        self.versions(kind).first().map(|schema| schema.namespaced)
    }

    /// `object` with `namespace` if it needs one and has none, and without any if its kind is cluster-scoped.
    pub fn place(&self, object: Object, namespace: &str) -> Object {
        match (self.is_namespaced(object.kind()).unwrap_or(true), object.namespace().is_empty()) {
            (true, true) => object.edited(|value| value.set_at(&["metadata", "namespace"], namespace)),
            (false, false) => object.edited(|value| drop(value.remove_at(&["metadata", "namespace"]))),
            _ => object,
        }
    }

    pub fn unknown_kind() -> Shape<'static> {
        UNKNOWN.first().map_or(Shape::any(), Schema::shape)
    }

    pub(super) fn metadata() -> Shape<'static> {
        let any_kind = BUILT_IN.supplied.get(&GroupKind::new("", "ConfigMap")).and_then(|versions| versions.first());
        let metadata = any_kind.and_then(|schema| schema.shape().field("metadata"));
        metadata.filter(|shape| shape.ty == Type::Struct).unwrap_or(Shape::any())
    }
}
