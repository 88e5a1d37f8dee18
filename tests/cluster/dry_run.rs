//! `apply` asks the server about every write before it makes the first, and `plan --dry-run=server` shows the answers.

use std::time::Instant;

use serde_json::{Value, json};

use crate::lab::Lab;
use crate::objects::{claim, config, crd, cron, deployment, job, policy, secret};
use crate::support::{eventually, merged, text};

fn named(object: &Value, name: &str) -> Value {
    merged(object, json!({"metadata": {"name": name}}))
}

/// Has the server refuse, in the namespaces that start as the lab's does, the `operation` on what is labelled `refuse`.
fn refuse(lab: &Lab<'_>, operation: &str) {
    let rules = json!([{"apiGroups": ["*"], "apiVersions": ["*"], "operations": [operation], "resources": ["*"], "scope": "Namespaced"}]);
    let side = if operation == "DELETE" { "oldObject" } else { "object" };
    let test =
        format!("!request.namespace.startsWith('{}') || !{side}.metadata.?labels.?refuse.hasValue()", lab.namespace);
    let [mut definition, binding] =
        policy(&lab.namespace, rules, json!([{"expression": test, "message": "not this one"}]));
    definition["spec"]["matchConstraints"]["objectSelector"] = json!({"matchLabels": {"refuse": "yes"}});
    let probe = refused(&secret("probe", "a"));
    lab.put(&probe);
    lab.put(&definition);
    lab.put(&binding);
    eventually("the policy is in force", || match operation {
        "DELETE" => lab.kubectl("delete secret probe --dry-run=server", &[]).code == 1,
        _ => lab.kubectl("create --dry-run=server -f -", &[named(&probe, "other")]).code == 1,
    });
}

fn refused(object: &Value) -> Value {
    merged(object, json!({"metadata": {"labels": {"refuse": "yes"}}}))
}

fn real_writes(lab: &Lab<'_>, since: Instant) -> Vec<String> {
    lab.proxy.writes_since(since).into_iter().filter(|write| !write.contains("dryRun=All")).collect()
}

fn messages(report: &Value) -> Vec<String> {
    report["findings"].as_array().unwrap().iter().map(|finding| text(&finding["message"])).collect()
}

#[test]
fn a_refusal_of_a_late_write_leaves_everything_as_it_was_and_a_plan_shows_it() {
    let lab = Lab::new("rule jobs for batch/Job { immutable fields else recreate }");
    lab.apply(&[config("info"), job("migrate:1")]);
    refuse(&lab, "CREATE");
    let start = Instant::now();
    let desired = [config("debug"), refused(&job("migrate:2")), refused(&deployment())];

    let applied = messages(&lab.try_apply("--yes", &desired).exits(1).json());
    assert!(
        applied.len() == 2
            && applied.iter().all(|message| message.contains("dry run") && message.contains("not this one")),
        "{applied:?}"
    );
    let mut planned = messages(&lab.plan("--dry-run=server", &desired).exits(1).json());
    planned.sort();
    assert_eq!(planned, applied);
    lab.plan("", &desired).exits(0);
    assert_eq!(
        lab.plan("--dry-run=server", &[config("debug"), job("migrate:2")]).exits(0).steps(),
        ["patch ConfigMap", "recreate Job"]
    );
    assert_eq!(real_writes(&lab, start), [""; 0]);
    assert!(lab.get("jobs/migrate")["metadata"]["deletionTimestamp"].is_null() && lab.get("jobs/migrate").is_object());
}

#[test]
fn a_refused_prune_stops_the_apply_and_a_tried_one_deletes_nothing() {
    let lab = Lab::new("");
    let flags = format!("--yes {}", lab.pruning());
    lab.try_apply(&flags, &[config("info"), refused(&secret("kept", "a")), secret("old", "a")]).exits(0);
    refuse(&lab, "DELETE");
    lab.try_apply(&flags, &[config("debug")]).exits(1).says("cannot prune").says("not this one");
    assert_eq!(lab.get("configmaps/settings")["data"]["LEVEL"], "info");
    assert_eq!(lab.names("secrets"), ["kept", "old", "probe"]);
    lab.try_apply(&flags, &[config("debug"), refused(&secret("kept", "a"))]).exits(0);
    assert_eq!(lab.names("secrets"), ["kept", "probe"]);
}

#[test]
fn a_quota_that_the_new_objects_exceed_only_together_stops_them_all() {
    let lab = Lab::new("");
    let quota = |hard: Value| json!({"apiVersion": "v1", "kind": "ResourceQuota", "metadata": {"name": "small"}, "spec": {"hard": hard}});
    lab.apply(&[quota(json!({"secrets": "1", "requests.storage": "1536Mi"}))]);
    eventually("the quota is counted", || lab.get("resourcequotas/small")["status"]["used"]["secrets"] == "0");
    let start = Instant::now();
    lab.try_apply("", &[secret("a", "1"), secret("b", "1")]).exits(1).says("`secrets` of the quota `small`");
    let claims = [claim("ReadWriteOnce"), named(&claim("ReadWriteOnce"), "more")];
    lab.plan("--dry-run=server", &claims).exits(1).says("`requests.storage` of the quota `small`");
    assert_eq!(real_writes(&lab, start), [""; 0]);
    lab.apply(&[secret("a", "1"), claim("ReadWriteOnce")]);
}

#[test]
fn a_write_that_needs_an_earlier_step_is_not_refused_for_lack_of_it() {
    let lab = Lab::new("");
    let space = format!("{}-new", lab.namespace);
    let group = format!("{}.example.com", lab.namespace);
    let pod = json!({"apiVersion": "v1", "kind": "Pod", "metadata": {"name": "task"}, "spec": {"serviceAccountName": "runner", "containers": [{"name": "a", "image": "a"}]}});
    let desired = [
        json!({"apiVersion": "v1", "kind": "ServiceAccount", "metadata": {"name": "runner"}}),
        pod,
        json!({"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": space}}),
        merged(&config("info"), json!({"metadata": {"namespace": space}})),
        crd(&format!("{group}/v1/Thing"), None),
        json!({"apiVersion": format!("{group}/v1"), "kind": "Thing", "metadata": {"name": "a"}}),
    ];
    lab.plan("--dry-run=server", &desired).exits(0).says("could not try 3 objects");
    assert_eq!(lab.apply(&desired).len(), desired.len());
}

#[test]
fn a_refusal_in_a_new_namespace_leaves_only_the_namespace() {
    let lab = Lab::new("");
    refuse(&lab, "CREATE");
    let space = format!("{}-new", lab.namespace);
    let inside = |object: &Value| merged(object, json!({"metadata": {"namespace": space}}));
    let namespace = json!({"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": space}});
    lab.try_apply("", &[namespace, inside(&config("info")), inside(&refused(&deployment()))])
        .exits(1)
        .says("not this one");
    assert!(lab.plane.get(&format!("/api/v1/namespaces/{space}")).is_some());
    assert_eq!(lab.plane.get(&format!("/api/v1/namespaces/{space}/configmaps/settings")), None);
}

#[test]
fn an_object_that_another_deployer_wrote_is_tried_as_it_will_end_up() {
    let lab = Lab::new("");
    let with_probe = |probe: Value| {
        let mut object = deployment();
        object["spec"]["template"]["spec"]["containers"][0]["livenessProbe"] = probe;
        object
    };
    lab.kubectl("apply -f -", &[with_probe(json!({"tcpSocket": {"port": 80}}))]).exits(0);
    assert_eq!(
        lab.apply(&[config("info"), with_probe(json!({"httpGet": {"port": 80}}))]),
        ["create ConfigMap", "patch Deployment"]
    );
}

/// A schema that is stricter than the server's stands in for a mutating webhook.
#[test]
fn the_server_overrules_a_denial_that_is_wrong_for_it() {
    let lab = Lab::new("");
    let spec = json!({"type": "object", "required": ["filled"], "properties": {"filled": {"type": "string"}, "schedule": {"type": "string"}}});
    let strict =
        crd("cdi.kubevirt.io/v1beta1/DataImportCron", Some(json!({"type": "object", "properties": {"spec": spec}})));
    lab.folder.write("strict.json", strict.to_string());
    let flags = "--schemas strict.json";
    let desired = [config("info"), cron("@daily")];
    lab.plan(flags, &desired).exits(1).says("`spec.filled` is required");
    lab.plan(&format!("{flags} --dry-run=server"), &desired).exits(0);

    let invalid = merged(&deployment(), json!({"spec": {"replicas": -1}}));
    let report = lab.try_apply(flags, &[cron("@daily"), invalid]).exits(1).json();
    assert_eq!(messages(&report), ["`spec.replicas` must be at least 0, but is -1"]);
    assert_eq!(lab.names("dataimportcrons"), [""; 0]);
    assert_eq!(lab.try_apply(&format!("{flags} --deny-warnings"), &desired).exits(0).steps().len(), 2);
}

#[test]
fn a_policys_refusal_counts_unless_the_plan_writes_its_params() {
    let lab = Lab::new("");
    let rules =
        json!([{"apiGroups": ["apps"], "apiVersions": ["v1"], "operations": ["CREATE"], "resources": ["deployments"]}]);
    let [mut definition, mut binding] =
        policy(&lab.namespace, rules, json!([{"expression": "params.data.LEVEL == 'debug'"}]));
    definition["spec"]["paramKind"] = json!({"apiVersion": "v1", "kind": "ConfigMap"});
    definition["spec"]["matchConstraints"]["namespaceSelector"] =
        json!({"matchLabels": {"kubernetes.io/metadata.name": lab.namespace}});
    binding["spec"]["paramRef"] = json!({"name": "settings", "parameterNotFoundAction": "Deny"});
    lab.put(&definition);
    lab.put(&binding);
    eventually("the policy is in force", || lab.kubectl("create --dry-run=server -f -", &[deployment()]).code == 1);

    let namespace = json!({"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": lab.namespace, "annotations": {"a": "b"}}});
    lab.plan("--dry-run=server", &[namespace, named(&config("debug"), "other"), deployment()]).exits(1);
    lab.plan("--dry-run=server", &[config("debug"), deployment()]).exits(0).says("could not try 1 object");
}

#[test]
fn two_services_cannot_have_one_node_port() {
    let lab = Lab::new("");
    let spec = json!({"type": "NodePort", "ports": [{"port": 80, "nodePort": 32613}]});
    let service = json!({"apiVersion": "v1", "kind": "Service", "metadata": {"name": "a"}, "spec": spec});
    lab.try_apply("", &[named(&service, "b"), service]).exits(1).says("asks for the node port 32613 too");
    assert_eq!(lab.names("services"), [""; 0]);
}
