//! The schema of one kind.

use std::sync::Arc;

use super::shape::{Node, Shape};
use crate::object::{GroupKind, Path, Segment, Text};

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
    pub(super) root: usize,
    pub(super) nodes: Arc<[Node]>,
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
