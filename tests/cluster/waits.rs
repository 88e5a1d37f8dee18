//! A timer or a grace period is not cut short by a stale mark, another clock or a rollout that is under way.

use std::time::Duration;

use jiff::{SignedDuration, Timestamp};
use serde_json::json;

use crate::lab::Lab;
use crate::objects::{CONFIG_RULES, config, config_of, deployment};
use crate::support::proxy::Fault;
use crate::support::{eventually, text};

const IDLE: &str = "rule idle for ConfigMap { when self.label(\"idle\") == \"yes\" for 1h { delete } }\n";
const OTHER: &str = "rule other for ConfigMap { require metadata.name }\n";

fn timer(lab: &Lab<'_>) -> Option<Timestamp> {
    let annotations = lab.get("configmaps/settings")["metadata"]["annotations"].as_object()?.clone();
    annotations
        .into_iter()
        .find(|(key, _)| key.starts_with("kmolt.dev/since."))
        .map(|(_, time)| text(&time).parse().unwrap())
}

fn set_idle(lab: &Lab<'_>, idle: &str) {
    lab.patch("configmaps/settings", json!({"metadata": {"labels": {"idle": idle}}}));
}

#[test]
fn a_timer_starts_anew_if_its_expression_may_have_been_false_unseen() {
    let lab = Lab::new(IDLE);
    lab.put(&config("a"));
    set_idle(&lab, "yes");
    let evaluator = lab.evaluator("");
    eventually("the timer runs", || timer(&lab).is_some());
    let first = timer(&lab);

    lab.folder.write("rules.molt", OTHER);
    evaluator.await_log("reloaded");
    std::thread::sleep(Duration::from_secs(2));
    lab.folder.write("rules.molt", IDLE);
    eventually("the rule's return restarts it", || timer(&lab) > first);
    let second = timer(&lab);

    drop(evaluator);
    std::thread::sleep(Duration::from_secs(2));
    lab.put(&config("not read by the rule"));
    let evaluator = lab.evaluator("");
    lab.assert_at_rest();
    assert_eq!(timer(&lab), second, "a restart alone keeps it");

    drop(evaluator);
    set_idle(&lab, "no");
    set_idle(&lab, "yes");
    let _evaluator = lab.evaluator("");
    eventually("an unseen change restarts it", || timer(&lab) > second);
}

#[test]
fn marks_go_by_the_servers_clock() {
    let lab = Lab::new(&format!("{CONFIG_RULES}{IDLE}"));
    *lab.proxy.skew.lock().unwrap() = SignedDuration::from_hours(5);
    let is_ahead = |time: Timestamp| Timestamp::now().duration_until(time) > SignedDuration::from_hours(4);
    lab.apply(&[config("a")]);
    let old = lab.names("configmaps").remove(0);
    lab.apply(&[config("b")]);
    assert!(is_ahead(
        text(&lab.get(&format!("configmaps/{old}"))["metadata"]["annotations"]["kmolt.dev/unreferenced-since"])
            .parse()
            .unwrap()
    ));

    lab.put(&config("a"));
    set_idle(&lab, "yes");
    let _evaluator = lab.evaluator("");
    eventually("the timer runs", || timer(&lab).is_some());
    assert!(is_ahead(timer(&lab).unwrap()));
}

#[test]
fn a_mark_from_a_slow_clock_shortens_no_grace_period() {
    let lab = Lab::new(CONFIG_RULES);
    lab.apply(&[config("a")]);
    lab.try_apply("--now 2020-01-01T00:00:00Z", &[config("b")]).exits(0);
    assert_eq!(lab.apply(&[config("b")]), [""; 0]);
    assert_eq!(lab.apply_later(&[config("b")]), ["collect ConfigMap"]);
}

#[test]
fn a_revision_that_awaits_its_users_is_not_taken_for_an_old_one() {
    let lab = Lab::new("rule config for ConfigMap labelled \"app\" { rotate on data change\n collect after 0s }");
    lab.apply(&[config("a"), deployment()]);
    let first = config_of(&lab.get("deployments/web"));
    lab.proxy.inject(|exchange| {
        if exchange.is_write() && exchange.path.contains("/deployments/") { Fault::Fail(403) } else { Fault::None }
    });
    lab.try_apply("--yes --skip-dry-run", &[config("b"), deployment()]).exits(1);
    let awaited = lab.list("configmaps").into_iter().find(|revision| revision["metadata"]["name"] != first).unwrap();

    let evaluator = lab.evaluator("");
    lab.assert_at_rest();
    assert!(lab.list("configmaps").contains(&awaited), "the evaluator leaves it as it is");
    drop(evaluator);
    assert_eq!(lab.apply(&[config("a"), deployment()]), [""; 0], "another apply gives it time");
    assert_eq!(lab.apply_later(&[config("a"), deployment()]), ["collect ConfigMap"]);
}
