//! The offline verdict on an update, against the API server's own.

use std::time::UNIX_EPOCH;

use serde_json::{Value, json};

use crate::edits::{Edit, Editor};
use crate::lab::Lab;
use crate::support::plane::Plane;
use crate::support::{cases, documents, entries, in_repository, merged, read, text};

struct Seed {
    manifest: Value,
    collection: String,
}

impl Seed {
    fn path(&self) -> String {
        format!("{}/{}", self.collection, text(&self.manifest["metadata"]["name"]).replace('/', "%2F"))
    }
}

fn plant(lab: &Lab<'_>) -> Vec<Seed> {
    let mut manifests: Vec<Value> =
        entries(in_repository("tests/fixtures/kinds")).into_iter().flat_map(|file| documents(&read(file))).collect();
    // A LimitRange would default the Pods that come after it, and these Events are about cluster-scoped objects.
    for manifest in
        manifests.iter_mut().filter(|manifest| manifest["kind"] == "LimitRange" || manifest["kind"] == "Event")
    {
        manifest["metadata"]["namespace"] = "default".into();
    }
    manifests.sort_by_key(|manifest| manifest["kind"] == "Pod");
    let seed = |manifest: Value| {
        let namespace = lab.plane.apply(&manifest, &lab.namespace, "kmolt")["metadata"]["namespace"].clone();
        Seed {
            collection: lab.plane.collection_of(&manifest, &lab.namespace),
            manifest: merged(&manifest, json!({"metadata": {"namespace": namespace}})),
        }
    };
    manifests.into_iter().map(seed).collect()
}

fn content(object: &Value) -> Value {
    merged(
        object,
        json!({"status": null, "metadata": {"managedFields": null, "generation": null, "resourceVersion": null, "annotations": {"deprecated.daemonset.template.generation": null}}}),
    )
}

/// Whether the edit is valid as a create, and the server keeps what it adds: it drops fields whose feature gate is off.
fn is_comparable(plane: &Plane, seed: &Seed, edit: &Edit) -> bool {
    let create = |manifest: &Value| {
        plane.send("POST", &format!("{}?dryRun=All&fieldValidation=Strict", seed.collection), "json", manifest)
    };
    let renamed = create(&merged(&edit.manifest, json!({"metadata": {"name": "fresh"}})));
    let is_zero = |value: &Value| [json!(0), json!(false), json!(""), json!([]), json!({})].contains(value);
    let is_dropped = |added: &Value| {
        (!is_zero(added) || GATED.iter().any(|field| edit.pointer.ends_with(field)))
            && renamed.body.pointer(&edit.pointer).is_none()
            && !edit.pointer.contains("stringData")
    };
    match renamed.code {
        201 => !edit.added.as_ref().is_some_and(is_dropped),
        _ => create(&edit.manifest).body["reason"] == "AlreadyExists",
    }
}

/// Gated fields that are pointers. Dropping a zero there says that the gate is off, not that zero means absent.
const GATED: [&str; 12] = [
    "/hostnameOverride",
    "/restartPolicy",
    "/configSource",
    "/clusterTrustBundle",
    "/podCertificate",
    "/allNodes",
    "/nodeName",
    "/perDeviceNodeSelection",
    "/bindsToNode",
    "/allowMultipleAllocations",
    "/capacity",
    "/image",
];

#[test]
fn offline_verdicts_agree_with_the_server() {
    let plane = Plane::start();
    let lab = Lab::on(&plane, "");
    let seeds = plant(&lab);
    let rules = kmolt::Rules::compile("", "").unwrap();
    let verdict =
        |live: &Value, desired: &Value| match rules.plan(live.to_string(), desired.to_string(), UNIX_EPOCH).unwrap() {
            report if report.fails() => "rejected",
            report if report.has_steps() => "changed",
            _ => "unchanged",
        };
    std::thread::sleep(std::time::Duration::from_secs(1));
    for seed in &seeds {
        let live = plane.get(&seed.path()).unwrap();
        for live in [merged(&live, json!({"metadata": {"managedFields": null}})), live] {
            let report = rules.plan(live.to_string(), seed.manifest.to_string(), UNIX_EPOCH).unwrap();
            assert!(!report.fails() && !report.has_steps(), "{} does not read back:\n{report}", seed.path());
        }
    }

    let (mut editor, total, mut differences) = (Editor::new(34), cases(500), [0, 0]);
    let mut compared = 0;
    for seed in seeds.iter().cycle() {
        let Some(edit) = (0..20)
            .map(|_| editor.edit(&seed.manifest))
            .find(|edit| edit.manifest != seed.manifest && is_comparable(&plane, seed, edit))
        else {
            continue;
        };
        let live = plane.get(&seed.path()).unwrap();
        let reply = plane.send(
            "PATCH",
            &format!("{}?dryRun=All&force=true&fieldManager=kmolt", seed.path()),
            "apply-patch+yaml",
            &edit.manifest,
        );
        let theirs = if reply.code != 200 {
            "rejected"
        } else if content(&reply.body) == content(&live) {
            "unchanged"
        } else {
            "changed"
        };
        for (mode, old) in [&live, &seed.manifest].into_iter().enumerate() {
            let ours = verdict(old, &edit.manifest);
            if ours != theirs {
                differences[mode] += 1;
                let name = seed.path();
                let value = edit.manifest.pointer(&edit.pointer).unwrap_or(&Value::Null);
                println!(
                    "{} {} {} = {value}: {ours}, server {theirs} {:.150}",
                    ["live", "manifest"][mode],
                    name.rsplitn(3, '/').take(2).collect::<Vec<_>>().join(" "),
                    edit.pointer,
                    text(&reply.body["message"])
                );
            }
        }
        compared += 1;
        if compared == total {
            break;
        }
    }
    let kinds: std::collections::BTreeSet<&str> = seeds.iter().map(|seed| seed.collection.as_str()).collect();
    println!(
        "{total} edits of {} kinds: {} differ against the live object, {} against the earlier manifest",
        kinds.len(),
        differences[0],
        differences[1]
    );
    // A short run may hold a few of the known exceptions by chance.
    assert!(differences.iter().all(|count| *count <= (total / 100).max(8)));
}
