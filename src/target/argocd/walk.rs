//! Renders Applications and ApplicationSets in waves, each as its parent has rendered it.

use std::collections::{HashMap, HashSet};

use rayon::prelude::*;

use super::environment::Environment;
use super::repositories::Repositories;
use super::{application, application_set, directory};
use crate::failure::Failure;
use crate::object::{Key, Object, Value, value};
use crate::target::kustomize::kustomization_in;
use crate::target::own_repository::OwnRepository;
use crate::target::paths;
use crate::target::problem::Problem;
use crate::target::rendering::RenderedUnit;
use crate::target::work::{MAX_DEPTH, MAX_UNITS, Scope, Work, too_many_units};

/// Where Argo CD is installed, unless someone chooses otherwise.
const NAMESPACE: &str = "argocd";

fn is_application(object: &Object) -> bool {
    object.kind().is("argoproj.io", "Application")
}

pub fn is_followed(object: &Object) -> bool {
    is_application(object) || object.kind().is("argoproj.io", "ApplicationSet")
}

/// `root` is the unit for the files and folders at `paths`, and is yet to be filled in.
pub fn render(scope: Scope<'_>, paths: &[String], mut root: RenderedUnit) -> Result<Vec<RenderedUnit>, Failure> {
    let mut own = OwnRepository::of_remotes(scope.tree);
    root.namespace.get_or_insert(NAMESPACE.into());
    let mut units = vec![scope.render(root, |work| render_root(work, Repositories { scope, own: &own }, paths))?];
    let mut names = HashSet::new();
    let mut followed = 0;
    for _ in 0..MAX_DEPTH {
        let mut wave = Vec::new();
        for parent in &units[followed..] {
            wave.extend(
                parent.objects.iter().filter(|object| is_followed(object)).map(|object| pending(parent, object)),
            );
        }
        followed = units.len();
        wave.retain(|(_, rendered)| names.insert(rendered.unit.name.clone()));
        if wave.is_empty() {
            hand_over_from_root(&mut units);
            return Ok(units);
        } else if names.len() > MAX_UNITS {
            break;
        }
        let mut sources = Vec::new();
        for (definition, _) in &wave {
            add_sources(definition.value(), &mut sources);
        }
        own.learn(scope.tree, &sources);
        let repositories = Repositories { scope, own: &own };
        let render = |(definition, unit): (Object, RenderedUnit)| {
            let render = if is_application(&definition) { application::render } else { application_set::render };
            scope.render(unit, |work| render(work, repositories, &definition))
        };
        units.extend(wave.into_par_iter().map(render).collect::<Result<Vec<_>, _>>()?);
    }
    Err(too_many_units())
}

/// A folder may be a chart or a kustomization, as that of an app of apps often is.
fn render_root(work: &mut Work<'_>, repositories: Repositories<'_>, paths: &[String]) -> Result<Vec<Object>, Problem> {
    let tree = work.scope.tree;
    let mut objects = Vec::new();
    for path in paths.iter().filter(|path| tree.revision.is_none() || tree.has(path)) {
        if let Some(file) = tree.file(path)? {
            objects.extend(directory::objects_in(&work.read(tree, &file)?)?);
            continue;
        }
        let folder = tree.folder(path)?;
        let is_plain = kustomization_in(tree, &folder)?.is_none() && !tree.has(&paths::child(&folder, "Chart.yaml"));
        let source = value!({"directory": {"recurse": is_plain}});
        let application =
            value!({"metadata": {"name": "apps"}, "spec": {"destination": {"namespace": work.rendered.namespace}}});
        let environment = Environment { application: &Object::new(application, None), source: &source };
        objects.extend(application::render_folder(work, repositories, tree, &folder, environment)?);
    }
    Ok(objects)
}

fn pending(parent: &RenderedUnit, definition: &Object) -> (Object, RenderedUnit) {
    let definition = parent.placed(definition);
    let (unit, namespace) = if is_application(&definition) {
        (
            application::unit_of(&definition),
            Environment { application: &definition, source: &Value::Null }.destination_namespace(),
        )
    } else {
        (application_set::unit_of(&definition), Some(definition.namespace()))
    };
    let rendered =
        RenderedUnit { namespace: namespace.map(str::to_owned), ..RenderedUnit::defined_by(&definition, parent, unit) };
    (definition, rendered)
}

/// Each `repoURL` at any depth, with a path that is read from it.
fn add_sources(value: &Value, sources: &mut Vec<(String, String)>) {
    if let Some(url) = value.str_at(&["repoURL"]) {
        let patterns = ["directories", "files"].into_iter().flat_map(|field| value.items_at(&[field]));
        for path in std::iter::once(value).chain(patterns).filter_map(|holder| holder.str_at(&["path"])) {
            let fixed = path.find(['*', '{']).map_or(path, |start| paths::parent(&path[..start]));
            sources.push((url.into(), fixed.into()));
        }
    }
    for source in value.items_at(&["sources"]) {
        let (Some(url), Some(name)) = (source.str_at(&["repoURL"]), source.str_at(&["ref"])) else { continue };
        let files = value.items_at(&["sources"]).iter().flat_map(|other| other.items_at(&["helm", "valueFiles"]));
        let paths = files.filter_map(|file| file.as_str()?.strip_prefix('$')?.strip_prefix(name)?.strip_prefix('/'));
        sources.extend(paths.map(|path| (url.to_owned(), path.to_owned())));
    }
    for (_, child) in value.children() {
        add_sources(child, sources);
    }
}

/// An Application may deploy the very files that the target starts from. Then its settings hold for them.
fn hand_over_from_root(units: &mut [RenderedUnit]) {
    let Some((root, others)) = units.split_first_mut() else { return };
    let mut owners: HashMap<Key, String> = HashMap::new();
    for other in others.iter().filter(|other| other.unit.cluster.is_none()) {
        owners.extend(other.objects.iter().map(|object| (other.placed(object).key().clone(), other.unit.name.clone())));
    }
    let objects = std::mem::take(&mut root.objects);
    root.objects = objects.into_iter().filter(|object| !owners.contains_key(root.placed(object).key())).collect();
    for position in 0..others.len() {
        let unit = &others[position].unit;
        let Some(owner) = unit.definition.as_ref().and_then(|definition| owners.get(definition.key())) else {
            continue;
        };
        // An Application may deploy itself, or its own parent.
        let parent_of = |name: &&String| others.iter().find(|other| other.unit.name == **name)?.unit.parent.as_ref();
        let is_circle = std::iter::successors(Some(owner), parent_of).any(|name| *name == unit.name);
        if unit.parent.as_ref() == Some(&root.unit.name) && !is_circle {
            others[position].unit.parent = Some(owner.clone());
        }
    }
}
