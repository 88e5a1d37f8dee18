//! Where the objects of a kind are served.

use k8s_openapi::apiextensions_apiserver::pkg::apis::apiextensions::v1::CustomResourceDefinition;
use k8s_openapi::{ClusterResourceScope, NamespaceResourceScope};
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use serde::de::DeserializeOwned;

use super::error::ClusterError;
use crate::object::{GroupKind, Key, Object, Text, Value, api_version};

/// A name from a manifest stays one segment of a URL, whatever is in it.
const ESCAPED_IN_SEGMENT: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'.').remove(b'_');

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Resource {
    pub kind: GroupKind,
    pub version: Text,
    pub plural: Text,
    pub namespaced: bool,
    pub has_status: bool,
    /// It can be listed, watched and deleted.
    pub is_stored: bool,
}

pub trait BuiltInScope {
    const IS_NAMESPACED: bool;
}

impl BuiltInScope for NamespaceResourceScope {
    const IS_NAMESPACED: bool = true;
}

impl BuiltInScope for ClusterResourceScope {
    const IS_NAMESPACED: bool = false;
}

impl Resource {
    /// A built-in kind, whose place is fixed.
    pub fn of<K: k8s_openapi::Resource<Scope: BuiltInScope>>() -> Resource {
        Resource {
            kind: GroupKind::new(K::GROUP, K::KIND),
            version: K::VERSION.into(),
            plural: K::URL_PATH_SEGMENT.into(),
            namespaced: K::Scope::IS_NAMESPACED,
            has_status: false,
            is_stored: true,
        }
    }

    pub fn crds() -> Resource {
        Resource::of::<CustomResourceDefinition>()
    }

    pub fn key(&self, namespace: &str, name: &str) -> Key {
        Key::new(self.kind.clone(), namespace, name)
    }

    /// The key of the CRD that defines this kind, if one does.
    pub fn definition(&self) -> Key {
        Key::new(GroupKind::crd(), "", &format!("{}.{}", self.plural, self.kind.group))
    }

    pub fn url_of(&self, object: &Object) -> String {
        self.url(object.namespace(), object.name())
    }

    /// Either part may be empty.
    pub fn url(&self, namespace: &str, name: &str) -> String {
        let segment = |text| utf8_percent_encode(text, ESCAPED_IN_SEGMENT);
        let mut url = group_url(&self.kind.group, &self.version);
        if self.namespaced && !namespace.is_empty() {
            url += &format!("/namespaces/{}", segment(namespace));
        }
        url += &format!("/{}", self.plural);
        if name.is_empty() { url } else { format!("{url}/{}", segment(name)) }
    }

    /// An item of a list, which comes without its type.
    pub fn typed(&self, mut item: Value) -> Object {
        item.set_at(&["apiVersion"], api_version(&self.kind.group, &self.version));
        item.set_at(&["kind"], self.kind.kind.clone());
        Object::new(item, None)
    }
}

pub fn group_url(group: &str, version: &str) -> String {
    if group.is_empty() { format!("/api/{version}") } else { format!("/apis/{group}/{version}") }
}

#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Listing {
    /// `None` is every namespace.
    pub namespace: Option<String>,
    pub labels: String,
    pub name: Option<String>,
    pub is_metadata_only: bool,
}

impl Listing {
    pub fn within(namespace: Option<&str>) -> Listing {
        Listing { namespace: namespace.map(str::to_owned), ..Listing::default() }
    }

    pub fn url(&self, resource: &Resource, more: &[(&str, &str)]) -> String {
        let name = self.name.as_ref().map(|name| format!("metadata.name={name}")).unwrap_or_default();
        with_query(
            resource.url(self.namespace.as_deref().unwrap_or_default(), ""),
            &[&[("labelSelector", self.labels.as_str()), ("fieldSelector", &name)], more].concat(),
        )
    }
}

pub(super) fn with_query(url: String, parameters: &[(&str, &str)]) -> String {
    let query = form_urlencoded::Serializer::new(String::new())
        .extend_pairs(parameters.iter().filter(|(_, value)| !value.is_empty()))
        .finish();
    if query.is_empty() { url } else { format!("{url}?{query}") }
}

/// Something that the server sent, as a Rust type.
pub fn decode<T: DeserializeOwned>(value: &Value) -> Result<T, ClusterError> {
    serde_json::from_value(serde_json::json!(value))
        .map_err(|error| ClusterError::other(format!("the server's reply cannot be read: {error}")))
}
