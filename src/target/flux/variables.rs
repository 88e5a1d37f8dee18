//! A Kustomization's `postBuild`.

use std::sync::Arc;

use super::envsubst::{Substitution, Variables};
use super::known::{Lookup, entries_of};
use crate::failure::Failure;
use crate::object::{Object, Value};
use crate::target::problem::{Gap, Problem};
use crate::target::work::Work;
use crate::wording::listed;

const OPT_OUT: &str = "kustomize.toolkit.fluxcd.io/substitute";

/// What kustomize has printed, with its variables filled in. Flux too does that on the text of each object.
pub fn substitute(
    work: &mut Work<'_>,
    lookup: &Lookup<'_>,
    kustomization: &Object,
    output: Arc<str>,
) -> Result<Arc<str>, Problem> {
    let Some(settings) = kustomization.value().at(&["spec", "postBuild"]) else { return Ok(output) };
    let variables = variables_of(lookup, kustomization.namespace(), settings);
    work.note_input("variables", format!("{:?}", (&variables.values, variables.is_open)));
    let is_active =
        !variables.values.is_empty() || variables.is_open || settings.str_at(&["substituteStrategy"]) == Some("Always");
    if !is_active || !output.contains('$') {
        return Ok(output);
    }
    let mut substitution = Substitution::new(&variables);
    let mut documents = Vec::new();
    for text in output.split("\n---\n") {
        let object = || -> Result<Object, Problem> {
            let documents = work.scope.renderer.documents("the rendered manifests", text.into())?;
            Ok(Object::new(documents.first().map(|document| document.value.clone()).unwrap_or_default(), None))
        };
        if text.contains(OPT_OUT) && has_opted_out(&object()?) {
            documents.push(text.to_owned());
            continue;
        }
        match substitution.apply(text) {
            Ok(substituted) => documents.push(substituted),
            Err(bad) => {
                let shown = if object()?.kind().is("", "Secret") { "${" } else { &bad.start };
                let failure = Failure::new(format!("Flux cannot substitute `{shown}…` in {}", object()?.key()));
                return Err(Problem::Broken(
                    failure.help(format!("write `$${{`, or annotate the object `{OPT_OUT}: disabled`")),
                ));
            }
        }
    }
    if !substitution.unknown.is_empty() {
        let reason = "it has variables that are encrypted or not in the repository, which stay as they are written";
        work.note_gap(Gap::new(reason, listed(&substitution.unknown, 3, "and")));
    }
    for name in &substitution.undefined {
        work.rendered
            .warnings
            .push(format!("`${{{name}}}` is not defined, so Flux leaves it empty or, in strict mode, fails"));
    }
    Ok(documents.join("\n---\n").into())
}

fn has_opted_out(object: &Object) -> bool {
    object.annotation(OPT_OUT) == Some("disabled") || object.label(OPT_OUT) == Some("disabled")
}

/// Later objects go over earlier ones, and `substitute` over all.
fn variables_of(lookup: &Lookup<'_>, namespace: &str, settings: &Value) -> Variables {
    let mut variables = Variables::default();
    for reference in settings.items_at(&["substituteFrom"]) {
        let text = |field| reference.str_at(&[field]).unwrap_or_default();
        match lookup.get(text("kind"), namespace, text("name")) {
            Some(object) => variables.values.extend(entries_of(&object)),
            None => variables.is_open = true,
        }
    }
    for (name, value) in settings.entries_at(&["substitute"]) {
        let text = if value.is_null() { String::new() } else { value.to_message() };
        variables.values.insert(name.to_string(), Some(text).filter(|text| !text.starts_with("ENC[")));
    }
    for value in variables.values.values_mut().flatten() {
        value.retain(|character| character != '\n');
    }
    variables
}
