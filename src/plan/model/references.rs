//! The places where one object names another, as `used by` and `held by` facts describe them.

use crate::ir::{Facts, KindPattern, Referrers, RuleSet};
use crate::object::{GroupKind, Key, Object, Path, Segment, Text, Value, split_api_version};
use crate::schema::{Catalog, Type};

#[derive(Clone, Debug)]
pub struct Reference<'r> {
    /// Where the name stands.
    pub at: Path,
    pub name: Text,
    /// Empty if the reference does not say and the referrer has none.
    pub namespace: Text,
    kind: Option<Text>,
    group: Option<Text>,
    targets: &'r [KindPattern],
    /// It is a `held by` reference, which keeps a revision and is not repointed in a live object.
    pub holds: bool,
}

impl Reference<'_> {
    /// Whether it could name an object of this kind and namespace, whatever its name.
    pub fn reaches(&self, key: &Key) -> bool {
        (self.namespace == key.namespace || self.namespace.is_empty() || key.namespace.is_empty())
            && self.kind.as_ref().is_none_or(|kind| *kind == key.kind.kind)
            && self.group.as_ref().is_none_or(|group| *group == key.kind.group)
            && self.targets.iter().any(|target| target.matches_kind(&key.kind))
    }

    pub fn reaches_group(&self, group: &str) -> bool {
        self.group.as_ref().is_none_or(|stated| stated == group)
            && self.targets.iter().any(|target| target.group == group)
    }

    /// The name and the namespace.
    pub fn address(&self) -> (&str, &str) {
        (&self.name, &self.namespace)
    }

    pub fn names(&self, key: &Key) -> bool {
        self.name == key.name && self.reaches(key)
    }

    /// The objects that it can name, as far as their kinds are known without a wildcard.
    pub fn literal_targets(&self) -> impl Iterator<Item = Key> {
        let kinds = self
            .targets
            .iter()
            .filter_map(|target| target.literal().or_else(|| Some(GroupKind::new(&target.group, self.kind.as_ref()?))));
        kinds.map(|kind| Key::new(kind, &self.namespace, &self.name)).filter(|key| self.reaches(key))
    }
}

/// The references of `referrer` to kinds whose referrers matter to some rule.
pub fn references<'r>(rules: &'r RuleSet, referrer: &Object) -> Vec<Reference<'r>> {
    find(rules.tracked_referrers(), referrer)
}

/// The references of `referrer` to any kind.
pub fn all_references<'r>(rules: &'r RuleSet, referrer: &Object) -> Vec<Reference<'r>> {
    find(rules.referrers(), referrer)
}

fn find<'r>(facts: impl Iterator<Item = (&'r Facts, &'r Referrers)>, referrer: &Object) -> Vec<Reference<'r>> {
    let mut found = Vec::new();
    for (facts, referrers) in facts {
        // A fact for another version of the referrer still counts: a path that is not there finds nothing.
        if !referrers.kinds.iter().any(|kind| kind.matches_kind(referrer.kind())) {
            continue;
        }
        for path in &referrers.paths {
            path.visit(referrer.value(), &mut |at, value| found.extend(read(at, value, referrer, facts, referrers)));
        }
    }
    found
}

/// A reference is a name, or a map with a `name` and perhaps a namespace, a kind and a group.
fn read<'r>(
    at: &Path,
    value: &Value,
    referrer: &Object,
    facts: &'r Facts,
    referrers: &Referrers,
) -> Option<Reference<'r>> {
    let part = |field| value.str_at(&[field]).filter(|text| !text.is_empty());
    let (at, name) = match value.as_str() {
        Some(name) => (at.clone(), name),
        None => (at.child("name"), part("name")?),
    };
    Some(Reference {
        at,
        name: name.into(),
        namespace: part("namespace").unwrap_or(referrer.namespace()).into(),
        kind: part("kind").map(Text::from),
        group: part("apiGroup")
            .or(part("apiVersion").map(|api_version| split_api_version(api_version).0))
            .map(Text::from),
        targets: &facts.kinds,
        holds: referrers.holds,
    })
}

/// Whether such a referrer may name an object in another namespace. When in doubt it may.
pub fn can_cross_namespaces(referrers: &Referrers, kind: &GroupKind, catalog: &Catalog) -> bool {
    let schemas = catalog.versions(kind);
    referrers.paths.iter().any(|path| {
        let last = path.0.last().and_then(Segment::as_field);
        if last.is_some_and(|field| field == "name" || field.ends_with("Name")) {
            return false;
        }
        let mut shapes = schemas.iter().filter_map(|schema| schema.shape().at(&path.0));
        schemas.is_empty() || shapes.any(|shape| shape.ty != Type::String && shape.field("namespace").is_some())
    })
}
