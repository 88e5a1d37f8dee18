//! Scenarios 4 and 5, and sources.

use std::time::Instant;

use serde_json::{Value, json};

use crate::lab::Lab;
use crate::objects::{CONFIG_RULES, config, config_of, control_plane, deployment, example_rules, job, machine};
use crate::scenarios::on_both;
use crate::support::plane::Plane;
use crate::support::{eventually, merged, text};

on_both!(replica_status_follows_the_machines, a_finding_is_announced_once_and_resolved);

fn replica_status_follows_the_machines(plane: &Plane) {
    let lab = Lab::on(plane, &example_rules("replica-status"));
    let _evaluator = lab.evaluator("");
    play_scenario_4(&lab);
    lab.assert_at_rest();
}

pub fn play_scenario_4(lab: &Lab<'_>) {
    let status = || lab.get("k0scontrolplanes/main")["status"].clone();
    let expect = |case: &str, [replicas, ready, updated, unavailable]: [u32; 4], version: &str| {
        let counts = |status: &Value| {
            json!([
                status["replicas"],
                status["readyReplicas"],
                status["updatedReplicas"],
                status["unavailableReplicas"],
                status["version"]
            ])
        };
        eventually(case, || counts(&status()) == json!([replicas, ready, updated, unavailable, version]));
        assert_eq!(status()["conditions"][0]["type"], "Theirs", "{case}");
        assert_eq!(status()["conditions"][1]["status"], if ready > 0 { "True" } else { "False" }, "{case}");
    };
    let add = |name: &str, cluster: &str, version: &str, phase: &str| {
        lab.put(&machine(name, cluster, version));
        lab.patch(&format!("machines/{name}/status"), json!({"status": {"phase": phase}}));
    };
    lab.put(&control_plane(3, "v1.30.0+k0s.10", &[]));
    eventually("it waits for the controller's own status", || {
        lab.events("RuleWarning").iter().any(|message| message.contains("not written yet"))
    });
    let theirs = json!({"type": "Theirs", "status": "True", "reason": "Fine", "message": "", "lastTransitionTime": "2020-01-01T00:00:00Z"});
    lab.patch("k0scontrolplanes/main/status", json!({"status": {
        "initialized": true, "ready": false, "controlPlaneReady": false, "externalManagedControlPlane": true, "conditions": [theirs],
        "replicas": 9, "readyReplicas": 9, "updatedReplicas": 9, "unavailableReplicas": 9, "selector": "", "version": "old",
    }}));
    expect("no Machines", [0, 0, 0, 3], "");
    add("stranger", "other", "v1.20.0", "Running");
    add("a", "main", "v1.30.0+k0s.10", "Running");
    expect("another cluster's Machines do not count", [1, 1, 1, 2], "v1.30.0+k0s.10");
    add("b", "main", "v1.30.0", "Provisioned");
    expect("a Machine without the suffix is up to date", [2, 2, 2, 1], "v1.30.0+k0s.10");
    add("c", "main", "v1.30.0+k0s.9", "Pending");
    expect("k0s.9 is older than k0s.10", [3, 2, 2, 1], "v1.30.0+k0s.9");
    add("d", "main", "v1.29.5+k0s.11", "Running");
    expect("mixed versions", [4, 3, 2, 1], "v1.29.5+k0s.11");
    lab.put(&control_plane(3, "v1.30.0+k0s.10", &["--enable-worker"]));
    expect("with a worker only Running is ready", [4, 2, 2, 2], "v1.29.5+k0s.11");
    lab.patch("machines/d", json!({"metadata": {"finalizers": ["example.com/hold"]}}));
    lab.delete("machines/d");
    expect("a Machine being deleted does not count", [3, 1, 2, 2], "v1.30.0+k0s.9");
    assert_eq!(status()["selector"], "cluster.x-k8s.io/cluster-name=main,cluster.x-k8s.io/control-plane");
}

fn a_finding_is_announced_once_and_resolved(plane: &Plane) {
    let lab = Lab::on(
        plane,
        "rule odd for controlplane.cluster.x-k8s.io/K0sControlPlane { assert self.spec.replicas % 2 == 1 else deny \"etcd needs an odd number\" }",
    );
    let evaluator = lab.evaluator("");
    lab.put(&control_plane(2, "v1.30.0", &[]));
    eventually("it is reported", || {
        ["reports/kmolt", "policyreports/kmolt"]
            .iter()
            .all(|report| lab.names(report.split('/').next().unwrap()).len() == 1)
    });
    assert_eq!(lab.list("reports")[0]["summary"]["fail"], 1);
    lab.put(&control_plane(4, "v1.31.0", &[]));
    drop(evaluator);
    let evaluator = lab.evaluator("");
    lab.assert_at_rest();
    assert_eq!(lab.events("RuleViolated"), ["odd: etcd needs an odd number"]);

    lab.put(&control_plane(3, "v1.31.0", &[]));
    evaluator.await_log("resolved: etcd needs");
    eventually("it is resolved", || lab.events("Resolved").len() == 1 && lab.list("policyreports").is_empty());
    lab.put(&control_plane(2, "v1.31.0", &[]));
    eventually("a relapse is announced", || lab.events("RuleViolated").len() == 2);
}

const PREFIX: &str = "windowsmachineconfig.openshift.io";

pub fn scenario_5_rules() -> String {
    example_rules("half-configured-nodes").replace("wmco", "NAMESPACE")
}

/// `restart` is called where a crash must lose nothing.
pub fn play_scenario_5(lab: &Lab<'_>, mut restart: impl FnMut()) {
    let node = |name: &str, annotations: Value| {
        lab.put(&json!({"apiVersion": "v1", "kind": "Node", "metadata": {"name": name, "labels": {"kubernetes.io/os": "windows"}, "annotations": annotations}}))
    };
    let timer = |name: &str| {
        lab.get(&format!("nodes/{name}"))["metadata"]["annotations"]
            .as_object()
            .and_then(|all| all.clone().into_iter().find(|(key, _)| key.starts_with("kmolt.dev/since.")))
    };
    let digest =
        || lab.get("configmaps/windows-instances")["metadata"]["annotations"]["example.com/byoh-nodes"].clone();
    lab.put(&json!({"apiVersion": "batch/v1", "kind": "CronJob", "metadata": {"name": "configure-node"}, "spec": {"suspend": true, "schedule": "@yearly", "jobTemplate": {"spec": job("configure:1")["spec"]}}}));
    lab.put(&json!({"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "windows-instances"}}));
    node("from-machine", json!({}));
    for name in ["stuck-a", "stuck-b"] {
        node(name, json!({format!("{PREFIX}/byoh"): "true"}));
        eventually("its timer runs", || timer(name).is_some());
    }
    let started = timer("stuck-a");
    restart();
    lab.assert_at_rest();
    assert_eq!((timer("stuck-a"), timer("from-machine"), lab.list("jobs").len()), (started, None, 0));

    for name in ["stuck-a", "stuck-b"] {
        lab.patch(
            &format!("nodes/{name}"),
            json!({"metadata": {"annotations": {timer(name).unwrap().0: "2020-01-01T00:00:00Z"}}}),
        );
        eventually("a Job starts", || !lab.list("jobs").is_empty());
    }
    restart();
    lab.assert_at_rest();
    let [first] = &lab.list("jobs")[..] else { panic!("at most one runs") };
    assert_eq!(
        first["spec"]["template"]["spec"]["containers"][0]["env"][2],
        json!({"name": "KMOLT_NAME", "value": "stuck-a"})
    );
    lab.delete(&format!("jobs/{}", text(&first["metadata"]["name"])));
    eventually("the other node gets its turn", || {
        lab.list("jobs").iter().map(|job| job.to_string().contains("stuck-b")).eq([true])
    });
    lab.assert_at_rest();

    let since = Instant::now();
    let before = digest();
    lab.patch("nodes/stuck-a/status", json!({"status": {"conditions": [{"type": "Ready", "status": "True", "lastHeartbeatTime": "2030-01-01T00:00:00Z"}]}}));
    lab.assert_at_rest();
    assert_eq!(lab.proxy.writes_since(since), [""; 0], "a heartbeat is no news");
    lab.patch("nodes/stuck-a", json!({"metadata": {"annotations": {format!("{PREFIX}/version"): "1"}}}));
    eventually("the timer ends and the controller is woken", || timer("stuck-a").is_none() && digest() != before);
    let before = digest();
    lab.delete("nodes/stuck-b");
    eventually("a deletion wakes it too", || digest() != before);
}

#[test]
fn half_configured_nodes_get_one_job_each() {
    let lab = Lab::new(&scenario_5_rules());
    let start = || lab.start("run --kubeconfig proxied -r rules.molt");
    let mut evaluator = Some(start());
    play_scenario_5(&lab, || {
        drop(evaluator.take());
        evaluator = Some(start());
    });
}

pub fn source(level: &str) -> Value {
    merged(&config(level), json!({"metadata": {"labels": {"kmolt.dev/source": "true"}}}))
}

#[test]
fn editing_a_source_rolls_its_users_and_an_undo_sticks() {
    let lab = Lab::new(CONFIG_RULES);
    let evaluator = lab.evaluator("");
    let in_use = || config_of(&lab.get("deployments/web"));
    let await_level = |level: &str| {
        eventually(level, || {
            in_use() != "settings" && lab.get(&format!("configmaps/{}", in_use()))["data"]["LEVEL"] == level
        });
        eventually("it has a ReplicaSet", || lab.list("replicasets").iter().any(|set| config_of(set) == in_use()));
    };
    lab.put(&source("info"));
    lab.put(&deployment());
    await_level("info");
    lab.put(&source("debug"));
    await_level("debug");
    eventually("the rollout is recorded", || {
        lab.get("configmaps/settings")["metadata"]["annotations"]["kmolt.dev/current"] == in_use()
    });
    lab.kubectl("rollout undo deployment/web", &[]).exits(0);
    lab.assert_at_rest();
    drop(evaluator);
    let since = Instant::now();
    let _evaluator = lab.evaluator("");
    lab.assert_at_rest();
    await_level("info");
    assert_eq!((lab.proxy.writes_since(since).len(), lab.list("configmaps").len()), (0, 3));
    lab.put(&source("trace"));
    await_level("trace");
}

#[test]
fn a_renewed_secret_rolls_its_deployment() {
    let lab = Lab::new(&example_rules("renewed-secret"));
    let _evaluator = lab.evaluator("");
    let hash =
        || lab.get("deployments/web")["spec"]["template"]["metadata"]["annotations"]["example.com/secret-hash"].clone();
    let renew = |content: &str| {
        lab.put(&json!({"apiVersion": "v1", "kind": "Secret", "metadata": {"name": "tls"}, "stringData": {"tls.crt": content}}))
    };
    renew("first");
    lab.put(&merged(
        &deployment(),
        json!({"metadata": {"labels": {"example.com/reload": "true"}, "annotations": {"example.com/secret": "tls"}}}),
    ));
    eventually("the hash is set", || hash().is_string());
    let first = hash();
    renew("second");
    eventually("the hash follows", || hash() != first);
    lab.assert_at_rest();
}
