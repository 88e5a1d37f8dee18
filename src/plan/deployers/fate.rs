//! What a deployer does with an object that has left the manifests of one of its units.

use super::handling::{flux_exclusion, is_chart_crd};
use crate::object::{Object, argocd, helm};
use crate::plan::deletion::keep_marks::has_mark;
use crate::plan::model::{Coverage, Delivery, Deployer, Unit};

const FLUX_PRUNE: &str = "kustomize.toolkit.fluxcd.io/prune";

/// Each text says who does it, or why nobody does, as a clause.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Fate {
    /// What deploys it now was not rendered, so it may well be there.
    Unknown,
    Kept(String),
    /// It stays for now, but little stands between it and a deletion.
    AtRisk(String),
    Deleted(String),
}

/// Why the deployer looks at the object.
#[derive(Clone, Copy, PartialEq)]
pub enum Occasion {
    Prune,
    /// The unit itself is deleted.
    Cascade,
}

/// The units before and after a change.
#[derive(Clone, Copy)]
pub struct Units<'u> {
    pub earlier: &'u Delivery,
    pub current: &'u Delivery,
}

impl Units<'_> {
    /// `unit` is the earlier one that had `object`.
    pub fn fate(self, unit: &Unit, object: &Object) -> Fate {
        let (fate, occasion) = match self.current.named(&unit.name) {
            Some(current) if current.coverage == Coverage::Nothing => return Fate::Unknown,
            Some(current) if current.cluster != unit.cluster => {
                return Fate::Kept(format!("{unit} deploys to another cluster now"));
            }
            Some(current) if current.release != unit.release => {
                (Fate::Deleted(format!("{unit} uninstalls the old release")), Occasion::Cascade)
            }
            // It may see the commit before its parent has applied the new setting.
            Some(current) if unit.prunes && !current.prunes && !unit.is_generator && unit.definition.is_some() => {
                (Fate::Deleted(format!("{unit} may delete it before pruning is turned off")), Occasion::Prune)
            }
            Some(current) => (on_prune(current), Occasion::Prune),
            // It prunes once more, itself included.
            None if self.earlier.deploys_itself(unit) && unit.prunes => (on_prune(unit), Occasion::Prune),
            None => (self.on_removal_of(unit), Occasion::Cascade),
        };
        match (fate, protection(unit, object, occasion)) {
            (Fate::Unknown, _) => Fate::Unknown,
            (fate, Some(protected)) => fate.min(protected),
            (fate, None) => fate,
        }
    }

    /// What becomes of the objects of a unit that is no longer there.
    fn on_removal_of(self, unit: &Unit) -> Fate {
        let (Some(parent), Some(definition)) = (self.earlier.parent_of(unit), &unit.definition) else {
            return Fate::Kept(format!("{unit} is not deleted"));
        };
        match self.fate(parent, definition) {
            Fate::Unknown => Fate::Unknown,
            Fate::Kept(_) => Fate::Kept(format!("{unit} is not deleted")),
            _ if !unit.cascades => Fate::Kept(format!("{unit} leaves its objects when it is deleted")),
            Fate::AtRisk(_) => Fate::AtRisk(format!("it goes if {unit} is deleted")),
            Fate::Deleted(_) => Fate::Deleted(format!("it is deleted with {unit}")),
        }
    }
}

fn on_prune(unit: &Unit) -> Fate {
    match unit.deployer {
        _ if unit.prunes => Fate::Deleted(format!("{unit} deletes it")),
        Deployer::Kmolt => Fate::Kept("kmolt deletes only with `--owner NAME --prune`".into()),
        Deployer::Kubectl => Fate::Kept("`kubectl apply` deletes nothing".into()),
        Deployer::ArgoCd if unit.is_generator => Fate::Kept(format!("the policy of {unit} deletes nothing")),
        Deployer::ArgoCd => Fate::AtRisk(format!("{unit} deletes it only when someone syncs with pruning")),
        Deployer::Helm | Deployer::Flux => Fate::Kept(format!("{unit} does not prune")),
    }
}

/// The most that can happen to an object, if something about it stops this deployer.
pub fn protection(unit: &Unit, object: &Object, occasion: Occasion) -> Option<Fate> {
    let marked = |key: &str, value: &str| Some(Fate::Kept(format!("it is marked `{key}: {value}`")));
    match unit.deployer {
        Deployer::Kmolt | Deployer::Kubectl => None,
        Deployer::Flux if has_mark(object, FLUX_PRUNE, "disabled") => marked(FLUX_PRUNE, "disabled"),
        // Flux reads these on the live object, but does not apply a manifest that has them.
        Deployer::Flux => {
            let mark = flux_exclusion(object)?;
            Some(Fate::AtRisk(format!("it is marked `{mark}`, which keeps it only if the live object has that mark")))
        }
        Deployer::Helm if helm::is_kept(object) => marked(helm::RESOURCE_POLICY, "keep"),
        Deployer::Helm if helm::is_hook(object) => {
            Some(Fate::Kept("Helm never deletes a hook that has left a chart".into()))
        }
        Deployer::Helm if is_chart_crd(unit, object) => {
            Some(Fate::Kept("Helm never deletes what was in `crds/`".into()))
        }
        Deployer::Helm => None,
        Deployer::ArgoCd if unit.is_generator => None,
        Deployer::ArgoCd => protection_from_argocd(object, occasion),
    }
}

fn protection_from_argocd(object: &Object, occasion: Occasion) -> Option<Fate> {
    let option = if occasion == Occasion::Prune { "Prune" } else { "Delete" };
    let reason = if argocd::has_sync_option(object, &format!("{option}=false")) {
        format!("it has the sync option `{option}=false`")
    } else if argocd::has_sync_option(object, &format!("{option}=confirm")) {
        return Some(Fate::AtRisk(format!(
            "it has the sync option `{option}=confirm`, so Argo CD asks before it deletes"
        )));
    } else if argocd::is_skipped(object) {
        "Argo CD skips it".into()
    } else if occasion == Occasion::Prune && argocd::is_hook(object) {
        "Argo CD does not prune hooks".into()
    } else if occasion == Occasion::Cascade && helm::is_kept(object) {
        format!("it is marked `{}: keep`", helm::RESOURCE_POLICY)
    } else if occasion == Occasion::Cascade && object.kind().is_crd() {
        "Argo CD deletes no CRD with an Application".into()
    } else {
        return None;
    };
    Some(Fate::Kept(reason))
}

/// What keeps `unit` from deleting an object, or else the data that goes with it, once it is deployed.
pub fn way_to_keep(unit: &Unit) -> Option<String> {
    match unit.deployer {
        Deployer::Kmolt | Deployer::Kubectl => None,
        Deployer::Helm => Some(format!("the annotation `{}: keep`", helm::RESOURCE_POLICY)),
        Deployer::Flux => Some(format!("the annotation `{FLUX_PRUNE}: disabled`")),
        Deployer::ArgoCd if unit.is_generator => {
            Some(format!("`{}: Delete=false` on the objects that hold the data", argocd::SYNC_OPTIONS))
        }
        Deployer::ArgoCd => Some(format!("the annotation `{}: Prune=false,Delete=false`", argocd::SYNC_OPTIONS)),
    }
}
