//! The schemas of Kubernetes' own kinds, which the binary embeds.

use std::collections::BTreeMap;
use std::fmt;
use std::str::FromStr;
use std::sync::OnceLock;

use super::kind::Schema;
use super::shape::{Shape, Type};
use super::snapshot;
use crate::object::GroupKind;

type Schemas = BTreeMap<GroupKind, Vec<Schema>>;

/// A minor version of Kubernetes whose schemas are embedded.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum KubernetesVersion {
    V1_30,
    V1_31,
    V1_32,
    V1_33,
    V1_34,
}

impl KubernetesVersion {
    pub const OLDEST: KubernetesVersion = KubernetesVersion::V1_30;
    pub const NEWEST: KubernetesVersion = KubernetesVersion::V1_34;
    pub const ALL: [KubernetesVersion; 5] = [Self::V1_30, Self::V1_31, Self::V1_32, Self::V1_33, Self::V1_34];

    /// The 34 of 1.34.
    pub fn minor(self) -> u32 {
        30 + self as u32
    }

    /// The version that is closest to 1.`minor`.
    pub fn nearest(minor: u32) -> KubernetesVersion {
        Self::ALL.into_iter().find(|version| version.minor() >= minor).unwrap_or(Self::NEWEST)
    }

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

/// The minor version in a name such as `1.33`, `v1.33.4` or `1.33.4-eks-1`.
pub fn minor_version(name: &str) -> Option<u32> {
    let rest = name.strip_prefix('v').unwrap_or(name).strip_prefix("1.")?;
    rest.split(['.', '+', '-']).next()?.parse().ok()
}

impl FromStr for KubernetesVersion {
    type Err = String;

    fn from_str(name: &str) -> Result<KubernetesVersion, String> {
        let minor = minor_version(name);
        if let Some(version) = Self::ALL.into_iter().find(|version| Some(version.minor()) == minor) {
            return Ok(version);
        }
        Err(format!(
            "kmolt knows Kubernetes {} to {}, not `{name}`; for another version, name the nearest and pass the \
             output of `kmolt schemas pull` with `--schemas`",
            Self::OLDEST,
            Self::NEWEST
        ))
    }
}

impl fmt::Display for KubernetesVersion {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "1.{}", self.minor())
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
