//! Finds what `install` made, and whether users have put anything in it since.

use super::metadata::{NAME, NAME_LABEL, NAMESPACE, OWNER};
use crate::cluster::{Api, ClusterError, Discovery, Listing, Resource};
use crate::object::{GroupKind, Object, marks};
use crate::runtime::{bundle, report_resources};
use crate::schema::{Catalog, KubernetesVersion};
use crate::wording::counted;

/// In the order of removal: what acts on others first, and what holds others last.
const KINDS: [&str; 15] = [
    "MutatingWebhookConfiguration",
    "ValidatingAdmissionPolicyBinding",
    "ValidatingAdmissionPolicy",
    "Deployment",
    "ClusterRoleBinding",
    "RoleBinding",
    "ClusterRole",
    "Role",
    "PodDisruptionBudget",
    "Service",
    "ConfigMap",
    "Secret",
    "ServiceAccount",
    "CustomResourceDefinition",
    "Namespace",
];

#[derive(Default)]
pub struct Removal {
    /// In order.
    pub deletions: Vec<(Resource, Object)>,
    /// What stays, and why.
    pub kept: Vec<String>,
}

fn is_report(kind: &GroupKind) -> bool {
    report_resources().any(|(group, _)| kind.group == group)
}

/// Whether it is a Lease or a report that an evaluator wrote.
fn is_evaluators(object: &Object) -> bool {
    let has_our_name = object.name() == NAME || object.name().starts_with("kmolt-");
    let is_our_report = is_report(object.kind()) && object.label("app.kubernetes.io/managed-by") == Some(NAME);
    has_our_name && (object.kind().kind == "Lease" || is_our_report)
}

/// Whether an object in kmolt's namespace is a user's.
fn is_foreign(object: &Object) -> bool {
    let is_automatic = matches!(
        (object.kind().kind.as_str(), object.name()),
        ("Event", _) | ("ServiceAccount", "default") | ("ConfigMap", "kube-root-ca.crt")
    );
    let has_owner = !object.value().items_at(&["metadata", "ownerReferences"]).is_empty();
    let is_our_dependent = has_owner && object.label(NAME_LABEL) == Some(NAME);
    !(is_automatic || is_our_dependent || is_evaluators(object) || object.mark(marks::OWNER) == Some(OWNER))
}

pub async fn find_installed(api: &Api) -> Result<Removal, ClusterError> {
    let discovery = Discovery::of_all_groups(api).await?;
    // It only tells built-in kinds from custom ones of the same name, for which any version will do.
    let built_in = Catalog::new(KubernetesVersion::NEWEST);
    let resources = discovery.kinds().into_iter().filter_map(|kind| discovery.stored(kind, &built_in)).collect();
    let search = Search { api, discovery: &discovery, resources };

    let mut removal = Removal::default();
    let ours = Listing { labels: format!("{}={OWNER}", marks::OWNER), ..Listing::default() };
    for kind in KINDS {
        let is_meant =
            |resource: &Resource| resource.kind.kind == kind && !built_in.versions(&resource.kind).is_empty();
        let Some(&resource) = search.resources.iter().find(|resource| is_meant(resource)) else { continue };
        for object in api.list(resource, &ours).await?.into_iter().filter(|object| !object.is_terminating()) {
            match search.reason_to_keep(&object).await? {
                Some(reason) => removal.kept.push(format!("{} stays: {reason}", object.key())),
                None => removal.deletions.push((resource.clone(), object)),
            }
        }
    }
    // What the evaluator wrote goes once it has lost its rights, and before its namespace does.
    let namespace = removal.deletions.iter().position(|(resource, _)| resource.kind.is("", "Namespace"));
    let position = namespace.unwrap_or(removal.deletions.len());
    for resource in &search.resources {
        let written = search.written_by_evaluator(resource).await?;
        removal.deletions.splice(position..position, written.into_iter().map(|object| ((*resource).clone(), object)));
    }
    Ok(removal)
}

struct Search<'s> {
    api: &'s Api,
    discovery: &'s Discovery,
    /// Every kind that is served, at one version.
    resources: Vec<&'s Resource>,
}

impl Search<'_> {
    async fn written_by_evaluator(&self, resource: &Resource) -> Result<Vec<Object>, ClusterError> {
        let listing = if resource.kind.is("coordination.k8s.io", "Lease") {
            Listing::within(Some(NAMESPACE))
        } else if is_report(&resource.kind) {
            Listing { name: Some(NAME.into()), ..Listing::default() }
        } else {
            return Ok(Vec::new());
        };
        let mut objects = self.api.list(resource, &listing).await?;
        objects.retain(is_evaluators);
        Ok(objects)
    }

    async fn reason_to_keep(&self, object: &Object) -> Result<Option<String>, ClusterError> {
        if object.kind().is_crd() {
            self.reason_to_keep_crd().await
        } else if object.kind().is("", "Namespace") {
            self.reason_to_keep_namespace(object.name()).await
        } else {
            Ok(None)
        }
    }

    async fn reason_to_keep_crd(&self) -> Result<Option<String>, ClusterError> {
        let bundles = self.api.list(&bundle::resource(), &Listing::default()).await?;
        if bundles.is_empty() {
            return Ok(None);
        }
        let advice = "to delete one that has `deletionPolicy: Delete`, first remove its finalizer";
        Ok(Some(format!("deleting it would delete {}; {advice}", counted(bundles.len(), "Bundle"))))
    }

    async fn reason_to_keep_namespace(&self, namespace: &str) -> Result<Option<String>, ClusterError> {
        if let Some(group) = self.discovery.failed.keys().next() {
            return Ok(Some(format!("the API group `{group}` does not answer, and may have objects in it")));
        }
        for resource in self.resources.iter().filter(|resource| resource.namespaced) {
            let objects = self.api.list(resource, &Listing::within(Some(namespace))).await?;
            if let Some(foreign) = objects.into_iter().find(is_foreign) {
                return Ok(Some(format!("it holds {}, which `install` did not make", foreign.key())));
            }
        }
        Ok(None)
    }
}
