use std::fmt;

use serde::de::DeserializeOwned;
use serde::{Serialize, Serializer};

use super::error::Error;
use crate::failure::Failure;
use crate::object;

/// A Kubernetes object. It serializes as its manifest, and displays as its kind, namespace and name.
#[derive(Clone)]
pub struct Object(object::Object);

impl Object {
    pub(super) fn of(object: &object::Object) -> Object {
        Object(object.clone())
    }

    pub fn api_version(&self) -> &str {
        self.0.api_version()
    }

    pub fn kind(&self) -> &str {
        &self.0.kind().kind
    }

    /// `None` for a cluster-scoped object.
    pub fn namespace(&self) -> Option<&str> {
        Some(self.0.namespace()).filter(|namespace| !namespace.is_empty())
    }

    pub fn name(&self) -> &str {
        self.0.name()
    }

    /// The object as a Rust type, such as one of `k8s-openapi` or a `serde_json::Value`.
    pub fn parse<T: DeserializeOwned>(&self) -> Result<T, Error> {
        serde_json::to_value(self)
            .and_then(serde_json::from_value)
            .map_err(|error| Error::new(Failure::new(format!("{self} does not fit the type: {error}"))))
    }
}

impl Serialize for Object {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        self.0.value().serialize(serializer)
    }
}

impl fmt::Display for Object {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.key().fmt(f)
    }
}

/// Only the identity, since the object may be a Secret.
impl fmt::Debug for Object {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Object({self})")
    }
}
