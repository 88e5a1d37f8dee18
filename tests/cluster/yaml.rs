//! The YAML reader and writer, against kubectl.

use serde_json::{Value, json};

use crate::support::{Folder, Output};

const SCALARS: &str = "0644 0o17 0x1F 0X1f 0b11 -0b11 089 0_8 1_000 1_0.5 _1 +1 -0 +.5 .5 1. 1.0 1e3 1E-2 1e400 1e21 1:30 1.2.3 0x 1__ 9223372036854775807 9223372036854775808 \
    y Y n yes No on oN OFF True tRUE ~ null Null nULL = << .inf -.Inf .nan 2001-01-01 2001-01-01T00:00:00Z é -x ?x a#b";

const FRAGMENTS: &[&str] = &[
    "v: {1: a, yes: b, 1.50: c, 0x10: d}",
    "v: {~: a}",
    "v: {[a]: b}",
    "v: {a: 1, a: 2}",
    "b: &b {a: 1, c: 1}\nv: {a: 2, <<: *b, c: 3}",
    "v: {<<: [{a: 1}, {a: 2, b: 2}]}",
    "v: {<<: 1}",
    "v: {\"<<\": {a: 1}}",
    "b: &x 0644\nv: [*x, *x]",
    "v: *missing",
    "v: [!!str 1, !!int \"1\", !!float 1, !!binary aGk=, !custom 1, !!bool \"yes\", !!null \"\"]",
    "v: !!int x",
    "v: |\n  a\n\n  b",
    "v: |+\n  a\n\n",
    "v: >-\n  a\n  b\n\n  c",
    "v: |2\n    indented\n",
    "v: a\n  continued",
    "v: 'it''s'",
    "v: \"\\u00e9\\t\\x41\\\n  b\"",
    "v:",
    "v:\n- \n- - a\n  - b",
    "? v\n: 1",
    "v: a: b",
    "v: [a, b,]",
    "v:\t1",
    "v: 1\r\nw: |\r\n  a\r\n  b\r\n",
    "v: \"unclosed",
];

/// Numbers are compared as kubectl's JSON spells them, where very large ones are rounded.
fn outcome(output: &Output) -> Option<Value> {
    fn rounded(value: Value) -> Value {
        match value {
            Value::Number(number) if number.as_i64().is_none() => json!(number.as_f64()),
            Value::Array(items) => items.into_iter().map(rounded).collect(),
            Value::Object(members) => members.into_iter().map(|(key, member)| (key, rounded(member))).collect(),
            other => other,
        }
    }
    (output.code == 0).then(|| rounded(output.json()))
}

const HEAD: &str = "apiVersion: example.com/v1\nkind: Sample\nmetadata: {name: a}\n";

fn as_kubectl_reads(folder: &Folder, yaml: &str) -> Option<Value> {
    outcome(&folder.tool("kubectl", "patch --local -f - --type merge -p {} -o json", yaml))
}

#[test]
fn awkward_yaml_reads_as_in_kubectl() {
    let inputs: Vec<String> = SCALARS
        .split_whitespace()
        .map(|scalar| format!("v: {scalar}"))
        .chain(FRAGMENTS.iter().map(|fragment| (*fragment).into()))
        .collect();
    assert!(inputs.len() >= 60);
    let folder = Folder::new();
    for input in inputs {
        // `eval` drops nulls, as the server does.
        let yaml = format!("{HEAD}{input}");
        let without_nulls = |value| crate::support::merged(&json!({}), value);
        assert_eq!(
            outcome(&folder.piped("eval self -", &yaml)),
            as_kubectl_reads(&folder, &yaml).map(without_nulls),
            "{input}"
        );
    }
}

#[test]
fn rendered_yaml_reads_back_the_same() {
    let awkward = [
        "",
        " ",
        "a: b",
        "- a",
        "a #b",
        "a\n",
        "a\nb",
        "a\n\n",
        " a\nb",
        "a \nb",
        "a\n---\nb",
        "\ta",
        "\u{85}\u{2028}\u{feff}\u{7f}\u{0}😀",
        "'",
        "\"",
        "\\",
        "*a",
        "a:",
        "100m",
        "1e",
        "0b",
    ];
    let long = "k".repeat(2000);
    let strings: Vec<&str> = SCALARS.split_whitespace().chain(awkward).chain([long.as_str()]).collect();
    let keyed: serde_json::Map<String, Value> = strings.iter().map(|text| ((*text).into(), json!(text))).collect();
    let object = json!({"apiVersion": "example.com/v1", "kind": "Sample", "metadata": {"name": "a"}, "keyed": keyed, "listed": [strings, [], {}, null, 1.5, 1e-9, true]});
    let folder = Folder::with(&[("rules.molt", "")]);
    let rendered = folder.piped("render -r rules.molt", object.to_string()).exits(0).stdout;
    assert_eq!(as_kubectl_reads(&folder, &rendered), Some(object));
    assert_eq!(folder.piped("render -r rules.molt", &rendered).exits(0).stdout, rendered);
}
