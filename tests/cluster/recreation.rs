//! Recreating built-in kinds, and never deleting data.

use serde_json::json;

use crate::lab::Lab;
use crate::objects::{bundle, claim, crd, deployment, job, stateful_set};
use crate::support::proxy::Fault;
use crate::support::{eventually, merged};

const JOBS: &str = "rule jobs for batch/Job, Service { immutable fields else recreate }";

#[test]
fn a_job_with_a_new_image_is_recreated() {
    let lab = Lab::new(JOBS);
    lab.apply(&[job("migrate:1")]);
    eventually("it has a Pod", || lab.list("pods").len() == 1);
    assert_eq!(lab.apply(&[job("migrate:2")]), ["recreate Job"]);
    eventually("only the new Pod is there", || {
        lab.list("pods").iter().map(|pod| &pod["spec"]["containers"][0]["image"]).eq(["migrate:2"])
    });
    assert!(lab.apply(&[job("migrate:2")]).is_empty());
}

#[test]
fn an_invalid_replacement_deletes_nothing() {
    let lab = Lab::new(JOBS);
    lab.apply(&[job("migrate:1")]);
    let uid = lab.uid("jobs/migrate");
    for mistake in [json!({"restartPolicy": "Always"}), json!({"restartPolicies": "Never"})] {
        lab.try_apply(
            "--yes --validate=false",
            &[merged(&job("migrate:2"), json!({"spec": {"template": {"spec": mistake}}}))],
        )
        .exits(1)
        .says("nothing was deleted");
    }
    assert_eq!(lab.uid("jobs/migrate"), uid);
}

#[test]
fn the_old_objects_own_port_and_quota_do_not_stop_it() {
    let lab = Lab::new("rule services for Service { immutable spec.selector else recreate }");
    let service = |app: &str, port: u32| json!({"apiVersion": "v1", "kind": "Service", "metadata": {"name": "web"}, "spec": {"type": "NodePort", "selector": {"app": app}, "ports": [{"port": port, "nodePort": 30021}]}});
    lab.put(&json!({"apiVersion": "v1", "kind": "ResourceQuota", "metadata": {"name": "one"}, "spec": {"hard": {"services": "1"}}}));
    eventually("the quota is in force", || lab.get("resourcequotas/one")["status"]["used"]["services"] == "0");
    lab.apply(&[service("a", 80)]);
    eventually("the quota is used up", || lab.get("resourcequotas/one")["status"]["used"]["services"] == "1");
    lab.try_apply("--yes --validate=false", &[service("b", 99_999)]).exits(1).says("nothing was deleted");
    assert_eq!(lab.apply(&[service("b", 80)]), ["recreate Service"]);
}

#[test]
fn a_refused_replacement_brings_the_old_object_back() {
    let lab = Lab::new("rule configs for ConfigMap { immutable data else recreate }");
    lab.apply(&[crate::objects::config("old")]);
    lab.proxy.inject(|exchange| {
        if exchange.method == "PATCH" && !exchange.path.contains("dryRun") { Fault::Fail(403) } else { Fault::None }
    });
    lab.try_apply("--yes", &[crate::objects::config("new")]).exits(1).says("the old one was put back");
    assert_eq!(lab.get("configmaps/settings")["data"]["LEVEL"], "old");
    lab.try_apply("--yes", &[crate::objects::config("new")]).exits(1).says("already recreated for this content");
}

#[test]
fn a_stateful_set_keeps_its_pods_and_its_scale() {
    let lab =
        Lab::new("rule volumes for apps/StatefulSet { immutable spec.volumeClaimTemplates else recreate orphan }");
    lab.apply(&[stateful_set("1Gi")]);
    lab.patch("statefulsets/db/scale", json!({"spec": {"replicas": 3}}));
    eventually("it has three Pods", || lab.list("pods").len() == 3);
    let pods = || ["pods/db-0", "pods/db-1", "pods/db-2"].map(|pod| lab.uid(pod));
    let before = pods();
    let uid = lab.uid("statefulsets/db");
    assert_eq!(lab.apply(&[stateful_set("2Gi")]), ["recreate StatefulSet"]);
    assert_ne!(lab.uid("statefulsets/db"), uid);
    eventually("the Pods are adopted", || lab.get("statefulsets/db")["status"]["replicas"] == 3);
    assert!(lab.apply(&[stateful_set("2Gi")]).is_empty());
    assert_eq!((pods(), &lab.get("statefulsets/db")["spec"]["replicas"]), (before, &json!(3)));
}

#[test]
fn data_is_never_deleted_without_its_annotation() {
    let kinds =
        "PersistentVolumeClaim, Namespace, apiextensions.k8s.io/CustomResourceDefinition labelled \"doomed=NAMESPACE\"";
    let lab = Lab::new(&format!("rule replace for {kinds} {{ immutable metadata.labels.edition else recreate }}"));
    let namespace =
        json!({"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": format!("{}-data", lab.namespace)}});
    let edition = |edition: &str| {
        [claim("ReadWriteOnce"), namespace.clone(), crd("data.example/v1/Record", None)].map(|object| {
            merged(&object, json!({"metadata": {"labels": {"doomed": lab.namespace, "edition": edition}}}))
        })
    };
    let owner = format!("--yes --owner {}", lab.namespace);
    lab.try_apply(&owner, &edition("1")).exits(0);

    assert_eq!(lab.try_apply(&owner, &edition("2")).exits(1).stdout.matches("it holds data").count(), 3);
    assert_eq!(
        lab.try_apply(&format!("{owner} --prune --allow-empty"), &[])
            .exits(0)
            .stdout
            .matches("not pruned: it holds data")
            .count(),
        3
    );

    lab.folder.write(
        "rules.molt",
        format!("rule sweep for {} {{ when true {{ delete }} }}", kinds.replace("NAMESPACE", &lab.namespace)),
    );
    lab.account("deployer", json!([{"apiGroups": ["*"], "resources": ["*"], "verbs": ["*"]}]));
    lab.put(&merged(
        &bundle(&[merged(&claim("ReadWriteOnce"), json!({"metadata": {"name": "bundled"}}))]),
        json!({"spec": {"deletionPolicy": "Delete"}}),
    ));
    let evaluator = lab.start(&format!("run --kubeconfig proxied -r rules.molt --bundles {}", lab.namespace));
    eventually("all three are refused", || evaluator.log().matches("would delete it, but it holds data").count() == 3);
    eventually("the Bundle is deployed", || lab.get("bundles/app")["status"]["phase"] == "Deployed");
    lab.delete("bundles/app");
    eventually("the Bundle has gone", || lab.get("bundles/app").is_null());
    assert!(lab.proxy.exchanges().iter().all(|exchange| exchange.method != "DELETE"));

    lab.patch("persistentvolumeclaims/data", json!({"metadata": {"annotations": {"kmolt.dev/allow-delete": "true"}}}));
    eventually("the annotated claim goes", || lab.names("persistentvolumeclaims") == ["bundled"]);
}

#[test]
fn an_owner_does_not_take_a_claim_with_it() {
    let lab = Lab::new(JOBS);
    lab.apply(&[job("migrate:1")]);
    let owner = json!({"apiVersion": "batch/v1", "kind": "Job", "name": "migrate", "uid": lab.uid("jobs/migrate")});
    let between = lab.put(&merged(&crate::objects::config("a"), json!({"metadata": {"ownerReferences": [owner]}})));
    let parent =
        json!({"apiVersion": "v1", "kind": "ConfigMap", "name": "settings", "uid": between["metadata"]["uid"]});
    lab.put(&merged(&claim("ReadWriteOnce"), json!({"metadata": {"ownerReferences": [parent]}})));
    lab.try_apply("--yes", &[job("migrate:2")]).exits(1).says("which holds data");
    assert_eq!(lab.uid("jobs/migrate"), owner["uid"]);
}

#[test]
fn a_count_that_no_manifest_gives_survives() {
    let lab = Lab::new("rule web for apps/Deployment { immutable spec.minReadySeconds else recreate }");
    let web = |seconds: u32| {
        [merged(&deployment(), json!({"spec": {"replicas": null, "minReadySeconds": seconds, "paused": true}}))]
    };
    lab.apply(&web(1));
    lab.kubectl("scale deployment/web --replicas 3", &[]).exits(0);
    assert_eq!(lab.apply(&web(2)), ["recreate Deployment"]);
    let relabelled = [merged(&web(2)[0], json!({"metadata": {"labels": {"team": "a"}}}))];
    assert_eq!(lab.apply(&relabelled), ["patch Deployment"]);
    assert_eq!(lab.get("deployments/web")["spec"]["replicas"], 3);
}

#[test]
fn what_others_wrote_is_inherited_or_its_loss_is_told() {
    let lab = Lab::new("rule keys for Secret { immutable fields else recreate }");
    let secret = |kind: &str| {
        [
            json!({"apiVersion": "v1", "kind": "Secret", "metadata": {"name": "a"}, "type": kind, "stringData": {"username": "a"}}),
        ]
    };
    lab.apply(&secret("Opaque"));
    let annotations = json!({"note": "theirs", "kmolt.dev/allow-delete": "true"});
    lab.patch(
        "secrets/a",
        json!({"metadata": {"annotations": annotations}, "data": {"password": "eA=="}, "immutable": true}),
    );
    let replaced = lab
        .try_apply("--yes", &secret("kubernetes.io/basic-auth"))
        .exits(0)
        .says("lacks what `another` wrote at `immutable`");
    assert_eq!(replaced.steps(), ["recreate Secret"]);
    assert_eq!(lab.apply(&secret("kubernetes.io/basic-auth")), [""; 0]);
    let new = lab.get("secrets/a");
    assert_eq!((&new["data"]["password"], &new["metadata"]["annotations"]["note"]), (&json!("eA=="), &json!("theirs")));
    assert!(new["metadata"]["annotations"]["kmolt.dev/allow-delete"].is_null());

    lab.folder.write("rules.molt", "rule keys for Secret { rotate on type change }");
    assert_eq!(lab.apply(&secret("Opaque")), ["rotate Secret"]);
    assert!(lab.list("secrets").iter().all(|revision| revision["data"]["password"] == "eA=="));
}

#[test]
fn a_failure_after_the_delete_says_that_the_object_is_gone() {
    let (lab, mut has_deleted) = (Lab::new(JOBS), false);
    lab.apply(&[job("migrate:1")]);
    lab.proxy.inject(move |exchange| {
        let fault = if has_deleted { Fault::Fail(403) } else { Fault::None };
        has_deleted |= exchange.method == "DELETE";
        fault
    });
    lab.try_apply("--yes", &[job("migrate:2")]).exits(1).says("the old object is deleted");
}

#[test]
fn collection_does_not_take_a_claim_with_a_revision() {
    let lab = Lab::new("kind batch/Job { used by nothing }\nrule jobs for batch/Job { rotate on spec change }");
    lab.apply(&[job("migrate:1")]);
    let old = lab.list("jobs").remove(0)["metadata"].clone();
    let owner = json!({"apiVersion": "batch/v1", "kind": "Job", "name": old["name"], "uid": old["uid"]});
    lab.put(&merged(&claim("ReadWriteOnce"), json!({"metadata": {"ownerReferences": [owner]}})));
    lab.apply(&[job("migrate:2")]);
    lab.try_apply("--yes --now 2040-01-01T00:00:00Z", &[job("migrate:2")]).exits(0).says("which holds data");
    assert_eq!(lab.list("jobs").len(), 2);
}
