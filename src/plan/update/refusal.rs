//! Changes to fields that the API server holds immutable.

use super::claim_templates::only_larger_sizes;
use super::target::Target;
use crate::diagnostic::Severity;
use crate::eval::{Finding, FindingOrigin, refused_changes};
use crate::object::{Object, Path};
use crate::plan::model::Context;
use crate::plan::rotation::rotated_paths;
use crate::wording::listed;

/// The server's refusal of whatever changed that no rule rotates or recreates on.
pub fn server_refusal(
    context: Context<'_>,
    target: &Target<'_>,
    old: &Object,
    new: &Object,
    recreated: &[Path],
) -> Option<Finding> {
    let refused = match refused_changes(context.rules, context.catalog, old, new) {
        Ok(refused) => refused,
        Err(fault) => return Some(Finding::of_fault(FindingOrigin::Server, &target.written, fault)),
    };
    let rotated = match target.rotation {
        Some(rule) if target.previous.is_some() => rotated_paths(rule, new),
        _ => Vec::new(),
    };
    let is_replaced_for = |path: &Path| rotated.iter().chain(recreated).any(|pattern| pattern.covers(path));
    let paths: Vec<Path> =
        refused.into_iter().map(|change| change.path).filter(|path| !is_replaced_for(path)).collect();
    let first = paths.first()?;
    let help = if only_larger_sizes(old, new).is_some_and(|sizes| sizes.contains(first)) {
        "undo the change, or have the claims enlarged: `rule NAME for apps/StatefulSet { expand claims }`".into()
    } else {
        help_for(context, new, first)
    };
    let message = format!("the API server refuses a change to {}", listed(&paths, 3, "and"));
    Some(target.finding(FindingOrigin::Server, Severity::Deny, message).at(paths).help(help))
}

/// The rule that would let the change through, if one can do so safely.
fn help_for(context: Context<'_>, object: &Object, refused: &Path) -> String {
    let kind = object.kind();
    let holds_data = || context.rules.facts_of(object).flat_map(|facts| &facts.holds_data);
    if holds_data().any(|fact| fact.guard.is_none()) {
        return "undo the change; this kind holds data, so replacing the object would lose it".into();
    }
    if context.rules.referrers_of(kind).next().is_some() {
        let field = Path(refused.0[..1].to_vec());
        let rule = format!("rule NAME for {kind} {{ rotate on {field} change }}");
        return format!("undo the change, or give each content a new name: `{rule}`");
    }
    let orphan = if holds_data().next().is_some() { " orphan" } else { "" };
    let rule = format!("rule NAME for {kind} {{ immutable fields else recreate{orphan} }}");
    format!("undo the change, or have the object replaced: `{rule}`")
}
