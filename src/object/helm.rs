//! What Helm adds to the objects of a chart.

use super::identity::Object;
use super::marks;
use super::value::Value;

const HOOK: &str = "helm.sh/hook";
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

pub fn is_sent_by_helm_4(object: &Object) -> bool {
    object.annotation(TEMPLATE_FILE).is_some()
}

pub fn is_from_chart(object: &Object) -> bool {
    is_sent_by_helm_4(object) || object.origin().is_some_and(|origin| origin.document.has_comment("# Source: "))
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
