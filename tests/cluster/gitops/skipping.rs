//! In a large repository, what a change does not reach is not rendered, and the verdict is the same.

use serde_json::{Value, json};

use super::flux::{bootstrapped, kustomization};
use super::repository::{DEPLOYMENT, Repository, config_map, write_chart};
use crate::support::{crd, merged};

const APPS: usize = 26;

/// Many alike, and a few that depend on each other.
fn large() -> Repository {
    let mut units: Vec<Value> = (0..APPS).map(|index| kustomization(&format!("app-{index}"), json!({}))).collect();
    units.extend(
        ["settings", "db", "crds", "things"].map(|name| kustomization(name, json!({"targetNamespace": "flux-system"}))),
    );
    units.push(kustomization(
        "front",
        json!({"postBuild": {"substituteFrom": [{"kind": "ConfigMap", "name": "variables"}]}}),
    ));
    let repository = bootstrapped(&units);
    for index in 0..APPS {
        let manifest = DEPLOYMENT.replace("name: web\nspec", &format!("name: site-{index}-x\nspec"));
        repository.write(
            &format!("app-{index}/web.yaml"),
            &format!("{manifest}          envFrom: [{{configMapRef: {{name: shared}}}}]\n"),
        );
        let source = json!({"apiVersion": "source.toolkit.fluxcd.io/v1", "kind": "OCIRepository", "metadata": {"name": format!("chart-{index}")}});
        repository.put(&format!("app-{index}/source.yaml"), &[source]);
    }
    repository.put("app-0/shared.yaml", &[config_map("shared", json!({}))]);
    repository.put(
        "settings/all.yaml",
        &[config_map("variables", json!({"tier": "one"})), config_map("tuning", json!({"values.yaml": "size: small"}))],
    );
    repository.write("front/web.yaml", &DEPLOYMENT.replace("app: web", "app: ${tier}"));
    let chart = json!({"spec": {"chart": "charts/db", "sourceRef": {"kind": "GitRepository", "name": "flux-system"}}});
    let spec = json!({"chart": chart, "valuesFrom": [{"kind": "ConfigMap", "name": "tuning"}]});
    repository.put("db/release.yaml", &[json!({"apiVersion": "helm.toolkit.fluxcd.io/v2", "kind": "HelmRelease", "metadata": {"name": "db"}, "spec": spec})]);
    write_chart(&repository, "charts/db");
    repository.put(
        "crds/thing.yaml",
        &[crd(
            "a.example/v1/Thing",
            Some(json!({"type": "object", "properties": {"size": {"type": "integer", "maximum": 9}}})),
        )],
    );
    repository.put(
        "things/thing.yaml",
        &[merged(
            &config_map("thing", Value::Null),
            json!({"apiVersion": "a.example/v1", "kind": "Thing", "size": 1, "data": null}),
        )],
    );
    repository.commit();
    repository
}

#[test]
fn a_change_to_one_kustomization_builds_few_even_with_no_cache() {
    let repository = large();
    repository.edit("app-7/web.yaml", "web:1", "web:2");
    repository
        .kmolt("plan --since HEAD --no-cache")
        .exits(0)
        .says("1 to patch")
        .says("as the change does not reach them");
    let runs = repository.take_runs();
    assert_eq!(runs.iter().filter(|run| run.contains("./app-")).count(), 2, "{runs:?}");
}

#[test]
fn skipping_changes_no_step_and_no_denial() {
    let repository = large();
    for (file, from, to, status) in [
        ("app-7/web.yaml", "app: web", "app: next", 1),
        ("app-7/web.yaml", "site-7-x", "site-8-x", 0),
        ("app-0/shared.yaml", "shared", "other", 1),
        ("settings/all.yaml", "one", "two", 1),
        ("settings/all.yaml", "small", "large", 0),
        ("charts/db/values.yaml", "chart", "other", 0),
        ("things/thing.yaml", ":1", ":10", 1),
        (
            "cluster/objects.yaml",
            r#""path":"./app-3""#,
            r#""path":"./app-3","patches":[{"patch":"- {op: add, path: /spec/replicas, value: -1}","target":{"kind":"Deployment"}}]"#,
            1,
        ),
    ] {
        repository.edit(file, from, to);
        let verdict = |flags: &str| {
            let report = repository.kmolt(&format!("plan --since HEAD -o json {flags}")).exits(status).json();
            ["findings", "steps", "blocked", "removed"].map(|key| report[key].clone())
        };
        let skipping = verdict("");
        assert_eq!(skipping, verdict("--render-all"), "{file}: {to}");
        assert!(skipping[1] != json!([]) || skipping[2] != json!([]), "{file}: {to}");
        repository.git("checkout -q .");
    }
}
