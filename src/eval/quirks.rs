//! What the server does to built-in objects that no fact can say.

use crate::object::{GroupKind, Value, value};

/// The groups and kinds whose `spec` the server keeps on an update, without an error.
const SPEC_IS_KEPT: [(&str, &str); 2] = [("certificates.k8s.io", "CertificateSigningRequest"), ("", "Namespace")];
const POD_SPECS: [&[&str]; 4] = [
    &["spec"],
    &["template", "spec"],
    &["spec", "template", "spec"],
    &["spec", "jobTemplate", "spec", "template", "spec"],
];
const TOLERATED: [&str; 2] = ["node.kubernetes.io/not-ready", "node.kubernetes.io/unreachable"];

pub fn apply(kind: &GroupKind, object: &mut Value, old: Option<&Value>) {
    if SPEC_IS_KEPT.iter().any(|(group, name)| kind.is(group, name))
        && let Some(spec) = old.and_then(|old| old.get("spec"))
    {
        object.set_at(&["spec"], spec.clone());
    }
    if ["", "apps", "batch"].contains(&kind.group.as_str()) {
        for pod_spec in POD_SPECS {
            follow_account_name(object, pod_spec);
        }
    }
    if kind.is("", "Pod") && object.get("spec").is_some() {
        tolerate_lost_nodes(object);
    }
}

/// The deprecated `serviceAccount` is overwritten with `serviceAccountName`, where a default could only fill it.
fn follow_account_name(object: &mut Value, pod_spec: &[&str]) {
    if let Some(spec) = object.at(pod_spec)
        && let Some(deprecated) = spec.get("serviceAccount")
        && let Some(name) = spec.get("serviceAccountName")
        && deprecated != name
    {
        let name = name.clone();
        object.set_at(&[pod_spec, &["serviceAccount"]].concat(), name);
    }
}

/// The DefaultTolerationSeconds admission plugin appends to a list, where a default can only fill an absent one.
fn tolerate_lost_nodes(pod: &mut Value) {
    let mut tolerations = pod.items_at(&["spec", "tolerations"]).to_vec();
    for key in TOLERATED {
        let covers = |toleration: &Value| {
            toleration.str_at(&["key"]).is_none_or(|own| own == key)
                && toleration.str_at(&["effect"]).is_none_or(|effect| effect == "NoExecute")
        };
        if !tolerations.iter().any(covers) {
            tolerations
                .push(value!({"key": key, "operator": "Exists", "effect": "NoExecute", "tolerationSeconds": 300}));
        }
    }
    pod.set_at(&["spec", "tolerations"], tolerations);
}
