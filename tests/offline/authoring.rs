//! `init`, `test`, `lint --fix`, `explain`, and the terminal.

use crate::support::{Folder, KMOLT, entries, in_repository, read, run};

#[test]
fn every_example_lints_clean_and_passes_its_tests() {
    for example in entries(in_repository("examples")).into_iter().filter(|example| example.is_dir()) {
        let folder = Folder::new();
        let path = example.display();
        let schemas = if example.join("crds.yaml").exists() {
            format!("--schemas {path}/crds.yaml")
        } else {
            format!("--schemas {path}")
        };
        let schemas = if folder.kmolt(&format!("lint {path} {schemas}")).code == 2 { String::new() } else { schemas };
        folder.kmolt(&format!("lint --deny-warnings {path} {schemas}")).exits(0);
        folder.kmolt(&format!("fmt --check {path}")).exits(0);
        assert!(!folder.kmolt(&format!("test {path}")).exits(0).stdout.contains("No test triggered"), "{path}");
    }
}

#[test]
fn the_standard_files_fit_the_schemas() {
    let folder = Folder::new();
    let rules = in_repository("rules");
    folder.kmolt(&format!("lint --deny-warnings {rules}/kubernetes.molt")).exits(0);
    folder.kmolt(&format!("lint --deny-warnings {rules}/kubernetes/before-1.33.molt")).exits(0);
    folder.kmolt(&format!("lint {rules}/cluster-api.molt")).exits(0);
    folder.kmolt(&format!("fmt --check {rules}")).exits(0);
    folder.kmolt(&format!("lint --deny-warnings --kubernetes 1.30 {rules}/workloads.molt")).exits(0);
    // `safe-versions` calls `semver`, which policies have only from 1.34.
    let on_oldest = folder.kmolt(&format!("lint --kubernetes 1.30 {rules}/safe-changes.molt")).exits(0);
    on_oldest.says("warn[deny-not-admissible]").says("isDowngrade").says(": 1 warning.");
    for pack in ["safe-changes", "workloads"] {
        folder.kmolt(&format!("lint --deny-warnings --kubernetes 1.34 {rules}/{pack}.molt")).exits(0);
        let report = folder.kmolt(&format!("test {rules}/{pack}.test.yaml")).exits(0).stdout;
        assert!(!report.contains("No test triggered"), "{report}");
    }
}

#[test]
fn a_starter_folder_passes_and_is_never_overwritten() {
    for flags in [String::new(), format!("--from {}", in_repository("examples/recreate-import-cron/crds.yaml"))] {
        let folder = Folder::new();
        folder.kmolt(&format!("init {flags}")).exits(0);
        for command in ["fmt --check", "lint --deny-warnings", "test", "check"] {
            folder.kmolt(command).exits(0);
        }
        folder.kmolt("init").exits(2).says("nothing was written");
    }
}

#[test]
fn a_failing_or_empty_test_fails_readably() {
    let tests = "rules: rules.molt
tests:
  - name: wrong
    desired: &app {apiVersion: v1, kind: ConfigMap, metadata: {name: app}, data: {a: b}}
    expect:
      findings: [{rule: other}]
      steps: [{action: patch, object: ConfigMap/app}]
      fields: [{object: ConfigMap/app, path: data.a, value: c}]
  - {name: expects nothing, desired: *app}
  - {name: right, desired: *app, expect: {steps: [{action: create}]}}
";
    let folder = Folder::with(&[
        ("rules.molt", "rule a for ConfigMap {\n  require data.b else warn\n  immutable data\n}\n"),
        ("a.test.yaml", tests),
    ]);
    insta::assert_snapshot!(folder.kmolt("test").exits(1).stdout);
    folder.kmolt("test --filter right").exits(0).says("1 passed, 0 failed");
    folder.kmolt("test --filter nothing-is-called-this").exits(1).says("no tests to run");
    folder.write("a.test.yaml", tests.replace("data.a, value: c", "dta.a, value: null"));
    folder.kmolt("test").exits(1).says("has no `dta.a`");
    Folder::with(&[("a.test.yaml", "tests: []")]).kmolt("test").exits(1).says("has no tests");
    Folder::with(&[("a.test.yaml", "tests: [{name: a, expected: {}}]")]).kmolt("test").exits(2).says("line 1");
}

#[test]
fn fixes_converge_and_an_allowed_lint_is_silent() {
    let before = "import \"std/kubernetes\"\nrule a for deployments {\n  let spare = 1\n  assert spec.replicas = 2 or self.spec.replicas > 4\n  let kept = 1 # kmolt: allow(unused-let)\n}\n";
    let folder = Folder::with(&[("rules.molt", before)]);
    folder.kmolt("lint --fix --deny-warnings").exits(0);
    assert_eq!(
        read(folder.path("rules.molt")),
        "rule a for apps/Deployment {\n  assert self.spec.replicas == 2 || self.spec.replicas > 4\n  let kept = 1 # kmolt: allow(unused-let)\n}\n"
    );
}

#[test]
fn explain_says_why_and_check_names_idle_rules() {
    let rules = "rule a for ConfigMap {\n  let keys = self.data.map(k, k)\n  assert size(keys) > 0\n}\nrule b for ConfigMap labelled \"app\" { require data }\nrule c for Secret { require data }\n";
    let folder = Folder::with(&[
        ("rules.molt", rules),
        ("in.yaml", "{apiVersion: v1, kind: ConfigMap, metadata: {name: app}, data: {a: b}}"),
    ]);
    insta::assert_snapshot!(folder.kmolt("explain -r rules.molt in.yaml").exits(0).stdout);
    folder.kmolt("check -r rules.molt in.yaml").exits(0).says("Selected nothing: `b` and `c`.");
}

#[test]
fn colour_can_be_refused_and_a_closed_pipe_is_no_panic() {
    let folder = Folder::with(&[("rules.molt", "oops")]);
    let lint = |variables: &[&str]| {
        run(folder.command(KMOLT).arg("lint").envs(variables.iter().map(|name| (name, "1"))), "")
            .stdout
            .contains('\u{1b}')
    };
    assert_eq!([lint(&[]), lint(&["CLICOLOR_FORCE"]), lint(&["CLICOLOR_FORCE", "NO_COLOR"])], [false, true, false]);
    for command in ["completions bash", "compile --std /dev/null"] {
        assert_eq!(run(folder.command("sh").args(["-c", &format!("kmolt {command} | true")]), "").all(), "");
    }
}
