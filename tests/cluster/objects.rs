//! The objects of the tests. They fit the real CRDs as well as the small ones here.

use serde_json::{Value, json};

pub use crate::support::crd;
use crate::support::{Folder, documents, in_repository, read};

pub const TEMPLATES: &str = "kubevirtmachinetemplates";
pub const CONFIG_RULES: &str = "rule config for ConfigMap labelled \"app\" { rotate on data, binaryData change }\n";

pub fn example_rules(name: &str) -> String {
    read(in_repository(&format!("examples/{name}/rules.molt")))
}

pub fn crds() -> Vec<Value> {
    let loose = [
        "infrastructure.cluster.x-k8s.io/v1alpha1/KubevirtMachineTemplate",
        "cluster.x-k8s.io/v1beta1/MachineDeployment",
        "cluster.x-k8s.io/v1beta1/MachineSet",
        "cluster.x-k8s.io/v1beta1/Machine",
        "cdi.kubevirt.io/v1beta1/DataImportCron",
        "openreports.io/v1alpha1/Report",
        "wgpolicyk8s.io/v1alpha2/PolicyReport",
    ];
    let mut crds: Vec<Value> = loose.iter().map(|name| crd(name, None)).collect();
    let int = json!({"type": "integer"});
    let string = json!({"type": "string"});
    let any = json!({"type": "object", "x-kubernetes-preserve-unknown-fields": true});
    let condition = json!({"type": "object", "properties": {"type": string, "status": string, "reason": string, "message": string, "lastTransitionTime": string}});
    let status = json!({"type": "object", "required": ["initialized"], "x-kubernetes-preserve-unknown-fields": true, "properties": {
        "initialized": {"type": "boolean"}, "selector": string, "version": string, "conditions": {"type": "array", "items": condition},
        "replicas": int, "readyReplicas": int, "updatedReplicas": int, "unavailableReplicas": int,
    }});
    let spec = json!({"type": "object", "properties": {"replicas": int, "version": string, "k0sConfigSpec": any, "machineTemplate": any}});
    crds.push(crd(
        "controlplane.cluster.x-k8s.io/v1beta1/K0sControlPlane",
        Some(json!({"type": "object", "properties": {"spec": spec, "status": status}})),
    ));
    for index in [1, crds.len() - 1] {
        crds[index]["spec"]["versions"][0]["subresources"]["scale"] =
            json!({"specReplicasPath": ".spec.replicas", "statusReplicasPath": ".status.replicas"});
    }
    crds.extend(documents(&Folder::new().kmolt("install --export --crds-only").exits(0).stdout));
    crds
}

/// The same kinds from the samples, where those have them, at one version each.
#[cfg(feature = "shared-samples")]
pub fn real_crds() -> Vec<Value> {
    let files = [
        "kubevirt/kubevirtmachinetemplates",
        "cluster-api/machinedeployments",
        "cluster-api/machinesets",
        "cluster-api/machines",
        "k0s/3-complete",
        "reports/reports",
        "reports/policyreports",
    ];
    let real: Vec<Value> = files
        .iter()
        .flat_map(|file| documents(&read(crate::support::in_shared(&format!("crds/{file}.yaml")))))
        .collect();
    let replace = |small: Value| {
        let Some(mut crd) = real.iter().find(|crd| crd["metadata"]["name"] == small["metadata"]["name"]).cloned()
        else {
            return small;
        };
        crd["spec"]["versions"]
            .as_array_mut()
            .unwrap()
            .retain(|version| version["name"] == small["spec"]["versions"][0]["name"]);
        (crd["spec"]["versions"][0]["storage"], crd["spec"]["versions"][0]["served"]) = (true.into(), true.into());
        crate::support::merged(&crd, json!({"spec": {"conversion": null}, "status": null}))
    };
    crds().into_iter().map(replace).collect()
}

pub fn policy(name: &str, rules: Value, validations: Value) -> [Value; 2] {
    let api_version = "admissionregistration.k8s.io/v1";
    let metadata = json!({"name": name});
    [
        json!({"apiVersion": api_version, "kind": "ValidatingAdmissionPolicy", "metadata": metadata, "spec": {"matchConstraints": {"resourceRules": rules}, "validations": validations}}),
        json!({"apiVersion": api_version, "kind": "ValidatingAdmissionPolicyBinding", "metadata": metadata, "spec": {"policyName": name, "validationActions": ["Deny"]}}),
    ]
}

pub fn provider_policy() -> [Value; 2] {
    let rules = json!([{"apiGroups": ["*"], "apiVersions": ["*"], "operations": ["UPDATE"], "resources": [TEMPLATES, "dataimportcrons"]}]);
    policy(
        "provider",
        rules,
        json!([{"expression": "object.spec == oldObject.spec", "message": "the provider refuses a new spec"}]),
    )
}

pub fn template(name: &str, cores: u32) -> Value {
    let machine = json!({"spec": {"template": {"spec": {"hostname": "node", "domain": {"cpu": {"cores": cores}, "devices": {}}}}}});
    json!({
        "apiVersion": "infrastructure.cluster.x-k8s.io/v1alpha1", "kind": "KubevirtMachineTemplate", "metadata": {"name": name},
        "spec": {"template": {"spec": {"virtualMachineTemplate": machine}}},
    })
}

fn machine_spec(template: &str) -> Value {
    let reference = json!({"apiVersion": "infrastructure.cluster.x-k8s.io/v1alpha1", "kind": "KubevirtMachineTemplate", "name": template});
    json!({"clusterName": "main", "bootstrap": {"dataSecretName": "boot"}, "infrastructureRef": reference})
}

/// A MachineDeployment or a MachineSet.
pub fn group(kind: &str, name: &str, template: &str) -> Value {
    json!({
        "apiVersion": "cluster.x-k8s.io/v1beta1", "kind": kind, "metadata": {"name": name},
        "spec": {"clusterName": "main", "replicas": 0, "selector": {"matchLabels": {"pool": "a"}}, "template": {"spec": machine_spec(template)}},
    })
}

pub fn pool(name: &str, cores: u32) -> [Value; 2] {
    [template(name, cores), group("MachineDeployment", &name[..name.len().min(20)], name)]
}

pub fn template_of(group: &Value) -> String {
    crate::support::text(&group["spec"]["template"]["spec"]["infrastructureRef"]["name"])
}

pub fn machine(name: &str, cluster: &str, version: &str) -> Value {
    let labels = json!({"cluster.x-k8s.io/cluster-name": cluster, "cluster.x-k8s.io/control-plane": ""});
    json!({"apiVersion": "cluster.x-k8s.io/v1beta1", "kind": "Machine", "metadata": {"name": name, "labels": labels}, "spec": crate::support::merged(&machine_spec("any"), json!({"version": version}))})
}

pub fn control_plane(replicas: u32, version: &str, arguments: &[&str]) -> Value {
    json!({
        "apiVersion": "controlplane.cluster.x-k8s.io/v1beta1", "kind": "K0sControlPlane", "metadata": {"name": "main", "labels": {"cluster.x-k8s.io/cluster-name": "main"}},
        "spec": {"replicas": replicas, "version": version, "k0sConfigSpec": {"args": arguments}, "machineTemplate": {"infrastructureRef": {"name": "any"}}},
    })
}

pub fn cron(schedule: &str) -> Value {
    json!({"apiVersion": "cdi.kubevirt.io/v1beta1", "kind": "DataImportCron", "metadata": {"name": "images"}, "spec": {"schedule": schedule}})
}

pub fn config(level: &str) -> Value {
    json!({"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "settings", "labels": {"app": "web"}}, "data": {"LEVEL": level}})
}

pub fn pod_template(image: &str) -> Value {
    json!({"metadata": {"labels": {"app": "web"}}, "spec": {"containers": [{"name": "main", "image": image, "envFrom": [{"configMapRef": {"name": "settings"}}]}]}})
}

pub fn deployment() -> Value {
    json!({"apiVersion": "apps/v1", "kind": "Deployment", "metadata": {"name": "web"}, "spec": {"selector": {"matchLabels": {"app": "web"}}, "template": pod_template("web:1")}})
}

pub fn config_of(workload: &Value) -> String {
    crate::support::text(&workload["spec"]["template"]["spec"]["containers"][0]["envFrom"][0]["configMapRef"]["name"])
}

pub fn job(image: &str) -> Value {
    json!({"apiVersion": "batch/v1", "kind": "Job", "metadata": {"name": "migrate"}, "spec": {"template": {"spec": {"restartPolicy": "Never", "containers": [{"name": "main", "image": image}]}}}})
}

pub fn claim(mode: &str) -> Value {
    json!({"apiVersion": "v1", "kind": "PersistentVolumeClaim", "metadata": {"name": "data"}, "spec": {"accessModes": [mode], "resources": {"requests": {"storage": "1Gi"}}}})
}

pub fn bundle(objects: &[Value]) -> Value {
    json!({"apiVersion": "kmolt.dev/v1alpha1", "kind": "Bundle", "metadata": {"name": "app"}, "spec": {"serviceAccountName": "deployer", "objects": objects}})
}

pub fn secret(name: &str, value: &str) -> Value {
    json!({"apiVersion": "v1", "kind": "Secret", "metadata": {"name": name}, "stringData": {"key": value}})
}

pub fn stateful_set(size: &str) -> Value {
    let volume = json!({"metadata": {"name": "data"}, "spec": {"accessModes": ["ReadWriteOnce"], "resources": {"requests": {"storage": size}}}});
    json!({"apiVersion": "apps/v1", "kind": "StatefulSet", "metadata": {"name": "db"}, "spec": {
    "replicas": 1, "podManagementPolicy": "Parallel", "selector": {"matchLabels": {"app": "web"}}, "template": pod_template("db:1"), "volumeClaimTemplates": [volume],
    }})
}

/// `object` as a dependent of `owner`, which is as the server returned it.
pub fn owned_by(object: &Value, owner: &Value) -> Value {
    let metadata = &owner["metadata"];
    let reference = json!({"apiVersion": owner["apiVersion"], "kind": owner["kind"], "name": metadata["name"], "uid": metadata["uid"]});
    crate::support::merged(object, json!({"metadata": {"ownerReferences": [reference]}}))
}
