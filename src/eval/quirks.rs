//! What the server does to built-in objects that no fact can say.

use crate::object::{GroupKind, Value, value};

/// Fields whose updates the server discards without a word.
const KEPT: [(&str, &str, &[&str]); 2] =
    [("certificates.k8s.io", "CertificateSigningRequest", &["spec"]), ("", "Namespace", &["spec"])];
const POD_SPECS: [&[&str]; 4] = [
    &["spec"],
    &["template", "spec"],
    &["spec", "template", "spec"],
    &["spec", "jobTemplate", "spec", "template", "spec"],
];
const TOLERATED: [&str; 2] = ["node.kubernetes.io/not-ready", "node.kubernetes.io/unreachable"];

pub fn apply(kind: &GroupKind, object: &mut Value, old: Option<&Value>) {
    for (.., field) in KEPT.iter().filter(|(group, name, _)| kind.is(group, name)) {
        old.and_then(|old| old.at(field)).into_iter().for_each(|kept| object.set_at(field, kept.clone()));
    }
    if ["", "apps", "batch"].contains(&kind.group.as_str()) {
        POD_SPECS.iter().for_each(|place| follow_account_name(object, place));
    }
    if kind.is("", "Pod") && object.get("spec").is_some() {
        tolerate_lost_nodes(object);
    }
}

/// The deprecated `serviceAccount` is overwritten with `serviceAccountName`, where a default could only fill it.
fn follow_account_name(object: &mut Value, pod_spec: &[&str]) {
    let both = object.at(pod_spec).and_then(|spec| spec.get("serviceAccount").zip(spec.get("serviceAccountName")));
    if let Some(name) = both.filter(|(old, name)| old != name).map(|(_, name)| name.clone()) {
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
