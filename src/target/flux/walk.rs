//! Renders Kustomizations in waves, each as its parent has rendered it, and then HelmReleases.
//!
//! A unit may read a ConfigMap or a source that a later one deploys. If any has, the walk is made again with what is
//! known by then. That runs no tool twice.

use std::collections::HashSet;

use rayon::prelude::*;

use super::helm_release::{self, is_helm_release};
use super::known::{Answers, BOOTSTRAP, Known, Lookup};
use super::kustomization::{self, is_kustomization, spec_of};
use super::mistakes;
use super::source::{Artifact, Reference, Sources};
use crate::failure::Failure;
use crate::object::{Object, Value};
use crate::plan::Coverage;
use crate::target::own_repository::OwnRepository;
use crate::target::paths;
use crate::target::problem::Gap;
use crate::target::rendering::RenderedUnit;
use crate::target::work::{MAX_DEPTH, MAX_UNITS, Scope, too_many_units};

const MAX_PASSES: usize = 5;

/// `root` is the unit for `folder`, and is yet to be filled in.
pub fn render(scope: Scope<'_>, folder: &str, root: RenderedUnit) -> Result<Vec<RenderedUnit>, Failure> {
    let artifact = Artifact::of(scope.tree.clone());
    let root = scope.render(root, |work| kustomization::build(work, &artifact, folder, &Value::Null)?.objects(work))?;
    let mut earlier = Known::default();
    let mut pass = 1;
    loop {
        let mut walk = Walk {
            scope,
            start: folder,
            earlier: &earlier,
            known: Known::default(),
            answers: Answers::default(),
            own: OwnRepository::of_remotes(scope.tree),
            names: HashSet::new(),
            pending: Vec::new(),
            units: Vec::new(),
        };
        walk.begin(root.clone())?;
        walk.finish()?;
        let Walk { known, answers, mut units, .. } = walk;
        units[0].wanted = answers.wanted();
        if pass == MAX_PASSES || answers.agree_with(&known) {
            mistakes::add_those_of_dependencies(&mut units);
            return Ok(units);
        }
        earlier = known;
        pass += 1;
    }
}

struct Walk<'w> {
    scope: Scope<'w>,
    start: &'w str,
    earlier: &'w Known,
    known: Known,
    answers: Answers,
    own: OwnRepository,
    names: HashSet<String>,
    pending: Vec<Pending>,
    units: Vec<RenderedUnit>,
}

/// A unit that has been found and not yet rendered.
struct Pending {
    definition: Object,
    unit: RenderedUnit,
    /// The one that the definition is in.
    cluster: Option<String>,
}

impl Walk<'_> {
    /// After `flux bootstrap` the folder has the Kustomization that deploys it, which then stands for it.
    fn begin(&mut self, mut root: RenderedUnit) -> Result<(), Failure> {
        self.known.add(&root);
        let deploys_folder = |object: &&Object| {
            is_kustomization(object)
                && paths::from_root(spec_of(object).str_at(&["path"]).unwrap_or_default())
                    .is_ok_and(|path| path == self.start)
        };
        if let Some(own) = root.objects.iter().find(deploys_folder) {
            let pending = pending(&root, own);
            self.learn_own_repository(std::slice::from_ref(&pending));
            let rendered = self.render(pending)?;
            if rendered.unit.coverage != Coverage::Nothing {
                root.objects.clear();
                self.names.insert(rendered.unit.name.clone());
                self.add(root);
                self.add(rendered);
                return Ok(());
            }
        }
        self.add(root);
        Ok(())
    }

    fn finish(&mut self) -> Result<(), Failure> {
        for _ in 0..MAX_DEPTH {
            let (mut wave, releases): (Vec<_>, Vec<_>) =
                self.pending.drain(..).partition(|pending| is_kustomization(&pending.definition));
            if wave.is_empty() {
                wave = releases;
            } else {
                self.pending = releases;
            }
            if wave.is_empty() {
                return Ok(());
            } else if self.names.len() > MAX_UNITS {
                break;
            }
            self.learn_own_repository(&wave);
            let rendered: Result<Vec<_>, _> = wave.into_par_iter().map(|pending| self.render(pending)).collect();
            for unit in rendered? {
                self.add(unit);
            }
        }
        Err(too_many_units())
    }

    fn lookup(&self, cluster: Option<String>) -> Lookup<'_> {
        Lookup { current: &self.known, earlier: self.earlier, cluster, answers: &self.answers }
    }

    fn learn_own_repository(&mut self, wave: &[Pending]) {
        let lookup = self.lookup(None);
        let url_of = |reference: Reference<'_>| {
            let source = lookup.get(reference.kind, reference.namespace, reference.name)?;
            spec_of(&source).str_at(&["url"]).map(str::to_owned)
        };
        let bootstrap = url_of(Reference { kind: "GitRepository", namespace: BOOTSTRAP, name: BOOTSTRAP });
        let mut sources = Vec::new();
        for Pending { definition, .. } in wave {
            let spec = spec_of(definition).at(&["chart", "spec"]).unwrap_or(spec_of(definition));
            let reference = Reference::new(spec.get("sourceRef"), definition);
            let path = spec.str_at(&["path"]).or(spec.str_at(&["chart"])).unwrap_or_default();
            if reference.kind == "GitRepository" {
                sources.extend(url_of(reference).map(|url| (url, path.to_owned())));
            }
        }
        match bootstrap {
            Some(url) => self.own.add(&url),
            None => self.own.learn(self.scope.tree, &sources),
        }
    }

    fn render(&self, Pending { definition, unit, cluster }: Pending) -> Result<RenderedUnit, Failure> {
        let sources = Sources { scope: self.scope, lookup: &self.lookup(cluster), own: &self.own, start: self.start };
        let render = if is_kustomization(&definition) { kustomization::render } else { helm_release::render };
        let mut rendered = self.scope.render(unit, |work| render(work, sources, &definition))?;
        rendered.warnings.extend(mistakes::in_definition(sources, &definition));
        Ok(rendered)
    }

    fn add(&mut self, mut rendered: RenderedUnit) {
        self.known.add(&rendered);
        for object in &rendered.objects {
            if is_kustomization(object) || is_helm_release(object) {
                let pending = pending(&rendered, object);
                if self.names.insert(pending.unit.unit.name.clone()) {
                    self.pending.push(pending);
                }
            } else if object.kind().is("fluxcd.controlplane.io", "ResourceSet") {
                rendered
                    .gaps
                    .push(Gap::new("kmolt does not expand the Flux Operator's ResourceSets", object.key().to_string()));
            }
        }
        self.units.push(rendered);
    }
}

fn pending(parent: &RenderedUnit, definition: &Object) -> Pending {
    let definition = parent.placed(definition);
    let unit = if is_kustomization(&definition) {
        RenderedUnit::defined_by(&definition, parent, kustomization::unit_of(&definition))
    } else {
        let namespace = Some(helm_release::release_namespace(&definition).to_owned());
        RenderedUnit { namespace, ..RenderedUnit::defined_by(&definition, parent, helm_release::unit_of(&definition)) }
    };
    Pending { definition, unit, cluster: parent.unit.cluster.clone() }
}
