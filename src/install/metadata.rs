//! The names and labels of what is installed.

use k8s_openapi::apimachinery::pkg::apis::meta::v1::ObjectMeta;

use crate::object::{Object, Value, marks};

pub use crate::plan::deletion::{INSTALL_NAMESPACE as NAMESPACE, INSTALL_OWNER as OWNER};

/// The name of the ServiceAccount, the Deployment and the roles.
pub const NAME: &str = "kmolt";

/// The label that has `NAME` on every installed object and on the evaluator's Pods.
pub const NAME_LABEL: &str = "app.kubernetes.io/name";

pub fn cluster_scoped(name: &str) -> ObjectMeta {
    ObjectMeta { name: Some(name.into()), ..Default::default() }
}

pub fn in_own_namespace(name: &str) -> ObjectMeta {
    ObjectMeta { namespace: Some(NAMESPACE.into()), ..cluster_scoped(name) }
}

/// `value` with the labels of an installed object.
pub fn marked(mut value: Value) -> Object {
    value.set_at(&["metadata", "labels", NAME_LABEL], NAME);
    value.set_at(&marks::place(marks::OWNER), OWNER);
    Object::new(value.without_nulls(), None)
}
