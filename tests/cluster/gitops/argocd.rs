//! Following Argo CD through a repository.

use serde_json::{Value, json};

use super::repository::{DEPLOYMENT, Repository, URL, claim, config_map, find, listed, title, values_of, write_chart};
use crate::support::{merged, text};

const FINALIZER: &str = "resources-finalizer.argocd.argoproj.io";

/// It deploys the folder of its name to the namespace of its name.
pub fn application(name: &str, more: Value) -> Value {
    let spec = json!({
        "source": {"repoURL": URL, "path": name, "targetRevision": "HEAD"},
        "destination": {"server": "https://kubernetes.default.svc", "namespace": name},
        "syncPolicy": {"automated": {"prune": true}},
    });
    json!({"apiVersion": "argoproj.io/v1alpha1", "kind": "Application", "metadata": {"name": name}, "spec": merged(&spec, more)})
}

fn application_set(generator: Value, template: &Value, more: Value) -> Value {
    let spec =
        json!({"generators": [generator], "template": {"metadata": template["metadata"], "spec": template["spec"]}});
    json!({"apiVersion": "argoproj.io/v1alpha1", "kind": "ApplicationSet", "metadata": {"name": "all"}, "spec": merged(&spec, more)})
}

fn with_applications(objects: &[Value]) -> Repository {
    let repository = Repository::new("targets:\n  fleet: {argocd: root}\n");
    repository.put("root/all.yaml", objects);
    repository
}

fn of_kind(objects: &[Value], kind: &str) -> Vec<String> {
    objects.iter().filter(|object| object["kind"] == kind).map(title).collect()
}

#[test]
fn an_app_of_apps_is_followed_to_each_type_of_source() {
    let directory = json!({"source": {"directory": {"recurse": true, "exclude": "{old/*,*.bak.yaml}"}}});
    let kustomize = json!({"source": {"kustomize": {"namePrefix": "a-", "images": ["registry.example/web:2"], "replicas": [{"name": "web", "count": "4"}]}}});
    let helm = json!({"source": {"helm": {
        "valueFiles": ["/shared.yaml", "missing.yaml"], "ignoreMissingValueFiles": true, "values": "b: inline\nc: inline",
        "parameters": [{"name": "c", "value": "$ARGOCD_APP_NAME,1"}, {"name": "d", "value": "1", "forceString": true}],
    }}});
    let repository = with_applications(&[application("apps", json!({"destination": {"namespace": "argocd"}}))]);
    repository.put(
        "apps/all.yaml",
        &[application("plain", directory), application("overlay", kustomize), application("chart", helm)],
    );
    for (path, name) in [("deep/a.json", "wanted"), ("old/deep/b.yaml", "old"), ("c.bak.yaml", "backup")] {
        repository.write(&format!("plain/{path}"), &config_map(name, json!({})).to_string());
    }
    repository.write("plain/values.yaml", "no: {{ object");
    repository.write("overlay/kustomization.yaml", "resources: [web.yaml]\n");
    repository.write("overlay/web.yaml", DEPLOYMENT);
    repository.write("overlay/.argocd-source-overlay.yaml", "kustomize: {images: ['registry.example/web:3']}\n");
    write_chart(&repository, "chart");
    repository.write("shared.yaml", "a: file\nb: file\n");

    let objects = repository.rendered();
    assert_eq!(of_kind(&objects, "ConfigMap"), ["ConfigMap plain/wanted", "ConfigMap chart/chart-chart"]);
    let web = &find(&objects, "Deployment overlay/a-web")["spec"];
    assert_eq!(
        (&web["replicas"], &web["template"]["spec"]["containers"][0]["image"]),
        (&json!(4), &json!("registry.example/web:3"))
    );
    let values = values_of(find(&objects, "ConfigMap chart/chart-chart"));
    assert_eq!(values, json!({"own": "chart", "a": "file", "b": "inline", "c": "chart,1", "d": "1"}));
}

#[test]
fn of_several_sources_those_that_cannot_be_rendered_are_listed_and_the_rest_is_planned() {
    let sources = json!([
        {"repoURL": "https://charts.example", "chart": "db", "targetRevision": "1.0.0", "helm": {"valueFiles": ["$own/db.yaml"]}},
        {"repoURL": URL, "ref": "own"},
        {"repoURL": URL, "path": "shop"},
        {"repoURL": "https://git.example/other/apps", "path": "shop"},
        {"repoURL": URL, "path": "shop", "plugin": {"name": "vault"}},
    ]);
    let repository = with_applications(&[application("shop", json!({"source": null, "sources": sources}))]);
    repository.put("shop/a.yaml", &[config_map("settings", json!({}))]);
    repository.write("db.yaml", "size: 1\n");
    repository.commit();
    insta::assert_snapshot!(repository.plan().exits(0).all());
    repository.write("db.yaml", "size: 2\n");
    assert_eq!(repository.report()["unexamined"][0]["changed"], true);
}

#[test]
fn a_folder_that_leaves_a_git_generator_takes_its_data_along() {
    let generator = json!({"git": {"repoURL": URL, "revision": "HEAD", "directories": [{"path": "apps/*"}, {"path": "apps/old", "exclude": true}]}});
    let template =
        application("{{ path.basenameNormalized }}", json!({"source": {"path": "{{path}}"}, "syncPolicy": null}));
    for (policy, status) in [
        (json!({}), 1),
        (json!({"preserveResourcesOnDeletion": true}), 0),
        (json!({"applicationsSync": "create-update"}), 0),
    ] {
        let repository =
            with_applications(&[application_set(generator.clone(), &template, json!({"syncPolicy": policy}))]);
        for folder in ["My_DB", "web", "old", ".hidden"] {
            repository.put(&format!("apps/{folder}/claim.yaml"), &[claim("data")]);
        }
        assert_eq!(
            of_kind(&repository.rendered(), "Application"),
            ["Application argocd/my-db", "Application argocd/web"]
        );
        repository.commit();
        repository.git("rm -qr apps/My_DB");
        repository.plan().exits(status).says("PersistentVolumeClaim my-db/data");
    }
}

#[test]
fn a_matrix_with_go_templates_gives_a_plan_for_each_cluster() {
    let clusters = json!({"list": {"elements": [{"cluster": "in-cluster"}, {"cluster": "edge"}]}});
    let files = json!({"git": {"repoURL": URL, "files": [{"path": "apps/*/app.yaml"}]}});
    let destination =
        json!({"server": null, "name": "{{ .cluster }}", "namespace": "{{ .team.name | upper | lower }}"});
    let template = application(
        "{{ .cluster }}-{{ index .path.segments 1 }}",
        json!({"source": {"path": "{{ .path.path }}/live"}, "destination": destination}),
    );
    let set =
        application_set(json!({"matrix": {"generators": [clusters, files]}}), &template, json!({"goTemplate": true}));
    let repository = with_applications(&[set]);
    repository.write("apps/web/app.yaml", "team: {name: shop}\n");
    repository.put("apps/web/live/a.yaml", &[config_map("settings", json!({"a": "1"}))]);
    assert_eq!(
        of_kind(&repository.rendered(), "Application"),
        ["Application argocd/in-cluster-web", "Application argocd/edge-web"]
    );
    repository.commit();
    repository.edit("apps/web/live/a.yaml", "\"1\"", "\"2\"");
    assert_eq!(
        listed(&repository.report(), "steps", "cluster"),
        [" ConfigMap shop/settings", "edge ConfigMap shop/settings"]
    );
}

#[test]
fn a_cluster_generator_is_not_examined() {
    let repository =
        with_applications(&[application_set(json!({"clusters": {}}), &application("{{name}}", json!({})), json!({}))]);
    repository.commit();
    let report = repository.report();
    assert_eq!(
        (text(&report["unexamined"][0]["subject"]), text(&report["unexamined"][0]["detail"])),
        ("ApplicationSet argocd/all".into(), "clusters".into())
    );
}

#[test]
fn a_removal_is_a_deletion_only_where_argo_cd_prunes_or_cascades() {
    let manual = application("shop", json!({"syncPolicy": null}));
    let cascading = merged(&manual, json!({"metadata": {"finalizers": [FINALIZER]}}));
    let other = application("other", json!({}));
    for (before, after, findings) in [
        (application("shop", json!({})), application("shop", json!({})), vec!["deny"]),
        (manual.clone(), manual.clone(), vec!["warn"]),
        (manual, other.clone(), vec![]),
        (cascading, other, vec!["deny"]),
    ] {
        let repository = with_applications(&[before]);
        repository.put("shop/claim.yaml", &[claim("data")]);
        repository.write("shop/README.md", "");
        repository.write("other/README.md", "");
        repository.commit();
        repository.git("rm -q shop/claim.yaml");
        repository.put("root/all.yaml", &[after]);
        let expected: Vec<String> =
            findings.iter().map(|severity| format!("{severity} PersistentVolumeClaim shop/data")).collect();
        assert_eq!(listed(&repository.report(), "findings", "severity"), expected);
    }
}

#[test]
fn ignored_differences_start_no_sync_and_stay_if_they_are_respected() {
    let ignored = json!([{"group": "apps", "kind": "Deployment", "jqPathExpressions": [".spec.template.spec.containers[].image"]}]);
    for (options, message, status) in
        [(json!([]), "starts no sync", 3), (json!(["RespectIgnoreDifferences=true"]), "the live value stays", 0)]
    {
        let repository = with_applications(&[application(
            "shop",
            json!({"ignoreDifferences": ignored, "syncPolicy": {"syncOptions": options}}),
        )]);
        repository.write("shop/web.yaml", DEPLOYMENT);
        repository.commit();
        repository.edit("shop/web.yaml", "web:1", "web:2");
        repository.kmolt("plan --since HEAD --exit-code").exits(status).says(message);
    }
}

#[test]
fn an_application_that_deploys_itself_and_a_hook_with_a_generated_name_are_no_change() {
    let repository = with_applications(&[
        application("root", json!({"destination": {"namespace": "argocd"}})),
        application("shop", json!({})),
    ]);
    let hook = json!({"metadata": {"name": null, "generateName": "migrate-", "annotations": {"argocd.argoproj.io/hook": "PreSync"}}});
    repository.put("shop/hook.yaml", &[merged(&config_map("", json!({"a": "1"})), hook)]);
    repository.commit();
    repository.plan().exits(0).says("No changes: 3 objects");
    repository.put("root/all.yaml", &[application("other", json!({"source": {"path": "shop"}}))]);
    repository.plan().exits(0).says("prune    Application argocd/root");
}

#[test]
fn a_mirror_is_recognised_by_its_paths_and_a_namesake_is_not() {
    let foreign =
        application("other", json!({"source": {"repoURL": "https://git.example/other/apps", "path": "shop"}}));
    let repository = with_applications(&[application("shop", json!({})), foreign]);
    repository.put("shop/a.yaml", &[config_map("settings", json!({}))]);
    for (remote, expected) in [("https://mirror.example/fork/fleet", 1), ("https://git.example/team/unrelated", 0)] {
        repository.git(&format!("remote set-url origin {remote}"));
        assert_eq!(of_kind(&repository.rendered(), "ConfigMap").len(), expected, "{remote}");
    }
}

#[test]
fn an_application_set_reads_no_sync_options_on_its_applications() {
    let options = json!({"metadata": {"annotations": {"argocd.argoproj.io/sync-options": "Prune=false,Delete=false"}}});
    let template = merged(&application("{{name}}", json!({})), options);
    let set = |elements| application_set(json!({"list": {"elements": elements}}), &template, json!({}));
    let repository = with_applications(&[set(json!([{"name": "shop"}]))]);
    repository.put("shop/claim.yaml", &[claim("data")]);
    repository.commit();
    repository.put("root/all.yaml", &[set(json!([]))]);
    repository.plan().exits(1).says("it is deleted with Application argocd/shop, but it holds data");
}

#[test]
fn a_go_template_that_argo_cd_would_refuse_is_an_error() {
    for (path, status, message) in [
        ("{{ .nmae }}", 2, "names `.nmae`"),
        ("{{ name }}", 2, "its Go template fails: function \"name\" not defined"),
        ("{{ .name | normalize }}", 0, "Checked 3 objects"),
        ("{{ slugify .name }}", 0, "a function that only Argo CD has"),
    ] {
        let template = application("shop", json!({"source": {"path": path}}));
        let settings = json!({"goTemplate": true, "goTemplateOptions": ["missingkey=error"]});
        let repository = with_applications(&[application_set(
            json!({"list": {"elements": [{"name": "My_Shop"}]}}),
            &template,
            settings,
        )]);
        repository.put("my-shop/a.yaml", &[config_map("a", json!({}))]);
        repository.kmolt("check").exits(status).says(message);
    }
}
