//! Seeded property tests.

use fastrand::Rng;
use serde_json::{Value, json};

use crate::support::{Folder, cases, entries, in_repository, read, stream};

const RULES: [&str; 4] = [
    "rule config for ConfigMap { rotate on data change\n collect after 1h }",
    "kind Secret { used by ConfigMap at data.secret }\nrule keys for Secret { rotate on data change\n collect after 0s }",
    "rule jobs for batch/Job { immutable fields else recreate }",
    "rule count for apps/Deployment { let jobs = all batch/Job\n set metadata.annotations.jobs = string(size(jobs))\n when size(jobs) > 0 for 30m { set metadata.labels.busy = \"yes\" } }",
];

fn manifests(random: &mut Rng) -> Vec<Value> {
    let mut objects = Vec::new();
    for name in ["a", "b"] {
        let mut metadata = || json!({"name": name, "labels": {"edition": random.u8(..2).to_string()}});
        let metadata = [metadata(), metadata(), metadata(), metadata()];
        let mut pod = || json!({"spec": {"containers": [{"name": "main", "image": format!("app:{}", random.u8(..2)), "envFrom": [{"configMapRef": {"name": random.choice(["a", "b"])}}]}]}});
        let pods = [pod(), pod()];
        objects.extend([
            json!({"apiVersion": "v1", "kind": "Secret", "metadata": metadata[0], "stringData": {"key": random.u8(..3).to_string()}}),
            json!({"apiVersion": "v1", "kind": "ConfigMap", "metadata": metadata[1], "data": {"level": random.u8(..3).to_string(), "secret": random.choice(["a", "b"])}}),
            json!({"apiVersion": "apps/v1", "kind": "Deployment", "metadata": metadata[2], "spec": {"template": pods[0]}}),
            json!({"apiVersion": "batch/v1", "kind": "Job", "metadata": metadata[3], "spec": {"template": pods[1]}}),
        ]);
    }
    objects.retain(|_| random.u8(..5) > 0);
    objects
}

#[test]
fn a_plan_executed_and_planned_again_is_empty() {
    let mut steps = 0;
    for seed in 0..cases(12) {
        let mut random = Rng::with_seed(seed);
        let folder =
            Folder::with(&[("rules.molt", &RULES.join("\n")), ("live.json", &stream(&manifests(&mut random)))]);
        for hour in 0..5 {
            let command = format!(
                "plan -r rules.molt --live live.json --after live.json -o json --now 2030-01-01T0{hour}:00:00Z {} -",
                ["", "--owner me --prune"][seed as usize % 2]
            );
            let desired = stream(&manifests(&mut random));
            steps += folder.piped(&command, &desired).exits(0).steps().len();
            assert_eq!(
                folder.piped(&command, &desired).exits(0).json()["steps"],
                json!([]),
                "seed {seed}, hour {hour}"
            );
        }
    }
    assert!(steps > 100);
}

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

#[test]
fn key_order_and_file_order_change_nothing() {
    for seed in 0..cases(10) {
        let mut random = Rng::with_seed(seed);
        let mut sides = [manifests(&mut random), manifests(&mut random)];
        let reports = [(); 3].map(|()| {
            let (folder, mut rules) = (Folder::new(), RULES);
            random.shuffle(&mut rules);
            rules.iter().enumerate().for_each(|(index, text)| folder.write(&format!("rules/{index}.molt"), text));
            for (side, objects) in ["live", "desired"].into_iter().zip(&mut sides) {
                random.shuffle(objects);
                objects.iter().enumerate().for_each(|(index, object)| {
                    folder.write(&format!("{side}/{index}.yaml"), shuffled(object, &mut random))
                });
            }
            folder.kmolt("plan -r rules --live live desired --now 2030-01-01T00:00:00Z").exits(0).stdout
        });
        assert!(reports[0].contains("Plan:") && reports.iter().all(|report| *report == reports[0]), "{reports:#?}");
    }
}

fn corpus() -> Vec<String> {
    let examples = entries(in_repository("examples"))
        .into_iter()
        .filter(|example| example.is_dir())
        .map(|example| read(example.join("rules.molt")));
    examples
        .chain(
            ["tests/fixtures/admission.molt", "rules/cluster-api.molt", "rules/kubernetes/batch.molt"]
                .map(|file| read(in_repository(file))),
        )
        .collect()
}

#[test]
fn any_text_ends_in_rules_or_diagnostics() {
    let (corpus, mut random) = (corpus(), Rng::with_seed(3));
    let splinters = [
        "{", "}", "(", "[", "\"", "'''", "${", "\\", "\n", "\r", "#", "?", ":", ".", "é", "\u{0}", "“", " fields ",
        " all ", " else ", "rule ", "-", "1e999", "`",
    ];
    for _ in 0..cases(150) {
        let mut text: Vec<char> = random.choice(&corpus).unwrap().chars().collect();
        for _ in 0..random.usize(1..5) {
            let start = random.usize(..=text.len());
            text.splice(
                start..(start + random.usize(..12)).min(text.len()),
                random.choice(splinters).unwrap().repeat(random.choice([0, 1, 1, 200]).unwrap()).chars(),
            );
        }
        if let Err(error) = kmolt::Rules::compile(&text.iter().collect::<String>(), "") {
            assert!(error.to_string().contains("error["), "{error}");
        }
    }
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
    let (mut corpus, mut random, folder) = (corpus(), Rng::with_seed(9), Folder::new());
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
