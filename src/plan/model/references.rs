//! The places where one object names another, as facts describe them.

use crate::eval::{Inputs, Scope};
use crate::ir::{Expr, Facts, KindPattern, Referrers, Relation, RuleSet};
use crate::object::{GroupKind, Key, Object, Path, Segment, Text, Value, split_api_version};
use crate::schema::{Catalog, Type};

/// What `in` gives where the referrer does not tell the namespace.
const ANY_NAMESPACE: &str = "*";

#[derive(Clone, Debug)]
pub struct Reference<'r> {
    /// Where the name stands, or what it is computed from.
    pub at: Path,
    pub name: Text,
    /// Empty if the reference does not say and the referrer has none.
    pub namespace: Text,
    /// It is written `NAMESPACE/NAME`.
    is_qualified: bool,
    kind: Option<Text>,
    group: Option<Text>,
    targets: &'r [KindPattern],
    pub fact: &'r Referrers,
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

    /// Whether a project's fact leaves open in which namespace `key`'s name is meant.
    pub fn is_ambiguous_for(&self, key: &Key) -> bool {
        self.fact.is_of_project && self.namespace.is_empty() && !key.namespace.is_empty()
    }

    /// Whether it is repointed in a live object when `key` gets a new revision.
    pub fn follows(&self, key: &Key) -> bool {
        self.fact.relation == Relation::Uses && !self.is_ambiguous_for(key)
    }

    /// Whether a manifest can get a revision's name here.
    pub fn can_be_rewritten(&self) -> bool {
        !self.fact.relation.writes() && self.fact.name.is_none()
    }

    /// What stands at its place when it names `name`.
    pub fn spelling(&self, name: &str) -> Text {
        if self.is_qualified { format!("{}/{name}", self.namespace).into() } else { name.into() }
    }

    /// The objects that it can name, as far as their kinds are known without a wildcard.
    pub fn literal_targets(&self) -> impl Iterator<Item = Key> {
        let kinds = self
            .targets
            .iter()
            .filter_map(|target| target.literal().or_else(|| Some(GroupKind::new(&target.group, self.kind.as_ref()?))));
        kinds.map(|kind| Key::new(kind, &self.namespace, &self.name)).filter(|key| self.reaches(key))
    }

    /// Whether `other`, at the same place, counts instead of this one.
    fn yields_to(&self, other: &Reference<'_>) -> bool {
        let has_same_target = self.targets.iter().any(|own| other.targets.iter().any(|target| target.overlaps(own)));
        if self.at != other.at || !has_same_target {
            return false;
        }
        if self.fact.is_of_project && other.is_users_own() {
            return true;
        }
        !self.is_users_own() && !self.fact.relation.writes() && other.fact.relation.writes() && self.name == other.name
    }

    fn is_users_own(&self) -> bool {
        !self.fact.site.source.name.starts_with("std/")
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
    for (facts, fact) in facts {
        // A fact for another version of the referrer still counts: a path that is not there finds nothing.
        if !fact.kinds.iter().any(|kind| kind.matches_kind(referrer.kind())) {
            continue;
        }
        let mut absent: &[Segment] = &[];
        for path in &fact.paths {
            // Most paths are for parts that the object lacks, and neighbours share the way there.
            if !absent.is_empty() && path.0.starts_with(absent) {
                continue;
            }
            let reached = Path::reach(&path.0, referrer.value());
            if reached < path.0.len() {
                absent = &path.0[..=reached];
                continue;
            }
            path.visit(referrer.value(), &mut |at, value| {
                let place = Place { referrer, targets: &facts.kinds, fact, path, at };
                place.read(value, &mut found);
            });
        }
    }
    if found.iter().any(|reference| reference.fact.is_of_project) {
        found = without_overruled(found);
    }
    found
}

/// A user's own fact wins over a project's, and a name that a controller writes to is no reference to follow.
fn without_overruled(mut references: Vec<Reference<'_>>) -> Vec<Reference<'_>> {
    references.sort_by(|a, b| a.at.cmp(&b.at));
    let mut kept = Vec::new();
    for at_one_place in references.chunk_by(|a, b| a.at == b.at) {
        let overruling: Vec<&Reference<'_>> =
            at_one_place.iter().filter(|other| other.is_users_own() || other.fact.relation.writes()).collect();
        let counts = |reference: &&Reference<'_>| !overruling.iter().any(|other| reference.yields_to(other));
        kept.extend(at_one_place.iter().filter(counts).cloned());
    }
    kept
}

/// One place that one path of a fact stands for.
struct Place<'p, 'r> {
    referrer: &'p Object,
    targets: &'r [KindPattern],
    fact: &'r Referrers,
    path: &'p Path,
    at: &'p Path,
}

impl<'r> Place<'_, 'r> {
    /// A reference is a name, or a map with a `name` and perhaps a namespace, a kind and a group.
    fn read(&self, value: &Value, found: &mut Vec<Reference<'r>>) {
        let part = |field| value.str_at(&[field]).filter(|text| !text.is_empty());
        let (at, name) = match (value.as_str(), part("name")) {
            (Some(name), _) => (self.at.clone(), name),
            (None, Some(name)) => (self.at.child("name"), name),
            (None, None) => return,
        };
        // A condition that cannot be evaluated counts as true.
        if self.evaluate(self.fact.guard.as_ref()) == Some(Value::Bool(false)) {
            return;
        }
        let computed_namespace = self.evaluate(self.fact.namespace.as_ref());
        let stated = computed_namespace.as_ref().and_then(Value::as_str).filter(|namespace| !namespace.is_empty());
        let namespace = stated.or(part("namespace")).unwrap_or(self.referrer.namespace());
        let namespace = if namespace == ANY_NAMESPACE { "" } else { namespace };
        let group = part("apiGroup").or(part("apiVersion").map(|api_version| split_api_version(api_version).0));

        for text in self.names(name) {
            let qualified = text.split_once('/').filter(|(namespace, _)| !namespace.is_empty());
            let (namespace, name) = qualified.unwrap_or((namespace, &text));
            found.push(Reference {
                at: at.clone(),
                name: name.into(),
                namespace: namespace.into(),
                is_qualified: qualified.is_some(),
                kind: part("kind").map(Text::from),
                group: group.map(Text::from),
                targets: self.targets,
                fact: self.fact,
            });
        }
    }

    /// What `named` gives, or else the text that stands here.
    fn names(&self, written: &str) -> Vec<Text> {
        if self.fact.name.is_none() {
            return vec![written.into()];
        }
        match self.evaluate(self.fact.name.as_ref()) {
            Some(Value::String(name)) => vec![name],
            Some(Value::List(names)) => names.iter().filter_map(Value::as_str).map(Text::from).collect(),
            _ => Vec::new(),
        }
    }

    /// `None` if the fact has no such clause, or it has no value for this object.
    fn evaluate(&self, clause: Option<&Expr>) -> Option<Value> {
        let expression = clause?;
        let holder = Path(self.at.0[..Referrers::holder_depth(self.path)].to_vec());
        let scope = Scope::new(&[], Inputs::of(self.referrer.value()));
        Some(scope.evaluate_on(expression, holder.get(self.referrer.value())).ok()?.to_plain())
    }
}

/// Whether such a referrer may name an object in another namespace. When in doubt it may.
pub fn can_cross_namespaces(referrers: &Referrers, kind: &GroupKind, catalog: &Catalog) -> bool {
    if referrers.ends_at_names {
        return referrers.namespace.is_some();
    }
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
