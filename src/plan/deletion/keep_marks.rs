//! The labels and annotations by which people tell a deployer not to delete an object.

use crate::object::{Object, Value, argocd, helm, marks};

/// Each key, with the values that keep the object. Argo CD's is a list of options.
const KEEP_MARKS: [(&str, &[&str]); 9] = [
    (marks::KEEP, &["true"]),
    (helm::RESOURCE_POLICY, &["keep"]),
    (argocd::SYNC_OPTIONS, &["Prune=false", "Prune=confirm", "Delete=false", "Delete=confirm"]),
    ("kustomize.toolkit.fluxcd.io/prune", &["disabled"]),
    ("kustomize.toolkit.fluxcd.io/reconcile", &["disabled"]),
    ("kustomize.toolkit.fluxcd.io/ssa", &["Ignore"]),
    ("kapp.k14s.io/delete-strategy", &["orphan"]),
    ("cli-utils.sigs.k8s.io/on-remove", &["keep"]),
    ("client.lifecycle.config.k8s.io/deletion", &["detach"]),
];

/// What `render` puts on a revision, so that the deployer leaves its deletion to kmolt.
const RENDERED: [(&str, &str); 4] = [
    (helm::RESOURCE_POLICY, "keep"),
    ("kustomize.toolkit.fluxcd.io/prune", "disabled"),
    (argocd::SYNC_OPTIONS, "Prune=false"),
    ("argocd.argoproj.io/compare-options", "IgnoreExtraneous"),
];

pub fn keys() -> impl Iterator<Item = &'static str> {
    KEEP_MARKS.iter().map(|(key, _)| *key)
}

pub fn is_added_by_render(key: &str) -> bool {
    RENDERED.iter().any(|(added, _)| *added == key)
}

fn options(text: Option<&str>) -> impl Iterator<Item = &str> {
    text.unwrap_or_default().split(',').map(str::trim).filter(|option| !option.is_empty())
}

/// Flux reads its marks from labels too, and it and Helm ignore case.
pub fn has_mark(object: &Object, key: &str, value: &str) -> bool {
    options(object.annotation(key)).chain(options(object.label(key))).any(|option| option.eq_ignore_ascii_case(value))
}

/// The mark that keeps `object`, as `KEY: VALUE`.
pub fn keep_mark(object: &Object) -> Option<String> {
    let mut present =
        ["annotations", "labels"].into_iter().flat_map(|part| object.value().entries_at(&["metadata", part]));
    if !present.any(|(key, _)| keys().any(|known| known == key)) {
        return None;
    }
    let is_rendered = object.is_named_by_kmolt() && RENDERED.iter().all(|(key, value)| has_mark(object, key, value));
    let mut known = KEEP_MARKS.iter().flat_map(|(key, values)| values.iter().map(|value| (*key, *value)));
    let (key, value) =
        known.find(|mark| has_mark(object, mark.0, mark.1) && !(is_rendered && RENDERED.contains(mark)))?;
    Some(format!("{key}: {value}"))
}

/// `revision` with the marks that keep other deployers from pruning it. One that it had before goes on binding kmolt.
pub fn left_to_kmolt(revision: &Object) -> Object {
    revision.edited(|value| {
        if keep_mark(revision).is_some() {
            value.set_at(&marks::place(marks::KEEP), "true");
        }
        for (key, wanted) in RENDERED {
            set_option(value, key, wanted);
        }
    })
}

fn set_option(object: &mut Value, key: &str, wanted: &str) {
    let place = ["metadata", "annotations", key];
    let mut all = Vec::new();
    if key.starts_with("argocd.") {
        all.extend(
            options(object.str_at(&place)).filter(|option| option.split('=').next() != wanted.split('=').next()),
        );
    }
    all.push(wanted);
    object.set_at(&place, all.join(","));
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::object::value;

    fn revision(section: &str, key: &str, mark: &str) -> Object {
        let metadata = value!({"name": "a-0123456789", "labels": {marks::REVISION: "0123456789"}, "annotations": {marks::REVISION_OF: "a"}});
        Object::new(value!({"metadata": metadata}), None)
            .edited(|value| value.set_at(&["metadata", section, key], mark))
    }

    #[test]
    fn marks_are_read_as_their_deployers_read_them() {
        let mark = |section, key, value| keep_mark(&revision(section, key, value));
        assert_eq!(mark("annotations", "helm.sh/resource-policy", " Keep\n").unwrap(), "helm.sh/resource-policy: keep");
        assert!(mark("annotations", argocd::SYNC_OPTIONS, "Validate=false, Delete=false").is_some());
        assert!(mark("labels", "kustomize.toolkit.fluxcd.io/prune", "Disabled").is_some());
        assert!(mark("annotations", "kapp.k14s.io/delete-strategy", "orphan").is_some());
        assert_eq!(mark("annotations", argocd::SYNC_OPTIONS, "PruneLast=true,Prune=true"), None);
    }

    #[test]
    fn what_render_adds_does_not_bind_and_what_it_found_does() {
        assert_eq!(keep_mark(&left_to_kmolt(&revision("labels", "app", "web"))), None);
        assert!(keep_mark(&left_to_kmolt(&revision("annotations", "helm.sh/resource-policy", "keep"))).is_some());
        assert!(keep_mark(&left_to_kmolt(&revision("labels", "app", "web")).renamed("copy")).is_some());
    }
}
