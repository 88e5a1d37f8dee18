//! Each kind of constraint in a CRD, as a plan and the API server judge it.

use serde_json::{Value, json};

use crate::support::plane::Plane;
use crate::support::{Folder, documents, eventually, in_repository, merged, read, stream, text};

const COLLECTION: &str = "/apis/checks.example.com/v1/namespaces/default/probes";

/// The `spec` of a new object, and whether it is refused.
const CREATES: &str = r#"
[{}, false]
[{low: 0}, true]
[{low: 1, high: 9}, false]
[{high: 12}, true]
[{high: 4}, true]
[{low: 7, high: 6}, true]
[{low: "1"}, true]
[{Low: 1}, true]
[{replicas: -1}, true]
[{x-y: a, namespace: b}, false]
[{x-y: a, namespace: a}, true]
[{x-y: a}, true]
[{note: null}, false]
[{note: bad}, true]
[{mode: fast}, true]
[{level: 2}, false]
[{level: 3}, true]
[{word: "éé-."}, false]
[{word: a}, true]
[{word: "a,b"}, true]
[{ratio: 2}, false]
[{ratio: 2.5}, true]
[{share: "5%"}, false]
[{share: 5}, true]
[{amount: 1.5Gi}, false]
[{amount: 1.5}, true]
[{amount: 1GB}, true]
[{timeout: 2 days}, false]
[{timeout: 1w}, true]
[{timeout: soon}, true]
[{start: "2030-01-01T00:00:00+01:00"}, false]
[{start: "1999-01-01T00:00:00Z"}, true]
[{start: "2030-01-01"}, true]
[{key: aGk=}, false]
[{key: YWJj}, true]
[{key: "a b"}, true]
[{host: db.example.com}, false]
[{host: a-b}, false]
[{host: my-db}, true]
[{host: a.b1}, true]
[{address: 010.0.0.1}, false]
[{address: "::1"}, true]
[{range: 10.0.0.1/8}, false]
[{range: 10.0.0.1/33}, true]
[{mac: "00:00:5e:00:53:01"}, false]
[{mac: "00:00:5e:00:53"}, true]
[{link: /path}, false]
[{link: example.com}, true]
[{mail: "A <a@example.com>"}, false]
[{mail: example.com}, true]
[{id: 123e4567-e89b-42d3-a456-426614174000}, false]
[{id: 123e4567-e89b-12d3-a456-426614174000}, true]
[{other: anything}, false]
[{opaque: {}}, false]
[{opaque: 1}, true]
[{opaque: {a: 1}}, false]
[{loose: {b: 1, inner: {a: 1}}}, false]
[{loose: {inner: {b: 1}}}, false]
[{loose: {inner: {a: b}}}, true]
[{loose: {list: [{b: 1}]}}, false]
[{free: {a: {b: 1}}}, false]
[{free: {a: 1, b: 2}}, true]
[{template: {apiVersion: v1, kind: Pod, metadata: {labels: {a: b}}}}, false]
[{template: {apiVersion: v1}}, true]
[{template: {apiVersion: v1, kind: Pod, metadata: {labels: {a: "b c"}}}}, true]
[{left: [a, b], right: [b, a]}, false]
[{left: [a, b], right: [a, c]}, true]
[{left: [a, a]}, true]
[{steps: []}, true]
[{steps: [1, null]}, true]
[{source: {image: a, tag: b}}, false]
[{source: {}}, true]
[{source: {git: a, image: b}}, true]
[{source: {git: a, tag: b}}, true]
[{source: {image: a, tag: abc}}, true]
[{disks: [{name: a}, {name: a, size: 1}]}, true]
[{disks: [{size: 1}]}, true]
[{limits: {a: 13}}, true]
[{stage: new}, false]
[{stage: old}, true]
"#;

/// The `spec` before and after, and whether the update is refused. The old one was stored under a CRD that took anything.
const UPDATES: &str = r#"
[{stage: new}, {stage: old}, false]
[{}, {stage: old}, true]
[{disks: [{name: a, size: 5}, {name: b, size: 1}]}, {disks: [{name: b, size: 2}, {name: a, size: 5}]}, false]
[{disks: [{name: a, size: 5}, {name: b, size: 1}]}, {disks: [{name: b, size: 5}, {name: a, size: 1}]}, true]
[{word: toolong}, {word: toolong, low: 1}, false]
[{word: toolong}, {word: toolonger}, true]
[{limits: {a: 13}}, {limits: {a: 13, b: 1}}, false]
[{limits: {a: 13}}, {limits: {a: 13, b: 13}}, true]
[{disks: [{name: a, size: 500}]}, {disks: [{name: b}, {name: a, size: 500}]}, false]
[{steps: [9]}, {steps: [9], low: 1}, false]
[{steps: [9]}, {steps: [9, 1]}, true]
[{note: bad}, {note: bad, low: 1}, true]
[{source: {git: a, image: b}}, {source: {git: a, image: b}, low: 1}, false]
[{source: {image: a, tag: abc}}, {source: {image: b, tag: abc}}, true]
[{left: [a]}, {left: []}, false]
[{policy: {mode: b}}, {policy: {}}, false]
"#;

fn table(lines: &str) -> Vec<Value> {
    lines.lines().flat_map(documents).collect()
}

fn probe(name: &str, spec: &Value) -> Value {
    json!({"apiVersion": "checks.example.com/v1", "kind": "Probe", "metadata": {"name": name}, "spec": spec})
}

/// The schema without the keywords that restrict values.
fn lax(schema: &Value) -> Value {
    let kept = [
        "type",
        "x-kubernetes-int-or-string",
        "x-kubernetes-preserve-unknown-fields",
        "x-kubernetes-list-type",
        "x-kubernetes-list-map-keys",
        "required",
    ];
    let mut result = json!({});
    for (keyword, value) in schema.as_object().unwrap() {
        result[keyword] = match keyword.as_str() {
            "items" | "additionalProperties" => lax(value),
            "properties" => value.as_object().unwrap().iter().map(|(name, field)| (name.clone(), lax(field))).collect(),
            keyword if kept.contains(&keyword) => value.clone(),
            _ => continue,
        };
    }
    result
}

#[test]
fn a_plan_and_the_server_agree_on_every_kind_of_constraint() {
    let plane = Plane::start();
    let crd = documents(&read(in_repository("tests/fixtures/validation/crd.yaml"))).remove(0);
    let mut earlier = crd.clone();
    let schema = earlier.pointer_mut("/spec/versions/0/schema/openAPIV3Schema").unwrap();
    *schema = lax(schema);
    plane.define(&[earlier]);

    let mut objects = vec![
        (probe("kube-a", &json!({})), true),
        (probe("longer-than-twelve", &json!({})), true),
        (probe("Capital", &json!({})), true),
    ];
    objects.push((merged(&probe("status", &json!({})), json!({"status": {"replicas": -1}})), false));
    for (index, case) in table(CREATES).iter().enumerate() {
        objects.push((probe(&format!("c{index}"), &case[0]), case[1] == true));
    }
    for (index, case) in table(UPDATES).iter().enumerate() {
        plane.apply(&probe(&format!("u{index}"), &case[0]), "default", "kmolt");
        objects.push((probe(&format!("u{index}"), &case[1]), case[2] == true));
    }
    plane.define(std::slice::from_ref(&crd));
    let is_refused = |object: &Value| {
        let path = format!("{COLLECTION}/{}?fieldManager=kmolt&dryRun=All", text(&object["metadata"]["name"]));
        plane.send("PATCH", &path, "apply-patch+yaml", object).code >= 300
    };
    eventually("the strict schema is in force", || is_refused(&objects[0].0));

    let manifests: Vec<Value> = objects.iter().map(|(object, _)| object.clone()).collect();
    let folder = Folder::with(&[
        ("crd.yaml", &crd.to_string()),
        ("live.json", &plane.get(COLLECTION).unwrap().to_string()),
        ("new.yaml", &stream(&manifests)),
        ("kubeconfig", &crate::support::plane::kubeconfig(&plane.url, crate::support::plane::ADMIN, "default")),
    ]);
    folder.kmolt("schemas pull snapshot.json").exits(0);
    let mut differences = Vec::new();
    for (object, expected) in objects.iter().filter(|(object, expected)| is_refused(object) != *expected) {
        differences.push(format!("the server: {object}, expected {expected}"));
    }
    for flags in ["--schemas crd.yaml --live live.json", "--schemas snapshot.json --live live.json", "--cluster"] {
        let report = folder.kmolt(&format!("plan {flags} new.yaml -o json")).exits(1).json();
        for (object, expected) in &objects {
            let findings = report["findings"].as_array().unwrap().iter();
            let own: Vec<&Value> =
                findings.filter(|finding| finding["object"]["name"] == object["metadata"]["name"]).collect();
            let is_unchecked = own.iter().any(|finding| text(&finding["message"]).contains("unchecked"));
            if is_unchecked || own.iter().any(|finding| finding["severity"] == "deny") != *expected {
                differences.push(format!("{flags}: {object}: {own:?}"));
            }
        }
    }
    assert!(differences.is_empty(), "{}", differences.join("\n"));
}
