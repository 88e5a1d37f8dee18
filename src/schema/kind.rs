//! The schema of one kind.

use std::sync::Arc;

use super::shape::{Node, Shape};
use crate::object::{GroupKind, Text};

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
