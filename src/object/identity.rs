//! Objects, and the keys that tell them apart.

use std::cmp::Ordering;
use std::fmt;
use std::sync::Arc;

use jiff::Timestamp;

use super::origin::{Origin, Place};
use super::{Path, Text, Value, canonical, marks, text};

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct GroupKind {
    pub group: Text,
    pub kind: Text,
}

impl Ord for GroupKind {
    fn cmp(&self, other: &GroupKind) -> Ordering {
        text::compare(&self.group, &other.group).then_with(|| text::compare(&self.kind, &other.kind))
    }
}

impl PartialOrd for GroupKind {
    fn partial_cmp(&self, other: &GroupKind) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl GroupKind {
    pub fn new(group: &str, kind: &str) -> GroupKind {
        GroupKind { group: group.into(), kind: kind.into() }
    }

    pub fn is(&self, group: &str, kind: &str) -> bool {
        self.kind == kind && self.group == group
    }

    pub fn crd() -> GroupKind {
        GroupKind::new("apiextensions.k8s.io", "CustomResourceDefinition")
    }

    pub fn is_crd(&self) -> bool {
        self.is("apiextensions.k8s.io", "CustomResourceDefinition")
    }
}

impl fmt::Display for GroupKind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&api_version(&self.group, &self.kind))
    }
}

/// The identity of an object, whatever version it is read at. A cluster-scoped one has an empty namespace.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Key {
    pub kind: GroupKind,
    pub namespace: Text,
    pub name: Text,
}

impl Key {
    pub fn new(kind: GroupKind, namespace: &str, name: &str) -> Key {
        Key { kind, namespace: namespace.into(), name: name.into() }
    }

    /// The name and the namespace.
    pub fn address(&self) -> (&str, &str) {
        (&self.name, &self.namespace)
    }

    /// As it is stored in `kmolt.dev/identity`. It leaves out the UID, which a restore changes, and the group, since
    /// one object can be served in two.
    pub fn identity(&self) -> String {
        format!("{}/{}/{}", self.kind.kind, self.namespace, self.name)
    }

    pub fn named(&self, name: &str) -> Key {
        Key::new(self.kind.clone(), &self.namespace, name)
    }
}

impl fmt::Display for Key {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let slash = if self.namespace.is_empty() { "" } else { "/" };
        write!(f, "{} {}{slash}{}", self.kind.kind, self.namespace, self.name)
    }
}

/// The group and the version.
pub fn split_api_version(api_version: &str) -> (&str, &str) {
    api_version.split_once('/').unwrap_or(("", api_version))
}

pub fn api_version(group: &str, version: &str) -> String {
    if group.is_empty() { version.into() } else { format!("{group}/{version}") }
}

#[derive(Debug)]
struct Parts {
    key: Key,
    value: Value,
    origin: Option<Origin>,
    /// Most objects have none, and a plan asks each for many.
    has_marks: bool,
}

/// A Kubernetes object. Clones share it.
#[derive(Clone, Debug)]
pub struct Object(Arc<Parts>);

impl Object {
    pub fn new(value: Value, origin: Option<Origin>) -> Object {
        let text = |field| value.str_at(&[field]).unwrap_or_default();
        let kind = GroupKind::new(split_api_version(text("apiVersion")).0, text("kind"));
        let metadata = value.get("metadata").unwrap_or(&Value::Null);
        let name = metadata.str_at(&["name"]).filter(|name| !name.is_empty());
        let name = name.or_else(|| metadata.str_at(&["generateName"])).unwrap_or_default();
        let key = Key::new(kind, metadata.str_at(&["namespace"]).unwrap_or_default(), name);
        let mut keyed = metadata.entries_at(&["labels"]).iter().chain(metadata.entries_at(&["annotations"]));
        let has_marks = keyed.any(|(key, _)| key.starts_with(marks::PREFIX));
        Object(Arc::new(Parts { key, value, origin, has_marks }))
    }

    /// Another value from the same place.
    pub fn with_value(&self, value: Value) -> Object {
        if value.is_shared_with(self.value()) { self.clone() } else { Object::new(value, self.0.origin.clone()) }
    }

    pub fn edited(&self, edit: impl FnOnce(&mut Value)) -> Object {
        let mut value = self.0.value.clone();
        edit(&mut value);
        self.with_value(value)
    }

    pub fn renamed(&self, name: &str) -> Object {
        if self.name() == name { self.clone() } else { self.edited(|value| value.set_at(&["metadata", "name"], name)) }
    }

    pub fn value(&self) -> &Value {
        &self.0.value
    }

    pub fn key(&self) -> &Key {
        &self.0.key
    }

    pub fn kind(&self) -> &GroupKind {
        &self.0.key.kind
    }

    pub fn name(&self) -> &str {
        &self.0.key.name
    }

    pub fn namespace(&self) -> &str {
        &self.0.key.namespace
    }

    pub fn api_version(&self) -> &str {
        self.value().str_at(&["apiVersion"]).unwrap_or_default()
    }

    pub fn version(&self) -> &str {
        split_api_version(self.api_version()).1
    }

    fn metadata(&self, field: &str) -> Option<&str> {
        self.value().str_at(&["metadata", field]).filter(|text| !text.is_empty())
    }

    /// Only an object that came from a server has one.
    pub fn uid(&self) -> Option<&str> {
        self.metadata("uid")
    }

    pub fn resource_version(&self) -> Option<&str> {
        self.metadata("resourceVersion")
    }

    pub fn generation(&self) -> Option<i64> {
        self.value().at(&["metadata", "generation"])?.as_int()
    }

    /// The entry of `status.conditions` that has this type and status.
    pub fn condition(&self, name: &str, status: &str) -> Option<&Value> {
        let fits = |entry: &&Value| entry.str_at(&["type"]) == Some(name) && entry.str_at(&["status"]) == Some(status);
        self.value().items_at(&["status", "conditions"]).iter().find(fits)
    }

    pub fn is_terminating(&self) -> bool {
        self.metadata("deletionTimestamp").is_some()
    }

    /// Whether the server makes up the name, so that every apply is a new object.
    pub fn has_generated_name(&self) -> bool {
        self.metadata("name").is_none()
    }

    pub fn has_controller(&self) -> bool {
        self.value().items_at(&["metadata", "ownerReferences"]).iter().any(|owner| owner.is_true_at(&["controller"]))
    }

    /// The UID of each owner, with the key that it has if it is namespaced.
    pub fn owners(&self) -> impl Iterator<Item = (&str, Key)> {
        self.value().items_at(&["metadata", "ownerReferences"]).iter().map(|owner| {
            let text = |field| owner.str_at(&[field]).unwrap_or_default();
            let kind = GroupKind::new(split_api_version(text("apiVersion")).0, text("kind"));
            (text("uid"), Key::new(kind, self.namespace(), text("name")))
        })
    }

    /// The kind that this CRD defines.
    pub fn defined_kind(&self) -> GroupKind {
        let text = |keys: &[&str]| self.value().str_at(keys).unwrap_or_default();
        GroupKind::new(text(&["spec", "group"]), text(&["spec", "names", "kind"]))
    }

    pub fn label(&self, key: &str) -> Option<&str> {
        self.value().str_at(&["metadata", "labels", key])
    }

    pub fn annotation(&self, key: &str) -> Option<&str> {
        self.value().str_at(&["metadata", "annotations", key])
    }

    pub fn mark(&self, key: &str) -> Option<&str> {
        if !self.0.has_marks && key.starts_with(marks::PREFIX) {
            return None;
        }
        self.value().str_at(&marks::place(key))
    }

    pub fn is_source(&self) -> bool {
        self.mark(marks::SOURCE) == Some("true")
    }

    pub fn is_paused(&self) -> bool {
        self.0.has_marks && [self.annotation(marks::PAUSED), self.label(marks::PAUSED)].contains(&Some("true"))
    }

    /// The name that this object is a revision of. It has to carry both marks, and be called what they say: a copy under
    /// another name, such as Cluster API makes of a template, is no revision.
    pub fn revision_of(&self) -> Option<&str> {
        let hash = self.mark(marks::REVISION)?;
        let plain = self.mark(marks::REVISION_OF)?;
        // Rule tests have revisions with made-up marks.
        let is_made_up = self.uid().is_none() && !canonical::is_short_hash(hash);
        let has_its_name = self.name() == plain || self.name() == marks::revision_name(plain, hash) || is_made_up;
        (has_its_name && !self.is_source()).then_some(plain)
    }

    /// Whether it is a revision with a name that kmolt gave it, which nobody writes by hand.
    pub fn is_named_by_kmolt(&self) -> bool {
        self.revision_of().is_some_and(|plain| plain != self.name())
    }

    pub fn is_deletion_allowed(&self) -> bool {
        self.annotation(marks::ALLOW_DELETE) == Some("true")
    }

    pub fn created_at(&self) -> Option<Timestamp> {
        self.metadata("creationTimestamp")?.parse().ok()
    }

    pub fn origin(&self) -> Option<&Origin> {
        self.0.origin.as_ref()
    }

    pub fn locate(&self, path: &Path) -> Option<Place> {
        self.0.origin.as_ref().map(|origin| origin.locate(&path.by_position(self.value())))
    }
}
