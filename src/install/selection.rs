//! Selections as a policy's match constraints and conditions.

use super::cel::{NEW, and, not, or, quoted};
use super::{NAME, NAMESPACE, known_kinds};
use crate::ir::{KindPattern, Selection};
use crate::object::labels::{Requirement, Test};
use crate::object::{Glob, GroupKind, Value, marks, value};
use crate::runtime::certificate;
use crate::schema::Catalog;

const PROBE: &str = "topology.cluster.x-k8s.io/dry-run";
/// What `install` makes outside its namespace. No rule may keep it from being upgraded.
const OWN_OBJECTS: [(&str, &str, &str); 6] = [
    ("rbac.authorization.k8s.io", "ClusterRole", NAME),
    ("rbac.authorization.k8s.io", "ClusterRoleBinding", NAME),
    ("rbac.authorization.k8s.io", "Role", NAME),
    ("rbac.authorization.k8s.io", "RoleBinding", NAME),
    ("apiextensions.k8s.io", "CustomResourceDefinition", "bundles.kmolt.dev"),
    ("admissionregistration.k8s.io", "MutatingWebhookConfiguration", certificate::NAME),
];

pub fn outside_own_namespace() -> Value {
    value!({"matchExpressions": [{"key": "kubernetes.io/metadata.name", "operator": "NotIn", "values": [NAMESPACE]}]})
}

/// The plural, where the pattern is one known kind. Otherwise every resource of the group is matched, then its kind tested.
fn plural_of<'c>(pattern: &KindPattern, catalog: &'c Catalog) -> Option<&'c str> {
    pattern.literal().and_then(|_| known_kinds(pattern, catalog).first().map(|schema| schema.plural.as_str()))
}

pub fn resource_rule(pattern: &KindPattern, catalog: &Catalog, operations: &[&str]) -> Value {
    let (version, plural) = (pattern.version.as_deref().unwrap_or("*"), plural_of(pattern, catalog).unwrap_or("*"));
    value!({"apiGroups": [pattern.group], "apiVersions": [version], "resources": [plural], "operations": operations})
}

/// The server tries it on the old and the new object. It cannot compare numbers.
pub fn object_selector(requirements: &[Requirement]) -> Value {
    let expression = |Requirement { key, test }: &Requirement| match test {
        Test::Exists | Test::Above(_) | Test::Below(_) => value!({"key": key, "operator": "Exists"}),
        Test::Absent => value!({"key": key, "operator": "DoesNotExist"}),
        Test::In(values) => value!({"key": key, "operator": "In", "values": values}),
        Test::NotIn(values) => value!({"key": key, "operator": "NotIn", "values": values}),
    };
    if requirements.is_empty() {
        Value::Null
    } else {
        value!({"matchExpressions": requirements.iter().map(expression).collect::<Value>()})
    }
}

fn fits(text: &str, glob: &Glob) -> String {
    match glob.literal() {
        Some(literal) => format!("{text} == {}", quoted(literal)),
        None => format!(
            "{text}.matches({})",
            quoted(&format!("^{}$", glob.as_str().split('*').map(regex::escape).collect::<Vec<_>>().join(".*")))
        ),
    }
}

pub fn mark(object: &str, key: &str) -> String {
    format!("{object}.metadata.?{}[?{}]", marks::place(key)[1], quoted(key))
}

pub fn is_kind(kinds: &[KindPattern]) -> String {
    or(kinds.iter().map(|pattern| {
        let version = pattern.version.iter().map(|version| format!("request.kind.version == {}", quoted(version)));
        and([format!("request.kind.group == {}", quoted(&pattern.group)), fits("request.kind.kind", &pattern.kind)]
            .into_iter()
            .chain(version))
    }))
}

/// What the resource rules leave open, and what no update changes.
pub fn is_in_scope(selection: &Selection, catalog: &Catalog) -> String {
    let any_of = |text: &str, globs: &[Glob]| {
        if globs.is_empty() { "true".into() } else { or(globs.iter().map(|glob| fits(text, glob))) }
    };
    let kind = if selection.kinds.iter().all(|pattern| plural_of(pattern, catalog).is_some()) {
        "true".into()
    } else {
        is_kind(&selection.kinds)
    };
    let names = [format!("{NEW}.metadata.?name.orValue('')"), format!("{}.orValue('')", mark(NEW, marks::REVISION_OF))];
    let own = OWN_OBJECTS.iter().filter(|(group, kind, _)| {
        selection.kinds.iter().any(|pattern| pattern.matches_kind(&GroupKind::new(group, kind)))
    });
    let is_own = or(own.map(|(_, kind, name)| format!("(request.kind.kind == '{kind}' && {} == '{name}')", names[0])));
    and([
        kind,
        any_of(&format!("{NEW}.metadata.?namespace.orValue('')"), &selection.namespaces),
        or(names.iter().map(|name| any_of(name, selection.name.as_slice()))),
        not(&is_own),
    ])
}

/// Cluster API finds out whether a template may be changed by trying it in a dry run.
pub fn is_probe() -> String {
    format!("(request.?dryRun.orValue(false) && {NEW}.metadata.?annotations[?'{PROBE}'].hasValue())")
}

pub fn has_labels(object: &str, requirements: &[Requirement]) -> String {
    and(requirements.iter().map(|Requirement { key, test }| {
        let label = format!("{object}.metadata.?labels[?{}]", quoted(key));
        let is_listed = |values: &[crate::object::Text]| {
            format!(
                "{label}.optMap(x, x in [{}]).orValue(false)",
                values.iter().map(|value| quoted(value)).collect::<Vec<_>>().join(", ")
            )
        };
        let compared = |operator, bound| {
            format!("{label}.optMap(x, x.matches('^[0-9]{{1,18}}$') && int(x) {operator} {bound}).orValue(false)")
        };
        match test {
            Test::Exists => format!("{label}.hasValue()"),
            Test::Absent => format!("!{label}.hasValue()"),
            Test::In(values) => is_listed(values),
            Test::NotIn(values) => not(&is_listed(values)),
            Test::Above(bound) => compared(">", bound),
            Test::Below(bound) => compared("<", bound),
        }
    }))
}
