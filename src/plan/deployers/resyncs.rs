//! Objects that have not changed, and that a deployer replaces all the same whenever it deploys their unit.

use std::collections::HashSet;

use super::handling::{Handling, handling};
use crate::diagnostic::Severity;
use crate::eval::{Finding, FindingOrigin};
use crate::object::{Key, Object, argocd};
use crate::plan::deletion::obstacle_to_replacing;
use crate::plan::model::{Context, Deployer, Step, World};

/// They only warn, since every change to the unit would be denied.
pub fn losses_at_next_sync(context: Context<'_>, desired: &[Object], steps: &[Step]) -> Vec<Finding> {
    let delivery = &context.options.delivery;
    let changed: HashSet<&Key> = steps.iter().map(|step| step.object.key()).collect();
    let units = changed.iter().map(|key| delivery.unit_of(key)).filter(|unit| unit.deployer != Deployer::Kmolt);
    let syncing: HashSet<&str> = units.map(|unit| unit.name.as_str()).collect();
    let mut findings = Vec::new();
    for object in desired.iter().filter(|object| !syncing.is_empty() && !changed.contains(object.key())) {
        let unit = delivery.unit_of(object.key());
        if syncing.contains(unit.name.as_str())
            && (unit.syncs_all || argocd::is_hook(object))
            && let Handling::Replace(reason) = handling(unit, Some(object), object)
            && let Some(obstacle) = obstacle_to_replacing(context, &World::default(), object)
        {
            let message =
                format!("{unit} DELETES it and creates it again with any change, as {reason}, but {}", obstacle.reason);
            findings.push(Finding::new(FindingOrigin::Kmolt, Severity::Warn, object, message));
        }
    }
    findings
}
