//! How each deployer applies an object, by its marks and the settings of its unit.

use crate::object::{Object, Value, argocd, helm};
use crate::plan::deletion::keep_marks::has_mark;
use crate::plan::model::{ApplyMethod, Deployer, Unit};
use crate::plan::update::expiry;

pub const FLUX_FORCE: &str = "kustomize.toolkit.fluxcd.io/force";
const FLUX_SSA: &str = "kustomize.toolkit.fluxcd.io/ssa";
const FLUX_RECONCILE: &str = "kustomize.toolkit.fluxcd.io/reconcile";

/// A Job with at most this TTL has gone by the time that a pull request is merged.
const SHORT_TTL_SECONDS: i64 = 600;

/// Each text says why, as a clause.
pub enum Handling {
    /// It is created, or updated in place.
    Apply,
    /// It is no part of a deployment, and nobody expects it to be.
    Omit,
    Skip(String),
    /// It is deleted and created again whenever it changes.
    Replace(String),
    /// The same, if the API server refuses the update.
    Force(String),
    /// The old one will have gone.
    Expired,
}

pub fn handling(unit: &Unit, live: Option<&Object>, desired: &Object) -> Handling {
    let handling = match unit.deployer {
        Deployer::Kmolt | Deployer::Kubectl => Handling::Apply,
        Deployer::Helm => of_helm(unit, live, desired),
        Deployer::Flux => of_flux(unit, live, desired),
        Deployer::ArgoCd => of_argocd(unit, live, desired),
    };
    match handling {
        Handling::Apply | Handling::Force(_) if live.is_some_and(has_expired) => Handling::Expired,
        handling => handling,
    }
}

/// Only an earlier manifest leaves open whether the Job is still there.
fn has_expired(live: &Object) -> bool {
    let ttl = live.value().at(&["spec", "ttlSecondsAfterFinished"]).and_then(Value::as_int);
    live.uid().is_none() && expiry::expires(live) && ttl.is_some_and(|ttl| ttl <= SHORT_TTL_SECONDS)
}

fn of_helm(unit: &Unit, live: Option<&Object>, desired: &Object) -> Handling {
    if helm::is_test(desired) {
        return Handling::Omit;
    }
    let Some(live) = live else { return Handling::Apply };
    if is_chart_crd(unit, desired) && !unit.upgrades_chart_crds {
        return Handling::Skip("it is in the chart's `crds/`, which is only installed".into());
    }
    if !helm::is_hook(desired) || !helm::is_hook(live) || desired.kind().is_crd() {
        Handling::Apply
    } else if helm::is_upgrade_hook(desired) {
        Handling::Replace("it is a hook".into())
    } else {
        Handling::Skip("it is a hook that does not run on an upgrade".into())
    }
}

pub fn is_chart_crd(unit: &Unit, object: &Object) -> bool {
    object.kind().is_crd() && (unit.chart_crds.contains(object.name()) || helm::is_from_crds_folder(object))
}

/// The mark by which Flux leaves `object` alone, as `KEY: VALUE`.
pub fn flux_exclusion(object: &Object) -> Option<String> {
    let mut marks = [(FLUX_SSA, "Ignore"), (FLUX_RECONCILE, "disabled")].into_iter();
    marks.find(|(key, value)| has_mark(object, key, value)).map(|(key, value)| format!("{key}: {value}"))
}

fn of_flux(unit: &Unit, live: Option<&Object>, desired: &Object) -> Handling {
    // In an earlier manifest such a mark has kept itself from being applied.
    let stored = live.filter(|live| live.uid().is_some());
    if let Some(mark) = flux_exclusion(desired).or_else(|| stored.and_then(flux_exclusion)) {
        return Handling::Skip(format!("it is marked `{mark}`"));
    }
    let Some(live) = live else { return Handling::Apply };
    if has_mark(desired, FLUX_SSA, "IfNotPresent") && !has_expired(live) {
        Handling::Skip(format!("it is marked `{FLUX_SSA}: IfNotPresent`"))
    } else if has_mark(desired, FLUX_FORCE, "enabled") || has_mark(live, FLUX_FORCE, "enabled") {
        Handling::Force(format!("it is marked `{FLUX_FORCE}: enabled`"))
    } else if unit.forces {
        Handling::Force("`force` is set".into())
    } else {
        Handling::Apply
    }
}

fn of_argocd(unit: &Unit, live: Option<&Object>, desired: &Object) -> Handling {
    if argocd::is_skipped(desired) {
        return Handling::Skip(format!("it is marked `{}: Skip`", argocd::HOOK));
    }
    if argocd::is_hook(desired) && !argocd::is_hook_of_sync(desired) {
        return Handling::Omit;
    }
    let Some(live) = live else { return Handling::Apply };
    if argocd::is_hook(desired) && !argocd::outlives_its_run(desired) {
        return Handling::Replace("it is a hook".into());
    }
    // Argo CD reads `Force` only from the object, never from the Application.
    if !argocd::has_sync_option(desired, "Force=true") && !argocd::has_sync_option(live, "Force=true") {
        return Handling::Apply;
    }
    let is_never_replaced = desired.kind().is_crd() || desired.kind().is("", "Namespace");
    match apply_method(unit, Some(live), desired) {
        ApplyMethod::Replace if is_never_replaced => Handling::Apply,
        ApplyMethod::Replace => Handling::Replace("it has the sync options `Force` and `Replace`".into()),
        ApplyMethod::ClientSide | ApplyMethod::Unknown => Handling::Force("it has the sync option `Force`".into()),
        ApplyMethod::ServerSide => Handling::Apply,
    }
}

/// Under Argo CD an object's own options go before its Application's.
pub fn apply_method(unit: &Unit, live: Option<&Object>, desired: &Object) -> ApplyMethod {
    if unit.deployer != Deployer::ArgoCd {
        return unit.method;
    }
    let is_replaced = |object: &Object| argocd::has_sync_option(object, "Replace=true");
    if unit.method == ApplyMethod::Replace || is_replaced(desired) || live.is_some_and(is_replaced) {
        ApplyMethod::Replace
    } else if argocd::has_sync_option(desired, "ServerSideApply=true") {
        ApplyMethod::ServerSide
    } else if argocd::has_sync_option(desired, "ServerSideApply=false") {
        ApplyMethod::ClientSide
    } else {
        unit.method
    }
}
