//! The record of a recreation: what has to outlive the old object, kept in the cluster until the new one exists.
//!
//! It is a stored format, so fields are only ever added. `cluster/recreate.rs` describes the protocol.

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use jiff::{SignedDuration, Timestamp};
use serde::{Deserialize, Serialize};

use crate::object::{GroupKind, Key, Object, Path, Segment, Text, Value, canonical, marks, split_api_version, value};

/// The annotation of a Lease, and the key of a ConfigMap or a Secret, that holds the record as JSON.
const ANNOTATION: &str = "kmolt.dev/record";
const DATA_KEY: &str = "record.json";
/// Where the records of cluster-scoped objects are.
const CLUSTER_NAMESPACE: &str = "kube-system";
/// A delete follows its record at once, so whoever wrote an older one has given up.
const DELETE_DEADLINE: SignedDuration = SignedDuration::from_mins(10);

/// The fields that an object has from its predecessor rather than from its manifest.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Inheritance {
    /// The object, cut down to those fields.
    pub values: Value,
    /// The `managedFields` entries that say whose they are.
    pub managers: Vec<Value>,
}

impl Inheritance {
    pub fn is_empty(&self) -> bool {
        self.managers.is_empty()
    }

    fn has_data(&self) -> bool {
        self.values.get("data").is_some() || self.values.get("binaryData").is_some()
    }
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Record {
    api_version: Text,
    kind: Text,
    namespace: Text,
    name: Text,
    /// These two are the preconditions of the delete.
    uid: Text,
    resource_version: Text,
    /// The replacement's `kmolt.dev/recreated-for`.
    recreated_for: Text,
    pub inherited: Inheritance,
    /// The labels of the Pods that the delete leaves for the new object to adopt.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub orphaned_labels: Option<Value>,
    /// Of several records of one object, the delete that went through was that of the highest.
    #[serde(skip)]
    pub sequence: u64,
}

/// Where a recorded recreation stands.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Progress {
    /// The old object is as it was, and may be deleted at any moment.
    Announced,
    /// The old object is gone or going, and there is no new one.
    Pending,
    /// The delete can no longer happen, or there is a new object that has what it should.
    Over,
    /// Someone else made the new object, without what it was to inherit.
    Bypassed,
}

/// The value of the label by which the records of `key` are found.
pub fn label_of(key: &Key) -> String {
    canonical::short_hash(&format!("{}\n{}\n{}", key.kind, key.namespace, key.name))
}

/// The namespace of the records of `key`.
pub fn namespace_of(key: &Key) -> &str {
    if key.namespace.is_empty() { CLUSTER_NAMESPACE } else { &key.namespace }
}

/// The kinds that a record of an object of `kind` may be stored as.
pub fn stored_kinds(kind: &GroupKind) -> Vec<GroupKind> {
    let lease = GroupKind::new("coordination.k8s.io", "Lease");
    if kind.is("", "Secret") || kind.is("", "ConfigMap") { vec![lease, kind.clone()] } else { vec![lease] }
}

impl Record {
    pub fn new(live: &Object, recreated_for: &str, inherited: Inheritance) -> Record {
        Record {
            api_version: live.api_version().into(),
            kind: live.kind().kind.clone(),
            namespace: live.namespace().into(),
            name: live.name().into(),
            uid: live.uid().unwrap_or_default().into(),
            resource_version: live.resource_version().unwrap_or_default().into(),
            recreated_for: recreated_for.into(),
            inherited,
            orphaned_labels: None,
            sequence: 0,
        }
    }

    /// The same, for the old object as an earlier step has left it.
    pub fn at_version_of(&self, live: &Object) -> Record {
        Record { resource_version: live.resource_version().unwrap_or_default().into(), ..self.clone() }
    }

    pub fn with_orphaned_labels(self, orphaned_labels: Option<Value>) -> Record {
        Record { orphaned_labels, ..self }
    }

    /// The object that is recreated.
    pub fn subject(&self) -> Key {
        Key::new(GroupKind::new(split_api_version(&self.api_version).0, &self.kind), &self.namespace, &self.name)
    }

    /// The object to create. A Lease is small and sets off no controller; data stays in the kind that held it.
    pub fn to_object(&self, owner: Option<&str>) -> Object {
        let subject = self.subject();
        let json = value!(self).to_string();
        let mut object = if subject.kind.is("", "Secret") && !self.inherited.is_empty() {
            value!({"apiVersion": "v1", "kind": "Secret", "immutable": true, "data": {DATA_KEY: STANDARD.encode(json)}})
        } else if subject.kind.is("", "ConfigMap") && self.inherited.has_data() {
            value!({"apiVersion": "v1", "kind": "ConfigMap", "immutable": true, "data": {DATA_KEY: json}})
        } else {
            value!({"apiVersion": "coordination.k8s.io/v1", "kind": "Lease", "metadata": {"annotations": {ANNOTATION: json}}})
        };
        object.set_at(&["metadata", "generateName"], "kmolt-recreation-");
        object.set_at(&["metadata", "namespace"], namespace_of(&subject));
        object.set_at(&marks::MANAGED_BY, "kmolt");
        object.set_at(&marks::place(marks::RECREATION), label_of(&subject));
        if let Some(owner) = owner {
            object.set_at(&marks::place(marks::OWNER), owner);
        }
        Object::new(object, None)
    }

    /// `None` if `stored` cannot be read as a record.
    pub fn of_object(stored: &Object) -> Option<Record> {
        let data = stored.value().str_at(&["data", DATA_KEY]);
        let mut record: Record = match stored.kind().kind.as_str() {
            "Secret" => serde_json::from_slice(&STANDARD.decode(data?).ok()?).ok()?,
            "ConfigMap" => serde_json::from_str(data?).ok()?,
            _ => serde_json::from_str(stored.annotation(ANNOTATION)?).ok()?,
        };
        // A record that was restored into another cluster has a resourceVersion in it that means nothing there.
        let versions = [Some(record.resource_version.as_str()), stored.resource_version()];
        record.sequence = versions.into_iter().filter_map(|version| version?.parse().ok()).min().unwrap_or(0);
        // Whoever may write Leases must not be able to put data into a Secret with one.
        let expected = record.to_object(None);
        (expected.kind() == stored.kind() && expected.namespace() == stored.namespace()).then_some(record)
    }

    /// `stored` holds this record, and `live` is what has the subject's name now.
    pub fn progress(&self, stored: &Object, live: Option<&Object>, now: Timestamp) -> Progress {
        let Some(live) = live else { return Progress::Pending };
        if live.uid() == Some(&self.uid) {
            let is_recent = stored.created_at().is_some_and(|created| now.duration_since(created) < DELETE_DEADLINE);
            if live.is_terminating() {
                Progress::Pending
            } else if live.resource_version() == Some(&self.resource_version) && is_recent {
                Progress::Announced
            } else {
                Progress::Over
            }
        } else if self.is_inherited_by(live) {
            Progress::Over
        } else if live.is_terminating() {
            Progress::Pending
        } else {
            Progress::Bypassed
        }
    }

    /// kmolt marks every replacement that it makes, and makes it from the latest record. An object from a backup is
    /// judged by its values.
    fn is_inherited_by(&self, live: &Object) -> bool {
        let mut managers = live.value().items_at(&["metadata", "managedFields"]).iter();
        let is_by_kmolt = managers.any(|entry| entry.str_at(&["manager"]) == Some("kmolt"));
        let is_replacement =
            live.mark(marks::RECREATED_FOR).is_some_and(|mark| mark == self.recreated_for || is_by_kmolt);
        is_replacement || self.lacking_in(live).is_empty()
    }

    /// The inherited fields that `live` does not have as they were.
    pub fn lacking_in(&self, live: &Object) -> Vec<Path> {
        let mut lacking = Vec::new();
        find_lacking(live.value(), &self.inherited.values, &Path::default(), &mut lacking);
        lacking
    }
}

fn find_lacking(whole: &Value, part: &Value, at: &Path, lacking: &mut Vec<Path>) {
    match part {
        Value::Null => {}
        Value::Map(members) => {
            for (key, member) in members.iter() {
                let place = at.join(&[Segment::field(key)]);
                find_lacking(whole.get(key).unwrap_or(&Value::Null), member, &place, lacking);
            }
        }
        _ if whole == part => {}
        _ => lacking.push(at.clone()),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn object(kind: &str, metadata: Value) -> Object {
        Object::new(value!({"apiVersion": "v1", "kind": kind, "metadata": metadata}), None)
            .edited(|value| value.set_at(&["metadata", "namespace"], "shop"))
            .renamed("db")
    }

    fn record(kind: &str) -> Record {
        let inherited = Inheritance {
            values: value!({"data": {"key": "c2VzYW1l"}}),
            managers: vec![value!({"manager": "operator"})],
        };
        Record::new(&object(kind, value!({"uid": "1", "resourceVersion": "7"})), "abc", inherited)
    }

    #[test]
    fn the_stored_form_is_pinned() {
        let json = r#"{"apiVersion":"v1","inherited":{"managers":[{"manager":"operator"}],"values":{"data":{"key":"c2VzYW1l"}}},"kind":"ConfigMap","name":"db","namespace":"shop","recreatedFor":"abc","resourceVersion":"7","uid":"1"}"#;
        let stored = record("ConfigMap").to_object(None);
        assert_eq!(stored.value().str_at(&["data", "record.json"]), Some(json));
        assert_eq!(stored.mark(marks::RECREATION), Some(canonical::short_hash("ConfigMap\nshop\ndb").as_str()));

        let orphaning = record("StatefulSet").with_orphaned_labels(Some(value!({"app": "db"})));
        assert_eq!(value!(orphaning).get("orphanedLabels"), Some(&value!({"app": "db"})));
    }

    #[test]
    fn a_secrets_values_go_into_a_secret_and_come_only_from_one() {
        let stored = record("Secret").to_object(None);
        assert!(stored.kind().is("", "Secret"));
        assert_eq!(Record::of_object(&stored).unwrap().inherited, record("Secret").inherited);

        let forged = record("Service").to_object(None).edited(|value| {
            value.set_at(&["metadata", "annotations", ANNOTATION], value!(record("Secret")).to_string());
        });
        assert!(Record::of_object(&forged).is_none());
    }

    #[test]
    fn progress_follows_the_live_object() {
        let record = record("ConfigMap");
        let stored = record
            .to_object(None)
            .edited(|value| value.set_at(&["metadata", "creationTimestamp"], "1970-01-01T00:00:00Z"));
        let after = |minutes, live: Object| {
            record.progress(&stored, Some(&live), Timestamp::UNIX_EPOCH + SignedDuration::from_mins(minutes))
        };
        let live = |metadata| object("ConfigMap", metadata);

        assert_eq!(record.progress(&stored, None, Timestamp::UNIX_EPOCH), Progress::Pending);
        assert_eq!(after(1, live(value!({"uid": "1", "resourceVersion": "7"}))), Progress::Announced);
        assert_eq!(after(11, live(value!({"uid": "1", "resourceVersion": "7"}))), Progress::Over);
        assert_eq!(after(1, live(value!({"uid": "1", "resourceVersion": "8"}))), Progress::Over);
        assert_eq!(after(11, live(value!({"uid": "1", "deletionTimestamp": "now"}))), Progress::Pending);
        assert_eq!(after(1, live(value!({"uid": "2", "annotations": {marks::RECREATED_FOR: "abc"}}))), Progress::Over);
        assert_eq!(after(1, live(value!({"uid": "2"}))), Progress::Bypassed);
        let restored = live(value!({"uid": "2"})).edited(|value| value.set_at(&["data", "key"], "c2VzYW1l"));
        assert_eq!(after(1, restored), Progress::Over);
    }
}
