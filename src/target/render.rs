//! Renders one target at one commit.

use super::command::{self, RunIn};
use super::helm::{Chart, Release};
use super::kustomize::Build;
use super::problem::Problem;
use super::rendering::RenderedUnit;
use super::work::{Scope, Work};
use super::{argocd, flux, manifests, paths};
use crate::failure::Failure;
use crate::object::Object;
use crate::plan::Unit;
use crate::project::targets::{HelmSource, Target, TargetSource};

/// The first unit is for the target's own manifests.
pub fn render(scope: Scope<'_>, target: &Target, place: RunIn) -> Result<Vec<RenderedUnit>, Failure> {
    let folder = scope.renderer.repository.path_of(&target.folder)?;
    let mut root = RenderedUnit::new(Unit::of(target.deployer()), target.place.clone());
    root.namespace = target.namespace.clone();
    let paths = match target.source.paths().iter().map(|path| paths::join(&folder, path)).collect::<Result<Vec<_>, _>>()
    {
        Ok(paths) => paths,
        Err(problem) => return Ok(vec![scope.render(root, |_| Err(problem.clone()))?]),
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
            scope.render(root, |work| Build::of_folder(work, scope.tree, first, |_| {})?.objects(work))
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
