//! The evaluator as a service: reloads, missing kinds and rights, leadership, budgets and secrecy.

use std::time::{Duration, Instant};

use serde_json::json;

use crate::lab::Lab;
use crate::objects::{config, crd};
use crate::support::plane::{ADMIN, fetch, free_port, kubeconfig};
use crate::support::proxy::{Fault, Proxy};
use crate::support::{eventually, merged};

fn mirror(field: &str) -> String {
    format!("rule mirror for ConfigMap labelled \"app\" {{ set metadata.annotations.{field} = self.data.LEVEL }}\n")
}

fn annotation(lab: &Lab<'_>, key: &str) -> serde_json::Value {
    lab.get("configmaps/settings")["metadata"]["annotations"][key].clone()
}

#[test]
fn rules_reload_through_a_symlink_swap_and_broken_ones_do_not() {
    let lab = Lab::new("");
    let port = free_port();
    let publish = |version: &str, rules: &str| {
        lab.folder.write(&format!("volume/..{version}/main.molt"), rules);
        std::os::unix::fs::symlink(format!("..{version}"), lab.folder.path("volume/..next")).unwrap();
        std::fs::rename(lab.folder.path("volume/..next"), lab.folder.path("volume/..data")).unwrap();
    };
    publish("1", &mirror("first"));
    std::os::unix::fs::symlink("..data/main.molt", lab.folder.path("volume/main.molt")).unwrap();
    let evaluator =
        lab.start(&format!("run -r volume -n {} --listen 127.0.0.1:{port} --log-format json", lab.namespace));
    lab.put(&config("a"));
    publish("2", &mirror("second"));
    eventually("the new rule acts", || annotation(&lab, "second") == "a");
    publish("3", "rule broken {");
    evaluator.await_log("the last good rules stay in force");
    lab.put(&config("b"));
    eventually("the last good rule still acts", || annotation(&lab, "second") == "b");
    let metrics = fetch(port, "/metrics");
    for line in [
        "kmolt_rules_valid 0",
        "kmolt_selected_objects{rule=\"mirror\"} 1",
        "kmolt_steps_total{",
        "kmolt_queue_depth",
        "kmolt_reaction_seconds_count",
    ] {
        assert!(metrics.contains(line), "{line} is not in:\n{metrics}");
    }
    assert_eq!([fetch(port, "/healthz"), fetch(port, "/readyz")], ["ok\n"; 2]);
    assert!(evaluator.log().lines().all(|line| serde_json::from_str::<serde_json::Value>(line).is_ok()));
}

#[test]
fn a_kind_that_is_absent_or_forbidden_allows_no_deletion_and_stops_nothing_else() {
    let sweep = "rule sweep for ConfigMap named \"leftover\" {\n  let users = all late.example/User\n  when size(users) == 0 { delete }\n}\n";
    let lab = Lab::new(&format!("{}{sweep}rule users for late.example/User {{ require spec }}", mirror("level")));
    lab.put(&json!({"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "leftover"}}));
    let evaluator = lab.evaluator("");
    evaluator.await_log("`late.example/User` cannot be read: it is not served");

    lab.proxy.inject(|exchange| {
        if exchange.path.contains("/users") && !exchange.path.contains("customresource") {
            Fault::Fail(403)
        } else {
            Fault::None
        }
    });
    lab.plane.define(&[crd("late.example/v1/User", None)]);
    evaluator.await_log("cannot watch this kind");
    lab.put(&config("a"));
    eventually("the other rule acts", || annotation(&lab, "level") == "a");
    lab.put(&json!({"apiVersion": "late.example/v1", "kind": "User", "metadata": {"name": "one"}}));
    lab.proxy.inject(|_| Fault::None);
    evaluator.await_log("`spec` is required");
    assert!(!lab.get("configmaps/leftover").is_null());

    lab.kubectl("delete users.late.example one", &[]).exits(0);
    eventually("with no users it is deleted", || lab.get("configmaps/leftover").is_null());
    lab.kubectl("delete crd users.late.example", &[]).exits(0);
    eventually("the kind is missed", || evaluator.log().matches("its rules wait for it").count() == 2);
    lab.put(&json!({"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "leftover"}}));
    lab.assert_at_rest();
    assert!(!lab.get("configmaps/leftover").is_null());
}

#[test]
fn of_two_replicas_one_writes_and_a_leader_that_is_cut_off_stops_first() {
    let lab = Lab::new(&mirror("level"));
    let other = Proxy::start(lab.plane);
    let flags = "--leader-elect --lease-duration 6s";
    lab.folder.write("other", kubeconfig(&other.url, ADMIN, &lab.namespace));
    let first = lab.evaluator(flags);
    first.await_log("leading");
    let second = lab.start(&format!("run --kubeconfig other -r rules.molt -n {} {flags}", lab.namespace));
    let start = Instant::now();
    lab.put(&config("0"));
    eventually("the leader writes", || annotation(&lab, "level") == "0");
    assert_eq!(other.writes_since(start), [""; 0]);

    // It can still see and write everything else, so only its own deadline can stop it.
    lab.proxy.inject(|exchange| if exchange.path.contains("/leases") { Fault::Fail(500) } else { Fault::None });
    eventually("the other takes over", || {
        lab.put(&config(&fastrand::u32(..).to_string()));
        !other.writes_since(start).is_empty()
    });
    let takeover = other.exchanges().into_iter().find(|exchange| exchange.is_write()).unwrap().time;
    std::thread::sleep(Duration::from_secs(1));
    assert_eq!(lab.proxy.writes_since(takeover - Duration::from_secs(1)), [""; 0]);

    second.terminate();
    second.await_log("stopped");
    assert!(lab.list("leases")[0]["spec"]["holderIdentity"].is_null());
}

#[test]
fn a_dry_run_a_pause_and_a_shard_each_keep_it_from_writing() {
    let lab = Lab::new(&format!(
        "{}rule owned for ConfigMap labelled \"app\" {{ require metadata.labels.owner }}",
        mirror("level")
    ));
    lab.put(&config("a"));
    lab.evaluator("--dry-run").await_log("dry run: would set");
    let outside = lab.evaluator("--shard-selector shard=b");
    lab.assert_at_rest();
    drop(outside);
    lab.patch("configmaps/settings", json!({"metadata": {"annotations": {"kmolt.dev/paused": "true"}}}));
    let evaluator = lab.evaluator("");
    evaluator.await_log("the object is paused");
    evaluator.await_log("`metadata.labels.owner` is required");
    assert!(annotation(&lab, "level").is_null());
    lab.patch("configmaps/settings", json!({"metadata": {"annotations": null}}));
    eventually("it resumes", || annotation(&lab, "level") == "a");
}

#[test]
fn the_deletion_budget_holds() {
    let lab = Lab::new("rule sweep for ConfigMap labelled \"app\" { when true { delete } }");
    for index in 0..6 {
        lab.put(&merged(&config("a"), json!({"metadata": {"name": format!("c{index}")}})));
    }
    lab.evaluator("--max-deletions-per-minute 2").await_log("its deletion waits");
    assert!(lab.list("configmaps").len() >= 4);
}

#[test]
fn a_field_is_not_taken_without_force_nor_fought_over_with_it() {
    let lab = Lab::new(&mirror("level"));
    lab.put(&merged(&config("a"), json!({"metadata": {"annotations": {"level": "theirs"}}})));
    let evaluator = lab.evaluator("");
    evaluator.await_log("it is owned by `test`");
    lab.folder.write("rules.molt", mirror("level").replace("LEVEL", "LEVEL force"));
    eventually("it gives up", || {
        lab.patch("configmaps/settings", json!({"metadata": {"annotations": {"level": "theirs"}}}));
        evaluator.log().contains("keeps changing")
    });
    lab.assert_at_rest();
    assert_eq!(annotation(&lab, "level"), "theirs");
}

#[test]
fn leaving_the_selection_ends_an_episode_and_is_judged() {
    let lab = Lab::new(
        "rule flag for ConfigMap labelled \"app\" {\n  immutable metadata.labels.app\n  when self.data.LEVEL == \"debug\" for 1s { set metadata.annotations.noisy = \"yes\" }\n}",
    );
    let evaluator = lab.evaluator("");
    lab.put(&config("debug"));
    eventually("the timer fires", || annotation(&lab, "noisy") == "yes");
    lab.patch("configmaps/settings", json!({"metadata": {"labels": null}}));
    evaluator.await_log("`metadata.labels.app` may not change");
    eventually("the field and the timer are withdrawn", || {
        lab.get("configmaps/settings")["metadata"]["annotations"].is_null()
    });
}

#[test]
fn a_secrets_value_shows_nowhere() {
    let plain = "planted-value-7391";
    let encoded = "cGxhbnRlZC12YWx1ZS03Mzkx";
    let lab = Lab::new(
        r#"rule rotating for Secret named "rotated" { rotate on data change }
        rule telling for Secret {
          assert size(self.data) > 5 else warn "${self.data.key} ${self.data} ${self} ${self.data.key.substring(0, 20)}"
          assert int(self.data.key) > 0 else warn
          assert {"a": 1}[self.data.key] > 0 else warn
        }
        rule copying for ConfigMap labelled "app" {
          let secrets = all Secret named "plain"
          when size(secrets) > 0 {
            warn "found ${secrets}"
            set metadata.labels.copy = secrets[0].data.key + "!"
          }
        }"#,
    );
    let secret = |name: &str, value: &str| json!({"apiVersion": "v1", "kind": "Secret", "metadata": {"name": name}, "stringData": {"key": value}});
    let mut shown =
        lab.kubectl("apply -f -", &[secret("plain", plain), secret("rotated", plain), config("a")]).exits(0).all();
    let mistyped = merged(&secret("wrong", plain), json!({"stringData": {"nested": [plain]}}));
    lab.folder.write(
        "next.yaml",
        crate::support::stream(&[secret("plain", plain), secret("rotated", "next"), config("a"), mistyped]),
    );
    for format in ["text", "json", "sarif", "junit", "github", "markdown"] {
        for command in ["plan --cluster next.yaml", "check next.yaml", &format!("check --cluster -n {}", lab.namespace)]
        {
            shown += &lab.folder.kmolt(&format!("{command} -r rules.molt -o {format}")).says("telling").all();
        }
    }
    shown += &lab.folder.kmolt("explain -r rules.molt next.yaml").exits(0).all();
    shown += &lab.folder.kmolt("apply -r rules.molt next.yaml").exits(1).says("must be a string").all();
    let refused = merged(&secret("refused", plain), json!({"type": "kubernetes.io/tls"}));
    shown += &lab.try_apply("--validate=false", &[refused]).exits(1).says("cannot create").all();
    let evaluator = lab.evaluator("--log-level debug");
    evaluator.await_log("cannot set");
    eventually("it has all been reported", || !lab.events("RuleError").is_empty() && !lab.list("reports").is_empty());
    shown += &format!("{}{:?}{:?}", evaluator.log(), lab.list("events"), lab.list("reports"));
    assert!(shown.contains("(secret)") && !shown.contains(plain) && !shown.contains(&encoded[..20]), "{shown}");
}

#[test]
fn rules_that_change_while_it_starts_are_loaded() {
    let lab = Lab::new(&mirror("first"));
    let (path, mut next) = (lab.folder.path("rules.molt"), Some(mirror("second")));
    lab.proxy.inject(move |_| {
        if let Some(rules) = next.take() {
            std::fs::write(&path, rules).unwrap();
        }
        Fault::None
    });
    let _evaluator = lab.evaluator("");
    lab.put(&config("a"));
    eventually("the new rule acts", || annotation(&lab, "second") == "a");
}

#[test]
fn given_schemas_beat_the_clusters_in_the_evaluator_as_in_apply() {
    let definition = |field: &str| {
        let spec = json!({"type": "object", "properties": {field: {"type": "string"}}});
        crd("given.example/v1/Widget", Some(json!({"type": "object", "properties": {"spec": spec}})))
    };
    let lab = Lab::new(
        "rule shade for given.example/Widget { set metadata.annotations.shade = self.spec.?shade.orValue(\"none\") }",
    );
    lab.put(&definition("size"));
    lab.folder.write("newer.json", definition("shade").to_string());
    let widget = |name: &str| json!({"apiVersion": "given.example/v1", "kind": "Widget", "metadata": {"name": name}, "spec": {}});
    eventually("the kind is served", || lab.kubectl("apply -f -", &[widget("watched")]).code == 0);

    lab.try_apply("", &[widget("applied")]).exits(2).says("shade");
    lab.try_apply("--schemas newer.json", &[widget("applied")]).exits(0);
    let _evaluator = lab.evaluator("--schemas newer.json");
    eventually("the rule acts", || lab.get("widgets/watched")["metadata"]["annotations"]["shade"] == "none");
}
