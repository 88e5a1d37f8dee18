//! What Helm adds to the objects of a chart.

use super::identity::Object;
use super::marks;
use super::value::Value;

pub const HOOK: &str = "helm.sh/hook";
pub const HOOK_DELETE_POLICY: &str = "helm.sh/hook-delete-policy";
pub const RESOURCE_POLICY: &str = "helm.sh/resource-policy";
/// Helm 4 puts it on what it sends to a post-renderer, and takes it off again.
const TEMPLATE_FILE: &str = "postrenderer.helm.sh/postrender-filename";

pub fn is_hook(object: &Object) -> bool {
    object.annotation(HOOK).is_some()
}

/// Whether it is a hook that runs before the release's own objects are applied.
pub fn is_pre_hook(object: &Object) -> bool {
    let is_early = |event: &str| matches!(event.trim(), "pre-install" | "pre-upgrade" | "pre-rollback");
    object.annotation(HOOK).is_some_and(|events| events.split(',').any(is_early))
}

pub fn is_upgrade_hook(object: &Object) -> bool {
    let is_of_upgrade = |event: &str| matches!(event.trim(), "pre-upgrade" | "post-upgrade");
    object.annotation(HOOK).is_some_and(|events| events.split(',').any(is_of_upgrade))
}

/// Whether it is a hook that only `helm test` runs.
pub fn is_test(object: &Object) -> bool {
    object.annotation(HOOK).is_some_and(|events| events.split(',').all(|event| event.trim().starts_with("test")))
}

pub fn is_kept(object: &Object) -> bool {
    object.annotation(RESOURCE_POLICY).is_some_and(|policy| policy.trim().eq_ignore_ascii_case("keep"))
}

/// Whether `helm template --include-crds` has printed it from a chart's `crds/`.
pub fn is_from_crds_folder(object: &Object) -> bool {
    let source = object.origin().and_then(|origin| origin.document.helm_source());
    object.kind().is_crd() && source.is_some_and(|source| source.contains("/crds/") && !source.contains("/templates/"))
}

pub fn is_sent_by_helm_4(object: &Object) -> bool {
    object.annotation(TEMPLATE_FILE).is_some()
}

pub fn is_from_chart(object: &Object) -> bool {
    is_sent_by_helm_4(object) || object.origin().is_some_and(|origin| origin.document.helm_source().is_some())
}

/// Whether the two differ at most in the template that they come from, and in when Helm applies them.
pub fn are_copies(a: &Object, b: &Object) -> bool {
    let content = |object: &Object| {
        let mut value: Value = object.value().clone();
        marks::retain(&mut value, |key| !key.starts_with(HOOK) && key != TEMPLATE_FILE);
        value
    };
    content(a) == content(b)
}
