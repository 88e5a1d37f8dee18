//! The deletion gate, where the cluster has kinds that no fact describes and parts that cannot be read.

use serde_json::{Value, json};

use crate::lab::Lab;
use crate::objects::{bundle, claim, config, cron, deployment, job, owned_by, secret};
use crate::support::proxy::Fault;
use crate::support::{Output, eventually, merged, text};

const ROTATE: &str = "rule keys for Secret { rotate on data change\n collect after 0s }";

/// No fact says what a DataImportCron names.
fn unknown_user(name: &str) -> Value {
    merged(&cron("0"), json!({"spec": {"source": {"credentials": name}}}))
}

/// Plans and applies with pruning, which have to agree.
#[track_caller]
fn prune(lab: &Lab<'_>, objects: &[Value]) -> Output {
    let planned = lab.plan(&lab.pruning(), objects).exits(0);
    let applied = lab.try_apply(&format!("--yes {}", lab.pruning()), objects).exits(0);
    assert_eq!(planned.steps(), applied.steps());
    applied
}

#[test]
fn a_live_custom_object_holds_the_name_that_it_has_in_it() {
    let lab = Lab::new(ROTATE);
    let account = json!({"apiVersion": "v1", "kind": "ServiceAccount", "metadata": {"name": "robot"}, "imagePullSecrets": [{"name": "key"}]});
    lab.put(&secret("key", "a"));
    lab.put(&unknown_user("key"));
    let desired = [secret("key", "b"), account];
    let fact = "kind Secret { used by cdi.kubevirt.io/DataImportCron at spec.source.credentials }";
    assert!(!lab.plan("", &desired).exits(0).says(fact).steps().contains(&"collect Secret".into()));
    lab.try_apply("--yes", &desired).exits(0).says(fact);
    assert_eq!(lab.names("secrets").len(), 2);

    lab.delete("dataimportcrons/images");
    assert_eq!(lab.apply(&desired), ["collect Secret"]);
}

#[test]
fn a_user_that_appears_after_the_plan_holds_a_prune() {
    let lab = Lab::new("");
    prune(&lab, &[secret("key", "a")]);
    let namespace = lab.namespace.clone();
    // No fact says that this kind can name a Secret, so it is listed once for each search.
    let user = json!({"apiVersion": "controlplane.cluster.x-k8s.io/v1beta1", "kind": "K0sControlPlane", "metadata": {"name": "main"}, "spec": {"k0sConfigSpec": {"credentials": "key"}}});
    let mut searches = 0;
    lab.proxy.inject(move |exchange| {
        if exchange.path.contains("/k0scontrolplanes?limit") {
            searches += 1;
            if searches == 2 {
                crate::lab::SHARED.apply(&user, &namespace, "test");
            }
        }
        Fault::None
    });
    let applied = lab.try_apply(&format!("--yes {}", lab.pruning()), &[]).exits(0).says("does not prune it after all");
    assert_eq!(applied.json()["steps"][0]["result"], "skipped");
    assert_eq!(lab.names("secrets"), ["key"]);
}

#[test]
fn what_cannot_be_read_holds_a_prune_and_is_named() {
    let lab = Lab::new("");
    prune(&lab, &[secret("key", "a"), config("a")]);
    let faults = [
        (
            "/dataimportcrons?limit",
            Fault::Fail(403),
            "`cdi.kubevirt.io/DataImportCron` cannot be listed, so something may name it",
        ),
        ("/pods?limit", Fault::Fail(403), "`Pod` cannot be listed, so something may refer to it"),
        (
            "/persistentvolumeclaims?limit",
            Fault::Fail(403),
            "`PersistentVolumeClaim` cannot be listed, so it may own data",
        ),
        ("/apis/cdi.kubevirt.io/", Fault::Fail(503), "the API group `cdi.kubevirt.io` does not answer"),
        ("", Fault::Hide("cdi.kubevirt.io"), "the API group `cdi.kubevirt.io` does not answer"),
        ("", Fault::Hide("apps"), "the API group `apps` does not answer"),
    ];
    for (level, (part, fault, reason)) in faults.into_iter().enumerate() {
        lab.proxy.inject(move |exchange| {
            let is_meant = if part.is_empty() { exchange.path == "/apis" } else { exchange.path.contains(part) };
            if is_meant { fault } else { Fault::None }
        });
        // Unrelated work goes on.
        assert_eq!(prune(&lab, &[config(&level.to_string())]).says(reason).steps(), ["patch ConfigMap"]);
    }
    lab.patch("secrets/key", json!({"metadata": {"annotations": {"kmolt.dev/allow-delete": "true"}}}));
    assert_eq!(prune(&lab, &[config("5")]).steps(), ["prune Secret"]);
}

#[test]
fn objects_of_a_group_that_does_not_answer_are_left_out_and_the_rest_is_applied() {
    let lab = Lab::new("rule crons for cdi.kubevirt.io/DataImportCron { require spec }");
    lab.proxy.inject(
        |exchange| if exchange.path.starts_with("/apis/cdi.kubevirt.io") { Fault::Fail(503) } else { Fault::None },
    );
    let desired = [cron("0"), config("a")];
    lab.plan("", &desired).exits(2).says("it is left out");
    assert_eq!(lab.try_apply("", &desired).exits(2).says("it is left out").steps(), ["create ConfigMap"]);
    lab.folder.kmolt("check --cluster --kubeconfig proxied -r rules.molt").exits(2).says("was not checked");
    lab.proxy.inject(|_| Fault::None);
    assert_eq!(lab.apply(&desired), ["create DataImportCron"]);
}

#[test]
fn one_object_in_two_groups_is_one_object() {
    let lab = Lab::new("");
    let event = [
        json!({"apiVersion": "v1", "kind": "Event", "metadata": {"name": "e"}, "involvedObject": {"namespace": lab.namespace}}),
    ];
    prune(&lab, &event);
    assert_eq!(prune(&lab, &event).steps(), [""; 0]);
    assert_eq!(prune(&lab, &[]).steps(), ["prune Event"]);
}

#[test]
fn a_copy_is_not_pruned_and_a_restored_object_is() {
    let lab = Lab::new("");
    prune(&lab, &[secret("key", "a")]);
    let original = merged(&lab.get("secrets/key"), json!({"metadata": {"uid": null, "resourceVersion": null}}));
    lab.kubectl("create -f -", &[merged(&original, json!({"metadata": {"name": "by-hand"}}))]).exits(0);
    // A backup tool brings the managers back too.
    lab.kubectl("create -f -", &[merged(&original, json!({"metadata": {"name": "with-managers"}}))]).exits(0);
    lab.patch("secrets/with-managers", json!({"metadata": {"managedFields": original["metadata"]["managedFields"]}}));
    lab.restore("secret/key", "create");
    assert_eq!(prune(&lab, &[]).says("marks were copied from").steps(), ["prune Secret"]);
    assert_eq!(lab.names("secrets"), ["by-hand", "with-managers"]);
}

#[test]
fn a_workload_goes_with_what_it_uses_unless_it_is_paused() {
    let lab = Lab::new("");
    prune(&lab, &[config("a"), deployment()]);
    eventually("it has a Pod", || lab.list("pods").len() == 1);
    lab.patch("deployments/web", json!({"metadata": {"annotations": {"kmolt.dev/paused": "true"}}}));
    assert_eq!(prune(&lab, &[]).says("refers to it").steps(), [""; 0]);
    lab.patch("deployments/web", json!({"metadata": {"annotations": {"kmolt.dev/paused": null}}}));
    assert_eq!(prune(&lab, &[]).steps(), ["prune Deployment", "prune ConfigMap"]);
    assert_eq!(lab.names("configmaps"), [""; 0]);
}

#[test]
fn data_of_a_custom_kind_is_found_without_schemas_and_far_down() {
    let lab = Lab::new(
        "kind cdi.kubevirt.io/DataImportCron { holds data }\nrule jobs for batch/Job { immutable fields else recreate }",
    );
    lab.apply(&[job("migrate:1")]);
    let mut owner = lab.get("jobs/migrate");
    for level in 0..8 {
        owner = lab.put(&owned_by(&secret(&format!("level{level}"), "a"), &owner));
    }
    lab.put(&owned_by(&cron("0"), &owner));
    lab.plan("", &[job("migrate:2")]).exits(1).says("it owns DataImportCron");

    lab.proxy
        .inject(|exchange| if exchange.path.ends_with("/secrets/level3") { Fault::Fail(403) } else { Fault::None });
    lab.try_apply("--yes", &[job("migrate:2")]).exits(1).says("level3, which owns data, cannot be read");
    assert!(lab.proxy.exchanges().iter().all(|exchange| exchange.method != "DELETE"));
}

#[test]
fn a_rule_deletes_nothing_that_is_in_use_or_owns_data() {
    let lab = Lab::new(r#"rule sweep for Secret in "NAMESPACE" { when true { delete } }"#);
    lab.put(&unknown_user("named"));
    let owner =
        lab.put(&merged(&secret("owner", "a"), json!({"metadata": {"annotations": {"kmolt.dev/paused": "true"}}})));
    lab.put(&owned_by(&claim("ReadWriteOnce"), &lab.put(&owned_by(&config("a"), &owner))));
    lab.patch("secrets/owner", json!({"metadata": {"annotations": null}}));
    lab.put(&merged(&secret("kept", "a"), json!({"metadata": {"annotations": {"helm.sh/resource-policy": "keep"}}})));
    lab.put(&secret("named", "a"));
    lab.put(&secret("free", "a"));
    let _evaluator = lab.evaluator("");
    eventually("each hold is announced", || lab.events("RuleWarning").len() == 3);
    eventually("the free one goes", || lab.names("secrets") == ["kept", "named", "owner"]);
    lab.delete("dataimportcrons/images");
    eventually("the released one goes", || lab.names("secrets") == ["kept", "owner"]);
}

#[test]
fn a_bundle_prunes_what_was_held_once_it_is_released() {
    let lab = Lab::new("rule none for Secret in \"NAMESPACE\" { require data }");
    lab.account("deployer", json!([{"apiGroups": ["*"], "resources": ["*"], "verbs": ["*"]}]));
    let _evaluator = lab.evaluator(&format!("--bundles {}", lab.namespace));
    let message = || text(&lab.get("bundles/app")["status"]["conditions"][0]["message"]);
    lab.put(&bundle(&[config("a")]));
    eventually("it is deployed", || message() == "1 object applied");
    lab.put(&unknown_user("settings"));
    lab.put(&bundle(&[]));
    eventually("the status says what holds it", || message().contains("has its name at `spec.source.credentials`"));
    lab.delete("dataimportcrons/images");
    eventually("it is pruned", || lab.names("configmaps").is_empty());
}

#[test]
fn a_report_of_the_same_name_that_someone_else_wrote_stays() {
    let lab = Lab::new("rule none for Secret in \"NAMESPACE\" { require data }");
    let evaluator = lab.evaluator("--leader-elect");
    evaluator.await_log("leading");
    let name = lab.names("leases").remove(0);
    drop(evaluator);
    lab.put(&json!({"apiVersion": "openreports.io/v1alpha1", "kind": "Report", "metadata": {"name": name}}));
    lab.evaluator("").await_log("this report is not removed");
    assert_eq!(lab.names("reports"), [name]);
}
