//! Renders objects for a deployer that has yet to give them their namespace.

use std::collections::BTreeSet;

use crate::cli::arguments::Render;
use crate::cli::flags::time_or_now;
use crate::cli::inputs::unvalidated_note;
use crate::cli::terminal;
use crate::failure::Failure;
use crate::object::{Object, Value};
use crate::plan::{self, Options, Plan};
use crate::project::Project;
use crate::project::config::Config;
use crate::report::Entry;

const NAMESPACE: [&str; 2] = ["metadata", "namespace"];

/// The rendered objects, in the order given. The findings are printed too.
pub fn render(
    arguments: &Render,
    config: &Config,
    project: &Project,
    objects: &[Object],
) -> Result<(Vec<Value>, Plan), Failure> {
    let given = arguments.access.namespace.clone();
    let placed = project.place(objects.to_vec(), &given.unwrap_or_else(|| likely_namespace(objects)))?;
    let validator = arguments.validation.off_by_default(config);
    let options = Options { validator, ..Options::offline(arguments.access.caller()) };
    let (rendered, plan) = plan::render(project.context(&options, time_or_now(arguments.now)), &placed);
    terminal::note_entries(Entry::of_findings(&plan.findings));
    if let Some(note) = unvalidated_note(&plan) {
        terminal::note(&note);
    }
    let values = if arguments.access.namespace.is_some() {
        rendered.iter().map(|object| object.value().clone()).collect()
    } else {
        rendered.iter().zip(objects).map(|(object, written)| with_namespace_as_written(object, written)).collect()
    };
    Ok((values, plan))
}

/// Objects without a namespace will land in the deployer's, which is most likely the one that the others name.
fn likely_namespace(objects: &[Object]) -> String {
    if let Ok(namespace) = std::env::var("HELM_NAMESPACE")
        && !namespace.is_empty()
    {
        return namespace;
    }
    let named: BTreeSet<&str> = objects.iter().map(Object::namespace).filter(|name| !name.is_empty()).collect();
    match named.first() {
        Some(only) if named.len() == 1 => (*only).into(),
        _ => "default".into(),
    }
}

fn with_namespace_as_written(rendered: &Object, written: &Object) -> Value {
    let mut value = rendered.value().clone();
    if rendered.namespace() == written.namespace() {
        return value;
    }
    if let Some(namespace) = written.value().at(&NAMESPACE) {
        value.set_at(&NAMESPACE, namespace.clone());
    } else {
        value.remove_at(&NAMESPACE);
    }
    value
}
