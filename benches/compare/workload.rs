//! Generated applications, and the same four checks for each tool.

use serde_json::{Value, json};

use crate::support::{Folder, merged};

pub const CHECKS: &str = r#"rule ready for apps/Deployment {
  require metadata.labels.team
  require spec.template.spec.containers[*].resources.limits.memory
  assert self.spec.replicas > 1 else deny "one replica"
  assert self.spec.template.spec.containers.all(c, !c.image.endsWith(":latest")) else deny "floating tag"
}"#;

const ROTATE: &str = "rule config for ConfigMap { rotate on data, binaryData change }";

const REGO: &str = r#"package main
pods := input.spec.template.spec if input.kind == "Deployment"
deny contains concat(" ", [input.metadata.name, "has no team"]) if { pods; not input.metadata.labels.team }
deny contains concat(" ", [input.metadata.name, "has no limit"]) if { box := pods.containers[_]; not box.resources.limits.memory }
deny contains concat(" ", [input.metadata.name, "has one replica"]) if { pods; input.spec.replicas <= 1 }
deny contains concat(" ", [input.metadata.name, "has a floating tag"]) if endswith(pods.containers[_].image, ":latest")
"#;

pub const HAND_WRITTEN: [&str; 4] = [
    "has(object.metadata.labels) && 'team' in object.metadata.labels",
    "object.spec.template.spec.containers.all(c, has(c.resources.limits) && 'memory' in c.resources.limits)",
    "object.spec.replicas > 1",
    "object.spec.template.spec.containers.all(c, !c.image.endsWith(':latest'))",
];

/// A ConfigMap, a Deployment and a Service. One Deployment in ten fails one check.
pub fn application(index: usize) -> [Value; 3] {
    let name = format!("shop-{index:06}");
    let flaw = (index % 10 == 9).then_some(index / 10 % 4);
    let unless = |number, flawed: &'static str, sound: &'static str| if flaw == Some(number) { flawed } else { sound };
    let metadata =
        json!({"name": name, "namespace": "default", "labels": {"app": name, unless(0, "group", "team"): "checkout"}});
    let server = json!({
        "name": "server", "image": format!("images.example/{name}:{}", unless(1, "latest", "3.2.1")),
        "envFrom": [{"configMapRef": {"name": name}}], "ports": [{"containerPort": 9000}],
        "livenessProbe": {"httpGet": {"path": "/live", "port": 9000}},
        "resources": {"requests": {"cpu": "50m", "memory": "64Mi"}, "limits": {"memory": "512Mi"}},
    });
    let logger = json!({"name": "logger", "image": "images.example/logger:7", "resources": {"limits": {unless(2, "cpu", "memory"): "1G"}}});
    let pod = json!({"metadata": {"labels": {"app": name}}, "spec": {"containers": [server, logger]}});
    [
        json!({"apiVersion": "v1", "kind": "ConfigMap", "metadata": metadata, "data": {"REGION": "north"}}),
        json!({"apiVersion": "apps/v1", "kind": "Deployment", "metadata": metadata, "spec": {"replicas": if flaw == Some(3) { 1 } else { 3 }, "selector": {"matchLabels": {"app": name}}, "template": pod}}),
        json!({"apiVersion": "v1", "kind": "Service", "metadata": {"name": name, "namespace": "default"}, "spec": {"clusterIP": "None", "selector": {"app": name}, "ports": [{"port": 9000}]}}),
    ]
}

fn yaml<'v>(objects: impl IntoIterator<Item = &'v Value>) -> String {
    objects.into_iter().map(|object| format!("---\n{}", serde_yaml::to_string(object).unwrap())).collect()
}

/// `manifests/` with 100 applications a file, the rules, and for a small workload the same as a kustomization.
pub fn folder(applications: usize) -> Folder {
    let folder = Folder::with(&[("checks.molt", CHECKS), ("policy/checks.rego", REGO), ("rotate.molt", ROTATE)]);
    for start in (0..applications).step_by(100) {
        let objects: Vec<Value> = (start..applications.min(start + 100)).flat_map(application).collect();
        folder.write(&format!("manifests/{start:06}.yaml"), yaml(&objects));
    }
    let all: Vec<[Value; 3]> = (0..applications.min(1000)).map(application).collect();
    let generator = |[config, ..]: &[Value; 3]| json!({"name": config["metadata"]["name"], "namespace": "default", "literals": ["REGION=north"], "options": {"labels": config["metadata"]["labels"]}});
    folder.write("kustomized/rest.yaml", yaml(all.iter().flat_map(|objects| &objects[1..])));
    folder.write(
        "kustomized/kustomization.yaml",
        yaml([
            &json!({"resources": ["rest.yaml"], "configMapGenerator": all.iter().map(generator).collect::<Value>()}),
        ]),
    );
    folder
}

/// One application, under the same names in each namespace. `desired.yaml` changes each ConfigMap and drops each Service.
pub fn tenants(namespaces: usize) -> Folder {
    let (mut live, mut desired) = (Vec::new(), Vec::new());
    for index in 0..namespaces {
        let metadata =
            json!({"metadata": {"namespace": format!("tenant-{index}"), "labels": {"kmolt.dev/owner": "bench"}}});
        let [config, deployment, service] = application(0).map(|object| merged(&object, metadata.clone()));
        desired.extend([merged(&config, json!({"data": {"REGION": "south"}})), deployment.clone()]);
        live.extend([config, deployment, service]);
    }
    Folder::with(&[("rotate.molt", ROTATE), ("live.yaml", &yaml(&live)), ("desired.yaml", &yaml(&desired))])
}
