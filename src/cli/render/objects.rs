//! Renders objects for a deployer that has yet to give them their namespace.

use std::collections::{BTreeSet, HashSet};

use super::copies::render_each_copy;
use crate::cli::arguments::Render;
use crate::cli::flags::time_or_now;
use crate::cli::inputs::{unvalidated_note, variables_in};
use crate::cli::terminal;
use crate::failure::Failure;
use crate::object::{Object, Value};
use crate::plan::{self, Options, Plan};
use crate::project::Project;
use crate::project::config::Config;
use crate::report::Entry;

const NAMESPACE: [&str; 2] = ["metadata", "namespace"];

/// The rendered objects, in the order given, and in `namespace` if they have none. The findings are printed too.
pub fn render(
    arguments: &Render,
    namespace: Option<&str>,
    config: &Config,
    project: &Project,
    objects: &[Object],
) -> Result<(Vec<Value>, Plan), Failure> {
    let of_helm = std::env::var("HELM_NAMESPACE").ok().filter(|namespace| !namespace.is_empty());
    let known = namespace.or(of_helm.as_deref());
    let default = known.unwrap_or_else(|| likely_namespace(objects));
    let placed: Vec<Object> = objects.iter().map(|object| project.catalog.place(object.clone(), default)).collect();
    let mut assumed = HashSet::new();
    if known.is_none() {
        let unplaced = objects
            .iter()
            .zip(&placed)
            .filter(|(written, placed)| written.namespace().is_empty() && !placed.namespace().is_empty());
        assumed.extend(unplaced.map(|(_, placed)| placed.key().clone()));
    }
    let options = Options {
        validator: arguments.validation.off_by_default(config),
        variables: variables_in(objects),
        ..Options::offline(arguments.access.caller())
    };
    let context = project.context(&options, time_or_now(arguments.now));
    let (rendered, plan) = render_each_copy(&placed, |objects| plan::render(context, objects, &assumed))?;
    terminal::note_entries(Entry::of_findings(&plan.findings));
    if let Some(note) = unvalidated_note([&plan]) {
        terminal::note(&note);
    }
    let values = if namespace.is_some() {
        rendered.iter().map(|object| object.value().clone()).collect()
    } else {
        rendered.iter().zip(objects).map(|(object, written)| with_namespace_as_written(object, written)).collect()
    };
    Ok((values, plan))
}

/// Objects without a namespace will land in the deployer's, which is most likely the one that the others name.
/// The planner says so wherever a result depends on that.
fn likely_namespace(objects: &[Object]) -> &str {
    let named: BTreeSet<&str> = objects.iter().map(Object::namespace).filter(|name| !name.is_empty()).collect();
    match named.first() {
        Some(only) if named.len() == 1 => only,
        _ => "default",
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
