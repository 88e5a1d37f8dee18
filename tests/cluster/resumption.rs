//! A recreation that is stopped, raced or bypassed loses nothing.

use std::io::Write;
use std::process::{Child, Stdio};

use serde_json::{Value, json};

use crate::lab::Lab;
use crate::objects::{bundle, secret, stateful_set};
use crate::support::proxy::Fault;
use crate::support::{KMOLT, eventually, merged, run, stream};

const RULES: &str = "rule db for apps/StatefulSet { immutable fields else recreate orphan }
rule keys for Secret { immutable data.key else recreate }";

/// A lab with a StatefulSet that has been scaled to three.
fn scaled() -> Lab<'static> {
    let lab = Lab::new(RULES);
    lab.apply(&[stateful_set("1Gi")]);
    lab.patch("statefulsets/db/scale", json!({"spec": {"replicas": 3}}));
    eventually("its controller is at rest", || lab.get("statefulsets/db")["status"]["replicas"] == 3);
    lab
}

fn replicas(lab: &Lab<'_>) -> Value {
    lab.get("statefulsets/db")["spec"]["replicas"].clone()
}

fn start_apply(lab: &Lab<'_>, objects: &[Value]) -> Child {
    let mut command = lab.folder.command(KMOLT);
    command
        .args(["apply", "-r", "rules.molt", "--yes", "-"])
        .stdin(Stdio::piped())
        .stdout(Stdio::null())
        .stderr(Stdio::piped());
    let mut child = command.spawn().unwrap();
    child.stdin.take().unwrap().write_all(stream(objects).as_bytes()).unwrap();
    child
}

/// Lets the delete through, and nothing after it.
fn stop_after_delete(lab: &Lab<'_>, objects: &[Value]) {
    let mut has_deleted = false;
    lab.proxy.inject(move |exchange| {
        let fault = if has_deleted { Fault::Fail(401) } else { Fault::None };
        has_deleted |= exchange.method == "DELETE";
        fault
    });
    lab.try_apply("--yes", objects).exits(2);
    lab.proxy.inject(|_| Fault::None);
}

#[test]
fn a_kill_at_any_request_loses_neither_the_scale_nor_a_key() {
    let lab = scaled();
    lab.apply(&[secret("keys", "0")]);
    lab.patch("secrets/keys", json!({"stringData": {"generated": "sesame"}}));
    let mut round = 1;
    for is_set in [true, false] {
        for target in 0.. {
            round += 1;
            let desired =
                [if is_set { stateful_set(&format!("{round}Gi")) } else { secret("keys", &round.to_string()) }];
            let was_killed = lab.with_kill_after(target, || {
                lab.try_apply("--yes", &desired);
            });
            assert!(!Value::from(lab.list("leases")).to_string().contains("c2VzYW1l"));

            // The next run has a change of its own, which would remove a field that kmolt took for its own.
            lab.apply(&desired);
            let relabelled = [merged(&desired[0], json!({"metadata": {"labels": {"round": round.to_string()}}}))];
            assert_eq!(lab.apply(&relabelled).len(), 1);
            assert_eq!(replicas(&lab), 3, "request {target}");
            assert_eq!(lab.get("secrets/keys")["data"]["generated"], "c2VzYW1l", "request {target}");
            if !was_killed {
                break;
            }
        }
    }
    assert_eq!(lab.names("leases"), [""; 0]);
    assert_eq!(lab.names("secrets"), ["keys"]);
}

#[test]
fn a_signal_parks_it_and_a_plan_shows_it_as_pending() {
    let lab = scaled();
    lab.patch("statefulsets/db", json!({"metadata": {"finalizers": ["example.com/slow"]}}));
    let apply = start_apply(&lab, &[stateful_set("2Gi")]);
    eventually("it is terminating", || lab.get("statefulsets/db")["metadata"]["deletionTimestamp"].is_string());
    run(lab.folder.command("kill").arg(apply.id().to_string()), "").exits(0);
    let output = apply.wait_with_output().unwrap();
    assert_eq!(output.status.code(), Some(2));
    assert!(String::from_utf8_lossy(&output.stderr).contains("Run the same command again"));
    lab.patch("statefulsets/db", json!({"metadata": {"finalizers": null}}));

    // Whichever apply comes next finishes it, even one with no rules.
    let manifests = stream(&[stateful_set("2Gi")]);
    lab.folder.piped("plan --cluster -", &manifests).exits(0).says("finishes a pending recreation");
    lab.folder.piped("apply -", &manifests).exits(0);
    assert_eq!(replicas(&lab), 3);
    assert_eq!(lab.apply(&[stateful_set("2Gi")]), [""; 0]);
}

#[test]
fn several_applies_at_once_recreate_it_once() {
    let lab = scaled();
    for size in ["2Gi", "3Gi", "4Gi"] {
        let applies = [(); 3].map(|()| start_apply(&lab, &[stateful_set(size)]));
        for output in applies.map(|apply| apply.wait_with_output().unwrap()) {
            assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
        }
        assert_eq!(replicas(&lab), 3);
        assert_eq!(lab.get("statefulsets/db")["metadata"]["generation"], 1);
    }
}

#[test]
fn a_bundle_finishes_what_an_apply_began() {
    let lab = scaled();
    stop_after_delete(&lab, &[stateful_set("2Gi")]);
    lab.account("deployer", json!([{"apiGroups": ["apps"], "resources": ["statefulsets"], "verbs": ["*"]}]));
    lab.put(&bundle(&[stateful_set("2Gi")]));
    let _evaluator = lab.evaluator(&format!("--bundles {}", lab.namespace));
    eventually("the Bundle is deployed", || lab.get("bundles/app")["status"]["phase"] == "Deployed");
    assert_eq!(replicas(&lab), 3);
    assert_eq!(lab.names("leases"), [""; 0]);
}

#[test]
fn the_record_stays_if_someone_else_makes_the_new_object_without_it() {
    let lab = scaled();
    stop_after_delete(&lab, &[stateful_set("2Gi")]);
    eventually("the old one has gone", || lab.get("statefulsets/db").is_null());
    lab.kubectl("apply -f -", &[stateful_set("2Gi")]).exits(0);
    lab.try_apply("", &[stateful_set("2Gi")]).exits(0).says("created it without the old `spec.replicas`");
    assert_eq!(lab.names("leases").len(), 1);
}

#[test]
fn nothing_is_deleted_if_what_is_inherited_cannot_be_recorded() {
    let lab = scaled();
    let uid = lab.uid("statefulsets/db");
    lab.proxy.inject(|exchange| if exchange.path.contains("/leases") { Fault::Fail(403) } else { Fault::None });
    lab.try_apply("--yes", &[stateful_set("2Gi")]).exits(1).says("could not be recorded");
    assert_eq!(lab.uid("statefulsets/db"), uid);

    lab.apply(&[secret("keys", "a")]);
    assert_eq!(lab.apply(&[secret("keys", "b")]), ["recreate Secret"]);
}

#[test]
fn a_recreation_has_the_conflicts_of_an_update() {
    let lab = Lab::new(RULES);
    lab.apply(&[stateful_set("1Gi")]);
    lab.patch("statefulsets/db", json!({"spec": {"replicas": 4}}));
    lab.try_apply("--yes", &[stateful_set("2Gi")]).exits(1).says("conflict: `spec.replicas` is owned by `another`");
    lab.try_apply("--yes --force-conflicts", &[stateful_set("2Gi")]).exits(0);
    assert_eq!(replicas(&lab), 1);
}

#[test]
fn a_restored_stateful_set_keeps_its_scale() {
    for verb in ["create", "apply"] {
        let lab = scaled();
        lab.restore("statefulset/db", verb);
        let relabelled = merged(&stateful_set("1Gi"), json!({"metadata": {"labels": {"team": "a"}}}));
        for manifest in [stateful_set("1Gi"), relabelled, stateful_set("2Gi"), stateful_set("2Gi")] {
            lab.try_apply("--yes", &[manifest]).exits(0).says("keeps its 3 replicas");
            assert_eq!(replicas(&lab), 3);
        }
        lab.try_apply("--force-conflicts", &[stateful_set("2Gi")]).exits(0);
        assert_eq!(replicas(&lab), 1);
    }
}
