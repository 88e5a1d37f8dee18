//! The schema of one kind.

use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::shape::{Node, Shape};
use crate::object::{GroupKind, Path, Segment, Text, Value};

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
    /// The fields that lead to what the scale subresource sets. Empty for `spec.replicas`, and if the source did not say.
    pub(super) replicas: Vec<Text>,
    /// Defined by a CRD.
    pub custom: bool,
    pub storage: bool,
    /// `None` for a built-in kind, and in a snapshot from before these were stored.
    pub definition: Option<Arc<Definition>>,
    pub(super) root: usize,
    pub(super) nodes: Arc<[Node]>,
}

/// What a CRD says of one version, beyond its shape.
#[derive(Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Definition {
    /// The `openAPIV3Schema`, which is compiled only if an object is validated.
    pub schema: Value,

    /// Every version that the CRD serves. Empty if the source did not say.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub served: Vec<Text>,

    /// The version is deprecated, with this warning, which may be empty.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub deprecation: Option<Text>,
}

impl Definition {
    /// The same without descriptions, which are most of a CRD's size.
    pub(super) fn without_descriptions(&self) -> Definition {
        Definition {
            schema: without_descriptions(&self.schema),
            served: self.served.clone(),
            deprecation: self.deprecation.clone(),
        }
    }
}

fn without_descriptions(schema: &Value) -> Value {
    let Some(keywords) = schema.as_map() else { return schema.clone() };
    let mut kept = Vec::new();
    for (keyword, value) in keywords.iter() {
        let value = match keyword.as_str() {
            "description" => continue,
            "items" | "additionalProperties" => without_descriptions(value),
            "properties" => {
                value.entries_at(&[]).iter().map(|(name, field)| (name.clone(), without_descriptions(field))).collect()
            }
            _ => value.clone(),
        };
        kept.push((keyword.clone(), value));
    }
    kept.into_iter().collect()
}

impl Schema {
    /// The field that the scale subresource sets, if there is that subresource.
    pub fn replicas_path(&self) -> Option<Path> {
        let custom = Path(self.replicas.iter().cloned().map(Segment::Field).collect());
        self.scale.then(|| if custom.0.is_empty() { Path::of(&["spec", "replicas"]) } else { custom })
    }

    pub fn shape(&self) -> Shape<'_> {
        Shape::new(&self.nodes, self.root)
    }
}
