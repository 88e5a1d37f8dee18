//! Manifests as people have them, schemas, and git.

use serde_json::json;

use crate::support::{Folder, run};

const RULES: &str = "rule owned for ConfigMap { require metadata.labels.owner }\n";
const CONFIG: &str =
    "apiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: café\n  labels:\n    app: web\ndata:\n  a: b\n";

#[test]
fn every_way_of_saving_a_file_reads_the_same() {
    let utf16 = |text: &str, unit: fn(u16) -> [u8; 2]| text.encode_utf16().flat_map(unit).collect::<Vec<u8>>();
    let object: serde_json::Value = serde_yaml::from_str(CONFIG).unwrap();
    let forms: [(Vec<u8>, u32); 9] = [
        (CONFIG.into(), 5),
        (format!("\u{feff}{}", CONFIG.replace('\n', "\r\n")).into(), 5),
        (utf16(&format!("\u{feff}{CONFIG}"), u16::to_le_bytes), 5),
        (utf16(CONFIG, u16::to_be_bytes), 5),
        (format!("---\n# Source: chart/empty.yaml\n---\n{CONFIG}---\n...\n").into(), 8),
        (format!("%YAML 1.1\n---\n{CONFIG}").into(), 7),
        (format!("kind: List\napiVersion: v1\nitems:\n- {}", CONFIG.replace('\n', "\n  ")).into(), 8),
        (
            serde_json::to_string_pretty(
                &json!({"apiVersion": "v1", "kind": "ConfigMapList", "items": [{"metadata": object["metadata"]}]}),
            )
            .unwrap()
            .into(),
            6,
        ),
        (format!("{{\"apiVersion\":\"v1\",\"kind\":\"Pod\",\"metadata\":{{\"name\":\"a\"}}}}\n{object}").into(), 2),
    ];
    let folder = Folder::new();
    folder.write("rules.molt", utf16(&format!("\u{feff}{}", RULES.replace('\n', "\r\n")), u16::to_le_bytes));
    for (bytes, line) in forms {
        let finding = folder.piped("check -r rules.molt -o json -", &bytes).exits(1).json()["findings"][0].clone();
        assert_eq!(
            json!([finding["object"]["name"], finding["line"]]),
            json!(["café", line]),
            "{}",
            String::from_utf8_lossy(&bytes)
        );
    }
}

#[test]
fn bad_input_names_its_file_line_and_cause() {
    let cases: [(&[u8], &str); 7] = [
        (
            b"apiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: {{ .Release.Name }}\n",
            "in.yaml:4:1: this is an unrendered Helm template",
        ),
        (
            b"apiVersion: v1\nkind: ConfigMap\nmetadata:\n  labels: {}\n",
            "in.yaml:3:1: the object has no `metadata.name`",
        ),
        (b"apiVersion: v1\nkind: ConfigMap\nmetadata: {name: 123}\n", "must be a string"),
        (b"a: 1\nb: \xff\n", "in.yaml:2:1: the text is neither UTF-8 nor UTF-16"),
        (b"a: [1\nb: 2\n", "invalid YAML"),
        (b"replicas: 2\n", "in.yaml:1:1: this document is not a Kubernetes object"),
        (b"# nothing\n", "there are no Kubernetes objects"),
    ];
    let folder =
        Folder::with(&[("rules.molt", RULES), ("twice.yaml", &format!("{CONFIG}---\n{CONFIG}immutable: true\n"))]);
    for (bytes, message) in cases {
        folder.write("in.yaml", bytes);
        folder.kmolt("check -r rules.molt in.yaml").exits(2).says(message);
    }
    folder
        .kmolt("check -r rules.molt twice.yaml")
        .exits(2)
        .says("twice.yaml:10:1: duplicate object")
        .says("twice.yaml:1");
}

#[test]
fn other_yaml_in_a_folder_is_skipped_and_counted() {
    let kustomization = "apiVersion: kustomize.config.k8s.io/v1beta1\nkind: Kustomization\n";
    let folder = Folder::with(&[
        ("rules.molt", RULES),
        ("app/a.yml", CONFIG),
        ("app/values.yaml", "a: 1"),
        ("app/kustomization.yaml", kustomization),
        ("app/.hidden/b.yaml", "["),
    ]);
    folder.kmolt("check -r rules.molt app").exits(1).says("Skipped 2 documents").says("Checked 1 object");
}

#[test]
fn since_reads_the_earlier_manifests_from_git() {
    let frozen = format!("{CONFIG}immutable: true\n");
    let folder = Folder::with(&[("deploy/a b.yaml", &frozen)]);
    for line in ["init -q", "add .", "-c user.name=test -c user.email=test@example.com commit -qm first"] {
        run(folder.command("git").args(line.split(' ')), "").exits(0);
    }
    folder.kmolt("plan --since HEAD deploy").exits(0).says("No changes");
    std::fs::remove_file(folder.path("deploy/a b.yaml")).unwrap();
    folder.write("deploy/moved.yaml", frozen.replace("a: b", "a: c"));
    folder.kmolt("plan --since HEAD deploy").exits(1).says("refuses a change to `data.a`");
    folder.write("moved.yaml", "{apiVersion: v1, kind: ConfigMap, metadata: {name: a}}");
    folder.kmolt("plan --since HEAD moved.yaml").exits(0).says("`moved.yaml` did not exist at `HEAD`");
    folder.kmolt("plan --since nowhere deploy").exits(2).says("git knows no commit `nowhere`");
}

#[test]
fn schemas_come_from_openapi_and_from_snapshots_of_format_1() {
    let kind = json!({"group": "example.com", "version": "v1", "kind": "Widget"});
    let widget = json!({"type": "object", "x-kubernetes-group-version-kind": [kind], "properties": {"size": {"type": "integer"}}});
    let openapi = json!({"openapi": "3.0.0", "components": {"schemas": {"com.example.v1.Widget": widget}}}).to_string();
    let snapshot = r#"{"kmoltSchemas":1,"kubernetes":"v1.34.3","shapes":[{"type":"int"},{"type":"struct","fields":{"size":0}}],"kinds":[
        {"group":"example.com","version":"v1","kind":"Widget","plural":"widgets","namespaced":true,"status":false,"scale":false,"custom":true,"storage":true,"shape":1}]}"#;
    let folder = Folder::with(&[
        ("rules.molt", "rule a for example.com/Widget { immutable sise }"),
        ("openapi.json", &openapi),
        ("snapshot.json", snapshot),
        ("newer.json", &snapshot.replacen('1', "2", 1)),
    ]);
    folder.kmolt("lint").exits(0).says("--schemas");
    for file in ["openapi.json", "snapshot.json"] {
        folder.kmolt(&format!("lint --schemas {file}")).exits(1).says("did you mean `size`?");
    }
    folder.kmolt("lint --schemas newer.json").exits(2).says("upgrade kmolt");
}

#[test]
fn an_empty_namespace_is_none() {
    let folder = Folder::with(&[
        ("rules.molt", "rule owned for ConfigMap in \"default\" { require metadata.labels.owner }"),
        ("in.yaml", "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: a}\n"),
        ("none.yaml", ""),
    ]);
    for command in ["check", "plan --live none.yaml"] {
        folder.kmolt(&format!("{command} --namespace= -r rules.molt in.yaml")).exits(1).says("ConfigMap default/a");
    }
    assert_eq!(
        folder.kmolt("render --namespace= -r rules.molt in.yaml").all(),
        folder.kmolt("render -r rules.molt in.yaml").all()
    );
    // It would widen an evaluator to the whole cluster.
    folder.kmolt("run --namespace= -r rules.molt").exits(2).says("`-n` is empty");
}
