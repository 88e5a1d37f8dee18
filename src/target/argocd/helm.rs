//! An Application's source that is a chart.

use super::environment::Environment;
use super::repositories::Repositories;
use crate::object::{Object, Value};
use crate::target::helm::{Chart, ChartAddress, Release};
use crate::target::origin::SourceFile;
use crate::target::paths;
use crate::target::problem::Problem;
use crate::target::repository::Content;
use crate::target::tree::Tree;
use crate::target::work::Work;

pub enum ChartSource<'c> {
    Folder(&'c Tree, &'c str),
    Remote(ChartAddress),
}

pub fn render(
    work: &mut Work<'_>,
    repositories: Repositories<'_>,
    source: &ChartSource<'_>,
    environment: Environment<'_>,
) -> Result<Vec<Object>, Problem> {
    let settings = environment.source.get("helm").unwrap_or(&Value::Null);
    let chart = match source {
        ChartSource::Folder(tree, folder) => Chart::local(work, tree, folder),
        ChartSource::Remote(address) => Chart::remote(work, address),
    };
    // The values are read even without the chart, so that a change to them shows.
    let files = Files { repositories, source, chart: chart.as_ref().ok(), environment };
    let release = release(work, &files, settings);
    let chart = chart?;
    release?.render(work, &chart)
}

fn release(work: &mut Work<'_>, files: &Files<'_>, settings: &Value) -> Result<Release, Problem> {
    let environment = files.environment;
    let name =
        settings.str_at(&["releaseName"]).filter(|name| !name.is_empty()).unwrap_or(environment.application.name());
    let namespace = settings.str_at(&["namespace"]).or(environment.destination_namespace()).unwrap_or("default");
    let mut release = Release::new(name, namespace);
    for path in settings.items_at(&["valueFiles"]).iter().filter_map(Value::as_str) {
        let found = files.matching(work, path)?;
        if found.is_empty() && files.chart.is_some() && !settings.is_true_at(&["ignoreMissingValueFiles"]) {
            return Err(Problem::broken(format!("the values file `{path}` does not exist")));
        }
        for file in found {
            release.add_values_file(file);
        }
    }
    // The two are never merged.
    match (settings.get("valuesObject"), settings.str_at(&["values"])) {
        (Some(values @ Value::Map(_)), _) => release.add_values(values),
        (_, Some(text)) => release
            .add_values(&work.value_in(&SourceFile { name: "`helm.values`".into(), content: Content::new(text) })?),
        (_, None) => {}
    }
    for parameter in settings.items_at(&["parameters"]) {
        let flag = if parameter.is_true_at(&["forceString"]) { "--set-string" } else { "--set" };
        let value = environment.expand(&parameter.get("value").map(Value::to_message).unwrap_or_default());
        release
            .set(flag, &format!("{}={}", parameter.str_at(&["name"]).unwrap_or_default(), with_commas_escaped(&value)));
    }
    for parameter in settings.items_at(&["fileParameters"]) {
        let path = parameter.str_at(&["path"]).unwrap_or_default();
        let file =
            files.matching(work, path)?.pop().ok_or_else(|| Problem::broken(format!("`{path}` does not exist")))?;
        release.set_file(parameter.str_at(&["name"]).unwrap_or_default(), file.content)?;
    }
    add_flags(&mut release, settings);
    Ok(release)
}

fn add_flags(release: &mut Release, settings: &Value) {
    // Argo CD never applies a test.
    release.add_flag("--skip-tests");
    if !settings.is_true_at(&["skipCrds"]) {
        release.add_flag("--include-crds");
    }
    if settings.is_true_at(&["skipSchemaValidation"]) {
        release.add_flag("--skip-schema-validation");
    }
    if let Some(version) = settings.str_at(&["kubeVersion"]) {
        release.add_flag(format!("--kube-version={version}"));
    }
    for version in settings.items_at(&["apiVersions"]).iter().filter_map(Value::as_str) {
        release.add_flag(format!("--api-versions={version}"));
    }
}

/// A value in braces is a list.
fn with_commas_escaped(value: &str) -> String {
    if value.starts_with('{') && value.ends_with('}') {
        value.into()
    } else {
        value.replace("\\,", ",").replace(',', "\\,")
    }
}

/// Where the files that the settings name are looked for.
struct Files<'f> {
    repositories: Repositories<'f>,
    source: &'f ChartSource<'f>,
    chart: Option<&'f Chart>,
    environment: Environment<'f>,
}

impl Files<'_> {
    /// `written` is a path or a glob, from the chart, from the root with `/`, or from another source with `$REF/`.
    fn matching(&self, work: &mut Work<'_>, written: &str) -> Result<Vec<SourceFile>, Problem> {
        if written.contains("://") {
            return Err(Problem::unexamined("it takes values from a URL or a Helm plugin", written));
        }
        let (start, rest) = written.split_once('/').unwrap_or((written, ""));
        let sources = self.environment.application.value().items_at(&["spec", "sources"]);
        if let Some(other) =
            sources.iter().find(|other| start.starts_with('$') && other.str_at(&["ref"]) == start.strip_prefix('$'))
        {
            let text = |field| other.get(field).map(Value::to_message).unwrap_or_default();
            let tree = self.repositories.tree(&text("repoURL"), &text("targetRevision"))?;
            return in_tree(work, &tree, &paths::from_root(&self.environment.expand(rest))?);
        }
        let path = self.environment.expand(written);
        match self.source {
            ChartSource::Folder(tree, _) if path.starts_with('/') => in_tree(work, tree, &paths::from_root(&path)?),
            ChartSource::Folder(tree, folder) => in_tree(work, tree, &paths::join(folder, &path)?),
            ChartSource::Remote(_) => {
                let within = paths::from_root(&path)?;
                let file = self.chart.and_then(|chart| chart.files.get(&within));
                Ok(file
                    .map(|file| SourceFile { name: path.into(), content: file.content.clone() })
                    .into_iter()
                    .collect())
            }
        }
    }
}

fn in_tree(work: &mut Work<'_>, tree: &Tree, path: &str) -> Result<Vec<SourceFile>, Problem> {
    let files = match path.find(['*', '?', '[']) {
        None => tree.file(path)?.into_iter().collect(),
        Some(start) => {
            let glob = paths::glob(path)?;
            let folder = tree.find(paths::parent(&path[..start]))?;
            let below = folder.map(|(real, _)| tree.files_below(&real)).unwrap_or_default();
            below.into_iter().filter(|(path, _)| glob.is_match(path)).map(|(_, file)| file).collect::<Vec<_>>()
        }
    };
    files.iter().map(|file| work.read(tree, file)).collect()
}
