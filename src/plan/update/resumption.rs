//! What the records of earlier recreations call for.

use super::inheritance::{self, Successor, inherit};
use super::recreation::{can_adopt_pods, recreated_for};
use super::target::Target;
use super::trigger::{RecreationTrigger, recreation_hash};
use crate::diagnostic::Severity;
use crate::eval::{Finding, FindingOrigin};
use crate::object::{Object, Path};
use crate::plan::deletion::gate::judge_bookkeeping;
use crate::plan::model::record::{Progress, Record};
use crate::plan::model::{Action, Context, Phase, Plan, Step, World, Write};
use crate::wording::listed;

/// What the records of one object come to.
#[derive(Default)]
pub struct Review {
    /// That of a recreation that is yet to be finished.
    pub pending: Option<Record>,
    /// The removal of those that have served their purpose, and findings about others.
    pub plan: Plan,
}

/// `trigger` is the recreation that the manifest calls for now, if there is one.
pub fn review_records(
    context: Context<'_>,
    world: &World,
    target: &Target<'_>,
    trigger: Option<&RecreationTrigger<'_>>,
) -> Review {
    let key = target.manifest.key();
    let mut review = Review::default();
    for stored in world.records_of(key).into_iter().filter(|stored| !stored.is_terminating()) {
        let Some(record) = Record::of_object(stored).filter(|record| record.subject() == *key) else {
            deny_unreadable(target, stored, world.get(key), &mut review.plan);
            continue;
        };
        match record.progress(stored, world.get(key), context.now) {
            Progress::Pending if review.pending.as_ref().is_none_or(|other| other.sequence < record.sequence) => {
                review.pending = Some(record)
            }
            // It goes first, while the object still shows that it is over.
            Progress::Over if judge_bookkeeping(stored).is_ok() => {
                review.plan.push(Step::on(
                    Action::Mark,
                    stored,
                    None,
                    Write::Forget(Box::new(record)),
                    Phase::Records.into(),
                ));
            }
            Progress::Bypassed => {
                // After another recreation the record would count as over, and its values would go with it.
                let severity = if trigger.is_some() { Severity::Deny } else { Severity::Warn };
                let lost = record.lacking_in(world.get(key).unwrap_or(&target.written));
                review.plan.findings.push(bypass_finding(target, stored, &lost, severity));
            }
            Progress::Announced | Progress::Pending | Progress::Over => {}
        }
    }
    review
}

fn deny_unreadable(target: &Target<'_>, stored: &Object, live: Option<&Object>, plan: &mut Plan) {
    let severity = if live.is_some_and(|live| !live.is_terminating()) { Severity::Warn } else { Severity::Deny };
    let message = format!("{} is labelled as the record of its recreation, but cannot be read as one", stored.key());
    plan.findings
        .push(target.finding(FindingOrigin::Kmolt, severity, message).help("upgrade kmolt, or delete that object"));
}

fn bypass_finding(target: &Target<'_>, stored: &Object, lost: &[Path], severity: Severity) -> Finding {
    let message = format!(
        "kmolt began to recreate it, and someone else has since created it without the old {}",
        listed(lost, 3, "and")
    );
    let help = format!("{} has the old values; restore those that you need, and delete it", stored.key());
    target.finding(FindingOrigin::Kmolt, severity, message).help(help)
}

/// The manifest may have changed since the recreation began.
pub fn deny_resumption(target: &Target<'_>, record: &Record) -> Option<Finding> {
    if can_adopt_pods(&target.written, record.orphaned_labels.as_ref()) {
        return None;
    }
    let message = "its `spec.selector` does not match the Pods that an unfinished `recreate orphan` has left";
    let help = "apply it with its old selector first, which finishes the recreation";
    Some(target.finding(FindingOrigin::Kmolt, Severity::Deny, message).help(help))
}

/// `create`, made to finish the recreation that `record` is of.
pub fn resume(context: Context<'_>, target: &Target<'_>, create: Step, record: Record) -> Step {
    let manifest = recreated_for(&target.body(context), &recreation_hash(context, &target.written));
    let Successor { body, after } =
        inherit(context, &manifest, &inheritance::of_record(context, &manifest, &record.inherited));
    Step { object: body, after: Some(after), write: Write::Resume(Box::new(record)), ..create }
}
