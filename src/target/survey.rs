//! The places in a repository that look like the start of a target, by its files alone.

use std::collections::{BTreeMap, BTreeSet};

use super::origin::SourceFile;
use super::paths::{self, child};
use super::tree::Tree;
use super::{argocd, flux};
use crate::manifest;
use crate::object::{Object, Value};
use crate::project::file::{OBJECTS, TESTS};
use crate::project::targets::{HelmSource, TargetSource};

/// What is below one of these is not deployed from here.
const SKIPPED_FOLDERS: [&str; 6] = ["node_modules", "vendor", "testdata", "test", "tests", "fixtures"];

pub struct Candidate {
    pub source: TargetSource,
    /// The files by which it was found.
    pub signs: Vec<String>,
}

#[derive(Default)]
pub struct Survey {
    folder: String,
    charts: BTreeSet<String>,
    charts_of_applications: BTreeSet<String>,
    /// The file of each folder that has one, unless it is a Component.
    kustomizations: BTreeMap<String, String>,
    /// The files and folders that the kustomization of each folder lists, and all of those together.
    lists: BTreeMap<String, Vec<String>>,
    listed: BTreeSet<String>,
    /// The files that hold objects.
    manifests: BTreeMap<String, Vec<Object>>,
}

impl Survey {
    pub fn of(tree: &Tree, folder: &str) -> Survey {
        let mut files = tree.files_below(folder);
        files.retain(|(path, _)| {
            let is_skipped = |name: &str| name.starts_with('.') || SKIPPED_FOLDERS.contains(&name);
            OBJECTS.has_ending(path)
                && !TESTS.has_ending(path)
                && !paths::components(&paths::relative(folder, path)).any(is_skipped)
        });
        let mut survey = Survey { folder: folder.into(), ..Survey::default() };
        let charts: Vec<&str> = files
            .iter()
            .filter(|(path, _)| paths::file_name(path) == "Chart.yaml")
            .map(|(path, _)| paths::parent(path))
            .collect();
        for (path, file) in &files {
            let source = |content| SourceFile { name: path.as_str().into(), content };
            let Some(text) = tree.read(file).ok().and_then(|content| source(content).text().ok()) else { continue };
            let is_part_of = |chart: &&&str| {
                ["templates", "charts", "crds"].iter().any(|part| paths::below(path, &child(chart, part)).is_some())
            };
            match charts.iter().find(is_part_of) {
                Some(chart)
                    if text
                        .lines()
                        .any(|line| ["kind: Application", "kind: ApplicationSet"].contains(&line.trim_end())) =>
                {
                    survey.charts_of_applications.insert((*chart).into());
                }
                Some(_) => {}
                None => survey.add_file(path, text),
            }
        }
        survey
    }

    fn add_file(&mut self, path: &str, text: String) {
        let folder = paths::parent(path);
        let first = |text| {
            manifest::read_documents(&path.into(), text)
                .ok()
                .and_then(|documents| documents.into_iter().next())
                .map(|(value, _)| value)
        };
        match paths::file_name(path) {
            "Chart.yaml" => {
                if first(text).is_some_and(|chart| chart.str_at(&["type"]) != Some("library")) {
                    self.charts.insert(folder.into());
                }
            }
            "kustomization.yaml" | "kustomization.yml" => {
                let kustomization = first(text).unwrap_or_default();
                let fields = ["resources", "bases", "components", "generators", "transformers"];
                let entries =
                    fields.iter().flat_map(|field| kustomization.items_at(&[field])).filter_map(Value::as_str);
                let list: Vec<String> = entries.filter_map(|entry| paths::join(folder, entry).ok()).collect();
                self.listed.extend(list.clone());
                self.lists.insert(folder.into(), list);
                if kustomization.str_at(&["kind"]) != Some("Component") {
                    self.kustomizations.insert(folder.into(), path.into());
                }
            }
            _ => {
                let objects = manifest::read(&path.into(), text).map(|manifests| manifests.objects).unwrap_or_default();
                if !objects.is_empty() {
                    self.manifests.insert(path.into(), objects);
                }
            }
        }
    }

    /// The likeliest first.
    pub fn candidates(&self) -> Vec<Candidate> {
        let mut candidates = self.flux_candidates();
        candidates.extend(self.argocd_candidates());
        for (folder, file) in self.kustomizations.iter().filter(|(folder, _)| !self.listed.contains(*folder)) {
            candidates.push(Candidate { source: TargetSource::Kustomize(folder.clone()), signs: vec![file.clone()] });
        }
        for chart in &self.charts {
            let source = TargetSource::Helm(HelmSource { chart: chart.clone(), release: None, values: Vec::new() });
            candidates.push(Candidate { source, signs: vec![child(chart, "Chart.yaml")] });
        }
        candidates.extend(self.plain_candidates());
        candidates
    }

    /// The files with such an object, by their folder, the shallowest first.
    fn folders_with(&self, is_wanted: impl Fn(&Object) -> bool) -> Vec<(&str, Vec<String>)> {
        let mut folders: BTreeMap<&str, Vec<String>> = BTreeMap::new();
        for (path, _) in self.manifests.iter().filter(|(_, objects)| objects.iter().any(&is_wanted)) {
            folders.entry(paths::parent(path)).or_default().push(path.clone());
        }
        let mut folders = Vec::from_iter(folders);
        folders.sort_by_key(|(folder, _)| paths::components(folder).count());
        folders
    }

    fn flux_candidates(&self) -> Vec<Candidate> {
        let mut candidates = Vec::new();
        for (folder, signs) in self.folders_with(flux::is_kustomization) {
            // `flux bootstrap` puts its own files in a folder of the cluster's.
            let is_bootstrap = signs.iter().any(|sign| sign.ends_with("flux-system/gotk-sync.yaml"));
            let candidate = Candidate {
                source: TargetSource::Flux(if is_bootstrap { paths::parent(folder) } else { folder }.into()),
                signs,
            };
            if is_bootstrap {
                candidates.insert(0, candidate);
            } else if !candidate.signs.iter().all(|sign| self.listed.contains(sign)) {
                candidates.push(candidate);
            }
        }
        candidates.extend(
            self.overlays_of(flux::is_kustomization).map(|(folder, file)| Candidate {
                source: TargetSource::Flux(folder.clone()),
                signs: vec![file.clone()],
            }),
        );
        candidates
    }

    fn argocd_candidates(&self) -> Vec<Candidate> {
        let mut candidates = Vec::new();
        for chart in &self.charts_of_applications {
            candidates.push(Candidate {
                source: TargetSource::ArgoCd(vec![chart.clone()]),
                signs: vec![child(chart, "Chart.yaml")],
            });
        }
        for (folder, file) in self.overlays_of(argocd::is_followed) {
            candidates
                .push(Candidate { source: TargetSource::ArgoCd(vec![folder.clone()]), signs: vec![file.clone()] });
        }
        for (folder, mut signs) in self.folders_with(argocd::is_followed) {
            signs.retain(|sign| !self.listed.contains(sign));
            // The folder itself would also take in what the Applications deploy.
            let is_of_argocd =
                |objects: &Vec<Object>| objects.iter().any(|object| object.kind().group == "argoproj.io");
            let has_others = self
                .manifests
                .iter()
                .any(|(path, objects)| paths::below(path, folder).is_some() && !is_of_argocd(objects))
                || self.kustomizations.keys().chain(&self.charts).any(|other| paths::below(other, folder).is_some());
            let paths = if has_others { signs.clone() } else { vec![folder.into()] };
            if !signs.is_empty() {
                candidates.push(Candidate { source: TargetSource::ArgoCd(paths), signs });
            }
        }
        candidates
    }

    /// The kustomizations that no other lists, and that lead to such an object.
    fn overlays_of(&self, is_wanted: fn(&Object) -> bool) -> impl Iterator<Item = (&String, &String)> {
        let mut outermost: Vec<_> =
            self.kustomizations.iter().filter(|(folder, _)| !self.listed.contains(*folder)).collect();
        outermost.retain(|(folder, _)| self.leads_to(folder, is_wanted));
        outermost.sort_by_key(|(folder, _)| paths::components(folder).count());
        outermost.into_iter()
    }

    fn leads_to(&self, folder: &str, is_wanted: fn(&Object) -> bool) -> bool {
        let mut seen = BTreeSet::new();
        let mut open = vec![folder];
        while let Some(path) = open.pop() {
            if self.manifests.get(path).is_some_and(|objects| objects.iter().any(is_wanted)) {
                return true;
            }
            if seen.insert(path) {
                open.extend(self.lists.get(path).into_iter().flatten().map(String::as_str));
            }
        }
        false
    }

    /// The outermost folders that hold manifests, and no kustomization or chart. Other files are named one by one.
    fn plain_candidates(&self) -> Vec<Candidate> {
        let tools: Vec<&String> = self.kustomizations.keys().chain(&self.charts).collect();
        let mut groups: BTreeMap<String, Vec<String>> = BTreeMap::new();
        for path in self.manifests.keys().filter(|path| !self.listed.contains(*path)) {
            if tools.iter().any(|tool| **tool != self.folder && paths::below(path, tool).is_some()) {
                continue;
            }
            let above = std::iter::successors(Some(paths::parent(path)), |folder| Some(paths::parent(folder)));
            let plain = above.take_while(|folder| {
                *folder != self.folder && !tools.iter().any(|tool| paths::below(tool, folder).is_some())
            });
            groups.entry(plain.last().unwrap_or_default().into()).or_default().push(path.clone());
        }
        let mut candidates = Vec::new();
        for (folder, signs) in groups {
            candidates.extend(self.without_duplicates(&folder, signs));
        }
        candidates
    }

    /// A folder for each environment repeats the same objects, so there each is a target.
    fn without_duplicates(&self, folder: &str, signs: Vec<String>) -> Vec<Candidate> {
        let mut keys = BTreeSet::new();
        let is_one_target = signs.iter().flat_map(|sign| &self.manifests[sign]).all(|object| keys.insert(object.key()));
        if is_one_target {
            let paths = if folder.is_empty() { signs.clone() } else { vec![folder.into()] };
            return vec![Candidate { source: TargetSource::Manifests(paths), signs }];
        }
        let mut parts: BTreeMap<String, Vec<String>> = BTreeMap::new();
        for sign in signs {
            let first = paths::components(paths::below(&sign, folder).unwrap_or(&sign)).next().unwrap_or_default();
            parts.entry(child(folder, first)).or_default().push(sign);
        }
        let mut candidates = Vec::new();
        for (part, signs) in parts {
            if signs == [part.as_str()] {
                candidates.push(Candidate { source: TargetSource::Manifests(signs.clone()), signs });
            } else {
                candidates.extend(self.without_duplicates(&part, signs));
            }
        }
        candidates
    }
}
