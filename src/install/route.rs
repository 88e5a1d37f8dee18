//! The requests that can change or delete an object, and how each shows that object to a policy.
//!
//! Every test is written about `object` and `oldObject`. Where a request has something else in those, such as a Scale, the
//! whole test is put inside a binding of the two names.

use super::cel::{NEW, OLD, TRUE, bind, optional_member, or, quoted};
use super::kinds::known_kinds;
use super::replicas::ReplicasField;
use crate::ir::reads::{Mask, Reads};
use crate::ir::{KindPattern, Rule, RuleSet};
use crate::object::{Path, Segment, api_version};
use crate::schema::{Catalog, Schema};

/// The subresources of built-in kinds, other than `status` and `scale`, that update the object: each with its kind's group
/// and name, and what it can change.
const OTHERS: [(&str, &str, &str, &[&[&str]]); 4] = [
    ("ephemeralcontainers", "", "Pod", &[&["spec", "ephemeralContainers"]]),
    (
        "resize",
        "",
        "Pod",
        &[
            &["spec", "containers", "*", "resources"],
            &["spec", "containers", "*", "resizePolicy"],
            &["spec", "initContainers", "*", "resources"],
            &["spec", "initContainers", "*", "resizePolicy"],
        ],
    ),
    ("finalize", "", "Namespace", &[&["metadata", "labels"], &["metadata", "annotations"]]),
    (
        "approval",
        "certificates.k8s.io",
        "CertificateSigningRequest",
        &[&["status", "conditions"], &["metadata", "labels"], &["metadata", "annotations"]],
    ),
];

/// The status subresource of most built-in kinds writes these too.
const BESIDE_STATUS: [[&str; 2]; 2] = [["metadata", "labels"], ["metadata", "annotations"]];

#[derive(Clone)]
pub enum Route<'c> {
    /// A create or an update of the object itself.
    Object,
    Delete,
    /// An update of a subresource that carries the whole object, and can change `changes`.
    Subresource {
        name: &'static str,
        kinds: Vec<KindPattern>,
        changes: Vec<Path>,
    },
    Scale {
        schema: &'c Schema,
        replicas: ReplicasField,
    },
    /// The creation of an Eviction, which deletes a Pod without a `DELETE`.
    Eviction(&'c Schema),
}

/// Where a policy on a Scale or an Eviction gets the rest of the object from.
#[derive(Clone, Copy, PartialEq)]
pub enum Parent {
    /// Its tests read only the name, the namespace and the count.
    NotNeeded,
    /// The API server's cache of the kind, which is bound as the policy's params.
    Params,
}

/// The subresources through which an object of `rule` can change.
pub fn subresource_routes<'c>(rules: &RuleSet, rule: &Rule, catalog: &'c Catalog) -> Vec<Route<'c>> {
    let mut routes = Vec::new();
    let mut with_status = Vec::new();
    let mut status_changes = vec![Path::of(&["status"])];
    for pattern in &rule.selection.kinds {
        let schemas = known_kinds(pattern, catalog);
        if schemas.is_empty() || schemas.iter().any(|schema| schema.status) {
            with_status.push(pattern.clone());
        }
        if schemas.iter().any(|schema| schema.status && !schema.custom) && status_changes.len() == 1 {
            status_changes.extend(BESIDE_STATUS.iter().map(|place| Path::of(place)));
        }
        for schema in schemas {
            routes.extend(routes_of_kind(rules, pattern, schema, catalog));
        }
    }
    if !with_status.is_empty() {
        routes.push(Route::Subresource { name: "status", kinds: with_status, changes: status_changes });
    }
    routes
}

fn routes_of_kind<'c>(
    rules: &RuleSet,
    pattern: &KindPattern,
    any_version: &'c Schema,
    catalog: &'c Catalog,
) -> Vec<Route<'c>> {
    let kind = &any_version.kind;
    let versions = catalog.versions(kind).iter().filter(|schema| pattern.matches_version(kind, &schema.version));
    let mut routes = Vec::new();
    if let Some(schema) = versions.filter(|schema| schema.scale).max_by_key(|schema| schema.storage)
        && let Some(replicas) = ReplicasField::of(schema, rules, catalog.kubernetes())
    {
        routes.push(Route::Scale { schema, replicas });
    }
    for (name, group, own_kind, changes) in OTHERS {
        if kind.is(group, own_kind) {
            let segment = |name: &&str| if *name == "*" { Segment::Each } else { Segment::field(name) };
            let changes = changes.iter().map(|path| Path(path.iter().map(segment).collect())).collect();
            routes.push(Route::Subresource { name, kinds: vec![KindPattern::exactly(kind)], changes });
        }
    }
    routes
}

pub fn deletion_routes<'c>(rule: &Rule, catalog: &'c Catalog) -> Vec<Route<'c>> {
    let mut schemas = rule.selection.kinds.iter().flat_map(|pattern| known_kinds(pattern, catalog));
    let eviction = schemas.find(|schema| schema.kind.is("", "Pod")).map(Route::Eviction);
    [Route::Delete].into_iter().chain(eviction).collect()
}

impl Route<'_> {
    /// What follows the rule's name in the name of the policy.
    pub fn suffix(&self, rule: &Rule) -> String {
        match self {
            Route::Object => String::new(),
            Route::Delete => ".delete".into(),
            Route::Eviction(_) => ".eviction".into(),
            Route::Subresource { name, .. } => format!(".{name}"),
            Route::Scale { .. } if rule.selection.kinds.len() == 1 && rule.selection.kinds[0].literal().is_some() => {
                ".scale".into()
            }
            Route::Scale { schema, .. } => {
                format!(".scale.{}.{}", schema.plural, schema.kind.group).trim_end_matches('.').into()
            }
        }
    }

    /// The fields that a request can change. `None` for all of them.
    fn changes(&self) -> Option<&[Path]> {
        match self {
            Route::Subresource { changes, .. } => Some(changes),
            Route::Scale { replicas, .. } => Some(std::slice::from_ref(&replicas.path)),
            Route::Object | Route::Delete | Route::Eviction(_) => None,
        }
    }

    /// Whether a request can change any of the fields that are `read`.
    pub fn can_change(&self, read: &Mask) -> bool {
        self.changes().is_none_or(|changes| changes.iter().any(|path| read.touches(&path.0)))
    }

    /// A test that the request changes something that is `read`. Controllers write `status` all the time, and must not be
    /// judged on what they leave alone.
    pub fn changes_any(&self, read: &Mask) -> String {
        let Some(changes) = self.changes() else { return TRUE.into() };
        let differs = |path: &Path| {
            let fields = || path.0.iter().map_while(Segment::as_field);
            let [new, old] = [NEW, OLD]
                .map(|object| fields().fold(object.to_owned(), |holder, field| optional_member(&holder, field)));
            format!("{new} != {old}")
        };
        or(changes.iter().filter(|path| read.touches(&path.0)).map(differs))
    }

    /// What a policy needs whose expressions read `read`.
    pub fn parent_for(&self, read: &Reads) -> Parent {
        let mut known = vec![
            Path::of(&["metadata", "name"]),
            Path::of(&["metadata", "namespace"]),
            Path::of(&["kind"]),
            Path::of(&["apiVersion"]),
        ];
        match self {
            Route::Scale { replicas, .. } => known.push(replicas.path.clone()),
            Route::Eviction(_) => return Parent::Params,
            Route::Object | Route::Delete | Route::Subresource { .. } => return Parent::NotNeeded,
        }
        if read.this.ends().iter().all(|path| known.contains(path)) { Parent::NotNeeded } else { Parent::Params }
    }

    /// `expression`, with `object` and `oldObject` standing for the object that the request is about.
    pub fn about_object(&self, expression: &str, parent: Parent) -> String {
        let (new, old) = match self {
            Route::Object | Route::Subresource { .. } => return expression.into(),
            Route::Delete => return bind("object", "oldObject", expression),
            Route::Eviction(schema) => {
                let pod = stored(schema, parent);
                (pod.clone(), pod)
            }
            Route::Scale { schema, replicas } => {
                // A Scale leaves out a count of 0.
                let scaled = |scale: &str| {
                    replicas.set_in(&stored(schema, parent), &format!("{scale}.?spec.?replicas.orValue(0)"))
                };
                (scaled(NEW), scaled(OLD))
            }
        };
        bind(
            "both",
            &format!("[dyn({new}), dyn({old})]"),
            &bind("object", "both[0]", &bind("oldObject", "both[1]", expression)),
        )
    }
}

/// The object as it is stored, as far as it is known.
fn stored(schema: &Schema, parent: Parent) -> String {
    let kind = quoted(&schema.kind.kind);
    let api_version = quoted(&api_version(&schema.kind.group, &schema.version));
    let rest = match parent {
        Parent::NotNeeded => "'metadata': dyn(dyn(oldObject).metadata)".to_owned(),
        Parent::Params => {
            let fields = schema
                .shape()
                .declared_fields()
                .map(|(name, _)| name)
                .filter(|name| !["apiVersion", "kind"].contains(&name.as_str()));
            fields
                .map(|name| format!("?{}: {}", quoted(name), optional_member("dyn(params)", name)))
                .collect::<Vec<_>>()
                .join(", ")
        }
    };
    format!("dyn({{'apiVersion': dyn({api_version}), 'kind': dyn({kind}), {rest}}})")
}
