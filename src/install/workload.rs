//! The evaluator's Deployment, and what goes with it.

use std::collections::BTreeMap;

use k8s_openapi::api::apps::v1::{Deployment, DeploymentSpec};
use k8s_openapi::api::core::v1::{
    Capabilities, ConfigMap, ConfigMapVolumeSource, Container, ContainerPort, EnvVar, HTTPGetAction, Namespace,
    PodSecurityContext, PodSpec, PodTemplateSpec, Probe, ResourceRequirements, SeccompProfile, SecurityContext,
    Service, ServiceAccount, ServicePort, ServiceSpec, TopologySpreadConstraint, Volume, VolumeMount,
};
use k8s_openapi::api::policy::v1::{PodDisruptionBudget, PodDisruptionBudgetSpec};
use k8s_openapi::apimachinery::pkg::api::resource::Quantity;
use k8s_openapi::apimachinery::pkg::apis::meta::v1::{LabelSelector, ObjectMeta};
use k8s_openapi::apimachinery::pkg::util::intstr::IntOrString;

use super::metadata::{NAME, NAME_LABEL, NAMESPACE, cluster_scoped, in_own_namespace};
use super::settings::Settings;
use crate::compile::Compiled;
use crate::failure::Failure;
use crate::object::{Value, value};

const RULES_CONFIG_MAP: &str = "kmolt-rules";
const RULES_VOLUME: &str = "rules";
const RULES_FOLDER: &str = "/etc/kmolt/rules";
const MAX_CONFIG_MAP_BYTES: usize = 1 << 20;
/// The user and the group that the evaluator runs as.
const NONROOT_ID: i64 = 65532;

/// A port that the evaluator listens on.
pub struct Listener {
    name: &'static str,
    /// The environment variable that gives the evaluator the address.
    variable: &'static str,
    container_port: i32,
    service_port: i32,
}

const METRICS: Listener =
    Listener { name: "metrics", variable: "KMOLT_LISTEN", container_port: 8080, service_port: 8080 };
pub const WEBHOOK: Listener =
    Listener { name: "webhook", variable: "KMOLT_WEBHOOK_LISTEN", container_port: 8443, service_port: 443 };

impl Listener {
    fn env_var(&self) -> EnvVar {
        EnvVar { name: self.variable.into(), value: Some(format!("0.0.0.0:{}", self.container_port)), value_from: None }
    }

    fn port(&self) -> ContainerPort {
        ContainerPort { name: Some(self.name.into()), container_port: self.container_port, ..Default::default() }
    }

    pub fn service(&self, name: &str) -> Service {
        let port = ServicePort {
            name: Some(self.name.into()),
            port: self.service_port,
            target_port: Some(IntOrString::String(self.name.into())),
            ..Default::default()
        };
        let spec = ServiceSpec { selector: Some(pod_labels()), ports: Some(vec![port]), ..Default::default() };
        Service { metadata: in_own_namespace(name), spec: Some(spec), status: None }
    }
}

pub fn namespace() -> Value {
    let labels = BTreeMap::from([("pod-security.kubernetes.io/enforce".into(), "restricted".into())]);
    let metadata = ObjectMeta { labels: Some(labels), ..cluster_scoped(NAMESPACE) };
    value!(Namespace { metadata, ..Default::default() })
}

pub fn service_account() -> Value {
    value!(ServiceAccount { metadata: in_own_namespace(NAME), ..Default::default() })
}

pub fn generate(compiled: &Compiled, settings: &Settings) -> Result<Vec<Value>, Failure> {
    let rules = rules_config_map(compiled)?;
    Ok(vec![
        value!(rules),
        value!(deployment(settings, arguments(compiled, settings))),
        value!(disruption_budget()),
        value!(METRICS.service("kmolt-metrics")),
    ])
}

fn rules_config_map(compiled: &Compiled) -> Result<ConfigMap, Failure> {
    let files = compiled.in_one_folder();
    if files.iter().map(|(_, text)| text.len()).sum::<usize>() > MAX_CONFIG_MAP_BYTES {
        return Err(Failure::new("the rule files together exceed a ConfigMap's limit of 1 MiB"));
    }
    let data = files.into_iter().collect();
    Ok(ConfigMap { metadata: in_own_namespace(RULES_CONFIG_MAP), data: Some(data), ..Default::default() })
}

fn pod_labels() -> BTreeMap<String, String> {
    BTreeMap::from([(NAME_LABEL.into(), NAME.into())])
}

fn pod_selector() -> LabelSelector {
    LabelSelector { match_labels: Some(pod_labels()), match_expressions: None }
}

fn disruption_budget() -> PodDisruptionBudget {
    let spec = PodDisruptionBudgetSpec {
        max_unavailable: Some(IntOrString::Int(1)),
        unhealthy_pod_eviction_policy: Some("AlwaysAllow".into()),
        selector: Some(pod_selector()),
        ..Default::default()
    };
    PodDisruptionBudget { metadata: in_own_namespace(NAME), spec: Some(spec), status: None }
}

fn deployment(settings: &Settings, arguments: Vec<String>) -> Deployment {
    let template = PodTemplateSpec {
        metadata: Some(ObjectMeta { labels: Some(pod_labels()), ..Default::default() }),
        spec: Some(pod_spec(container(settings, arguments))),
    };
    let spec = DeploymentSpec { replicas: Some(2), selector: pod_selector(), template, ..Default::default() };
    Deployment { metadata: in_own_namespace(NAME), spec: Some(spec), status: None }
}

fn pod_spec(container: Container) -> PodSpec {
    let security_context = PodSecurityContext {
        run_as_non_root: Some(true),
        run_as_user: Some(NONROOT_ID),
        run_as_group: Some(NONROOT_ID),
        seccomp_profile: Some(SeccompProfile { type_: "RuntimeDefault".into(), localhost_profile: None }),
        ..Default::default()
    };
    let spread_over_nodes = TopologySpreadConstraint {
        max_skew: 1,
        topology_key: "kubernetes.io/hostname".into(),
        when_unsatisfiable: "ScheduleAnyway".into(),
        label_selector: Some(pod_selector()),
        ..Default::default()
    };
    let rules = Volume {
        name: RULES_VOLUME.into(),
        config_map: Some(ConfigMapVolumeSource { name: RULES_CONFIG_MAP.into(), ..Default::default() }),
        ..Default::default()
    };
    PodSpec {
        service_account_name: Some(NAME.into()),
        security_context: Some(security_context),
        node_selector: Some(BTreeMap::from([("kubernetes.io/os".into(), "linux".into())])),
        topology_spread_constraints: Some(vec![spread_over_nodes]),
        containers: vec![container],
        volumes: Some(vec![rules]),
        ..Default::default()
    }
}

fn container(settings: &Settings, arguments: Vec<String>) -> Container {
    let listeners: &[Listener] = if settings.webhook { &[METRICS, WEBHOOK] } else { &[METRICS] };
    let security_context = SecurityContext {
        allow_privilege_escalation: Some(false),
        read_only_root_filesystem: Some(true),
        capabilities: Some(Capabilities { drop: Some(vec!["ALL".into()]), add: None }),
        ..Default::default()
    };
    let rules = VolumeMount {
        name: RULES_VOLUME.into(),
        mount_path: RULES_FOLDER.into(),
        read_only: Some(true),
        ..Default::default()
    };
    Container {
        name: NAME.into(),
        image: Some(settings.image.clone()),
        args: Some(arguments),
        env: Some(listeners.iter().map(Listener::env_var).chain(allocator_settings()).collect()),
        ports: Some(listeners.iter().map(Listener::port).collect()),
        liveness_probe: Some(probe("/healthz")),
        readiness_probe: Some(probe("/readyz")),
        resources: Some(resources()),
        security_context: Some(security_context),
        volume_mounts: Some(vec![rules]),
        ..Default::default()
    }
}

/// mimalloc's defaults suit a short command. Without huge pages, and with free memory returned at once, the evaluator
/// needs up to a third less.
fn allocator_settings() -> [EnvVar; 2] {
    let off = |name: &str| EnvVar { name: name.into(), value: Some("0".into()), value_from: None };
    [off("MIMALLOC_ALLOW_THP"), off("MIMALLOC_PURGE_DELAY")]
}

fn arguments(compiled: &Compiled, settings: &Settings) -> Vec<String> {
    let always = ["run", "-r", RULES_FOLDER, "--leader-elect", "--lease-namespace", NAMESPACE, "--log-format", "json"];
    let mut arguments = Vec::from(always.map(String::from));
    for (name, value) in &compiled.params {
        // The kubelet would take `$(NAME)` in an argument for a variable.
        arguments.push(format!("--param={name}={}", value.to_string().replace('$', "\\u0024")));
    }
    for namespace in &settings.bundles {
        arguments.extend(["--bundles".into(), namespace.clone()]);
    }
    if settings.audit {
        arguments.push("--dry-run".into());
    }
    if settings.webhook {
        arguments.push("--webhook".into());
    }
    if let Some(most) = settings.deletions_per_minute {
        arguments.push(format!("--max-deletions-per-minute={most}"));
    }
    arguments
}

fn probe(path: &str) -> Probe {
    let request =
        HTTPGetAction { path: Some(path.into()), port: IntOrString::String(METRICS.name.into()), ..Default::default() };
    Probe { http_get: Some(request), timeout_seconds: Some(5), failure_threshold: Some(6), ..Default::default() }
}

fn resources() -> ResourceRequirements {
    let amount = |resource: &str, amount: &str| (resource.to_owned(), Quantity(amount.into()));
    ResourceRequirements {
        requests: Some(BTreeMap::from([amount("cpu", "50m"), amount("memory", "128Mi")])),
        limits: Some(BTreeMap::from([amount("memory", "1Gi")])),
        claims: None,
    }
}
