//! What is said of an object that the API server would find invalid, and when.

use std::time::{Duration, Instant};

use serde_json::{Value, json};

use crate::support::{Folder, Output, crd, documents, in_repository, merged, read, stream, text};

const WEB: &str = "
apiVersion: apps/v1
kind: Deployment
metadata: {name: web}
spec:
  selector: {matchLabels: {app: web}}
  template:
    metadata: {labels: {app: web}}
    spec:
      containers: [{name: app, image: web}]
";

fn web(spec: Value) -> Value {
    merged(&documents(WEB)[0], json!({"spec": spec}))
}

fn with_container(fields: Value) -> Value {
    web(json!({"template": {"spec": {"containers": [merged(&json!({"name": "app", "image": "web"}), fields)]}}}))
}

fn thing(spec: Value) -> Value {
    json!({"apiVersion": "example.com/v1", "kind": "Thing", "metadata": {"name": "a"}, "spec": spec})
}

fn things(spec: Value) -> Value {
    crd("example.com/v1/Thing", Some(json!({"type": "object", "properties": {"spec": spec}})))
}

fn check(flags: &str, objects: &[Value]) -> Output {
    Folder::new().piped(&format!("check --validate {flags} -"), stream(objects))
}

#[test]
fn findings_point_at_the_line_and_say_what_is_wanted() {
    let manifests = read(in_repository("tests/fixtures/validation/invalid.yaml"));
    let folder = Folder::with(&[
        ("crd.yaml", &read(in_repository("tests/fixtures/validation/crd.yaml"))),
        ("invalid.yaml", &manifests),
    ]);
    insta::assert_snapshot!(folder.kmolt("check --validate --schemas crd.yaml invalid.yaml").exits(1).stdout);
}

#[test]
fn only_plan_and_apply_validate_unless_told_otherwise() {
    let invalid = web(json!({"replicas": -1}));
    let test = json!({"tests": [{"name": "a", "desired": invalid, "expect": {"findings": []}}]});
    let folder = Folder::with(&[
        ("r.molt", "rule named for ConfigMap { require data }"),
        ("web.yaml", &invalid.to_string()),
        ("none.yaml", ""),
        ("a.test.yaml", &test.to_string()),
    ]);
    for (command, default) in
        [("check web.yaml", 0), ("render web.yaml", 0), ("test a.test.yaml", 0), ("plan --live none.yaml web.yaml", 1)]
    {
        folder.write("kmolt.yaml", "rules: r.molt");
        folder.kmolt(command).exits(default);
        folder.kmolt(&format!("{command} --validate")).exits(1).says("must be at least 0");
        folder.kmolt(&format!("{command} --validate=false")).exits(0);
        folder.write("kmolt.yaml", format!("rules: r.molt\nvalidate: {}", default == 0));
        folder.kmolt(command).exits(1 - default);
        folder.kmolt(&format!("{command} --validate={}", default == 1)).exits(default);
    }
}

#[test]
fn a_waiver_for_the_server_lifts_it() {
    let folder = Folder::with(&[("r.molt", "waive server for apps/Deployment because \"this cluster allows it\"")]);
    folder.piped("check --validate -r r.molt -", web(json!({"replicas": -1})).to_string()).exits(0).says("1 waived");
}

#[test]
fn the_version_chooses_the_fields_the_facts_and_the_apis() {
    let relaxed = [with_container(json!({"env": [{"name": "1st"}]}))];
    check("--kubernetes v1.31.4-eks-1", &relaxed).exits(1).says("not start with a digit");
    check("--kubernetes 1.32", &relaxed).exits(0);
    let newer = [web(json!({"template": {"spec": {"hostnameOverride": "a"}}}))];
    check("--kubernetes 1.33", &newer).exits(1).says("is not a field");
    check("", &newer).exits(0);

    let spec = json!({"priorityLevelConfiguration": {"name": "a"}});
    let flow = [
        json!({"apiVersion": "flowcontrol.apiserver.k8s.io/v1beta3", "kind": "FlowSchema", "metadata": {"name": "a"}, "spec": spec}),
    ];
    check("--kubernetes 1.31", &flow).exits(0).says("deprecated since Kubernetes 1.29, and goes in 1.32");
    check("--kubernetes 1.32", &flow).exits(1).says("use `flowcontrol.apiserver.k8s.io/v1`");
    let class = [json!({"apiVersion": "resource.k8s.io/v1", "kind": "DeviceClass", "metadata": {"name": "a"}})];
    check("--kubernetes 1.33", &class).exits(1).says("served since 1.34");

    check(&format!("--schemas {}", in_repository("src/schema/kubernetes/1.31.json")), &relaxed).exits(1);

    let folder = Folder::with(&[("kmolt.yaml", "kubernetes: 1.30\nvalidate: true")]);
    folder.piped("check -", stream(&relaxed)).exits(1);
    folder.piped("check --kubernetes 1.34 -", stream(&relaxed)).exits(0);
    folder.write("kmolt.yaml", "kubernetes: \"1.12\"");
    folder.piped("check -", stream(&relaxed)).exits(2).says("kmolt.yaml").says("1.30 to 1.34, not `1.12`");
}

#[test]
fn a_placeholder_is_not_judged_and_hides_nothing_else() {
    let container = json!({"name": "${NAME}", "command": ["echo ${HOME}"], "ports": [{"containerPort": "${PORT}"}], "resources": {"requests": {"cpu": "2"}, "limits": {"cpu": "${CPU:=4}"}}});
    let templated = merged(
        &with_container(container),
        json!({"spec": {"replicas": "${COUNT}", "selector": {"matchLabels": {"app": "${APP}"}}}}),
    );
    let encrypted = json!({
        "apiVersion": "v1", "kind": "Secret", "metadata": {"name": "a"}, "type": "kubernetes.io/dockerconfigjson",
        "stringData": {".dockerconfigjson": "ENC[AES256_GCM,data:a]"}, "data": {"b": "ENC[AES256_GCM,data:b]"}, "sops": {"mac": "ENC[c]"},
    });
    let mode = json!({"type": "string", "enum": ["a"], "x-kubernetes-validations": [{"rule": "self == 'a'"}]});
    let definition = things(
        json!({"type": "object", "properties": {"mode": mode}, "x-kubernetes-validations": [{"rule": "size(self.mode) == 1"}]}),
    );
    check("--deny-warnings", &[templated, encrypted, definition, thing(json!({"mode": "${MODE}"}))]).exits(0);

    let mismatched = merged(
        &with_container(json!({"command": ["echo ${HOME}"]})),
        json!({"spec": {"selector": {"matchLabels": {"app": "db"}}}}),
    );
    check("", &[mismatched]).exits(1).says("must match the `selector`");
}

#[test]
fn what_cannot_be_judged_is_named() {
    let rules = json!([{"rule": "size(b'ab') == 2"}]);
    let definition = things(
        json!({"type": "object", "x-kubernetes-validations": rules, "properties": {"book": {"type": "string", "format": "isbn"}}}),
    );
    let output = check("", &[definition, thing(json!({"book": "a"}))]).exits(0);
    output.says("`spec` is unchecked: kmolt cannot evaluate the rule `size(b'ab') == 2`").says("the format `isbn`");
    check("", &[thing(json!({}))]).exits(0).says("Not validated: `example.com/Thing`");

    let kind = json!({"group": "example.com", "version": "v1", "kind": "Thing", "plural": "things", "namespaced": true, "status": false, "scale": false, "custom": true, "storage": true, "shape": 0});
    let earlier_snapshot = json!({"kmoltSchemas": 1, "kinds": [kind], "shapes": [{"type": "any"}]});
    let folder = Folder::with(&[("snapshot.json", &earlier_snapshot.to_string())]);
    folder
        .piped("check --validate --schemas snapshot.json -", thing(json!({})).to_string())
        .exits(0)
        .says("Not validated");
}

#[test]
fn costly_rules_and_patterns_are_given_up_quickly() {
    let rule = |least| json!({"rule": format!("self.all(a, self.all(b, self.all(c, self.all(d, a + b + c + d >= -{least}))))")});
    let numbers = json!({"type": "array", "items": {"type": "integer"}, "x-kubernetes-validations": (0..15).map(rule).collect::<Value>()});
    let word = json!({"type": "string", "pattern": "^(\\pL{1,1000}){1,1000}$"});
    let definition = things(json!({"type": "object", "properties": {"numbers": numbers, "word": word}}));
    let start = Instant::now();
    let output = check("", &[definition, thing(json!({"numbers": vec![1; 500], "word": "a"}))]).exits(0);
    output.says("exceeds the cost limit").says("cannot compile the pattern");
    assert!(start.elapsed() < Duration::from_secs(20), "{:?}", start.elapsed());
}

#[test]
fn a_secrets_values_are_never_shown() {
    let secret = json!({"apiVersion": "v1", "kind": "Secret", "metadata": {"name": "a"}, "type": "kubernetes.io/dockerconfigjson",
        "data": {"a": "hunter2!"}, "stringData": {".dockerconfigjson": "hunter2"}});
    let output = check("", &[secret])
        .exits(1)
        .says("`data.a` must be base64")
        .says("`stringData[\".dockerconfigjson\"]` must be a JSON object");
    assert!(!output.all().contains("hunter2") && !output.all().contains("aHVudGVyMg"), "{}", output.all());
}

#[test]
fn an_object_that_is_the_same_in_both_manifests_only_warns() {
    let invalid = web(json!({"replicas": -1}));
    let folder = Folder::with(&[("old.yaml", &invalid.to_string())]);
    folder
        .piped("plan --live old.yaml -", invalid.to_string())
        .exits(0)
        .says("warn[server]")
        .says("must be at least 0");
    folder.piped("plan --live old.yaml -", web(json!({"replicas": -1, "paused": true})).to_string()).exits(1);
}

#[test]
fn a_finding_follows_its_item_through_a_merge() {
    let owned = |name: &str| json!({"f:spec": {"f:template": {"f:spec": {"f:containers": {format!("k:{{\"name\":\"{name}\"}}"): {".": {}, "f:name": {}, "f:image": {}}}}}}});
    let entry = |manager: &str, name: &str| json!({"manager": manager, "operation": "Apply", "apiVersion": "apps/v1", "fieldsType": "FieldsV1", "fieldsV1": owned(name)});
    let containers = json!([{"name": "proxy", "image": "proxy"}, {"name": "app", "image": "web"}]);
    let live = merged(
        &web(json!({"template": {"spec": {"containers": containers}}})),
        json!({"metadata": {"uid": "1", "managedFields": [entry("kmolt", "app"), entry("injector", "proxy")]}}),
    );
    let folder = Folder::with(&[("live.yaml", &live.to_string())]);
    let report = folder
        .piped("plan --live live.yaml -o json -", with_container(json!({"imagePullPolicy": "never"})).to_string())
        .exits(1)
        .json();
    assert_eq!(text(&report["findings"][0]["paths"][0]), "spec.template.spec.containers[0].imagePullPolicy");
}

#[test]
fn a_crds_own_defaults_and_deprecations_count() {
    let wrong =
        things(json!({"type": "object", "properties": {"size": {"type": "integer", "minimum": 1, "default": 0}}}));
    check("", &[wrong]).exits(1).says("properties.size.default` must be at least 1");
    let mut deprecated = things(json!({"type": "object"}));
    deprecated["spec"]["versions"][0]["deprecated"] = true.into();
    deprecated["spec"]["versions"][0]["deprecationWarning"] = "use a Widget".into();
    check("", &[deprecated, thing(json!({}))]).exits(0).says("deprecated").says("use a Widget");
}

#[test]
fn a_map_that_an_update_empties_is_a_warning() {
    let definition = things(json!({"type": "object", "properties": {"size": {"type": "integer"}}}));
    let folder = Folder::with(&[("old.yaml", &stream(&[definition, thing(json!({"size": 1}))]))]);
    folder.piped("plan --live old.yaml -", thing(json!({})).to_string()).exits(0).says("`spec` is left with no fields");
}

#[test]
fn a_secrets_key_with_no_value_is_there() {
    let data = json!({"tls.crt": null, "tls.key": null});
    check("", &[json!({"apiVersion": "v1", "kind": "Secret", "metadata": {"name": "a"}, "type": "kubernetes.io/tls", "data": data})]).exits(0);
}
