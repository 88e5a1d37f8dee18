//! Renders targets as they are in the working tree, and as they were at a commit.

use std::sync::Arc;

use rayon::prelude::*;

use super::command::{self, RunIn};
use super::comparison::Comparison;
use super::helm::{Chart, Release};
use super::kustomize::Build;
use super::origin::SourceFile;
use super::problem::Problem;
use super::renderer::Renderer;
use super::rendering::RenderedUnit;
use super::tree::Tree;
use super::work::{Scope, Work};
use super::{argocd, flux, manifests, paths};
use crate::failure::Failure;
use crate::object::Object;
use crate::plan::Unit;
use crate::project::config::{Config, FILE_NAME};
use crate::project::targets::{HelmSource, Target, TargetSource};
use crate::schema::KubernetesVersion;
use crate::source::Source;

/// An earlier commit, with its own `kmolt.yaml`.
pub struct Baseline {
    tree: Arc<Tree>,
    pub config: Option<Config>,
}

impl Baseline {
    pub fn at(renderer: &Renderer, reference: &str) -> Result<Baseline, Failure> {
        if !renderer.repository.has_git {
            return Err(Failure::new("`--since` needs a git repository"));
        }
        Ok(Baseline { tree: renderer.commit(reference)?, config: None })
    }

    /// `current` is today's. An earlier one that cannot be read counts as none, since the change may be its repair.
    pub fn read_config(&mut self, current: &Config) -> Result<(), Failure> {
        let tree = &self.tree;
        let path = paths::child(&tree.repository.path_of(&current.root)?, FILE_NAME);
        self.config = config_in(tree, &path, current);
        Ok(())
    }

    /// What `target` was then: the one of its name, or of its source if it has been renamed. A target that is new to
    /// the file is taken to have been deployed all along.
    pub fn earlier_form<'t>(&'t self, target: &'t Target, current: &Config) -> &'t Target {
        let Some(config) = &self.config else { return target };
        let is_renamed =
            |earlier: &&Target| earlier.source == target.source && !current.targets.contains_key(&earlier.name);
        config.targets.get(&target.name).or(config.targets.values().find(is_renamed)).unwrap_or(target)
    }
}

fn config_in(tree: &Tree, path: &str, current: &Config) -> Option<Config> {
    let file = SourceFile { name: tree.name_of(path).into(), content: tree.read(&tree.file(path).ok()??).ok()? };
    Config::parse(current.root.clone(), &Source::new(&file.name, file.text().ok()?)).ok()
}

pub struct Request {
    pub target: Target,
    /// What it was at the baseline, if there is one.
    pub earlier: Target,
    /// What its charts are told.
    pub kubernetes: KubernetesVersion,
}

pub fn render_targets(
    renderer: &Renderer,
    requests: &[Request],
    baseline: Option<&Baseline>,
) -> Result<Vec<Comparison>, Failure> {
    let working = Arc::new(Tree::working(&renderer.repository));
    let compare = |Request { target, earlier, kubernetes }: &Request| {
        let scope = Scope { renderer, tree: &working, kubernetes: *kubernetes };
        let Some(baseline) = baseline else {
            return Ok(Comparison::new(None, render(scope, target, RunIn::WorkingTree)?));
        };
        let current = render(scope, target, RunIn::Copy)?;
        let earlier = render(Scope { tree: &baseline.tree, ..scope }, earlier, RunIn::Copy)?;
        Ok(Comparison::new(Some(earlier), current))
    };
    requests.par_iter().map(compare).collect()
}

/// The first unit is for the target's own manifests.
pub fn render(scope: Scope<'_>, target: &Target, place: RunIn) -> Result<Vec<RenderedUnit>, Failure> {
    let folder = scope.renderer.repository.path_of(&target.folder)?;
    let mut root = RenderedUnit::new(Unit::of(target.deployer()), target.place.clone());
    root.namespace = target.namespace.clone();
    let paths = match target.source.paths().iter().map(|path| paths::join(&folder, path)).collect::<Result<Vec<_>, _>>()
    {
        Ok(paths) => paths,
        Err(problem) => return Ok(vec![scope.render(root, |_| Err(problem))?]),
    };
    let is_new = scope.tree.revision.is_some() && !paths.is_empty() && !paths.iter().any(|path| scope.tree.has(path));
    if is_new {
        return Ok(vec![root]);
    }
    let first = paths.first().map_or("", String::as_str);
    let rendered = match &target.source {
        TargetSource::Flux(_) => return flux::render(scope, first, root),
        TargetSource::ArgoCd(_) => return argocd::render(scope, &paths, root),
        TargetSource::Manifests(_) => scope.render(root, |work| manifests::read(work, scope.tree, &paths)),
        TargetSource::Kustomize(_) => {
            scope.render(root, |work| Build::of_folder(work, scope.tree, first, |_| Ok(()))?.objects(work))
        }
        TargetSource::Helm(source) => scope.render(root, |work| render_chart(work, &folder, first, source)),
        TargetSource::Command(words) => scope.render(root, |work| command::render(work, &folder, words, place)),
    };
    Ok(vec![rendered?])
}

fn render_chart(work: &mut Work<'_>, folder: &str, path: &str, source: &HelmSource) -> Result<Vec<Object>, Problem> {
    let tree = work.scope.tree;
    let values = source.values.iter().map(|values| work.read_path(tree, &paths::join(folder, values)?));
    let values = values.collect::<Result<Vec<_>, _>>()?;
    let chart = Chart::local(work, tree, path)?;
    let name = source.release.as_deref().or(chart.metadata.str_at(&["name"])).unwrap_or("release-name");
    let mut release = Release::new(name, work.rendered.namespace.as_deref().unwrap_or("default"));
    release.add_flag("--include-crds");
    release.add_flag("--skip-tests");
    for file in values {
        release.add_values_file(file);
    }
    release.render(work, &chart)
}
