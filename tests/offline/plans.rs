//! Plans and findings on files, and their formats.

use serde_json::{Value, json};

use crate::support::{Folder, in_repository, merged, stream};

fn config(name: &str, level: &str) -> Value {
    json!({"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": name}, "data": {"level": level}})
}

fn user(kind: &str, name: &str) -> Value {
    json!({"apiVersion": "apps/v1", "kind": kind, "metadata": {"name": "web"}, "spec": {"template": {"spec": {"volumes": [{"name": "a", "configMap": {"name": name}}]}}}})
}

/// The objects here are fragments, so they are not validated.
fn plan(rules: &str, flags: &str, live: &[Value], desired: &[Value]) -> crate::support::Output {
    Folder::with(&[("rules.molt", rules), ("live.yaml", &stream(live))]).piped(
        &format!("plan -r rules.molt --validate=false --live live.yaml --now 2030-01-01T00:00:00Z {flags} -"),
        stream(desired),
    )
}

const ROTATE: &str = "rule config for ConfigMap { rotate on data change }";

#[test]
fn the_tour_in_each_format() {
    let tour = in_repository("examples/tour");
    for format in ["text", "json", "markdown"] {
        let output = Folder::new()
            .kmolt(&format!(
                "plan -r {tour}/rules.molt --schemas {tour}/crds.yaml --live {tour}/live.yaml {tour}/desired.yaml --exit-code -o {format}"
            ))
            .exits(3);
        insta::assert_snapshot!(format!("tour_{format}"), output.all());
    }
}

#[test]
fn adoption_diffs_and_holders_read_well() {
    let live =
        [config("app", "a\nb\nc\n"), user("Deployment", "app"), user("ReplicaSet", "app"), config("unused", "a")];
    insta::assert_snapshot!(
        plan(ROTATE, "", &live, &[config("app", "a\nB\nc\n"), config("unused", "b")]).exits(0).all()
    );
}

#[test]
fn a_foreign_object_under_a_revisions_name_stops_the_plan() {
    let name = plan(ROTATE, "-o json", &[], &[config("app", "a")]).json()["steps"][0]["object"]["name"].clone();
    let output =
        plan(ROTATE, "-o json", &[config(name.as_str().unwrap(), "a")], &[config("app", "a"), config("other", "a")])
            .exits(1)
            .says("not one of its revisions");
    assert!(output.steps().is_empty());
}

#[test]
fn a_cycle_of_rotated_objects_is_an_error() {
    plan(
        &format!("kind ConfigMap {{ used by ConfigMap at data.level }}\n{ROTATE}"),
        "",
        &[],
        &[config("a", "b"), config("b", "a")],
    )
    .exits(1)
    .says("a cycle of rotated objects");
}

#[test]
fn deny_comes_before_rotate_and_an_old_violator_only_warns() {
    let rules = "rule config for ConfigMap { rotate on data change\n immutable data.level }";
    plan(rules, "", &[config("app", "a")], &[config("app", "b")]).exits(1).says("`data.level` may not change");
    let rules = "rule owned for ConfigMap { require metadata.labels.owner }";
    plan(rules, "", &[config("app", "a")], &[config("app", "b")]).exits(0).says("warn[owned]");
}

#[test]
fn a_crds_defaults_and_frozen_fields_are_facts() {
    let fields = json!({"size": {"type": "integer", "default": 3}, "zone": {"type": "string", "x-kubernetes-validations": [{"rule": "self == oldSelf"}]}});
    let version = json!({"name": "v1", "served": true, "schema": {"openAPIV3Schema": {"type": "object", "properties": {"spec": {"type": "object", "properties": fields}}}}});
    let crd = json!({"apiVersion": "apiextensions.k8s.io/v1", "kind": "CustomResourceDefinition", "metadata": {"name": "disks.example.com"}, "spec": {"group": "example.com", "names": {"kind": "Disk"}, "versions": [version]}});
    let disk =
        |spec: Value| json!({"apiVersion": "example.com/v1", "kind": "Disk", "metadata": {"name": "a"}, "spec": spec});
    let live = [crd, disk(json!({"zone": "a"}))];
    plan("", "", &live, &[disk(json!({"zone": "a", "size": 3}))]).exits(0).says("No changes");
    plan("", "", &live, &[disk(json!({"zone": "b"}))]).exits(1).says("deny[server]");
    plan(
        "rule disks for example.com/Disk { immutable fields else recreate }",
        "",
        &live,
        &[disk(json!({"zone": "b"}))],
    )
    .exits(0)
    .says("1 to recreate");
}

#[test]
fn a_hook_is_new_and_a_dump_without_owners_says_what_it_cannot_see() {
    let hook = |level| {
        merged(
            &config("app", level),
            json!({"immutable": true, "metadata": {"annotations": {"helm.sh/hook": "pre-upgrade"}}}),
        )
    };
    assert_eq!(plan("", "-o json", &[hook("a")], &[hook("b")]).exits(0).steps(), ["create ConfigMap"]);
    plan("", "", &[merged(&config("app", "a"), json!({"metadata": {"uid": "1"}}))], &[config("app", "a")])
        .exits(0)
        .says("removed fields cannot be seen");
}

#[test]
fn pruning_keeps_what_the_desired_objects_need_and_other_namespaces() {
    let owned = |object: Value| {
        merged(
            &object,
            json!({"metadata": {"labels": {"kmolt.dev/owner": "me"}, "annotations": {"kmolt.dev/allow-delete": "true"}}}),
        )
    };
    let elsewhere = merged(&config("far", "a"), json!({"metadata": {"namespace": "production"}}));
    let live = [
        config("app", "a"),
        config("old", "a"),
        elsewhere,
        json!({"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": "staging"}}),
    ]
    .map(owned);
    let output = plan("", "-o json -n staging --owner me --prune", &live, &[user("Deployment", "app")]).exits(0);
    assert_eq!(
        (output.steps(), output.stdout.matches("is desired, and needs it").count()),
        (vec!["create Deployment".into(), "prune ConfigMap".into()], 2)
    );
}

#[test]
fn a_rule_that_never_settles_writes_nothing() {
    let rules = "rule flap for ConfigMap { when self.label(\"done\") == null { set metadata.labels.done = \"yes\" } }";
    assert!(
        plan(rules, "-o json", &[config("app", "a")], &[config("app", "a")])
            .exits(1)
            .says("never settles")
            .steps()
            .is_empty()
    );
}

#[test]
fn an_evaluation_error_underlines_its_subexpression() {
    insta::assert_snapshot!(
        plan(
            "rule a for ConfigMap {\n  assert self.data.level != \"\" && self.data.mode == \"x\"\n}\n",
            "",
            &[config("other", "a")],
            &[config("app", "a")]
        )
        .exits(1)
        .all()
    );
}

#[test]
fn render_stops_at_references_that_it_cannot_follow() {
    let stranger = json!({"apiVersion": "example.com/v1", "kind": "Proxy", "metadata": {"name": "a"}, "spec": {"configMapRef": {"name": "app"}}});
    let output = Folder::with(&[("rules.molt", ROTATE)])
        .piped("render -r rules.molt", stream(&[config("app", "on"), stranger]))
        .exits(1);
    insta::assert_snapshot!(output.all());
}

#[test]
fn users_text_stays_text_in_every_format() {
    let folder = Folder::with(&[(
        "rules.molt",
        "rule a for ConfigMap { assert self.data.level == \"\" else deny \"${self.data.level}\" }",
    )]);
    let hostile = "<b>&amp; 100% ]]> \"q\" | `c`\n::error ::boom\r##[error]x\u{1b}[31m";
    folder.write("in,a:b.yaml", config("app", hostile).to_string());
    let report = |format: &str| folder.kmolt(&format!("check -r rules.molt in,a:b.yaml -o {format}")).exits(1);
    assert_eq!(report("json").json()["findings"][0]["message"], hostile);
    assert!(report("sarif").json()["runs"][0]["results"][0]["message"]["text"].as_str().unwrap().ends_with(hostile));
    let texts = ["text", "junit", "github", "markdown"].map(|format| report(format).stdout);
    assert!(texts.iter().all(|text| !text.contains("\n::error ::boom") && !text.contains(['\r', '\u{1b}'])));
    insta::assert_snapshot!(texts.join("\n"));
}

#[test]
fn a_secrets_value_under_a_misspelt_key_stays_hidden() {
    let secret =
        |key: &str| json!({"apiVersion": "v1", "kind": "Secret", "metadata": {"name": "a"}, key: {"p": "HUNTER6"}});
    let rules = "rule a for Secret { assert false else warn \"${self}\" }";
    let output = plan(rules, "", &[secret("stringData")], &[secret("stringdata")]).all();
    assert!(output.contains("stringdata") && !output.contains("HUNTER6"), "{output}");
}

#[test]
fn a_type_that_kubernetes_does_not_serve_is_pointed_out() {
    for (version, kind) in [
        ("batch/v1", "JOB"),
        ("app/v1", "Deployment"),
        ("extensions/v1beta1", "Deployment"),
        ("batch/v1beta1", "CronJob"),
    ] {
        let object = json!({"apiVersion": version, "kind": kind, "metadata": {"name": "a"}});
        let output = plan(ROTATE, "", &[config("other", "a")], &[object]).exits(0).all();
        assert!(output.contains(&format!("no `{kind}` is known in `{version}`")), "{output}");
    }
}

#[test]
fn one_name_in_many_namespaces_stands_for_each_ones_own_revision() {
    let tenant = |namespace: &str, level: &str| {
        [config("settings", level), user("Deployment", "settings")]
            .map(|object| merged(&object, json!({"metadata": {"namespace": namespace}})))
    };
    let live = [tenant("a", "1"), tenant("ab", "2"), tenant("b", "3")].concat();
    let desired = [&tenant("a", "1")[..], &tenant("ab", "changed")[..1], &tenant("b", "3")].concat();
    let report = plan(ROTATE, "-o json", &live, &desired).exits(0);
    assert_eq!(report.steps(), ["rotate ConfigMap", "repoint Deployment"]);
    assert!(report.json()["steps"].as_array().unwrap().iter().all(|step| step["object"]["namespace"] == "ab"));
}

#[test]
fn immutable_string_data_means_data() {
    let secret = |a: &str, b: &str| {
        [json!({"apiVersion": "v1", "kind": "Secret", "metadata": {"name": "a"}, "stringData": {"a": a, "b": b}})]
    };
    for paths in ["stringData.a", "data except stringData.b"] {
        let rules = format!("rule fixed for Secret {{ immutable {paths} }}");
        plan(&rules, "", &secret("1", "1"), &secret("2", "1")).exits(1).says("`data.a` may not change");
        plan(&rules, "", &secret("1", "1"), &secret("1", "2")).exits(0);
    }
    let lint = |paths: &str| {
        Folder::new()
            .piped("lint --deny-warnings -", format!("rule fixed for ConfigMap, Secret {{ immutable {paths} }}"))
    };
    lint("stringData").exits(1).says("string-data");
    lint("data, stringData").exits(0);
}

#[test]
fn a_repoint_that_a_rule_forbids_is_not_made() {
    let live = [config("settings", "1"), user("Deployment", "settings")];
    for statement in ["immutable spec.template", "immutable spec.template else recreate"] {
        let rules = format!("{ROTATE}\nrule fixed for apps/Deployment {{ {statement} }}");
        let report =
            plan(&rules, "-o json", &live, &[config("settings", "2")]).exits(0).says("rule `fixed` would refuse");
        assert_eq!(report.steps(), ["rotate ConfigMap"]);
    }
    let old_violation = format!("{ROTATE}\nrule owned for apps/Deployment {{ require metadata.labels.owner }}");
    assert_eq!(
        plan(&old_violation, "-o json", &live, &[config("settings", "2")]).steps(),
        ["rotate ConfigMap", "repoint Deployment"]
    );
}

#[test]
fn after_never_overwrites_a_desired_manifest() {
    let text = stream(&[config("settings", "1")]);
    let folder = Folder::with(&[("old.yaml", &text), ("new.yaml", &text)]);
    folder.kmolt("plan --live old.yaml new.yaml --after ./new.yaml").exits(2).says("would overwrite");
    assert_eq!(crate::support::read(folder.path("new.yaml")), text);
}

#[test]
fn neither_a_newly_selected_object_nor_a_forbidden_caller_is_an_old_violator() {
    let labelled = merged(&config("app", "a"), json!({"metadata": {"labels": {"env": "prod"}}}));
    let rules = "rule owned for ConfigMap labelled \"env=prod\" { require metadata.labels.owner }";
    plan(rules, "", &[config("app", "a")], &[labelled]).exits(1);
    let rules = "rule locked for ConfigMap { assert request.userInfo.username == \"ci\" }";
    plan(rules, "--as bob", &[config("app", "a")], &[config("app", "b")]).exits(1);
    plan(rules, "--as ci", &[config("app", "a")], &[config("app", "b")]).exits(0);
}

#[test]
fn a_deployers_copy_of_a_secret_stays_hidden() {
    let secret = |value: &str| {
        [
            json!({"apiVersion": "v1", "kind": "Secret", "metadata": {"name": "a", "annotations": {"kapp.k14s.io/original": value}}}),
        ]
    };
    let shown = plan("", "", &secret("planted-1"), &secret("planted-2")).exits(0).says("(secret)");
    assert!(!shown.all().contains("planted"));
}

#[test]
fn a_guard_keeps_a_join_from_failing() {
    let rules = "rule peers for ConfigMap {
      let peers = all ConfigMap where has(self.data.peer) && it.metadata.name == self.data.peer
      assert size(peers) == 0
    }";
    plan(rules, "", &[config("a", "1")], &[config("b", "1")]).exits(0);
}

#[test]
fn a_copied_timer_does_not_delete_a_new_object() {
    let rules = "rule sweep for ConfigMap { when true for 1h { delete } }";
    let marked = plan(rules, "-o json --allow-empty --prune --owner me", &[config("a", "1")], &[]).json();
    let path = crate::support::text(&marked["steps"][0]["paths"][0]);
    let annotations = json!({path.split('"').nth(1).unwrap(): "2020-01-01T00:00:00Z"});
    for (created, steps) in [("2019-01-01T00:00:00Z", 1), ("2029-12-31T23:30:00Z", 0)] {
        let live = [merged(
            &config("a", "1"),
            json!({"metadata": {"annotations": annotations, "creationTimestamp": created}}),
        )];
        assert_eq!(plan(rules, "-o json", &live, &[user("Deployment", "b")]).steps().len(), 1 + steps);
    }
}

#[test]
fn a_rotated_user_outside_the_manifests_is_said_to_keep_its_revision() {
    let rules = format!(
        "{ROTATE}\nkind apps/Deployment {{ used by nothing }}\nrule web for apps/Deployment {{ rotate on spec change }}"
    );
    let folder =
        Folder::with(&[("rules.molt", &rules), ("all.yaml", &stream(&[config("a", "1"), user("Deployment", "a")]))]);
    folder.write("live.yaml", folder.kmolt("render -r rules.molt all.yaml").exits(0).stdout);
    folder
        .piped("plan -r rules.molt --live live.yaml -", config("a", "2").to_string())
        .exits(0)
        .says("rule `web` would refuse");
}
