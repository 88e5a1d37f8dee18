//! Scenarios 1 to 3 through `kmolt apply`, each later bug of the originals as a test of its own.

use std::time::{Duration, Instant};

use serde_json::json;

use crate::lab::Lab;
use crate::objects::{TEMPLATES, cron, example_rules, group, pool, template, template_of};
use crate::support::plane::Plane;
use crate::support::proxy::Fault;
use crate::support::{eventually, merged};

/// Runs each function on the small CRDs, and with the samples on the real ones too.
macro_rules! on_both {
    ($($test:ident),* $(,)?) => {
        mod small_crds {
            $(#[test] fn $test() { super::$test(&crate::lab::SHARED) })*
        }
        #[cfg(feature = "shared-samples")]
        mod real_crds {
            $(#[test] fn $test() { super::$test(&crate::scenarios::REAL) })*
        }
    };
}
pub(crate) use on_both;

#[cfg(feature = "shared-samples")]
pub static REAL: std::sync::LazyLock<Plane> =
    std::sync::LazyLock::new(|| crate::lab::prepared(&crate::objects::real_crds()));

on_both!(
    a_new_spec_rotates_and_the_old_template_outlives_its_machine_sets,
    a_pool_does_not_claim_another_by_prefix,
    releases_do_not_claim_each_others_templates,
    the_autoscalers_replicas_stay,
    a_long_name_still_fits,
    metadata_is_patched_in_place,
    a_removed_field_rotates,
    a_failed_repoint_keeps_the_old_template,
    only_a_spec_change_recreates_a_cron,
    nothing_is_written_to_a_terminating_cron,
);

const ROTATION: [&str; 2] = ["rotate KubevirtMachineTemplate", "repoint MachineDeployment"];

fn node_groups(plane: &Plane) -> Lab<'_> {
    Lab::on(plane, &example_rules("upgrade-node-group"))
}

fn a_new_spec_rotates_and_the_old_template_outlives_its_machine_sets(plane: &Plane) {
    let lab = node_groups(plane);
    lab.apply(&pool("workers", 2));
    let old = template_of(&lab.get("machinedeployments/workers"));
    lab.put(&group("MachineSet", "history", &old));
    eventually("the provider refuses an edit", || {
        lab.kubectl("apply --server-side --force-conflicts --dry-run=server -f -", &[template(&old, 4)])
            .stderr
            .contains("provider refuses")
    });

    assert_eq!(lab.apply(&pool("workers", 4)), ROTATION);
    let new = template_of(&lab.get("machinedeployments/workers"));
    assert!(new != old && new.starts_with("workers-") && new.len() == 18);
    assert!(lab.apply_later(&pool("workers", 4)).is_empty());
    assert_eq!(template_of(&lab.get("machinesets/history")), old);

    lab.delete("machinesets/history");
    assert!(lab.apply(&pool("workers", 4)).is_empty(), "the grace period comes first");
    assert_eq!(lab.apply_later(&pool("workers", 4)), ["collect KubevirtMachineTemplate"]);
    assert_eq!(lab.names(TEMPLATES), [new]);
}

fn a_pool_does_not_claim_another_by_prefix(plane: &Plane) {
    let lab = node_groups(plane);
    lab.apply(&[template("gpu-large", 8)]);
    lab.put(&template("gpu-0123456789", 8));
    let others = lab.names(TEMPLATES);
    lab.apply(&pool("gpu", 2));
    lab.apply(&pool("gpu", 4));
    assert_eq!(lab.apply_later(&pool("gpu", 4)), ["collect KubevirtMachineTemplate"]);
    assert!(others.iter().all(|name| lab.names(TEMPLATES).contains(name)));
}

fn releases_do_not_claim_each_others_templates(plane: &Plane) {
    let lab = node_groups(plane);
    lab.try_apply("--owner one", &pool("one-md", 2)).exits(0);
    lab.try_apply("--owner two", &[template("two-md", 2)]).exits(0);
    for now in ["2040-01-01T00:00:00Z", "2041-01-01T00:00:00Z"] {
        lab.try_apply(&format!("--yes --owner one --prune --now {now}"), &pool("one-md", 4)).exits(0);
    }
    assert_eq!(lab.names(TEMPLATES).iter().map(|name| &name[..6]).collect::<Vec<_>>(), ["one-md", "two-md"]);
    lab.try_apply("--owner two", &pool("one-md", 8)).exits(1).says("belongs to the owner `one`");
}

fn the_autoscalers_replicas_stay(plane: &Plane) {
    let lab = node_groups(plane);
    lab.apply(&pool("workers", 2));
    lab.patch("machinedeployments/workers/scale", json!({"spec": {"replicas": 7}}));
    assert_eq!(lab.apply(&pool("workers", 4)), ROTATION);
    assert_eq!(lab.get("machinedeployments/workers")["spec"]["replicas"], 7);
}

fn a_long_name_still_fits(plane: &Plane) {
    let lab = node_groups(plane);
    let stem = "n".repeat(250);
    lab.apply(&[template(&format!("{stem}-a"), 2), template(&format!("{stem}-b"), 2)]);
    assert_eq!(lab.names(TEMPLATES).iter().map(String::len).collect::<Vec<_>>(), [63, 63]);
}

fn metadata_is_patched_in_place(plane: &Plane) {
    let lab = Lab::on(plane, &example_rules("metadata-in-place"));
    let [template, user] = pool("workers", 2);
    lab.apply(&[template.clone(), user.clone()]);
    let before = lab.get("machinedeployments/workers");
    let labelled = merged(&template, json!({"metadata": {"labels": {"team": "a"}, "annotations": {"note": "b"}}}));
    assert_eq!(lab.apply(&[labelled, user.clone()]), ["patch KubevirtMachineTemplate"]);
    assert_eq!(lab.list(TEMPLATES)[0]["metadata"]["labels"]["team"], "a");
    assert_eq!(lab.apply(&[template, user]), ["patch KubevirtMachineTemplate"]);
    assert!(lab.list(TEMPLATES)[0]["metadata"]["labels"]["team"].is_null());
    assert_eq!(lab.get("machinedeployments/workers"), before);
}

fn a_removed_field_rotates(plane: &Plane) {
    let lab = node_groups(plane);
    let [mut template, user] = pool("workers", 2);
    // Adopted from kubectl, so no hash says what it was made from.
    lab.kubectl("apply -f -", &[template.clone(), user.clone()]).exits(0);
    assert!(lab.apply(&[template.clone(), user.clone()]).is_empty());
    template
        .pointer_mut("/spec/template/spec/virtualMachineTemplate/spec/template/spec")
        .unwrap()
        .as_object_mut()
        .unwrap()
        .remove("hostname");
    assert_eq!(lab.apply(&[template, user]), ROTATION);
}

#[test]
fn a_new_server_default_rolls_nothing() {
    let lab = Lab::new(
        "kind defaults.example/Shape { used by nothing }\nrule shapes for defaults.example/Shape { rotate on spec change }",
    );
    let crd = |size| {
        crate::objects::crd(
            "defaults.example/v1/Shape",
            Some(
                json!({"type": "object", "properties": {"spec": {"type": "object", "properties": {"size": size, "name": {"type": "string"}}}}}),
            ),
        )
    };
    let shape = [
        json!({"apiVersion": "defaults.example/v1", "kind": "Shape", "metadata": {"name": "a"}, "spec": {"name": "a"}}),
    ];
    lab.plane.define(&[crd(json!({"type": "integer"}))]);
    assert_eq!(lab.apply(&shape), ["create Shape"]);
    lab.plane.define(&[crd(json!({"type": "integer", "default": 3}))]);
    eventually("the default shows", || {
        lab.plane.get("/apis/defaults.example/v1/shapes").unwrap()["items"][0]["spec"]["size"] == 3
    });
    assert!(lab.apply(&shape).is_empty());
}

fn a_failed_repoint_keeps_the_old_template(plane: &Plane) {
    let lab =
        Lab::on(plane, &example_rules("upgrade-node-group").replace("spec change", "spec change\n  collect after 0s"));
    lab.apply(&pool("workers", 2));
    let old = lab.names(TEMPLATES).remove(0);
    lab.proxy.inject(|exchange| {
        if exchange.is_write() && exchange.path.contains("machinedeployments") { Fault::Fail(403) } else { Fault::None }
    });
    let steps = lab.try_apply("--yes --skip-dry-run", &[template("workers", 4)]).exits(1).json()["steps"].clone();
    assert_eq!(
        steps.as_array().unwrap().iter().map(|step| &step["result"]).collect::<Vec<_>>(),
        ["done", "failed", "not-tried"]
    );
    assert!(lab.names(TEMPLATES).contains(&old));
    lab.proxy.inject(|_| Fault::None);
    assert_eq!(lab.apply(&[template("workers", 4)]), ["repoint MachineDeployment", "collect KubevirtMachineTemplate"]);
}

fn only_a_spec_change_recreates_a_cron(plane: &Plane) {
    let lab = Lab::on(plane, &example_rules("recreate-import-cron"));
    lab.apply(&[cron("@daily")]);
    let first = lab.uid("dataimportcrons/images");
    lab.patch("dataimportcrons/images", json!({"metadata": {"labels": {"theirs": "yes"}}}));
    assert_eq!(
        lab.apply(&[merged(&cron("@daily"), json!({"metadata": {"labels": {"ours": "yes"}}}))]),
        ["patch DataImportCron"]
    );
    assert_eq!(lab.uid("dataimportcrons/images"), first);

    lab.try_apply("", &[cron("@hourly")]).exits(2).says("pass `--yes`");
    assert_eq!(lab.apply(&[cron("@hourly")]), ["recreate DataImportCron"]);
    assert_ne!(lab.uid("dataimportcrons/images"), first);
    assert!(lab.apply(&[cron("@hourly")]).is_empty());
    assert_eq!(lab.get("dataimportcrons/images")["metadata"]["labels"], json!({"theirs": "yes"}));
}

fn nothing_is_written_to_a_terminating_cron(plane: &Plane) {
    let lab = Lab::on(plane, &example_rules("recreate-import-cron"));
    lab.apply(&[cron("@daily")]);
    lab.patch("dataimportcrons/images", json!({"metadata": {"finalizers": ["example.com/hold"]}}));
    lab.try_apply("--yes --timeout 1s", &[cron("@hourly")]).exits(2).says("example.com/hold");
    let since = Instant::now();
    std::thread::scope(|scope| {
        let waiting = scope.spawn(|| lab.apply(&[cron("@hourly")]));
        std::thread::sleep(Duration::from_secs(2));
        assert_eq!(lab.proxy.writes_since(since), [""; 0]);
        lab.patch("dataimportcrons/images", json!({"metadata": {"finalizers": null}}));
        assert_eq!(waiting.join().unwrap(), ["create DataImportCron"]);
    });
    assert_eq!(lab.get("dataimportcrons/images")["spec"]["schedule"], "@hourly");
}
