//! Whether the server serves an object's `apiVersion` and `kind`.

use std::sync::LazyLock;

use super::facts::embedded;
use super::problem::{Problem, Verdict};
use crate::object::{Object, Path, Value, api_version};
use crate::schema::{Catalog, KubernetesVersion, minor_version};
use crate::wording::{listed, nearest};

static RETIRED: LazyLock<Value> = LazyLock::new(|| embedded(include_str!("../../rules/validation/retired.yaml")));

/// An entry of `retired.yaml`.
struct Retirement(&'static Value);

impl Retirement {
    fn of(object: &Object) -> Option<Retirement> {
        let kind = Value::from(object.kind().kind.clone());
        let entries = RETIRED.items_at(&[object.api_version()]);
        entries.iter().find(|entry| entry.items_at(&["kinds"]).contains(&kind)).map(Retirement)
    }

    /// The release in which it was `deprecated` or `removed`, unless that comes after `kubernetes`.
    fn reached(&self, stage: &str, kubernetes: KubernetesVersion) -> Option<&'static str> {
        let release = self.0.str_at(&[stage])?;
        (minor_version(release)? <= kubernetes.minor()).then_some(release)
    }

    fn advice(&self) -> String {
        match (self.0.str_at(&["use"]), self.0.str_at(&["advice"])) {
            (Some(replacement), _) => format!("use `{replacement}`"),
            (None, advice) => advice.unwrap_or("it has no replacement").into(),
        }
    }
}

/// Whether Kubernetes itself once served the object's version of its kind, and no longer does.
pub fn is_removed(object: &Object, kubernetes: KubernetesVersion) -> bool {
    Retirement::of(object).is_some_and(|retirement| retirement.reached("removed", kubernetes).is_some())
}

pub fn api_problem(catalog: &Catalog, object: &Object) -> Option<Problem> {
    let versions = catalog.versions(object.kind());
    if versions.iter().any(|schema| schema.custom) {
        return custom_api_problem(catalog, object);
    }
    let kubernetes = catalog.kubernetes();
    let is_served =
        kubernetes.serves(object.kind(), object.version()) || catalog.is_supplied(object.kind(), object.version());
    if let Some(retirement) = Retirement::of(object) {
        if !is_served && let Some(release) = retirement.reached("removed", kubernetes) {
            let text = format!("was removed in Kubernetes {release}; {}", retirement.advice());
            return Some(problem(Verdict::Refused, object, &text));
        }
        if let Some(release) = retirement.reached("deprecated", kubernetes) {
            let end = retirement.0.str_at(&["removed"]).map(|end| format!(", and goes in {end}")).unwrap_or_default();
            let text = format!("is deprecated since Kubernetes {release}{end}; {}", retirement.advice());
            return Some(problem(Verdict::Doubtful, object, &text));
        }
    }
    if is_served { None } else { unserved_problem(catalog, object) }
}

fn problem(verdict: Verdict, object: &Object, text: &str) -> Problem {
    let text = format!("is `{}`, whose {} {text}", object.api_version(), object.kind().kind);
    Problem::new(verdict, Path::of(&["apiVersion"]), text)
}

fn custom_api_problem(catalog: &Catalog, object: &Object) -> Option<Problem> {
    // The schema that was supplied last is from the CRD that wins.
    let served = &catalog.versions(object.kind()).last()?.definition.as_ref()?.served;
    if !served.is_empty() && !served.iter().any(|version| version == object.version()) {
        let served = served.iter().map(|version| api_version(&object.kind().group, version));
        return Some(problem(
            Verdict::Refused,
            object,
            &format!("the CRD does not serve; use {}", listed(served, 3, "or")),
        ));
    }
    let warning = catalog.of(object)?.definition.as_ref()?.deprecation.as_ref()?;
    let deprecation = problem(Verdict::Doubtful, object, "the CRD marks as deprecated");
    Some(if warning.is_empty() { deprecation } else { deprecation.help(warning.as_str()) })
}

/// Kubernetes' own groups are known whole, and the group of a CRD has a dot. Any other kind may well be served.
fn unserved_problem(catalog: &Catalog, object: &Object) -> Option<Problem> {
    let kind = object.kind();
    if !catalog.is_built_in_group(&kind.group) && kind.group.contains('.') {
        return None;
    }
    let kubernetes = catalog.kubernetes();
    let text = format!("is `{}`, in which Kubernetes {kubernetes} serves no `{}`", object.api_version(), kind.kind);
    // A cluster can switch such versions on, and an aggregated API can have any group.
    let is_optional = object.version().contains("alpha") || object.version().contains("beta");
    let verdict = if is_optional { Verdict::Doubtful } else { Verdict::Refused };
    Some(Problem::new(verdict, Path::of(&["apiVersion"]), text).help(help_for_unserved(catalog, object)))
}

fn help_for_unserved(catalog: &Catalog, object: &Object) -> String {
    let kind = object.kind();
    if let Some(first) = KubernetesVersion::ALL.into_iter().find(|version| version.serves(kind, object.version())) {
        return format!("it is served since {first}");
    }
    let built_in = || catalog.all().filter(|schema| !schema.custom);
    let near = nearest(&kind.kind, built_in().map(|schema| schema.kind.kind.as_str()));
    match built_in().filter(|schema| Some(schema.kind.kind.as_str()) == near).last() {
        Some(schema) => {
            format!("did you mean `{}` in `{}`?", schema.kind.kind, api_version(&schema.kind.group, &schema.version))
        }
        None => "if the cluster serves it, pass its schemas with `--schemas`".into(),
    }
}
