//! A pull request can read no file outside the repository, and can run and fetch nothing.

use std::os::unix::fs::symlink;

use serde_json::json;

use super::repository::{Repository, config_map, write_chart, write_script};
use super::server::Server;

const SECRET: &str = "sesame";

/// With a secret in a file beside it, and one in `.git`. Also returns the way from `app` to the first.
fn with_secrets(source: &str) -> (Repository, String) {
    let repository = Repository::new(&format!("targets:\n  app: {{{source}}}\n"));
    let manifest = config_map("stolen", json!({"token": SECRET})).to_string();
    repository.home.write("secret.yaml", &manifest);
    repository.write(".git/secret.yaml", &manifest);
    repository.commit();
    let home = repository.home.path("");
    let way = format!("../../{}/secret.yaml", home.file_name().unwrap().to_str().unwrap());
    (repository, way)
}

#[track_caller]
fn assert_refused(repository: &Repository, case: &str) {
    let output = repository.kmolt("render");
    assert!(output.code == 2 && !output.all().contains(SECRET), "{case}: {output:?}");
    assert_eq!(repository.take_runs(), [""; 0], "{case}");
}

#[test]
fn no_field_of_a_kustomization_leads_out_of_the_repository() {
    let (repository, way) = with_secrets("kustomize: app");
    let absolute = repository.home.path("secret.yaml");
    repository.write("app/README.md", "");
    symlink(&absolute, repository.folder.path("app/absolute.yaml")).unwrap();
    symlink(&way, repository.folder.path("app/relative.yaml")).unwrap();
    symlink("../.git", repository.folder.path("app/folder")).unwrap();
    for path in [
        way.as_str(),
        absolute.to_str().unwrap(),
        "absolute.yaml",
        "relative.yaml",
        "../.git/secret.yaml",
        "folder/secret.yaml",
    ] {
        let generator =
            json!({"apiVersion": "builtin", "kind": "ConfigMapGenerator", "metadata": {"name": "a"}, "Files": [path]});
        for kustomization in [
            json!({"resources": [path]}),
            json!({"RESOURCES": [path]}),
            json!({"configMapGenerator": [{"name": "a", "files": [format!("key={path}")]}]}),
            json!({"patches": [{"PATH": path}]}),
            json!({"generators": [generator.to_string()]}),
            json!({"helmCharts": [{"name": "a", "valuesFile": path}]}),
        ] {
            repository.write("app/kustomization.yaml", &kustomization.to_string());
            assert_refused(&repository, &kustomization.to_string());
        }
    }
}

#[test]
fn neither_does_a_target_a_folder_of_manifests_or_a_chart() {
    let (repository, way) = with_secrets("manifests: app");
    write_chart(&repository, "app");
    symlink(&way, repository.folder.path("app/link.yaml")).unwrap();
    let outside = &way[3..];
    for source in [
        "manifests: app",
        "helm: {chart: app}",
        &format!("manifests: {outside}"),
        &format!("helm: {{chart: app, values: {outside}}}"),
        &format!("argocd: {outside}"),
    ] {
        repository.write("kmolt.yaml", &format!("targets:\n  app: {{{source}}}\n"));
        assert_refused(&repository, source);
    }
}

#[test]
fn a_plugin_runs_only_when_it_is_asked_for() {
    let (repository, _) = with_secrets("kustomize: app");
    let sign = repository.home.path("ran");
    write_script(&repository.folder, "app/plugin", &format!("#!/bin/sh\ntouch '{}'\ncat\n", sign.display()));
    let function = json!({"config.kubernetes.io/function": "exec: {path: ./plugin}"});
    repository.put("app/function.yaml", &[json!({"apiVersion": "a.example/v1", "kind": "Function", "metadata": {"name": "a", "annotations": function}})]);
    repository.put("app/a.yaml", &[config_map("settings", json!({}))]);
    repository.write("app/kustomization.yaml", "resources: [a.yaml]\ntransformers: [function.yaml]\n");
    repository.plan().exits(0).says("runs only with `--enable-plugins`");
    assert!(!sign.exists());
    repository.kmolt("plan --since HEAD --enable-plugins").exits(0).says("create   ConfigMap default/settings");
    assert!(sign.exists());
}

#[test]
fn no_tool_fetches_a_url_or_takes_a_name_for_a_flag() {
    let server = Server::start(|_, _| None);
    let (repository, _) = with_secrets("kustomize: app");
    repository.put("app/a.yaml", &[config_map("settings", json!({}))]);
    repository.write("app/kustomization.yaml", &format!("resources: [a.yaml, '{}/b.yaml']\n", server.url));
    repository.plan().exits(0).says("create   ConfigMap default/settings").says("takes resources from a URL");

    write_chart(&repository, "chart");
    repository.write("chart/values.schema.json", &json!({"$ref": format!("{}/schema.json", server.url)}).to_string());
    repository.write("kmolt.yaml", "targets:\n  chart: {helm: {chart: chart}}\n");
    repository.kmolt("render").exits(0);
    assert_eq!(server.requests(), [""; 0]);

    repository.write("kmolt.yaml", "targets:\n  chart: {helm: {chart: chart, release: --help}}\n");
    repository.kmolt("render").exits(2).says("release name");
}
