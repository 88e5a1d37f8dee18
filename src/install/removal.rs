//! Finds what `install` made, and what its evaluator has written since.

use super::metadata::{NAME, NAMESPACE, OWNER};
use crate::cluster::{Api, ClusterError, Discovery, Listing, Resource};
use crate::object::{Object, marks};
use crate::plan::deletion::is_written_by_evaluator;
use crate::runtime::report_resources;
use crate::schema::Catalog;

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

/// In the order of removal. Whether each may be deleted is for the deletion gate to say.
pub async fn find_installed(api: &Api, discovery: &Discovery, catalog: &Catalog) -> Result<Vec<Object>, ClusterError> {
    let resources: Vec<&Resource> =
        discovery.kinds().into_iter().filter_map(|kind| discovery.stored(kind, catalog)).collect();
    let ours = Listing { labels: format!("{}={OWNER}", marks::OWNER), ..Listing::default() };
    let mut installed = Vec::new();
    for kind in KINDS {
        // What the evaluator wrote goes once it has lost its rights, and before its namespace does.
        if kind == "Namespace" {
            for resource in &resources {
                installed.extend(written_by_evaluator(api, resource).await?);
            }
        }
        for resource in resources
            .iter()
            .filter(|resource| resource.kind.kind == kind && catalog.is_built_in_group(&resource.kind.group))
        {
            installed.extend(api.list(resource, &ours).await?);
        }
    }
    installed.retain(|object| !object.is_terminating());
    Ok(installed)
}

async fn written_by_evaluator(api: &Api, resource: &Resource) -> Result<Vec<Object>, ClusterError> {
    let listing = if resource.kind.is("coordination.k8s.io", "Lease") {
        Listing::within(Some(NAMESPACE))
    } else if report_resources().any(|(group, _)| resource.kind.group == group) {
        Listing { name: Some(NAME.into()), ..Listing::default() }
    } else {
        return Ok(Vec::new());
    };
    let mut objects = api.list(resource, &listing).await?;
    objects.retain(is_written_by_evaluator);
    Ok(objects)
}
