//! Facts: what is true of a kind whatever the user wants.

use std::sync::Arc;

use serde::Serialize;

use super::{Check, Expr, Immutable, KindPattern, Uses};
use crate::object::{Path, Text};
use crate::source::Site;

#[derive(Debug, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Facts {
    pub kinds: Vec<KindPattern>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub immutables: Vec<Immutable>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub asserts: Vec<Check>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub defaults: Vec<FieldDefault>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub referrers: Vec<Referrers>,
    /// There is a `used by`, if only `used by nothing`.
    pub users_known: bool,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub holds_data: Vec<HoldsData>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub aliases: Vec<Alias>,
    /// Some rule rotates or collects these kinds, or restarts their users, so references to them matter.
    #[serde(skip)]
    pub tracked: bool,
    /// The first kind.
    #[serde(skip)]
    pub site: Site,
}

impl Facts {
    /// Whether they describe Kubernetes itself.
    pub fn is_built_in(&self) -> bool {
        self.site.source.name.starts_with("std/kubernetes")
    }
}

#[derive(Clone, Debug, Serialize)]
pub struct Alias {
    /// Without its `@`.
    pub name: Text,
    /// Only fields. It is empty for `self`.
    pub path: Path,
}

#[derive(Debug, Serialize)]
pub struct FieldDefault {
    /// The maps that hold the field.
    pub holder: Path,
    pub field: Text,
    pub value: Arc<Expr>,
    #[serde(skip)]
    pub uses: Uses,
    /// Some check can read it, directly or through another default.
    #[serde(skip)]
    pub is_visible: bool,
}

/// `used by` or `held by`.
#[derive(Debug, Serialize)]
pub struct Referrers {
    pub kinds: Vec<KindPattern>,
    pub paths: Vec<Path>,
    /// They keep a revision alive, but a live one is never repointed.
    pub holds: bool,
}

#[derive(Debug, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct HoldsData {
    pub in_dependents: bool,
    #[serde(rename = "if", skip_serializing_if = "Option::is_none")]
    pub guard: Option<Expr>,
}
