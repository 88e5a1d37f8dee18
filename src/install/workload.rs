//! The evaluator's Deployment, and what goes with it.

use super::selection::{is_kind, outside_own_namespace, resource_rule};
use super::{NAME, NAMESPACE, Settings, manifest};
use crate::compile::Compiled;
use crate::failure::Failure;
use crate::ir::{KindPattern, RuleSet};
use crate::object::{Value, value};
use crate::runtime::certificate;
use crate::schema::Catalog;

const RULES: &str = "kmolt-rules";
const MOUNT: &str = "/etc/kmolt/rules";
const MAX_CONFIG_MAP_BYTES: usize = 1 << 20;

pub fn namespace() -> Value {
    manifest(
        "v1",
        "Namespace",
        "",
        NAMESPACE,
        value!({"metadata": {"labels": {"pod-security.kubernetes.io/enforce": "restricted"}}}),
    )
}

fn pods() -> Value {
    value!({"app.kubernetes.io/name": NAME})
}

fn service(name: &str, port_name: &str, port: u16) -> Value {
    manifest(
        "v1",
        "Service",
        NAMESPACE,
        name,
        value!({"spec": {"selector": pods(), "ports": [{"name": port_name, "port": port, "targetPort": port_name}]}}),
    )
}

pub fn generate(compiled: &Compiled, catalog: &Catalog, settings: &Settings) -> Result<Vec<Value>, Failure> {
    let files = compiled.in_one_folder();
    if files.iter().map(|(_, text)| text.len()).sum::<usize>() > MAX_CONFIG_MAP_BYTES {
        return Err(Failure::new("the rule files together exceed a ConfigMap's limit of 1 MiB"));
    }
    let data: Value = files.into_iter().map(|(name, text)| (name.into(), text.into())).collect();
    let budget = value!({"spec": {"maxUnavailable": 1, "unhealthyPodEvictionPolicy": "AlwaysAllow", "selector": {"matchLabels": pods()}}});
    let mut objects = vec![
        manifest("v1", "ConfigMap", NAMESPACE, RULES, value!({"data": data})),
        deployment(settings),
        manifest("policy/v1", "PodDisruptionBudget", NAMESPACE, NAME, budget),
        service("kmolt-metrics", "metrics", 8080),
    ];
    if settings.webhook {
        // The evaluator fills it, so that an export holds no key.
        objects.push(manifest("v1", "Secret", NAMESPACE, certificate::NAME, value!({"type": "Opaque"})));
        objects.extend([service(certificate::NAME, "webhook", 443), webhook(&compiled.rules, catalog)?]);
    }
    Ok(objects)
}

fn deployment(settings: &Settings) -> Value {
    let mut arguments =
        vec!["run", "-r", MOUNT, "--leader-elect", "--lease-namespace", NAMESPACE, "--log-format", "json"];
    arguments.extend(settings.bundles.iter().flat_map(|namespace| ["--bundles", namespace]));
    arguments.extend(settings.audit.then_some("--dry-run").into_iter().chain(settings.webhook.then_some("--webhook")));
    let budget = settings.deletions_per_minute.map(|most| format!("--max-deletions-per-minute={most}"));
    arguments.extend(budget.as_deref());
    let listeners = [("metrics", "KMOLT_LISTEN", 8080), ("webhook", "KMOLT_WEBHOOK_LISTEN", 8443)];
    let listeners = &listeners[..1 + usize::from(settings.webhook)];
    let probe =
        |path: &str| value!({"httpGet": {"path": path, "port": "metrics"}, "timeoutSeconds": 5, "failureThreshold": 6});
    let container = value!({
        "name": NAME,
        "image": settings.image,
        "args": arguments,
        "env": listeners.iter().map(|(_, variable, port)| value!({"name": variable, "value": format!("0.0.0.0:{port}")})).collect::<Value>(),
        "ports": listeners.iter().map(|(name, _, port)| value!({"name": name, "containerPort": port})).collect::<Value>(),
        "livenessProbe": probe("/healthz"),
        "readinessProbe": probe("/readyz"),
        "resources": {"requests": {"cpu": "50m", "memory": "128Mi"}, "limits": {"memory": "1Gi"}},
        "securityContext": {"allowPrivilegeEscalation": false, "readOnlyRootFilesystem": true, "capabilities": {"drop": ["ALL"]}},
        "volumeMounts": [{"name": "rules", "mountPath": MOUNT, "readOnly": true}],
    });
    let pod = value!({
        "serviceAccountName": NAME,
        "securityContext": {"runAsNonRoot": true, "runAsUser": 65532, "runAsGroup": 65532, "seccompProfile": {"type": "RuntimeDefault"}},
        "nodeSelector": {"kubernetes.io/os": "linux"},
        "topologySpreadConstraints": [{"maxSkew": 1, "topologyKey": "kubernetes.io/hostname", "whenUnsatisfiable": "ScheduleAnyway", "labelSelector": {"matchLabels": pods()}}],
        "containers": [container],
        "volumes": [{"name": "rules", "configMap": {"name": RULES}}],
    });
    let spec = value!({"replicas": 2, "selector": {"matchLabels": pods()}, "template": {"metadata": {"labels": pods()}, "spec": pod}});
    manifest("apps/v1", "Deployment", NAMESPACE, NAME, value!({"spec": spec}))
}

fn webhook(rules: &RuleSet, catalog: &Catalog) -> Result<Value, Failure> {
    let rotated = rules.rules.iter().filter(|rule| rule.rotate.is_some()).flat_map(|rule| &rule.selection.kinds);
    let referrers = rotated
        .flat_map(|kind| rules.facts_touching(kind))
        .flat_map(|facts| &facts.referrers)
        .filter(|referrers| !referrers.holds);
    let mut users: Vec<KindPattern> = referrers.flat_map(|referrers| &referrers.kinds).cloned().collect();
    users.sort();
    users.dedup();
    if users.is_empty() {
        return Err(Failure::new("the webhook would have nothing to do: no rule rotates a kind that has users")
            .help("leave out `--webhook`"));
    }
    let webhook = value!({
        "name": "sources.kmolt.dev",
        "admissionReviewVersions": ["v1"],
        "clientConfig": {"service": {"namespace": NAMESPACE, "name": certificate::NAME, "path": "/mutate"}},
        "failurePolicy": "Ignore",
        "sideEffects": "None",
        "timeoutSeconds": 4,
        "namespaceSelector": outside_own_namespace(),
        "matchConditions": [{"name": "is-a-user", "expression": is_kind(&users)}],
        "rules": users.iter().map(|kind| resource_rule(kind, catalog, &["CREATE", "UPDATE"])).collect::<Value>(),
    });
    Ok(manifest(
        "admissionregistration.k8s.io/v1",
        "MutatingWebhookConfiguration",
        "",
        certificate::NAME,
        value!({"webhooks": [webhook]}),
    ))
}
