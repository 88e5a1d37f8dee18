//! Renders a HelmRelease as its controller does.

use super::known::{Lookup, entries_of};
use super::kustomization::{remote_cluster, spec_of, with_common_metadata};
use super::source::{Reference, Sources};
use crate::manifest::to_yaml;
use crate::object::canonical::hex;
use crate::object::{Object, Value, helm};
use crate::plan::{Deployer, Unit};
use crate::target::helm::{Chart, ChartAddress, Release, merge_values};
use crate::target::kustomize::Build;
use crate::target::origin::SourceFile;
use crate::target::paths;
use crate::target::problem::{Gap, Problem};
use crate::target::rendering::PackagedChart;
use crate::target::repository::Content;
use crate::target::work::Work;
use crate::wording::cut;

const LONGEST_RELEASE_NAME: usize = 53;
const UNKNOWN_VALUES: &str = "some of its values are encrypted or not in the repository";

pub fn is_helm_release(object: &Object) -> bool {
    object.kind().is("helm.toolkit.fluxcd.io", "HelmRelease")
}

fn release_name(helm_release: &Object) -> String {
    let spec = spec_of(helm_release);
    let name = match (spec.str_at(&["releaseName"]), spec.str_at(&["targetNamespace"])) {
        (Some(name), _) => name.into(),
        (None, Some(namespace)) => format!("{namespace}-{}", helm_release.name()),
        (None, None) => helm_release.name().to_owned(),
    };
    if name.len() <= LONGEST_RELEASE_NAME {
        return name;
    }
    format!("{}-{}", cut(&name, 40), hex(&Content::new(name.as_str()).digest[..6]))
}

pub fn release_namespace(helm_release: &Object) -> &str {
    spec_of(helm_release).str_at(&["targetNamespace"]).unwrap_or(helm_release.namespace())
}

pub fn unit_of(helm_release: &Object) -> Unit {
    let spec = spec_of(helm_release);
    let is_suspended = spec.is_true_at(&["suspend"]);
    let storage = spec.str_at(&["storageNamespace"]).unwrap_or(helm_release.namespace());
    Unit {
        cluster: remote_cluster(helm_release),
        cascades: !is_suspended,
        is_suspended,
        creates_namespace: spec.is_true_at(&["install", "createNamespace"]),
        release: Some(format!("{storage}/{}/{}", release_namespace(helm_release), release_name(helm_release))),
        upgrades_chart_crds: spec.str_at(&["upgrade", "crds"]) == Some("CreateReplace"),
        ..Unit::of(Deployer::Helm)
    }
}

pub fn render(work: &mut Work<'_>, sources: Sources<'_>, helm_release: &Object) -> Result<Vec<Object>, Problem> {
    let spec = spec_of(helm_release);
    let mut release = Release::new(&release_name(helm_release), release_namespace(helm_release));
    release.add_flag("--skip-tests");
    if spec.str_at(&["install", "crds"]) != Some("Skip") && !spec.is_true_at(&["install", "skipCRDs"]) {
        release.add_flag("--include-crds");
    }
    if spec.is_true_at(&["upgrade", "disableHooks"]) {
        release.add_flag("--no-hooks");
    }
    if spec.is_true_at(&["upgrade", "disableSchemaValidation"]) {
        release.add_flag("--skip-schema-validation");
    }
    let unknown = add_values(work, sources.lookup, helm_release, &mut release)?;
    release.note_values(work);
    let chart = chart_of(work, sources, helm_release)?;
    if spec.str_at(&["upgrade", "chartNameChangeStrategy"]) != Some("InPlaceUpdate") {
        work.rendered.chart_name = chart.metadata.str_at(&["name"]).map(str::to_owned);
    }
    let is_inexact = !unknown.is_empty() || spec.get("values").is_some_and(Value::holds_placeholder);
    if !unknown.is_empty() {
        work.rendered.unit.is_approximate = true;
        work.leave_out(Gap::new(UNKNOWN_VALUES, unknown.join(", ")));
    }
    let rendered = release.render(work, &chart).and_then(|objects| post_rendered(work, objects, spec));
    if is_inexact {
        rendered.map_err(|problem| problem.excused("its chart does not render without the values that are not known"))
    } else {
        rendered
    }
}

/// Returns the objects whose values are not known.
fn add_values(
    work: &Work<'_>,
    lookup: &Lookup<'_>,
    helm_release: &Object,
    release: &mut Release,
) -> Result<Vec<String>, Problem> {
    let spec = spec_of(helm_release);
    let mut values = Value::empty_map();
    let mut unknown = Vec::new();
    for reference in spec.items_at(&["valuesFrom"]) {
        let text = |field| reference.str_at(&[field]).unwrap_or_default();
        let key = reference.str_at(&["valuesKey"]).unwrap_or("values.yaml");
        let title = format!("{} {}/{}", text("kind"), helm_release.namespace(), text("name"));
        let content = match lookup.get(text("kind"), helm_release.namespace(), text("name")) {
            None => None,
            Some(object) => match entries_of(&object).into_iter().rfind(|(name, _)| name == key) {
                Some((_, content)) => content,
                None if reference.is_true_at(&["optional"]) => continue,
                None => return Err(Problem::broken(format!("{title} has no key `{key}`"))),
            },
        };
        match (content, reference.str_at(&["targetPath"])) {
            (Some(content), Some(path)) => set_at_path(release, path, &content, reference)?,
            (Some(content), None) => {
                let file = SourceFile { name: format!("`{key}` of {title}").into(), content: Content::new(content) };
                if let more @ Value::Map(_) = work.value_in(&file)? {
                    merge_values(&mut values, &more);
                }
            }
            (None, path) => {
                if let Some(path) = path {
                    release.set_file(path, Content::new("${UNKNOWN}"))?;
                }
                unknown.push(title);
            }
        }
    }
    if let Some(inline @ Value::Map(_)) = spec.get("values") {
        merge_values(&mut values, inline);
    }
    release.add_values(&values);
    Ok(unknown)
}

/// The content may be a Secret's, which is kept off the command line unless it needs Helm's syntax.
fn set_at_path(release: &mut Release, path: &str, content: &str, reference: &Value) -> Result<(), Problem> {
    let is_typed =
        ["true", "false", "null"].contains(&content) || content.parse::<i64>().is_ok() || content.starts_with('{');
    if reference.is_true_at(&["literal"]) {
        release.set_file(path, Content::new(content))
    } else if is_typed {
        release.set("--set", &format!("{path}={content}"));
        Ok(())
    } else {
        release.set_file(path, Content::new(content.trim_matches(['"', '\''])))
    }
}

fn chart_of(work: &mut Work<'_>, sources: Sources<'_>, helm_release: &Object) -> Result<Chart, Problem> {
    let spec = spec_of(helm_release);
    if let Some(template) = spec.at(&["chart", "spec"]) {
        return chart_of_template(work, sources, template, helm_release);
    }
    let reference = Reference::new(spec.get("chartRef"), helm_release);
    let source = sources.get(reference).ok_or_else(|| reference.missing())?;
    match reference.kind {
        "HelmChart" => chart_of_template(work, sources, spec_of(&source), &source),
        "OCIRepository" => {
            let text = |keys: &[&str]| spec_of(&source).at(keys).map(Value::to_message);
            let version = text(&["ref", "digest"]).or(text(&["ref", "semver"])).or(text(&["ref", "tag"]));
            let address = ChartAddress {
                repository: text(&["url"]).unwrap_or_default(),
                name: String::new(),
                version: version.filter(|version| version != "latest").unwrap_or_default(),
                is_insecure: spec_of(&source).is_true_at(&["insecure"]),
            };
            Chart::remote(work, &address)
        }
        _ => {
            let tree = sources.artifact(reference, "")?.tree;
            let mut folders = tree.children("").into_iter().map(|(path, _)| path);
            let inner = folders.find(|folder| tree.has(&paths::child(folder, "Chart.yaml")));
            Chart::local(work, &tree, &inner.filter(|_| !tree.has("Chart.yaml")).unwrap_or_default())
        }
    }
}

/// `template` is the `spec` of a HelmChart, and `holder` the object that has it.
fn chart_of_template(
    work: &mut Work<'_>,
    sources: Sources<'_>,
    template: &Value,
    holder: &Object,
) -> Result<Chart, Problem> {
    let reference = Reference::new(template.get("sourceRef"), holder);
    let name = template.str_at(&["chart"]).unwrap_or_default();
    let values_files = template.items_at(&["valuesFiles"]).iter().filter_map(Value::as_str);
    let mut defaults = Vec::new();
    let mut chart;
    if reference.kind == "HelmRepository" {
        let repository = sources.get(reference).ok_or_else(|| reference.missing())?;
        let address = ChartAddress {
            repository: spec_of(&repository).str_at(&["url"]).unwrap_or_default().into(),
            name: name.into(),
            version: template.get("version").map(Value::to_message).unwrap_or_default(),
            is_insecure: spec_of(&repository).is_true_at(&["insecure"]),
        };
        chart = Chart::remote(work, &address)?;
        for path in values_files {
            let file = chart.files.get(&paths::from_root(path)?);
            defaults.push((path, file.map(|file| SourceFile { name: path.into(), content: file.content.clone() })));
        }
    } else {
        let artifact = sources.artifact(reference, name)?;
        let tree = &artifact.tree;
        chart = Chart::local(work, tree, &artifact.locate(name)?)?;
        for path in values_files {
            let file = tree.file(&artifact.locate(path)?)?;
            defaults.push((path, file.map(|file| work.read(tree, &file)).transpose()?));
        }
    }
    replace_defaults(work, &mut chart, defaults, template)?;
    if reference.kind != "HelmRepository" && template.str_at(&["reconcileStrategy"]) != Some("Revision") {
        let version = chart.metadata.get("version").map(Value::to_message).unwrap_or_default();
        let digests = chart.files.values().map(|file| file.content.digest).collect();
        work.rendered.packaged_chart = Some(PackagedChart { version, digests });
    }
    Ok(chart)
}

/// `valuesFiles` take the place of the chart's own `values.yaml`, where Helm's `--values` would go over it.
fn replace_defaults(
    work: &Work<'_>,
    chart: &mut Chart,
    files: Vec<(&str, Option<SourceFile>)>,
    template: &Value,
) -> Result<(), Problem> {
    if matches!(files.as_slice(), [] | [("values.yaml", _)]) {
        return Ok(());
    }
    let mut values = Value::empty_map();
    for (path, file) in files {
        match file.map(|file| work.value_in(&file)).transpose()? {
            Some(more @ Value::Map(_)) => merge_values(&mut values, &more),
            None if !template.is_true_at(&["ignoreMissingValuesFiles"]) => {
                return Err(Problem::broken(format!("the values file `{path}` does not exist")));
            }
            Some(_) | None => {}
        }
    }
    chart.files.insert("values.yaml".into(), Content::new(to_yaml(&values)).into());
    Ok(())
}

/// What is in `crds/` is left as it is. So are hooks here, whose names may repeat those of other objects.
fn post_rendered(work: &mut Work<'_>, objects: Vec<Object>, spec: &Value) -> Result<Vec<Object>, Problem> {
    let is_left = |object: &Object| helm::is_from_crds_folder(object) || helm::is_hook(object);
    let (mut left, mut objects): (Vec<Object>, Vec<Object>) = objects.into_iter().partition(is_left);
    for settings in spec.items_at(&["postRenderers"]).iter().filter_map(|renderer| renderer.get("kustomize")) {
        objects = Build::post_render(work, &objects, settings)?;
    }
    left.extend(objects.iter().map(|object| with_common_metadata(object, spec)));
    Ok(left)
}
