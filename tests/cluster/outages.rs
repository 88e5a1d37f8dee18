//! The evaluator goes on through restarts, dead connections and throttling, and under a costly rule.

use std::sync::atomic::Ordering;
use std::time::{Duration, Instant};

use serde_json::{Value, json};

use crate::lab::Lab;
use crate::support::plane::{Plane, fetch, free_port};
use crate::support::proxy::{Exchange, Fault};
use crate::support::{cases, crd, eventually};

const ONLY_ONE_GROUP: &str = r#"{"groups": [{"name": "apiregistration.k8s.io", "versions": [{"version": "v1"}]}]}"#;

fn echo_rule(kind: &str) -> String {
    format!(
        "rule echo for {kind} labelled \"probe\" {{ set metadata.annotations[\"echo\"] = self.label(\"probe\") }}\n"
    )
}

fn object(api_version: &str, kind: &str, name: &str, probe: &str) -> Value {
    json!({"apiVersion": api_version, "kind": kind, "metadata": {"name": name, "labels": {"probe": probe}}})
}

/// Returns how long the evaluator took.
#[track_caller]
fn assert_reacts(lab: &Lab<'_>, api_version: &str, kind: &str) -> Duration {
    let probe = format!("p{}", fastrand::u32(..));
    let object = object(api_version, kind, "probe", &probe);
    let path = format!("{}/probe", lab.plane.collection_of(&object, &lab.namespace));
    lab.put(&object);
    let start = Instant::now();
    eventually("the evaluator reacts", || lab.plane.get(&path).unwrap()["metadata"]["annotations"]["echo"] == probe);
    start.elapsed()
}

/// `KMOLT_CASES` sets the number of restarts.
#[test]
fn it_reacts_after_each_restart_of_the_server() {
    let plane = Plane::start();
    plane.define(&[crd("outage.example/v1/Widget", None)]);
    let lab = Lab::on(&plane, &echo_rule("outage.example/Widget"));
    let _evaluator = lab.start(&format!("run -r rules.molt -n {}", lab.namespace));
    for _ in 0..cases(2) {
        plane.restart_server();
        eventually("the kind is served", || plane.get("/apis/outage.example/v1/widgets").is_some());
        assert_reacts(&lab, "outage.example/v1", "Widget");
    }
}

#[test]
fn kinds_that_a_starting_server_leaves_out_are_watched_again() {
    let lab = Lab::new(&echo_rule("starting.example/Widget"));
    lab.plane.define(&[crd("starting.example/v1/Widget", None)]);
    let evaluator = lab.evaluator("");
    assert_reacts(&lab, "starting.example/v1", "Widget");

    lab.proxy.inject(|exchange| match exchange.path.as_str() {
        "/apis" => Fault::Answer(ONLY_ONE_GROUP),
        _ if exchange.is_watch() => Fault::Fail(404),
        _ => Fault::None,
    });
    lab.proxy.cut_watches();
    evaluator.await_log("cannot watch this kind");
    std::thread::sleep(Duration::from_secs(40));
    lab.proxy.inject(|_| Fault::None);

    assert_reacts(&lab, "starting.example/v1", "Widget");
    assert!(!evaluator.log().contains("does not serve this kind"), "{}", evaluator.log());
}

#[test]
fn a_new_kind_is_found_even_if_no_watch_tells_of_it() {
    let lab = Lab::new(&echo_rule("unseen.example/Widget"));
    let is_of_crds = |exchange: &Exchange| exchange.path.contains("/customresourcedefinitions?");
    lab.proxy.inject(move |exchange| if is_of_crds(exchange) { Fault::Fail(403) } else { Fault::None });
    let _evaluator = lab.evaluator("");
    lab.plane.define(&[crd("unseen.example/v1/Widget", None)]);
    assert_reacts(&lab, "unseen.example/v1", "Widget");
}

#[test]
fn rules_reload_while_a_group_that_they_name_does_not_answer() {
    let about_widgets = "rule sized for down.example/Widget { require spec }\n";
    let lab = Lab::new(about_widgets);
    lab.plane.define(&[crd("down.example/v1/Widget", None)]);
    let evaluator = lab.evaluator("");
    lab.proxy.inject(|exchange| if exchange.path.contains("down.example") { Fault::Fail(503) } else { Fault::None });

    lab.folder.write("rules.molt", format!("{about_widgets}{}", echo_rule("ConfigMap")));
    evaluator.await_log("rules reloaded");
    assert_reacts(&lab, "v1", "ConfigMap");
}

#[test]
fn a_silent_connection_is_noticed_within_45_seconds() {
    let lab = Lab::new(&echo_rule("ConfigMap"));
    let port = free_port();
    let _evaluator = lab.evaluator(&format!("--listen 127.0.0.1:{port}"));
    assert_reacts(&lab, "v1", "ConfigMap");
    assert!(fetch(port, "/metrics").contains("kmolt_cache_stale 0"));

    lab.proxy.is_silent.store(true, Ordering::Relaxed);
    let start = Instant::now();
    eventually("it is not ready", || fetch(port, "/readyz").contains("cannot reach the API server"));
    assert!(start.elapsed() < Duration::from_secs(45), "{:?}", start.elapsed());
    assert!(fetch(port, "/metrics").contains("kmolt_cache_stale 1"));
    assert_eq!(fetch(port, "/healthz"), "ok\n");

    lab.proxy.is_silent.store(false, Ordering::Relaxed);
    assert_reacts(&lab, "v1", "ConfigMap");
    eventually("it is ready", || fetch(port, "/readyz") == "ok\n");
}

#[test]
fn nothing_is_deleted_while_any_watch_cannot_reach_the_server() {
    let sweep = "rule sweep for ConfigMap labelled \"probe\" { when self.label(\"probe\") == \"old\" { delete } }\n";
    let lab = Lab::new(&format!("{}{sweep}", echo_rule("ServiceAccount")));
    let evaluator = lab.evaluator("");
    lab.proxy.inject(|exchange| if exchange.path.contains("/serviceaccounts") { Fault::Cut } else { Fault::None });
    lab.proxy.cut_watches();
    evaluator.await_log("cannot watch this kind");

    lab.put(&object("v1", "ConfigMap", "leftover", "old"));
    evaluator.await_log("its deletion waits until every watch reaches the API server again");
    assert!(!lab.get("configmaps/leftover").is_null());

    lab.proxy.inject(|_| Fault::None);
    eventually("it is deleted", || lab.get("configmaps/leftover").is_null());
}

#[test]
fn a_throttled_watch_waits_as_it_is_told_and_does_not_list_again() {
    let lab = Lab::new(&echo_rule("ConfigMap"));
    let _evaluator = lab.evaluator("");
    let start = Instant::now();
    let requests = || -> Vec<Exchange> {
        let is_wanted = |exchange: &Exchange| exchange.time > start && exchange.path.contains("/configmaps?");
        lab.proxy.exchanges().into_iter().filter(is_wanted).collect()
    };
    lab.proxy.inject(|exchange| if exchange.is_watch() { Fault::Fail(429) } else { Fault::None });
    lab.proxy.cut_watches();
    eventually("it has tried three times", || requests().len() >= 3);
    let tries = requests();
    lab.proxy.inject(|_| Fault::None);

    assert!(tries.iter().all(Exchange::is_watch), "{tries:?}");
    assert!(tries.windows(2).all(|pair| pair[1].time - pair[0].time >= Duration::from_secs(1)), "{tries:?}");
    assert_reacts(&lab, "v1", "ConfigMap");
}

#[test]
fn a_list_begins_again_when_its_next_page_has_expired() {
    let lab = Lab::new("rule all-of-them for ConfigMap labelled \"probe\" { require data }");
    let first_page = r#"{"metadata": {"continue": "next"}, "items": [{"metadata": {"name": "gone", "namespace": "x", "labels": {"probe": "a"}}}]}"#;
    lab.put(&object("v1", "ConfigMap", "present", "a"));
    let mut faults = [Fault::Answer(first_page), Fault::Fail(410)].into_iter();
    lab.proxy.inject(move |exchange| {
        if exchange.path.contains("/configmaps?") { faults.next().unwrap_or(Fault::None) } else { Fault::None }
    });
    let arguments = format!("check --cluster --kubeconfig proxied -r rules.molt -n {}", lab.namespace);
    let output = lab.folder.kmolt(&arguments).exits(1).says("present");
    assert!(!output.all().contains("gone"), "{}", output.all());
}

#[test]
fn a_costly_join_does_not_hold_up_other_rules_and_shows_in_the_metrics() {
    let twins = "rule twins for ConfigMap {
        let twins = all ConfigMap where it.metadata.name.contains(self.metadata.name + \"-\")
        assert size(twins) == 0 else warn
    }";
    let lab = Lab::new(&format!("{}{twins}", echo_rule("ServiceAccount")));
    let many: Vec<Value> = (0..1500).map(|index| object("v1", "ConfigMap", &format!("c{index}"), "a")).collect();
    lab.apply(&many);
    let port = free_port();
    let _evaluator = lab.evaluator(&format!("--listen 127.0.0.1:{port}"));
    assert_reacts(&lab, "v1", "ServiceAccount");

    let metrics = fetch(port, "/metrics");
    let selected = metrics.lines().find_map(|line| line.strip_prefix("kmolt_selected_objects{rule=\"twins\"} "));
    let planned: usize = selected.unwrap().parse().unwrap();
    assert!(planned < many.len(), "it reacted only after the costly rule had finished");
    assert!(metrics.contains("kmolt_planning_seconds_total{rule=\"twins\"}"), "{metrics}");
}
