//! What kmolt says that kubectl and Helm will do, against what they do on a real server.

use serde_json::{Value, json};

use super::repository::{Repository, config_map, listed};
use crate::lab::Lab;
use crate::objects::{deployment, job};
use crate::support::{crd, merged, stream};

fn annotated(object: &Value, key: &str, value: &str) -> Value {
    merged(object, json!({"metadata": {"annotations": {key: value}}}))
}

#[test]
fn helm_deletes_replaces_and_leaves_what_the_plan_says() {
    for helm in ["helm3", "helm"] {
        let lab = Lab::new("");
        let repository =
            Repository::new(&format!("targets:\n  app: {{helm: {{chart: chart}}, namespace: {}}}\n", lab.namespace));
        let definition = crd(&format!("{}.example/v1/Thing", lab.namespace), None);
        let write = |templates: &[Value], definition: &Value| {
            for folder in [&lab.folder, &repository.folder] {
                folder.write("chart/Chart.yaml", "apiVersion: v2\nname: app\nversion: 1.0.0\n");
                folder.write(
                    "chart/templates/all.yaml",
                    templates
                        .iter()
                        .map(|object| format!("---\n{}", serde_yaml::to_string(object).unwrap()))
                        .collect::<String>(),
                );
                folder.write("chart/crds/thing.yaml", stream(std::slice::from_ref(definition)));
            }
        };
        let hook = |name, events, level| {
            annotated(
                &merged(&config_map(name, json!({"level": level})), json!({"immutable": true})),
                "helm.sh/hook",
                events,
            )
        };
        let kept = annotated(&config_map("kept", json!({})), "helm.sh/resource-policy", "keep");
        let hooks = |level| [hook("each", "pre-install,pre-upgrade", level), hook("once", "pre-install", level)];
        write(
            &[&hooks("1")[..], &[hook("left", "pre-install", "1"), kept, config_map("gone", json!({}))]].concat(),
            &definition,
        );
        repository.commit();
        lab.folder.tool(helm, "install app chart", "").exits(0);
        let uid = lab.uid("configmaps/each");

        write(&hooks("2"), &merged(&definition, json!({"spec": {"names": {"shortNames": ["th"]}}})));
        let report = repository.kmolt("plan --since HEAD -o json").exits(0).json();
        lab.folder.tool(helm, "upgrade app chart", "").exits(0);

        let short =
            |key, field| listed(&report, key, field).join(", ").replace(&format!("ConfigMap {}/", lab.namespace), "");
        assert_eq!(short("steps", "action"), "recreate each, prune gone");
        assert_eq!(short("removed", "outcome"), "deleted gone, kept kept, kept left");
        assert_eq!(report["findings"].as_array().unwrap().len(), 2, "the CRD and the install hook are not applied");
        assert_eq!(lab.names("configmaps"), ["each", "kept", "left", "once"]);
        assert_ne!(lab.uid("configmaps/each"), uid);
        assert_eq!(lab.get("configmaps/once")["data"]["level"], "1");
        let stored = lab.kubectl(&format!("get crd things.{}.example -o json", lab.namespace), &[]).exits(0).json();
        assert!(stored["spec"]["names"]["shortNames"].is_null());
    }
}

#[test]
fn kubectls_client_side_apply_takes_and_refuses_what_the_plan_says() {
    let recreating = merged(&deployment(), json!({"spec": {"strategy": {"type": "Recreate"}}}));
    let large = |bytes| config_map("large", json!({"text": "a".repeat(bytes)}));
    let forced = |image| annotated(&job(image), "kustomize.toolkit.fluxcd.io/force", "enabled");
    for (before, after, status) in [
        (deployment(), recreating, 0),
        (large(1), large(261_000), 0),
        (large(1), large(262_100), 1),
        (forced("a:1"), forced("a:2"), 1),
    ] {
        let lab = Lab::new("");
        lab.folder.write("before.yaml", before.to_string());
        lab.kubectl("apply -f -", &[before]).exits(0);
        lab.folder.piped("plan --deployer kubectl --live before.yaml -", after.to_string()).exits(status);
        lab.folder.piped("plan --deployer kubectl --cluster -", after.to_string()).exits(status);
        lab.kubectl("apply -f -", &[after]).exits(status);
    }
}
