//! The evaluator's memory on Pods as a node would leave them.

use std::time::Instant;

use serde_json::{Value, json};

use crate::binaries;
use crate::cluster::{AS_INSTALLED, create_all, evaluator, in_parallel, peak_mib, plane_for};
use crate::support::plane::{ADMIN, kubeconfig};
use crate::support::proxy::{Exchange, Fault, Proxy};
use crate::support::{Folder, eventually, read};

const PODS: usize = 10_000;
const RELISTS: usize = 3;
const PATH: &str = "/api/v1/namespaces/default/pods";
const RULES: &str = r#"rule config for ConfigMap labelled "app" { rotate on data change }
rule pods for Pod {
  require metadata.labels.team
  require spec.containers[*].resources.limits.memory
  assert self.spec.containers.all(c, !c.image.endsWith(":latest"))
}"#;

fn pod(index: usize, replicas: usize) -> Value {
    let app = format!("shop-{:04}", index / replicas);
    let setting =
        |number| json!({"name": format!("SETTING_{number}"), "value": format!("http://{app}.internal:90{number}")});
    let mut env: Vec<Value> = (10..18).map(setting).collect();
    env.push(json!({"name": "PASSWORD", "valueFrom": {"secretKeyRef": {"name": app, "key": "password"}}}));
    let resources = json!({"requests": {"cpu": "50m", "memory": "64Mi"}, "limits": {"memory": "512Mi"}});
    let probe = json!({"httpGet": {"path": "/healthz", "port": 9000}});
    let server = json!({
        "name": "server", "image": format!("images.example/{app}:3.2.1"), "args": ["--listen=:9000", "--log=json"],
        "env": env, "envFrom": [{"configMapRef": {"name": app}}], "ports": [{"name": "http", "containerPort": 9000}],
        "resources": resources, "livenessProbe": probe, "readinessProbe": probe,
        "securityContext": {"allowPrivilegeEscalation": false, "capabilities": {"drop": ["ALL"]}},
        "volumeMounts": [{"name": "config", "mountPath": "/etc/shop"}, {"name": "scratch", "mountPath": "/tmp"}],
    });
    let logger = json!({"name": "logger", "image": "images.example/logger:7", "resources": resources});
    let owner = json!({"apiVersion": "apps/v1", "kind": "ReplicaSet", "name": app, "uid": app, "controller": true});
    json!({
        "metadata": {
            "name": format!("pod-{index:04}"), "ownerReferences": [owner],
            "labels": {"app": app, "team": "checkout", "pod-template-hash": "7d9f4c6b58"},
            "annotations": {"prometheus.io/scrape": "true", "checksum/config": "0123456789abcdef".repeat(4)},
        },
        "spec": {
            "nodeName": format!("node-{}", index % 200), "containers": [server, logger],
            "volumes": [{"name": "config", "configMap": {"name": app}}, {"name": "scratch", "emptyDir": {}}],
        },
    })
}

fn status() -> Value {
    let time = "2026-01-01T00:00:00Z";
    let conditions = ["PodReadyToStartContainers", "Initialized", "Ready", "ContainersReady", "PodScheduled"]
        .map(|name| json!({"type": name, "status": "True", "lastTransitionTime": time}));
    let id = "0123456789abcdef".repeat(4);
    let containers = ["logger", "server"].map(|name| {
        json!({
            "name": name, "ready": true, "started": true, "restartCount": 0, "state": {"running": {"startedAt": time}},
            "image": name, "imageID": format!("images.example/{name}@sha256:{id}"), "containerID": format!("containerd://{id}"),
        })
    });
    json!({"status": {
        "phase": "Running", "hostIP": "10.0.0.1", "podIP": "10.1.0.1", "startTime": time,
        "conditions": conditions, "containerStatuses": containers,
    }})
}

fn is_pod_watch(exchange: &Exchange) -> bool {
    exchange.is_watch() && exchange.path.contains("/pods?")
}

/// Ends the watch on Pods as a compaction would, and waits for the one that follows the new list.
fn relist(proxy: &Proxy) {
    let start = Instant::now();
    let mut faults = [Fault::Fail(410)].into_iter();
    proxy.inject(
        move |exchange| if is_pod_watch(exchange) { faults.next().unwrap_or(Fault::None) } else { Fault::None },
    );
    proxy.cut_watches();
    let is_new_watch = |exchange: &Exchange| is_pod_watch(exchange) && exchange.time > start && exchange.code == 200;
    eventually("it has listed again", || proxy.exchanges().iter().any(is_new_watch));
}

/// Pods of one workload share memory, so the worst case is one Pod in each.
pub fn memory() {
    for replicas in [5, 1] {
        memory_with(replicas);
    }
}

fn memory_with(replicas: usize) {
    let folder = Folder::new();
    let plane = plane_for(&folder);
    plane.apply(
        &json!({"apiVersion": "v1", "kind": "ServiceAccount", "metadata": {"name": "default"}}),
        "default",
        "bench",
    );
    create_all(&plane, &format!("{PATH}?fieldManager=kube-controller-manager"), PODS, |index| pod(index, replicas));
    in_parallel(PODS, |index| {
        let path = format!("{PATH}/pod-{index:04}/status?fieldManager=kubelet");
        assert_eq!(plane.send("PATCH", &path, "merge-patch+json", &status()).code, 200);
    });
    let bytes = plane.get(&format!("{PATH}/pod-0000")).unwrap().to_string().len();

    println!("{PODS} Pods of {bytes} bytes, {replicas} in each workload:");
    let runs = binaries().into_iter().flat_map(|binary| [(AS_INSTALLED, binary.clone()), ("", binary)]);
    for (variables, binary) in runs {
        let proxy = Proxy::start(&plane);
        folder.write("kubeconfig", kubeconfig(&proxy.url, ADMIN, "default"));
        let _process = evaluator(&folder, variables, &binary, RULES);
        eventually("it has the Pods", || read(folder.path("run.log")).contains("objects=100"));
        let first = peak_mib(&folder);
        for _ in 0..RELISTS {
            relist(&proxy);
        }
        std::thread::sleep(std::time::Duration::from_secs(3));
        let peak = peak_mib(&folder);
        println!("  {variables} {binary}: {first:.0} MiB, and {peak:.0} MiB at its peak in {RELISTS} relists");
    }
}
