//! What `--deployer` makes of updates and removals.

use serde_json::{Value, json};

use crate::support::{Folder, Output, crd, merged, stream, text};

const FLUX_FORCE: &str = "kustomize.toolkit.fluxcd.io/force: enabled";
const ARGO_REPLACE: &str = "argocd.argoproj.io/sync-options: Force=true,Replace=true";

fn object(api_version: &str, kind: &str, name: &str, fields: Value) -> Value {
    merged(&json!({"apiVersion": api_version, "kind": kind, "metadata": {"name": name}}), fields)
}

fn settings(name: &str) -> Value {
    object("v1", "ConfigMap", name, json!({"data": {"of": name}}))
}

fn claim(mode: &str) -> Value {
    object(
        "v1",
        "PersistentVolumeClaim",
        "data",
        json!({"spec": {"accessModes": [mode], "resources": {"requests": {"storage": "1Gi"}}}}),
    )
}

fn job(image: &str) -> Value {
    object(
        "batch/v1",
        "Job",
        "migrate",
        json!({"spec": {"template": {"spec": {"restartPolicy": "Never", "containers": [{"name": "a", "image": image}]}}}}),
    )
}

fn workload(kind: &str, label: &str) -> Value {
    let container = json!({"name": "a", "image": "a:1", "envFrom": [{"secretRef": {"name": "login"}}]});
    let template = json!({"metadata": {"labels": {"app": label}}, "spec": {"containers": [container]}});
    object("apps/v1", kind, "web", json!({"spec": {"selector": {"matchLabels": {"app": label}}, "template": template}}))
}

/// `annotation` is `KEY: VALUE`, or empty.
fn marked(object: &Value, annotation: &str) -> Value {
    let Some((key, value)) = annotation.split_once(": ") else { return object.clone() };
    merged(object, json!({"metadata": {"annotations": {key: value}}}))
}

fn plan(deployer: &str, rules: &str, before: &[Value], after: &[Value]) -> Output {
    let folder = Folder::with(&[("rules.molt", rules), ("before.yaml", &stream(before))]);
    folder.piped(&format!("plan -r rules.molt --deployer {deployer} --live before.yaml -o json -"), stream(after))
}

/// The severities, then the actions of the steps, blocked or not, then the outcomes of the removals.
fn verdict(output: &Output) -> String {
    let report = output.json();
    let lists = [("findings", "severity"), ("steps", "action"), ("blocked", "action"), ("removed", "outcome")];
    let words = lists
        .iter()
        .flat_map(|(list, field)| report[list].as_array().unwrap().iter().map(move |entry| text(&entry[field])));
    words.collect::<Vec<_>>().join(" ")
}

#[test]
fn a_changed_job_is_replaced_skipped_or_refused_as_its_deployer_reads_its_marks() {
    for (deployer, mark, expected) in [
        ("flux", "", "deny patch"),
        ("flux", FLUX_FORCE, "recreate"),
        ("flux", "kustomize.toolkit.fluxcd.io/force: true", "deny patch"),
        ("flux", "kustomize.toolkit.fluxcd.io/ssa: IfNotPresent", "warn"),
        ("flux", "kustomize.toolkit.fluxcd.io/reconcile: Disabled", "warn"),
        ("flux", ARGO_REPLACE, "deny patch"),
        ("flux", "helm.sh/hook: pre-upgrade", "deny patch"),
        ("argocd", ARGO_REPLACE, "recreate"),
        ("argocd", "argocd.argoproj.io/sync-options: Replace=true", "deny patch"),
        ("argocd", "argocd.argoproj.io/sync-options: Force=true", "recreate"),
        ("argocd", "argocd.argoproj.io/hook: PreSync", "recreate"),
        ("argocd", "argocd.argoproj.io/hook: Skip", "warn"),
        ("argocd", "helm.sh/hook: pre-install", "recreate"),
        ("argocd", FLUX_FORCE, "deny patch"),
        ("helm", "helm.sh/hook: post-upgrade", "recreate"),
        ("helm", "helm.sh/hook: pre-install", "warn"),
        ("helm", "helm.sh/hook: test", ""),
        ("helm", "argocd.argoproj.io/hook: PreSync", "deny patch"),
        ("kubectl", "helm.sh/hook: pre-upgrade", "deny patch"),
    ] {
        let output = plan(deployer, "", &[marked(&job("a:1"), mark)], &[marked(&job("a:2"), mark)]);
        assert_eq!(verdict(&output), expected, "{deployer} {mark}");
    }
}

#[test]
fn only_a_job_with_a_short_ttl_has_gone() {
    for (ttl, expected) in [(0, "create"), (86_400, "deny patch")] {
        let job = |image| merged(&job(image), json!({"spec": {"ttlSecondsAfterFinished": ttl}}));
        assert_eq!(verdict(&plan("helm", "", &[job("a:1")], &[job("a:2")])), expected);
    }
}

#[test]
fn a_forced_replacement_is_denied_if_it_loses_data_or_cannot_be_created() {
    let invalid = merged(&workload("Deployment", "b"), json!({"spec": {"replicas": -1}}));
    for (deployer, mark) in [("flux", FLUX_FORCE), ("argocd", ARGO_REPLACE)] {
        for (before, after, expected) in [
            (workload("Deployment", "a"), workload("Deployment", "b"), "recreate"),
            (workload("Deployment", "a"), invalid.clone(), "deny recreate"),
            (workload("StatefulSet", "a"), workload("StatefulSet", "b"), "deny recreate"),
            (claim("ReadWriteOnce"), claim("ReadWriteMany"), "deny recreate"),
            (marked(&claim("ReadWriteOnce"), "kmolt.dev/allow-delete: true"), claim("ReadWriteMany"), "recreate"),
        ] {
            assert_eq!(
                verdict(&plan(deployer, "", &[marked(&before, mark)], &[marked(&after, mark)])),
                expected,
                "{deployer} {after}"
            );
        }
    }
}

#[test]
fn a_rule_that_the_deployer_does_not_carry_out_is_named() {
    let recreate = "rule jobs for batch/Job { immutable fields else recreate }";
    assert_eq!(verdict(&plan("kmolt", recreate, &[job("a:1")], &[job("a:2")])), "recreate");
    plan("helm", recreate, &[job("a:1")], &[job("a:2")]).exits(1).says("but Helm only tries to update it");
    assert_eq!(verdict(&plan("flux", recreate, &[job("a:1")], &[marked(&job("a:2"), FLUX_FORCE)])), "recreate");

    let rotate = "rule settings for ConfigMap { rotate on data change }";
    let changed = merged(&settings("a"), json!({"data": {"b": "c"}}));
    plan("argocd", rotate, &[settings("a")], &[changed])
        .exits(0)
        .says("only if the manifests go through `kmolt render`");
}

#[test]
fn a_claim_that_leaves_is_deleted_unless_its_deployer_keeps_it() {
    for (deployer, mark, expected) in [
        ("kmolt", "", "kept"),
        ("kubectl", "", "kept"),
        ("helm", "", "deny prune deleted"),
        ("helm", "helm.sh/resource-policy: keep", "kept"),
        ("flux", "kustomize.toolkit.fluxcd.io/prune: disabled", "kept"),
        ("flux", "kustomize.toolkit.fluxcd.io/reconcile: disabled", "warn kept"),
        ("flux", "helm.sh/resource-policy: keep", "deny prune deleted"),
        ("flux", "kmolt.dev/allow-delete: true", "prune deleted"),
        ("argocd", "argocd.argoproj.io/sync-options: Prune=false", "kept"),
        ("argocd", "argocd.argoproj.io/sync-options: Prune=confirm", "warn kept"),
        ("argocd", "argocd.argoproj.io/sync-options: Delete=false", "deny prune deleted"),
    ] {
        let output = plan(deployer, "", &[settings("a"), marked(&claim("ReadWriteOnce"), mark)], &[settings("a")]);
        assert_eq!(verdict(&output), expected, "{deployer} {mark}");
        assert!(!output.stdout.contains("No changes"));
    }
}

#[test]
fn a_removal_is_denied_while_something_that_stays_needs_the_object() {
    let secret = object("v1", "Secret", "login", json!({}));
    let web = workload("Deployment", "a");
    let writer =
        object("external-secrets.io/v1", "ExternalSecret", "login", json!({"spec": {"target": {"name": "login"}}}));
    let custom = |spec| object("a.example/v1", "Thing", "thing", json!({"spec": spec}));
    let consenting = |container| marked(&container, "kmolt.dev/allow-delete: true");
    for (removed, staying, added, expected) in [
        (vec![secret.clone()], web.clone(), None, "deny prune deleted"),
        (vec![secret.clone(), web.clone()], settings("a"), None, "prune prune deleted deleted"),
        (vec![secret.clone()], web, Some(writer), "create prune deleted"),
        (vec![secret.clone()], custom(json!({"existingSecret": "login"})), None, "deny prune deleted"),
        (vec![secret], custom(json!({"title": "login"})), None, "warn prune deleted"),
        (vec![consenting(object("v1", "Namespace", "default", json!({})))], settings("a"), None, "deny prune deleted"),
        (vec![consenting(crd("a.example/v1/Thing", None))], custom(json!({})), None, "deny prune deleted"),
    ] {
        let before = [removed, vec![staying.clone()]].concat();
        let after: Vec<Value> = added.into_iter().chain([staying]).collect();
        assert_eq!(verdict(&plan("flux", "", &before, &after)), expected, "{before:?}");
    }
}

#[test]
fn an_undeletable_object_is_denied_by_its_rule() {
    let output =
        plan("helm", "rule precious for ConfigMap { undeletable }", &[settings("a"), settings("b")], &[settings("a")]);
    assert_eq!(output.exits(1).json()["findings"][0]["rule"], "precious");
}

#[test]
fn a_rename_is_one_only_if_the_content_is_alike() {
    let renamed_to = |before: Value, after: Value| {
        plan("flux", "", &[before], &[after]).json()["removed"][0]["renamedTo"]["name"].clone()
    };
    let called = |object: Value, name| merged(&object, json!({"metadata": {"name": name}}));
    assert_eq!(renamed_to(claim("ReadWriteOnce"), called(claim("ReadWriteOnce"), "files")), "files");
    assert_eq!(
        renamed_to(called(settings("a"), "app-5g8h2k9m4b"), called(settings("b"), "app-7c6d2f9t4k")),
        "app-7c6d2f9t4k"
    );
    assert_eq!(renamed_to(settings("a"), called(settings("other"), "b")), Value::Null);
}

#[test]
fn an_object_from_a_cluster_has_not_left_any_manifests() {
    let stored = merged(&claim("ReadWriteOnce"), json!({"metadata": {"uid": "1"}}));
    assert_eq!(verdict(&plan("flux", "", &[settings("a"), stored], &[settings("a")])), "");
}

#[test]
fn since_reads_the_folder_that_the_earlier_config_named_and_excuses_what_is_unchanged() {
    let retired = merged(&workload("Deployment", "a"), json!({"apiVersion": "apps/v1beta2"}));
    let folder =
        Folder::with(&[("kmolt.yaml", "manifests: old"), ("old/all.yaml", &stream(&[retired, settings("a")]))]);
    for line in ["init -q", "add .", "-c user.name=test -c user.email=test@example.com commit -qm start", "mv old new"]
    {
        folder.tool("git", line, "").exits(0);
    }
    folder.write("kmolt.yaml", "manifests: new");
    folder.kmolt("plan --since HEAD --exit-code").exits(0).says("warn[server]").says("No changes: 2 objects");
    folder.write(
        "new/all.yaml",
        stream(&[merged(&workload("Deployment", "a"), json!({"apiVersion": "apps/v1beta2", "spec": {"replicas": 2}}))]),
    );
    let output = folder.kmolt("plan --since HEAD -o json").exits(1);
    assert_eq!(verdict(&output), "deny patch kept");
}

#[test]
fn a_claim_that_every_sync_replaces_warns_beside_any_change() {
    let claim = marked(&claim("ReadWriteOnce"), ARGO_REPLACE);
    let before = [claim.clone(), settings("a")];
    assert_eq!(verdict(&plan("argocd", "", &before, &before)), "");
    assert_eq!(verdict(&plan("argocd", "", &before, &[claim, settings("a"), settings("b")])), "warn create");
}

#[test]
fn a_deletion_that_may_matter_is_a_warning() {
    let subjects = json!({"subjects": [{"kind": "ServiceAccount", "name": "web", "namespace": "default"}], "roleRef": {"kind": "Role", "name": "a"}});
    let values = object("a.example/v1", "Chart", "db", json!({"spec": {"existingSecret": "made"}}));
    for (removed, staying) in [
        (object("a.example/v1", "Bucket", "photos", json!({})), settings("a")),
        (
            object("v1", "ServiceAccount", "web", json!({})),
            object("rbac.authorization.k8s.io/v1", "RoleBinding", "a", subjects),
        ),
        (
            object("external-secrets.io/v1", "ExternalSecret", "login", json!({"spec": {"target": {"name": "made"}}})),
            values,
        ),
    ] {
        assert_eq!(
            verdict(&plan("flux", "", &[removed.clone(), staying.clone()], &[staying])),
            "warn prune deleted",
            "{removed}"
        );
    }
}
