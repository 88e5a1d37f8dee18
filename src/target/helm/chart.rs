//! The files of a chart, with its dependencies in place.

use std::collections::{BTreeMap, HashSet};

use super::pull::{ChartAddress, pull};
use crate::object::Value;
use crate::target::job::JobFiles;
use crate::target::origin::SourceFile;
use crate::target::paths::{self, child};
use crate::target::problem::Problem;
use crate::target::tree::{Entry, Tree};
use crate::target::work::Work;

/// Of `file://` dependencies and of links, either of which can lead in a circle.
const MAX_NESTING: usize = 8;
const ARCHIVE: &str = "chart.tgz";

#[derive(Default)]
pub struct Chart {
    /// From the chart's own folder.
    pub files: JobFiles,
    /// Those of them that are in the repository.
    pub sources: BTreeMap<String, SourceFile>,
    /// `Chart.yaml`.
    pub metadata: Value,
}

impl Chart {
    pub fn remote(work: &mut Work<'_>, address: &ChartAddress) -> Result<Chart, Problem> {
        work.note_input(&address.to_string(), String::new());
        if work.skips_pull() {
            return Ok(Chart::default());
        }
        let mut chart = Chart { files: (*pull(work.scope.renderer, address)?).clone(), ..Chart::default() };
        if let Some(file) = chart.files.get("Chart.yaml") {
            chart.metadata =
                work.value_in(&SourceFile { name: address.to_string().into(), content: file.content.clone() })?;
        }
        Ok(chart)
    }

    /// A folder, or a packaged chart.
    pub fn local(work: &mut Work<'_>, tree: &Tree, path: &str) -> Result<Chart, Problem> {
        let Some(archive) = tree.file(path)? else { return Chart::in_folder(work, tree, path, 0) };
        let files = JobFiles::from([(ARCHIVE.into(), work.read(tree, &archive)?.content.into())]);
        Ok(Chart { files, ..Chart::default() })
    }

    /// What `helm template` is given, from the chart's own folder.
    pub fn entry_point(&self) -> &'static str {
        if self.files.contains_key("Chart.yaml") { "" } else { ARCHIVE }
    }

    pub fn is_local(&self) -> bool {
        !self.sources.is_empty() || self.files.contains_key(ARCHIVE)
    }

    /// Helm fetches the URLs and reads the files that a schema refers to, and an archive may hide such a schema.
    pub fn may_refer_to_outside_schemas(&self) -> bool {
        self.files.iter().any(|(path, file)| {
            let refers_outside =
                || serde_json::from_slice(&file.content.bytes).map_or(true, |schema| has_outside_reference(&schema));
            path.ends_with(".tgz") || (paths::file_name(path) == "values.schema.json" && refers_outside())
        })
    }

    fn in_folder(work: &mut Work<'_>, tree: &Tree, path: &str, depth: usize) -> Result<Chart, Problem> {
        let folder = tree.folder(path)?;
        let mut chart = Chart::default();
        chart.add_folder(work, tree, &folder, "", &mut HashSet::new())?;
        let Some(file) = chart.sources.get("Chart.yaml") else {
            return Err(tree.missing(&child(&folder, "Chart.yaml")));
        };
        chart.metadata = work.value_in(file)?;
        for dependency in chart.dependencies(work)? {
            if depth == MAX_NESTING {
                return Err(Problem::broken(format!(
                    "the dependencies of `{}` lead in a circle",
                    tree.name_of(&folder)
                )));
            }
            chart.add_dependency(work, tree, &folder, &dependency, depth)?;
        }
        Ok(chart)
    }

    /// Helm follows links, so each is replaced by what it leads to.
    fn add_folder(
        &mut self,
        work: &mut Work<'_>,
        tree: &Tree,
        folder: &str,
        within: &str,
        seen: &mut HashSet<String>,
    ) -> Result<(), Problem> {
        if !seen.insert(folder.into()) {
            return Ok(());
        }
        for (path, _) in tree.children(folder) {
            let within = child(within, paths::file_name(&path));
            match tree.find(&path)? {
                Some((real, Entry::Folder)) => self.add_folder(work, tree, &real, &within, seen)?,
                Some((_, Entry::File(file))) => self.add_file(within, work.read(tree, &file)?),
                Some((_, Entry::Link(_))) | None => {}
            }
        }
        Ok(())
    }

    fn add_file(&mut self, within: String, file: SourceFile) {
        self.files.insert(within.clone(), file.content.clone().into());
        self.sources.insert(within, file);
    }

    /// Each at the version of the lock file, if that has it.
    fn dependencies(&self, work: &Work<'_>) -> Result<Vec<ChartAddress>, Problem> {
        let listed_in = |names: [&str; 2]| -> Result<Vec<ChartAddress>, Problem> {
            let mut addresses = Vec::new();
            for file in names.iter().filter_map(|name| self.sources.get(*name)) {
                addresses.extend(work.value_in(file)?.items_at(&["dependencies"]).iter().map(address_of));
            }
            Ok(addresses)
        };
        let locked = listed_in(["Chart.lock", "requirements.lock"])?;
        let mut dependencies = listed_in(["Chart.yaml", "requirements.yaml"])?;
        for dependency in dependencies.iter_mut().filter(|dependency| !dependency.is_exact()) {
            if let Some(lock) = locked.iter().find(|lock| lock.name == dependency.name) {
                dependency.version = lock.version.clone();
            }
        }
        Ok(dependencies)
    }

    /// Does what `helm dependency build` would, in the copy.
    fn add_dependency(
        &mut self,
        work: &mut Work<'_>,
        tree: &Tree,
        folder: &str,
        dependency: &ChartAddress,
        depth: usize,
    ) -> Result<(), Problem> {
        let name = &dependency.name;
        if name.contains('/') || name.starts_with('.') || dependency.version.contains('/') || self.has_subchart(name) {
            return Ok(());
        }
        let archive = format!("charts/{name}-{}.tgz", dependency.version);
        let working = Tree::working(&tree.repository);
        let subchart = if let Some(relative) = dependency.repository.strip_prefix("file://") {
            Chart::in_folder(work, tree, &paths::join(folder, relative)?, depth + 1)?
        } else if let Some(built) = working.file(&child(folder, &archive))? {
            // git ignores what `helm dependency build` has fetched. Its name has the version, so it serves any commit.
            self.files.insert(archive, working.read(&built)?.into());
            return Ok(());
        } else if dependency.repository.is_empty() {
            return Ok(());
        } else {
            Chart::remote(work, dependency)?
        };
        self.files.extend(subchart.files.into_iter().map(|(path, file)| (format!("charts/{name}/{path}"), file)));
        self.sources.extend(subchart.sources.into_iter().map(|(path, file)| (format!("charts/{name}/{path}"), file)));
        Ok(())
    }

    fn has_subchart(&self, name: &str) -> bool {
        let is_version = |rest: &str| rest.trim_start_matches('v').starts_with(|first: char| first.is_ascii_digit());
        let mut rests = self.files.keys().filter_map(|path| path.strip_prefix("charts/")?.strip_prefix(name));
        rests.any(|rest| rest == "/Chart.yaml" || rest.strip_prefix('-').is_some_and(is_version))
    }
}

fn address_of(dependency: &Value) -> ChartAddress {
    let text = |field| dependency.get(field).filter(|value| !value.is_null()).map_or(String::new(), Value::to_message);
    ChartAddress { repository: text("repository"), name: text("name"), version: text("version"), is_insecure: false }
}

fn has_outside_reference(schema: &serde_json::Value) -> bool {
    let is_outside = |key: &str, target: &str| match key {
        "$ref" | "$dynamicRef" | "$recursiveRef" => !target.starts_with('#'),
        "$schema" => !["http://json-schema.org/", "https://json-schema.org/"].iter().any(|own| target.starts_with(own)),
        _ => false,
    };
    match schema {
        serde_json::Value::Array(items) => items.iter().any(has_outside_reference),
        serde_json::Value::Object(members) => members.iter().any(|(key, value)| {
            value.as_str().is_some_and(|target| is_outside(key, target)) || has_outside_reference(value)
        }),
        _ => false,
    }
}
