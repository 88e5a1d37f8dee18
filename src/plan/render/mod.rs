//! Manifests with their revision names and references filled in, for another deployer to apply.

mod namespaces;
mod rehash;
mod renamed;

use std::collections::HashSet;

use self::namespaces::judge_assumed_namespaces;
use self::rehash::rehash;
use self::renamed::Renamed;
use super::deletion::keep_marks::left_to_kmolt;
use super::desired::{Planned, check_desired};
use super::model::{Context, Plan, Variables};
use super::restart::checksums;
use super::rotation::{rotated_paths, rotating_rule, warn_of_variables};
use super::unfollowed::names_after_owners;
use crate::eval::Finding;
use crate::ir::Relation;
use crate::object::{Key, Object};
use crate::parallel;
use crate::wording::listed;

/// The objects in the order that they came in, and the findings about them. Those in `assumed` came without a
/// namespace, and nobody has said which the deployer will give them.
pub fn render(context: Context<'_>, objects: &[Object], assumed: &HashSet<Key>) -> (Vec<Object>, Plan) {
    let (rehashed, collisions) = rehash(context, objects);
    let Planned { mut plan, manifests, .. } = check_desired(context, &rehashed);
    plan.findings.extend(collisions);
    let mut with_variables = Vec::new();
    let mut renamed = Renamed::default();
    for (written, _) in objects.iter().zip(&manifests).filter(|(written, manifest)| written.name() != manifest.name()) {
        if let Ok(Some(rule)) = rotating_rule(context, written) {
            renamed.insert(written, rule);
            with_variables.extend(warn_of_variables(context, rule, written, &rotated_paths(rule, written)));
        }
    }
    let pairs: Vec<(&Object, &Object)> = objects.iter().zip(&manifests).collect();
    let manifests = parallel::map(&pairs, |(written, manifest)| with_keep_marks(context, written, manifest));
    plan.findings.extend(renamed.findings(context, objects, &manifests, assumed));
    plan.findings.extend(names_after_owners(context, objects, &manifests));
    plan.findings.extend(judge_assumed_namespaces(context, objects, assumed));
    with_variables.extend(warn_of_checksums(context, objects));
    // Otherwise a value that is surely a placeholder may have been denied already.
    if !plan.fails() {
        plan.findings.extend(as_one(with_variables));
    }
    plan.sort();
    (manifests, plan)
}

/// Something other than its users may still need a revision when the deployer has moved on.
fn with_keep_marks(context: Context<'_>, written: &Object, manifest: &Object) -> Object {
    let can_be_held =
        || context.rules.referrers_of(manifest.kind()).any(|referrers| referrers.relation == Relation::Holds);
    if written.name() != manifest.name() && can_be_held() { left_to_kmolt(manifest) } else { manifest.clone() }
}

/// A set of dashboards would otherwise draw dozens of the same warning.
fn as_one(mut warnings: Vec<Finding>) -> Option<Finding> {
    warnings.sort_by(|a, b| a.object.key().cmp(b.object.key()));
    let (first, others) = warnings.split_first()?;
    if others.is_empty() {
        return Some(first.clone());
    }
    let names = listed(others.iter().map(|other| other.object.name()), 3, "and");
    Some(Finding { message: format!("{}. The same goes for {names}", first.message), ..first.clone() })
}

fn warn_of_checksums(context: Context<'_>, objects: &[Object]) -> Vec<Finding> {
    let mut findings = Vec::new();
    if !context.rules.restarts_users() || context.options.variables == Variables::Literal {
        return findings;
    }
    for object in objects {
        for checksum in checksums(context, object) {
            findings.extend(warn_of_variables(context, checksum.rule, object, &checksum.paths));
        }
    }
    findings
}
