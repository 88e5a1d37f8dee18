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
use crate::wording::listed;

/// The objects in the order that they came in, and the findings about them. Those in `assumed` came without a
/// namespace, and nobody has said which the deployer will give them.
pub fn render(context: Context<'_>, objects: &[Object], assumed: &HashSet<Key>) -> (Vec<Object>, Plan) {
    let (rehashed, collisions) = rehash(context, objects);
    let Planned { mut plan, mut manifests, .. } = check_desired(context, &rehashed);
    plan.findings.extend(collisions);
    let mut with_variables = Vec::new();
    let mut renamed = Renamed::default();
    for (written, manifest) in objects.iter().zip(&mut manifests) {
        if written.name() == manifest.name() {
            continue;
        }
        if let Ok(Some(rule)) = rotating_rule(context, written) {
            renamed.insert(written, rule);
            with_variables.extend(warn_of_variables(context, rule, written, &rotated_paths(rule, written)));
        }
        // Something other than its users may still need the revision when the deployer has moved on.
        if context.rules.referrers_of(manifest.kind()).any(|referrers| referrers.relation == Relation::Holds) {
            *manifest = left_to_kmolt(manifest);
        }
    }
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
