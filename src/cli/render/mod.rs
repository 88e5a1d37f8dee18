//! `render`: a filter, a Helm post-renderer and a KRM function.

mod copies;
mod function;
mod objects;

use std::io::IsTerminal;
use std::path::Path;

use super::arguments::{ManifestFormat, Render};
use super::exit::{Exit, Status};
use super::inputs::{compile_offline, read_desired, require_objects, skipped_note};
use super::targets::require_one;
use super::terminal;
use crate::failure::Failure;
use crate::manifest::{self, Manifests};
use crate::object::{Object, Value, value};
use crate::project::config::Config;
use crate::project::disk::read_text;
use crate::project::file::{MANIFESTS, is_standard_input, name_of};
use crate::report::json;
use crate::target::ClusterChange;

fn standard_input() -> &'static Path {
    Path::new("-")
}

pub fn render(arguments: Render) -> Exit {
    if arguments.targets.is_given() {
        return render_target(&arguments);
    }
    if arguments.paths.iter().all(|path| is_standard_input(path)) {
        // What is piped in goes before a target, since Helm and kustomize run this in the project's folder too.
        let has_targets = arguments.paths.is_empty() && !arguments.rules.config()?.targets.is_empty();
        let text = if has_targets && std::io::stdin().is_terminal() {
            String::new()
        } else {
            read_text(standard_input(), MANIFESTS)?
        };
        return if has_targets && text.is_empty() {
            render_target(&arguments)
        } else {
            render_stream(&arguments, text)
        };
    }
    let manifests = read_desired(&arguments.paths)?;
    if let Some(note) = skipped_note(&manifests) {
        terminal::note(&note);
    }
    print_rendered(&arguments, manifests.objects)
}

/// Renders standard input when kmolt has no arguments. `None` if nothing came.
pub fn render_piped() -> Result<Option<Status>, Failure> {
    let text = read_text(standard_input(), MANIFESTS)?;
    if text.trim().is_empty() {
        return Ok(None);
    }
    render_stream(&Render::default(), text).map(Some)
}

fn render_stream(arguments: &Render, text: String) -> Exit {
    let documents = manifest::read_documents(&name_of(standard_input()), text)?;
    let first = documents.first().map(|(document, _)| document.clone());
    let mut manifests = Manifests::default();
    for (document, origin) in documents {
        manifests.add(document, origin)?;
    }
    manifests.refuse_skipped()?;
    if let Some(list) = first
        && list.str_at(&["kind"]) == Some("ResourceList")
    {
        return function::run(arguments, list, &manifests.objects);
    }
    require_objects(&[standard_input().into()], &manifests)?;
    print_rendered(arguments, manifests.objects)
}

fn render_target(arguments: &Render) -> Exit {
    let targets = arguments.targets.select(&arguments.rules.config()?, &[], &arguments.access)?;
    require_one(&targets, "`render`")?;
    let rendered = arguments.targets.render(targets, &arguments.rules, &arguments.access, None)?;
    let Some(target) = rendered.targets.first() else { return Ok(Status::CouldNotRun) };
    target.require_objects()?;
    let mut clusters = target.comparison.clusters();
    if !target.target.source.is_followed() {
        target.require_whole()?;
        let objects = clusters.iter().flat_map(ClusterChange::objects).cloned().collect();
        return print_with(arguments, &target.config, target.target.namespace.as_deref(), objects);
    }
    // Flux and Argo CD render for themselves, so this is for people to read, and shows what they would apply.
    target.require_unbroken()?;
    let mut values = Vec::new();
    for change in &mut clusters {
        for part in &change.unexamined {
            terminal::warn(&format!("{} is not rendered whole: {}", part.subject, part.reason));
        }
        let project = compile_offline(&target.config, change.objects())?;
        let (_, side) = change.sides(&project.catalog, target.access(&arguments.access).offline_namespace())?;
        values.extend(side.objects.iter().map(|object| object.value().clone()));
    }
    print_values(arguments, &values)
}

fn print_rendered(arguments: &Render, objects: Vec<Object>) -> Exit {
    print_with(arguments, &arguments.rules.config()?.require_rules()?, arguments.access.named_namespace(), objects)
}

fn print_with(arguments: &Render, config: &Config, namespace: Option<&str>, objects: Vec<Object>) -> Exit {
    let project = compile_offline(config, &objects)?;
    let (values, plan) = objects::render(arguments, namespace, config, &project, &objects)?;
    // A deployer must get all of the objects or none.
    if plan.fails() {
        return Ok(Status::Findings);
    }
    let exit = print_values(arguments, &values);
    // The process is about to end, and freeing each object would take a good part of the run.
    std::mem::forget(values);
    std::mem::forget(objects);
    exit
}

fn print_values(arguments: &Render, values: &[Value]) -> Exit {
    let text = match arguments.format {
        Some(ManifestFormat::Json) => json::pretty(&value!({"apiVersion": "v1", "kind": "List", "items": values}))?,
        Some(ManifestFormat::Yaml) | None => manifest::to_stream(values),
    };
    terminal::print(&text)?;
    Ok(Status::Fine)
}
