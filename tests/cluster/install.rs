//! `install`, the rights that it derives, the webhook, and `uninstall`.

use serde_json::{Value, json};

use crate::lab::{Lab, prepared};
use crate::objects::{
    CONFIG_RULES, bundle, claim, config, config_of, crds, cron, deployment, example_rules, job, owned_by, stateful_set,
};
use crate::support::plane::{Plane, free_port};
use crate::support::{documents, eventually, merged, text};
use crate::{bundles, reactions};

/// Applies the export, and gives the Deployment's own arguments with its rules and its token.
pub fn install_exported(lab: &Lab<'_>, flags: &str) -> String {
    lab.folder.kmolt("schemas pull schemas.json").exits(0);
    let exported = documents(
        &lab.folder.kmolt(&format!("install --export -r rules.molt --schemas schemas.json {flags}")).exits(0).stdout,
    );
    let applied = lab.kubectl(
        "apply --server-side --force-conflicts --warnings-as-errors -n kmolt-system -f -",
        &exported.iter().filter(|object| object["metadata"]["namespace"] != lab.namespace).cloned().collect::<Vec<_>>(),
    );
    applied.exits(0);
    for object in exported.iter().filter(|object| object["metadata"]["namespace"] == lab.namespace) {
        lab.put(object);
    }
    let of_kind = |kind: &str| exported.iter().find(|object| object["kind"] == kind).unwrap();
    for (name, rules) in of_kind("ConfigMap")["data"].as_object().unwrap().iter() {
        lab.folder.write(&format!("mounted/{name}"), text(rules));
    }
    lab.act_as("kmolt-system", "kmolt");
    let container = &of_kind("Deployment")["spec"]["template"]["spec"]["containers"][0];
    let arguments: Vec<String> = container["args"].as_array().unwrap().iter().map(text).collect();
    arguments.join(" ").replace(&text(&container["volumeMounts"][0]["mountPath"]), "mounted") + " --kubeconfig proxied"
}

pub fn assert_nothing_forbidden(lab: &Lab<'_>) {
    assert_eq!(
        lab.proxy
            .exchanges()
            .iter()
            .filter(|exchange| exchange.code == 403)
            .map(|exchange| &exchange.path)
            .collect::<Vec<_>>(),
        [""; 0]
    );
}

#[test]
fn all_five_scenarios_pass_with_the_exported_rights_and_no_more() {
    let plane = prepared(&crds());
    let lab = Lab::on(&plane, &(reactions::scenario_5_rules() + "import \"./more/rules.molt\"\n"));
    lab.folder.write("more/rules.molt", bundles::scenario_rules() + &example_rules("replica-status"));
    let arguments = install_exported(&lab, &format!("--bundles {}", lab.namespace));
    let evaluator = lab.start(&arguments);
    evaluator.await_log("leading");
    bundles::play_scenarios_1_to_3(&lab);
    reactions::play_scenario_4(&lab);
    reactions::play_scenario_5(&lab, || ());
    assert_nothing_forbidden(&lab);
    eventually("its own Pods meet the restricted level", || {
        plane.get("/api/v1/namespaces/kmolt-system/pods").unwrap()["items"].as_array().unwrap().len() == 2
    });

    let refused = [
        "get secrets -A",
        "list configmaps -A",
        "patch configmaps/other",
        "delete nodes",
        "create pods",
        "list pods -A",
        "delete jobs",
        "create jobs -n default",
        "delete machines",
        "patch machinesets",
        "patch k0scontrolplanes/main --subresource scale",
        "delete machinedeployments",
        "delete dataimportcrons",
        "list secrets",
        "impersonate serviceaccounts -n default",
        "impersonate users",
        "create clusterroles",
        "patch crd",
        "list leases -A",
        "delete persistentvolumeclaims",
    ];
    for request in refused {
        assert_eq!(
            lab.kubectl(&format!("auth can-i {request} --as system:serviceaccount:kmolt-system:kmolt"), &[])
                .stdout
                .trim(),
            "no",
            "{request}"
        );
    }
}

#[test]
fn the_webhook_rolls_a_sources_user_once_and_fails_open() {
    let plane = Plane::start().and_controllers();
    let port = free_port();
    let lab = Lab::on(&plane, CONFIG_RULES);
    let arguments = install_exported(&lab, "--webhook") + &format!(" --webhook-listen 127.0.0.1:{port}");
    // No Pod runs here, so the Service is swapped for the process.
    let configuration = "/apis/admissionregistration.k8s.io/v1/mutatingwebhookconfigurations/kmolt-webhook";
    let secret = "/api/v1/namespaces/kmolt-system/secrets/kmolt-webhook";
    let address = json!([{"op": "replace", "path": "/webhooks/0/clientConfig", "value": {"url": format!("https://127.0.0.1:{port}/mutate")}}]);
    assert_eq!(plane.send("PATCH", configuration, "json-patch+json", &address).code, 200);
    let evaluator = lab.start(&arguments);
    lab.kubectl("apply -f -", &[reactions::source("info")]).exits(0);
    let is_in_force =
        || config_of(&lab.kubectl("apply --dry-run=server -o json -f -", &[deployment()]).json()) != "settings";
    eventually("the webhook is in force", is_in_force);

    let objects = [reactions::source("debug"), deployment()];
    lab.kubectl("apply -f -", &objects).exits(0);
    eventually("there is a ReplicaSet", || !lab.list("replicasets").is_empty());
    lab.assert_at_rest();
    assert_eq!(lab.list("replicasets").len(), 1);
    assert_eq!(lab.kubectl("diff -f -", &objects).exits(0).stdout, "");
    assert_nothing_forbidden(&lab);

    drop(evaluator);
    lab.kubectl("apply -f -", &objects).exits(0);
    assert_eq!(config_of(&lab.get("deployments/web")), "settings");

    let certificate = || plane.get(secret).unwrap()["data"]["tls.crt"].clone();
    let first = certificate();
    drop(lab.start(&arguments));
    assert_eq!(certificate(), first, "replicas share it");
    plane.send(
        "PATCH",
        secret,
        "merge-patch+json",
        &json!({"metadata": {"annotations": {"kmolt.dev/renew-at": "2020-01-01T00:00:00Z"}}}),
    );
    let _evaluator = lab.start(&arguments);
    assert_ne!(certificate(), first, "it is renewed");
    eventually("the new one is trusted", is_in_force);
}

#[test]
fn install_upgrade_and_uninstall_leave_nothing_behind() {
    let plane = Plane::start().and_controllers();
    // These would refuse every object of kmolt's own, were those not exempt.
    let strict = "rule strict for apps/Deployment, ConfigMap, Namespace, rbac.authorization.k8s.io/* {\n  require metadata.labels.approved\n  immutable metadata.labels\n}\n";
    let lab = Lab::on(&plane, &format!("{strict}{CONFIG_RULES}"));
    lab.put(&config("mine"));
    let inventory = || {
        lab.kubectl("get -A -o name namespaces,crds,clusterroles,clusterrolebindings,roles,rolebindings,validatingadmissionpolicies,validatingadmissionpolicybindings,mutatingwebhookconfigurations", &[]).exits(0).stdout
    };
    let before = inventory();
    lab.folder
        .kmolt(&format!("install -r rules.molt --webhook --bundles {}", lab.namespace))
        .exits(0)
        .says("strict: `require metadata.labels.approved`: at admission");
    eventually("the policy is in force", || lab.kubectl("create configmap other --dry-run=server", &[]).code == 1);
    lab.folder
        .kmolt(&format!("install -r rules.molt --webhook --bundles {}", lab.namespace))
        .exits(0)
        .says("No changes");

    lab.folder.write("rules.molt", strict.to_owned() + "rule hosts for Node { require spec }");
    lab.folder.kmolt("install -r rules.molt --bundles default --image kmolt:next").exits(0);
    assert!(
        !inventory().contains("kmolt-config")
            && !inventory().contains("kmolt-webhook")
            && inventory().contains("kmolt-hosts")
    );

    lab.folder.kmolt("uninstall").exits(2).says("--yes");
    lab.folder.kmolt("uninstall --yes").exits(0);
    eventually("everything has gone", || inventory() == before);
    assert_eq!(lab.names("configmaps"), ["settings"]);

    lab.folder.kmolt("install -r rules.molt --audit").exits(0);
    let mine: Value =
        json!({"apiVersion": "v1", "kind": "Secret", "metadata": {"name": "mine", "namespace": "kmolt-system"}});
    lab.put(&mine);
    lab.put(&bundle(&[]));
    eventually("an audit only warns", || {
        Some(lab.kubectl("create configmap other --dry-run=server", &[]))
            .is_some_and(|output| output.code == 0 && output.stderr.contains("Warning"))
    });
    lab.folder.kmolt("uninstall --yes").exits(0).says("would delete 1 Bundle").says("holds Secret kmolt-system/mine");
}

#[test]
fn with_the_exported_rights_nothing_is_lost_and_no_namespace_is_stuck() {
    let plane = prepared(&crds());
    let lab =
        Lab::on(&plane, r#"rule sweep for batch/Job in "NAMESPACE" { when self.label("old") == "yes" { delete } }"#);
    let arguments = install_exported(&lab, &format!("--bundles {}", lab.namespace));
    let top = lab.put(&merged(&job("a"), json!({"spec": {"suspend": true}})));
    let middle = lab.put(&owned_by(&cron("0"), &top));
    let set = lab.put(&owned_by(&merged(&stateful_set("1Gi"), json!({"spec": {"replicas": 0}})), &middle));
    lab.put(&owned_by(&claim("ReadWriteOnce"), &set));
    lab.patch("jobs/migrate", json!({"metadata": {"labels": {"old": "yes"}}}));
    let evaluator = lab.start(&arguments);
    evaluator.await_log("which holds data");
    assert_nothing_forbidden(&lab);

    lab.account("deployer", json!([{"apiGroups": [""], "resources": ["configmaps"], "verbs": ["*"]}]));
    lab.put(&merged(&bundle(&[config("a")]), json!({"spec": {"deletionPolicy": "Delete"}})));
    eventually("the Bundle is deployed", || lab.get("bundles/app")["status"]["phase"] == "Deployed");
    lab.patch("bundles/app", json!({"metadata": {"annotations": {"kmolt.dev/paused": "true"}}}));
    lab.kubectl(&format!("delete namespace {} --timeout=90s", lab.namespace), &[]).exits(0);
}

#[test]
fn uninstall_goes_through_the_deletion_gate() {
    let plane = Plane::start().and_controllers();
    let lab = Lab::on(&plane, CONFIG_RULES);
    lab.folder.kmolt("install -r rules.molt").exits(0);
    let role = lab.kubectl("get clusterrole kmolt -o json", &[]).json();
    lab.kubectl(
        "create -f -",
        &[merged(&role, json!({"metadata": {"name": "mine", "uid": null, "resourceVersion": null}}))],
    )
    .exits(0);
    lab.kubectl("annotate -n kmolt-system deployment/kmolt helm.sh/resource-policy=keep", &[]).exits(0);
    lab.folder
        .kmolt("uninstall --yes")
        .exits(0)
        .says("ClusterRole mine stays")
        .says("Deployment kmolt-system/kmolt stays")
        .says("Namespace kmolt-system stays");
    lab.kubectl("get -n kmolt-system clusterrole/mine configmap/kmolt-rules serviceaccount/kmolt", &[]).exits(0);
    lab.kubectl("get clusterrolebinding/kmolt", &[]).exits(1);
}
