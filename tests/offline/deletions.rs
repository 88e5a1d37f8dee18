//! What holds a deletion, and what a patch may not lose, as far as that shows on files.

use serde_json::{Value, json};

use crate::support::{Folder, Output, merged, read, run, stream};

const ROTATE: &str = "rule keys for Secret { rotate on data change\n collect after 0s }";
const PRUNE: &str = "--owner shop --prune --allow-empty";

/// The objects here are fragments, so they are not validated.
fn plan(rules: &str, flags: &str, live: &[Value], desired: &[Value]) -> Output {
    let folder = Folder::with(&[("rules.molt", rules), ("live.yaml", &stream(live))]);
    folder.piped(
        &format!("plan -r rules.molt --validate=false --live live.yaml --now 2030-01-01T00:00:00Z {flags} -"),
        stream(desired),
    )
}

#[track_caller]
fn steps(rules: &str, flags: &str, live: &[Value], desired: &[Value]) -> Vec<String> {
    plan(rules, &format!("{flags} -o json"), live, desired).exits(0).steps()
}

fn secret(name: &str, value: &str) -> Value {
    json!({"apiVersion": "v1", "kind": "Secret", "metadata": {"name": name}, "stringData": {"key": value}})
}

fn with_metadata(object: &Value, metadata: Value) -> Value {
    merged(object, json!({"metadata": metadata}))
}

fn owned(object: &Value) -> Value {
    with_metadata(object, json!({"labels": {"kmolt.dev/owner": "shop"}}))
}

fn annotated(object: &Value, key: &str, value: &str) -> Value {
    with_metadata(object, json!({"annotations": {key: value}}))
}

fn user(kind: &str, secret: &str) -> Value {
    let pod = json!({"spec": {"volumes": [{"name": "a", "secret": {"secretName": secret}}]}});
    json!({"apiVersion": "apps/v1", "kind": kind, "metadata": {"name": "web"}, "spec": {"template": pod}})
}

fn widget(name: &str, spec: Value) -> Value {
    json!({"apiVersion": "example.com/v1", "kind": "Widget", "metadata": {"name": name}, "spec": spec})
}

fn owned_by(object: &Value, uid: &str, owner: &str) -> Value {
    let reference = json!({"apiVersion": "v1", "kind": "Any", "name": owner, "uid": owner, "controller": true});
    with_metadata(object, json!({"uid": uid, "ownerReferences": [reference]}))
}

#[test]
fn each_held_object_says_what_holds_it_and_how_to_release_it() {
    let claim = json!({"apiVersion": "v1", "kind": "PersistentVolumeClaim", "metadata": {"name": "data"}});
    let live = [
        owned(&secret("used", "a")),
        user("Deployment", "used"),
        owned(&secret("named", "a")),
        widget("w", json!({"tls": [{"credentials": "named"}]})),
        annotated(&owned(&secret("kept", "a")), "argocd.argoproj.io/sync-options", "Validate=false,Prune=false"),
        annotated(&owned(&secret("copy", "a")), "kmolt.dev/identity", "Secret/staging/copy"),
        with_metadata(&owned(&secret("owner", "a")), json!({"uid": "1"})),
        owned_by(&claim, "2", "1"),
        owned(&secret("free", "a")),
    ];
    insta::assert_snapshot!(plan("", PRUNE, &live, &[]).exits(0).all());
}

#[test]
fn keep_marks_bind_every_kind_of_deletion_until_there_is_consent() {
    let marks = [
        ("helm.sh/resource-policy", "keep"),
        ("argocd.argoproj.io/sync-options", "Delete=false"),
        ("kustomize.toolkit.fluxcd.io/prune", "disabled"),
        ("kapp.k14s.io/delete-strategy", "orphan"),
    ];
    let web = user("Deployment", "key");
    for (key, value) in marks {
        let kept = annotated(&owned(&secret("key", "a")), key, value);
        let allowed = annotated(&kept, "kmolt.dev/allow-delete", "true");
        for (live, is_deleted) in [(kept, false), (allowed, true)] {
            let changed = merged(&live, json!({"stringData": {"key": "b"}}));
            let outputs = [
                plan("", &format!("{PRUNE} -o json"), std::slice::from_ref(&live), &[]),
                plan(ROTATE, "-o json", &[live.clone(), web.clone()], &[changed.clone(), web.clone()]),
                plan(
                    "rule a for Secret { immutable data else recreate }",
                    "-o json",
                    std::slice::from_ref(&live),
                    &[changed],
                ),
                plan(
                    "rule a for Secret { when true { delete } }",
                    "-o json",
                    std::slice::from_ref(&live),
                    &[widget("w", json!({}))],
                ),
            ];
            for (output, action) in outputs.iter().zip(["prune", "collect", "recreate", "delete"]) {
                assert_eq!(output.steps().contains(&format!("{action} Secret")), is_deleted, "{}", output.all());
                assert_eq!(output.stdout.contains(&format!("it is marked `{key}")), !is_deleted, "{}", output.all());
            }
        }
    }
}

#[test]
fn a_rendered_revision_is_collected_unless_its_manifest_had_a_keep_mark() {
    for (manifest, expected) in [
        (secret("key", "a"), &["collect Secret"][..]),
        (annotated(&secret("key", "a"), "helm.sh/resource-policy", "keep"), &[]),
    ] {
        let folder = Folder::with(&[("rules.molt", ROTATE)]);
        let render = |objects: &[Value]| folder.piped("render -r rules.molt -", stream(objects)).exits(0).stdout;
        folder.write("old.yaml", render(std::slice::from_ref(&manifest)));
        folder.write("new.yaml", render(&[secret("key", "b"), user("Deployment", "key")]));
        assert_eq!(
            folder.kmolt("plan -r rules.molt --live old.yaml --live new.yaml -o json").exits(0).steps(),
            expected
        );
    }
}

#[test]
fn a_copy_of_a_revision_is_neither_repointed_nor_collected() {
    let folder = Folder::with(&[("rules.molt", ROTATE), ("none.yaml", "")]);
    let desired = |value| [secret("key", value), user("Deployment", "key")];
    folder
        .piped("plan -r rules.molt --validate=false --live none.yaml --after after.json -", stream(&desired("a")))
        .exits(0);
    let after: Value = serde_json::from_str(&read(folder.path("after.json"))).unwrap();
    let mut live = after["items"].as_array().unwrap().clone();
    live.push(with_metadata(&live[0], json!({"name": "clone"})));
    live.push(with_metadata(&live[0], json!({"name": "unused-clone"})));
    live.push(user("StatefulSet", "clone"));
    assert_eq!(steps(ROTATE, "", &live, &desired("b")), ["rotate Secret", "repoint Deployment", "collect Secret"]);
}

#[test]
fn a_user_that_goes_too_goes_first_and_one_that_stays_holds() {
    let web = with_metadata(&owned(&user("Deployment", "key")), json!({"uid": "1"}));
    let live = |web: &Value| [owned(&secret("key", "a")), web.clone(), owned_by(&user("ReplicaSet", "key"), "2", "1")];
    assert_eq!(steps("", PRUNE, &live(&web), &[]), ["prune Deployment", "prune Secret"]);
    assert_eq!(steps("", PRUNE, &live(&annotated(&web, "kmolt.dev/paused", "true")), &[]), [""; 0]);
    assert_eq!(steps("", PRUNE, &live(&annotated(&web, "helm.sh/resource-policy", "keep")), &[]), [""; 0]);
    assert_eq!(
        steps("", PRUNE, &live(&with_metadata(&web, json!({"finalizers": ["example.com/a"]}))), &[]),
        ["prune Deployment"]
    );

    let pair = [owned(&widget("a", json!({"peer": "b"}))), owned(&widget("b", json!({"peer": "a"})))];
    assert_eq!(steps("", PRUNE, &pair, &[]), ["prune Widget"; 2]);
}

#[test]
fn history_holds_a_revision_and_nothing_else() {
    let history = merged(&owned_by(&user("ReplicaSet", "key"), "2", "1"), json!({"spec": {"replicas": 0}}));
    assert_eq!(steps("", PRUNE, &[owned(&secret("key", "a")), history.clone()], &[]), ["prune Secret"]);

    let generated =
        [secret("key-2456789bcd", "a"), merged(&history, json!({"spec": user("", "key-2456789bcd")["spec"]}))];
    let rules = "rule a for Secret { collect after 1h\n when true { delete } }";
    let output =
        plan(rules, "-o json", &generated, &[widget("w", json!({}))]).says("ReplicaSet default/web refers to it");
    assert_eq!(output.steps(), ["create Widget"]);
}

#[test]
fn a_manifest_holds_what_it_names_even_if_it_is_not_applied() {
    let paused = annotated(&widget("w", json!({})), "kmolt.dev/paused", "true");
    let desired = [merged(&paused, json!({"spec": {"credentials": "key"}}))];
    plan("", PRUNE, &[owned(&secret("key", "a")), paused], &desired)
        .exits(0)
        .says("Widget default/w has its name at `spec.credentials`");

    let account = json!({"apiVersion": "v1", "kind": "ServiceAccount", "metadata": {"name": "robot"}});
    let web =
        merged(&user("Deployment", "key"), json!({"spec": {"template": {"spec": {"serviceAccountName": "robot"}}}}));
    assert_eq!(steps("", PRUNE, &[owned(&account)], &[web]), ["create Deployment"]);
}

#[test]
fn data_is_found_at_any_depth_and_in_a_circle_of_owners() {
    let rules = "kind example.com/Database { holds data }";
    let mut live = vec![owned_by(&owned(&secret("top", "a")), "0", "20")];
    live[0]["metadata"]["ownerReferences"][0]["controller"] = false.into();
    live.extend(
        (1..=20).map(|level| {
            owned_by(&widget(&format!("w{level}"), json!({})), &level.to_string(), &(level - 1).to_string())
        }),
    );
    assert_eq!(steps(rules, PRUNE, &live, &[]), ["prune Secret"]);
    live.push(merged(&owned_by(&widget("db", json!({})), "21", "20"), json!({"kind": "Database"})));
    plan(rules, PRUNE, &live, &[]).exits(0).says("it owns Database default/db, which holds data");
}

#[test]
fn an_object_with_no_known_user_is_not_rotated_away_silently() {
    let output = plan(ROTATE, "-o json", &[secret("auth", "a")], &[secret("auth", "b")]).says("may read it by name");
    assert_eq!(output.steps(), ["rotate Secret"]);

    let folder = Folder::with(&[("rules.molt", ROTATE)]);
    folder.write("live.yaml", folder.piped("render -r rules.molt -", secret("auth", "a").to_string()).stdout);
    folder
        .piped("plan -r rules.molt --live live.yaml -", secret("auth", "b").to_string())
        .says("no known object uses either");
}

#[test]
fn nothing_is_pruned_on_input_that_was_partly_skipped() {
    let prunes = |prepare: &dyn Fn(&Folder)| {
        let folder = Folder::with(&[
            ("live.yaml", &stream(&[owned(&secret("b", "a"))])),
            ("app/a.yaml", &stream(&[secret("a", "a")])),
        ]);
        prepare(&folder);
        let output = folder.kmolt("plan --live live.yaml --owner shop --prune -o json app").exits(0);
        let is_pruned = output.steps().contains(&"prune Secret".into());
        assert_eq!(output.stdout.contains("part of the input was skipped"), !is_pruned, "{}", output.all());
        is_pruned
    };
    let shell = |script: &'static str| {
        move |folder: &Folder| {
            run(folder.command("sh").args(["-c", script]), "").exits(0);
        }
    };
    assert!(!prunes(
        &|folder| folder.write("app/b.yaml", "version https://git-lfs.github.com/spec/v1\noid sha256:4d7a\nsize 1\n")
    ));
    assert!(!prunes(&|folder| folder.write("app/b.yaml", "\n")));
    assert!(!prunes(&|folder| folder.write("app/b.yaml", "---\n")));
    assert!(!prunes(&shell("ln -s ../elsewhere app/more")));
    assert!(!prunes(&shell("mkfifo app/b.yaml")));
    assert!(!prunes(&shell("ln -s /dev/zero app/b.yaml")));
    assert!(prunes(&|folder| folder.write("app/b.yaml", "# switched off\n")));
    assert!(prunes(&|folder| folder.write("app/kustomization.yaml", "resources: [a.yaml]\n")));
    assert!(prunes(&|folder| folder.write("app/kmolt.yaml", "rules: [rules]\n")));
}

#[test]
fn a_list_without_items_and_a_pipe_among_rules_are_errors() {
    let folder = Folder::with(&[("rules/a.molt", ROTATE), ("list.yaml", "apiVersion: v1\nkind: List\nItems: []\n")]);
    folder.kmolt("check -r rules list.yaml").exits(2).says("list.yaml:3:1: this `List` has no `items`");
    run(folder.command("mkfifo").arg("rules/b.molt"), "").exits(0);
    folder.kmolt("lint rules").exits(2).says("`rules/b.molt`: it is a pipe or a device");
}

#[test]
fn after_overwrites_no_input() {
    let text = stream(&[secret("a", "a")]);
    let inputs = ["app/a.yaml", "live.yaml", "dump/b.json", "rules.molt", "crds/none.yaml", "kmolt.yaml"];
    let contents = [
        &text,
        &text,
        &secret("b", "a").to_string(),
        ROTATE,
        &crate::support::crd("example.com/v1/Widget", None).to_string(),
        "rules: [rules.molt]",
    ];
    let folder = Folder::with(&inputs.into_iter().zip(contents).collect::<Vec<_>>());
    let plan =
        |after: &str| folder.kmolt(&format!("plan --schemas crds --live live.yaml --live dump --after {after} app"));
    for (input, content) in inputs.iter().zip(contents) {
        plan(&format!("./{input}")).exits(2).says("which is an input");
        assert_eq!(read(folder.path(input)), content);
    }
    plan("state.json").exits(0);
    folder.kmolt("plan --live state.json --after state.json app").exits(0);
}

#[test]
fn a_secret_that_would_come_out_empty_is_an_error() {
    for (mistake, place) in [
        (json!({"stringData": "key:sesame"}), "`stringData` must be a map of strings"),
        (json!({"stringData": ["sesame"]}), "`stringData` must be a map of strings"),
        (json!({"stringData": {"key": ["sesame"]}}), "`stringData.key` must be a string"),
        (json!({"data": "sesame"}), "`data` must be a map of strings"),
    ] {
        let output = plan("", "", &[secret("a", "a")], &[merged(&secret("a", "a"), mistake)]).exits(1).says(place);
        assert!(!output.all().contains("sesame"));
    }
    let mut unset = secret("a", "a");
    unset["stringData"]["key"] = Value::Null;
    plan("", "", &[secret("a", "a")], &[unset]).exits(1).says("`stringData.key` has no value");
}

#[test]
fn orphan_is_refused_only_if_the_new_selector_cannot_adopt_the_pods() {
    let set = |selector: Value, labels: Value| {
        [merged(
            &user("StatefulSet", "key"),
            json!({"spec": {"selector": selector, "template": {"metadata": {"labels": labels}}}}),
        )]
    };
    let rules = "rule sets for apps/StatefulSet { immutable fields else recreate orphan }";
    let live = set(json!({"matchLabels": {"app": "db"}}), json!({"app": "db", "tier": "data"}));
    plan(rules, "", &live, &set(json!({"matchLabels": {"name": "db"}}), json!({"name": "db"})))
        .exits(1)
        .says("does not match the Pods");
    let by_tier = json!({"matchExpressions": [{"key": "tier", "operator": "In", "values": ["data"]}]});
    assert_eq!(steps(rules, "", &live, &set(by_tier, json!({"tier": "data"}))), ["recreate StatefulSet"]);
}

#[test]
fn a_hook_annotation_in_the_same_change_switches_no_rule_off() {
    let rules = "rule pinned for Secret { immutable data }";
    for (key, hook) in [("helm.sh/hook", "pre-upgrade"), ("argocd.argoproj.io/hook", "PreSync")] {
        let changed = [annotated(&secret("a", "b"), key, hook)];
        plan(rules, "", &[secret("a", "a")], &changed).exits(1);
        assert_eq!(steps(rules, "", &[annotated(&secret("a", "a"), key, hook)], &changed), ["create Secret"]);
    }
    let skipped = |value| [annotated(&secret("a", value), "argocd.argoproj.io/hook", "Skip")];
    plan(rules, "", &skipped("a"), &skipped("b")).exits(1);
}

#[test]
fn a_sources_revision_has_nothing_by_which_its_controller_would_delete_it() {
    let labels = json!({"kmolt.dev/source": "true", "team": "a", "reconcile.external-secrets.io/created-by": "1", "controller.cert-manager.io/fao": "true"});
    let annotations = json!({"cert-manager.io/certificate-name": "a", "sealedsecrets.bitnami.com/managed": "true", "argocd.argoproj.io/tracking-id": "a", "meta.helm.sh/release-name": "a"});
    let source =
        with_metadata(&owned_by(&secret("key", "a"), "1", "2"), json!({"labels": labels, "annotations": annotations}));
    let rules = kmolt::Rules::compile(ROTATE, "").unwrap();
    let report = rules.plan_objects([&source], None::<Value>, std::time::UNIX_EPOCH).unwrap();
    let revision: Value = report.steps()[0].object.parse().unwrap();
    let keys = |section: &str| {
        revision["metadata"][section].as_object().map(|entries| entries.keys().cloned().collect::<Vec<_>>())
    };
    assert_eq!(keys("labels").unwrap(), ["kmolt.dev/revision", "team"]);
    assert_eq!(keys("annotations").unwrap(), ["kmolt.dev/revision-of"]);
    assert_eq!(revision["metadata"]["ownerReferences"], Value::Null);

    let by_label = r#"rule a for Secret labelled "controller.cert-manager.io/fao" { rotate on data change }"#;
    plan(by_label, "", &[source], &[widget("w", json!({}))]).exits(0).says("may delete them");
}

#[test]
fn a_value_from_a_secret_stays_hidden_when_it_is_withdrawn_copied_or_tested() {
    let rules = |body: &str| format!("rule copy for ConfigMap {{ let keys = all Secret\n {body} }}");
    let copying = rules(
        "when self.label(\"copy\") == \"yes\" { set data.copy = keys[0].data.key }\n set data.again = self.?data.?copy.orValue(null)",
    );
    let config = |copy: &str| json!({"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "c", "labels": {"copy": copy}}, "data": {"a": "b"}});
    let test = "{rules: copying.molt, tests: [{name: t, live: live.yaml, expect: {fields: [{object: ConfigMap/c, path: data, value: x}]}}]}";
    let folder = Folder::with(&[
        ("copying.molt", &copying),
        ("edited.molt", &rules("set data.other = string(size(keys))")),
        ("live.yaml", &stream(&[secret("key", "sesame"), config("yes")])),
        ("a.test.yaml", test),
    ]);
    let mut outputs = vec![
        folder.kmolt("plan -r copying.molt --live live.yaml --after after.json").exits(0),
        folder.kmolt("test a.test.yaml").exits(1),
    ];
    assert!(read(folder.path("after.json")).matches("c2VzYW1l").count() >= 2);
    for flags in ["-r copying.molt", "-r copying.molt -o json", "-r edited.molt"] {
        outputs.push(folder.piped(&format!("plan {flags} --live after.json -"), config("no").to_string()).exits(0));
    }
    for output in outputs {
        assert!(output.all().contains("(secret)") && !output.all().contains("c2VzYW1l"), "{}", output.all());
    }
}

#[test]
fn what_depends_on_the_order_of_a_map_stays_out_of_admission() {
    let place = |check: &str| {
        let folder = Folder::with(&[(
            "rules.molt",
            &format!("rule a for ConfigMap {{ let keys = self.data.map(k, k)\n assert {check} }}"),
        )]);
        folder.kmolt("install --export -r rules.molt").exits(0).stderr
    };
    for check in [
        r#"keys.join(",") == "a""#,
        r#"keys[0] == "a""#,
        r#"keys.filter(k, k != "") + ["b"] == ["a", "b"]"#,
        "keys.all(i, k, i > 0 || k == \"a\")",
    ] {
        assert!(place(check).contains("evaluator only: it depends on the order"), "{check}");
    }
    for check in [
        "size(keys) < 3",
        r#""a" in keys"#,
        r#"sets.equivalent(keys, ["a"])"#,
        "keys == []",
        r#"size(keys) > 0 && self.metadata.finalizers.map(f, f)[0] == "a""#,
    ] {
        assert!(place(check).contains("at admission"), "{check}");
    }
}

#[test]
fn a_named_folder_with_no_manifests_stops_pruning() {
    let folder = Folder::with(&[
        ("live.yaml", &stream(&[owned(&secret("b", "a"))])),
        ("app/a.yaml", &stream(&[secret("a", "a")])),
        ("rendered/.keep", ""),
    ]);
    let output = folder.kmolt("plan --live live.yaml --owner shop --prune -o json app rendered").exits(0);
    assert_eq!(output.steps(), ["create Secret"]);
    assert!(output.stdout.contains("`rendered` is empty"), "{}", output.stdout);
}

#[test]
fn following_the_advice_of_a_hold_never_releases_an_object_that_is_named() {
    let target = with_metadata(&owned(&secret("key", "a")), json!({"namespace": "vault"}));
    let advice = |spec: Value| {
        let live = [target.clone(), with_metadata(&widget("w", spec), json!({"namespace": "shop"}))];
        let report = plan("", &format!("{PRUNE} -o json"), &live, &[]).exits(0).json();
        let help = report["findings"][0]["help"].as_str().unwrap().to_string();
        let fact = help.split('`').find(|part| part.starts_with("kind ")).map(String::from);
        let careless = "kind Secret { used by example.com/Widget at spec.secret }";
        assert_eq!(steps(fact.as_deref().unwrap_or(careless), PRUNE, &live, &[]), [""; 0], "{help}");
        fact
    };
    assert_eq!(
        advice(json!({"secretRef": {"name": "key", "namespace": "vault"}})).unwrap(),
        "kind Secret { used by example.com/Widget at spec.secretRef }"
    );
    assert_eq!(
        advice(json!({"secret": "vault/key"})).unwrap(),
        "kind Secret { used by example.com/Widget at spec.secret }"
    );
    assert_eq!(advice(json!({"secret": "key", "secretNamespace": "vault"})), None);
}

#[test]
fn a_fact_about_one_field_takes_nothing_from_the_search_of_the_others() {
    let live = [owned(&secret("tls", "a")), widget("w", json!({"admin": "root", "credentialName": "tls"}))];
    assert_eq!(steps("kind Secret { used by example.com/Widget at spec.admin }", PRUNE, &live, &[]), [""; 0]);
}

#[test]
fn an_object_that_is_held_does_not_go_with_its_namespace() {
    let consenting = |object: &Value| annotated(object, "kmolt.dev/allow-delete", "true");
    let namespace = consenting(&owned(&json!({"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": "shop"}})));
    let claim = owned(
        &json!({"apiVersion": "v1", "kind": "PersistentVolumeClaim", "metadata": {"name": "db", "namespace": "shop"}}),
    );
    assert_eq!(steps("", PRUNE, &[namespace.clone(), claim.clone()], &[]), [""; 0]);
    assert_eq!(
        steps("", PRUNE, &[namespace, consenting(&claim)], &[]),
        ["prune PersistentVolumeClaim", "prune Namespace"]
    );
}

#[test]
fn a_copy_that_is_adopted_loses_the_consent_of_its_original() {
    let marks = json!({"annotations": {"kmolt.dev/identity": "Secret/staging/a", "kmolt.dev/allow-delete": "true"}});
    for value in ["same", "changed"] {
        let folder = Folder::with(&[("live.yaml", &stream(&[with_metadata(&secret("a", "same"), marks.clone())]))]);
        folder.piped("plan --live live.yaml --after after.yaml --owner shop -", stream(&[secret("a", value)])).exits(0);
        assert!(!read(folder.path("after.yaml")).contains("allow-delete"), "{value}");
    }
}

#[test]
fn a_manifest_that_is_left_with_the_name_of_nothing_is_reported() {
    let desired = [secret("key", "a"), user("Deployment", "key"), widget("w", json!({"ca": {"secretName": "key"}}))];
    let warning = "`spec.ca.secretName` says `key`, but that Secret gets a new name";
    assert!(plan(ROTATE, "", &[], &desired).exits(0).all().contains(warning));
    let described = format!("{ROTATE}\nkind Secret {{ used by example.com/Widget at spec.ca.secretName }}");
    assert!(!plan(&described, "", &[], &desired).exits(0).all().contains(warning));
}
