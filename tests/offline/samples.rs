//! Samples from outside the project, in the folder that `KMOLT_SHARED` names.

use serde_json::{Value, json};

use crate::docs::blocks;
use crate::support::{Folder, KMOLT, documents, entries, in_repository, in_shared, merged, read, run, stream, text};

#[test]
fn the_designs_rule_examples_compile() {
    let examples: Vec<_> = ["language", "scenarios"]
        .iter()
        .flat_map(|page| blocks(&read(in_shared(&format!("design/{page}.md")))))
        .collect();
    assert!(!examples.is_empty());
    for (.., rules) in examples.iter() {
        Folder::new().piped("lint -", rules).exits(0);
    }
}

#[test]
fn the_cel_conformance_cases_pass() {
    let folder = Folder::new();
    for case in read(in_shared("cel-cases.jsonl")).lines().map(|line| serde_json::from_str::<Value>(line).unwrap()) {
        let output =
            run(folder.command(KMOLT).args(["eval", &text(&case["expr"])]), "").exits(i32::from(case["error"] == true));
        assert!(
            case["error"] == true
                || output.json() == case["value"]
                || output.json().as_f64().is_some_and(|number| case["value"] == number),
            "{case}: {output:?}"
        );
    }
}

#[test]
fn the_updates_come_out_as_the_servers_verdicts() {
    for case in serde_json::from_str::<Vec<Value>>(&read(in_shared("updates/verdicts.json"))).unwrap() {
        let path = in_shared(&format!("updates/{}", text(&case["case"])));
        let code =
            ["unchanged", "rejected", "", "changed"].iter().position(|verdict| case["verdict"] == *verdict).unwrap();
        Folder::new()
            .kmolt(&format!("plan --exit-code --live {path}/before.yaml {path}/after.yaml"))
            .exits(code as i32);
    }
}

#[test]
fn cluster_apis_samples_rotate_in_both_contracts() {
    let rules = in_repository("examples/upgrade-node-group/rules.molt");
    for (sample, schemas) in entries(in_shared("manifests"))
        .iter()
        .flat_map(|sample| [(sample, String::new()), (sample, format!("--schemas {}", in_shared("crds/cluster-api")))])
    {
        let steps = |change: Value| {
            let edit = |object: Value| {
                if object["kind"] == "DockerMachineTemplate" { merged(&object, change.clone()) } else { object }
            };
            let desired: Vec<Value> = documents(&read(sample)).into_iter().map(edit).collect();
            Folder::new()
                .piped(&format!("plan -r {rules} {schemas} --live {} -o json -", sample.display()), stream(&desired))
                .exits(0)
                .steps()
        };
        assert_eq!(steps(json!({})), [""; 0]);
        assert_eq!(steps(json!({"metadata": {"labels": {"team": "a"}}})), ["patch DockerMachineTemplate"; 2]);
        let rotated = [
            "rotate DockerMachineTemplate",
            "rotate DockerMachineTemplate",
            "repoint MachineDeployment",
            "repoint KubeadmControlPlane",
        ];
        assert_eq!(steps(json!({"spec": {"template": {"spec": {"customImage": "node:2"}}}})), rotated);
    }
}

#[test]
fn the_k0s_crds_are_judged_as_scenario_4_says() {
    let lacks = ["status.selector", "status.readyReplicas", "status.updatedReplicas", "status.unavailableReplicas"];
    for (crd, expected) in entries(in_shared("crds/k0s")).iter().zip([json!([lacks, []]), json!([[]]), json!([])]) {
        let output = Folder::new().kmolt(&format!(
            "check -r {} {} -o json",
            in_repository("examples/replica-status/rules.molt"),
            crd.display()
        ));
        assert_eq!(
            output.json()["findings"]
                .as_array()
                .unwrap()
                .iter()
                .map(|finding| finding["paths"].clone())
                .collect::<Value>(),
            expected
        );
        assert_eq!(output.stdout.contains("scale subresource"), expected != json!([]));
    }
}

#[test]
fn the_cases_give_the_right_answer() {
    let folders = entries(in_shared("cases"));
    assert!(!folders.is_empty());
    for path in folders {
        let name = path.display();
        let case: Value = serde_json::from_str(&read(path.join("case.json"))).unwrap();
        let texts = |field: &str| case[field].as_array().unwrap().iter().map(text).collect::<Vec<_>>();
        let output = run(Folder::new().command(KMOLT).current_dir(&path).args(texts("args")), "");
        assert_eq!(output.code, case["exit"], "{name}: {}", output.all());
        assert!(texts("contains").iter().all(|part| output.all().contains(part)), "{name}: {}", output.all());
        assert!(!texts("lacks").iter().any(|part| output.all().contains(part)), "{name}: {}", output.all());
    }
}

/// `KMOLT_CRD_CASES` names another folder of the same form.
#[test]
fn the_crd_suites_come_out_as_the_servers_verdicts() {
    let suites = entries(std::env::var("KMOLT_CRD_CASES").unwrap_or_else(|_| in_shared("crd-cases")));
    let mut refused = 0;
    let mut total = 0;
    let mut differences = Vec::new();
    for suite in suites.iter().map(|file| serde_json::from_str::<Value>(&read(file)).unwrap()) {
        // One plan judges a whole suite, with each case in a namespace of its own.
        let crd = merged(&suite["crd"], json!({"spec": {"scope": "Namespaced"}}));
        let cases = suite["cases"].as_array().unwrap();
        let side = |name: &str| {
            let objects = cases.iter().enumerate().filter(|(_, case)| !case[name].is_null());
            let placed = objects.map(|(index, case)| {
                let mut object = case[name].clone();
                object["metadata"]["namespace"] = format!("case-{index}").into();
                object
            });
            stream(&placed.collect::<Vec<_>>())
        };
        let folder = Folder::with(&[
            ("crd.json", &crd.to_string()),
            ("before.yaml", &side("before")),
            ("after.yaml", &side("after")),
        ]);
        let report = folder.kmolt("plan --schemas crd.json --live before.yaml after.yaml -o json").json();
        for (index, case) in cases.iter().enumerate() {
            let is_denial = |finding: &Value| {
                finding["object"]["namespace"] == format!("case-{index}") && finding["severity"] != "warn"
            };
            if report["findings"].as_array().unwrap().iter().any(is_denial) != case["refused"] {
                differences.push(format!("{}: refused: {}", case["case"], case["refused"]));
            }
            refused += usize::from(case["refused"] == true);
            total += 1;
        }
    }
    println!("the server refused {refused} of {total}");
    assert!(refused > 0 && differences.is_empty(), "{differences:#?}");
}
