//! Churn while the evaluator is killed, the API server restarts, etcd compacts and the network misbehaves.

use std::time::{Duration, Instant};

use serde_json::{Value, json};

use crate::lab::{Evaluator, Lab, prepared};
use crate::objects::{
    CONFIG_RULES, TEMPLATES, bundle, claim, config_of, crds, cron, deployment, group, pool, template, template_of,
};
use crate::reactions::source;
use crate::support::plane::agent;
use crate::support::proxy::Fault;
use crate::support::{eventually, merged, read, text};

fn resident_mib(evaluator: &Evaluator<'_>) -> u64 {
    let output = crate::support::run(std::process::Command::new("ps").args(["-o", "rss=", "-p", &evaluator.pid()]), "");
    output
        .stdout
        .trim()
        .parse::<u64>()
        .or_else(|_| {
            read(format!("/proc/{}/statm", evaluator.pid()))
                .split(' ')
                .nth(1)
                .unwrap()
                .parse()
                .map(|pages: u64| pages * 4)
        })
        .unwrap()
        / 1024
}

/// A reference that stands both before and after a read of its target must find it.
fn assert_nothing_dangles(lab: &Lab<'_>) {
    type NameIn = fn(&Value) -> String;
    let kinds: [(&str, &str, NameIn); 4] = [
        ("machinedeployments", TEMPLATES, template_of),
        ("machinesets", TEMPLATES, template_of),
        ("deployments", "configmaps", config_of),
        ("replicasets", "configmaps", config_of),
    ];
    for (referrers, targets, name_in) in kinds {
        let before = lab.list(referrers);
        let present = lab.names(targets);
        let after = lab.list(referrers);
        assert!(
            before
                .iter()
                .filter(|referrer| after.contains(referrer))
                .all(|referrer| present.contains(&name_in(referrer))),
            "one of the {referrers} dangles"
        );
    }
}

#[test]
fn the_invariants_hold_under_churn_and_faults() {
    let seconds = std::env::var("KMOLT_SOAK_SECONDS").map_or(25, |seconds| seconds.parse().unwrap()).min(600);
    let plane = prepared(&crds());
    let lab = Lab::on(&plane, &(crate::bundles::scenario_rules() + CONFIG_RULES));
    lab.account("deployer", json!([{"apiGroups": ["*"], "resources": ["*"], "verbs": ["*"]}]));
    let flags = format!("--bundles {} --max-deletions-per-minute 600", lab.namespace);
    let (mut evaluator, mut random, mut weather) =
        (lab.evaluator(&flags), fastrand::Rng::with_seed(1), fastrand::Rng::with_seed(2));
    lab.put(&source("0"));
    lab.put(&merged(&deployment(), json!({"spec": {"replicas": 0, "revisionHistoryLimit": 2}})));
    lab.put(&bundle(&[claim("ReadWriteOnce")]));
    eventually("the claim is there", || !lab.uid("persistentvolumeclaims/data").is_empty());
    let data = lab.uid("persistentvolumeclaims/data");
    lab.proxy.inject(move |_| {
        [Fault::Fail(429), Fault::Fail(500), Fault::Cut, Fault::Stall(Duration::from_secs(1))]
            .get(weather.usize(..80))
            .copied()
            .unwrap_or(Fault::None)
    });

    let (start, mut disruptions, mut memory, mut last) = (Instant::now(), 0, Vec::new(), (0, 0, 0));
    while start.elapsed().as_secs() < seconds {
        last = (random.u32(..12), random.u32(..2), random.u32(..12));
        let [template, user] = pool("workers", last.0);
        lab.put(&bundle(&[
            merged(&template, json!({"metadata": {"labels": {"round": random.u8(..).to_string()}}})),
            user,
            cron(&last.1.to_string()),
        ]));
        lab.put(&source(&last.2.to_string()));
        if let Some(user) = lab.list("machinedeployments").first() {
            lab.put(&group("MachineSet", &format!("history-{}", random.u8(..2)), &template_of(user)));
        }
        // Old marks are aged, so that collection is busy too.
        for plural in [TEMPLATES, "configmaps"] {
            for revision in lab.list(plural).iter().filter(|revision| {
                revision["metadata"]["annotations"]["kmolt.dev/unreferenced-since"].is_string() && random.u8(..4) == 0
            }) {
                let aged = json!({"metadata": {"resourceVersion": revision["metadata"]["resourceVersion"], "annotations": {"kmolt.dev/unreferenced-since": "2020-01-01T00:00:00Z"}}});
                plane.send(
                    "PATCH",
                    &lab.path(&format!("{plural}/{}", text(&revision["metadata"]["name"]))),
                    "merge-patch+json",
                    &aged,
                );
            }
        }
        assert_nothing_dangles(&lab);
        // The last half has no kills, so that a leak would show.
        if start.elapsed().as_secs() * 8 / seconds > disruptions {
            disruptions += 1;
            memory.push(resident_mib(&evaluator));
            match disruptions {
                1 | 3 => {
                    drop(evaluator);
                    evaluator = lab.evaluator(&flags);
                }
                2 | 6 => plane.restart_server(),
                _ => {
                    let revision = plane.get("/api/v1/namespaces").unwrap()["metadata"]["resourceVersion"].clone();
                    assert_eq!(
                        agent()
                            .post(format!("{}/v3/kv/compaction", plane.etcd_url))
                            .send(json!({"revision": revision}).to_string())
                            .unwrap()
                            .status(),
                        200
                    );
                }
            }
        }
        std::thread::sleep(Duration::from_millis(300));
    }
    lab.proxy.inject(|_| Fault::None);
    eventually("it converges", || {
        let current = lab.get(&format!("{TEMPLATES}/{}", template_of(&lab.get("machinedeployments/workers"))));
        let level = lab.get(&format!("configmaps/{}", config_of(&lab.get("deployments/web"))))["data"]["LEVEL"].clone();
        current["spec"] == template("", last.0)["spec"]
            && lab.get("dataimportcrons/images")["spec"] == cron(&last.1.to_string())["spec"]
            && text(&level).parse() == Ok(last.2)
    });
    assert_nothing_dangles(&lab);
    assert_eq!(lab.uid("persistentvolumeclaims/data"), data);
    memory.push(resident_mib(&evaluator));
    let deletions =
        lab.proxy.exchanges().iter().filter(|exchange| exchange.method == "DELETE" && exchange.code < 300).count();
    println!(
        "{} requests, {deletions} deletions; resident MiB at each eighth: {memory:?}",
        lab.proxy.exchanges().len()
    );
    assert!(memory[memory.len() - 1] <= memory.iter().take(5).max().unwrap() + 16);
}
