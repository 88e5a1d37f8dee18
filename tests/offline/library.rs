//! The public API, as an operator would use it.

use std::time::UNIX_EPOCH;

use k8s_openapi::api::apps::v1::Deployment;
use k8s_openapi::api::core::v1::ConfigMap;
use kmolt::{Action, Rules, Severity};
use serde_json::{Value, json};

fn settings(level: &str) -> Value {
    json!({"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "settings"}, "data": {"level": level}})
}

fn web() -> Value {
    let container = json!({"name": "web", "image": "web:1", "envFrom": [{"configMapRef": {"name": "settings"}}]});
    let spec = json!({"selector": {}, "template": {"spec": {"containers": [container]}}});
    json!({"apiVersion": "apps/v1", "kind": "Deployment", "metadata": {"name": "web"}, "spec": spec})
}

#[test]
fn typed_objects_give_typed_findings() {
    let rules = Rules::compile("rule fixed for ConfigMap { immutable data.level }", "").unwrap();
    let typed = |level| serde_json::from_value::<ConfigMap>(settings(level)).unwrap();
    let report = rules.plan_objects([typed("1")], [typed("2")], UNIX_EPOCH).unwrap();
    let [finding] = report.findings() else { panic!("{report}") };
    assert_eq!((finding.rule.as_str(), finding.severity), ("fixed", Severity::Deny));
    assert_eq!(finding.paths, ["data.level"]);
    assert_eq!(
        (finding.object.kind(), finding.object.namespace(), finding.object.name()),
        ("ConfigMap", Some("default"), "settings")
    );
    assert!(report.fails() && report.steps().is_empty());
    assert_eq!(report.objects()[0].parse::<ConfigMap>().unwrap().data, typed("1").data);
}

#[test]
fn the_resulting_objects_are_the_live_ones_of_the_next_plan() {
    let rules = Rules::compile("rule config for ConfigMap { rotate on data change }", "").unwrap();
    let nothing: [Value; 0] = [];
    let first = rules.plan_objects(nothing, [settings("1"), web()], UNIX_EPOCH).unwrap();
    let second = rules.plan_objects(first.objects(), [settings("2"), web()], UNIX_EPOCH).unwrap();

    let [rotation, update, ..] = second.steps() else { panic!("{second}") };
    assert_eq!((rotation.action, rotation.rule.as_deref()), (Action::Rotate, Some("config")));
    assert!(rotation.before.is_none() && update.before.is_some());
    let deployment: Deployment = update.after.as_ref().unwrap().parse().unwrap();
    let source = &deployment.spec.unwrap().template.spec.unwrap().containers[0].env_from.clone().unwrap()[0];
    assert_eq!(source.config_map_ref.as_ref().unwrap().name, rotation.object.name());

    let third = rules.plan_objects(second.objects(), [settings("2"), web()], UNIX_EPOCH).unwrap();
    assert!(!third.has_steps(), "{third}");
}

#[test]
fn what_is_no_object_is_an_error_that_says_which() {
    let rules = Rules::compile("", "").unwrap();
    let error = |item: Value| rules.check_objects([settings("1"), item]).unwrap_err().to_string();
    for item in [json!({"data": {}}), Value::Null] {
        assert!(error(item).starts_with("objects[1]: this is not a Kubernetes object"));
    }
    assert_eq!(error(json!({"apiVersion": "v1", "kind": "Pod"})), "objects[1]: the object has no `metadata.name`");
    assert!(error(settings("2")).contains("duplicate object"));
}

#[test]
fn any_text_survives_the_way_in() {
    let rules = Rules::compile("", "").unwrap();
    let text = "\u{0}\u{7f}\u{85}\u{9f}\u{2028}\u{feff}\u{ffff} é😀\r\n\t\"\\";
    let report = rules.check_objects([settings(text)]).unwrap();
    assert_eq!(report.objects()[0].parse::<Value>().unwrap()["data"]["level"], text);
}

#[test]
fn debug_output_holds_no_secret() {
    let rules = Rules::compile("rule owned for Secret { require metadata.labels.owner else warn }", "").unwrap();
    let secret =
        json!({"apiVersion": "v1", "kind": "Secret", "metadata": {"name": "key"}, "data": {"key": "c2VzYW1l"}});
    let report = rules.plan_objects(None::<Value>, [secret], UNIX_EPOCH).unwrap();
    let shown = format!("{report:?}");
    assert!(shown.contains("Secret") && !shown.contains("c2VzYW1l"), "{shown}");
}

#[test]
fn a_kind_with_no_schema_is_a_warning() {
    let warnings = Rules::compile("rule a for exmaple.com/Widget { require spec.size }", "").unwrap().warnings();
    assert!(matches!(&warnings[..], [only] if only.starts_with("rules:1: no-schema: ")), "{warnings:?}");
}

#[test]
fn a_report_says_when_a_grace_period_ends() {
    let rules = Rules::compile("rule a for ConfigMap { rotate on data change }", "").unwrap();
    let report = rules.plan_objects([settings("1"), web()], [settings("2"), web()], UNIX_EPOCH).unwrap();
    assert_eq!(report.requeue_at(), Some(UNIX_EPOCH + std::time::Duration::from_secs(300)));
}
