//! What `init` finds in an existing repository.

use serde_json::json;

use super::argocd::application;
use super::flux::{bootstrapped, kustomization};
use super::repository::{DEPLOYMENT, Repository, config_map, write_chart};
use crate::support::read;

/// The targets that `init` writes. They must plan no steps.
fn targets_of(repository: &Repository) -> serde_json::Value {
    repository.commit();
    repository.kmolt("init").exits(0);
    repository.kmolt("plan --since HEAD --exit-code").exits(0);
    serde_yaml::from_str::<serde_json::Value>(&read(repository.folder.path("kmolt.yaml"))).unwrap()["targets"].clone()
}

#[test]
fn what_flux_reaches_is_no_target_of_its_own() {
    let repository = bootstrapped(&[kustomization("apps", json!({}))]);
    std::fs::remove_file(repository.folder.path("kmolt.yaml")).unwrap();
    repository.write("apps/kustomization.yaml", "resources: [web.yaml]\n");
    repository.put("apps/web.yaml", &[kustomization("web", json!({}))]);
    repository.put("apps/switched-off/db.yaml", &[kustomization("db", json!({}))]);
    repository.write("web/web.yaml", DEPLOYMENT);
    assert_eq!(targets_of(&repository), json!({"cluster": {"flux": "cluster"}}));
}

#[test]
fn an_overlay_beside_flux_is_taken_to_be_its_unless_flux_would_refuse_it() {
    let repository = bootstrapped(&[kustomization("web", json!({}))]);
    std::fs::remove_file(repository.folder.path("kmolt.yaml")).unwrap();
    repository.write("web/web.yaml", DEPLOYMENT);
    repository.write("overlay/kustomization.yaml", "resources: [web.yaml]\n");
    repository.write("overlay/web.yaml", DEPLOYMENT);
    repository.write("inflated/kustomization.yaml", "helmCharts: [{name: db, releaseName: db}]\n");
    write_chart(&repository, "inflated/charts/db");
    let targets = targets_of(&repository);
    assert_eq!(targets["overlay"], json!({"kustomize": "overlay", "deployer": "flux"}));
    assert_eq!(targets["inflated"], json!({"kustomize": "inflated"}));
}

#[test]
fn an_app_of_apps_is_one_target_wherever_its_root_is() {
    let repository = Repository::new("");
    repository.put("bootstrap/deep/root.yaml", &[application("apps", json!({}))]);
    repository.put("apps/shop.yaml", &[application("shop", json!({}))]);
    write_chart(&repository, "shop");
    assert_eq!(targets_of(&repository), json!({"deep": {"argocd": "bootstrap/deep"}}));
}

#[test]
fn overlays_charts_and_folders_are_targets_and_a_broken_one_is_a_comment() {
    let repository = Repository::new("");
    repository.write("base/kustomization.yaml", "resources: [web.yaml]\n");
    repository.write("base/web.yaml", DEPLOYMENT);
    repository.write("overlays/live/kustomization.yaml", "resources: [../../base]\n");
    repository.write("overlays/broken/kustomization.yaml", "resources: [gone.yaml]\n");
    write_chart(&repository, "charts/db");
    for environment in ["live", "trial"] {
        repository.put(&format!("plain/{environment}/a.yaml"), &[config_map("settings", json!({}))]);
    }
    let expected = json!({
        "overlays-live": {"kustomize": "overlays/live"}, "db": {"helm": {"chart": "charts/db"}},
        "plain-live": {"manifests": ["plain/live"]}, "trial": {"manifests": ["plain/trial"]},
    });
    assert_eq!(targets_of(&repository), expected);
    assert!(
        read(repository.folder.path("kmolt.yaml"))
            .contains("# This does not render as it is: `overlays/broken/gone.yaml` does not exist")
    );
    repository.kmolt("init").exits(2).says("is already there");
}
