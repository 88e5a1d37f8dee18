//! Finds the targets of a repository, for `init`.
//!
//! Every folder that looks like a start is rendered, the likeliest first. One whose files another target has used is
//! part of that target.

use std::collections::BTreeSet;
use std::sync::Arc;

use super::command::RunIn;
use super::paths;
use super::render::render;
use super::renderer::Renderer;
use super::rendering::RenderedUnit;
use super::survey::{Candidate, Survey};
use super::tree::Tree;
use super::work::Scope;
use crate::failure::Failure;
use crate::plan::Deployer;
use crate::project::targets::{HelmSource, Target, TargetSource};
use crate::schema::KubernetesVersion;

pub struct Discovered {
    /// With paths from the folder that was searched.
    pub source: TargetSource,
    /// Why it does not render, if it does not.
    pub failure: Option<Failure>,
    /// Its Kustomizations, releases and Applications that do not.
    pub broken: Vec<String>,
    /// It renders, but not as Flux would build it.
    pub is_refused_by_flux: bool,
}

/// One that has been rendered.
struct Found {
    candidate: Candidate,
    inputs: BTreeSet<String>,
    /// The folders that its Kustomizations and Applications deploy.
    deployed: Vec<String>,
    failure: Option<Failure>,
    broken: Vec<String>,
}

impl Found {
    fn covers(&self, candidate: &Candidate) -> bool {
        let is_deployed = |sign: &String| self.deployed.iter().any(|folder| paths::below(sign, folder).is_some());
        candidate.signs.iter().all(|sign| self.inputs.contains(sign) || is_deployed(sign))
    }
}

/// `folder` is from the root of the repository.
pub fn discover(renderer: &Renderer, folder: &str) -> Result<Vec<Discovered>, Failure> {
    let tree = Arc::new(Tree::working(&renderer.repository));
    let scope = Scope { renderer, tree: &tree, kubernetes: KubernetesVersion::NEWEST, reach: None };
    let survey = Survey::of(&tree, folder);
    let mut found: Vec<Found> = Vec::new();
    for candidate in survey.candidates() {
        let is_plain = matches!(candidate.source, TargetSource::Manifests(_));
        let has_controller = found.iter().any(|other| other.candidate.source.is_followed());
        if (is_plain && has_controller) || found.iter().any(|other| other.covers(&candidate)) {
            continue;
        }
        let target = Target { folder: renderer.repository.root.clone(), ..Target::of(candidate.source.clone()) };
        let new = summarise(candidate, &render(scope, &target, RunIn::WorkingTree)?);
        if !is_plain {
            found.retain(|other| !new.covers(&other.candidate));
        }
        found.push(new);
    }
    let has_flux = found.iter().any(|found| matches!(found.candidate.source, TargetSource::Flux(_)));
    let mut discovered = Vec::new();
    for Found { candidate, failure, broken, .. } in found {
        let is_overlay = failure.is_none() && matches!(candidate.source, TargetSource::Kustomize(_));
        let is_refused_by_flux = has_flux && is_overlay && fails_under_flux(scope, &candidate.source)?;
        let source = relative_to(candidate.source, folder);
        discovered.push(Discovered { source, failure, broken, is_refused_by_flux });
    }
    Ok(discovered)
}

fn fails_under_flux(scope: Scope<'_>, source: &TargetSource) -> Result<bool, Failure> {
    let folder = scope.renderer.repository.root.clone();
    let target = Target { folder, deployer: Some(Deployer::Flux), ..Target::of(source.clone()) };
    Ok(render(scope, &target, RunIn::WorkingTree)?.first().is_some_and(|root| root.failure.is_some()))
}

fn summarise(candidate: Candidate, units: &[RenderedUnit]) -> Found {
    let inputs = units.iter().flat_map(|rendered| rendered.inputs.keys().cloned()).collect();
    let mut deployed = Vec::new();
    for rendered in units.iter().filter(|rendered| rendered.inputs.keys().any(|path| !path.starts_with('/'))) {
        let Some(definition) = &rendered.unit.definition else { continue };
        let path =
            definition.value().str_at(&["spec", "path"]).or(definition.value().str_at(&["spec", "source", "path"]));
        deployed.extend(path.and_then(|path| paths::from_root(path).ok()).filter(|path| !path.is_empty()));
    }
    let broken = units.iter().skip(1).filter(|rendered| !rendered.has_remote_chart);
    let broken = broken
        .filter_map(|rendered| Some(format!("{}: {}", rendered.unit.name, rendered.failure.as_ref()?.message)))
        .collect();
    Found { candidate, inputs, deployed, broken, failure: units.first().and_then(|root| root.failure.clone()) }
}

fn relative_to(source: TargetSource, folder: &str) -> TargetSource {
    let relative = |path: &String| paths::relative(folder, path);
    match &source {
        TargetSource::Manifests(paths) => TargetSource::Manifests(paths.iter().map(relative).collect()),
        TargetSource::ArgoCd(paths) => TargetSource::ArgoCd(paths.iter().map(relative).collect()),
        TargetSource::Kustomize(path) => TargetSource::Kustomize(relative(path)),
        TargetSource::Flux(path) => TargetSource::Flux(relative(path)),
        TargetSource::Helm(helm) => TargetSource::Helm(HelmSource { chart: relative(&helm.chart), ..helm.clone() }),
        TargetSource::Command(_) => source,
    }
}
