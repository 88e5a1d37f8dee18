//! Collects the files that a kustomization needs, and leaves out what is remote or would run a plugin.
//!
//! kustomize gets each kustomization as kmolt has read it, so the two cannot disagree on what it names.

use std::collections::{BTreeMap, HashSet};

use super::fields::{append, is_inline, is_remote, named_files, respelled};
use super::helm_charts::inflate;
use crate::manifest::{to_stream, to_yaml};
use crate::object::Value;
use crate::plan::Deployer;
use crate::target::job::JobFiles;
use crate::target::origin::SourceFile;
use crate::target::own_repository::without_credentials;
use crate::target::paths::{self, child};
use crate::target::problem::{Gap, Problem};
use crate::target::repository::Content;
use crate::target::tree::{Entry, File, Tree};
use crate::target::work::Work;

const FILE_NAMES: [&str; 3] = ["kustomization.yaml", "kustomization.yml", "Kustomization"];
const MAX_NESTING: usize = 100;
const REMOTE: &str = "it takes resources from a URL or another repository";
const PLUGIN: &str = "it needs a kustomize plugin, which runs only with `--enable-plugins`";

pub fn kustomization_in(tree: &Tree, folder: &str) -> Result<Option<File>, Problem> {
    for name in FILE_NAMES {
        if let Some(file) = tree.file(&child(folder, name))? {
            return Ok(Some(file));
        }
    }
    Ok(None)
}

pub struct Inputs<'i, 'w> {
    pub work: &'i mut Work<'w>,
    tree: &'i Tree,
    pub files: JobFiles,
    /// By the paths that kustomize reports as origins.
    pub sources: BTreeMap<String, SourceFile>,
    pub overlays: Vec<SourceFile>,
    pub runs_plugins: bool,
    pub has_left_out: bool,
    seen: HashSet<String>,
    depth: usize,
}

impl<'i, 'w> Inputs<'i, 'w> {
    pub fn new(work: &'i mut Work<'w>, tree: &'i Tree) -> Inputs<'i, 'w> {
        Inputs {
            work,
            tree,
            files: JobFiles::new(),
            sources: BTreeMap::new(),
            overlays: Vec::new(),
            runs_plugins: false,
            has_left_out: false,
            seen: HashSet::new(),
            depth: 0,
        }
    }

    /// The kustomization of `folder`, if it has one.
    pub fn read_kustomization(&mut self, folder: &str) -> Result<Option<Value>, Problem> {
        let Some(file) = kustomization_in(self.tree, folder)? else { return Ok(None) };
        let file = self.work.read(self.tree, &file)?;
        let kustomization = self.work.value_in(&file)?;
        if kustomization.as_map().is_none() {
            return Err(Problem::broken(format!("`{}` is not a kustomization", file.name)));
        }
        self.sources.insert(child(folder, FILE_NAMES[0]), file.clone());
        self.overlays.push(file);
        Ok(Some(respelled(&kustomization)))
    }

    pub fn no_kustomization(&self, folder: &str) -> Problem {
        Problem::broken(format!("`{}` has no `kustomization.yaml`", self.tree.name_of(folder)))
    }

    /// Adds `kustomization` as that of `folder`, with all that it needs.
    pub fn add(&mut self, folder: &str, mut kustomization: Value) -> Result<(), Problem> {
        self.seen.insert(folder.into());
        self.add_named_files(folder, &kustomization)?;
        for field in ["components", "resources", "bases"] {
            self.follow(&mut kustomization, field, |inputs, entry| inputs.add_resource(folder, entry))?;
        }
        for field in ["generators", "transformers", "validators"] {
            self.follow(&mut kustomization, field, |inputs, entry| inputs.add_plugins(folder, field, entry))?;
        }
        self.inflate_charts(folder, &mut kustomization)?;
        // kustomize refuses one with no field at all.
        if kustomization.items_at(&["resources"]).is_empty() {
            kustomization.set_at(&["resources"], Vec::new());
        }
        self.files.insert(child(folder, FILE_NAMES[0]), Content::new(to_yaml(&kustomization)).into());
        Ok(())
    }

    /// Replaces each entry of the list in `field` by what `add` gives, or leaves it out.
    fn follow(
        &mut self,
        kustomization: &mut Value,
        field: &str,
        mut add: impl FnMut(&mut Self, &str) -> Result<Option<String>, Problem>,
    ) -> Result<(), Problem> {
        let Some(Value::List(entries)) = kustomization.get(field).cloned() else { return Ok(()) };
        let mut kept = Vec::new();
        for entry in entries.iter() {
            match entry.as_str() {
                Some(entry) => kept.extend(add(self, entry)?.map(Value::from)),
                None => kept.push(entry.clone()),
            }
        }
        kustomization.set_at(&[field], kept);
        Ok(())
    }

    fn leave_out(&mut self, gap: Gap) {
        self.has_left_out = true;
        self.work.leave_out(gap);
    }

    fn add_file(&mut self, folder: &str, entry: &str) -> Result<SourceFile, Problem> {
        let path = paths::join(folder, entry)?;
        let file = self.work.read_path(self.tree, &path).map_err(|problem| self.as_named_in(folder, problem))?;
        // A kustomization that is also read as a file keeps the form that has been checked.
        self.files.entry(path.clone()).or_insert(file.content.clone().into());
        self.sources.insert(path, file.clone());
        Ok(file)
    }

    fn as_named_in(&self, folder: &str, problem: Problem) -> Problem {
        match (problem, self.sources.get(&child(folder, FILE_NAMES[0]))) {
            (Problem::Broken(failure), Some(file)) => {
                Problem::broken(format!("{}, and `{}` names it", failure.message, file.name))
            }
            (problem, _) => problem,
        }
    }

    fn add_named_files(&mut self, folder: &str, configuration: &Value) -> Result<(), Problem> {
        for entry in named_files(configuration) {
            if entry.to_lowercase().starts_with("http") && is_remote(entry) {
                return Err(Problem::unexamined(
                    "it takes a patch or a generator's file from a URL",
                    without_credentials(entry),
                ));
            }
            let file = self.add_file(folder, entry)?;
            self.overlays.push(file);
        }
        Ok(())
    }

    /// A folder is named by its real path, since the copy has no links.
    fn add_resource(&mut self, folder: &str, entry: &str) -> Result<Option<String>, Problem> {
        let is_there = || paths::join(folder, entry).is_ok_and(|path| self.tree.has(&path));
        if is_remote(entry) && (entry.contains(':') || !is_there()) {
            self.leave_out(Gap::new(REMOTE, without_credentials(entry)));
            return Ok(None);
        }
        let path = paths::join(folder, entry)?;
        let Some((_, Entry::Folder)) = self.tree.find(&path)? else {
            self.add_file(folder, entry)?;
            return Ok(Some(as_local(entry)));
        };
        let real = self.tree.folder(&path)?;
        if !self.seen.contains(&real) {
            if self.depth == MAX_NESTING {
                return Err(Problem::broken(format!("kustomizations may nest at most {MAX_NESTING} deep")));
            }
            let missing = |inputs: &Self| inputs.as_named_in(folder, inputs.no_kustomization(&real));
            let kustomization = self.read_kustomization(&real)?.ok_or_else(|| missing(self))?;
            self.depth += 1;
            self.add(&real, kustomization)?;
            self.depth -= 1;
        }
        Ok(Some(as_local(&paths::relative(folder, &real))))
    }

    /// An entry of `generators`, `transformers` or `validators`.
    fn add_plugins(&mut self, folder: &str, field: &str, entry: &str) -> Result<Option<String>, Problem> {
        let configurations = self.plugin_configurations(folder, entry, 0)?;
        let is_built_in = |configuration: &Value| {
            configuration.str_at(&["apiVersion"]) == Some("builtin")
                && configuration.str_at(&["kind"]) != Some("HelmChartInflationGenerator")
        };
        // A plan does by itself what `kmolt render` would.
        if configurations
            .iter()
            .all(|configuration| configuration.str_at(&["apiVersion"]) == Some("kmolt.dev/v1alpha1"))
        {
            return Ok(None);
        }
        if let Some(plugin) = configurations.iter().find(|configuration| !is_built_in(configuration)) {
            let gap = Gap::new(PLUGIN, plugin.str_at(&["kind"]).unwrap_or_default());
            if self.work.scope.renderer.settings.runs_plugins {
                self.runs_plugins = true;
            } else if field == "transformers" {
                return Err(Problem::Unexamined(gap));
            } else {
                self.leave_out(gap);
                return Ok(None);
            }
        }
        for configuration in configurations.iter().filter(|configuration| is_built_in(configuration)) {
            self.add_named_files(folder, configuration)?;
        }
        Ok(Some(to_stream(&configurations)))
    }

    /// They are given to kustomize inline, as they were read here.
    fn plugin_configurations(&mut self, folder: &str, entry: &str, depth: usize) -> Result<Vec<Value>, Problem> {
        if is_inline(entry) {
            return self
                .work
                .values_in(&SourceFile { name: self.tree.name_of(folder).into(), content: Content::new(entry) });
        }
        if is_remote(entry) {
            return Err(Problem::unexamined(
                "it takes a generator or a transformer from a URL",
                without_credentials(entry),
            ));
        }
        let Some((real, Entry::Folder)) = self.tree.find(&paths::join(folder, entry)?)? else {
            let file = self.add_file(folder, entry)?;
            self.overlays.push(file.clone());
            return self.work.values_in(&file);
        };
        let kustomization = self.read_kustomization(&real)?.ok_or_else(|| self.no_kustomization(&real))?;
        let only_lists = kustomization
            .entries_at(&[])
            .iter()
            .all(|(key, _)| ["apiVersion", "kind", "resources", "bases"].contains(&key.as_str()));
        if !only_lists || depth == MAX_NESTING {
            return Err(Problem::unexamined("its generators or transformers are themselves transformed", real));
        }
        let mut configurations = Vec::new();
        for entry in
            ["resources", "bases"].iter().flat_map(|field| kustomization.items_at(&[field])).filter_map(Value::as_str)
        {
            configurations.extend(self.plugin_configurations(&real, entry, depth + 1)?);
        }
        Ok(configurations)
    }

    fn inflate_charts(&mut self, folder: &str, kustomization: &mut Value) -> Result<(), Problem> {
        if kustomization.remove_at(&["helmChartInflationGenerator"]).is_some() {
            self.leave_out(Gap::new("it uses `helmChartInflationGenerator`, which `helmCharts` has replaced", ""));
        }
        let charts = kustomization.remove_at(&["helmCharts"]).unwrap_or_default();
        for (index, entry) in charts.items_at(&[]).iter().enumerate() {
            if self.work.rendered.unit.deployer == Deployer::Flux {
                return Err(Problem::broken(format!(
                    "`{}` has `helmCharts`, which Flux refuses",
                    self.tree.name_of(folder)
                )));
            }
            match inflate(self.work, self.tree, folder, kustomization, entry) {
                Ok(output) => {
                    let name = format!("helm-chart-{index}.kmolt.yaml");
                    self.files.insert(child(folder, &name), Content::new(output.as_bytes()).into());
                    if let Some(file) = self.sources.get(&child(folder, FILE_NAMES[0])).cloned() {
                        self.sources.insert(child(folder, &name), file);
                    }
                    append(kustomization, "resources", [name.into()]);
                }
                Err(Problem::Unexamined(gap)) => self.leave_out(gap),
                Err(problem) => return Err(problem),
            }
        }
        kustomization.remove_at(&["helmGlobals"]);
        Ok(())
    }
}

/// kustomize would clone `github.com/a/b`, even if there is such a folder.
fn as_local(path: &str) -> String {
    if is_remote(path) { format!("./{path}") } else { path.into() }
}
