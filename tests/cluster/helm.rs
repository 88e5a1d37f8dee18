//! What Helm 3 and Helm 4 give a post-renderer: no namespace, and hooks or none.

use serde_json::{Value, json};

use crate::deployers::write_chart;
use crate::lab::Lab;
use crate::objects::{config, config_of, deployment};
use crate::support::{KMOLT, Output, documents, in_repository, merged};

const HELMS: [&str; 2] = ["helm3", "helm"];

/// Runs `helm` with kmolt as its post-renderer.
pub fn through_kmolt(lab: &Lab<'_>, helm: &str, line: &str) -> Output {
    let renderer = if helm == "helm3" {
        format!("--post-renderer {KMOLT} --post-renderer-args render")
    } else {
        if !lab.folder.tool(helm, "plugin list", "").stdout.contains("kmolt") {
            lab.folder.tool(helm, &format!("plugin install {}", in_repository("packaging/helm-plugin")), "").exits(0);
        }
        "--post-renderer kmolt".into()
    };
    let (command, flags) = line.split_once(" chart").unwrap();
    lab.folder.tool(helm, &format!("{command} chart {renderer} --post-renderer-args=--rules=rules.molt {flags}"), "")
}

fn hook(object: &Value, events: &str) -> Value {
    merged(object, json!({"metadata": {"annotations": {"helm.sh/hook": events}}}))
}

#[test]
fn a_rule_for_one_namespace_fails_the_release_until_the_namespace_is_passed() {
    for helm in HELMS {
        let lab = Lab::new("rule settings for ConfigMap in \"NAMESPACE\" { rotate on data change }");
        write_chart(&lab, &[config("info"), deployment()]);
        let namespace = &lab.namespace;
        through_kmolt(&lab, helm, &format!("install web chart -n {namespace}")).exits(1);
        assert!(lab.names("configmaps").is_empty());
        through_kmolt(&lab, helm, &format!("install web chart --post-renderer-args=--namespace={namespace}")).exits(0);
        assert_eq!(lab.names("configmaps"), [config_of(&lab.get("deployments/web"))]);
        assert_ne!(lab.names("configmaps"), ["settings"]);
    }
}

#[test]
fn only_helm_4_renames_in_hooks_and_helm_template_shows_what_helm_3_would_miss() {
    let lab = Lab::new("rule settings for ConfigMap { rotate on data change }");
    let migration = hook(&merged(&deployment(), json!({"metadata": {"name": "migrate"}})), "post-upgrade");
    write_chart(&lab, &[config("info"), migration]);
    for (helm, is_renamed) in [("helm3", false), ("helm", true)] {
        let printed = documents(&through_kmolt(&lab, helm, "template web chart").exits(0).stdout);
        let migration = printed.iter().find(|object| object["kind"] == "Deployment").unwrap();
        assert_eq!(config_of(migration) != "settings", is_renamed, "{helm}");
    }
    let template = lab.folder.tool("helm3", "template web chart", "").exits(0).stdout;
    lab.folder.piped("render -r rules.molt", template).exits(0).says("Helm 3 does not post-render hooks");
}

#[test]
fn an_object_that_is_a_hook_and_a_resource_is_installed_by_helm_4() {
    let lab = Lab::new("rule settings for ConfigMap { rotate on data change }");
    let early = merged(
        &hook(&config("info"), "pre-install"),
        json!({"metadata": {"annotations": {"helm.sh/hook-delete-policy": "hook-succeeded"}}}),
    );
    write_chart(&lab, &[early, config("info"), deployment()]);
    through_kmolt(&lab, "helm", "install web chart").exits(0);
    assert_eq!(lab.names("configmaps"), [config_of(&lab.get("deployments/web"))]);
    assert_ne!(lab.names("configmaps"), ["settings"]);
}
