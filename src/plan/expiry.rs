//! Jobs that their TTL removes. That one is absent does not mean that it has yet to run.

use crate::object::{Object, Value, canonical, value};
use crate::schema::stored::stored_form;
use crate::schema::{Catalog, KubernetesVersion};

pub fn expires(manifest: &Object) -> bool {
    manifest.kind().is("batch", "Job")
        && manifest.value().at(&["spec", "ttlSecondsAfterFinished"]).is_some_and(|ttl| !ttl.is_null())
}

/// Names the work that `manifest` starts, if it is such a Job: its pod template, however that is spelled.
/// Bundles store this, so it may not change, nor depend on a cluster's schemas.
pub fn fingerprint(manifest: &Object) -> Option<String> {
    expires(manifest).then(|| {
        let stored = stored_form(manifest.value(), Catalog::new(KubernetesVersion::NEWEST).shape_of(manifest), true);
        canonical::hash(&value!([
            manifest.namespace(),
            manifest.name(),
            stored.at(&["spec", "template"]).map(without_empty_maps)
        ]))
    })
}

/// The schemas default some fields to `{}`, and newer ones may do so for more.
fn without_empty_maps(value: &Value) -> Value {
    match value {
        Value::Map(map) => map
            .iter()
            .map(|(key, member)| (key.clone(), without_empty_maps(member)))
            .filter(|(_, member)| *member != Value::empty_map())
            .collect(),
        Value::List(items) => items.iter().map(without_empty_maps).collect(),
        other => other.clone(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_fingerprint_is_frozen_and_blind_to_spelling() {
        let stored =
            r#"["ci","migrate",{"spec":{"containers":[{"name":"main","resources":{"limits":{"memory":"1Gi"}}}]}}]"#;
        for (memory, environment, ttl) in [("1Gi", value!(null), 0), ("1024Mi", value!([]), 300)] {
            let container = value!({"name": "main", "env": environment, "resources": {"limits": {"memory": memory}}});
            let spec = value!({"ttlSecondsAfterFinished": ttl, "template": {"spec": {"containers": [container]}}});
            let job = value!({"apiVersion": "batch/v1", "kind": "Job", "metadata": {"name": "migrate", "namespace": "ci"}, "spec": spec});
            assert_eq!(fingerprint(&Object::new(job, None)), Some(canonical::short_hash(stored)));
        }
    }
}
