//! Plans under the checks on change, `restart users`, `set … if` and `condition … reason`.

use serde_json::{Value, json};

use crate::support::{Folder, Output, documents, in_repository, merged, read, run, stream, text};

fn web(containers: Value) -> Value {
    json!({"apiVersion": "apps/v1", "kind": "Deployment", "metadata": {"name": "web"}, "spec": {"template": {"spec": {"containers": containers}}}})
}

/// The objects here are fragments, so they are not validated.
fn plan(rules: &str, flags: &str, live: &[Value], desired: &[Value]) -> Output {
    let folder = Folder::with(&[("r.molt", rules), ("live.yaml", &stream(live))]);
    folder.piped(&format!("plan -r r.molt --validate=false --live live.yaml {flags} -"), stream(desired))
}

#[test]
fn the_overview_denies_with_real_paths_and_values() {
    let [rules, crd] =
        ["overview.molt", "database-crd.yaml"].map(|file| in_repository(&format!("tests/fixtures/{file}")));
    Folder::new().kmolt(&format!("fmt --check {rules}")).exits(0);
    let rules = read(rules).replace("2027-03-01", "2999-03-01");
    Folder::new().piped(&format!("lint --deny-warnings --schemas {crd} -"), &rules).exits(0);
    let tablespace = |name: &str, size: &str| json!({"name": name, "storage": {"size": size}});
    let database = json!({"apiVersion": "postgresql.cnpg.io/v1", "kind": "Cluster", "metadata": {"name": "main"},
"spec": {"storage": {"size": "10Gi"}, "walStorage": {"size": "1Gi"}, "tablespaces": [tablespace("a", "1Gi"), tablespace("b", "2Gi")]}});
    let smaller = json!({"spec": {"storage": {"size": "ten"}, "walStorage": null, "tablespaces": [tablespace("b", "1Gi"), tablespace("a", "1024Mi")]}});
    let user = |name: &str, account: &str| {
        merged(
            &web(json!([{"name": "app", "image": "web@sha256:1"}])),
            json!({"metadata": {"name": name}, "spec": {"template": {"spec": {"serviceAccountName": account}}}}),
        )
    };
    let live = [database.clone(), user("web", "a"), user("legacy", "a")];
    let desired = [merged(&database, smaller), user("web", "b"), user("legacy", "b")];
    insta::assert_snapshot!(plan(&rules, &format!("-n shop --schemas {crd}"), &live, &desired).exits(1).all());
}

#[test]
fn a_reordered_list_suggests_its_key() {
    let [app, proxy] = ["app", "proxy"].map(|name| json!({"name": name, "image": name}));
    let live = [web(json!([app, proxy]))];
    let reordered = [web(json!([proxy, app]))];
    let rule =
        |items: &str| format!("rule images for apps/Deployment {{ immutable @pod.spec.containers[{items}].image }}");
    plan(&rule("*"), "", &live, &reordered).exits(1).says("`spec.template.spec.containers[by name].image`");
    plan(&rule("by name"), "", &live, &reordered).exits(0);
    let changed = [web(json!([app, {"name": "proxy", "image": "other"}]))];
    assert!(!plan(&rule("*"), "", &live, &changed).exits(1).stdout.contains("[by name]"));
    plan(&rule("name=\"app\""), "", &live, &changed).exits(0);
    plan(&rule("by name"), "", &live, &changed).exits(1).says("containers[name=\"proxy\"].image` may not change");
}

#[test]
fn growth_goes_by_the_schema_and_hides_secrets() {
    let sized = |memory: &str| [web(json!([{"name": "app", "resources": {"requests": {"memory": memory}}}]))];
    let rule = "rule more for apps/Deployment { grow only @pod.spec.containers[by name].resources }";
    plan(rule, "", &sized("1Gi"), &sized("1024Mi")).exits(0);
    plan(rule, "", &sized("1Gi"), &sized("1G")).exits(1).says("resources.requests.memory` may only grow");
    let secret = |key: &str| {
        [json!({"apiVersion": "v1", "kind": "Secret", "metadata": {"name": "a"}, "stringData": {key: "sesame"}})]
    };
    plan("rule keys for Secret { require stringData.a once set }", "", &secret("a"), &secret("b"))
        .exits(1)
        .says("`data.a` may not be removed, and was (secret)");
}

#[test]
fn nothing_of_kmolts_deletes_what_is_undeletable() {
    let rules = "rule keep for ConfigMap labelled \"keep\" { undeletable }\nrule replace for ConfigMap { immutable data else recreate }";
    let config = json!({"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "a", "labels": {"keep": "", "kmolt.dev/owner": "me"}}, "data": {"a": "1"}});
    let other = json!({"apiVersion": "v1", "kind": "Service", "metadata": {"name": "other"}});
    let pruning = "--owner me --prune -o json";
    plan(rules, "", std::slice::from_ref(&config), &[merged(&config, json!({"data": {"a": "2"}}))])
        .exits(1)
        .says("rule `keep` makes it undeletable");
    assert_eq!(
        plan(rules, pruning, std::slice::from_ref(&config), std::slice::from_ref(&other)).exits(1).steps(),
        ["create Service"]
    );
    let warned = plan(
        &rules.replace("undeletable", "undeletable else warn"),
        pruning,
        std::slice::from_ref(&config),
        std::slice::from_ref(&other),
    );
    assert_eq!(warned.exits(0).says("it may not be deleted").steps(), ["create Service", "prune ConfigMap"]);

    let owner = json!({"apiVersion": "v1", "kind": "Service", "metadata": {"name": "owner", "uid": "1", "labels": {"kmolt.dev/owner": "me"}}});
    let owners = json!([{"apiVersion": "v1", "kind": "Service", "name": "owner", "uid": "1"}]);
    let dependent =
        merged(&config, json!({"metadata": {"ownerReferences": owners, "labels": {"kmolt.dev/owner": null}}}));
    assert_eq!(
        plan(rules, pruning, &[owner, dependent], std::slice::from_ref(&other))
            .says("it owns ConfigMap default/a")
            .steps(),
        ["create Service"]
    );

    let folder = Folder::with(&[("r.molt", rules), ("app/all.yaml", &stream(&[config, other.clone()]))]);
    for line in ["init -q", "add .", "-c user.name=test -c user.email=test@example.com commit -qm first"] {
        run(folder.command("git").args(line.split(' ')), "").exits(0);
    }
    folder.write("app/all.yaml", other.to_string());
    folder
        .kmolt("plan -r r.molt --since HEAD app")
        .exits(1)
        .says("deny[keep]: ConfigMap default/a: it may not be deleted");
}

#[test]
fn a_checksum_is_frozen_and_follows_only_the_content() {
    let example = |file: &str| in_repository(&format!("examples/restart-on-change/{file}"));
    let render = |edit: &dyn Fn(String) -> String| {
        let output = Folder::new()
            .piped(&format!("render -r {}", example("rules.molt")), edit(read(example("live.yaml"))))
            .exits(0);
        documents(&output.stdout)[1]["spec"]["template"]["metadata"]["annotations"].clone()
    };
    let original = render(&|text| text);
    assert_eq!(original, json!({"kmolt.dev/checksum.settings.98f771d1c8": "31a433a003"}));
    assert_eq!(render(&|text| text.replace("labels: {app: web}\ndata", "labels: {app: other}\ndata")), original);
    assert_ne!(render(&|text| text.replace("fast", "safe")), original);
}

#[test]
fn a_false_if_leaves_a_field_as_it_is() {
    let rules = r#"rule tiers for apps/Deployment {
  set metadata.labels.tier = self.annotation("tier") if self.annotation("frozen") == null
  set metadata.labels.seen = self.annotation("tier")
  condition Tiered = self.annotation("tier") != null reason self.annotation("tier")
}"#;
    let folder = Folder::with(&[("r.molt", rules)]);
    let mut object = merged(&web(json!([])), json!({"metadata": {"uid": "1"}}));
    for (annotations, tier, seen) in [
        (json!({"tier": "Gold"}), "Gold", "Gold"),
        (json!({"tier": "Tin", "frozen": ""}), "Gold", "Tin"),
        (json!({"tier": null, "frozen": null}), "", ""),
    ] {
        folder.write("live.yaml", merged(&object, json!({"metadata": {"annotations": annotations}})).to_string());
        folder.kmolt("plan -r r.molt --live live.yaml --after after.json").exits(0);
        object = serde_json::from_str::<Value>(&read(folder.path("after.json"))).unwrap()["items"][0].clone();
        assert_eq!(["tier", "seen"].map(|label| text(&object["metadata"]["labels"][label])), [tier, seen]);
        assert_eq!(object["status"]["conditions"][0]["reason"], if seen.is_empty() { "NotTiered" } else { seen });
    }
    folder.write("live.yaml", merged(&object, json!({"metadata": {"annotations": {"tier": "no good"}}})).to_string());
    folder.kmolt("plan -r r.molt --live live.yaml").exits(1).says("\"no good\" cannot be a reason");
}

#[test]
fn a_test_can_change_a_status() {
    let case = |name: &str, replicas: u8, findings: Value| {
        let with = |replicas: u8| merged(&web(json!([])), json!({"status": {"replicas": replicas}}));
        json!({"name": name, "live": with(5), "desired": with(replicas), "expect": {"findings": findings}})
    };
    let tests = json!({
        "rules": "rule r for apps/Deployment { grow only status.replicas }",
        "tests": [case("falls", 1, json!([{"rule": "r", "message": "from 5 to 1"}])), case("rises", 6, json!([]))],
    });
    Folder::with(&[("a.test.yaml", &tests.to_string())]).kmolt("test").exits(0).says("2 passed");
}
