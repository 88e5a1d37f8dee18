//! `helm template` for one release of a chart.

use std::sync::Arc;

use super::chart::Chart;
use crate::manifest::to_yaml;
use crate::object::{Object, Value, api_version, helm};
use crate::schema::{Catalog, KubernetesVersion};
use crate::target::job::{Job, JobFiles};
use crate::target::origin::{SourceFile, Sources};
use crate::target::problem::Problem;
use crate::target::repository::Content;
use crate::target::tools::Tool;
use crate::target::work::Work;

#[derive(Default)]
pub struct Release {
    name: String,
    namespace: String,
    /// Each value is joined to its flag, so that none can be a flag itself.
    flags: Vec<String>,
    files: JobFiles,
    overlays: Vec<SourceFile>,
}

impl Release {
    pub fn new(name: &str, namespace: &str) -> Release {
        Release { name: name.into(), namespace: namespace.into(), ..Release::default() }
    }

    pub fn add_flag(&mut self, flag: impl Into<String>) {
        self.flags.push(flag.into());
    }

    /// Later values go over earlier ones.
    pub fn add_values_file(&mut self, file: SourceFile) {
        self.add_file("--values=", file.content.clone());
        self.overlays.insert(0, file);
    }

    pub fn add_values(&mut self, values: &Value) {
        if !values.is_null() {
            self.add_file("--values=", Content::new(to_yaml(values)));
        }
    }

    /// `--set` or `--set-string`. `assignments` is in Helm's syntax, which reads no file.
    pub fn set(&mut self, flag: &str, assignments: &str) {
        self.flags.push(format!("{flag}={assignments}"));
    }

    /// The key is kept from naming a file of its own.
    pub fn set_file(&mut self, key: &str, content: Arc<Content>) -> Result<(), Problem> {
        if key.contains(['=', ',']) {
            return Err(Problem::broken(format!("`{key}` is not the name of a value")));
        }
        self.add_file(&format!("--set-file={key}="), content);
        Ok(())
    }

    fn add_file(&mut self, flag: &str, content: Arc<Content>) {
        let name = format!("values-{}.yaml", self.files.len() + 1);
        self.flags.push(format!("{flag}{name}"));
        self.files.insert(name, content.into());
    }

    /// Makes a change to the values show, even if the chart cannot be had.
    pub fn note_values(&self, work: &mut Work<'_>) {
        let digests: Vec<_> = self.files.values().map(|file| file.content.digest).collect();
        work.note_input("values", format!("{:?} {digests:?}", self.flags));
    }

    /// What Helm prints.
    pub fn output(&self, work: &mut Work<'_>, chart: &Chart) -> Result<Arc<str>, Problem> {
        let mut arguments =
            vec![format!("--namespace={}", self.namespace), format!("--kube-version={}.0", work.scope.kubernetes)];
        arguments.push(format!("--api-versions={}", served_kinds(work.scope.kubernetes)));
        arguments.extend_from_slice(&self.flags);
        if chart.may_refer_to_outside_schemas() {
            arguments.push("--skip-schema-validation".into());
        }
        arguments.extend(["--".into(), self.name.clone(), format!("./chart/{}", chart.entry_point())]);
        let mut files = self.files.clone();
        files.extend(chart.files.iter().map(|(path, file)| (format!("chart/{path}"), file.clone())));
        let job = Job { tool: Tool::Helm, arguments, files, runs_plugins: false };
        work.output(&job, &format!("the release {}", self.name))
    }

    pub fn render(self, work: &mut Work<'_>, chart: &Chart) -> Result<Vec<Object>, Problem> {
        work.rendered.has_remote_chart |= !chart.is_local();
        let output = self.output(work, chart)?;
        let mut overlays = self.overlays;
        overlays.extend(chart.sources.get("values.yaml").cloned());
        let sources = Sources { overlays, fallback: work.rendered.fallback() };
        let objects = work.objects_in(output, sources, |document| {
            // It starts with the chart's name.
            let template = document.helm_source.as_deref().and_then(|source| source.split_once('/'));
            (document.value.clone(), template.and_then(|(_, path)| chart.sources.get(path)).cloned())
        })?;
        let crds = objects.iter().filter(|object| helm::is_from_crds_folder(object));
        work.rendered.unit.chart_crds.extend(crds.map(|crd| crd.name().into()));
        Ok(objects)
    }
}

/// Offline, Helm knows the groups and versions of Kubernetes, but not their kinds. With a cluster it knows both.
fn served_kinds(kubernetes: KubernetesVersion) -> String {
    let catalog = Catalog::new(kubernetes);
    let served = catalog.all().filter(|schema| kubernetes.serves(&schema.kind, &schema.version));
    let names =
        served.map(|schema| format!("{}/{}", api_version(&schema.kind.group, &schema.version), schema.kind.kind));
    names.collect::<Vec<_>>().join(",")
}

/// As Helm merges values files: maps by key, and anything else whole.
pub fn merge_values(base: &mut Value, overlay: &Value) {
    if base.as_map().is_none() || overlay.as_map().is_none() {
        *base = overlay.clone();
        return;
    }
    for (key, value) in overlay.entries_at(&[]) {
        merge_values(base.entry(key), value);
    }
}
