//! A plan that a reviewer can read: its order, what is folded, and how long it may get.

use serde_json::{Value, json};

use crate::support::{Folder, Output, crd, merged, stream};

fn plan(flags: &str, before: &[Value], after: &[Value]) -> Output {
    Folder::with(&[("before.yaml", &stream(before))])
        .piped(&format!("plan --live before.yaml {flags} -"), stream(after))
}

fn settings(name: &str, version: &str, data: Value) -> Value {
    json!({"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": name, "labels": {"version": version}}, "data": data})
}

#[test]
fn an_upgrade_leads_with_what_it_destroys_and_shows_shared_changes_once() {
    let release = |version: &str, variables: Value, size: Value| {
        let template = json!({"metadata": {"labels": {"app": "web"}}, "spec": {"containers": [{"name": "web", "image": "web:1", "env": variables}]}});
        let web = json!({"apiVersion": "apps/v1", "kind": "Deployment", "spec": {"selector": {"matchLabels": {"app": "web"}}, "template": template}});
        let schema = json!({"type": "object", "description": version, "properties": {"size": size}});
        vec![
            settings("a", version, json!({})),
            settings("b", version, json!({"script": format!("one\ntwo\nversion {version}\nfour\nfive\n")})),
            merged(&web, json!({"metadata": {"name": "web", "labels": {"version": version}}})),
            crd("a.example/v1/Disk", Some(schema)),
        ]
    };
    let mut before =
        release("1", json!([{"name": "A", "value": "1"}, {"name": "C", "value": "1"}]), json!({"type": "integer"}));
    before.push(settings("retired", "1", json!({})));
    let variables = json!([{"name": "A", "value": "1"}, {"name": "B", "value": "1"}, {"name": "C", "value": "2"}]);
    let after = release("2", variables, json!({"type": "integer", "maximum": 9}));
    insta::assert_snapshot!(plan("--deployer helm", &before, &after).exits(0).all());
    let full = plan("--deployer helm --full-diff", &before, &after).exits(0).says("openAPIV3Schema.description");
    assert_eq!(full.stdout.matches("metadata.labels.version").count(), 3);
}

#[test]
fn a_long_plan_gets_shorter_and_still_names_every_object() {
    let dashboards = |version: &str, count: usize| -> Vec<Value> {
        let text = |index| {
            (0..50).map(|line| format!("panel {index} {line} {version} {}\n", "x".repeat(80))).collect::<String>()
        };
        (0..count).map(|index| settings(&format!("dashboard-{index}-x"), "1", json!({"json": text(index)}))).collect()
    };
    let text = plan("", &dashboards("old", 60), &dashboards("new", 60)).exits(0).says("--full-diff");
    assert!(text.stdout.lines().count() <= 810);
    plan("--full-diff", &dashboards("old", 60), &dashboards("new", 60)).says("panel 59 49 new");

    let markdown = plan("-o markdown", &dashboards("old", 900), &dashboards("new", 900)).exits(0).stdout;
    assert!(markdown.len() < 65_000 && (0..900).all(|index| markdown.contains(&format!("dashboard-{index}-x"))));
}

#[test]
fn secrets_that_change_are_not_called_alike() {
    let secrets = |text: &str| {
        ["a", "b", "c"].map(|name| json!({"apiVersion": "v1", "kind": "Secret", "metadata": {"name": name}, "stringData": {"key": format!("{name}{text}")}}))
    };
    let output = plan("", &secrets("old"), &secrets("new")).exits(0);
    assert_eq!(output.stdout.matches("patch    Secret").count(), 3);
}

#[test]
fn a_warning_that_many_objects_have_is_shown_once() {
    let objects = ["a", "b", "c"].map(|name| merged(&settings(name, "1", json!({})), json!({"dta": {}})));
    let output = plan("", &objects, &objects).exits(0).says("the same for ConfigMap default/b, default/c");
    assert_eq!(output.stdout.matches("warn[server]").count(), 1);
    assert_eq!(plan("-o json", &objects, &objects).json()["findings"].as_array().unwrap().len(), 3);
}

#[test]
fn a_name_cannot_start_a_workflow_command() {
    let odd = json!({"apiVersion": "a.example/v1", "kind": "::stop-commands::x", "metadata": {"name": "a"}});
    let output = plan("-o github", &[odd, settings("a", "1", json!({}))], &[settings("a", "1", json!({}))])
        .exits(0)
        .says("stop-commands");
    assert!(output.stdout.lines().all(|line| !line.trim_start().starts_with("::")), "{}", output.stdout);
}
