//! `plan --dry-run=server`.

use std::collections::BTreeSet;
use std::time::Duration;

use super::deployment::failure_finding;
use crate::cluster::{Budget, DryRun, Planned, Reader, Safeguards, Verdict, plan_asking_server};
use crate::failure::Failure;
use crate::object::{Key, Object};
use crate::plan::{Action, Step};
use crate::wording::{counted, listed};

/// The plan as `apply` would make it, stopped if the server refuses any step. What was not tried goes into `notes`.
pub async fn plan_with_dry_run(
    reader: Reader<'_>,
    desired: &[Object],
    notes: &mut Vec<String>,
) -> Result<Planned, Failure> {
    let Reader { api, discovery, context, .. } = reader;
    let safeguards =
        Safeguards { auditor: api, budget: &Budget::unlimited(), timeout: Duration::ZERO, desired_state: None };
    let mut planned = plan_asking_server(reader, safeguards, desired).await?;
    let plan = &mut planned.plan;
    // The server cannot try what another deployer would create after deleting the old object.
    let is_replaced = |step: &Step| step.action == Action::Recreate && step.grounds().is_none();
    let (replaced, tried): (Vec<Step>, Vec<Step>) = plan.steps.iter().cloned().partition(is_replaced);
    let verdicts = DryRun { api, context, discovery, safeguards }.run(&tried).await;

    let mut untried: BTreeSet<Key> = replaced.iter().map(|step| step.object.key().clone()).collect();
    let mut refusals = Vec::new();
    for (step, verdict) in tried.iter().zip(verdicts) {
        match verdict {
            Verdict::Passed => {}
            Verdict::Untried => {
                untried.insert(step.object.key().clone());
            }
            Verdict::Failed(error) if error.is_refusal() || error.is_not_found() => {
                refusals.push(failure_finding(step, &error))
            }
            Verdict::Failed(error) => return Err(error.during(step.object.key()).into()),
        }
    }
    if !refusals.is_empty() {
        plan.findings.extend(refusals);
        plan.stop();
    }
    if !untried.is_empty() {
        let count = counted(untried.len(), "object");
        notes.push(format!(
            "The server could not try {count} before the other steps are taken: {}.",
            listed(&untried, 5, "and")
        ));
    }
    Ok(planned)
}
