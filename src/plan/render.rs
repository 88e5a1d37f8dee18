//! Manifests with their revision names and references filled in, for another deployer to apply.

use super::desired::{Planned, check_desired};
use super::model::{Context, Plan};
use super::renamed::Renamed;
use crate::object::{Object, Value};

/// Annotations by which a deployer is told not to prune an object.
const KEEP_ANNOTATIONS: [(&str, &str); 2] =
    [("helm.sh/resource-policy", "keep"), ("kustomize.toolkit.fluxcd.io/prune", "disabled")];
/// The same for those whose value is a list of options.
const KEEP_OPTIONS: [(&str, &str); 2] =
    [("argocd.argoproj.io/sync-options", "Prune=false"), ("argocd.argoproj.io/compare-options", "IgnoreExtraneous")];

/// The objects in the order that they came in, and the findings about them.
pub fn render(context: Context<'_>, objects: &[Object]) -> (Vec<Object>, Plan) {
    let Planned { mut plan, mut manifests, families } = check_desired(context, objects);
    let mut renamed = Renamed::default();
    for (written, manifest) in objects.iter().zip(&mut manifests) {
        if written.name() == manifest.name() {
            continue;
        }
        if let Some(rule) = families.get(written.key()).and_then(|family| family.adopted_by.as_ref()) {
            renamed.insert(written, rule);
        }
        // Something other than its users may still need the revision when the deployer has moved on.
        if context.rules.referrers_of(manifest.kind()).any(|referrers| referrers.holds) {
            *manifest = manifest.edited(keep_from_pruning);
        }
    }
    plan.findings.extend(renamed.warnings(context, objects));
    plan.sort();
    (manifests, plan)
}

fn keep_from_pruning(revision: &mut Value) {
    for (key, value) in KEEP_ANNOTATIONS {
        revision.set_at(&["metadata", "annotations", key], value);
    }
    for (key, wanted) in KEEP_OPTIONS {
        let place = ["metadata", "annotations", key];
        let given = revision.str_at(&place).unwrap_or_default().split(',').map(str::trim);
        let others = given.filter(|option| !option.is_empty() && option.split('=').next() != wanted.split('=').next());
        let options: Vec<&str> = others.chain([wanted]).collect();
        revision.set_at(&place, options.join(","));
    }
}
