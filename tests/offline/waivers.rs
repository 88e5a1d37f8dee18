//! What a waiver lifts, and for how long.

use serde_json::{Value, json};

use crate::support::{Folder, merged, stream};

const RULE: &str = "rule owned for ConfigMap, rbac.authorization.k8s.io/ClusterRole {\n  require metadata.labels.owner else deny \"\\\"no\\\" owner \\${x}\\n\"\n  set metadata.labels.seen = \"yes\"\n}\n";

fn config(name: &str) -> Value {
    json!({"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": name}, "data": {"a": "1"}})
}

#[test]
fn it_lifts_checks_through_its_last_day_and_never_actions() {
    let rules = format!("{RULE}waive owned for ConfigMap named \"old\" until 2030-01-31 because \"it is going\"");
    let folder = Folder::with(&[("r.molt", &rules), ("old.yaml", &config("old").to_string()), ("none.yaml", "")]);
    let plan = |time: &str| folder.kmolt(&format!("plan -r r.molt --live none.yaml old.yaml -o json --now {time}"));
    let waived = plan("2030-01-31T23:59:59Z").exits(0);
    assert_eq!(waived.steps(), ["create ConfigMap", "set ConfigMap"]);
    let report = waived.json();
    assert_eq!(report["findings"], json!([]));
    assert_eq!(
        [&report["waived"][0]["rule"], &report["waived"][0]["reason"], &report["waived"][0]["until"]],
        ["owned", "it is going", "2030-01-31"]
    );
    assert_eq!(plan("2030-02-01T00:00:00Z").exits(1).json()["waived"], json!([]));
    folder
        .piped("check -r r.molt --now 2030-01-01T00:00:00Z -", stream(&[config("old"), config("new")]))
        .exits(1)
        .says("1 denial, 1 waived.");
}

#[test]
fn it_lifts_a_fact_of_the_server() {
    let frozen = merged(&config("a"), json!({"immutable": true}));
    let folder = Folder::with(&[
        ("r.molt", "waive server for ConfigMap named \"a\" because \"this cluster allows it\""),
        ("live.yaml", &frozen.to_string()),
    ]);
    let changed = merged(&frozen, json!({"data": {"a": "2"}})).to_string();
    folder.piped("plan --live live.yaml -", &changed).exits(1);
    folder.piped("plan -r r.molt --live live.yaml -", &changed).exits(0).says("1 to patch").says("1 finding waived");
}

#[test]
fn printed_waivers_lift_exactly_todays_findings() {
    let role = |name: &str| json!({"apiVersion": "rbac.authorization.k8s.io/v1", "kind": "ClusterRole", "metadata": {"name": name}});
    let today =
        stream(&[config("a"), merged(&config("b"), json!({"metadata": {"namespace": "shop"}})), role("system:*")]);
    let folder = Folder::with(&[("rules/r.molt", RULE), ("today.yaml", &today)]);
    folder.write("rules/waivers.molt", folder.kmolt("check -r rules -o waivers today.yaml").exits(0).stdout);
    folder.kmolt("fmt --check rules").exits(0);
    folder.kmolt("lint --deny-warnings rules").exits(0);
    folder.kmolt("check -r rules --deny-warnings today.yaml").exits(0).says("3 waived");
    folder.piped("check -r rules -", stream(&[config("b"), role("system:other")])).exits(1).says("2 denials.");
    folder.kmolt("plan -r rules -o waivers --live today.yaml today.yaml").exits(2).says("cannot print waivers");
}
