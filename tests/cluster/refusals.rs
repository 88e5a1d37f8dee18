//! What an offline plan says of a manifest with one slip in it, against the API server's own answer.
//!
//! The manifests are the fixtures, or else the files in the folder that `KMOLT_CORPUS` names: one for each project,
//! with its CRDs.

use std::collections::BTreeMap;

use fastrand::Rng;
use regex::Regex;
use serde_json::{Value, json};

use crate::slips::{Slip, slip};
use crate::support::plane::{Plane, Reply};
use crate::support::{Folder, cases, documents, entries, in_repository, merged, read, stream, text};

const CRD: &str = "CustomResourceDefinition";

/// One of these in the cluster would change the answers about the other objects, so they are only ever created dry.
const NEVER_STORED: [&str; 6] = [
    "APIService",
    "LimitRange",
    "MutatingWebhookConfiguration",
    "ResourceQuota",
    "ValidatingAdmissionPolicyBinding",
    "ValidatingWebhookConfiguration",
];

/// kmolt checks only the types and the metadata of these.
const WITHOUT_FACTS: [&str; 10] = [
    "CSINode",
    "CSIStorageCapacity",
    "CertificateSigningRequest",
    "ControllerRevision",
    "Event",
    "IPAddress",
    "Node",
    "ResourceSlice",
    "ServiceCIDR",
    "VolumeAttachment",
];

#[derive(Debug, Default)]
struct Tally {
    refused: u32,
    caught: u32,
    accepted: u32,
    wrongly_stopped: u32,
}

struct Seed {
    manifest: Value,
    collection: String,
    live: Option<Value>,
}

struct Comparison<'c> {
    plane: &'c Plane,
    crds: Vec<Value>,
    random: Rng,
    tally: &'c mut Tally,
}

fn projects() -> Vec<Vec<Value>> {
    let Some(corpus) = std::env::var_os("KMOLT_CORPUS") else {
        let fixtures =
            entries(in_repository("tests/fixtures/kinds")).into_iter().flat_map(|file| documents(&read(file)));
        return vec![fixtures.filter(|manifest| !WITHOUT_FACTS.contains(&text(&manifest["kind"]).as_str())).collect()];
    };
    let items = |document: Value| document["items"].as_array().cloned().unwrap_or(vec![document]);
    entries(corpus).into_iter().map(|file| documents(&read(file)).into_iter().flat_map(items).collect()).collect()
}

impl Comparison<'_> {
    fn apply(&self, seed: &Seed, manifest: &Value, query: &str) -> Reply {
        let name = manifest["metadata"]["name"].as_str().filter(|name| !name.is_empty()).unwrap_or("unnamed");
        let name = percent_encoding::utf8_percent_encode(name, percent_encoding::NON_ALPHANUMERIC);
        let path = format!("{}/{name}?fieldManager=kmolt&force=true{query}", seed.collection);
        self.plane.send("PATCH", &path, "apply-patch+yaml", manifest)
    }

    /// Those of `manifests` that the server takes as they are, and does not have yet.
    fn seeds(&self, manifests: &[Value]) -> Vec<Seed> {
        let mut seeds = Vec::new();
        for manifest in manifests {
            let api_version = text(&manifest["apiVersion"]);
            let base = format!("/api{}/{api_version}", if api_version.contains('/') { "s" } else { "" });
            let resources =
                self.plane.get(&base).unwrap_or_default()["resources"].as_array().cloned().unwrap_or_default();
            if resources.iter().any(|resource| resource["kind"] == manifest["kind"]) {
                let manifest = merged(manifest, json!({"metadata": {"namespace": null}}));
                seeds.push(Seed { collection: self.plane.collection_of(&manifest, "default"), manifest, live: None });
            }
        }
        seeds.retain(|seed| self.apply(seed, &seed.manifest, "&dryRun=All").code == 201);
        seeds
    }

    /// Stores the seeds, so that a slip is an update from now on.
    fn store(&self, seeds: &mut Vec<Seed>) {
        seeds.retain(|seed| !NEVER_STORED.contains(&text(&seed.manifest["kind"]).as_str()));
        seeds.retain(|seed| self.apply(seed, &seed.manifest, "").code == 201);
        // The server's own controllers write to some kinds at once.
        std::thread::sleep(std::time::Duration::from_secs(1));
        for seed in seeds {
            seed.live = self.plane.get(&format!("{}/{}", seed.collection, text(&seed.manifest["metadata"]["name"])));
        }
    }

    /// Why a plan stops each slip, by its position. Manifests that cannot be read stop it one at a time.
    fn denials(&self, seeds: &[Seed], slips: &[Slip]) -> BTreeMap<usize, String> {
        let folder = Folder::new();
        folder.write("live.yaml", stream(&seeds.iter().filter_map(|seed| seed.live.clone()).collect::<Vec<_>>()));
        folder.write("crds.yaml", stream(&self.crds));
        for (position, slip) in slips.iter().enumerate() {
            folder.write(&format!("slips/{position}.json"), slip.manifest.to_string());
        }
        let schemas = if self.crds.is_empty() { "" } else { "--schemas crds.yaml" };
        let line = format!(
            "plan --kubernetes {} {schemas} --force-conflicts --live live.yaml slips -o json",
            self.plane.version()
        );
        let file = Regex::new(r"slips/(\d+)\.json").unwrap();
        let position_in =
            |text: &str| file.captures(text).unwrap_or_else(|| panic!("{text}"))[1].parse::<usize>().unwrap();

        let mut denials = BTreeMap::new();
        while denials.len() < slips.len() {
            let output = folder.kmolt(&line);
            if output.code != 2 {
                for finding in
                    output.json()["findings"].as_array().unwrap().iter().filter(|finding| finding["severity"] != "warn")
                {
                    denials.insert(position_in(&text(&finding["file"])), text(&finding["message"]));
                }
                break;
            }
            let position = position_in(&output.stderr);
            std::fs::remove_file(folder.path(&format!("slips/{position}.json"))).unwrap();
            denials.insert(position, output.stderr);
        }
        denials
    }

    /// Each round has one slip in each seed.
    fn compare(&mut self, seeds: &[Seed], rounds: u64) {
        for _ in 0..rounds {
            let slips: Vec<Slip> = seeds.iter().map(|seed| slip(&seed.manifest, &mut self.random)).collect();
            let denials = self.denials(seeds, &slips);
            for (position, (seed, slip)) in seeds.iter().zip(&slips).enumerate() {
                let reply = self.apply(seed, &slip.manifest, "&dryRun=All");
                let subject = format!(
                    "{} {}: {}",
                    text(&seed.manifest["kind"]),
                    text(&seed.manifest["metadata"]["name"]),
                    slip.description
                );
                let is_accepted = matches!(reply.code, 200 | 201);
                match (is_accepted, denials.get(&position)) {
                    (true, Some(denial)) => println!("wrongly stopped: {subject}: {denial:.200}"),
                    (false, None) => println!("missed: {subject}: {:.200}", text(&reply.body["message"])),
                    _ => {}
                }
                let is_stopped = u32::from(denials.contains_key(&position));
                if is_accepted {
                    self.tally.accepted += 1;
                    self.tally.wrongly_stopped += is_stopped;
                } else {
                    self.tally.refused += 1;
                    self.tally.caught += is_stopped;
                }
            }
        }
    }

    fn compare_creates_and_updates(&mut self, manifests: &[Value], rounds: u64) {
        let mut seeds = self.seeds(manifests);
        self.compare(&seeds, rounds);
        self.store(&mut seeds);
        self.compare(&seeds, rounds);
    }
}

#[test]
fn a_plan_stops_the_slips_that_the_server_refuses_and_no_others() {
    let seed = std::env::var("KMOLT_SEED").map_or(14, |seed| seed.parse().unwrap());
    let rounds = cases(4);
    let mut tally = Tally::default();
    for manifests in projects() {
        let plane = Plane::start();
        plane.apply(
            &json!({"apiVersion": "v1", "kind": "ServiceAccount", "metadata": {"name": "default"}}),
            "default",
            "test",
        );
        let (crds, others): (Vec<Value>, Vec<Value>) =
            manifests.into_iter().partition(|manifest| manifest["kind"] == CRD);
        let mut comparison =
            Comparison { plane: &plane, crds: Vec::new(), random: Rng::with_seed(seed), tally: &mut tally };
        // A slip in a CRD would change what is expected of its objects, so the two are compared apart.
        comparison.compare_creates_and_updates(&crds, rounds);
        comparison.crds = crds;
        comparison.compare_creates_and_updates(&others, rounds);
    }
    println!("{tally:?}");
    assert!(tally.refused > 0 && f64::from(tally.caught) >= 0.95 * f64::from(tally.refused), "{tally:?}");
    // A short run may hold one of the known exceptions by chance.
    assert!(tally.wrongly_stopped <= (tally.accepted / 500).max(2), "{tally:?}");
}
