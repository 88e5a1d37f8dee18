//! What Helm, Flux and kustomize hand to `render` and `plan`.

use serde_json::{Value, json};

use crate::support::{Folder, KMOLT, Output, documents, merged, run, stream};

const RULES: &str = "rule rotated for ConfigMap, Secret { rotate on data change }\n";

fn config(mode: &str) -> Value {
    json!({"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "settings"}, "data": {"mode": mode}})
}

fn pod(name: &str) -> Value {
    let container = json!({"name": "a", "image": "a", "envFrom": [{"configMapRef": {"name": "settings"}}]});
    json!({"apiVersion": "v1", "kind": "Pod", "metadata": {"name": name}, "spec": {"containers": [container]}})
}

fn config_of(pod: &Value) -> &Value {
    &pod["spec"]["containers"][0]["envFrom"][0]["configMapRef"]["name"]
}

fn annotated(object: &Value, key: &str, value: &str) -> Value {
    merged(object, json!({"metadata": {"annotations": {key: value}}}))
}

fn in_namespace(object: &Value, namespace: &str) -> Value {
    merged(object, json!({"metadata": {"namespace": namespace}}))
}

fn render_with(rules: &str, flags: &str, objects: &[Value]) -> Output {
    Folder::with(&[("rules.molt", rules)]).piped(&format!("render -r rules.molt {flags}"), stream(objects))
}

fn render(objects: &[Value]) -> Output {
    render_with(RULES, "", objects)
}

fn plan(rules: &str, live: &Value, desired: &Value) -> Output {
    let folder = Folder::with(&[("rules.molt", rules), ("live.yaml", &live.to_string())]);
    folder.piped("plan -r rules.molt --live live.yaml -", desired.to_string())
}

#[test]
fn an_undescribed_name_stops_render_until_it_is_described_or_released() {
    let widget = json!({"apiVersion": "example.com/v1", "kind": "Widget", "metadata": {"name": "a"}, "spec": {"from": "settings"}});
    let fact = "kind ConfigMap { used by example.com/Widget at spec.from }";
    let stopped = render(&[config("a"), widget.clone()]).exits(1).says(fact);
    assert_eq!(stopped.stdout, "");
    render_with(&format!("{RULES}{fact}"), "", &[config("a"), widget.clone()]).exits(0).says("from: settings-");
    render(&[annotated(&config("a"), "kmolt.dev/allow-delete", "true"), widget]).exits(0);
}

#[test]
fn in_a_known_kind_only_a_field_that_says_so_or_free_form_content_stops_render() {
    let release = |spec: Value| json!({"apiVersion": "helm.toolkit.fluxcd.io/v2", "kind": "HelmRelease", "metadata": {"name": "a"}, "spec": spec});
    let container = |fields: Value| {
        let mut pod = pod("web");
        pod["spec"]["containers"][0] = merged(&pod["spec"]["containers"][0], fields);
        pod
    };
    let role = |resource: &str| json!({"apiVersion": "rbac.authorization.k8s.io/v1", "kind": "Role", "metadata": {"name": "a"}, "rules": [{"resources": [resource], "resourceNames": ["settings"]}]});
    for (other, code) in [
        (release(json!({"releaseName": "settings"})), 0),
        (release(json!({"values": {"fullnameOverride": "settings", "controllers": {"app": {}}}})), 0),
        (release(json!({"values": {"persistence": {"config": {"name": "settings"}}}})), 1),
        (release(json!({"values": {"existingConfigMap": "{{ .Values.prefix }}tings"}})), 1),
        (release(json!({"releaseName": "set", "values": {"existingConfigMap": "{{ .Release.Name }}tings"}})), 1),
        (release(json!({"values": {"existingConfigMap": "{{ .Release.Name }}tings"}})), 0),
        (container(json!({"env": [{"name": "PAGE", "value": "settings"}], "envFrom": null})), 1),
        (release(json!({"values": {"existingConfigMap": "{{ .Release.Name }}-other"}})), 0),
        (container(json!({"envFrom": [{"configMapRef": {"name": "sett${END}"}}]})), 1),
        (container(json!({"args": ["--configmap=$(POD_NAMESPACE)/settings"]})), 1),
        (container(json!({"args": ["--title=settings", "settings"]})), 0),
        (container(json!({"env": [{"name": "CONFIG_MAP_NAME", "value": "settings"}]})), 1),
        (container(json!({"env": [{"name": "PAGE", "value": "settings"}]})), 0),
        (container(json!({"args": ["--config-map", "settings"]})), 1),
        (container(json!({"args": ["--defaults=default/settings"]})), 1),
        (role("configmaps"), 1),
        (role("leases"), 0),
    ] {
        assert_eq!(render(&[config("a"), other.clone()]).code, code, "{other}");
    }
}

#[test]
fn a_namespace_is_never_guessed_in_silence() {
    let rules = r#"rule rotated for ConfigMap in "shop" { rotate on data change }"#;
    let objects = [config("a"), pod("web")];
    render_with(rules, "", &objects).exits(1).says("--post-renderer-args=--namespace=NAME");
    render_with(rules, "-n shop", &objects).exits(0).says("name: settings-");
    assert!(!render_with(rules, "-n other", &objects).exits(0).all().contains("settings-"));
    render_with(rules, "", &[config("a"), in_namespace(&pod("web"), "shop")]).exits(0).says("as if it were `shop`");
    assert_eq!(render(&objects).exits(0).stderr, "");

    let apart = [config("a"), in_namespace(&pod("web"), "shop"), in_namespace(&pod("other"), "ops")];
    render(&apart).exits(1).says("the namespace of one of the two is not known");
    render_with(RULES, "-n shop", &apart).exits(0);
    render_with(RULES, "-n shop", &[config("a"), in_namespace(&pod("web"), "${NAMESPACE}")])
        .exits(1)
        .says("substitute it first");

    let folder = Folder::with(&[("rules.molt", rules)]);
    let from_helm =
        run(folder.command(KMOLT).args(["render", "-r", "rules.molt"]).env("HELM_NAMESPACE", "shop"), stream(&objects));
    from_helm.exits(0).says("name: settings-");
    let function = json!({"spec": {"rules": ["rules.molt"], "namespace": "shop"}});
    let list = json!({"apiVersion": "config.kubernetes.io/v1", "kind": "ResourceList", "items": objects, "functionConfig": function});
    folder.piped("render", list.to_string()).exits(0).says("name: settings-");
}

#[test]
fn helms_pull_report_and_repeated_objects_are_read() {
    let folder = Folder::with(&[("rules.molt", RULES), ("live.yaml", &config("a").to_string())]);
    let hook = annotated(&config("b"), "helm.sh/hook", "pre-install");
    let input =
        format!("Pulled: registry.example/shop:1\nDigest: sha256:ab\n{}", stream(&[hook, config("b"), config("b")]));
    let planned = folder.piped("plan --live live.yaml --owner me --prune -o json -", &input).exits(0);
    assert_eq!(planned.steps(), ["patch ConfigMap"]);
    assert!(!planned.all().contains("hook") && !planned.all().contains("kipped"));
    assert_eq!(documents(&folder.piped("render -r rules.molt", &input).exits(0).stdout).len(), 3);
    for command in ["plan --live live.yaml -", "render -r rules.molt"] {
        folder.piped(command, stream(&[config("a"), config("b")])).exits(2).says("duplicate object");
    }
    folder.piped("check -r rules.molt -", format!("Pulled: a\nother: b\n{}", stream(&[config("a")]))).exits(2);
}

#[test]
fn a_hook_that_runs_first_gets_the_revision_of_its_own_copy() {
    let hook = |object: &Value, event| annotated(object, "helm.sh/hook", event);
    let objects = [
        hook(&config("a"), "pre-install"),
        config("b"),
        hook(&pod("before"), "pre-install"),
        hook(&pod("after"), "post-install"),
        pod("web"),
    ];
    let rendered = documents(&render(&objects).exits(0).says("Helm 3 does not post-render hooks").stdout);
    assert!(!render(&objects).stderr.contains("runs before"));
    render(&objects[1..]).exits(0).says("this hook runs before a new revision of `settings` exists");
    let names = [&rendered[0]["metadata"]["name"], &rendered[1]["metadata"]["name"]];
    assert_ne!(names[0], names[1]);
    assert_eq!(rendered[2..].iter().map(config_of).collect::<Vec<_>>(), [names[0], names[1], names[1]]);
}

#[test]
fn a_rotation_on_a_placeholder_is_refused_unless_the_text_is_literal() {
    let with_variable = config("https://${DOMAIN}");
    render(&[with_variable.clone(), pod("web")]).exits(1).says("`data.mode` has a placeholder");
    plan(RULES, &config("a"), &with_variable).exits(1);
    plan(RULES, &with_variable, &with_variable).exits(0);
    render(&[config("#!/bin/sh\ncd ${HOME}\n"), pod("web")]).exits(0).says("may have a placeholder");
    for literal in [
        config("$${DOMAIN}"),
        config("${server.port}"),
        annotated(&with_variable, "kustomize.toolkit.fluxcd.io/substitute", "disabled"),
    ] {
        assert_eq!(render(&[literal, pod("web")]).exits(0).stderr, "");
    }
    let of_chart = format!("---\n# Source: web/templates/a.yaml\n{with_variable}\n");
    Folder::with(&[("rules.molt", RULES)]).piped("render -r rules.molt", of_chart).exits(0);
    let source = merged(&with_variable, json!({"metadata": {"labels": {"kmolt.dev/source": "true"}}}));
    render(&[source, pod("web")]).exits(0);
}

#[test]
fn ciphertext_is_neither_hashed_nor_shown_as_a_change() {
    let encrypted = |text: &str| {
        let value = format!("ENC[AES256_GCM,data:{text},type:str]");
        json!({"apiVersion": "v1", "kind": "Secret", "metadata": {"name": "token"}, "stringData": {"token": value}, "sops": {"mac": value}})
    };
    render(&[encrypted("a")]).exits(1).says("`stringData.token` is encrypted with SOPS");
    assert!(!plan("# none", &encrypted("a"), &encrypted("b")).exits(0).says("data.token").all().contains("sops"));
    plan("# none", &encrypted("a"), &merged(&encrypted("a"), json!({"sops": {"mac": "other"}}))).says("No changes");
}

#[test]
fn a_placeholder_is_not_judged_and_the_plan_says_so() {
    let claim = |size: &str, class: &str| {
        let spec = json!({"accessModes": ["ReadWriteOnce"], "storageClassName": class, "resources": {"requests": {"storage": size}}});
        json!({"apiVersion": "v1", "kind": "PersistentVolumeClaim", "metadata": {"name": "data"}, "spec": spec})
    };
    let rules = "rule sizes for PersistentVolumeClaim {\n  grow only spec.resources.requests.storage\n  \
assert quantity(self.spec.resources.requests.storage).isLessThan(quantity(\"1Ti\"))\n}";
    plan(rules, &claim("5Gi", "fast"), &claim("${SIZE}", "fast"))
        .exits(0)
        .says("`spec.resources.requests.storage` is not judged");
    plan(rules, &claim("5Gi", "fast"), &claim("5Gi", "${CLASS}"))
        .exits(0)
        .says("`spec.storageClassName` is not judged");
    plan(rules, &claim("5Gi", "fast"), &claim("5Gi", "slow-${ZONE}")).exits(1);
    plan(rules, &claim("5Gi", "${CLASS}"), &claim("2Ti", "${CLASS}")).exits(1);
}

#[test]
fn rendering_an_edited_rendering_gives_the_names_of_the_edited_input() {
    let rules = format!(
        "{RULES}kind PodTemplate {{ used by nothing }}\nrule templates for PodTemplate {{ rotate on template change }}"
    );
    let template = json!({"apiVersion": "v1", "kind": "PodTemplate", "metadata": {"name": "t"}, "template": {"spec": pod("t")["spec"]}});
    let rendered = |objects: &[Value]| documents(&render_with(&rules, "", objects).exits(0).stdout);
    let base = rendered(&[config("a"), template.clone(), pod("web")]);
    assert_eq!(rendered(&base), base);

    let mut overlay = base.clone();
    overlay[0]["data"]["mode"] = "b".into();
    overlay.push(pod("added"));
    let expected = rendered(&[config("b"), template, pod("web"), pod("added")]);
    assert_eq!(rendered(&overlay), expected);

    render_with(&rules, "", &[overlay[0].clone(), expected[0].clone()]).exits(1).says("another object has too");
}
