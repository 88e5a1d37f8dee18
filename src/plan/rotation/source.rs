//! What the revisions of a source are made from.

use super::naming::as_revision;
use super::revisions::rotating_rule;
use crate::ir::Rule;
use crate::object::{Key, Object, Path, marks};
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

/// What the controllers that write Secrets and ConfigMaps find their own by, in order to overwrite or delete them.
const CONTROLLER_PREFIXES: [&str; 17] = [
    "reconcile.external-secrets.io/",
    "cert-manager.io/",
    "controller.cert-manager.io/",
    "trust.cert-manager.io/",
    "sealedsecrets.bitnami.com/",
    "generate.kyverno.io/",
    "objectset.rio.cattle.io/",
    "reflector.v1.k8s.emberstack.com/",
    "replicator.v1.mittwald.de/",
    "kubed.appscode.com/",
    "operator.1password.io/",
    "secrets.hashicorp.com/",
    "secrets-store.csi.k8s.io/",
    "cli-utils.sigs.k8s.io/",
    "client.lifecycle.config.k8s.io/",
    "configmanagement.gke.io/",
    "configsync.gke.io/",
];

fn is_deployers(key: &str) -> bool {
    TRACKING_PREFIXES.iter().any(|prefix| key.starts_with(prefix)) || key.contains("toolkit.fluxcd.io/")
}

fn is_controllers(key: &str) -> bool {
    CONTROLLER_PREFIXES.iter().any(|prefix| key.starts_with(prefix))
}

/// A label of `revision` by which someone else may take it for their own, and delete it.
pub fn tracking_label(revision: &Object) -> Option<&str> {
    let mut keys = revision.value().entries_at(&["metadata", "labels"]).iter().map(|(key, _)| key.as_str());
    keys.find(|key| is_deployers(key) || is_controllers(key))
}

/// The content that the revisions of `source` are made from. What `rule` selects by, or rotates on, has to stay.
pub fn content_of_source(rule: &Rule, source: &Object) -> Object {
    let is_selected_by = |key: &str| rule.selection.labels.0.iter().any(|requirement| requirement.key == key);
    let is_rotated_on = |key: &str| {
        let places = ["labels", "annotations"].map(|section| Path::of(&["metadata", section, key]));
        rule.rotate.iter().flat_map(|rotate| &rotate.paths).any(|path| places.iter().any(|place| path.covers(place)))
    };
    let is_kept = |key: &str| {
        if key.starts_with("kmolt.dev/") {
            return key == marks::ALLOW_DELETE;
        }
        is_selected_by(key) || !(is_deployers(key) || (is_controllers(key) && !is_rotated_on(key)))
    };
    body_of(source).edited(|value| {
        marks::retain(value, is_kept);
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

/// Whether `user` is moved to the revisions of the source at `key`. Users in other namespaces stay on the source, so
/// the ReferenceGrants that let them read it have to stay too.
pub fn follows_source(user: &Object, key: &Key) -> bool {
    user.namespace() == key.namespace && !user.kind().is("gateway.networking.k8s.io", "ReferenceGrant")
}
