//! `restart users` rolls each workload once for each change, and never otherwise.

use serde_json::{Value, json};

use crate::install::{assert_nothing_forbidden, install_exported};
use crate::lab::{Lab, prepared};
use crate::objects::{config, deployment};
use crate::support::proxy::Fault;
use crate::support::{documents, eventually, merged, stream, text};

const RULES: &str = "rule settings for ConfigMap in \"NAMESPACE\" labelled \"app\" { restart users on data change }";

/// It keeps every ReplicaSet, so their number counts its rollouts.
fn user(name: &str) -> Value {
    merged(&deployment(), json!({"metadata": {"name": name}, "spec": {"replicas": 0, "revisionHistoryLimit": 1000}}))
}

fn rollouts(lab: &Lab<'_>, name: &str) -> u64 {
    let current = || lab.get(&format!("deployments/{name}"));
    eventually("its controller has seen it", || {
        let now = current();
        now["status"]["observedGeneration"] == now["metadata"]["generation"]
    });
    text(&current()["metadata"]["annotations"]["deployment.kubernetes.io/revision"]).parse().unwrap()
}

#[track_caller]
fn await_rollouts(lab: &Lab<'_>, expected: &[(&str, u64)]) {
    eventually("the users have rolled", || expected.iter().all(|(name, count)| rollouts(lab, name) >= *count));
    lab.assert_at_rest();
    for (name, count) in expected {
        assert_eq!(rollouts(lab, name), *count, "{name}");
    }
}

#[test]
fn an_apply_that_is_killed_at_any_request_rolls_each_user_once() {
    let lab = Lab::new(RULES);
    for request in 0.. {
        // Each round starts from objects that kmolt has never marked, which is when the most can be lost.
        let [desired, other] = ["desired", "other"].map(|name| format!("{name}{request}"));
        lab.kubectl("delete deployments --all", &[]).exits(0);
        lab.kubectl("delete configmap settings --ignore-not-found", &[]).exits(0);
        lab.kubectl("apply --server-side -f -", &[config("a"), user(&desired), user(&other)]).exits(0);
        assert_eq!([rollouts(&lab, &desired), rollouts(&lab, &other)], [1, 1]);

        let mut upgraded = user(&desired);
        upgraded["spec"]["template"]["spec"]["containers"][0]["image"] = "web:2".into();
        let new = format!("new{request}");
        let manifests = [config("b"), upgraded, user(&new)];
        let was_killed = lab.with_kill_after(request, || {
            lab.try_apply("--yes", &manifests);
        });
        lab.apply(&manifests);
        assert_eq!(lab.try_apply("--yes", &manifests).exits(0).json()["steps"], json!([]), "request {request}");
        assert_eq!([&desired, &other, &new].map(|name| rollouts(&lab, name)), [2, 2, 1], "request {request}");
        if !was_killed {
            assert_eq!(
                lab.apply(&[config("a"), manifests[1].clone()]),
                ["patch ConfigMap", "restart Deployment", "restart Deployment", "restart Deployment"]
            );
            // Without the rule, the checksum stays and nothing rolls.
            lab.folder.piped("apply -", stream(&manifests[1..])).exits(0);
            assert_eq!(rollouts(&lab, &desired), 3);
            break;
        }
    }
}

#[test]
fn the_evaluator_rolls_once_with_the_rights_that_install_derives() {
    let plane = prepared(&[]);
    let lab = Lab::on(&plane, RULES);
    for object in [config("a"), user("old")] {
        lab.put(&object);
    }
    let arguments = install_exported(&lab, "").replace("--leader-elect --lease-namespace kmolt-system", "");
    let evaluator = lab.start(&arguments);
    await_rollouts(&lab, &[("old", 1)]);

    // A new workload that comes with a change has the new content from the start.
    lab.put(&config("b"));
    lab.put(&user("new"));
    await_rollouts(&lab, &[("old", 2), ("new", 1)]);
    lab.patch("configmaps/settings", json!({"metadata": {"labels": {"team": "a"}}}));
    await_rollouts(&lab, &[("old", 2), ("new", 1)]);
    assert_eq!(lab.events("Restarted").len(), 1);

    drop(evaluator);
    lab.put(&user("before"));
    lab.put(&config("c"));
    std::thread::sleep(std::time::Duration::from_millis(1100));
    lab.put(&user("after"));
    let evaluator = lab.start(&arguments);
    await_rollouts(&lab, &[("old", 3), ("new", 2), ("before", 2), ("after", 1)]);

    // This drops every annotation of the ConfigMap.
    drop(evaluator);
    lab.kubectl("replace -f -", &[config("d")]).exits(0);
    let _evaluator = lab.start(&arguments);
    await_rollouts(&lab, &[("old", 4), ("new", 3), ("before", 3), ("after", 2)]);

    // `render` writes the checksum that the evaluator would.
    let rendered = lab
        .folder
        .piped(&format!("render -r rules.molt -n {} -", lab.namespace), stream(&[config("e"), user("old")]))
        .exits(0);
    lab.kubectl("apply --server-side --force-conflicts -f -", &documents(&rendered.stdout)).exits(0);
    await_rollouts(&lab, &[("old", 5), ("new", 4)]);
    assert_nothing_forbidden(&lab);
}

#[test]
fn an_evaluator_that_is_killed_at_any_write_rolls_each_user_once() {
    let lab = Lab::new(RULES);
    lab.apply(&[config("0")]);
    for writes in 0..5 {
        let name = format!("user{writes}");
        lab.put(&user(&name));
        lab.patch("configmaps/settings", json!({"data": {"LEVEL": format!("{}", writes + 1)}}));
        let mut seen = 0;
        lab.proxy.inject(move |exchange| {
            seen += u64::from(exchange.method == "PATCH");
            match exchange.method.as_str() {
                "PATCH" if seen == writes + 1 => Fault::Cut,
                "PATCH" if seen > writes => Fault::Fail(503),
                _ => Fault::None,
            }
        });
        let start = std::time::Instant::now();
        let evaluator = lab.evaluator("");
        eventually("it has got that far", || lab.proxy.writes_since(start).len() as u64 > writes);
        drop(evaluator);
        lab.proxy.inject(|_| Fault::None);
        let _evaluator = lab.evaluator("");
        let names: Vec<String> = (0..=writes).map(|index| format!("user{index}")).collect();
        let expected: Vec<(&str, u64)> =
            names.iter().zip(0..).map(|(name, index)| (name.as_str(), 2 + writes - index)).collect();
        await_rollouts(&lab, &expected);
    }
}
