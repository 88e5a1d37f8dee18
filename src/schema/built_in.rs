//! The schemas of Kubernetes' own kinds, which the binary embeds.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use super::kind::Schema;
use super::shape::{Shape, Type};
use super::snapshot;
use crate::object::GroupKind;

type Schemas = BTreeMap<GroupKind, Vec<Schema>>;

/// A minor version of Kubernetes whose schemas are embedded.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum KubernetesVersion {
    V1_34,
}

impl KubernetesVersion {
    pub const NEWEST: KubernetesVersion = KubernetesVersion::V1_34;

    /// `None` for a version whose schemas are not embedded. `name` is like `1.34`.
    pub fn from_name(name: &str) -> Option<KubernetesVersion> {
        match name {
            "1.34" => Some(KubernetesVersion::V1_34),
            _ => None,
        }
    }

    /// They are parsed on first use.
    pub(super) fn schemas(self) -> &'static Schemas {
        static V1_34: LazyLock<Schemas> = LazyLock::new(|| by_kind(include_str!("kubernetes.json")));
        match self {
            KubernetesVersion::V1_34 => &V1_34,
        }
    }
}

fn by_kind(snapshot: &str) -> Schemas {
    let mut schemas = Schemas::new();
    // Every test reads the embedded snapshot, so it cannot be damaged in a release.
    for schema in snapshot::read(snapshot).unwrap_or_default() {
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
