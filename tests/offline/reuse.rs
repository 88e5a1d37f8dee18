//! Kind sets, aliases, functions and params.

use serde_json::{Value, json};

use crate::support::{Folder, KMOLT, crd, documents, run, stream, text};

fn messages(folder: &Folder, line: &str, objects: &[Value]) -> Vec<String> {
    let report = folder.piped(&format!("check -o json {line} -"), stream(objects)).json();
    report["findings"].as_array().unwrap().iter().map(|finding| text(&finding["message"])).collect()
}

fn config() -> Value {
    json!({"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "a"}, "data": {"a": "1"}})
}

#[test]
fn the_new_words_are_still_ordinary_names() {
    let rules = "fields kinds {\n  grow\n  param?: int\n  fn = 1\n  waive.until\n  as\n  reason\n  not\n}\n\nfields param {\n  kinds fields\n}\n\nrule grow for example.com/Thing {\n  let param = self.kinds\n  require param fields, undeletable, expand.claims, alias, by[*].by\n  immutable only, restart.users\n  assert param.reason == self.because\n}\n";
    let folder = Folder::with(&[("rules.molt", rules)]);
    folder.kmolt("lint").exits(0);
    folder.kmolt("fmt --check").exits(0);
}

#[test]
fn the_formatter_lays_the_new_forms_out() {
    let messy = "param a=1\nparam b=[1,2]\nfn f( x,y )=x+y\nkinds k { Pod }\nrule r for k  kinds\nnot in \"a\",\"b\" {\ngrow  only @pod.spec.containers[ by  name ].ports[ containerPort = -1 ]\nas quantity\nassert self.?@pod.hasValue()\n}\nwaive r for Pod\nuntil 2030-01-01\nbecause \"x\"\nwaive r for Pod because \"y\"";
    let tidy = Folder::new().piped("fmt -", messy).exits(0).stdout;
    assert_eq!(Folder::new().piped("fmt -", &tidy).stdout, tidy);
    insta::assert_snapshot!(tidy);
}

#[test]
fn an_argument_keeps_its_own_loop_variables() {
    let rules = r#"fn each(list, extra) = list.map(x, [x, extra])
fn nested(list) = list.map(x, each([x], list.map(x, x + 1)))
rule show for ConfigMap { assert !has(self.data) else deny "${[10].map(x, each([1], [2].map(y, x + y)))} ${nested([5])}" }"#;
    assert_eq!(messages(&Folder::with(&[("r.molt", rules)]), "-r r.molt", &[config()]), ["[[[1,[12]]]] [[[5,[6]]]]"]);
}

#[test]
fn an_alias_follows_each_object_of_an_all() {
    let rules = r#"rule show for ConfigMap {
  let users = all workload kinds where it.@pod.spec.hostname != "skip"
  assert size(users) == 0 else deny "${users.map(user, user.@pod.spec.hostname)}"
}"#;
    let pod = |hostname: &str| json!({"spec": {"hostname": hostname}});
    let objects = [
        config(),
        json!({"apiVersion": "v1", "kind": "Pod", "metadata": {"name": "a"}, "spec": pod("pod")["spec"]}),
        json!({"apiVersion": "batch/v1", "kind": "CronJob", "metadata": {"name": "b"}, "spec": {"jobTemplate": {"spec": {"template": pod("cron")}}}}),
        json!({"apiVersion": "apps/v1", "kind": "DaemonSet", "metadata": {"name": "c"}, "spec": {"template": pod("daemon")}}),
        json!({"apiVersion": "batch/v1", "kind": "Job", "metadata": {"name": "d"}, "spec": {"template": pod("skip")}}),
    ];
    assert_eq!(messages(&Folder::with(&[("r.molt", rules)]), "-r r.molt", &objects), [r#"["pod","cron","daemon"]"#]);
}

const PARAMS: &str = r#"param count = 1
param tag = "1.0"
param sizes = [quantity("1Gi")]
param twice = count * 2
rule show for ConfigMap { assert !has(self.data) else deny "${count} ${tag} ${sizes} ${twice}" }"#;

#[test]
fn a_param_takes_a_value_of_its_own_type_from_the_nearest_place() {
    let folder = Folder::with(&[
        ("r.molt", PARAMS),
        ("kmolt.yaml", "rules: r.molt\nparams:\n  count: 3\n"),
        ("other.molt", "rule a for Pod { require spec }"),
    ]);
    assert_eq!(messages(&folder, "", &[config()]), [r#"3 1.0 ["1Gi"] 6"#]);
    assert_eq!(
        messages(&folder, "--param count=4 --param tag=1.10 --param sizes=[2Gi,5]", &[config()]),
        [r#"4 1.10 ["2Gi","5"] 8"#]
    );
    assert_eq!(messages(&folder, "-r other.molt", &[config()]), [""; 0]);
    folder.kmolt("lint --param count=many").exits(1).says("`count` is an int, and cannot be \"many\"").says("r.molt:1");
    folder.kmolt("lint --param sizes=[lots]").exits(1).says("`lots` is not a quantity");
    folder.kmolt("lint --param cont=1").exits(1).says("did you mean `count`?");
    folder.kmolt("lint --param count").exits(2).says("gives no value");
    folder.write("kmolt.yaml", "rules: r.molt\nparams:\n  tag: 1.10\n");
    folder.kmolt("lint").exits(1).says("kmolt.yaml:3:3").says("quote it");
}

#[test]
fn install_gives_the_evaluator_the_values_of_the_policies() {
    let folder = Folder::with(&[("r.molt", PARAMS)]);
    let exported =
        run(folder.command(KMOLT).args(["install", "--export", "-r", "r.molt", "--param", "tag=it's $(HOME) #1"]), "")
            .exits(0)
            .stdout;
    let objects = documents(&exported);
    let of_kind = |kind: &str| objects.iter().find(|object| object["kind"] == kind).unwrap();
    assert!(
        text(&of_kind("ValidatingAdmissionPolicy")["spec"]["validations"][0]["messageExpression"])
            .contains(r"'it\'s $(HOME) #1'")
    );
    let flag = text(
        of_kind("Deployment")["spec"]["template"]["spec"]["containers"][0]["args"].as_array().unwrap().last().unwrap(),
    );
    assert!(!flag.contains('$'), "{flag}");
    run(folder.command(KMOLT).args(["check", "-r", "r.molt", &flag, "-"]), config().to_string())
        .says("1 it's $(HOME) #1 ");
}

#[test]
fn what_can_have_no_effect_is_a_lint() {
    let statement = |text: &str| format!("rule r for apps/Deployment {{ {text} }}");
    for (rules, warning) in [
        (statement("immutable @pod.spec.containers[name=\"app-*\"].image"), "no wildcard"),
        (statement("immutable @pod.spec.containers[by image].image"), "paired by that field"),
        (statement("immutable metadata.finalizers"), "can find no change"),
        (statement("immutable spec.selector except spec.selector"), "leaves all of it out"),
        (statement("assert format.uuid().validate(self.metadata.name) == null"), "never equals `null`"),
        ("rule r for Secret not in \"*\" { undeletable }".into(), "leaves out every namespace"),
        ("rule r for Namespace not in \"kube-*\" { undeletable }".into(), "leaves nothing out"),
        ("import \"std/workloads\"\nparam minReplica = 1".into(), "did you mean `minReplicas`?"),
    ] {
        Folder::new().piped("lint --deny-warnings -", rules).exits(1).says(warning);
    }
    let guarded = "assert size(self.@pod.spec.?volumes.orValue([])) == 0 || self.@pod.spec.volumes[0].name != \"a\"";
    Folder::new().piped("lint --deny-warnings -", statement(guarded)).exits(0);
}

#[test]
fn a_crd_may_have_a_kind_in_lower_case() {
    let mut definition = crd("example.com/v1/Database", None);
    definition["spec"]["names"]["kind"] = "database".into();
    let rules = "rule r for example.com/database { require spec }";
    let folder = Folder::with(&[("r.molt", rules), ("crd.json", &definition.to_string())]);
    let object = json!({"apiVersion": "example.com/v1", "kind": "database", "metadata": {"name": "a"}});
    folder.piped("check -r r.molt --schemas crd.json -", object.to_string()).exits(1).says("deny[r]");
}
