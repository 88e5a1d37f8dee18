//! The `Bundle` type, from which its CRD is generated. It is stored in clusters, so fields are only ever added.

use kube::{CustomResource, CustomResourceExt};
use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde::{Deserialize, Serialize};

use crate::cluster::Resource;
use crate::object::{GroupKind, Key, Value, canonical, value};

pub const GROUP: &str = "kmolt.dev";

pub fn resource() -> Resource {
    Resource {
        kind: GroupKind::new(GROUP, "Bundle"),
        version: "v1alpha1".into(),
        plural: "bundles".into(),
        namespaced: true,
        has_status: true,
        is_stored: true,
    }
}

/// The value of the owner label on a Bundle's objects. It is stored, so it may not change.
pub fn owner_of(bundle: &Key) -> String {
    format!("bundle-{}", canonical::short_hash(&format!("{}/{}", bundle.namespace, bundle.name)))
}

/// Objects that kmolt keeps applied, rotating and recreating them as its rules say.
#[derive(CustomResource, Clone, Debug, Default, Deserialize, Serialize, JsonSchema)]
#[kube(group = "kmolt.dev", version = "v1alpha1", kind = "Bundle", namespaced, status = "BundleStatus")]
#[kube(doc = "Objects that kmolt keeps applied, rotating and recreating them as its rules say.")]
#[kube(printcolumn = r#"{"name": "Phase", "type": "string", "jsonPath": ".status.phase"}"#)]
#[kube(
    printcolumn = r#"{"name": "Ready", "type": "string", "jsonPath": ".status.conditions[?(@.type==\"Ready\")].status"}"#
)]
#[kube(
    printcolumn = r#"{"name": "Message", "type": "string", "jsonPath": ".status.conditions[?(@.type==\"Ready\")].message"}"#
)]
#[kube(printcolumn = r#"{"name": "Age", "type": "date", "jsonPath": ".metadata.creationTimestamp"}"#)]
#[serde(rename_all = "camelCase")]
pub struct BundleSpec {
    /// The ServiceAccount of this namespace as which the objects are read and written.
    #[schemars(length(min = 1, max = 253), regex(pattern = r"^[a-z0-9]([-.a-z0-9]*[a-z0-9])?$"))]
    pub service_account_name: String,
    /// The desired objects. Secrets are not allowed.
    #[schemars(schema_with = "any_objects")]
    pub objects: Vec<Value>,
    /// What becomes of the objects when the Bundle is deleted.
    #[serde(default)]
    pub deletion_policy: DeletionPolicy,
}

fn any_objects(_: &mut SchemaGenerator) -> Schema {
    json_schema!({"type": "array", "x-kubernetes-list-type": "atomic", "items": {"type": "object", "x-kubernetes-preserve-unknown-fields": true}})
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Deserialize, Serialize, JsonSchema)]
pub enum DeletionPolicy {
    #[default]
    Orphan,
    Delete,
}

#[derive(Clone, Copy, Debug, PartialEq, Deserialize, Serialize, JsonSchema)]
pub enum Phase {
    Deploying,
    Deployed,
    Denied,
    Failed,
}

#[derive(Clone, Debug, Default, PartialEq, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct BundleStatus {
    /// The generation that the rest of the status is about.
    pub observed_generation: Option<i64>,
    pub phase: Option<Phase>,
    /// What has been applied, with the old revisions that are yet to be collected.
    #[serde(default)]
    pub inventory: Vec<InventoryEntry>,
    /// Ready, Reconciling and Stalled, as kstatus reads them.
    #[serde(default)]
    pub conditions: Vec<Condition>,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct InventoryEntry {
    pub group: String,
    pub kind: String,
    pub namespace: String,
    pub name: String,
    /// For a Job with a TTL: the content that it has been started with, so that it is not started again.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub started_with: Option<String>,
}

impl InventoryEntry {
    pub fn new(key: &Key, started_with: Option<String>) -> InventoryEntry {
        InventoryEntry {
            group: key.kind.group.to_string(),
            kind: key.kind.kind.to_string(),
            namespace: key.namespace.to_string(),
            name: key.name.to_string(),
            started_with,
        }
    }

    pub fn key(&self) -> Key {
        Key::new(GroupKind::new(&self.group, &self.kind), &self.namespace, &self.name)
    }
}

#[derive(Clone, Debug, PartialEq, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Condition {
    #[serde(rename = "type")]
    pub name: String,
    pub status: String,
    pub reason: String,
    pub message: String,
    pub last_transition_time: String,
    pub observed_generation: Option<i64>,
}

pub fn definition() -> Value {
    let mut crd = value!(Bundle::crd());
    let mut version = crd.items_at(&["spec", "versions"]).first().cloned().unwrap_or_default();
    // kstatus takes an object with no status for ready. This one says that it has not been looked at.
    version
        .set_at(&["schema", "openAPIV3Schema", "properties", "status", "default"], value!({"observedGeneration": -1}));
    crd.set_at(&["spec", "versions"], vec![version]);
    crd
}
