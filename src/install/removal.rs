//! Finds what `install` made, and whether users have put anything in it since.

use super::{NAME, NAMESPACE, OWNER};
use crate::cluster::{Api, ApiError, Discovery, Listing, Resource};
use crate::object::{Object, marks};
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
    pub doomed: Vec<(Resource, Object)>,
    /// What stays, and why.
    pub kept: Vec<String>,
}

fn is_evaluators(object: &Object) -> bool {
    let is_report = report_resources().any(|(group, _)| object.kind().group == group);
    (object.name() == NAME || object.name().starts_with("kmolt-"))
        && (object.kind().kind == "Lease" || (is_report && object.label("app.kubernetes.io/managed-by") == Some(NAME)))
}

/// Whether an object in kmolt's namespace is a user's.
fn is_foreign(object: &Object) -> bool {
    let is_automatic = matches!(
        (object.kind().kind.as_str(), object.name()),
        ("Event", _) | ("ServiceAccount", "default") | ("ConfigMap", "kube-root-ca.crt")
    );
    let has_owner = !object.value().items_at(&["metadata", "ownerReferences"]).is_empty()
        && object.label("app.kubernetes.io/name") == Some(NAME);
    !(is_automatic || has_owner || is_evaluators(object) || object.mark(marks::OWNER) == Some(OWNER))
}

pub async fn find_installed(api: &Api) -> Result<Removal, ApiError> {
    let (discovery, catalog, mut removal) =
        (Discovery::load(api, None).await?, Catalog::new(KubernetesVersion::NEWEST), Removal::default());
    let resources: Vec<&Resource> =
        discovery.kinds().into_iter().filter_map(|kind| discovery.stored(kind, &catalog)).collect();
    let ours = Listing { labels: format!("{}={OWNER}", marks::OWNER), ..Listing::default() };
    for resource in KINDS.iter().filter_map(|kind| {
        resources.iter().find(|resource| resource.kind.kind == *kind && !catalog.versions(&resource.kind).is_empty())
    }) {
        for object in api.list(resource, &ours).await?.into_iter().filter(|object| !object.is_terminating()) {
            match reason_to_keep(api, &discovery, &resources, &object).await? {
                Some(reason) => removal.kept.push(format!("{} stays: {reason}", object.key())),
                None => removal.doomed.push(((*resource).clone(), object)),
            }
        }
    }
    // The evaluator's own leavings go once it has lost its rights, and before its namespace does.
    let position = removal
        .doomed
        .iter()
        .position(|(resource, _)| resource.kind.is("", "Namespace"))
        .unwrap_or(removal.doomed.len());
    for resource in resources {
        let listing = match resource.kind.is("coordination.k8s.io", "Lease") {
            true => Listing::within(Some(NAMESPACE)),
            false if report_resources().any(|(group, _)| resource.kind.group == group) => {
                Listing { name: Some(NAME.into()), ..Listing::default() }
            }
            false => continue,
        };
        let leavings = api
            .list(resource, &listing)
            .await?
            .into_iter()
            .filter(is_evaluators)
            .map(|object| (resource.clone(), object));
        removal.doomed.splice(position..position, leavings);
    }
    Ok(removal)
}

async fn reason_to_keep(
    api: &Api,
    discovery: &Discovery,
    resources: &[&Resource],
    object: &Object,
) -> Result<Option<String>, ApiError> {
    if object.kind().is_crd() {
        let bundles = api.list(&bundle::resource(), &Listing::default()).await?.len();
        return Ok((bundles > 0).then(|| format!("deleting it would delete {}; to delete one that has `deletionPolicy: Delete`, first remove its finalizer", counted(bundles, "Bundle"))));
    } else if !object.kind().is("", "Namespace") {
        return Ok(None);
    } else if let Some(group) = discovery.failed.keys().next() {
        return Ok(Some(format!("the API group `{group}` does not answer, and may have objects in it")));
    }
    for resource in resources.iter().filter(|resource| resource.namespaced) {
        if let Some(foreign) =
            api.list(resource, &Listing::within(Some(object.name()))).await?.into_iter().find(is_foreign)
        {
            return Ok(Some(format!("it holds {}, which `install` did not make", foreign.key())));
        }
    }
    Ok(None)
}
