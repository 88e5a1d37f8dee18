//! Selections as a policy's match constraints and conditions.

use k8s_openapi::api::admissionregistration::v1::RuleWithOperations;
use k8s_openapi::apimachinery::pkg::apis::meta::v1::{LabelSelector, LabelSelectorRequirement};

use super::cel::{FALSE, NEW, TRUE, and, not, opt_flat_map, opt_map, or, quoted};
use super::kinds::known_kinds;
use super::metadata::{NAME, NAMESPACE};
use crate::ir::{KindPattern, Selection};
use crate::object::labels::{Requirement, Test};
use crate::object::{Glob, GroupKind, Text, marks};
use crate::runtime::certificate;
use crate::schema::Catalog;

const CLUSTER_API_DRY_RUN: &str = "topology.cluster.x-k8s.io/dry-run";
/// What `install` makes outside its namespace. No rule may keep it from being upgraded.
const OWN_OBJECTS: [(&str, &str, &str); 6] = [
    ("rbac.authorization.k8s.io", "ClusterRole", NAME),
    ("rbac.authorization.k8s.io", "ClusterRoleBinding", NAME),
    ("rbac.authorization.k8s.io", "Role", NAME),
    ("rbac.authorization.k8s.io", "RoleBinding", NAME),
    ("apiextensions.k8s.io", "CustomResourceDefinition", "bundles.kmolt.dev"),
    ("admissionregistration.k8s.io", "MutatingWebhookConfiguration", certificate::NAME),
];

#[derive(Clone, Copy, PartialEq)]
pub enum Operation {
    Create,
    Update,
    Delete,
}

impl Operation {
    fn name(self) -> &'static str {
        match self {
            Operation::Create => "CREATE",
            Operation::Update => "UPDATE",
            Operation::Delete => "DELETE",
        }
    }
}

pub fn outside_own_namespace() -> LabelSelector {
    label_selector(&[Requirement {
        key: "kubernetes.io/metadata.name".into(),
        test: Test::NotIn(vec![NAMESPACE.into()]),
    }])
}

/// The plural, where the pattern is one known kind. Otherwise every resource of the group is matched, and then the
/// kind is tested.
fn plural_of<'c>(pattern: &KindPattern, catalog: &'c Catalog) -> Option<&'c str> {
    pattern.literal()?;
    known_kinds(pattern, catalog).first().map(|schema| schema.plural.as_str())
}

pub fn resource_rule(pattern: &KindPattern, catalog: &Catalog, operations: &[Operation]) -> RuleWithOperations {
    RuleWithOperations {
        api_groups: Some(vec![pattern.group.to_string()]),
        api_versions: Some(vec![pattern.version.as_deref().unwrap_or("*").into()]),
        resources: Some(vec![plural_of(pattern, catalog).unwrap_or("*").into()]),
        operations: Some(operations.iter().map(|operation| operation.name().into()).collect()),
        scope: None,
    }
}

/// The server tries it on the old and the new object.
pub fn object_selector(requirements: &[Requirement]) -> Option<LabelSelector> {
    if requirements.is_empty() { None } else { Some(label_selector(requirements)) }
}

/// A `LabelSelector` cannot compare numbers, so for `>` and `<` it only asks that the label exist.
fn label_selector(requirements: &[Requirement]) -> LabelSelector {
    let expression = |Requirement { key, test }: &Requirement| {
        let (operator, values) = match test {
            Test::Exists | Test::Above(_) | Test::Below(_) => ("Exists", None),
            Test::Absent => ("DoesNotExist", None),
            Test::In(values) => ("In", Some(values)),
            Test::NotIn(values) => ("NotIn", Some(values)),
        };
        let values = values.map(|values| values.iter().map(Text::to_string).collect());
        LabelSelectorRequirement { key: key.to_string(), operator: operator.into(), values }
    };
    LabelSelector { match_expressions: Some(requirements.iter().map(expression).collect()), match_labels: None }
}

pub fn matches_glob(text: &str, glob: &Glob) -> String {
    if let Some(literal) = glob.literal() {
        return format!("{text} == {}", quoted(literal));
    }
    let parts: Vec<String> = glob.as_str().split('*').map(regex::escape).collect();
    let pattern = format!("^{}$", parts.join(".*"));
    format!("{text}.matches({})", quoted(&pattern))
}

/// No globs at all match everything.
fn matches_any(text: &str, globs: &[Glob]) -> String {
    if globs.len() < 2 {
        return globs.first().map_or(TRUE.into(), |glob| matches_glob(text, glob));
    }
    let literals: Vec<String> = globs.iter().filter_map(Glob::literal).map(quoted).collect();
    let is_listed = if literals.is_empty() { FALSE.into() } else { format!("{text} in [{}]", literals.join(", ")) };
    or(globs.iter().filter(|glob| glob.literal().is_none()).map(|glob| matches_glob(text, glob)).chain([is_listed]))
}

pub fn mark(object: &str, key: &str) -> String {
    format!("{object}.metadata.?{}[?{}]", marks::place(key)[1], quoted(key))
}

/// A test that `metadata` has the marks of a revision and the name that they call for. The marks alone would let a
/// change choose the name that its checks see.
pub fn has_revision_name(metadata: &str) -> String {
    let name = format!("{metadata}.?name.orValue('')");
    let hash = format!("{metadata}.?labels[?'{}']", marks::REVISION);
    let plain = format!("{metadata}.?annotations[?'{}']", marks::REVISION_OF);
    let prefix = format!("p.find('^.{{0,{}}}[^.-]')", marks::NAME_PREFIX_LENGTH - 1);
    let is_named_so = opt_map(&plain, "p", &format!("{name} in [string(p), {prefix} + '-' + string(h)]"));
    opt_flat_map(&hash, "h", &is_named_so) + ".orValue(false)"
}

pub fn is_kind(kinds: &[KindPattern]) -> String {
    or(kinds.iter().map(|pattern| {
        let mut tests = vec![
            format!("request.kind.group == {}", quoted(&pattern.group)),
            matches_glob("request.kind.kind", &pattern.kind),
        ];
        if let Some(version) = &pattern.version {
            tests.push(format!("request.kind.version == {}", quoted(version)));
        }
        and(tests)
    }))
}

/// The test of the kind that the resource rules leave open.
pub fn is_selected_kind(kinds: &[KindPattern], catalog: &Catalog) -> String {
    if kinds.iter().all(|pattern| plural_of(pattern, catalog).is_some()) { TRUE.into() } else { is_kind(kinds) }
}

/// The namespace and the name, which no update changes.
pub fn has_address(selection: &Selection) -> String {
    and([has_namespace(selection), has_name(&selection.names), not(&is_own_object(selection, &name()))])
}

fn name() -> String {
    format!("{NEW}.metadata.?name.orValue('')")
}

pub fn has_namespace(selection: &Selection) -> String {
    let namespace = format!("{NEW}.metadata.?namespace.orValue('')");
    let is_included = matches_any(&namespace, &selection.namespaces);
    if selection.excluded_namespaces.is_empty() {
        return is_included;
    }
    and([
        is_included,
        or([format!("{namespace} == ''"), not(&matches_any(&namespace, &selection.excluded_namespaces))]),
    ])
}

fn has_name(globs: &[Glob]) -> String {
    if globs.is_empty() { TRUE.into() } else { is_any_named(&own_names(), globs) }
}

/// The list of the object's name and, for a revision, the name that it stands for.
pub fn own_names() -> String {
    let name = format!("dyn({})", name());
    let revision_of = format!("dyn({}.orValue(''))", mark(NEW, marks::REVISION_OF));
    format!("({} ? [{name}, {revision_of}] : [{name}])", has_revision_name(&format!("{NEW}.metadata")))
}

pub fn is_any_named(names: &str, globs: &[Glob]) -> String {
    format!("{names}.exists(name, {})", matches_any("name", globs))
}

/// A test for those of `OWN_OBJECTS` that `selection` could take. `name` is the expression for the object's name.
fn is_own_object(selection: &Selection, name: &str) -> String {
    let mut tests = Vec::new();
    for (group, kind, own_name) in OWN_OBJECTS {
        if selection.kinds.iter().any(|pattern| pattern.matches_kind(&GroupKind::new(group, kind))) {
            tests.push(format!("(request.kind.kind == '{kind}' && {name} == '{own_name}')"));
        }
    }
    or(tests)
}

/// Cluster API finds out whether a template may be changed by trying it in a dry run.
pub fn is_cluster_api_dry_run() -> String {
    format!("(request.?dryRun.orValue(false) && {NEW}.metadata.?annotations[?'{CLUSTER_API_DRY_RUN}'].hasValue())")
}

pub fn has_labels(object: &str, requirements: &[Requirement]) -> String {
    and(requirements.iter().map(|requirement| has_label(object, requirement)))
}

fn has_label(object: &str, Requirement { key, test }: &Requirement) -> String {
    let label = format!("{object}.metadata.?labels[?{}]", quoted(key));
    let is_listed = |values: &[Text]| {
        let literals: Vec<String> = values.iter().map(|value| quoted(value)).collect();
        opt_map(&label, "x", &format!("x in [{}]", literals.join(", "))) + ".orValue(false)"
    };
    let compared = |operator, bound| {
        opt_map(&label, "x", &format!("x.matches('^[0-9]{{1,18}}$') && int(x) {operator} {bound}")) + ".orValue(false)"
    };
    match test {
        Test::Exists => format!("{label}.hasValue()"),
        Test::Absent => format!("!{label}.hasValue()"),
        Test::In(values) => is_listed(values),
        Test::NotIn(values) => not(&is_listed(values)),
        Test::Above(bound) => compared(">", bound),
        Test::Below(bound) => compared("<", bound),
    }
}
