//! Targets of `kmolt.yaml`, the two sides of `--since`, the cache, and where findings point.

use serde_json::json;

use super::repository::{DEPLOYMENT, Repository, claim, config_map, listed, write_script};
use crate::lab::Lab;
use crate::support::{read, run, text};

const OVERLAY: &str = "resources: [../../base]\nlabels:\n  - includeSelectors: true\n    pairs:\n      tier: front\n";

fn overlays() -> Repository {
    let repository = Repository::new(
        "targets:\n  staging: {kustomize: overlays/staging}\n  production: {kustomize: overlays/production, deployer: flux}\n",
    );
    repository.write("base/kustomization.yaml", "resources: [web.yaml]\n");
    repository.write("base/web.yaml", DEPLOYMENT);
    for name in ["staging", "production"] {
        repository.write(&format!("overlays/{name}/kustomization.yaml"), OVERLAY);
    }
    repository.commit();
    repository
}

#[test]
fn a_selector_that_an_overlay_changes_stops_only_that_target_and_points_at_the_overlay() {
    let repository = overlays();
    repository.edit("overlays/production/kustomization.yaml", "front", "back");
    repository.edit("base/web.yaml", "web:1", "web:2");
    insta::assert_snapshot!(repository.plan().exits(1).all());
    let report = repository.report();
    assert_eq!(listed(&report, "steps", "target"), ["staging Deployment default/web"]);
    assert_eq!(listed(&report, "blocked", "target"), ["production Deployment default/web"]);
    repository.kmolt("plan --since HEAD --target staging --exit-code").exits(3);
    assert_eq!(repository.git("status --porcelain --ignored").lines().count(), 2);
}

#[test]
fn annotations_name_files_from_the_root_also_in_a_subfolder() {
    let repository = overlays();
    repository.edit("base/web.yaml", "app: web", "app: shop");
    let in_subfolder = |format: &str| {
        run(
            repository
                .command()
                .current_dir(repository.folder.path("overlays"))
                .args(["plan", "--since", "HEAD", "-o", format]),
            "",
        )
        .exits(1)
    };
    in_subfolder("text").says("at ../base/web.yaml:8:7");
    in_subfolder("github").says("::error file=base/web.yaml,line=8,");
    let sarif = in_subfolder("sarif").json();
    assert_eq!(
        sarif["runs"][0]["results"][0]["locations"][0]["physicalLocation"]["artifactLocation"]["uri"],
        "base/web.yaml"
    );
    let gitlab = in_subfolder("gitlab").json();
    assert_eq!(gitlab[0]["location"], json!({"path": "base/web.yaml", "lines": {"begin": 8}}));
    assert_ne!(gitlab[0]["fingerprint"], gitlab[1]["fingerprint"]);
}

#[test]
fn only_what_a_change_reaches_is_built_again() {
    let repository = overlays();
    repository.plan().exits(0).says("No changes");
    assert_eq!(repository.take_runs().len(), 2);
    repository.write("overlays/staging/README.md", "Nothing builds this.");
    repository.plan().exits(0);
    assert_eq!(repository.take_runs(), [""; 0]);
    repository.edit("overlays/staging/kustomization.yaml", "labels:", "namePrefix: a-\nlabels:");
    repository.plan().exits(0).says("renamed from Deployment default/web");
    assert_eq!(repository.take_runs().len(), 1);
    repository.kmolt("plan --since HEAD --no-cache").exits(0);
    assert_eq!(repository.take_runs().len(), 3);
}

#[test]
fn each_side_has_the_targets_of_its_own_commit() {
    let repository = overlays();
    repository.git("mv overlays/staging overlays/testing");
    repository.write("kmolt.yaml", "targets:\n  staging: {kustomize: overlays/testing}\n");
    let output = repository.plan().exits(0).says("Target staging: No changes");
    output.says("Target production:").says("it is no longer a target");
}

#[test]
fn a_broken_overlay_is_an_error_and_its_repair_is_not() {
    let repository = overlays();
    repository.edit("overlays/staging/kustomization.yaml", "../../base", "../../base, gone.yaml");
    let output = repository.plan().exits(2).says("Target production: No changes");
    assert!(
        output.stderr.contains(
            "`overlays/staging/gone.yaml` does not exist, and `overlays/staging/kustomization.yaml` names it"
        ),
        "{output:?}"
    );
    assert_eq!(repository.report()["findings"][0]["severity"], "error");
    repository.commit();
    repository.write("overlays/staging/kustomization.yaml", OVERLAY);
    repository.plan().exits(0).says("could not be rendered at the earlier commit");
}

#[test]
fn kubectl_stands_in_for_kustomize_and_with_neither_it_is_an_error() {
    let repository = overlays();
    std::fs::remove_file(repository.home.path("bin/kustomize")).unwrap();
    let check = || {
        run(repository.command().env("PATH", repository.home.path("bin")).args(["check", "-k", "overlays/staging"]), "")
    };
    check().exits(2).says("neither `kustomize` nor `kubectl` is on PATH");
    repository.use_tool("kubectl", "kubectl");
    check().exits(0).says("Checked 1 object");
}

#[test]
fn a_target_adds_rules_and_replaces_params_and_a_flag_goes_over_both() {
    let config = "params: {least: 1}\ntargets:\n  loose: {manifests: app}\n  strict: {manifests: app, rules: strict.molt, params: {least: 3}}\n";
    let repository = Repository::new(config);
    repository.write(
        "strict.molt",
        "param least = 0\nrule spare for apps/Deployment { assert self.spec.replicas >= least }\n",
    );
    repository.write("app/web.yaml", DEPLOYMENT);
    let report = repository.kmolt("check -o json").exits(1).json();
    assert_eq!(listed(&report, "findings", "target"), ["strict Deployment default/web"]);
    repository.kmolt("check --target strict --param least=1").exits(0);
    repository.kmolt("check --target strikt").exits(2).says("did you mean `strict`?");
}

#[test]
fn a_mistake_in_a_target_names_its_line() {
    for (target, message) in [
        ("{kustomize: a, flux: b}", "not both `kustomize` and `flux`"),
        ("{namespace: a}", "a target needs a source"),
        ("{kustomise: a}", "unknown field `kustomise`"),
        ("{kustomize: a, deployer: argo}", "not `argo`"),
        ("{command: make manifests}", "expected a sequence"),
        ("{flux: a}\n  one: {flux: b}", "duplicate"),
    ] {
        Repository::new(&format!("targets:\n  one: {target}\n")).kmolt("check").exits(2).says(message).says("at line ");
    }
}

#[test]
fn a_command_runs_on_each_side_in_a_copy_and_with_no_shell() {
    let repository =
        Repository::new("targets:\n  made: {command: [./print, app.yaml, '; touch ran'], deployer: argocd}\n");
    write_script(&repository.folder, "print", "#!/bin/sh\ntouch litter\ncat \"$1\"\n");
    repository.put("app.yaml", &[config_map("settings", json!({})), claim("data")]);
    repository.commit();
    repository.put("app.yaml", &[config_map("settings", json!({}))]);
    repository.plan().exits(1).says("Argo CD deletes it, but it holds data");
    assert_eq!(repository.git("status --porcelain"), " M app.yaml\n");
    repository.kmolt("plan --since HEAD --no-commands").exits(0).says("(changed): ./print");
    repository.write("app.yaml", "");
    repository.plan().exits(2).says("has no Kubernetes objects");
}

#[test]
fn apply_takes_one_target_that_kmolt_deploys() {
    let lab = Lab::new("");
    let repository = overlays();
    repository.home.write("kubeconfig", read(lab.folder.path("kubeconfig")));
    let kubeconfig = format!("--kubeconfig {}", repository.home.path("kubeconfig").display());
    repository.kmolt(&format!("apply {kubeconfig}")).exits(2).says("exactly one target");
    repository.kmolt(&format!("apply --target production {kubeconfig}")).exits(2).says("Flux deploys these manifests");
    assert!(lab.names("deployments").is_empty());

    repository.kmolt(&format!("apply --target staging {kubeconfig}")).exits(0);
    assert_eq!(text(&lab.get("deployments/web")["metadata"]["labels"]["tier"]), "front");
    repository.kmolt(&format!("plan --cluster --exit-code --target staging {kubeconfig}")).exits(0);

    repository.edit("base/kustomization.yaml", "web.yaml", "web.yaml, 'https://git.example/other//base'");
    repository.kmolt(&format!("apply --target staging {kubeconfig}")).exits(2).says("cannot be rendered whole");
}

#[test]
fn render_takes_its_standard_input_before_a_target() {
    let repository = Repository::new("rules: rules.molt\ntargets:\n  app: {manifests: app.yaml}\n");
    repository.write("rules.molt", "rule settings for ConfigMap { rotate on data change }");
    repository.put("app.yaml", &[config_map("of-target", json!({}))]);
    repository.kmolt("render").exits(0).says("name: of-target-");
    run(repository.command().arg("render"), config_map("piped", json!({})).to_string()).exits(0).says("name: piped-");
}
