//! Churn while evaluators are killed and change leader, the API server restarts, etcd compacts, a CRD comes and goes
//! and the network misbehaves. `KMOLT_SOAK_SECONDS` sets how long it lasts.

use std::sync::atomic::Ordering;
use std::time::{Duration, Instant};

use serde_json::{Value, json};

use crate::lab::{Evaluator, Lab, prepared};
use crate::objects::{
    CONFIG_RULES, TEMPLATES, bundle, claim, config_of, crds, cron, deployment, group, pool, template, template_of,
};
use crate::reactions::source;
use crate::support::plane::{Plane, agent};
use crate::support::proxy::Fault;
use crate::support::{crd, eventually, merged, read, text};

const UNREFERENCED_SINCE: &str = "kmolt.dev/unreferenced-since";
const STALL: Duration = Duration::from_secs(1);
const WIDGET: &str = "soak.example/v1/Widget";
const ECHO_RULE: &str = r#"
rule echo for soak.example/Widget { set metadata.annotations["echo"] = self.label("probe") }"#;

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
        for referrer in before.iter().filter(|referrer| after.contains(referrer)) {
            assert!(present.contains(&name_in(referrer)), "one of the {referrers} dangles: {referrer}");
        }
    }
}

#[derive(Clone, Copy, Debug)]
enum Disruption {
    Kill,
    RestartServer,
    Compact,
    /// Connections stay open and carry nothing.
    BlackHole,
    RemoveOrAddCrd,
    ChangeLeader,
}

/// Kills come only at the start, so that a leak has time to show.
fn disruptions(count: usize) -> impl Iterator<Item = Disruption> {
    use Disruption::*;
    let repeated = [RemoveOrAddCrd, RestartServer, Compact, ChangeLeader, BlackHole];
    [Kill, Kill].into_iter().chain(repeated.into_iter().cycle()).take(count)
}

/// What the last round of churn asked for.
#[derive(Default)]
struct Wanted {
    cpus: u32,
    schedule: u32,
    level: u32,
}

fn churn(lab: &Lab<'_>, random: &mut fastrand::Rng) -> Wanted {
    age_marks(lab);
    let wanted = Wanted { cpus: random.u32(..20), schedule: random.u32(..2), level: random.u32(..20) };
    let [template, user] = pool("workers", wanted.cpus);
    let template = merged(&template, json!({"metadata": {"labels": {"round": random.u8(..).to_string()}}}));
    lab.put(&bundle(&[template, user, cron(&wanted.schedule.to_string())]));
    lab.put(&source(&wanted.level.to_string()));
    if let Some(user) = lab.list("machinedeployments").first() {
        lab.put(&group("MachineSet", &format!("history-{}", random.u8(..2)), &template_of(user)));
    }
    // It is refused while its CRD is gone.
    let path = format!("/apis/soak.example/v1/namespaces/{}/widgets/probe?fieldManager=test", lab.namespace);
    lab.plane.send("PATCH", &path, "apply-patch+yaml", &widget(&random.u8(..).to_string()));
    wanted
}

/// So that collection is busy too. It skips the grace period, which is what lets a stalled write land and a slow
/// controller make its ReplicaSet, so both must be over.
fn age_marks(lab: &Lab<'_>) {
    let settled = jiff::Timestamp::now() - 3 * STALL;
    let web = lab.get("deployments/web");
    if web["status"]["observedGeneration"] != web["metadata"]["generation"] {
        return;
    }
    for plural in [TEMPLATES, "configmaps"] {
        for revision in lab.list(plural) {
            let metadata = &revision["metadata"];
            let Some(since) = metadata["annotations"][UNREFERENCED_SINCE].as_str() else { continue };
            if since.parse::<jiff::Timestamp>().unwrap() < settled {
                let annotations = json!({UNREFERENCED_SINCE: "2020-01-01T00:00:00Z"});
                let aged =
                    json!({"metadata": {"resourceVersion": metadata["resourceVersion"], "annotations": annotations}});
                let path = lab.path(&format!("{plural}/{}", text(&metadata["name"])));
                lab.plane.send("PATCH", &path, "merge-patch+json", &aged);
            }
        }
    }
}

fn widget(probe: &str) -> Value {
    json!({"apiVersion": "soak.example/v1", "kind": "Widget", "metadata": {"name": "probe", "labels": {"probe": probe}}})
}

fn compact(plane: &Plane) {
    let revision = &plane.get("/api/v1/namespaces").unwrap()["metadata"]["resourceVersion"];
    let request = agent().post(format!("{}/v3/kv/compaction", plane.etcd_url));
    assert_eq!(request.send(json!({"revision": revision}).to_string()).unwrap().status(), 200);
}

fn remove_or_add_crd(plane: &Plane) {
    let path = "/apis/apiextensions.k8s.io/v1/customresourcedefinitions/widgets.soak.example";
    if plane.send("DELETE", path, "", &Value::Null).code == 404 {
        plane.define(&[crd(WIDGET, None)]);
    } else {
        eventually("the CRD has gone", || plane.get(path).is_none());
    }
}

/// The leader finds that its lease is another's. When that runs out, either replica may win.
fn take_lease(lab: &Lab<'_>) {
    for lease in lab.list("leases") {
        let name = format!("leases/{}", text(&lease["metadata"]["name"]));
        lab.patch(&name, json!({"spec": {"holderIdentity": "another"}}));
    }
}

fn assert_converges(lab: &Lab<'_>, wanted: &Wanted) {
    eventually("it converges", || {
        let current = lab.get(&format!("{TEMPLATES}/{}", template_of(&lab.get("machinedeployments/workers"))));
        let level = lab.get(&format!("configmaps/{}", config_of(&lab.get("deployments/web"))))["data"]["LEVEL"].clone();
        current["spec"] == template("", wanted.cpus)["spec"]
            && lab.get("dataimportcrons/images")["spec"] == cron(&wanted.schedule.to_string())["spec"]
            && text(&level).parse() == Ok(wanted.level)
    });
    lab.plane.define(&[crd(WIDGET, None)]);
    lab.put(&widget("last"));
    let path = format!("/apis/soak.example/v1/namespaces/{}/widgets/probe", lab.namespace);
    eventually("it reacts to the kind that came and went", || {
        lab.plane.get(&path).unwrap()["metadata"]["annotations"]["echo"] == "last"
    });
    assert_nothing_dangles(lab);
}

#[test]
fn the_invariants_hold_under_churn_and_faults() {
    let length = Duration::from_secs(std::env::var("KMOLT_SOAK_SECONDS").map_or(40, |text| text.parse().unwrap()));
    let interval = (length / 8).min(Duration::from_secs(60));
    let plane = prepared(&crds());
    plane.define(&[crd(WIDGET, None)]);
    let lab = Lab::on(&plane, &(crate::bundles::scenario_rules() + CONFIG_RULES + ECHO_RULE));
    lab.account("deployer", json!([{"apiGroups": ["*"], "resources": ["*"], "verbs": ["*"]}]));
    let flags =
        format!("--bundles {} --max-deletions-per-minute 600 --leader-elect --lease-duration 5s", lab.namespace);
    let mut replicas = vec![lab.evaluator(&flags), lab.evaluator(&flags)];
    lab.put(&source("0"));
    lab.put(&merged(&deployment(), json!({"spec": {"replicas": 0, "revisionHistoryLimit": 2}})));
    lab.put(&bundle(&[claim("ReadWriteOnce")]));
    eventually("the claim is there", || !lab.uid("persistentvolumeclaims/data").is_empty());
    let data = lab.uid("persistentvolumeclaims/data");
    let mut weather = fastrand::Rng::with_seed(2);
    lab.proxy.inject(move |_| {
        let faults = [Fault::Fail(429), Fault::Fail(500), Fault::Cut, Fault::Stall(STALL)];
        faults.get(weather.usize(..80)).copied().unwrap_or(Fault::None)
    });

    let mut random = fastrand::Rng::with_seed(1);
    let mut wanted = Wanted::default();
    let mut memory = Vec::new();
    for disruption in disruptions(length.div_duration_f64(interval) as usize) {
        let start = Instant::now();
        match disruption {
            Disruption::Kill => {
                replicas.remove(0);
                replicas.push(lab.evaluator(&flags));
            }
            Disruption::RestartServer => plane.restart_server(),
            Disruption::Compact => compact(&plane),
            Disruption::BlackHole => lab.proxy.is_silent.store(true, Ordering::Relaxed),
            Disruption::RemoveOrAddCrd => remove_or_add_crd(&plane),
            Disruption::ChangeLeader => take_lease(&lab),
        }
        while start.elapsed() < interval {
            wanted = churn(&lab, &mut random);
            assert_nothing_dangles(&lab);
            std::thread::sleep(Duration::from_millis(300));
        }
        lab.proxy.is_silent.store(false, Ordering::Relaxed);
        memory.push(replicas.iter().map(resident_mib).max().unwrap());
    }
    lab.proxy.inject(|_| Fault::None);
    assert_converges(&lab, &wanted);
    assert_eq!(lab.uid("persistentvolumeclaims/data"), data);

    memory.push(replicas.iter().map(resident_mib).max().unwrap());
    let exchanges = lab.proxy.exchanges();
    let deletions = exchanges.iter().filter(|exchange| exchange.method == "DELETE" && exchange.code < 300).count();
    let lost_leases: usize = replicas.iter().map(|replica| replica.log().matches("no longer leading").count()).sum();
    println!(
        "{} requests, {deletions} deletions, {lost_leases} lost leases; resident MiB: {memory:?}",
        exchanges.len()
    );
    let (earlier, later) = memory.split_at(memory.len().div_ceil(2));
    assert!(*later.iter().max().unwrap() <= earlier.iter().max().unwrap() + 16);
}
