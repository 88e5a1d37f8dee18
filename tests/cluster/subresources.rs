//! No subresource, and no delete, gets round a check.

use serde_json::{Value, json};

use crate::lab::Lab;
use crate::objects::{deployment, pod_template, stateful_set};
use crate::support::plane::Plane;
use crate::support::{documents, eventually, in_repository, merged, read};

fn plane_with_databases() -> Plane {
    let plane = Plane::start();
    plane.define(&documents(&read(in_repository("tests/fixtures/database-crd.yaml"))));
    plane.and_controllers()
}

fn database(size: &str) -> Value {
    let tablespace = |name: &str| json!({"name": name, "storage": {"size": "1Gi"}});
    json!({"apiVersion": "postgresql.cnpg.io/v1", "kind": "Cluster", "metadata": {"name": "main", "labels": {"tier": "prod"}},
"spec": {"instances": 3, "storage": {"size": size}, "walStorage": {"size": "1Gi"}, "tablespaces": [tablespace("a"), tablespace("b")]}})
}

#[test]
fn a_subresource_is_judged_on_the_field_that_it_changes() {
    let plane = plane_with_databases();
    let rules = r#"rule spare for apps/Deployment named "web" { assert self.spec.replicas >= 2 else deny "${self.metadata.name} would have ${self.spec.replicas}" }
rule capped for apps/Deployment, apps/StatefulSet labelled "tier=small" {
  let cap = int(self.annotation("cap"))
  assert self.spec.replicas <= cap else deny "at most ${cap}"
}
waive capped for apps/Deployment named "exempt" because "it is special"
rule databases for postgresql.cnpg.io/Cluster {
  grow only spec.instances
  immutable status.systemId once set
  assert oldSelf.?status.?phase.orValue("") != "Frozen" else deny "it is frozen"
}
rule pods for Pod named "lone" {
  immutable metadata.labels.app
  assert !has(self.spec.ephemeralContainers) else deny "no debugging"
  grow only spec.containers[by name].resources.requests
  undeletable
}"#;
    let lab = Lab::on(&plane, rules);
    let small = |name: &str| {
        merged(
            &deployment(),
            json!({"metadata": {"name": name, "labels": {"tier": "small"}, "annotations": {"cap": "3"}}, "spec": {"replicas": 2}}),
        )
    };
    for name in ["web", "exempt"] {
        lab.put(&small(name));
    }
    lab.put(&merged(&deployment(), json!({"metadata": {"name": "free"}})));
    lab.put(&database("1Gi"));
    let mut pod =
        merged(&pod_template("web:1"), json!({"apiVersion": "v1", "kind": "Pod", "metadata": {"name": "lone"}}));
    pod["spec"]["containers"][0]["resources"] = json!({"requests": {"cpu": "200m"}});
    lab.put(&pod);
    lab.install_policies("");
    let kubectl = |line: &str| lab.kubectl(line, &[]);

    kubectl("scale deployment/web --replicas 0").exits(1).says("web would have 0");
    kubectl("scale deployment/web --replicas 4").exits(1).says("at most 3");
    kubectl("scale deployment/web --replicas 3").exits(0);
    kubectl("scale deployment/exempt deployment/free --replicas 4").exits(0);
    kubectl("scale clusters.postgresql.cnpg.io/main --replicas 2")
        .exits(1)
        .says("`spec.instances` may only grow, and goes from 3 to 2");
    kubectl("scale clusters.postgresql.cnpg.io/main --replicas 5").exits(0);

    let status = |patch: Value| {
        kubectl(&format!(
            "patch clusters.postgresql.cnpg.io/main --subresource status --type merge -p {}",
            json!({"status": patch})
        ))
    };
    status(json!({"systemId": "1", "phase": "Frozen"})).exits(0);
    status(json!({"systemId": "2"})).exits(1).says("may not change");
    kubectl("label clusters.postgresql.cnpg.io/main team=a").exits(1).says("it is frozen");
    status(json!({"phase": "Ready"})).exits(0);
    kubectl("label clusters.postgresql.cnpg.io/main team=a").exits(0);

    let patch = |subresource: &str, patch: Value| {
        plane.send("PATCH", &lab.path(&format!("pods/lone/{subresource}")), "strategic-merge-patch+json", &patch).code
    };
    let cpu =
        |amount: &str| json!({"spec": {"containers": [{"name": "main", "resources": {"requests": {"cpu": amount}}}]}});
    assert_eq!(patch("status", json!({"metadata": {"labels": {"app": "other"}}})), 403);
    assert_eq!(patch("status", json!({"status": {"message": "fine"}})), 200);
    assert_eq!(
        patch("ephemeralcontainers", json!({"spec": {"ephemeralContainers": [{"name": "debug", "image": "sh"}]}})),
        403
    );
    let resized = [patch("resize", cpu("100m")), patch("resize", cpu("1"))];
    assert_eq!(resized, if plane.version().as_str() >= "1.33" { [403, 200] } else { [404, 404] });
    let evict = || {
        plane
            .send(
                "POST",
                &lab.path("pods/lone/eviction"),
                "json",
                &json!({"apiVersion": "policy/v1", "kind": "Eviction", "metadata": {"name": "lone"}}),
            )
            .code
    };
    assert_eq!(evict(), 403);
    kubectl("annotate pod/lone kmolt.dev/allow-delete=true").exits(0);
    eventually("the Pod can be evicted", || evict() == 201);
    plane.assert_policies_type_check();
}

#[test]
fn the_overview_and_the_packs_hold_at_admission() {
    let plane = plane_with_databases();
    let overview = read(in_repository("tests/fixtures/overview.molt"))
        .replace("in \"shop\"", "in \"NAMESPACE\"")
        .replace("2027-03-01", "2999-03-01");
    let lab = Lab::on(&plane, &overview);
    let job =
        json!({"spec": {"template": merged(&pod_template("job:1"), json!({"spec": {"restartPolicy": "Never"}}))}});
    let cron = json!({"apiVersion": "batch/v1", "kind": "CronJob", "metadata": {"name": "web"}, "spec": {"schedule": "0 0 1 1 *", "jobTemplate": job}});
    for object in [cron, deployment(), merged(&deployment(), json!({"metadata": {"name": "legacy"}})), database("10Gi")]
    {
        lab.put(&object);
    }
    lab.install_policies("").says("lasts at admission until you install again after 2999-03-01");
    let kubectl = |line: &str| lab.kubectl(line, &[]);

    kubectl("set serviceaccount deployment/web other")
        .exits(1)
        .says("`spec.template.spec.serviceAccountName` may not change");
    kubectl("set serviceaccount cronjob/web other")
        .exits(1)
        .says("`spec.jobTemplate.spec.template.spec.serviceAccountName` may not change");
    assert_eq!(kubectl("set serviceaccount deployment/legacy other").exits(0).stderr, "");
    kubectl("set image deployment/web main=web:2").exits(0).says("@sha256:");

    let patch = |spec: Value| {
        kubectl(&format!("patch clusters.postgresql.cnpg.io/main --type merge -p {}", json!({"spec": spec})))
    };
    let tablespace = |name: &str, size: &str| json!({"name": name, "storage": {"size": size}});
    patch(json!({"storage": {"size": "9Gi"}}))
        .exits(1)
        .says(r#"`spec.storage.size` may only grow, and goes from "10Gi" to "9Gi""#);
    patch(json!({"tablespaces": [tablespace("b", "2Gi"), tablespace("a", "1024Mi")]})).exits(0);
    patch(json!({"tablespaces": [tablespace("b", "2Gi")]}))
        .exits(1)
        .says(r#"`spec.tablespaces[name="a"].storage.size` may not be removed, and was "1024Mi""#);
    patch(json!({"walStorage": null})).exits(1).says("`spec.walStorage` may not be removed");
    lab.kubectl("replace --force -f -", &[database("1Gi")]).exits(1).says("it may not be deleted");
    kubectl(
        "delete --raw /apis/postgresql.cnpg.io/v1/namespaces/NAMESPACE/clusters"
            .replace("NAMESPACE", &lab.namespace)
            .as_str(),
    )
    .exits(1)
    .says("it may not be deleted");
    kubectl("annotate clusters.postgresql.cnpg.io/main kmolt.dev/allow-delete=true").exits(0);
    kubectl("delete clusters.postgresql.cnpg.io/main").exits(0);
    plane.assert_policies_type_check();

    lab.folder.write("rules.molt", "import \"std/safe-changes\"\nimport \"std/workloads\"");
    let notes = lab.install_policies("--param requiredRequests=[] --param requiredLimits=[]").stdout;
    let has_semver = plane.version() == "1.34";
    let left_out = if has_semver { 1 } else { 3 };
    assert_eq!(notes.lines().filter(|line| line.contains("NOT enforced")).count(), left_out, "{notes}");
    kubectl("set image deployment/web main=web:latest").exits(1).says("the image of main is not pinned");
    kubectl("set image deployment/web main=web:3").exits(0);
    kubectl("scale deployment/web --replicas 2").exits(0);
    kubectl("scale deployment/web --replicas 1").exits(0).says("1 of at least 2 replicas");
    lab.put(&stateful_set("1Gi"));
    let label =
        |version: &str| kubectl(&format!("label --overwrite statefulset/db app.kubernetes.io/version={version}"));
    assert_eq!(label("v1.5.0-r9").exits(0).stderr, "");
    if has_semver {
        label("1.4").exits(1).says("goes back from v1.5.0 to 1.4");
        label("1.8").exits(0).says("further than maxMinorSteps");
    }
    let retention = json!({"spec": {"persistentVolumeClaimRetentionPolicy": {"whenScaled": "Delete"}}});
    kubectl(&format!("patch statefulset/db -p {retention}")).exits(1).says("lets its claims be deleted");
    kubectl(&format!("label namespace {} pod-security.kubernetes.io/enforce=baseline", lab.namespace)).exits(0);
    kubectl(&format!("label --overwrite namespace {} pod-security.kubernetes.io/enforce=privileged", lab.namespace))
        .exits(1)
        .says("may not be lowered");
    kubectl(&format!("label namespace {} pod-security.kubernetes.io/enforce-", lab.namespace))
        .exits(1)
        .says("may not be removed");
    kubectl(&format!("delete namespace {}", lab.namespace)).exits(1).says("it may not be deleted");
    kubectl("delete crd clusters.postgresql.cnpg.io").exits(1).says("it may not be deleted");
    plane.assert_policies_type_check();
    assert!(notes.contains("evicting `apps/Deployment` is judged from a cache"), "{notes}");
    lab.folder.kmolt("uninstall --yes").exits(0).says("restart it before");
}
