//! Charts: local ones, their dependencies, and those of a repository.

use std::net::TcpListener;

use serde_json::json;

use super::repository::{DEPLOYMENT, Repository, find, values_of, write_chart};
use super::server::Server;
use crate::support::{Output, run};

const CONFIG: &str = "kubernetes: '1.31'\ntargets:\n  shop:\n    helm: {chart: charts/shop, release: live, values: [live.yaml]}\n    namespace: shop\n";

fn shop() -> Repository {
    let repository = Repository::new(CONFIG);
    write_chart(&repository, "charts/shop");
    repository.write("live.yaml", "given: file\n");
    repository
}

/// Serves the chart `web`, whose version 2.0.0 has another selector.
pub fn chart_repository() -> Server {
    let source = Repository::new("");
    write_chart(&source, "web");
    for (version, label) in [("1.0.0", "app: web"), ("2.0.0", "app: next")] {
        source.write("web/templates/web.yaml", &DEPLOYMENT.replace("app: web", label));
        source.folder.tool("helm", &format!("package web --version {version} --destination served"), "").exits(0);
    }
    source.folder.tool("helm", "repo index served", "").exits(0);
    Server::start(move |request, _| {
        std::fs::read(source.folder.path(&format!("served{}", request.strip_prefix("GET ")?))).ok()
    })
}

pub fn plan_online(repository: &Repository) -> Output {
    run(repository.command().env_remove("KMOLT_OFFLINE").args(["plan", "--since", "HEAD"]), "")
}

#[test]
fn both_helms_render_a_chart_with_its_values_release_and_version_of_kubernetes() {
    for helm in ["helm3", "helm"] {
        let repository = shop();
        repository.use_tool("helm", helm);
        write_chart(&repository, "charts/common");
        repository.edit(
            "charts/shop/Chart.yaml",
            "version: 1.0.0",
            "version: 1.0.0\ndependencies: [{name: common, version: 1.0.0, repository: 'file://../common'}]",
        );
        let objects = repository.rendered();
        let own = find(&objects, "ConfigMap shop/live-shop");
        assert_eq!(values_of(own)["given"], "file");
        assert_eq!(own["data"]["kubernetes"], "31");
        assert_eq!(own["data"]["knowsKinds"], "true");
        find(&objects, "ConfigMap shop/live-common");
    }
}

#[test]
fn a_selector_that_a_chart_changes_is_denied_at_its_value_or_its_template() {
    let repository = shop();
    repository.write("charts/shop/templates/web.yaml", &DEPLOYMENT.replace("app: web", "app: {{ .Values.given }}"));
    repository.commit();
    repository.edit("live.yaml", "file", "other");
    repository.plan().exits(1).says("refuses a change to `spec.selector.matchLabels.app`").says("at live.yaml:1:1");
    repository.write("charts/shop/templates/web.yaml", DEPLOYMENT);
    repository.plan().exits(1).says("at charts/shop/templates/web.yaml:8:7");
    repository.write("charts/shop/templates/web.yaml", "{{ fail \"no such thing\" }}");
    repository.plan().exits(2).says("no such thing");
}

#[test]
fn a_remote_dependency_is_pulled_once_and_then_needs_no_network() {
    let server = chart_repository();
    let repository = shop();
    let dependency =
        format!("version: 1.0.0\ndependencies: [{{name: web, version: 1.0.0, repository: '{}'}}]", server.url);
    repository.edit("charts/shop/Chart.yaml", "version: 1.0.0", &dependency);
    repository.commit();
    repository.edit("charts/shop/Chart.yaml", "web, version: 1.0.0", "web, version: 2.0.0");
    let offline = repository.plan().exits(0).says("(changed)").says("kmolt runs offline");
    assert!(!offline.stdout.contains("No changes") && server.requests().is_empty());

    plan_online(&repository).exits(1).says("spec.selector");
    let requests = server.requests();
    repository.plan().exits(1).says("spec.selector");
    plan_online(&repository).exits(1);
    assert_eq!(server.requests(), requests);
}

#[test]
fn a_host_that_does_not_answer_is_not_left_to_helm() {
    let closed = TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap();
    let repository = shop();
    let dependency = format!(
        "version: 1.0.0\ndependencies: [{{name: web, version: 1.0.0, repository: 'http://user:sesame@{closed}'}}]"
    );
    repository.edit("charts/shop/Chart.yaml", "version: 1.0.0", &dependency);
    repository.commit();
    let output = plan_online(&repository).exits(0).says("the host cannot be reached");
    assert!(!output.all().contains("sesame"));
    assert_eq!(repository.take_runs(), [""; 0]);
}

#[test]
fn a_kustomizations_helm_charts_are_rendered_and_patched() {
    let repository = Repository::new("targets:\n  app: {kustomize: app}\n");
    write_chart(&repository, "app/charts/shop");
    repository.write("app/values.yaml", "a: file\nb: file\n");
    let chart =
        json!({"name": "shop", "releaseName": "live", "valuesFile": "values.yaml", "valuesInline": {"b": "inline"}});
    repository.write("app/kustomization.yaml", &json!({"namePrefix": "my-", "helmCharts": [chart]}).to_string());
    let values = values_of(find(&repository.rendered(), "ConfigMap /my-live-shop"));
    assert_eq!(values, json!({"own": "chart", "a": "file", "b": "inline"}));
}
