//! A place that may name another object, though no fact says so.
//!
//! This is a guess. It only ever keeps an object, stops `render` or draws a warning, and never rewrites a name.

use crate::object::{Key, Path, Segment, Text};

/// A field that is called after one of these names such a thing, and nothing else.
const OTHER_THINGS: [&str; 11] = [
    "secret",
    "configmap",
    "serviceaccount",
    "claim",
    "cluster",
    "class",
    "node",
    "host",
    "container",
    "namespace",
    "port",
];

/// How much a field has to say before its value is taken for a name.
#[derive(Clone, Copy, PartialEq)]
pub enum Search {
    /// The field has to say what kind it names.
    Strict,
    /// Any field will do, unless it says that it names something else.
    Loose,
}

#[derive(Clone, Debug)]
pub struct Mention {
    pub at: Path,
    pub name: Text,
    /// Empty if nothing says which, and the object has none.
    pub namespace: Text,
    /// The `kind` that stands beside a `name`.
    pub(super) stated_kind: Option<Text>,
    /// What says more than the field does: the name of a variable or a flag, or the key of a line.
    pub(super) label: Option<Text>,
    pub(super) placement: Placement,
}

/// What says in which namespace a name is meant.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Placement {
    /// Nothing, so it is that of the object that has the name.
    Implied,
    /// The `namespace` beside a `name`.
    InMap,
    /// A prefix of the name.
    Prefix,
    /// Some other field, or the name is made by a template. No fact can describe that.
    Other,
}

impl Mention {
    pub fn may_name(&self, key: &Key, search: Search) -> bool {
        let is_near = self.namespace == key.namespace || self.namespace.is_empty() || key.namespace.is_empty();
        if self.name != key.name || !is_near {
            return false;
        }
        if let Some(stated) = &self.stated_kind {
            return stated.eq_ignore_ascii_case(&key.kind.kind);
        }
        let kind = key.kind.kind.as_str().to_lowercase();
        let field = self.field();
        match OTHER_THINGS.iter().find(|thing| stem(&field).ends_with(*thing)) {
            Some(thing) => kind.ends_with(thing) || stem(&field).ends_with(&kind),
            None => field.contains(&kind) || (search == Search::Loose && !self.is_among_other_names()),
        }
    }

    /// Whether it is what a variable or a flag is set to.
    pub fn is_setting(&self) -> bool {
        self.label.is_some() && !self.at.starts_at("data")
    }

    /// Whether it is written `NAMESPACE/NAME`.
    pub fn is_qualified(&self) -> bool {
        self.placement == Placement::Prefix
    }

    /// Annotations and images often repeat an application's name.
    fn is_among_other_names(&self) -> bool {
        self.at.starts_at("metadata") || self.at.0.contains(&Segment::field("image"))
    }

    /// The field that says what is named, in lower case: `secretref` for `secretRef.name`.
    fn field(&self) -> String {
        let of_path = || self.at.0.iter().rev().filter_map(Segment::as_field).find(|field| *field != "name");
        let field = self.label.as_deref().or_else(of_path);
        // The prefix of an annotation only says whose it is.
        let unprefixed = field.and_then(|field| field.rsplit('/').next()).unwrap_or_default();
        unprefixed.to_lowercase().replace(['-', '_'], "")
    }

    /// The fact that would describe it as a reference to `target`, if a fact can.
    pub fn as_fact(&self, referrer: &Key, target: &Key) -> Option<String> {
        // A fact for `[*]` would take every variable or argument for a reference.
        if self.placement == Placement::Other || self.label.is_some() {
            return None;
        }
        let mut pattern: Vec<Segment> =
            self.at.0.iter().map(|segment| segment.as_field().map_or(Segment::Each, Segment::field)).collect();
        if self.stated_kind.is_some() && self.at.0.last().and_then(Segment::as_field) != Some("name") {
            return None;
        }
        // A reference that is a map gives its kind and namespace too.
        if self.stated_kind.is_some() || self.placement == Placement::InMap {
            pattern.pop();
        }
        // A name with no namespace would be moved to the revisions of whichever namespace has that name.
        let is_ambiguous = self.namespace.is_empty() && !target.namespace.is_empty();
        let verb = if is_ambiguous { "held" } else { "used" };
        Some(format!("kind {} {{ {verb} by {} at {} }}", target.kind, referrer.kind, Path(pattern)))
    }
}

/// `secret` for `secretkeyrefs`.
fn stem(field: &str) -> &str {
    let mut stem = field;
    for ending in ["names", "name", "refs", "references", "ref", "reference", "key"] {
        stem = stem.strip_suffix(ending).unwrap_or(stem);
    }
    if stem.ends_with("ss") { stem } else { stem.strip_suffix('s').unwrap_or(stem) }
}
