//! What the rules' `undeletable` statements say of a deletion.

use super::obstacle::{HeldBy, Obstacle};
use super::provenance::has_consent;
use crate::eval::{UNDELETABLE, judge_deletion};
use crate::object::Object;
use crate::plan::model::{Context, Grounds, Plan};

/// The findings about deleting `object`, and those that are waived.
pub fn review(context: Context<'_>, object: &Object) -> Plan {
    let is_concerned =
        context.rules.rules.iter().any(|rule| !rule.undeletables.is_empty() && rule.selection.admits_kind(object));
    if !is_concerned || has_consent(object) || object.is_terminating() {
        return Plan::default();
    }
    let seen = context.seen_by_checks(object);
    let findings = judge_deletion(context.rules, object, &seen, context.options.caller.as_ref());
    let mut plan = Plan { findings, ..Plan::default() };
    plan.waive(context, &seen);
    plan
}

pub fn obstacle(context: Context<'_>, object: &Object) -> Option<Obstacle> {
    let denial = review(context, object).findings.into_iter().find(|finding| finding.severity.fails())?;
    let mut reason = format!("rule `{}` makes it undeletable", denial.origin);
    if denial.message != UNDELETABLE {
        reason += &format!(": {}", denial.message);
    }
    Some(Obstacle::new(HeldBy::Data, reason, denial.help.unwrap_or("mend the rule's expression".into())))
}

/// Adds the warnings, and what is waived, about the deletions that `plan` makes. The gate has kept out those that are denied.
pub fn review_deletions(context: Context<'_>, plan: &mut Plan) {
    let deleting =
        plan.steps.iter().filter(|step| step.grounds().is_some_and(|grounds| grounds != Grounds::Bookkeeping));
    let reviews: Vec<Plan> = deleting.filter_map(|step| step.live.as_ref()).map(|live| review(context, live)).collect();
    for review in reviews {
        plan.merge(review);
    }
}
