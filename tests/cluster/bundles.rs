//! Scenarios 1 to 3 through a Bundle, and what a Bundle may not do.

use std::io::BufRead;

use serde_json::{Value, json};

use crate::lab::{Lab, SHARED};
use crate::objects::{CONFIG_RULES, TEMPLATES, bundle, config, cron, example_rules, group, job, pool, template_of};
use crate::scenarios::on_both;
use crate::support::plane::{ADMIN, Plane, agent};
use crate::support::proxy::Fault;
use crate::support::{eventually, merged, text};

on_both!(scenarios_1_to_3_pass_through_a_bundle);

pub fn scenario_rules() -> String {
    example_rules("upgrade-node-group") + &example_rules("recreate-import-cron")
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
    let _evaluator = lab.evaluator(&format!("--bundles {}", lab.namespace));
    lab.account("deployer", json!([{"apiGroups": ["*"], "resources": ["*"], "verbs": ["*"]}]));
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
    let _evaluator = lab.evaluator(&format!("--bundles {}", lab.namespace));
    lab.account("deployer", json!([{"apiGroups": ["*"], "resources": ["*"], "verbs": ["*"]}]));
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
