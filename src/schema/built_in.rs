//! The schemas of Kubernetes' own kinds, which the binary embeds.

use std::collections::BTreeMap;
use std::sync::OnceLock;

use super::kind::Schema;
use super::shape::{Shape, Type};
use super::snapshot;
use super::version::KubernetesVersion;
use crate::object::GroupKind;

type Schemas = BTreeMap<GroupKind, Vec<Schema>>;

impl KubernetesVersion {
    /// Whether a server of this version serves the kind, unless it is told otherwise.
    pub fn serves(self, kind: &GroupKind, version: &str) -> bool {
        self.schemas().get(kind).is_some_and(|versions| versions.iter().any(|schema| schema.version == version))
    }

    /// They are parsed on first use.
    pub(super) fn schemas(self) -> &'static Schemas {
        static PARSED: [OnceLock<Schemas>; 5] = [const { OnceLock::new() }; 5];
        let snapshot = match self {
            Self::V1_30 => include_str!("kubernetes/1.30.json"),
            Self::V1_31 => include_str!("kubernetes/1.31.json"),
            Self::V1_32 => include_str!("kubernetes/1.32.json"),
            Self::V1_33 => include_str!("kubernetes/1.33.json"),
            Self::V1_34 => include_str!("kubernetes/1.34.json"),
        };
        PARSED[self as usize].get_or_init(|| by_kind(snapshot))
    }
}

fn by_kind(snapshot: &str) -> Schemas {
    let mut schemas = Schemas::new();
    // Every test reads the embedded snapshot, so it cannot be damaged in a release.
    for schema in snapshot::read(snapshot).unwrap_or_default().schemas {
        schemas.entry(schema.kind.clone()).or_default().push(schema);
    }
    schemas
}

/// The shape of any object's `metadata`. Kubernetes only ever adds to it, so the newest serves every version.
pub(super) fn object_meta() -> Shape<'static> {
    let any_kind = KubernetesVersion::NEWEST.schemas().get(&GroupKind::new("", "ConfigMap"));
    let metadata = any_kind.and_then(|versions| versions.first()?.shape().field("metadata"));
    metadata.filter(|shape| shape.ty == Type::Struct).unwrap_or(Shape::any())
}
