//! Scenarios 1 to 3 through a Bundle, and what a Bundle may not do.

use std::io::BufRead;

use serde_json::{Value, json};

use crate::lab::{Evaluator, Lab, SHARED};
use crate::objects::{CONFIG_RULES, TEMPLATES, bundle, config, cron, example_rules, group, job, pool, template_of};
use crate::reactions::source;
use crate::scenarios::on_both;
use crate::support::plane::{ADMIN, Plane, agent};
use crate::support::proxy::Fault;
use crate::support::{eventually, merged, text};

on_both!(scenarios_1_to_3_pass_through_a_bundle);

pub fn scenario_rules() -> String {
    example_rules("upgrade-node-group") + &example_rules("recreate-import-cron")
}

/// An evaluator whose Bundles may do anything in the lab's namespace.
fn unrestricted_evaluator<'l>(lab: &'l Lab<'_>) -> Evaluator<'l> {
    lab.account("deployer", json!([{"apiGroups": ["*"], "resources": ["*"], "verbs": ["*"]}]));
    lab.evaluator(&format!("--bundles {}", lab.namespace))
}

#[track_caller]
fn await_phase(lab: &Lab<'_>, phase: &str) -> String {
    let is_in_phase = |bundle: Value| {
        bundle["status"]["phase"] == phase && bundle["status"]["observedGeneration"] == bundle["metadata"]["generation"]
    };
    eventually(&format!("the Bundle is {phase}"), || is_in_phase(lab.get("bundles/app")));
    text(&lab.get("bundles/app")["status"]["conditions"][0]["message"])
}

#[track_caller]
fn deploy(lab: &Lab<'_>, objects: &[Value]) {
    lab.put(&bundle(objects));
    await_phase(lab, "Deployed");
}

/// Every version of an object since `from`, with its place in etcd's one order of all writes.
fn history(lab: &Lab<'_>, name: &str, from: &str) -> Vec<(u64, Value)> {
    let url = format!(
        "{}{}?watch=true&timeoutSeconds=1&resourceVersion={from}",
        lab.plane.url,
        lab.path(name).rsplit_once('/').unwrap().0
    );
    let mut response = agent().get(url).header("Authorization", format!("Bearer {ADMIN}")).call().unwrap();
    let events = std::io::BufReader::new(response.body_mut().as_reader())
        .lines()
        .map(|line| serde_json::from_str::<Value>(&line.unwrap()).unwrap());
    events.map(|event| (text(&event["object"]["metadata"]["resourceVersion"]).parse().unwrap(), event)).collect()
}

pub fn play_scenarios_1_to_3(lab: &Lab<'_>) {
    lab.account("deployer", json!([{"apiGroups": ["*"], "resources": ["*"], "verbs": ["*"]}]));
    deploy(lab, &pool("workers", 2));
    let old = template_of(&lab.get("machinedeployments/workers"));
    lab.put(&group("MachineSet", "history", &old));
    let [template, user] = pool("workers", 4);
    deploy(lab, &[template.clone(), user.clone()]);
    let new = template_of(&lab.get("machinedeployments/workers"));
    assert_eq!(lab.names(TEMPLATES).len(), 2);
    lab.delete("machinesets/history");
    lab.age(&format!("{TEMPLATES}/{old}"));
    eventually("the old template is collected", || lab.names(TEMPLATES) == [new.clone()]);

    deploy(lab, &[merged(&template, json!({"metadata": {"labels": {"team": "a"}}})), user]);
    assert_eq!(lab.get(&format!("{TEMPLATES}/{new}"))["metadata"]["labels"]["team"], "a");
    assert_eq!(template_of(&lab.get("machinedeployments/workers")), new);

    deploy(lab, &[cron("@daily")]);
    assert!(lab.list("machinedeployments").is_empty(), "what left the Bundle is pruned");
    lab.patch("dataimportcrons/images", json!({"metadata": {"finalizers": ["example.com/hold"]}}));
    let (uid, from) =
        (lab.uid("dataimportcrons/images"), text(&lab.get("dataimportcrons/images")["metadata"]["resourceVersion"]));
    lab.put(&bundle(&[cron("@hourly")]));
    eventually("the old cron is terminating", || {
        lab.get("dataimportcrons/images")["metadata"]["deletionTimestamp"].is_string()
    });
    await_phase(lab, "Deploying");
    lab.patch("dataimportcrons/images", json!({"metadata": {"finalizers": null}}));
    await_phase(lab, "Deployed");
    assert_ne!(lab.uid("dataimportcrons/images"), uid);

    let mut events = [history(lab, "bundles/app", &from), history(lab, "dataimportcrons/images", &from)].concat();
    events.sort_by_key(|(version, _)| *version);
    let (mut is_deployed, mut is_there, mut was_missing) = (true, true, false);
    for (_, event) in events {
        match event["object"]["kind"] == "Bundle" {
            true => is_deployed = event["object"]["status"]["phase"] == "Deployed",
            false => {
                is_there = event["type"] != "DELETED" && event["object"]["metadata"]["deletionTimestamp"].is_null()
            }
        }
        was_missing |= !is_there;
        assert!(is_there || !is_deployed, "Deployed without its cron, at {event}");
    }
    assert!(was_missing);
}

fn scenarios_1_to_3_pass_through_a_bundle(plane: &Plane) {
    let lab = Lab::on(plane, &scenario_rules());
    let _evaluator = lab.evaluator(&format!("--bundles {}", lab.namespace));
    play_scenarios_1_to_3(&lab);
    lab.assert_at_rest();
}

#[test]
fn a_bundle_has_only_its_accounts_rights_and_only_where_enabled() {
    let (lab, elsewhere) =
        (Lab::new("rule calm for ConfigMap named \"settings\" { assert self.data.LEVEL != \"debug\" }"), Lab::new(""));
    let _evaluator = lab.start(&format!(
        "run --kubeconfig proxied -r rules.molt --bundles {0} --shard-namespace {0},{1}",
        lab.namespace, elsewhere.namespace
    ));
    elsewhere.account("deployer", json!([{"apiGroups": ["*"], "resources": ["*"], "verbs": ["*"]}]));
    elsewhere.put(&bundle(&[config("info")]));
    lab.account("deployer", json!([{"apiGroups": [""], "resources": ["configmaps"], "verbs": ["*"]}]));
    let cases = [
        (job("migrate:1"), "Failed", "forbidden"),
        (json!({"apiVersion": "v1", "kind": "Secret", "metadata": {"name": "key"}}), "Denied", "may not hold"),
        (
            merged(&config("info"), json!({"metadata": {"namespace": elsewhere.namespace}})),
            "Denied",
            "where Bundles are enabled",
        ),
        (config("debug"), "Denied", "calm"),
    ];
    for (object, phase, reason) in cases {
        lab.put(&bundle(&[object]));
        assert!(await_phase(&lab, phase).contains(reason));
    }
    assert!(
        lab.list("jobs").is_empty() && lab.list("configmaps").is_empty() && elsewhere.list("configmaps").is_empty()
    );
    deploy(&lab, &[config("info")]);
}

#[test]
fn drift_is_repaired_an_expired_job_stays_gone_and_deletion_follows_the_policy() {
    let lab = Lab::new("");
    let _evaluator = unrestricted_evaluator(&lab);
    let objects = [config("info"), merged(&job("migrate:1"), json!({"spec": {"ttlSecondsAfterFinished": 0}}))];
    deploy(&lab, &objects);
    // The Job goes in the middle of a pass, right after it has been read.
    let (path, mut has_read) = (lab.path("jobs/migrate"), false);
    lab.proxy.inject(move |exchange| {
        if std::mem::replace(&mut has_read, exchange.path == path) {
            SHARED.send("DELETE", &path, "json", &json!({"propagationPolicy": "Background"}));
        }
        Fault::None
    });
    lab.delete("configmaps/settings");
    eventually("it is made again", || !lab.get("configmaps/settings").is_null());
    lab.patch("configmaps/settings", json!({"data": {"LEVEL": "edited"}}));
    eventually("the edit is undone", || lab.get("configmaps/settings")["data"]["LEVEL"] == "info");
    await_phase(&lab, "Deployed");
    lab.assert_at_rest();
    lab.delete("bundles/app");
    lab.assert_at_rest();
    assert_eq!((lab.list("jobs").len(), lab.list("configmaps").len()), (0, 1));

    lab.put(&merged(&bundle(&objects[..1]), json!({"spec": {"deletionPolicy": "Delete"}})));
    await_phase(&lab, "Deployed");
    lab.delete("bundles/app");
    eventually("it takes its objects with it", || lab.list("bundles").is_empty() && lab.list("configmaps").is_empty());
}

#[test]
fn an_expired_job_stays_gone_while_its_bundle_fails_and_runs_for_new_content() {
    let lab = Lab::new(CONFIG_RULES);
    let _evaluator = unrestricted_evaluator(&lab);
    let pod = json!({"volumes": [{"name": "settings", "configMap": {"name": "settings"}}]});
    let expiring =
        merged(&job("migrate:1"), json!({"spec": {"ttlSecondsAfterFinished": 0, "template": {"spec": pod}}}));
    let refused = json!({"apiVersion": "apps/v1", "kind": "Deployment", "metadata": {"name": "empty"}});
    lab.put(&bundle(&[config("info"), expiring.clone(), refused]));
    await_phase(&lab, "Failed");
    lab.delete("jobs/migrate");
    deploy(&lab, &[config("info"), expiring.clone()]);
    assert_eq!(lab.names("jobs"), [""; 0]);

    deploy(&lab, &[config("debug"), expiring]);
    assert_eq!(lab.names("jobs"), ["migrate"]);
}

const REPLACE_JOBS: &str = "rule jobs for batch/Job { immutable fields else recreate }\n";

/// Deploys `objects`, then changes the Bundle to `next` and leaves it waiting for its old Job to go.
fn start_a_long_recreation(lab: &Lab<'_>, objects: &[Value], next: &[Value]) {
    deploy(lab, objects);
    lab.patch("jobs/migrate", json!({"metadata": {"finalizers": ["example.com/hold"]}}));
    lab.put(&bundle(next));
    eventually("the old Job is terminating", || lab.get("jobs/migrate")["metadata"]["deletionTimestamp"].is_string());
}

#[test]
fn a_plan_is_given_up_when_its_bundle_is_rolled_back_or_paused() {
    let objects = [config("info"), job("migrate:1")];
    let paused =
        merged(&bundle(&[job("migrate:2")]), json!({"metadata": {"annotations": {"kmolt.dev/paused": "true"}}}));
    for (afterwards, jobs) in [(bundle(&objects), 1), (paused, 0)] {
        let lab = Lab::new(REPLACE_JOBS);
        let _evaluator = unrestricted_evaluator(&lab);
        start_a_long_recreation(&lab, &objects, &[job("migrate:2")]);
        let uid = lab.uid("configmaps/settings");
        lab.put(&afterwards);
        lab.assert_at_rest();
        let old = lab.uid("jobs/migrate");
        lab.patch("jobs/migrate", json!({"metadata": {"finalizers": null}}));
        eventually("the wait is over", || lab.uid("jobs/migrate") != old && lab.list("jobs").len() == jobs);
        lab.assert_at_rest();
        assert_eq!((lab.uid("configmaps/settings"), lab.list("jobs").len()), (uid, jobs));
        assert!(!lab.get("jobs/migrate").to_string().contains("migrate:2"));
    }
}

#[test]
fn a_jobs_start_is_stored_while_other_steps_wait() {
    let lab = Lab::new(REPLACE_JOBS);
    let _evaluator = unrestricted_evaluator(&lab);
    let once = merged(&job("once:1"), json!({"metadata": {"name": "once"}, "spec": {"ttlSecondsAfterFinished": 0}}));
    start_a_long_recreation(&lab, &[job("migrate:1")], &[job("migrate:2"), once]);
    eventually("the start is stored", || lab.get("bundles/app")["status"]["inventory"][1]["startedWith"].is_string());
}

#[test]
fn a_job_beside_its_source_starts_once() {
    let lab = Lab::new(&format!("{REPLACE_JOBS}{CONFIG_RULES}"));
    let evaluator = unrestricted_evaluator(&lab);
    let pod = json!({"volumes": [{"name": "settings", "configMap": {"name": "settings"}}]});
    let user = merged(&job("migrate:1"), json!({"spec": {"template": {"spec": pod}}}));
    deploy(&lab, &[source("info"), user.clone()]);
    eventually("the source has a current revision", || {
        lab.get("configmaps/settings")["metadata"]["annotations"]["kmolt.dev/current"].is_string()
    });
    deploy(&lab, &[source("info"), merged(&user, json!({"metadata": {"labels": {"round": "2"}}}))]);
    assert!(!evaluator.log().contains("INFO recreate"));
}
