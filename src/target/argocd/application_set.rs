//! The Applications that an ApplicationSet makes.

use std::collections::HashSet;

use super::application::FINALIZER;
use super::generators::{Generators, type_of};
use super::repositories::Repositories;
use super::template::{Syntax, fill};
use crate::object::{Object, Segment, Value};
use crate::plan::{ApplyMethod, Deployer, Unit};
use crate::target::helm::merge_values;
use crate::target::origin::SourceFile;
use crate::target::problem::Problem;
use crate::target::repository::Content;
use crate::target::work::Work;

pub fn unit_of(set: &Object) -> Unit {
    let policy = set.value().str_at(&["spec", "syncPolicy", "applicationsSync"]);
    Unit {
        prunes: !matches!(policy, Some("create-only" | "create-update")),
        // It owns its Applications.
        cascades: true,
        is_generator: true,
        method: ApplyMethod::Replace,
        ..Unit::of(Deployer::ArgoCd)
    }
}

pub fn render(work: &mut Work<'_>, repositories: Repositories<'_>, set: &Object) -> Result<Vec<Object>, Problem> {
    let spec = set.value().get("spec").unwrap_or(&Value::Null);
    let is_strict = spec.items_at(&["goTemplateOptions"]).contains(&"missingkey=error".into());
    let syntax = match (spec.is_true_at(&["goTemplate"]), is_strict) {
        (false, _) => Syntax::Plain,
        (true, false) => Syntax::Go,
        (true, true) => Syntax::StrictGo,
    };
    let generators = Generators { repositories, syntax };
    let mut applications = Vec::new();
    for generator in spec.items_at(&["generators"]) {
        let mut template = spec.get("template").cloned().unwrap_or_default();
        if let Some(own) = type_of(generator).and_then(|(_, settings)| settings.get("template")) {
            merge_values(&mut template, &without_empty_fields(own));
        }
        match generators.parameters(work, generator) {
            Ok(sets) => {
                for parameters in sets {
                    applications.push(application(work, set, syntax, &template, &parameters)?);
                }
            }
            Err(Problem::Unexamined(gap)) => work.leave_out(gap),
            Err(problem) => return Err(problem),
        }
    }
    let mut names = HashSet::new();
    match applications.iter().find(|application| application.name().is_empty() || !names.insert(application.name())) {
        Some(twin) => Err(Problem::broken(format!(
            "it makes an Application with no name, or two that are called `{}`",
            twin.name()
        ))),
        None => Ok(applications),
    }
}

/// A generator's template has to spell out required fields, and leaves empty those that it takes from the set's.
fn without_empty_fields(template: &Value) -> Value {
    let Value::Map(fields) = template else { return template.clone() };
    let fields = fields.iter().map(|(key, value)| (key.clone(), without_empty_fields(value)));
    fields.filter(|(_, value)| !value.is_null() && !value.is_empty_collection() && *value != "".into()).collect()
}

fn application(
    work: &mut Work<'_>,
    set: &Object,
    syntax: Syntax,
    template: &Value,
    parameters: &Value,
) -> Result<Object, Problem> {
    let mut value = fill(work, syntax, template, parameters)?;
    let preserves = set.value().is_true_at(&["spec", "syncPolicy", "preserveResourcesOnDeletion"]);
    if !preserves && value.items_at(&["metadata", "finalizers"]).is_empty() {
        value.set_at(&["metadata", "finalizers"], vec![FINALIZER.into()]);
    }
    if let Some(patch) = set.value().at(&["spec", "templatePatch"]) {
        let text = fill(work, syntax, patch, parameters)?.to_message();
        let patch = work.value_in(&SourceFile { name: "`templatePatch`".into(), content: Content::new(text) })?;
        if patch.as_map().is_some() {
            merge_values(&mut value, &patch);
        }
    }
    value.set_at(&["apiVersion"], "argoproj.io/v1alpha1");
    value.set_at(&["kind"], "Application");
    value.set_at(&["metadata", "namespace"], set.namespace());
    let origin = set.origin().map(|origin| origin.below(&[Segment::field("spec"), Segment::field("template")]));
    Ok(Object::new(value.without_nulls(), origin))
}
