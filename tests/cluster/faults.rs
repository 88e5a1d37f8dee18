//! Each request of a rotation, a collection and a recreation fails in turn, or goes through without an answer.

use std::time::{Duration, Instant};

use serde_json::Value;

use crate::lab::Lab;
use crate::objects::{TEMPLATES, config, cron, example_rules, group, pool, template, template_of};
use crate::support::proxy::Fault;

/// For each request in turn: `prepare` a round, `act` with the fault, check, and `act` again without.
fn at_each_request(
    lab: &Lab<'_>,
    prepare: impl Fn(u32) -> Vec<Value>,
    flags: &str,
    is_safe: impl Fn(),
    is_done: impl Fn(u32),
) {
    let mut round = 0;
    for fault in [Fault::Fail(403), Fault::Cut] {
        for target in 0.. {
            round += 1;
            let desired = prepare(round);
            let (before, mut seen) = (lab.proxy.exchanges().len(), 0);
            // After a cut, kmolt might as well have crashed: nothing more of that run gets through.
            lab.proxy.inject(move |_| {
                seen += 1;
                match seen - 1 {
                    index if index == target => fault,
                    index if index > target && fault == Fault::Cut => Fault::Fail(401),
                    _ => Fault::None,
                }
            });
            let first = lab.try_apply(flags, &desired);
            assert!([0, 1, 2].contains(&first.code), "{}", first.all());
            let requests = lab.proxy.exchanges().len() - before;
            lab.proxy.inject(|_| Fault::None);
            is_safe();
            let second = lab.try_apply(flags, &desired);
            // A refused replacement leaves the old object, marked so that it is not deleted in a loop.
            if !first.stdout.contains("was put back") {
                second.exits(0);
                is_done(round);
            }
            is_safe();
            if requests <= target {
                assert!(target > 5, "the operation made only {requests} requests");
                break;
            }
        }
    }
}

fn assert_no_reference_dangles(lab: &Lab<'_>) {
    let templates = lab.names(TEMPLATES);
    for referrer in lab.list("machinedeployments").iter().chain(&lab.list("machinesets")) {
        assert!(templates.contains(&template_of(referrer)), "{referrer} dangles; there are {templates:?}");
    }
}

#[test]
fn a_rotation_survives_every_fault() {
    let lab = Lab::new(&example_rules("upgrade-node-group"));
    lab.apply(&pool("workers", 0));
    lab.put(&group("MachineDeployment", "outsider", &lab.names(TEMPLATES)[0]));
    let is_done = |round| {
        for user in lab.list("machinedeployments") {
            assert_eq!(lab.get(&format!("{TEMPLATES}/{}", template_of(&user)))["spec"], template("", round)["spec"]);
        }
    };
    at_each_request(
        &lab,
        |round| pool("workers", round).into(),
        "--yes",
        || assert_no_reference_dangles(&lab),
        is_done,
    );
}

#[test]
fn a_collection_survives_every_fault() {
    let lab = Lab::new(&example_rules("upgrade-node-group"));
    lab.apply(&pool("workers", 0));
    lab.put(&group("MachineSet", "history", &lab.names(TEMPLATES)[0]));
    lab.apply(&pool("workers", 1000));
    let prepare = |round| {
        lab.apply(&pool("workers", round));
        pool("workers", round).into()
    };
    at_each_request(
        &lab,
        prepare,
        "--yes --now 2040-01-01T00:00:00Z",
        || assert_no_reference_dangles(&lab),
        |_| assert_eq!(lab.names(TEMPLATES).len(), 2),
    );
}

#[test]
fn a_recreation_survives_every_fault() {
    let lab = Lab::new(&example_rules("recreate-import-cron"));
    lab.apply(&[cron("0")]);
    let is_done = |round: u32| assert_eq!(lab.get("dataimportcrons/images")["spec"]["schedule"], round.to_string());
    at_each_request(&lab, |round| vec![cron(&round.to_string())], "--yes", || (), is_done);
}

#[test]
fn a_reference_that_appears_after_the_plan_still_holds() {
    let lab = Lab::new(&example_rules("upgrade-node-group"));
    lab.apply(&pool("workers", 1));
    let (old, namespace, mut lists) = (lab.names(TEMPLATES).remove(0), lab.namespace.clone(), 0);
    lab.apply(&pool("workers", 2));
    lab.proxy.inject(move |exchange| {
        lists += usize::from(exchange.path.contains("/machinesets?"));
        if lists == 2 {
            let elsewhere = crate::support::merged(
                &group("MachineSet", &namespace, &old),
                serde_json::json!({"spec": {"template": {"spec": {"infrastructureRef": {"namespace": namespace}}}}}),
            );
            crate::lab::SHARED.apply(&elsewhere, "default", "test");
        }
        Fault::None
    });
    lab.try_apply("--yes --now 2040-01-01T00:00:00Z", &pool("workers", 2)).exits(0).says("refers to it");
    assert_eq!(lab.names(TEMPLATES).len(), 2);
}

#[test]
fn retry_after_is_honoured() {
    let (lab, mut refusals) = (Lab::new(""), 2);
    lab.proxy.inject(move |exchange| {
        if exchange.is_write() && refusals > 0 {
            refusals -= 1;
            Fault::Fail(429)
        } else {
            Fault::None
        }
    });
    let start = Instant::now();
    assert_eq!(lab.apply(&[config("info")]), ["create ConfigMap"]);
    assert!(start.elapsed() >= Duration::from_secs(2));
}
