//! The labels and annotations that kmolt reads and writes. They are stored in clusters, so none may be renamed.

use super::{Path, Text, Value};

pub const PREFIX: &str = "kmolt.dev/";

/// Label: the hash in a revision's name.
pub const REVISION: &str = "kmolt.dev/revision";
/// Annotation: the name that a revision stands for.
pub const REVISION_OF: &str = "kmolt.dev/revision-of";
pub const UNREFERENCED_SINCE: &str = "kmolt.dev/unreferenced-since";
pub const RECREATED_FOR: &str = "kmolt.dev/recreated-for";
/// Annotation on a source: the name of the revision that its users were last moved to.
pub const CURRENT: &str = "kmolt.dev/current";
/// Label: who may prune the object.
pub const OWNER: &str = "kmolt.dev/owner";
/// Label on Jobs that `run` starts.
pub const RULE: &str = "kmolt.dev/rule";
/// Annotation prefix: since when the expression of a `when` has held.
pub const SINCE_PREFIX: &str = "kmolt.dev/since.";
/// Annotation prefix: the episode for which a `when` has started its Job.
pub const RAN_PREFIX: &str = "kmolt.dev/ran.";

/// Annotation: the kind, namespace and name of the object that the owner's or the revision's marks were written on.
pub const IDENTITY: &str = "kmolt.dev/identity";
/// Annotation: when a revision was chosen to take over from another.
pub const CHOSEN_AT: &str = "kmolt.dev/chosen-at";
/// Annotation: the edition of the projects' facts that a revision's users were moved by. See `plan/rotation/upgrade.rs`.
pub const FACTS_EDITION: &str = "kmolt.dev/facts-edition";
/// Annotation: the `managedFields` of what a new object has inherited, until they have been given back.
pub const INHERITED: &str = "kmolt.dev/inherited";
/// Annotation on a rendered revision: its manifest had a keep mark before `render` added those of its own.
pub const KEEP: &str = "kmolt.dev/keep";
/// Label on the record of a recreation: a hash of the key of the object that is recreated.
pub const RECREATION: &str = "kmolt.dev/recreation";

/// Annotation prefix: the checksum of an object whose change restarts its users. See `plan/restart`.
pub const CHECKSUM_PREFIX: &str = "kmolt.dev/checksum.";

// People write these three.
pub const SOURCE: &str = "kmolt.dev/source";
pub const PAUSED: &str = "kmolt.dev/paused";
pub const ALLOW_DELETE: &str = "kmolt.dev/allow-delete";

/// The label that has `kmolt` on its reports and records.
pub const MANAGED_BY: [&str; 3] = ["metadata", "labels", "app.kubernetes.io/managed-by"];

pub const LAST_APPLIED: &str = "kubectl.kubernetes.io/last-applied-configuration";

/// Labels and annotations that come and go without the object having changed.
pub const BOOKKEEPING: [&str; 13] = [
    REVISION,
    REVISION_OF,
    UNREFERENCED_SINCE,
    RECREATED_FOR,
    CURRENT,
    OWNER,
    RULE,
    IDENTITY,
    CHOSEN_AT,
    FACTS_EDITION,
    INHERITED,
    KEEP,
    LAST_APPLIED,
];
pub const BOOKKEEPING_PREFIXES: [&str; 3] = [SINCE_PREFIX, RAN_PREFIX, CHECKSUM_PREFIX];

/// The fields of `metadata` that only the server writes.
pub const SERVER_SET: [&str; 8] = [
    "creationTimestamp",
    "deletionGracePeriodSeconds",
    "deletionTimestamp",
    "generation",
    "managedFields",
    "resourceVersion",
    "selfLink",
    "uid",
];

/// How much of the plain name is in a revision's.
pub const NAME_PREFIX_LENGTH: usize = 52;

/// FROZEN: any change to a name would roll every user's machines.
pub fn revision_name(name: &str, hash: &str) -> Text {
    let prefix: String = name.chars().take(NAME_PREFIX_LENGTH).collect();
    format!("{}-{hash}", prefix.trim_end_matches(['.', '-'])).into()
}

pub fn is_bookkeeping(key: &str) -> bool {
    BOOKKEEPING.contains(&key) || BOOKKEEPING_PREFIXES.iter().any(|prefix| key.starts_with(prefix))
}

/// Where the mark `key` lives.
pub fn place(key: &str) -> [&str; 3] {
    let is_label = [REVISION, OWNER, RULE, SOURCE, RECREATION].contains(&key);
    ["metadata", if is_label { "labels" } else { "annotations" }, key]
}

pub fn path(key: &str) -> Path {
    Path::of(&place(key))
}

/// Keeps the labels and annotations whose keys `keep` accepts.
pub fn retain(object: &mut Value, keep: impl Fn(&str) -> bool) {
    for section in [["metadata", "labels"], ["metadata", "annotations"]] {
        let entries = object.entries_at(&section);
        if entries.iter().all(|(key, _)| keep(key)) {
            continue;
        }
        let kept: Value = entries.iter().filter(|(key, _)| keep(key)).cloned().collect();
        if kept.is_empty_collection() {
            object.remove_at(&section);
        } else {
            object.set_at(&section, kept);
        }
    }
}

/// The object as a manifest would hold it: without `status` and what the server sets in `metadata`.
pub fn without_server_fields(object: &Value) -> Value {
    let mut manifest = object.clone();
    manifest.remove_at(&["status"]);
    for field in SERVER_SET {
        manifest.remove_at(&["metadata", field]);
    }
    manifest
}

/// The part of an object in which a difference counts as a change.
pub fn content(object: &Value) -> Value {
    let mut content = without_server_fields(object);
    content.remove_at(&["apiVersion"]);
    retain(&mut content, |key| !is_bookkeeping(key));
    for section in [["metadata", "labels"], ["metadata", "annotations"]] {
        if content.entries_at(&section).is_empty() {
            content.remove_at(&section);
        }
    }
    content
}
