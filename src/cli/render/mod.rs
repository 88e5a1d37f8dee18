//! `render`: a filter, a Helm post-renderer and a KRM function.

mod copies;
mod function;
mod objects;

use std::path::Path;

use super::arguments::{ManifestFormat, Render};
use super::exit::{Exit, Status};
use super::inputs::{compile_offline, read_desired, require_objects, skipped_note};
use super::terminal;
use crate::failure::Failure;
use crate::manifest::{self, Manifests};
use crate::object::{Object, value};
use crate::project::disk::read_text;
use crate::project::file::{MANIFESTS, is_standard_input, name_of};
use crate::report::json;

fn standard_input() -> &'static Path {
    Path::new("-")
}

pub fn render(arguments: Render) -> Exit {
    if arguments.paths.iter().all(|path| is_standard_input(path)) {
        return render_stream(&arguments, read_text(standard_input(), MANIFESTS)?);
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

fn print_rendered(arguments: &Render, objects: Vec<Object>) -> Exit {
    let config = arguments.rules.config()?.require_rules()?;
    let project = compile_offline(&config, &objects)?;
    let (values, plan) =
        objects::render(arguments, arguments.access.namespace.as_deref(), &config, &project, &objects)?;
    // A deployer must get all of the objects or none.
    if plan.fails() {
        return Ok(Status::Findings);
    }
    let text = match arguments.format {
        Some(ManifestFormat::Json) => json::pretty(&value!({"apiVersion": "v1", "kind": "List", "items": values}))?,
        Some(ManifestFormat::Yaml) | None => manifest::to_stream(&values),
    };
    terminal::print(&text)?;
    // The process is about to end, and freeing each object would take a good part of the run.
    std::mem::forget(values);
    std::mem::forget(objects);
    Ok(Status::Fine)
}
