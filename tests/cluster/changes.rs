//! The checks on change give one verdict in a plan, in the evaluator and at admission.

use std::collections::{BTreeMap, BTreeSet};

use fastrand::Rng;
use serde_json::{Value, json};

use crate::lab::Lab;
use crate::objects::crd;
use crate::support::plane::{Plane, Reply};
use crate::support::{cases, eventually, in_repository, merged, read, stream, text};

const CASES: [&str; 15] = [
    "numbers",
    "quantities",
    "versions",
    "collections",
    "limits",
    "present",
    "paired",
    "picked",
    "picked-once",
    "excepted",
    "paired-excepted",
    "upgrades",
    "phases",
    "inlined",
    "waived",
];
const PARTS: usize = 8;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Verdict {
    Allowed,
    Warned,
    Refused,
}

fn pick(random: &mut Rng, choices: Value) -> Value {
    random.choice(choices.as_array().unwrap()).unwrap().clone()
}

fn size(random: &mut Rng) -> Value {
    pick(random, json!(["1Gi", "1024Mi", "2Gi", "900M", 5, "lots", null]))
}

fn item(random: &mut Rng) -> Value {
    merged(
        &json!({}),
        json!({"name": pick(random, json!(["a", "a", "b", "c", null])), "size": size(random), "count": pick(random, json!([1, 2, 3, null]))}),
    )
}

/// Mostly a small edit of the items that are there, so that both verdicts are common.
fn edited_items(random: &mut Rng, old: &Value) -> Value {
    let mut items = old.as_array().cloned().unwrap_or_default();
    let place = random.usize(..=items.len());
    match random.u8(..8) {
        0 => return Value::Null,
        1 | 2 => items.reverse(),
        3 if place < items.len() => {
            items.remove(place);
        }
        4 if place < items.len() => items[place] = merged(&items[place], json!({"size": size(random)})),
        5 if place < items.len() => {
            items[place] = merged(&items[place], json!({"count": pick(random, json!([1, 2, 9, null]))}))
        }
        _ => items.insert(place, item(random)),
    }
    items.into()
}

fn edited(random: &mut Rng, sample: &Value, part: usize) -> Value {
    let versions = json!([
        "v1.9.0",
        "1.10.0",
        "v1.10.0-rc.2",
        "v1.10.0-rc.10",
        "1.10.0-rc",
        "v1.10.0+k0s.9",
        "v1.10.0+k0s.10",
        "v1.12.1",
        "2.0.1",
        "latest",
        null
    ]);
    let spec = match part {
        0 => json!({"count": pick(random, json!([0, 1, 2, 2.5, 3, "3", null]))}),
        1 => json!({"size": size(random)}),
        2 => json!({"version": pick(random, versions)}),
        3 => json!({"unlocked": pick(random, json!([true, false, false, null]))}),
        4 => {
            json!({"limits": pick(random, json!([{"cpu": 1}, {"cpu": 2}, {"cpu": "500m"}, {"memory": "1Gi"}, {"memory": "2Gi", "cpu": null}, null]))})
        }
        5 => json!({"zones": pick(random, json!([["a"], ["a", "b"], ["b", "a", 1], [], null]))}),
        6 => {
            return merged(
                sample,
                json!({"metadata": {"annotations": {"note": pick(random, json!(["a", "b", null]))}}}),
            );
        }
        _ => json!({"items": edited_items(random, &sample["spec"]["items"])}),
    };
    merged(sample, json!({"spec": spec}))
}

/// An object, and what it is changed to.
fn change(random: &mut Rng, index: usize) -> (Value, Value) {
    let metadata = json!({"name": format!("s{index}"), "labels": {"case": CASES[index % CASES.len()]}, "annotations": {"other": "x"}});
    let mut old = json!({"apiVersion": "admission.example/v1", "kind": "Sample", "metadata": metadata, "spec": {"items": [item(random), item(random)]}});
    for part in 0..PARTS {
        old = edited(random, &old, part);
    }
    let mut new = old.clone();
    for part in 0..PARTS {
        if part == PARTS - 1 || random.bool() {
            new = edited(random, &new, part);
        }
    }
    old["status"] = json!({"phase": pick(random, json!(["Running", "Pending"]))});
    (old, new)
}

/// What the generator seldom makes: the removal of a keyless item with only excepted fields, and a repeated key that moves.
fn rare_changes() -> [(Value, Value); 2] {
    let with = |name: &str, items: Value| {
        let metadata = json!({"name": name, "labels": {"case": "paired-excepted"}});
        json!({"apiVersion": "admission.example/v1", "kind": "Sample", "metadata": metadata, "spec": {"items": items}})
    };
    let item = |name: &str, size: u8| json!({"name": name, "size": size});
    [
        (with("keyless", json!([{"count": 1}, {"count": 2}])), with("keyless", json!([{"count": 1}]))),
        (
            with("moved", json!([item("a", 1), item("a", 2), item("b", 3)])),
            with("moved", json!([item("b", 3), item("a", 2), item("a", 1)])),
        ),
    ]
}

fn create(lab: &Lab<'_>, object: &Value) {
    let mut created = lab.plane.send("POST", &lab.path("samples/"), "json", object).body;
    created["status"] = object["status"].clone();
    assert_eq!(lab.plane.send("PUT", &(path_of(lab, object) + "/status"), "json", &created).code, 200);
}

fn name(object: &Value) -> String {
    text(&object["metadata"]["name"])
}

fn path_of(lab: &Lab<'_>, object: &Value) -> String {
    lab.path(&format!("samples/{}", name(object)))
}

fn update(lab: &Lab<'_>, new: &Value, query: &str) -> Reply {
    let version = lab.plane.get(&path_of(lab, new)).unwrap()["metadata"]["resourceVersion"].clone();
    lab.plane.send(
        "PUT",
        &(path_of(lab, new) + query),
        "json",
        &merged(new, json!({"metadata": {"resourceVersion": version}})),
    )
}

fn verdict_of(reply: &Reply) -> Verdict {
    match reply.code {
        403 => Verdict::Refused,
        200 if reply.warnings.iter().any(|warning| warning.contains("kmolt-")) => Verdict::Warned,
        200 => Verdict::Allowed,
        _ => panic!("neither allowed nor Forbidden: {}", reply.body),
    }
}

/// The gravest verdict for each name that has one.
fn gravest(verdicts: impl IntoIterator<Item = (String, Verdict)>) -> BTreeMap<String, Verdict> {
    let mut by_name = BTreeMap::new();
    for (name, verdict) in verdicts {
        let known = by_name.entry(name).or_insert(verdict);
        *known = verdict.max(*known);
    }
    by_name
}

fn planned(lab: &Lab<'_>, live: &[Value], desired: &[Value]) -> BTreeMap<String, Verdict> {
    lab.folder.write("live.yaml", stream(live));
    lab.folder.write("desired.yaml", stream(desired));
    let flags = if desired.is_empty() { "" } else { "desired.yaml" };
    let report =
        lab.folder.kmolt(&format!("plan -r rules.molt -o json -n {} --live live.yaml {flags}", lab.namespace)).json();
    let verdict = |finding: &Value| {
        (
            text(&finding["object"]["name"]),
            if finding["severity"] == "warn" { Verdict::Warned } else { Verdict::Refused },
        )
    };
    gravest(report["findings"].as_array().unwrap().iter().map(verdict))
}

fn reported(lab: &Lab<'_>) -> BTreeMap<String, Verdict> {
    let mut verdicts = Vec::new();
    for event in lab.list("events").iter().filter(|event| event["type"] == "Warning") {
        verdicts.push((
            text(&event["involvedObject"]["name"]),
            if event["reason"] == "RuleWarning" { Verdict::Warned } else { Verdict::Refused },
        ));
    }
    gravest(verdicts)
}

fn plane_and_rules() -> (Plane, String) {
    let plane = Plane::start();
    plane.define(&[crd("admission.example/v1/Sample", None)]);
    (plane, read(in_repository("tests/fixtures/changes.molt")))
}

fn verdict_in(verdicts: &BTreeMap<String, Verdict>, object: &Value) -> Verdict {
    verdicts.get(&name(object)).copied().unwrap_or(Verdict::Allowed)
}

#[test]
fn a_plan_the_evaluator_and_admission_agree_on_updates() {
    let (plane, rules) = plane_and_rules();
    let watched = Lab::on(&plane, &rules);
    let admitted = Lab::on(&plane, &rules);
    let mut random = Rng::with_seed(13);
    let generated = (0..cases(600) as usize).map(|index| change(&mut random, index));
    let (old, new): (Vec<Value>, Vec<Value>) = generated.chain(rare_changes()).unzip();
    for object in &old {
        create(&watched, object);
        create(&admitted, object);
    }
    let expected = planned(&watched, &old, &new);

    let evaluator = watched.evaluator("");
    for object in &new {
        assert_eq!(update(&watched, object, "").code, 200);
    }
    eventually("the evaluator has reported the updates", || reported(&watched).len() >= expected.len());
    watched.assert_at_rest();
    drop(evaluator);
    assert_eq!(reported(&watched), expected);

    admitted.install_policies("");
    let mut tally = BTreeMap::new();
    for (old, new) in old.iter().zip(&new) {
        let reply = update(&admitted, new, "?dryRun=All");
        let message = text(&reply.body["message"]);
        assert_eq!(
            verdict_of(&reply),
            verdict_in(&expected, new),
            "\nold {old}\nnew {new}\n{message} {:?}",
            reply.warnings
        );
        let case = text(&new["metadata"]["labels"]["case"]);
        if ["numbers", "quantities", "versions", "collections", "present"].contains(&case.as_str()) && reply.code == 403
        {
            assert!(message.contains(", and "), "no values in: {message}\nold {old}\nnew {new}");
        }
        *tally.entry((case, verdict_of(&reply))).or_insert(0) += 1;
    }
    println!("all agreed: {tally:?}");
    for case in CASES {
        assert!(tally.keys().filter(|(other, _)| other == case).count() >= 2, "`{case}` has one verdict only");
    }
}

#[test]
fn a_plan_the_evaluator_and_admission_agree_on_deletions() {
    let (plane, rules) = plane_and_rules();
    let watched = Lab::on(&plane, &rules);
    let admitted = Lab::on(&plane, &rules);
    let mut random = Rng::with_seed(17);
    let mut objects = Vec::new();
    for index in 0..cases(600) as usize / 6 {
        let labels = json!({"case": random.choice(["numbers", "phases", "waived", "limits"]), "doomed": "yes"});
        let annotations = json!({"kmolt.dev/allow-delete": pick(&mut random, json!(["true", "yes", null, null]))});
        let object =
            merged(&change(&mut random, index).0, json!({"metadata": {"labels": labels, "annotations": annotations}}));
        create(&watched, &object);
        create(&admitted, &object);
        objects.push(object);
    }
    let expected = planned(&watched, &objects, &[]);
    assert_eq!(expected.values().collect::<BTreeSet<_>>().len(), 2);

    let evaluator = watched.evaluator("--max-deletions-per-minute 100000");
    let held: Vec<&String> =
        expected.iter().filter(|(_, verdict)| **verdict == Verdict::Refused).map(|(name, _)| name).collect();
    eventually("the evaluator has deleted the others", || watched.names("samples").len() <= held.len());
    watched.assert_at_rest();
    drop(evaluator);
    assert_eq!(watched.names("samples").iter().collect::<Vec<_>>(), held);
    assert_eq!(reported(&watched), expected);

    admitted.install_policies("");
    for object in &objects {
        let reply = plane.send("DELETE", &(path_of(&admitted, object) + "?dryRun=All"), "", &Value::Null);
        assert_eq!(verdict_of(&reply), verdict_in(&expected, object), "{object}\n{}", reply.body["message"]);
    }
}
