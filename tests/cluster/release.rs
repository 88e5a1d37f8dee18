//! An upgrade rolls, restarts and reruns nothing: this binary takes over what each release left on a server.

use std::collections::BTreeSet;
use std::path::Path;
use std::time::Instant;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use serde_json::{Value, json};

use crate::lab::Lab;
use crate::support::plane::{Plane, agent, free_port};
use crate::support::{eventually, merged, read, releases, text};

/// Writes past the API server, which would give the object a new UID, new managers and no status.
fn put_in_etcd(plane: &Plane, object: &Value) {
    let metadata = &object["metadata"];
    let api_version = text(&object["apiVersion"]);
    let group = api_version.split_once('/').map(|(group, _)| group);
    let parts = [
        group.filter(|group| ["kmolt.dev", "apiextensions.k8s.io"].contains(group)).map(Into::into),
        Some(text(&object["kind"]).to_lowercase() + "s"),
        metadata["namespace"].as_str().map(Into::into),
        Some(text(&metadata["name"])),
    ];
    let key = format!("/registry/{}", parts.into_iter().flatten().collect::<Vec<String>>().join("/"));
    let stored = merged(object, json!({"metadata": {"resourceVersion": null}})).to_string();
    let request = json!({"key": STANDARD.encode(key), "value": STANDARD.encode(stored)});
    assert_eq!(agent().post(format!("{}/v3/kv/put", plane.etcd_url)).send(request.to_string()).unwrap().status(), 200);
}

/// Each metric's name with the names of its labels.
fn series(exposition: &str) -> BTreeSet<String> {
    let values = regex::Regex::new(r#"="[^"]*"| [^ ]*$"#).unwrap();
    exposition.lines().map(|line| values.replace_all(line, "").into_owned()).collect()
}

fn take_over(release: &Path) {
    // With no controllers, every write is kmolt's.
    let plane = Plane::start();
    let objects: Vec<Value> = serde_json::from_str(&read(release.join("objects.json"))).unwrap();
    for object in &objects {
        put_in_etcd(&plane, object);
    }
    let bundle = "/apis/kmolt.dev/v1alpha1/namespaces/release/bundles/app";
    eventually("the Bundle is served", || plane.get(bundle).is_some());
    plane.collection_of(&json!({"apiVersion": "kmolt.dev/v1alpha1", "kind": "Bundle"}), "release");
    let lab = Lab::on(&plane, "");
    let inputs = release.join("inputs/cluster").display().to_string();
    let common = format!("--kubeconfig proxied -n release -r {inputs}/rules.molt");
    let start = Instant::now();
    // A finding that still stands is announced again, under the name that its Event has already.
    let writes =
        || Vec::from_iter(lab.proxy.writes_since(start).into_iter().filter(|write| !write.contains("/events")));

    let waiting_since = objects.iter().find_map(|object| {
        object["metadata"]["annotations"]["kmolt.dev/unreferenced-since"].as_str()?.parse::<jiff::Timestamp>().ok()
    });
    let apply = |now: jiff::Timestamp| {
        let flags = format!("-r {inputs}/apply-only.molt --owner shop --prune --yes -o json --now {now}");
        lab.folder.kmolt(&format!("apply {common} {flags} {inputs}/after.yaml")).exits(0)
    };
    assert_eq!(apply(waiting_since.unwrap()).json()["steps"], json!([]));

    let port = free_port();
    let _evaluator = lab.start(&format!("run {common} --bundles release --listen 127.0.0.1:{port}"));
    eventually("the Bundle has been planned", || {
        lab.proxy
            .exchanges()
            .iter()
            .any(|exchange| exchange.path.contains("/jobs?") && exchange.path.contains("bundle-"))
    });
    lab.assert_at_rest();
    assert_eq!(writes(), [""; 0]);

    // The stored marks are in force, and not merely left alone.
    assert_eq!(apply(waiting_since.unwrap() + jiff::SignedDuration::from_hours(1)).steps(), ["collect Secret"]);
    let machine = "/api/v1/namespaces/release/configmaps/machine";
    plane.send("PATCH", machine, "merge-patch+json", &json!({"data": {"state": "ready"}}));
    eventually("the timers end", || {
        !plane.get(machine).unwrap()["metadata"]["annotations"].to_string().contains("kmolt")
    });

    let released = series(&read(release.join("metrics.txt")));
    eventually("every released metric is served", || {
        let mut reply = agent().get(format!("http://127.0.0.1:{port}/metrics")).call().unwrap();
        released.is_subset(&series(&reply.body_mut().read_to_string().unwrap()))
    });
}

#[test]
fn what_a_release_left_on_a_server_is_taken_over_with_no_write() {
    for release in releases() {
        take_over(&release);
    }
}
