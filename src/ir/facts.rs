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
    #[serde(skip_serializing_if = "Option::is_none")]
    pub ready: Option<Expr>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub failed: Option<Expr>,
    /// Free-form content, which may name anything.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub opaque: Vec<Path>,
    /// The project that they describe, if they were loaded because it is there and not by an import.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub project: Option<Text>,
    /// Every statement but the referrers.
    #[serde(skip)]
    pub statements: Vec<Site>,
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

/// `used by`, `held by`, `written by` or `owned by`. In the expressions, `it` is the map that holds the name.
#[derive(Debug, Serialize)]
pub struct Referrers {
    pub kinds: Vec<KindPattern>,
    pub paths: Vec<Path>,
    #[serde(flatten)]
    pub relation: Relation,
    #[serde(rename = "in", skip_serializing_if = "Option::is_none")]
    pub namespace: Option<Expr>,
    /// The name or names, where the value at the path is not the name itself.
    #[serde(rename = "named", skip_serializing_if = "Option::is_none")]
    pub name: Option<Expr>,
    #[serde(rename = "if", skip_serializing_if = "Option::is_none")]
    pub guard: Option<Expr>,
    /// It is among a project's facts, which nobody has asked for, and which earlier releases did not have.
    #[serde(skip)]
    pub is_of_project: bool,
    /// Its paths end at strings, so only `in` can give another namespace.
    #[serde(skip)]
    pub ends_at_names: bool,
    #[serde(skip)]
    pub site: Site,
}

impl Referrers {
    pub fn expressions(&self) -> impl Iterator<Item = &Expr> {
        self.namespace.iter().chain(&self.name).chain(&self.guard)
    }

    /// How many segments of `path` lead to `it`.
    pub fn holder_depth(path: &Path) -> usize {
        path.0.iter().rposition(|segment| segment.as_field().is_some()).unwrap_or(0)
    }
}

/// What a referrer does with the object that it names. Each keeps that object from being deleted.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Relation {
    /// It moves to a new revision.
    Uses,
    /// Its manifest gets a revision's name, but a live one is never repointed.
    Holds,
    /// Its controller writes to the object of that name, so the name is never changed.
    Writes,
    /// The same, and the object is deleted with it.
    Owns,
}

impl Relation {
    /// As a fact writes it before `by`.
    pub fn word(self) -> &'static str {
        match self {
            Relation::Uses => "used",
            Relation::Holds => "held",
            Relation::Writes => "written",
            Relation::Owns => "owned",
        }
    }

    pub fn writes(self) -> bool {
        matches!(self, Relation::Writes | Relation::Owns)
    }
}

/// `holds` is a released key, so the other relations add one beside it.
impl Serialize for Relation {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let mut keys = vec![("holds", *self != Relation::Uses)];
        if self.writes() {
            keys.push((self.word(), true));
        }
        serializer.collect_map(keys)
    }
}

#[derive(Debug, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct HoldsData {
    pub in_dependents: bool,
    #[serde(rename = "if", skip_serializing_if = "Option::is_none")]
    pub guard: Option<Expr>,
}
