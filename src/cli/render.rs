//! `render`: a filter, a Helm post-renderer and a KRM function.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use super::arguments::Render;
use super::config::Config;
use super::inputs::{Project, catalog_of, no_objects, read_desired, skipped_note};
use super::{Exit, Status, terminal};
use crate::compile::compile;
use crate::failure::Failure;
use crate::files::{self, RuleFiles};
use crate::manifest::{self, Manifests};
use crate::object::{Object, Value, value};
use crate::plan::{self, Options, Plan};
use crate::report::Entry;
use crate::schema::{Catalog, KubernetesVersion};
use crate::source::Source;

pub fn render(arguments: Render) -> Exit {
    let stdin = PathBuf::from("-");
    if arguments.paths.iter().all(|path| *path == stdin) {
        return render_stream(&arguments, files::read_text(&stdin)?);
    }
    let manifests = read_desired(&arguments.paths, false)?;
    skipped_note(&manifests).iter().for_each(|note| terminal::note(note));
    print_rendered(&arguments, manifests.objects)
}

/// Renders standard input when kmolt has no arguments. `None` if nothing came.
pub fn render_piped() -> Result<Option<Status>, Failure> {
    let text = files::read_text(Path::new("-"))?;
    (!text.trim().is_empty()).then(|| render_stream(&Render::default(), text)).transpose()
}

fn render_stream(arguments: &Render, text: String) -> Exit {
    let documents = manifest::read_documents(&files::name_of(Path::new("-")), text)?;
    let function_input = documents
        .first()
        .map(|(document, _)| document.clone())
        .filter(|document| document.str_at(&["kind"]) == Some("ResourceList"));
    let mut manifests = Manifests::default();
    documents.into_iter().try_for_each(|(document, origin)| manifests.add(document, origin))?;
    manifests.refuse_skipped()?;
    match function_input {
        Some(list) => run_function(arguments, list, manifests.objects),
        None if manifests.objects.is_empty() => Err(no_objects(&["-".into()], &manifests)),
        None => print_rendered(arguments, manifests.objects),
    }
}

fn print_rendered(arguments: &Render, objects: Vec<Object>) -> Exit {
    let project = Project::offline(&Config::with_flags(&arguments.rules)?.require_rules()?, &objects)?;
    let (values, plan) = rendered(arguments, &project, &objects)?;
    // A deployer must get all of the objects or none.
    if !plan.fails() {
        terminal::print(&match arguments.format.as_deref() {
            Some("json") => {
                serde_json::to_string_pretty(&value!({"apiVersion": "v1", "kind": "List", "items": values}))
                    .unwrap_or_default()
                    + "\n"
            }
            _ => manifest::to_stream(&values),
        })?;
    }
    std::mem::forget((values, objects));
    Ok(Status::failing_if(plan.fails()))
}

fn rendered(arguments: &Render, project: &Project, objects: &[Object]) -> Result<(Vec<Value>, Plan), Failure> {
    // Objects without a namespace will land in the deployer's, which is most likely the one that the others name.
    let named: BTreeSet<&str> =
        objects.iter().map(Object::namespace).filter(|namespace| !namespace.is_empty()).collect();
    let helm = std::env::var("HELM_NAMESPACE").ok().filter(|namespace| !namespace.is_empty());
    let assumed = arguments
        .access
        .namespace
        .as_deref()
        .or(helm.as_deref())
        .or(named.first().copied().filter(|_| named.len() == 1))
        .unwrap_or("default");
    let options = Options { caller: Some(arguments.access.caller()), ..Options::default() };
    let (manifests, plan) =
        plan::render(project.context(&options, arguments.now), &project.place(objects.to_vec(), assumed)?);
    terminal::note_entries(Entry::of_findings(&plan.findings));
    let as_written = |(manifest, written): (&Object, &Object)| {
        let mut value = manifest.value().clone();
        match written.value().at(&["metadata", "namespace"]) {
            _ if arguments.access.namespace.is_some() || manifest.namespace() == written.namespace() => {}
            Some(namespace) => value.set_at(&["metadata", "namespace"], namespace.clone()),
            None => drop(value.remove_at(&["metadata", "namespace"])),
        }
        value
    };
    Ok((manifests.iter().zip(objects).map(as_written).collect(), plan))
}

/// The function's `spec` (or a ConfigMap's `data`) may give `rules` and `schemas`.
fn run_function(arguments: &Render, mut list: Value, objects: Vec<Object>) -> Exit {
    let settings = |field: &str| -> Vec<String> {
        let given = ["spec", "data"]
            .iter()
            .find_map(|section| list.at(&["functionConfig", section, field]))
            .or(list.at(&["functionConfig", field]));
        given
            .iter()
            .flat_map(|given| given.as_list().unwrap_or(std::slice::from_ref(given)))
            .map(Value::to_message)
            .collect()
    };
    let (inline, paths): (Vec<String>, Vec<String>) =
        settings("rules").into_iter().partition(|rules| files::is_inline_rules(rules));
    let mut flags = arguments.rules.clone();
    flags.rules.extend(paths.into_iter().map(PathBuf::from));
    flags.schemas.extend(settings("schemas").into_iter().map(PathBuf::from));
    let config = Config::with_flags(&flags)?;
    let config = if inline.is_empty() { config.require_rules()? } else { Config { rules: flags.rules, ..config } };
    let (files, catalog) =
        (RuleFiles::default(), catalog_of(Catalog::new(KubernetesVersion::NEWEST), &config, &objects)?);
    let mut roots = files.roots(&config.rules)?;
    roots.extend(
        inline.into_iter().enumerate().map(|(index, text)| Source::new(&format!("functionConfig[{index}]"), text)),
    );
    let project = Project { compiled: compile(&roots, &files, &catalog).checked()?, catalog };
    let (items, plan) = rendered(arguments, &project, &objects)?;
    let results = plan.findings.iter().map(|finding| {
        let (object, severity) = (&finding.object, if finding.severity.fails() { "error" } else { "warning" });
        let reference = value!({"apiVersion": object.api_version(), "kind": object.kind().kind, "namespace": object.namespace(), "name": object.name()});
        value!({"message": finding.message, "severity": severity, "resourceRef": reference, "tags": {"rule": finding.origin.name()}})
    });
    list.set_at(&["results"], results.collect::<Value>());
    list.set_at(&["items"], items);
    terminal::print(&manifest::to_yaml(&list)).map(|()| Status::failing_if(plan.fails()))
}
