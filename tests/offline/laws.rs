//! Seeded property tests.

use fastrand::Rng;
use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::{Index, select, subsequence};
use proptest::test_runner::RngSeed;
use serde_json::{Value, json};

use crate::support::{Folder, cases, entries, in_repository, read, stream};

const RULES: [&str; 4] = [
    "rule config for ConfigMap { rotate on data change\n collect after 1h }",
    "kind Secret { used by ConfigMap at data.secret }\nrule keys for Secret { rotate on data change\n collect after 0s }",
    "rule jobs for batch/Job { immutable fields else recreate }",
    "rule count for apps/Deployment { let jobs = all batch/Job\n set metadata.annotations.jobs = string(size(jobs))\n when size(jobs) > 0 for 30m { set metadata.labels.busy = \"yes\" } }",
];

/// The same cases on every run, and no files written.
fn config(count: u64) -> ProptestConfig {
    ProptestConfig {
        cases: cases(count) as u32,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        max_shrink_time: 30_000,
        ..ProptestConfig::default()
    }
}

prop_compose! {
    /// Objects of one name that refer to those of either name. There are few values, so that many repeat.
    fn objects_named(name: &'static str)(
        editions in ["[01]", "[01]", "[01]", "[01]"],
        contents in ["[012]", "[012]"],
        images in ["app:[01]", "app:[01]"],
        targets in ["[ab]", "[ab]", "[ab]"],
    ) -> Vec<Value> {
        let metadata = editions.map(|edition| json!({"name": name, "labels": {"edition": edition}}));
        let pod = |index: usize| {
            let source = json!({"configMapRef": {"name": targets[index]}});
            json!({"template": {"spec": {"containers": [{"name": "main", "image": images[index], "envFrom": [source]}]}}})
        };
        let data = json!({"level": contents[1], "secret": targets[2]});
        vec![
            json!({"apiVersion": "v1", "kind": "Secret", "metadata": metadata[0], "stringData": {"key": contents[0]}}),
            json!({"apiVersion": "v1", "kind": "ConfigMap", "metadata": metadata[1], "data": data}),
            json!({"apiVersion": "apps/v1", "kind": "Deployment", "metadata": metadata[2], "spec": pod(0)}),
            json!({"apiVersion": "batch/v1", "kind": "Job", "metadata": metadata[3], "spec": pod(1)}),
        ]
    }
}

fn manifests() -> impl Strategy<Value = Vec<Value>> {
    [objects_named("a"), objects_named("b")].prop_flat_map(|objects| subsequence(objects.concat(), 4..=8))
}

/// Plans each of `history` an hour after the one before, and returns how many steps that took.
fn follow_history(live: &[Value], history: &[Vec<Value>], flags: &str) -> usize {
    let folder = Folder::with(&[("rules.molt", &RULES.join("\n")), ("live.json", &stream(live))]);
    let mut steps = 0;
    for (hour, desired) in history.iter().enumerate() {
        let command = format!(
            "plan -r rules.molt --validate=false --live live.json --after live.json -o json --now 2030-01-01T0{hour}:00:00Z {flags} -"
        );
        steps += folder.piped(&command, stream(desired)).exits(0).steps().len();
        assert_eq!(folder.piped(&command, stream(desired)).exits(0).json()["steps"], json!([]), "hour {hour}");
    }
    steps
}

#[test]
fn a_plan_executed_and_planned_again_is_empty() {
    proptest!(config(12), |(live in manifests(), history in vec(manifests(), 5), prunes: bool)| {
        let flags = if prunes { "--owner me --prune" } else { "" };
        prop_assert!(follow_history(&live, &history, flags) > 0);
    });
}

/// As YAML with its keys in random order.
fn shuffled(value: &Value, random: &mut Rng) -> String {
    match value {
        Value::Object(members) => {
            let mut members: Vec<String> =
                members.iter().map(|(key, member)| format!("{key}: {}", shuffled(member, random))).collect();
            random.shuffle(&mut members);
            format!("{{{}}}", members.join(", "))
        }
        Value::Array(items) => {
            format!("[{}]", items.iter().map(|item| shuffled(item, random)).collect::<Vec<_>>().join(", "))
        }
        scalar => scalar.to_string(),
    }
}

fn plan_in_random_order(live: &[Value], desired: &[Value], seed: u64) -> String {
    let mut random = Rng::with_seed(seed);
    let folder = Folder::new();
    let mut rules = RULES;
    random.shuffle(&mut rules);
    for (index, text) in rules.iter().enumerate() {
        folder.write(&format!("rules/{index}.molt"), text);
    }
    for (side, objects) in [("live", live), ("desired", desired)] {
        let mut texts: Vec<String> = objects.iter().map(|object| shuffled(object, &mut random)).collect();
        random.shuffle(&mut texts);
        for (index, text) in texts.iter().enumerate() {
            folder.write(&format!("{side}/{index}.yaml"), text);
        }
    }
    let plan =
        folder.kmolt("plan -r rules --validate=false --live live desired --now 2030-01-01T00:00:00Z").exits(0).stdout;
    // A finding names the file that its object happens to be in.
    plan.lines().filter(|line| !line.starts_with("  at ")).collect::<Vec<_>>().join("\n")
}

#[test]
fn key_order_and_file_order_change_nothing() {
    proptest!(config(10), |(live in manifests(), desired in manifests(), seeds: [u64; 3])| {
        let [first, second, third] = seeds.map(|seed| plan_in_random_order(&live, &desired, seed));
        prop_assert!(first.contains("Plan:"));
        prop_assert_eq!(&first, &second);
        prop_assert_eq!(&first, &third);
    });
}

fn corpus() -> Vec<String> {
    let examples = entries(in_repository("examples"))
        .into_iter()
        .filter(|example| example.is_dir())
        .map(|example| read(example.join("rules.molt")));
    examples
        .chain(
            [
                "tests/fixtures/admission.molt",
                "rules/projects/cluster-api-templates.molt",
                "rules/kubernetes/batch.molt",
            ]
            .map(|file| read(in_repository(file))),
        )
        .collect()
}

const FRAGMENTS: &[&str] = &[
    "{", "}", "(", "[", "\"", "'''", "${", "\\", "\n", "\r", "#", "?", ":", ".", "é", "\u{0}", "“", " fields ",
    " all ", " else ", "rule ", "-", "1e999", "`",
];

/// A rule file in which some stretches have been replaced by fragments of syntax.
fn damaged_rules() -> impl Strategy<Value = String> {
    let replacement = (select(FRAGMENTS), select(&[0, 1, 1, 200])).prop_map(|(fragment, count)| fragment.repeat(count));
    let edits = vec((any::<Index>(), 0..12_usize, replacement), 1..5);
    (select(corpus()), edits).prop_map(|(original, edits)| {
        let mut text: Vec<char> = original.chars().collect();
        for (start, length, replacement) in edits {
            let start = start.index(text.len() + 1);
            text.splice(start..(start + length).min(text.len()), replacement.chars());
        }
        text.into_iter().collect()
    })
}

#[test]
fn any_text_ends_in_rules_or_diagnostics() {
    proptest!(config(150), |(text in damaged_rules())| {
        if let Err(error) = kmolt::Rules::compile(&text, "") {
            prop_assert!(error.to_string().contains("error["), "{}", error);
        }
    });
}

/// The same rules with other spacing, blank lines and comments.
fn dishevelled(text: &str, random: &mut Rng) -> String {
    let line = |(number, line): (usize, &str)| {
        let code = if line.contains(['"', '#']) {
            line.trim().into()
        } else {
            line.trim().replace(' ', &" ".repeat(random.usize(1..3))).replace(" == ", "==").replace(", ", " ,")
        };
        let comment =
            if random.u8(..4) == 0 && !line.contains('#') { format!("# note {number} \"{{") } else { String::new() };
        format!(
            "{}{code}{comment}{}",
            ["", "\t", "      "][random.usize(..3)],
            ["\n", " \n", "\n\n\n"][random.usize(..3)]
        )
    };
    text.lines().enumerate().map(line).collect()
}

#[test]
fn fmt_is_idempotent_keeps_comments_and_leaves_the_ir_alone() {
    let mut corpus = corpus();
    let mut random = Rng::with_seed(9);
    let folder = Folder::new();
    corpus.extend(
        (0..5).map(|_| format!("rule a for Pod{{assert {}}}", crate::expressions::generate(&mut random, "bool", 4))),
    );
    for index in 0..cases(48) as usize {
        let messy = dishevelled(&corpus[index % corpus.len()], &mut random);
        let once = folder.piped("fmt -", &messy).exits(0).stdout;
        assert_eq!(folder.piped("fmt -", &once).exits(0).stdout, once);
        let comments = |text: &str| {
            text.lines().filter_map(|line| Some(line.split_once('#')?.1.trim().to_owned())).collect::<Vec<_>>()
        };
        assert_eq!(comments(&once), comments(&messy));
        assert_eq!(folder.piped("compile -", &once).exits(0).stdout, folder.piped("compile -", &messy).exits(0).stdout);
    }
}
