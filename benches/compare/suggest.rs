//! `facts suggest` against the projects' own facts, over the CRDs that `rules/projects/check` fetches.

use std::collections::BTreeSet;
use std::process::Command;

use serde_json::Value;

use crate::KMOLT;
use crate::support::{Folder, documents, entries, in_repository, read, run, text};

/// The guesses were not adjusted to these.
const HELD_OUT: [&str; 14] = [
    "argo-rollouts",
    "cloudnative-pg",
    "cluster-api-azure",
    "cluster-api-openstack",
    "crossplane",
    "flux",
    "grafana-operator",
    "karpenter",
    "knative-serving",
    "kubevirt",
    "sealed-secrets",
    "strimzi",
    "traefik",
    "volume-snapshots",
];
const ROWS: [&str; 4] = ["ConfigMaps and Secrets", "the same, outside pod specs", "the project's own kinds", "@pod"];

/// The kind that is named, the kind that names it, and the path. For an alias the first is `@pod`.
type Place = (String, String, String);

#[derive(Default, Clone, Copy)]
struct Tally {
    right: usize,
    suggested: usize,
    known: usize,
}

fn items(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}

/// What `file` says of the kinds in `groups`, as far as a `used by`, `held by` or `alias` of a user's could say it.
fn places(folder: &Folder, file: &str, crds: &str, groups: &[&str]) -> BTreeSet<Place> {
    let compiled = run(folder.command(KMOLT).args(["compile", file, "--schemas", crds]), "").exits(0).json();
    let is_own = |kind: &String| groups.iter().any(|group| kind.starts_with(&format!("{group}/")));
    let mut places = BTreeSet::new();
    for facts in items(&compiled["facts"]) {
        for target in items(&facts["kinds"]).iter().map(text) {
            if is_own(&target) {
                places.extend(
                    items(&facts["aliases"]).iter().map(|alias| ("@pod".into(), target.clone(), text(&alias["path"]))),
                );
            }
            let is_counted = is_own(&target) || ["ConfigMap", "Secret"].contains(&target.as_str());
            for fact in items(&facts["referrers"]) {
                if !is_counted || ["named", "written", "owned"].iter().any(|key| !fact[key].is_null()) {
                    continue;
                }
                let paths = items(&fact["paths"]).iter().map(text);
                for path in paths.filter(|path| !path.starts_with("metadata") && !path.starts_with("status")) {
                    let referrers = items(&fact["kinds"]).iter().map(text).filter(is_own);
                    places.extend(referrers.map(|kind| (target.clone(), kind, path.trim_end_matches(".name").into())));
                }
            }
        }
    }
    places
}

/// A CRD gives nothing to go by below a schemaless field.
fn is_declared(definitions: &[Value], (_, kind, path): &Place) -> bool {
    let defines_it =
        |crd: &&Value| format!("{}/{}", text(&crd["spec"]["group"]), text(&crd["spec"]["names"]["kind"])) == *kind;
    let declares_it = |version: &Value| {
        let mut schema = &version["schema"]["openAPIV3Schema"];
        for segment in path.replace("[*]", ".*").split('.') {
            schema = match segment {
                "*" if schema["items"].is_object() => &schema["items"],
                "*" => &schema["additionalProperties"],
                field => &schema["properties"][field],
            };
        }
        schema.is_object()
    };
    definitions.iter().filter(defines_it).any(|crd| items(&crd["spec"]["versions"]).iter().any(declares_it))
}

fn is_in_row(row: usize, (target, _, path): &Place) -> bool {
    let is_configuration = ["ConfigMap", "Secret"].contains(&target.as_str());
    let is_of_pod =
        ["env[*]", "envFrom[*]", "volumes[*]", "imagePullSecrets[*]"].iter().any(|part| path.contains(part));
    [is_configuration, is_configuration && !is_of_pod, target.contains('/'), target == "@pod"][row]
}

pub fn measure() {
    assert!(Command::new(in_repository("rules/projects/check")).env("KMOLT", KMOLT).status().unwrap().success());
    let mut tallies = [[Tally::default(); ROWS.len()]; 2];
    for crds in entries(in_repository("target/crds")).iter().filter(|crds| !entries(crds).is_empty()) {
        let name = crds.file_name().unwrap().to_str().unwrap();
        let crds = crds.to_str().unwrap();
        let file = in_repository(&format!("rules/projects/{name}.molt"));
        let source = read(&file);
        let groups: Vec<&str> =
            source.lines().filter_map(|line| line.strip_prefix("# Groups: ")).flat_map(str::split_whitespace).collect();
        let folder = Folder::new();
        folder.write("suggested.molt", run(folder.command(KMOLT).args(["facts", "suggest", crds]), "").exits(0).stdout);
        let definitions: Vec<Value> = entries(crds).iter().flat_map(|file| documents(&read(file))).collect();
        let mut suggested = places(&folder, "suggested.molt", crds, &groups);
        let mut known = places(&folder, &file, crds, &groups);
        known.retain(|place| is_declared(&definitions, place));
        suggested.retain(|place| is_declared(&definitions, place));
        for (row, tally) in tallies[usize::from(HELD_OUT.contains(&name))].iter_mut().enumerate() {
            tally.right += suggested.intersection(&known).filter(|place| is_in_row(row, place)).count();
            tally.suggested += suggested.iter().filter(|place| is_in_row(row, place)).count();
            tally.known += known.iter().filter(|place| is_in_row(row, place)).count();
        }
    }
    for (half, tallies) in ["tuned on", "held out"].iter().zip(tallies) {
        for (row, Tally { right, suggested, known }) in ROWS.iter().zip(tallies) {
            let share = |all: usize| 100.0 * right as f64 / all as f64;
            println!(
                "suggest, {half}, {row}: precision {:.0}% of {suggested}, recall {:.0}% of {known}",
                share(suggested),
                share(known)
            );
        }
    }
}
