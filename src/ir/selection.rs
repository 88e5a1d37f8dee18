//! Which objects a rule, a fact or an `all` is about.

use std::fmt;

use serde::Serialize;

use super::Expr;
use crate::object::labels::Selector;
use crate::object::{Glob, GroupKind, Object, Text, marks};

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct KindPattern {
    pub group: Text,
    pub version: Option<Text>,
    pub kind: Glob,
}

impl KindPattern {
    pub fn exactly(kind: &GroupKind) -> KindPattern {
        KindPattern { group: kind.group.clone(), version: None, kind: Glob::new(&kind.kind) }
    }

    pub fn matches_kind(&self, kind: &GroupKind) -> bool {
        self.group == kind.group && self.kind.matches(&kind.kind)
    }

    pub fn matches_version(&self, kind: &GroupKind, version: &str) -> bool {
        self.matches_kind(kind) && self.version.as_ref().is_none_or(|pinned| pinned == version)
    }

    pub fn matches(&self, object: &Object) -> bool {
        self.matches_kind(object.kind()) && self.version.as_ref().is_none_or(|pinned| pinned == object.version())
    }

    /// Whether one object can be both, at whatever version.
    pub fn overlaps(&self, other: &KindPattern) -> bool {
        self.group == other.group && self.kind.overlaps(&other.kind)
    }

    pub fn literal(&self) -> Option<GroupKind> {
        self.kind.literal().map(|kind| GroupKind::new(&self.group, kind))
    }
}

impl fmt::Display for KindPattern {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let parts = [self.group.as_str(), self.version.as_deref().unwrap_or_default(), self.kind.as_str()];
        f.write_str(&parts.into_iter().filter(|part| !part.is_empty()).collect::<Vec<_>>().join("/"))
    }
}

impl Serialize for KindPattern {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(self)
    }
}

#[derive(Debug, Default, Serialize)]
pub struct Selection {
    pub kinds: Vec<KindPattern>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub namespaces: Vec<Glob>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub name: Option<Glob>,
    pub labels: Selector,
    #[serde(rename = "where", skip_serializing_if = "Option::is_none")]
    pub filter: Option<Expr>,
}

impl Selection {
    /// Everything but `where`.
    pub fn admits(&self, object: &Object) -> bool {
        self.admits_kind(object)
            && self.admits_namespace(object)
            && self.admits_name(object)
            && self.admits_labels(object)
    }

    pub fn admits_kind(&self, object: &Object) -> bool {
        self.kinds.iter().any(|pattern| pattern.matches(object))
    }

    pub fn admits_namespace(&self, object: &Object) -> bool {
        self.namespaces.is_empty() || self.namespaces.iter().any(|glob| glob.matches(object.namespace()))
    }

    /// A revision also answers to the name that it stands for.
    pub fn admits_name(&self, object: &Object) -> bool {
        self.name
            .as_ref()
            .is_none_or(|glob| glob.matches(object.name()) || object.revision_of().is_some_and(|of| glob.matches(of)))
    }

    /// A source's revisions lack the source label, yet belong to the rule that selects by it.
    pub fn admits_labels(&self, object: &Object) -> bool {
        let is_excused = |key: &str| key == marks::SOURCE && object.revision_of().is_some();
        self.labels.0.iter().all(|requirement| requirement.matches(object.value()) || is_excused(&requirement.key))
    }

    /// Whether one object can meet both selections, as far as that shows without `where`.
    pub fn overlaps(&self, other: &Selection) -> bool {
        let globs_meet =
            |a: &[Glob], b: &[Glob]| a.is_empty() || b.is_empty() || a.iter().any(|a| b.iter().any(|b| a.overlaps(b)));
        self.kinds.iter().any(|a| other.kinds.iter().any(|b| a.overlaps(b)))
            && globs_meet(&self.namespaces, &other.namespaces)
            && globs_meet(self.name.as_slice(), other.name.as_slice())
            && Selector([self.labels.0.as_slice(), &other.labels.0].concat()).is_satisfiable()
    }
}
