//! Changes to fields that the API server holds immutable.

use super::claim_templates::only_larger_sizes;
use super::target::Target;
use crate::diagnostic::Severity;
use crate::eval::{Finding, FindingOrigin, refused_changes};
use crate::ir::{Immutable, Referrers, Relation};
use crate::object::placeholder::may_be_equal;
use crate::object::{Object, Path};
use crate::plan::model::Context;
use crate::plan::rotation::rotated_paths;
use crate::wording::listed;

/// What the server would say to an object.
#[derive(Default)]
pub struct Refusals {
    pub of_server: Vec<Finding>,
    /// Those that only a project's admission webhook makes.
    pub of_webhooks: Vec<Finding>,
}

/// Adds the refusal of whatever changed that no rule rotates or recreates on.
pub fn refuse_fixed_fields(
    context: Context<'_>,
    target: &Target<'_>,
    old: &Object,
    new: &Object,
    recreated: &[Path],
    refusals: &mut Refusals,
) {
    let refused = match refused_changes(context.rules, context.catalog, old, new) {
        Ok(refused) => refused,
        Err(fault) => return refusals.of_server.push(Finding::of_fault(FindingOrigin::Server, &target.written, fault)),
    };
    let rotated = match target.rotation {
        Some(rule) if target.previous.is_some() => rotated_paths(rule, new),
        _ => Vec::new(),
    };
    let is_replaced_for = |path: &Path| rotated.iter().chain(recreated).any(|pattern| pattern.covers(path));
    let mut paths = Vec::new();
    for change in refused.into_iter().filter(|change| !is_replaced_for(&change.path)) {
        let may_be_none = change.old.as_ref().zip(change.new.as_ref()).is_some_and(|(old, new)| may_be_equal(old, new));
        if may_be_none && !target.is_applied_by_kmolt {
            refusals.of_server.push(Finding::of_placeholder(FindingOrigin::Server, &target.written, change.path));
        } else {
            paths.push(change.path);
        }
    }
    let Some(first) = paths.first() else { return };
    let message = format!("the API server refuses a change to {}", listed(&paths, 3, "and"));
    let denial = Finding {
        is_of_immutable_field: true,
        ..target.finding(FindingOrigin::Server, Severity::Deny, message).at(paths.clone())
    };
    if only_larger_sizes(old, new).is_some_and(|sizes| sizes.contains(first)) {
        let help = "undo the change, or have the claims enlarged: `rule NAME for apps/StatefulSet { expand claims }`";
        refusals.of_server.push(denial.help(help));
    } else if let Some(project) = refusing_project(context, new, first) {
        let help = format!("{}; otherwise {}", webhook_help(project), help_for(context, new, first));
        refusals.of_webhooks.push(denial.help(help));
    } else {
        refusals.of_server.push(denial.help(help_for(context, new, first)));
    }
}

pub fn webhook_help(project: &str) -> String {
    format!("the webhook of {project} refuses this; if yours does not, `waive server` for the object")
}

fn refusing_project<'c>(context: Context<'c>, object: &Object, refused: &Path) -> Option<&'c str> {
    let fixes_it = |fact: &Immutable| fact.paths.iter().any(|path| path.overlaps(refused));
    context.rules.facts_of(object).find(|facts| facts.immutables.iter().any(fixes_it))?.project.as_deref()
}

/// The rule that would let the change through, if one can do so safely.
fn help_for(context: Context<'_>, object: &Object, refused: &Path) -> String {
    let kind = object.kind();
    let holds_data = || context.rules.facts_of(object).flat_map(|facts| &facts.holds_data);
    if holds_data().any(|fact| fact.guard.is_none()) {
        return "undo the change; this kind holds data, so replacing the object would lose it".into();
    }
    let can_rotate = |referrers: &Referrers| !referrers.is_of_project || referrers.relation == Relation::Uses;
    if context.rules.referrers_of(kind).any(can_rotate) {
        let field = Path(refused.0[..1].to_vec());
        let rule = format!("rule NAME for {kind} {{ rotate on {field} change }}");
        return format!("undo the change, or give each content a new name: `{rule}`");
    }
    let orphan = if holds_data().next().is_some() { " orphan" } else { "" };
    let rule = format!("rule NAME for {kind} {{ immutable fields else recreate{orphan} }}");
    format!("undo the change, or have the object replaced: `{rule}`")
}
