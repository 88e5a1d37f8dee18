//! The KRM function: a `ResourceList` in, and the same with rendered items and results out.

use std::path::PathBuf;

use super::objects;
use crate::cli::arguments::Render;
use crate::cli::exit::{Exit, Status};
use crate::cli::terminal;
use crate::eval::Finding;
use crate::failure::Failure;
use crate::manifest;
use crate::object::{Object, Value, value};
use crate::project::config::Config;
use crate::project::{Project, is_inline_rules, read_draft};
use crate::source::Source;

pub fn run(arguments: &Render, mut list: Value, objects: &[Object]) -> Exit {
    let (config, project) = compile(arguments, &list, objects)?;
    let configured = setting(&list, "namespace").pop().filter(|namespace| !namespace.is_empty());
    let namespace = arguments.access.named_namespace().or(configured.as_deref());
    let (items, plan) = objects::render(arguments, namespace, &config, &project, objects)?;
    list.set_at(&["results"], plan.findings.iter().map(result).collect::<Value>());
    list.set_at(&["items"], items);
    terminal::print(&manifest::to_yaml(&list))?;
    Ok(Status::failing_if(plan.fails()))
}

fn compile(arguments: &Render, list: &Value, objects: &[Object]) -> Result<(Config, Project), Failure> {
    let (inline, paths): (Vec<String>, Vec<String>) =
        setting(list, "rules").into_iter().partition(|rules| is_inline_rules(rules));
    let mut flags = arguments.rules.clone();
    flags.rules.extend(paths.into_iter().map(PathBuf::from));
    flags.schemas.extend(setting(list, "schemas").into_iter().map(PathBuf::from));
    let config = flags.config()?;
    // Rules that are written out replace those of `kmolt.yaml`, as paths do.
    let config = if inline.is_empty() { config.require_rules()? } else { Config { rules: flags.rules, ..config } };
    let mut draft = read_draft(&config)?.for_objects(objects);
    for (index, text) in inline.into_iter().enumerate() {
        draft.roots.push(Source::new(&format!("functionConfig[{index}]"), text));
    }
    Ok((config, draft.compile_offline()?))
}

/// One value or a list of them, in the function's `spec`, in a ConfigMap's `data`, or at the top.
fn setting(list: &Value, field: &str) -> Vec<String> {
    let in_section = ["spec", "data"].iter().find_map(|section| list.at(&["functionConfig", section, field]));
    let Some(given) = in_section.or(list.at(&["functionConfig", field])) else { return Vec::new() };
    match given.as_list() {
        Some(items) => items.iter().map(Value::to_message).collect(),
        None => vec![given.to_message()],
    }
}

fn result(finding: &Finding) -> Value {
    let object = &finding.object;
    value!({
        "message": finding.message,
        "severity": if finding.severity.fails() { "error" } else { "warning" },
        "resourceRef": {
            "apiVersion": object.api_version(),
            "kind": object.kind().kind,
            "namespace": object.namespace(),
            "name": object.name(),
        },
        "tags": {"rule": finding.origin.name()},
    })
}
