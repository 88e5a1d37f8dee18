//! What newcomers get wrong. Each snapshot holds the source and its rendered diagnostics together.

use crate::support::Folder;

/// Whole files.
const FILES: &[&str] = &[
    "apiVersion: kyverno.io/v1\nkind: ClusterPolicy",
    "package main\n\ndeny contains msg if { input.kind == \"Pod\" }",
    "rule web for Deployment { require spec.replicas }",
    "rule web for apps/deployment { require spec.replicas }",
    "rule web for apps/Deployments { require spec.replicas }",
    "rule web for apps/Deploymnet { require spec.replicas }",
    "rule web for apps/v1beta1/Deployment { require spec.replicas }",
    "rule web for core/Pod { require spec }",
    "rule web for workloads { require spec }",
    "rule web for example.com/widgets { require spec }",
    "rule web for Pod not named \"a\" { require spec }",
    "rule db for apps/StatefulSet { immutable spec.volumeClaimTemplates[by name] }",
    "rule web for */Deployment { require spec }",
    "rule web for \"apps/Deployment\" { require spec }",
    "rule web apps/Deployment { require spec }",
    "rule for apps/Deployment { require spec }",
    "rule MyRule for Pod { require spec }",
    "rule web for Pod:\n  require spec",
    "rule web for Pod {\n  require spec\n\nrule other for Pod {\n  requires spec\n}",
    "rule web for Pod { require spec }\n}",
    "rule web for Pod in prod { require spec }",
    "rule web for Pod labeled \"app\" { require spec }",
    "rule web for Pod labelled \"app: web\" { require spec }",
    "rule web for Pod labelled \"app\" in \"prod\" { require spec }",
    "rule web for Pod { require spec }\nrule web for Secret { require data }",
    "rule web for Service { rotate on spec change }",
    "import \"cluster-api\"",
    "import \"./missing.molt\"",
    "assert self.spec.replicas > 1",
    "fields sizes {\n  spec.replicas: integer\n}\nrule web for apps/Deployment { require size fields, sizes fields }",
    "kind Pod {\n  immutable spec else recreate\n}",
    "fn even(n) = n == 0 || odd(n - 1)\nfn odd(n) = n != 0 && even(n - 1)",
    "fn owner() = self.label(\"owner\")",
    "fn pinned(image) = image.contains(\"@\")\nrule web for apps/Deployment { assert pinned(self.spec.replicas) && pinned() }",
    "fn twice(a, a) = a",
    "param floor = 2\nrule web for apps/Deployment { assert self.spec.replicas >= flor }",
    "param floor: 2",
    "rule web for workloads kinds { require spec }",
    "kinds mine {\n  Pod, Service\n  mine kinds\n}",
    "rule web for workload kinds, Service { immutable @pod.spec.hostname }",
    "rule web for workload kinds { assert self.@pods.spec.hostname != \"\" && self.@pod.spec.hostnme != \"\" }",
    "kind Service { alias @pod = spec.ports[0] }",
    "rule web for Pod named \"a\" not in \"b\" { require spec }",
    "rule web for ConfigMap {\n  rotate on data change\n  restart users on data change\n}",
    "rule web for Service { restart users on spec change }",
    "rule web for Pod { require spec }\nwaive web for Pod until 2027-02-30 because \"x\"",
    "rule web for Pod { require spec }\nwaive web for Pod until \"March\" because \"x\"",
    "rule web for Pod { require spec }\nwaive web for Pod",
    "waive kmolt for Pod because \"\"",
];

/// Statements of a rule for Deployments.
const STATEMENTS: &[&str] = &[
    "assert spec.replicas >= 2",
    "assert input.spec.replicas >= 2",
    "assert self.spec.replicas = 2",
    "assert self.spec.replicas > 1 and self.spec.replicas < 9",
    "assert not self.spec.paused",
    "assert self.spec.paused == True",
    "assert self.spec.replicas == \"2\"",
    "assert self.spec.replicas",
    "assert self.spec.replica > 1",
    "assert self.spec.containers.size() > 0",
    "assert self.spec.template.spec.containers.image != \"\"",
    "assert self.spec.template.spec.containers[*].image != \"\"",
    "assert self.spec.template.spec.containers.length > 0",
    "assert len(self.spec.template.spec.containers) > 0",
    "assert self.spec.template.spec.containers.all(c => c.image != \"\")",
    "assert self.spec.template.spec.containers.all(c, c.resources.limits.memory < \"1Gi\")",
    "assert self.spec.replicas < 2Gi",
    "assert self.metadata.name == “web”",
    "assert self.metadata.name == \"web",
    "assert self.metadata.name.matches(\"\\d+\")",
    "assert self.metadata.name.matches(\"*-web\")",
    "assert self.metadata.name =~ \"web\"",
    "assert self.spec?.paused",
    "assert has(self.metadata.labels[\"app\"])",
    "assert size(self.metadata.name > 1",
    "assert timestamp(self.metadata.creationTimestamp) < now()",
    "assert url(\"example.com\").getHost() != \"\"",
    "assert self.spec.replicas > 1u",
    "assert self.spec.replicas > 1;",
    "assert self.spec.replicas > 1 // a spare",
    "assert self.spec.replicas > 1 else \"too few\"",
    "assert self.spec.replicas > 1 else deny too few",
    "assert self.spec.replicas > 1 else recreate",
    "asert self.spec.replicas > 1",
    "deny self.spec.replicas < 2",
    "self.spec.replicas > 1",
    "immutable: spec.selector",
    "immutable self.spec.selector",
    "immutable spec.selecter",
    "immutable metadata.labels.app.kubernetes.io/name",
    "immutable spec.template.spec.containers.image",
    "require spec.replicas >= 2",
    "rotate on spec",
    "collect after 5 minutes",
    "let wanted := 2",
    "set metadata.labels.size = self.spec.replicas",
    "set metadata.labels.was = oldSelf.metadata.name",
    "warn \"careful\"",
    "grow spec.replicas",
    "grow only metadata.labels.size",
    "grow only spec.replicas as version",
    "grow only spec.replicas as number",
    "immutable @pod.spec.containers[nam=\"app\"].image",
    "immutable @pod.spec.containers[name==\"app\"].image",
    "immutable @pod.spec.containers[*].ports[containerPort=\"80\"]",
    "immutable spec.@pod",
    "undeletable if oldSelf.spec.replicas > 0",
    "expand claims",
    "restart on spec change",
    "condition Ready = self.spec.paused reason \"not ready\"",
    "assert self.@pod.spec.containers[name=\"app\"].image != \"\"",
    "assert @pod.spec.hostNetwork",
    "assert format.dns1123Label().validate(self.metadata.name)",
    "assert semver(self.label(\"v\")) > semver(\"1.0.0\")",
    "assert version(self.label(\"v\")).major > 1",
];

#[test]
fn each_mistake_says_how_to_mend_it() {
    let statements = STATEMENTS.iter().map(|statement| format!("rule web for apps/Deployment {{\n  {statement}\n}}"));
    let mut rendered = String::new();
    for source in FILES.iter().map(|file| (*file).to_owned()).chain(statements) {
        let output = Folder::with(&[("rules.molt", &source)]).kmolt("lint").exits(1).stdout;
        assert_eq!(output.matches("  help: ").count(), output.matches("error[").count(), "{output}");
        rendered += &format!("{}\n{source}\n\n{output}\n", "=".repeat(40));
    }
    insta::assert_snapshot!(rendered);
}

#[test]
fn one_run_reports_every_broken_statement() {
    let source = "rule a for Pod {\n  assert (\n  immutable spec.nope\n}\nrule b Pod {\n  asert true\n}\nrule c for Pod {\n  when = {\n    delet\n  }\n}\n";
    let report = Folder::with(&[("rules.molt", source)]).kmolt("lint -o json").exits(1).json();
    let lines: Vec<u64> =
        report["findings"].as_array().unwrap().iter().map(|finding| finding["line"].as_u64().unwrap()).collect();
    assert_eq!(lines, [2, 3, 5, 6, 9, 10]);
}
