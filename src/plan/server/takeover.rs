//! What another deployer keeps when kmolt takes an object over from it: whatever `kubectl apply` would not remove and
//! may be the only copy.

use super::fields::Fields;
use super::owner::Owner;
use crate::object::{Object, Value, marks};

/// Helm adds these to what a chart renders. They stay Helm's, so that their absence from a manifest is no change.
const HELM_MARKS: [[&str; 3]; 3] = [
    ["metadata", "labels", "app.kubernetes.io/managed-by"],
    ["metadata", "annotations", "meta.helm.sh/release-name"],
    ["metadata", "annotations", "meta.helm.sh/release-namespace"],
];

/// The section and the name of each key of a Secret or a ConfigMap.
pub fn data_keys(object: &Object) -> Vec<[&str; 2]> {
    let mut keys = Vec::new();
    if object.kind().is("", "Secret") || object.kind().is("", "ConfigMap") {
        for section in ["data", "binaryData"] {
            keys.extend(object.value().entries_at(&[section]).iter().map(|(key, _)| [section, key.as_str()]));
        }
    }
    keys
}

pub fn last_applied(live: &Object) -> Option<Value> {
    serde_json::from_str(live.annotation(marks::LAST_APPLIED)?).ok()
}

/// Whether `owner` may have made `live` from a backup. No manifest has a creation time, so an apply of one was of a dump.
pub fn has_restored(owner: &Owner, live: &Object) -> bool {
    let is_dump = |applied: Value| applied.str_at(&["metadata", "creationTimestamp"]).is_some();
    owner.is_restore() || (owner.manager() == "kubectl-client-side-apply" && last_applied(live).is_some_and(is_dump))
}

pub fn was_applied_by_kmolt(live: &Object) -> bool {
    [marks::OWNER, marks::RECREATED_FOR, marks::IDENTITY].iter().any(|mark| live.mark(mark).is_some())
}

/// Takes the fields that stay its own out of `owner`. `body` is what kmolt applies.
pub fn take_kept_fields(owner: &mut Owner, live: &Object, body: &Value) -> Fields {
    let mut kept = Fields::default();
    if owner.manager() == "helm" {
        for mark in &HELM_MARKS {
            kept.add(owner.fields.take(mark));
        }
    }
    let is_restore = has_restored(owner, live);
    let applied = if is_restore && !owner.is_restore() { None } else { last_applied(live) };
    for place @ [section, key] in data_keys(live) {
        let is_applied_server_side = owner.is_apply_by("kubectl") && owner.fields.at(&place).is_some();
        let was_applied =
            is_applied_server_side || applied.as_ref().is_some_and(|applied| applied.at(&place).is_some());
        if owner.has_key(section, key) && body.at(&place).is_none() && !was_applied {
            owner.fields.take(&place);
            owner.fields.take(&["stringData", key]);
            kept.add(Fields::only(&place));
        }
    }
    if is_restore {
        for place in restorable_places(live) {
            if body.at(&place).is_none() && applied.as_ref().is_none_or(|applied| applied.at(&place).is_none()) {
                kept.add(owner.fields.take(&place));
            }
        }
    }
    kept
}

/// Who has the `kept` fields after the takeover. What showed that an apply of kubectl's had not set them is gone by
/// then, so under its name they would be taken over the next time.
pub fn keeper(owner: &Owner, live: &Object, kept: Fields) -> Owner {
    let is_apply = owner.is_apply_by("kubectl") || (has_restored(owner, live) && !owner.is_restore());
    if is_apply { owner.with_fields(kept).made_anonymous() } else { owner.with_fields(kept) }
}

/// Where other writers may have had fields before the object was backed up.
fn restorable_places(live: &Object) -> Vec<Vec<&str>> {
    let mut places =
        vec![vec!["spec", "replicas"], vec!["metadata", "ownerReferences"], vec!["metadata", "finalizers"]];
    // Without a sign of an earlier life, its labels and annotations came from a manifest.
    if !was_applied_by_kmolt(live) {
        return places;
    }
    for section in ["labels", "annotations"] {
        let keys = live.value().entries_at(&["metadata", section]).iter().map(|(key, _)| key.as_str());
        places.extend(keys.filter(|key| !marks::is_bookkeeping(key)).map(|key| vec!["metadata", section, key]));
    }
    places
}
