//! Who applies the desired objects, and with which settings.

use std::collections::{BTreeSet, HashMap};
use std::fmt;
use std::str::FromStr;

use crate::object::{Key, Object, Path, Text};

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum Deployer {
    #[default]
    Kmolt,
    Kubectl,
    Helm,
    Flux,
    ArgoCd,
}

impl FromStr for Deployer {
    type Err = String;

    fn from_str(name: &str) -> Result<Deployer, String> {
        match name {
            "kmolt" => Ok(Deployer::Kmolt),
            "kubectl" => Ok(Deployer::Kubectl),
            "helm" => Ok(Deployer::Helm),
            "flux" => Ok(Deployer::Flux),
            "argocd" => Ok(Deployer::ArgoCd),
            _ => Err(format!("a deployer is `kmolt`, `kubectl`, `helm`, `flux` or `argocd`, not `{name}`")),
        }
    }
}

impl fmt::Display for Deployer {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Deployer::Kmolt => "kmolt",
            Deployer::Kubectl => "kubectl",
            Deployer::Helm => "Helm",
            Deployer::Flux => "Flux",
            Deployer::ArgoCd => "Argo CD",
        })
    }
}

/// What is applied and pruned as a whole: a Flux Kustomization, a Helm release, an Application, or a target's own
/// manifests.
#[derive(Clone, Debug, Default)]
pub struct Unit {
    pub deployer: Deployer,
    /// The same at every commit. It is empty for a target's own manifests.
    pub name: String,
    /// The object that describes it. Without one, its settings are what the deployer usually has.
    pub definition: Option<Object>,
    /// The name of the unit that deploys the definition.
    pub parent: Option<String>,
    /// Where it deploys, if that is not the cluster that the definition is in.
    pub cluster: Option<String>,
    pub coverage: Coverage,
    /// It was rendered without some of its values, so an object may lack what it really has.
    pub is_approximate: bool,
    /// Its objects that need a namespace and get none.
    pub unplaced: BTreeSet<Key>,

    /// It deletes what has left its manifests.
    pub prunes: bool,
    /// Deleting the definition deletes the objects.
    pub cascades: bool,
    pub is_suspended: bool,
    /// It is an ApplicationSet, which reads no marks on its Applications.
    pub is_generator: bool,
    pub creates_namespace: bool,
    /// Each sync applies every object, changed or not.
    pub syncs_all: bool,
    /// The units that are applied before it, at the same commit.
    pub depends_on: Vec<String>,
    /// What identifies a HelmRelease's release. When it changes, the old release is uninstalled.
    pub release: Option<String>,

    pub method: ApplyMethod,
    /// Flux's `spec.force`.
    pub forces: bool,
    pub ignored: Vec<IgnoredFields>,
    /// The names of the CRDs in a chart's `crds/`.
    pub chart_crds: BTreeSet<Text>,
    pub upgrades_chart_crds: bool,
}

/// How much of a unit was rendered.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum Coverage {
    #[default]
    Whole,
    Partial,
    Nothing,
}

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum ApplyMethod {
    #[default]
    ServerSide,
    /// A three-way merge, with the last manifest in an annotation.
    ClientSide,
    /// Argo CD's `Replace=true`.
    Replace,
    /// It depends on settings that are not known.
    Unknown,
}

/// Argo CD's `ignoreDifferences`, or a Kustomization's `ignore`, for one object.
#[derive(Clone, Debug)]
pub struct IgnoredFields {
    pub object: Key,
    pub paths: Vec<Path>,
    /// The live values stay. Otherwise they only start no sync, and the next sync overwrites them.
    pub is_respected: bool,
}

impl Unit {
    /// The manifests of a deployer whose settings are not known. One that can prune is taken to do so.
    pub fn of(deployer: Deployer) -> Unit {
        let method = match deployer {
            Deployer::Kmolt | Deployer::Flux => ApplyMethod::ServerSide,
            Deployer::Kubectl => ApplyMethod::ClientSide,
            Deployer::Helm | Deployer::ArgoCd => ApplyMethod::Unknown,
        };
        let prunes = matches!(deployer, Deployer::Helm | Deployer::Flux | Deployer::ArgoCd);
        Unit { deployer, method, prunes, syncs_all: true, ..Unit::default() }
    }
}

impl fmt::Display for Unit {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.definition.is_some() { f.write_str(&self.name) } else { self.deployer.fmt(f) }
    }
}

/// The units of a target at one commit, and which of them have each object of one cluster.
#[derive(Clone, Debug)]
pub struct Delivery {
    /// There is at least one. The first has every object that is not in `owners`.
    pub units: Vec<Unit>,
    /// Positions in `units`. The first one's copy of the object is what is planned.
    pub owners: HashMap<Key, Vec<usize>>,
}

impl Delivery {
    pub fn by(unit: Unit) -> Delivery {
        Delivery { units: vec![unit], owners: HashMap::new() }
    }

    pub fn units_of(&self, key: &Key) -> impl Iterator<Item = &Unit> + use<'_> {
        self.owners.get(key).map_or(&[0][..], Vec::as_slice).iter().map(|position| &self.units[*position])
    }

    pub fn unit_of(&self, key: &Key) -> &Unit {
        self.units_of(key).next().unwrap_or(&self.units[0])
    }

    pub fn named(&self, name: &str) -> Option<&Unit> {
        self.units.iter().find(|unit| unit.name == name)
    }

    /// The unit that `object` describes.
    pub fn defined_by(&self, object: &Object) -> Option<&Unit> {
        let is_definition = |definition: &Object| definition.key() == object.key();
        self.units.iter().find(|unit| unit.definition.as_ref().is_some_and(is_definition))
    }

    pub fn deploys_itself(&self, unit: &Unit) -> bool {
        unit.definition
            .as_ref()
            .is_some_and(|definition| self.units_of(definition.key()).any(|owner| owner.name == unit.name))
    }

    pub fn parent_of(&self, unit: &Unit) -> Option<&Unit> {
        self.named(unit.parent.as_deref()?)
    }

    /// `unit`, its parent, and so on.
    pub fn lineage<'d>(&'d self, unit: &'d Unit) -> impl Iterator<Item = &'d Unit> {
        std::iter::successors(Some(unit), |unit| self.parent_of(unit)).take(self.units.len())
    }
}
