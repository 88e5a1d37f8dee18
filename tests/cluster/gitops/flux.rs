//! Following Flux through a repository.

use serde_json::{Value, json};

use super::charts::{chart_repository, plan_online};
use super::repository::{
    DEPLOYMENT, Repository, URL, claim, config_map, find, listed, namespace, title, values_of, write_chart,
};
use crate::support::merged;

fn flux_object(api_version: &str, kind: &str, name: &str, spec: Value) -> Value {
    json!({"apiVersion": api_version, "kind": kind, "metadata": {"name": name, "namespace": "flux-system"}, "spec": spec})
}

fn source(kind: &str, name: &str, spec: Value) -> Value {
    flux_object("source.toolkit.fluxcd.io/v1", kind, name, spec)
}

/// It deploys the folder of its name to the namespace `shop`.
pub fn kustomization(name: &str, more: Value) -> Value {
    let spec = json!({"path": format!("./{name}"), "prune": true, "targetNamespace": "shop", "sourceRef": {"kind": "GitRepository", "name": "flux-system"}});
    flux_object("kustomize.toolkit.fluxcd.io/v1", "Kustomization", name, merged(&spec, more))
}

fn release(more: Value) -> Value {
    let chart = json!({"chart": "./charts/db", "sourceRef": {"kind": "GitRepository", "name": "flux-system"}});
    flux_object("helm.toolkit.fluxcd.io/v2", "HelmRelease", "db", merged(&json!({"chart": {"spec": chart}}), more))
}

fn in_flux_system(object: Value) -> Value {
    merged(&object, json!({"metadata": {"namespace": "flux-system"}}))
}

/// As `flux bootstrap` leaves it, with `objects` in the cluster's folder.
pub fn bootstrapped(objects: &[Value]) -> Repository {
    let repository = Repository::new("targets:\n  home: {flux: cluster}\n");
    let own = kustomization("flux-system", json!({"path": "./cluster", "targetNamespace": null}));
    repository
        .put("cluster/flux-system/gotk-sync.yaml", &[source("GitRepository", "flux-system", json!({"url": URL})), own]);
    repository.write("cluster/flux-system/kustomization.yaml", "resources: [gotk-sync.yaml]\n");
    repository.put("cluster/objects.yaml", objects);
    repository
}

#[test]
fn a_kustomization_is_built_with_all_of_its_settings() {
    let patch = json!({"patch": "- {op: add, path: /spec/replicas, value: 3}", "target": {"kind": "Deployment"}});
    let settings = json!({
        "namePrefix": "flux-", "patches": [patch], "components": ["../component"], "images": [{"name": "registry.example/web", "newTag": "2"}],
        "commonMetadata": {"labels": {"team": "shop"}},
    });
    let repository = bootstrapped(&[kustomization("apps", settings)]);
    repository.write("apps/kustomization.yaml", "namePrefix: own-\nnamespace: own\nresources: [web.yaml]\nimages: [{name: registry.example/web, newName: mirror.example/web}]\n");
    repository.write("apps/web.yaml", DEPLOYMENT);
    repository.write(
        "component/kustomization.yaml",
        "apiVersion: kustomize.config.k8s.io/v1alpha1\nkind: Component\nresources: [claim.yaml]\n",
    );
    repository.put("component/claim.yaml", &[claim("data")]);
    let objects = repository.rendered();
    let web = find(&objects, "Deployment shop/flux-web");
    assert_eq!(web["spec"]["replicas"], 3);
    assert_eq!(web["spec"]["template"]["spec"]["containers"][0]["image"], "mirror.example/web:2");
    assert_eq!(web["metadata"], json!({"name": "flux-web", "namespace": "shop", "labels": {"team": "shop"}}));
    assert_eq!(web["spec"]["selector"], json!({"matchLabels": {"app": "web"}}));
    find(&objects, "PersistentVolumeClaim shop/flux-data");
}

#[test]
fn a_folder_with_no_kustomization_is_scanned_as_flux_scans_it() {
    let repository = bootstrapped(&[kustomization("apps", json!({}))]);
    for (path, name) in [
        ("a.yaml", "top"),
        ("deep/.b.yml", "hidden"),
        ("c.json", "json"),
        ("own/d.yaml", "listed"),
        ("own/e.yaml", "unlisted"),
        ("old/f.yaml", "ignored"),
    ] {
        repository.put(&format!("apps/{path}"), &[config_map(name, json!({}))]);
    }
    repository.write("apps/own/kustomization.yaml", "resources: [d.yaml]\n");
    repository.write(".sourceignore", "old/\n");
    let mut names: Vec<String> =
        repository.rendered().iter().filter(|object| object["kind"] == "ConfigMap").map(title).collect();
    names.sort();
    assert_eq!(names, ["ConfigMap shop/hidden", "ConfigMap shop/listed", "ConfigMap shop/top"]);
}

#[test]
fn variables_come_from_wherever_the_repository_deploys_them() {
    let from = json!([{"kind": "ConfigMap", "name": "settings"}, {"kind": "Secret", "name": "secrets"}]);
    let apps = kustomization("apps", json!({"postBuild": {"substitute": {"tier": "inline"}, "substituteFrom": from}}));
    let repository = bootstrapped(&[apps, kustomization("settings", json!({"targetNamespace": "flux-system"}))]);
    let secret = json!({"apiVersion": "v1", "kind": "Secret", "metadata": {"name": "secrets"}, "stringData": {"token": "ENC[AES256_GCM,data:a]"}});
    repository
        .put("settings/all.yaml", &[config_map("settings", json!({"tier": "file", "host": "a.example"})), secret]);
    let data = json!({"text": "${tier} ${host} ${size:=1Gi} ${token} $${HOME}"});
    let raw = merged(
        &config_map("raw", data.clone()),
        json!({"metadata": {"annotations": {"kustomize.toolkit.fluxcd.io/substitute": "disabled"}}}),
    );
    repository.put("apps/all.yaml", &[config_map("filled", data.clone()), raw]);
    let objects = repository.rendered();
    assert_eq!(find(&objects, "ConfigMap shop/filled")["data"]["text"], "inline a.example 1Gi ${token} ${HOME}");
    assert_eq!(find(&objects, "ConfigMap shop/raw")["data"], data);

    repository.commit();
    repository.edit("settings/all.yaml", "a.example", "b.example");
    repository.plan().exits(0).says("patch    ConfigMap shop/filled").says("`token`");
    repository.edit("apps/all.yaml", "${host}", "${hots}");
    repository.plan().exits(0).says("`${hots}` is not defined");
    repository.edit("apps/all.yaml", "${hots}", "${a.b}");
    repository.plan().exits(2).says("Flux cannot substitute `${a.b…` in ConfigMap shop/filled");
}

#[test]
fn a_namespace_that_is_dropped_is_denied_unless_flux_would_keep_it() {
    let kept =
        merged(&namespace("old"), json!({"metadata": {"labels": {"kustomize.toolkit.fluxcd.io/prune": "disabled"}}}));
    for (settings, dropped, status) in
        [(json!({}), namespace("old"), 1), (json!({"prune": false}), namespace("old"), 0), (json!({}), kept, 0)]
    {
        let repository = bootstrapped(&[kustomization("apps", merged(&settings, json!({"targetNamespace": ""})))]);
        repository.put("apps/all.yaml", &[namespace("shop"), dropped]);
        repository.commit();
        repository.put("apps/all.yaml", &[namespace("shop")]);
        repository.plan().exits(status).says("Namespace old");
    }
}

#[test]
fn deleting_a_kustomization_deletes_what_its_policy_says() {
    let consent = json!({"metadata": {"annotations": {"kmolt.dev/allow-delete": "true"}}});
    for (apps, outcome, status) in [
        (kustomization("apps", json!({})), "deleted", 1),
        (kustomization("apps", json!({"deletionPolicy": "Orphan"})), "kept", 0),
        (kustomization("apps", json!({"prune": false, "deletionPolicy": "Delete"})), "deleted", 1),
        (kustomization("apps", json!({"suspend": true})), "kept", 0),
        (merged(&kustomization("apps", json!({})), consent), "deleted", 0),
    ] {
        let repository = bootstrapped(&[apps]);
        repository.put("apps/claim.yaml", &[claim("data")]);
        repository.commit();
        repository.put("cluster/objects.yaml", &[]);
        let report = repository.kmolt("plan --since HEAD -o json").exits(status).json();
        let expected =
            [format!("{outcome} PersistentVolumeClaim shop/data"), "deleted Kustomization flux-system/apps".into()];
        assert_eq!(listed(&report, "removed", "outcome"), expected);
        assert_eq!(report["findings"].as_array().unwrap().len(), status as usize);
    }
}

#[test]
fn a_move_between_kustomizations_is_a_denial_only_if_data_may_be_lost() {
    for (settings, status) in
        [(json!({}), 1), (json!({"prune": false}), 0), (json!({"dependsOn": [{"name": "storage"}]}), 0)]
    {
        let repository = bootstrapped(&[kustomization("apps", settings), kustomization("storage", json!({}))]);
        repository.put("apps/moving.yaml", &[claim("data"), config_map("settings", json!({}))]);
        repository.put("apps/other.yaml", &[config_map("a", json!({}))]);
        repository.put("storage/other.yaml", &[config_map("b", json!({}))]);
        repository.commit();
        repository.git("mv apps/moving.yaml storage");
        let report = repository.kmolt("plan --since HEAD -o json").exits(status).json();
        assert_eq!(
            listed(&report, "removed", "outcome"),
            ["moved ConfigMap shop/settings", "moved PersistentVolumeClaim shop/data"]
        );
        let expected = ["deny PersistentVolumeClaim shop/data", "warn ConfigMap shop/settings"];
        assert_eq!(listed(&report, "findings", "severity"), expected[..2 * status as usize]);
    }
}

#[test]
fn an_object_that_gets_no_namespace_is_denied() {
    let repository = bootstrapped(&[kustomization("apps", json!({"targetNamespace": null}))]);
    repository.put("apps/a.yaml", &[namespace("shop")]);
    repository.commit();
    repository.put("apps/b.yaml", &[config_map("settings", json!({}))]);
    repository.plan().exits(1).says("it has no namespace, and Kustomization flux-system/apps gives it none");
}

#[test]
fn a_helm_release_gets_its_values_in_fluxs_order_and_is_post_rendered() {
    let from = json!([{"kind": "ConfigMap", "name": "values"}, {"kind": "ConfigMap", "name": "values", "valuesKey": "count", "targetPath": "deep.count"}]);
    let patch = json!({"patch": "- {op: add, path: /data/patched, value: done}", "target": {"kind": "ConfigMap"}});
    let settings = json!({
        "targetNamespace": "shop", "chart": {"spec": {"valuesFiles": ["./defaults.yaml"]}}, "valuesFrom": from, "values": {"c": "inline"},
        "postRenderers": [{"kustomize": {"patches": [patch]}}],
    });
    let values = in_flux_system(config_map("values", json!({"values.yaml": "b: map\nc: map\n", "count": "3"})));
    let repository = bootstrapped(&[release(settings), values]);
    write_chart(&repository, "charts/db");
    repository.write("defaults.yaml", "a: file\nb: file\n");
    let objects = repository.rendered();
    let rendered = find(&objects, "ConfigMap shop/shop-db-db");
    assert_eq!(values_of(rendered), json!({"a": "file", "b": "map", "c": "inline", "deep": {"count": 3}}));
    assert_eq!(rendered["data"]["patched"], "done");

    repository.commit();
    repository.edit("defaults.yaml", "a: file", "a: other");
    repository.plan().exits(0).says("is still version 1.0.0, so Flux goes on using the old one");
}

#[test]
fn a_release_under_a_new_name_is_uninstalled_first() {
    let repository = bootstrapped(&[release(json!({}))]);
    write_chart(&repository, "charts/db");
    repository.put("charts/db/templates/claim.yaml", &[claim("data")]);
    repository.commit();
    repository.put("cluster/objects.yaml", &[release(json!({"releaseName": "next"}))]);
    repository.plan().exits(1).says("the old release is uninstalled first, but it holds data");
}

#[test]
fn a_remote_chart_is_planned_if_it_can_be_pulled_and_blocks_its_deletion_if_not() {
    let server = chart_repository();
    let charts = source("HelmRepository", "charts", json!({"url": server.url}));
    let at = |version| {
        release(
            json!({"chart": {"spec": {"chart": "web", "version": version, "sourceRef": {"kind": "HelmRepository", "name": "charts"}}}}),
        )
    };
    let repository = bootstrapped(&[charts.clone(), at("1.0.0")]);
    repository.commit();
    assert_eq!(repository.report()["unexamined"][0]["changed"], false);

    repository.put("cluster/objects.yaml", std::slice::from_ref(&charts));
    repository.plan().exits(1).says("what it deploys was not examined, and may hold data");
    plan_online(&repository).exits(0).says("prune    Deployment flux-system/web");

    repository.put("cluster/objects.yaml", &[charts, at("2.0.0")]);
    assert_eq!(repository.report()["unexamined"][0]["changed"], true);
    assert_eq!(repository.report()["removed"], json!([]));
    plan_online(&repository).exits(1).says("spec.selector").says("at cluster/objects.yaml:4");
}

#[test]
fn a_source_is_this_repository_at_some_revision_or_is_not_examined() {
    let from = |name| json!({"path": "./apps", "targetNamespace": name, "sourceRef": {"name": name}});
    let sources = |tag| {
        let pinned = source(
            "GitRepository",
            "pinned",
            json!({"url": "ssh://git@git.example/team/fleet.git", "ref": {"tag": tag}}),
        );
        let foreign = source("GitRepository", "foreign", json!({"url": "https://git.example/other/apps"}));
        [pinned, foreign, kustomization("pinned", from("pinned")), kustomization("foreign", from("foreign"))]
    };
    let repository = bootstrapped(&sources("v1"));
    for version in ["v1", "v2"] {
        repository.put("apps/a.yaml", &[config_map("settings", json!({"version": version}))]);
        repository.commit();
        repository.git(&format!("tag {version}"));
    }
    repository.edit("apps/a.yaml", "v2", "v3");
    repository
        .kmolt("plan --since HEAD --exit-code")
        .exits(0)
        .says("Kustomization flux-system/foreign: https://git.example/other/apps");
    repository.put("cluster/objects.yaml", &sources("v2"));
    repository.plan().exits(0).says(r#"data.version: "v1" -> "v2""#);
}

#[test]
fn an_artifact_generators_copies_are_followed() {
    let copies = json!([{"from": "@git/apps/**", "to": "@artifact/live/", "exclude": ["skipped.yaml"]}, {"from": "@git/extra.yaml", "to": "@artifact/live/"}]);
    let spec = json!({"sources": [{"alias": "git", "kind": "GitRepository", "name": "flux-system"}], "artifacts": [{"name": "apps", "copy": copies}]});
    let generator = flux_object("source.extensions.fluxcd.io/v1beta1", "ArtifactGenerator", "all", spec);
    let repository = bootstrapped(&[
        generator,
        kustomization("live", json!({"sourceRef": {"kind": "ExternalArtifact", "name": "apps"}})),
    ]);
    for (path, name) in [("apps/a.yaml", "copied"), ("apps/skipped.yaml", "skipped"), ("extra.yaml", "extra")] {
        repository.put(path, &[config_map(name, json!({}))]);
    }
    let names: Vec<String> =
        repository.rendered().iter().filter(|object| object["kind"] == "ConfigMap").map(title).collect();
    assert_eq!(names, ["ConfigMap shop/copied", "ConfigMap shop/extra"]);
}

#[test]
fn turning_pruning_off_counts_only_once_it_is_merged() {
    let repository = bootstrapped(&[kustomization("apps", json!({}))]);
    repository.put("apps/all.yaml", &[claim("data"), config_map("a", json!({}))]);
    repository.commit();
    repository.put("apps/all.yaml", &[config_map("a", json!({}))]);
    repository.put("cluster/objects.yaml", &[kustomization("apps", json!({"prune": false}))]);
    repository
        .plan()
        .exits(1)
        .says("may delete it before pruning is turned off")
        .says("Denied. If it is deployed all the same");
}

#[test]
fn what_would_keep_flux_from_reconciling_is_a_warning_when_it_is_new() {
    let repository = bootstrapped(&[kustomization("apps", json!({}))]);
    repository.put("apps/a.yaml", &[config_map("a", json!({}))]);
    repository.commit();
    let changed = |settings| kustomization("apps", settings);
    for (apps, warning) in [
        (changed(json!({"sourceRef": {"name": "flux-sytem"}})), "GitRepository flux-system/flux-sytem, is not among"),
        (changed(json!({"dependsOn": [{"name": "nothing"}]})), "waits for Kustomization flux-system/nothing"),
        (changed(json!({"dependsOn": [{"name": "apps"}]})), "in turn waits for it"),
        (changed(json!({"prune": null})), "has no `spec.prune`"),
        (changed(json!({"targetNamespace": "sohp"})), "nothing was deployed to its namespace before"),
        (merged(&changed(json!({})), json!({"apiVersion": "kustomize.toolkit.fluxcd.io/v2"})), "from `v1` to `v2`"),
    ] {
        repository.put("cluster/objects.yaml", &[apps]);
        repository.plan().exits(0).says(warning);
    }
    repository.commit();
    repository.kmolt("plan --since HEAD --deny-warnings").exits(0);
}

#[test]
fn kubeconfigs_of_one_name_in_two_namespaces_are_two_clusters() {
    let spoke = |name| {
        let settings =
            json!({"sourceRef": {"namespace": "flux-system"}, "kubeConfig": {"secretRef": {"name": "access"}}});
        merged(&kustomization("apps", settings), json!({"metadata": {"namespace": name}}))
    };
    let repository = bootstrapped(&[spoke("east"), spoke("west")]);
    repository.put("apps/a.yaml", &[config_map("a", json!({"a": "one"}))]);
    repository.commit();
    repository.edit("apps/a.yaml", "one", "two");
    assert_eq!(
        listed(&repository.report(), "steps", "cluster"),
        ["east/access ConfigMap shop/a", "west/access ConfigMap shop/a"]
    );
}

#[test]
fn a_folder_that_is_pushed_as_the_first_source_is_followed_and_a_side_branch_is_not() {
    let repository = Repository::new("targets:\n  home: {flux: kubernetes/cluster}\n");
    let side = source("GitRepository", "side", json!({"url": URL, "ref": {"branch": "tenant"}}));
    let tenant = kustomization("tenant", json!({"sourceRef": {"name": "side"}}));
    repository.put(
        "kubernetes/cluster/all.yaml",
        &[kustomization("apps", json!({"sourceRef": {"kind": "OCIRepository"}})), side, tenant],
    );
    repository.put("kubernetes/apps/claim.yaml", &[claim("data")]);
    repository.commit();
    find(&repository.rendered(), "PersistentVolumeClaim shop/data");
    repository.plan().exits(0).says("it follows another branch");
}

#[test]
fn what_is_broken_is_annotated_at_its_own_line_and_fails_no_other_change() {
    let repository = bootstrapped(&[kustomization("apps", json!({})), kustomization("other", json!({}))]);
    repository.write("apps/web.yaml", DEPLOYMENT);
    repository.put("other/a.yaml", &[config_map("a", json!({"a": "one"}))]);
    repository.commit();
    repository.edit("apps/web.yaml", "  selector:", "  selector: ]");
    repository.kmolt("plan --since HEAD -o github").exits(2).says("::error file=apps/web.yaml,line=6,");
    repository.commit();
    repository.plan().exits(2);
    repository.edit("other/a.yaml", "one", "two");
    repository.plan().exits(0).says("was so before this change");
}
