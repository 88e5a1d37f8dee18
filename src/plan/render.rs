//! Manifests with their revision names and references filled in, for another deployer to apply.

use super::deletion::keep_marks::left_to_kmolt;
use super::desired::{Planned, check_desired};
use super::model::{Context, Plan};
use super::renamed::Renamed;
use crate::object::Object;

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
            *manifest = left_to_kmolt(manifest);
        }
    }
    plan.findings.extend(renamed.warnings(context, objects));
    plan.sort();
    (manifests, plan)
}
