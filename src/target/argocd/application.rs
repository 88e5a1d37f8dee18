//! Renders an Application as Argo CD's repo server does.

use super::environment::Environment;
use super::helm::ChartSource;
use super::repositories::Repositories;
use super::{directory, helm, kustomize};
use crate::object::{Glob, Object, Value};
use crate::plan::{ApplyMethod, Coverage, Deployer, IgnoredFields, Unit};
use crate::target::helm::ChartAddress;
use crate::target::ignored::{jq_path, pointer_path};
use crate::target::kustomize::kustomization_in;
use crate::target::own_repository::check_branch;
use crate::target::paths::{self, child};
use crate::target::problem::Problem;
use crate::target::tree::Tree;
use crate::target::work::Work;

pub const FINALIZER: &str = "resources-finalizer.argocd.argoproj.io";

fn has_option(application: &Object, option: &str) -> bool {
    application.value().items_at(&["spec", "syncPolicy", "syncOptions"]).contains(&option.into())
}

pub fn unit_of(application: &Object) -> Unit {
    let value = application.value();
    let automated = value
        .at(&["spec", "syncPolicy", "automated"])
        .filter(|automated| automated.get("enabled") != Some(&false.into()));
    let mut finalizers = value.items_at(&["metadata", "finalizers"]).iter().filter_map(Value::as_str);
    let method = if has_option(application, "Replace=true") {
        ApplyMethod::Replace
    } else if has_option(application, "ServerSideApply=true") {
        ApplyMethod::ServerSide
    } else {
        ApplyMethod::ClientSide
    };
    let destination = |field| value.str_at(&["spec", "destination", field]).filter(|text| !text.is_empty());
    let is_own_cluster =
        |cluster: &&str| *cluster == "in-cluster" || cluster.starts_with("https://kubernetes.default.svc");
    Unit {
        cluster: destination("name")
            .or(destination("server"))
            .filter(|cluster| !is_own_cluster(cluster))
            .map(str::to_owned),
        prunes: automated.is_some_and(|automated| automated.is_true_at(&["prune"]))
            && !has_option(application, "Prune=false")
            && !has_option(application, "Prune=confirm"),
        cascades: finalizers.any(|finalizer| finalizer.starts_with(FINALIZER)),
        method,
        creates_namespace: has_option(application, "CreateNamespace=true"),
        syncs_all: !has_option(application, "ApplyOutOfSyncOnly=true"),
        ..Unit::of(Deployer::ArgoCd)
    }
}

pub fn sources_of(application: &Value) -> Vec<&Value> {
    let several = application.items_at(&["spec", "sources"]);
    match application.at(&["spec", "sourceHydrator", "drySource"]) {
        Some(dry) => vec![dry],
        None if several.is_empty() => application.at(&["spec", "source"]).into_iter().collect(),
        None => several.iter().collect(),
    }
}

pub fn render(
    work: &mut Work<'_>,
    repositories: Repositories<'_>,
    application: &Object,
) -> Result<Vec<Object>, Problem> {
    let sources = sources_of(application.value());
    let mut objects = Vec::new();
    for source in &sources {
        if sources.len() > 1 && source.get("path").is_none() && source.get("chart").is_none() {
            continue;
        }
        match render_source(work, repositories, Environment { application, source }) {
            Err(Problem::Unexamined(gap)) => work.leave_out(gap),
            rendered => objects.extend(rendered?),
        }
    }
    if objects.is_empty() && work.rendered.unit.coverage == Coverage::Partial {
        work.rendered.unit.coverage = Coverage::Nothing;
    }
    work.rendered.unit.ignored = ignored_fields(application, &objects);
    Ok(objects)
}

fn render_source(
    work: &mut Work<'_>,
    repositories: Repositories<'_>,
    environment: Environment<'_>,
) -> Result<Vec<Object>, Problem> {
    let text = |field| {
        environment.source.get(field).filter(|value| !value.is_null()).map(Value::to_message).unwrap_or_default()
    };
    let url = text("repoURL");
    if !text("chart").is_empty() {
        // A registry is written without its scheme.
        let repository = if url.contains("://") { url } else { format!("oci://{url}") };
        let address =
            ChartAddress { repository, name: text("chart"), version: text("targetRevision"), is_insecure: false };
        return helm::render(work, repositories, &ChartSource::Remote(address), environment);
    }
    let tree = repositories.tree(&url, &text("targetRevision"))?;
    let path = paths::from_root(&text("path"))?;
    check_branch(&tree, &text("targetRevision"), &path)?;
    let folder = tree.folder(&path)?;
    let source = with_overrides(work, &tree, &folder, environment)?;
    render_folder(work, repositories, &tree, &folder, Environment { source: &source, ..environment })
}

/// The source with what the folder's `.argocd-source` files merge into it, as Argo CD Image Updater writes them.
fn with_overrides(
    work: &mut Work<'_>,
    tree: &Tree,
    folder: &str,
    environment: Environment<'_>,
) -> Result<Value, Problem> {
    let mut source = serde_json::json!(environment.source);
    for name in [".argocd-source.yaml".into(), format!(".argocd-source-{}.yaml", environment.application.name())] {
        if let Some(file) = tree.file(&paths::join(folder, &name)?)? {
            let file = work.read(tree, &file)?;
            if let overrides @ Value::Map(_) = work.value_in(&file)? {
                json_patch::merge(&mut source, &serde_json::json!(overrides));
            }
        }
    }
    Ok(source.into())
}

/// The source's settings say which tool renders the folder, or else its files do.
pub fn render_folder(
    work: &mut Work<'_>,
    repositories: Repositories<'_>,
    tree: &Tree,
    folder: &str,
    environment: Environment<'_>,
) -> Result<Vec<Object>, Problem> {
    let source = environment.source;
    if let Some(plugin) = source.get("plugin").filter(|plugin| !plugin.is_null()) {
        work.note_folder(tree, folder)?;
        return Err(Problem::unexamined("it needs a plugin of Argo CD", plugin.str_at(&["name"]).unwrap_or_default()));
    }
    let is_set = |tool| source.entries_at(&[tool]).iter().any(|(_, value)| !is_zero(value));
    let is_detected = !is_set("kustomize") && !is_set("helm") && !is_set("directory");
    if is_set("kustomize") || (is_detected && kustomization_in(tree, folder)?.is_some()) {
        kustomize::render(work, tree, folder, environment)
    } else if is_set("helm") || (is_detected && tree.has(&child(folder, "Chart.yaml"))) {
        helm::render(work, repositories, &ChartSource::Folder(tree, folder), environment)
    } else {
        directory::render(work, tree, folder, source.get("directory").unwrap_or(&Value::Null))
    }
}

fn is_zero(value: &Value) -> bool {
    value.is_null() || value.is_empty_collection() || *value == false.into() || *value == "".into()
}

fn ignored_fields(application: &Object, objects: &[Object]) -> Vec<IgnoredFields> {
    let is_respected = has_option(application, "RespectIgnoreDifferences=true");
    let mut ignored = Vec::new();
    for rule in application.value().items_at(&["spec", "ignoreDifferences"]) {
        let text = |field| rule.str_at(&[field]).unwrap_or_default();
        let is_selected = |object: &&Object| {
            Glob::new(text("group")).matches(&object.kind().group)
                && Glob::new(text("kind")).matches(&object.kind().kind)
                && ["", object.name()].contains(&text("name"))
                && (object.namespace().is_empty() || ["", object.namespace()].contains(&text("namespace")))
        };
        for object in objects.iter().filter(is_selected) {
            let texts = |field| rule.items_at(&[field]).iter().filter_map(Value::as_str);
            let pointers = texts("jsonPointers").map(|pointer| pointer_path(pointer, object.value()));
            let paths = pointers.chain(texts("jqPathExpressions").filter_map(jq_path)).collect();
            ignored.push(IgnoredFields { object: object.key().clone(), paths, is_respected });
        }
    }
    ignored
}
