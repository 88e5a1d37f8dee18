//! What keeps Flux from reconciling, though it renders. These only warn, since a cluster may have more than git does.

use std::collections::{HashMap, HashSet};

use super::known::BOOTSTRAP;
use super::kustomization::{is_kustomization, spec_of};
use super::source::{Reference, Sources};
use crate::object::Object;
use crate::target::rendering::RenderedUnit;

pub fn in_definition(sources: Sources<'_>, definition: &Object) -> Vec<String> {
    let spec = spec_of(definition);
    let mut mistakes = Vec::new();
    let reference = Reference::new(
        spec.get("sourceRef").or(spec.get("chartRef")).or(spec.at(&["chart", "spec", "sourceRef"])),
        definition,
    );
    if reference.name != BOOTSTRAP && sources.get(reference).is_none() {
        let Reference { kind, namespace, name } = reference;
        mistakes.push(format!("its source, {kind} {namespace}/{name}, is not among the manifests"));
    }
    if is_kustomization(definition) && spec.get("prune").is_none() {
        mistakes.push("it has no `spec.prune`, which is required".into());
    }
    mistakes
}

pub fn add_those_of_dependencies(units: &mut [RenderedUnit]) {
    let local = units.iter().filter_map(|rendered| {
        Some((rendered.unit.definition.as_ref()?.key().to_string(), rendered.unit.depends_on.clone()))
    });
    let dependencies: HashMap<String, Vec<String>> = local.collect();
    for rendered in units {
        let Some(own) = rendered.unit.definition.as_ref().map(|definition| definition.key().to_string()) else {
            continue;
        };
        for dependency in &rendered.unit.depends_on {
            if !dependencies.contains_key(dependency) && !dependency.ends_with(BOOTSTRAP) {
                rendered.warnings.push(format!("it waits for {dependency}, which is not among the manifests"));
            } else if leads_to(&dependencies, dependency, &own) {
                rendered.warnings.push(format!("it waits for {dependency}, which in turn waits for it"));
            }
        }
    }
}

fn leads_to(dependencies: &HashMap<String, Vec<String>>, start: &str, goal: &str) -> bool {
    let mut seen = HashSet::new();
    let mut open = vec![start];
    while let Some(name) = open.pop() {
        if seen.insert(name) {
            open.extend(dependencies.get(name).into_iter().flatten().map(String::as_str));
        }
    }
    seen.contains(goal)
}
