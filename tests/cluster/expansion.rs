//! `expand claims` enlarges every claim of a StatefulSet, or writes nothing.

use serde_json::{Value, json};

use crate::lab::Lab;
use crate::objects::{claim, stateful_set};
use crate::support::plane::Plane;
use crate::support::{eventually, merged, text};

const RULES: &str = "rule disks for apps/StatefulSet { expand claims }";

fn set_of(lab: &Lab<'_>, size: &str) -> Value {
    let mut set = merged(&stateful_set(size), json!({"spec": {"replicas": null}}));
    set["spec"]["volumeClaimTemplates"][0]["spec"]["storageClassName"] = lab.namespace.as_str().into();
    set
}

/// A bound claim. `class` is made too, and allows expansion if it is the lab's own.
fn bind(lab: &Lab<'_>, name: &str, class: &str) {
    let volume = format!("{}-{name}", lab.namespace);
    lab.put(&json!({"apiVersion": "storage.k8s.io/v1", "kind": "StorageClass", "metadata": {"name": class}, "provisioner": "example.com/none", "allowVolumeExpansion": class == lab.namespace}));
    lab.put(&json!({"apiVersion": "v1", "kind": "PersistentVolume", "metadata": {"name": volume},
"spec": {"accessModes": ["ReadWriteOnce"], "capacity": {"storage": "1Gi"}, "storageClassName": class, "csi": {"driver": "none.example.com", "volumeHandle": volume}}}));
    lab.put(&merged(
        &claim("ReadWriteOnce"),
        json!({"metadata": {"name": name}, "spec": {"storageClassName": class, "volumeName": volume}}),
    ));
    eventually("the claim is bound", || {
        lab.get(&format!("persistentvolumeclaims/{name}"))["status"]["phase"] == "Bound"
    });
}

fn sizes(lab: &Lab<'_>) -> Vec<String> {
    lab.list("persistentvolumeclaims")
        .iter()
        .map(|claim| text(&claim["spec"]["resources"]["requests"]["storage"]))
        .collect()
}

/// A StatefulSet with one Pod, the claim of a scaled-down ordinal, and one that only looks like its own.
fn prepared(lab: Lab<'_>) -> Lab<'_> {
    for name in ["data-db-0", "data-db-3", "data-db-backup"] {
        bind(&lab, name, &lab.namespace);
    }
    lab.apply(&[set_of(&lab, "1Gi")]);
    eventually("its Pod is there", || lab.get("statefulsets/db")["status"]["replicas"] == 1);
    lab
}

#[test]
fn a_kill_at_any_request_leaves_no_claim_small() {
    let lab = prepared(Lab::new(RULES));
    let pod = lab.uid("pods/db-0");
    let claims = ["0", "3"].map(|ordinal| lab.uid(&format!("persistentvolumeclaims/data-db-{ordinal}")));
    for request in 0.. {
        let size = format!("{}Gi", request + 2);
        let desired = [set_of(&lab, &size)];
        let was_killed = lab.with_kill_after(request, || {
            lab.try_apply("--yes", &desired);
        });
        lab.apply(&desired);
        assert_eq!(sizes(&lab), [&size, &size, "1Gi"], "request {request}");
        assert_eq!(
            lab.get("statefulsets/db")["spec"]["volumeClaimTemplates"][0]["spec"]["resources"]["requests"]["storage"],
            size
        );
        assert_eq!(lab.apply(&desired), [""; 0]);
        if !was_killed {
            break;
        }
    }
    assert_eq!(lab.uid("pods/db-0"), pod);
    assert_eq!(["0", "3"].map(|ordinal| lab.uid(&format!("persistentvolumeclaims/data-db-{ordinal}"))), claims);
}

#[test]
fn nothing_is_written_unless_every_claim_can_grow() {
    let lab = prepared(Lab::new(RULES));
    bind(&lab, "data-db-7", &format!("{}-fixed", lab.namespace));
    let set = lab.uid("statefulsets/db");
    lab.try_apply("--yes", &[set_of(&lab, "500Mi")]).exits(1).says("a claim cannot shrink");
    let beside = json!({"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "beside"}});
    for flags in ["--yes", "--yes --skip-dry-run"] {
        let refused = lab
            .try_apply(flags, &[set_of(&lab, "2Gi"), beside.clone()])
            .says("did not pass a dry run")
            .says("data-db-7");
        assert_ne!(refused.code, 0);
    }
    assert_eq!(sizes(&lab), ["1Gi"; 4]);
    assert_eq!(lab.names("configmaps"), [""; 0]);

    lab.account("blind", json!([{"apiGroups": ["apps", "coordination.k8s.io"], "resources": ["*"], "verbs": ["*"]}]));
    lab.act_as(&lab.namespace, "blind");
    lab.try_apply("--yes", &[set_of(&lab, "2Gi")]).exits(1).says("its claims cannot be listed");
    assert_eq!(lab.uid("statefulsets/db"), set);
}

#[test]
fn a_claim_that_an_expansion_missed_is_named() {
    let lab = prepared(Lab::new(RULES));
    let desired = [set_of(&lab, "2Gi")];
    lab.apply(&desired);
    bind(&lab, "data-db-7", &lab.namespace);
    lab.try_apply("--yes", &desired).exits(0).says("already asks for 2Gi, which is more than in `data-db-7`");
}

#[test]
fn a_rule_for_pods_without_an_owner_does_not_stop_the_orphaning() {
    let plane = Plane::start().and_controllers();
    let lab = prepared(Lab::on(&plane, RULES));
    let pod = lab.uid("pods/db-0");
    lab.folder.write("rules.molt", format!("import \"std/safe-changes\"\nimport \"std/workloads\"\n{RULES}\nwaive workload-resources for apps/StatefulSet because \"it is old\""));
    lab.install_policies("");
    lab.apply(&[set_of(&lab, "2Gi")]);
    eventually("the Pod is adopted", || {
        lab.get("pods/db-0")["metadata"]["ownerReferences"][0]["uid"] == lab.uid("statefulsets/db")
    });
    assert_eq!(lab.uid("pods/db-0"), pod);
}
