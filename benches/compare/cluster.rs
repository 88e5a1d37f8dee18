//! What needs a real API server. It shares the machine's cores with whatever is measured.

use std::collections::HashMap;
use std::io::BufRead;
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use rayon::prelude::*;
use serde_json::{Value, json};

use crate::files::timed;
use crate::support::plane::{ADMIN, Plane, Supervised, agent, kubeconfig};
use crate::support::proxy::Proxy;
use crate::support::{Folder, eventually, read, text, tool};
use crate::{KMOLT, quantile, workload};

pub fn plane_for(folder: &Folder) -> Plane {
    let plane = Plane::start();
    folder.write("kubeconfig", kubeconfig(&plane.url, ADMIN, "default"));
    plane
}

pub fn in_parallel(count: usize, work: impl Fn(usize) + Send + Sync) {
    let pool = rayon::ThreadPoolBuilder::new().num_threads(8).build().unwrap();
    pool.install(|| (0..count).into_par_iter().for_each(work));
}

pub fn create_all(plane: &Plane, path: &str, count: usize, object: impl Fn(usize) -> Value + Sync) {
    in_parallel(count, |index| assert_eq!(plane.send("POST", path, "json", &object(index)).code, 201));
}

/// The variables that `kmolt install` sets for the allocator.
pub const AS_INSTALLED: &str = "MIMALLOC_ALLOW_THP=0 MIMALLOC_PURGE_DELAY=0";

pub fn evaluator(folder: &Folder, variables: &str, binary: &str, rules: &str) -> Supervised {
    folder.write("rules.molt", rules);
    folder.write("run.log", "");
    let arguments = format!("{variables} {binary} run -r rules.molt");
    let process = Supervised::start(folder, "env".as_ref(), &arguments, "run.log");
    eventually("the evaluator is ready", || read(folder.path("run.log")).contains("ready"));
    process
}

/// The most that the folder's evaluator has had resident.
pub fn peak_mib(folder: &Folder) -> f64 {
    let status = read(format!("/proc/{}/status", read(folder.path("run.log.pid")).trim()));
    let peak = status.lines().find_map(|line| line.strip_prefix("VmHWM:")).unwrap();
    peak.trim().trim_end_matches(" kB").parse::<f64>().unwrap() / 1024.0
}

pub fn apply() {
    let folder = workload::folder(1000);
    let [ours, theirs] = [(KMOLT.into(), "apply manifests"), (tool("kubectl"), "apply --server-side -f manifests")]
        .map(|(program, line)| {
            let _plane = plane_for(&folder);
            [1, 1]
                .map(|runs| timed(&folder, &program, line, runs))
                .map(|(seconds, output)| (output.exits(0), seconds).1)
        });
    for (index, case) in ["first", "unchanged"].iter().enumerate() {
        println!(
            "apply, 3,000 objects, {case}: {:.2} s; kubectl {:.2} s; {:.1}x",
            ours[index],
            theirs[index],
            theirs[index] / ours[index]
        );
    }
}

pub fn admission() {
    let folder =
        Folder::with(&[("checks.molt", &workload::CHECKS.replace("Deployment", "Deployment labelled \"generated\""))]);
    let plane = plane_for(&folder);
    folder.kmolt("install --admission-only -r checks.molt").exits(0);
    let rule = json!({"apiGroups": ["apps"], "apiVersions": ["*"], "resources": ["deployments"], "operations": ["CREATE", "UPDATE"]});
    let constraints = json!({"objectSelector": {"matchLabels": {"by-hand": "yes"}}, "resourceRules": [rule]});
    let policy = json!({"matchConstraints": constraints, "validations": workload::HAND_WRITTEN.map(|test| json!({"expression": test}))});
    for (kind, spec) in [("", policy), ("Binding", json!({"policyName": "hand", "validationActions": ["Deny"]}))] {
        plane.apply(&json!({"apiVersion": "admissionregistration.k8s.io/v1", "kind": format!("ValidatingAdmissionPolicy{kind}"), "metadata": {"name": "hand"}, "spec": spec}), "", "bench");
    }
    // A label sends each Deployment through one side's policies, so that the two can take turns.
    let paths = [(0, "generated"), (1, "by-hand")].map(|(index, label)| {
        let [_, mut deployment, _] = workload::application(index);
        deployment["metadata"]["labels"][label] = "yes".into();
        let path = format!(
            "/apis/apps/v1/namespaces/default/deployments/{}",
            text(&plane.apply(&deployment, "default", "bench")["metadata"]["name"])
        );
        eventually("the policy is in force", || {
            plane
                .send("PATCH", &format!("{path}?dryRun=All"), "merge-patch+json", &json!({"spec": {"replicas": 1}}))
                .code
                != 200
        });
        path
    });
    let mut samples = [Vec::new(), Vec::new()];
    for round in 0..2000 {
        let start = Instant::now();
        assert_eq!(
            plane.send("PATCH", &paths[round % 2], "merge-patch+json", &json!({"spec": {"replicas": round + 4}})).code,
            200
        );
        samples[round % 2].push(start.elapsed().as_secs_f64() * 1000.0);
    }
    let [ours, theirs] = samples.map(|samples| quantile(samples, 0.5));
    println!("an update through admission: {ours:.2} ms; hand-written {theirs:.2} ms; {:.2}x", ours / theirs);
}

const BASE: &str = "/apis/bench.example/v1/namespaces/default";

/// Calls `each` with every later version of an object, until `each` says false.
fn watch(plane: &Plane, plural: &str, mut each: impl FnMut(Value) -> bool + Send + 'static) {
    let from = text(&plane.get(&format!("{BASE}/{plural}?limit=1")).unwrap()["metadata"]["resourceVersion"]);
    let response = agent()
        .get(format!("{}{BASE}/{plural}?watch=true&resourceVersion={from}", plane.url))
        .header("Authorization", format!("Bearer {ADMIN}"))
        .call()
        .unwrap();
    let lines = std::io::BufReader::new(response.into_body().into_reader()).lines().map_while(Result::ok);
    std::thread::spawn(move || {
        lines.take_while(|line| each(serde_json::from_str::<Value>(line).unwrap()["object"].take())).count()
    });
}

/// Changes 50 Machines a second, and gives the 99th percentile of the wait for their pools' status, in milliseconds.
fn reaction_time(plane: &Plane, first_load: usize) -> f64 {
    const CHANGES: usize = 1000;
    let seen: Arc<Mutex<HashMap<u64, Instant>>> = Arc::default();
    let recorder = seen.clone();
    watch(plane, "pools", move |pool| {
        recorder.lock().unwrap().insert(pool["status"]["load"].as_u64().unwrap_or(0), Instant::now());
        true
    });
    let start = Instant::now();
    let sent: Vec<Instant> = (0..CHANGES)
        .map(|index| {
            std::thread::sleep(
                (start + Duration::from_millis(20) * index as u32).saturating_duration_since(Instant::now()),
            );
            let time = Instant::now();
            assert_eq!(
                plane
                    .send(
                        "PATCH",
                        &format!("{BASE}/machines/m{index}"),
                        "merge-patch+json",
                        &json!({"spec": {"load": first_load + index}})
                    )
                    .code,
                200
            );
            time
        })
        .collect();
    let arrival = |index: usize| seen.lock().unwrap().get(&((first_load + index) as u64)).copied();
    eventually("every status has followed", || (0..CHANGES).all(|index| arrival(index).is_some()));
    quantile(
        sent.iter().enumerate().map(|(index, time)| (arrival(index).unwrap() - *time).as_secs_f64() * 1000.0).collect(),
        0.99,
    )
}

pub fn reaction() {
    let folder = Folder::new();
    let plane = Arc::new(plane_for(&folder));
    plane.define(&["Pool", "Machine"].map(|kind| crate::support::crd(&format!("bench.example/v1/{kind}"), None)));
    let object = |kind: &str, name: String, pool: usize| json!({"apiVersion": "bench.example/v1", "kind": kind, "metadata": {"name": name, "labels": {"pool": format!("p{pool}")}}, "spec": {"load": 0}});
    create_all(&plane, &format!("{BASE}/pools"), 1000, |index| object("Pool", format!("p{index}"), index));
    create_all(&plane, &format!("{BASE}/machines"), 5000, |index| object("Machine", format!("m{index}"), index % 1000));
    let rules = "rule load for bench.example/Pool {
      let machines = all bench.example/Machine where it.label(\"pool\") == self.metadata.name
      set status.replicas = size(machines)
      set status.load = machines.map(m, m.spec.load).sum()
    }";
    let process = evaluator(&folder, AS_INSTALLED, KMOLT, rules);
    eventually("every pool has a status", || read(folder.path("run.log")).matches(" set ").count() >= 1000);
    let ours = reaction_time(&plane, 1000);
    drop(process);
    let writer = Arc::downgrade(&plane);
    watch(&plane, "machines", move |machine| {
        let path = format!("{BASE}/pools/{}/status", text(&machine["metadata"]["labels"]["pool"]));
        writer.upgrade().is_some_and(|plane| {
            plane.send("PATCH", &path, "merge-patch+json", &json!({"status": {"load": machine["spec"]["load"]}})).code
                == 200
        })
    });
    let floor = reaction_time(&plane, 5000);
    println!("change to status, p99: {ours:.1} ms; a bare watch-then-patch loop {floor:.1} ms; {:.2}x", ours / floor);
}

pub fn memory() {
    let folder = Folder::new();
    let plane = plane_for(&folder);
    create_all(
        &plane,
        "/api/v1/namespaces/default/configmaps",
        50_000,
        |index| json!({"metadata": {"name": format!("settings-{index}"), "labels": {"team": "checkout"}}, "data": {"level": "info", "notes": "x".repeat(1000)}}),
    );
    let proxy = Proxy::start(&plane);
    folder.write("kubeconfig", kubeconfig(&proxy.url, ADMIN, "default"));
    let start = Instant::now();
    let _process = evaluator(
        &folder,
        AS_INSTALLED,
        KMOLT,
        "rule calm for ConfigMap in \"default\" { require metadata.labels.team\n assert self.data.level != \"debug\" }",
    );
    std::thread::sleep(Duration::from_secs(10));
    assert!(read(folder.path("run.log")).contains("objects=50000"));
    println!(
        "the evaluator, 50,000 objects: {:.0} MiB at its peak, {} writes",
        peak_mib(&folder),
        proxy.writes_since(start).len()
    );
}
