//! What the revisions of a source are made from.

use super::naming::as_revision;
use super::revisions::rotating_rule;
use crate::ir::Rule;
use crate::object::{Object, marks};
use crate::plan::model::Context;
use crate::plan::server::body_of;

/// What deployers put on the objects that they track. On a revision it would get that pruned.
const TRACKING_PREFIXES: [&str; 8] = [
    "app.kubernetes.io/managed-by",
    "app.kubernetes.io/instance",
    "applyset.kubernetes.io/",
    "argocd.argoproj.io/",
    "kapp.k14s.io/",
    "meta.helm.sh/",
    "helm.sh/",
    "config.k8s.io/owning-inventory",
];

fn is_tracking(key: &str) -> bool {
    TRACKING_PREFIXES.iter().any(|prefix| key.starts_with(prefix)) || key.contains("toolkit.fluxcd.io/")
}

/// The content that the revisions of `source` are made from. Labels that `rule` selects by stay.
pub fn content_of_source(rule: &Rule, source: &Object) -> Object {
    body_of(source).edited(|value| {
        let is_selected_by = |key: &str| rule.selection.labels.0.iter().any(|requirement| requirement.key == key);
        marks::retain(value, |key| {
            (!key.starts_with("kmolt.dev/") && (!is_tracking(key) || is_selected_by(key))) || key == marks::ALLOW_DELETE
        });
        for field in ["ownerReferences", "finalizers", "generateName"] {
            value.remove_at(&["metadata", field]);
        }
    })
}

/// The rule that rotates `source`, and the revision that its content names.
pub fn revision_of_source<'c>(context: Context<'c>, source: &Object) -> Option<(&'c Rule, Object)> {
    let rule = rotating_rule(context, source).ok()??;
    Some((rule, as_revision(rule, &content_of_source(rule, source))))
}
