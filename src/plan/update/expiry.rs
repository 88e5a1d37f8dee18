//! Jobs that their TTL removes. That one is absent does not mean that it has yet to run.
//!
//! A Bundle stores a fingerprint of each such Job that it has started. FROZEN: another result for the same manifest
//! would run the Job again. To change the method, add a version and go on accepting the earlier ones in [`matches`].

use std::collections::BTreeSet;

use super::released_fingerprint::released_fingerprint;
use crate::object::{Object, Quantity, Value, canonical, value};

const VERSION: &str = "v2:";

/// Fields of a pod template for which `false` or `0` is the same as leaving them out.
const ZERO_BY_DEFAULT: [&str; 13] = [
    "failureThreshold",
    "hostIPC",
    "hostNetwork",
    "hostPID",
    "hostPort",
    "initialDelaySeconds",
    "periodSeconds",
    "readOnly",
    "stdin",
    "stdinOnce",
    "successThreshold",
    "timeoutSeconds",
    "tty",
];
const RESOURCE_LISTS: [&str; 3] = ["limits", "requests", "overhead"];
const QUANTITY_FIELDS: [&str; 2] = ["sizeLimit", "divisor"];
/// Their keys are the user's, so nothing in them is a field.
const STRING_MAPS: [&str; 6] = ["labels", "annotations", "nodeSelector", "matchLabels", "volumeAttributes", "options"];

pub fn expires(manifest: &Object) -> bool {
    manifest.kind().is("batch", "Job")
        && manifest.value().at(&["spec", "ttlSecondsAfterFinished"]).is_some_and(|ttl| !ttl.is_null())
}

/// Names the work that `manifest` starts, if it is such a Job: its pod template, in any of the common spellings.
pub fn fingerprint(manifest: &Object) -> Option<String> {
    if !expires(manifest) {
        return None;
    }
    let template = manifest.value().at(&["spec", "template"]).map(normalized);
    Some(format!("{VERSION}{}", canonical::hash(&value!([manifest.namespace(), manifest.name(), template]))))
}

/// Whether `stored` is a fingerprint of `manifest`, by this release or an earlier one.
pub fn matches(manifest: &Object, stored: &str) -> bool {
    fingerprint(manifest).is_some_and(|current| current == stored || released_fingerprint(manifest) == stored)
}

/// Whether `manifest` is such a Job, and one of those that have been `started`.
pub fn is_among(manifest: &Object, started: &BTreeSet<String>) -> bool {
    expires(manifest) && started.iter().any(|stored| matches(manifest, stored))
}

fn normalized(value: &Value) -> Value {
    match value {
        Value::Map(map) => map
            .iter()
            .map(|(name, member)| (name.clone(), normalized_field(name, member)))
            .filter(|(name, member)| !is_default(name, member))
            .collect(),
        Value::List(items) => items.iter().map(normalized).collect(),
        other => other.clone(),
    }
}

fn normalized_field(name: &str, value: &Value) -> Value {
    if STRING_MAPS.contains(&name) {
        value.without_nulls()
    } else if RESOURCE_LISTS.contains(&name) {
        value
            .without_nulls()
            .entries_at(&[])
            .iter()
            .map(|(key, amount)| (key.clone(), in_thousandths(amount)))
            .collect()
    } else if QUANTITY_FIELDS.contains(&name) {
        in_thousandths(value)
    } else {
        normalized(value)
    }
}

/// One spelling for each amount that the server tells apart.
fn in_thousandths(value: &Value) -> Value {
    match Quantity::of_field(value) {
        Some(amount) => (amount.in_whole_thousandths().nanos() / 1_000_000).to_string().into(),
        None => value.clone(),
    }
}

fn is_default(name: &str, value: &Value) -> bool {
    match value {
        Value::Null => true,
        Value::Bool(false) | Value::Int(0) => ZERO_BY_DEFAULT.contains(&name),
        Value::String(text) => text.is_empty() || (name == "protocol" && text == "TCP"),
        other => other.is_empty_collection(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn job(container: Value) -> Object {
        let spec = value!({"ttlSecondsAfterFinished": 0, "template": {"spec": {"containers": [container]}}});
        let metadata = value!({"name": "migrate", "namespace": "ci"});
        Object::new(value!({"apiVersion": "batch/v1", "kind": "Job", "metadata": metadata, "spec": spec}), None)
    }

    fn spellings() -> [Object; 2] {
        let short =
            value!({"name": "main", "ports": [{"containerPort": 80}], "resources": {"limits": {"memory": "1Gi"}}});
        let long = value!({
            "name": "main", "env": [], "args": null, "workingDir": "", "tty": false,
            "ports": [{"containerPort": 80, "protocol": "TCP"}], "resources": {"limits": {"memory": "1024Mi"}},
        });
        [job(short), job(long)]
    }

    #[test]
    fn a_fingerprint_is_frozen_and_blind_to_spelling() {
        let container =
            r#"{"name":"main","ports":[{"containerPort":80}],"resources":{"limits":{"memory":"1073741824000"}}}"#;
        let hash = canonical::short_hash(&format!(r#"["ci","migrate",{{"spec":{{"containers":[{container}]}}}}]"#));
        for job in spellings() {
            assert_eq!(fingerprint(&job), Some(format!("v2:{hash}")));
        }
    }

    #[test]
    fn the_unversioned_fingerprint_is_still_accepted() {
        let container = r#"{"name":"main","ports":[{"containerPort":80,"protocol":"TCP"}],"resources":{"limits":{"memory":"1Gi"}}}"#;
        let hash = canonical::short_hash(&format!(r#"["ci","migrate",{{"spec":{{"containers":[{container}]}}}}]"#));
        for job in spellings() {
            assert!(matches(&job, &hash));
        }
        assert!(!matches(&job(value!({"name": "other"})), &hash));
    }

    #[test]
    fn a_zero_that_means_something_is_other_work() {
        let as_root = job(value!({"name": "main", "securityContext": {"runAsUser": 0}}));
        assert_ne!(fingerprint(&as_root), fingerprint(&job(value!({"name": "main"}))));
    }
}
