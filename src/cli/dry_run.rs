//! `plan --dry-run=server`.

use std::collections::BTreeSet;
use std::time::Duration;

use super::deployment::failure_finding;
use crate::cluster::{Budget, DryRun, Reader, Safeguards, Verdict};
use crate::failure::Failure;
use crate::plan::Plan;
use crate::wording::{counted, listed};

/// Adds the server's refusals to `plan`, and stops it if there are any. Returns a note on what was not tried.
pub async fn ask_server(reader: Reader<'_>, plan: &mut Plan) -> Result<Option<String>, Failure> {
    let Reader { api, discovery, context, .. } = reader;
    let safeguards =
        Safeguards { auditor: api, budget: &Budget::unlimited(), timeout: Duration::ZERO, desired_state: None };
    let verdicts = DryRun { api, context, discovery, safeguards }.run(&plan.steps).await;

    let mut untried = BTreeSet::new();
    let mut refusals = Vec::new();
    for (step, verdict) in plan.steps.iter().zip(verdicts) {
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
    if untried.is_empty() {
        return Ok(None);
    }
    let count = counted(untried.len(), "object");
    Ok(Some(format!(
        "The server could not try {count} before the other steps are taken: {}.",
        listed(&untried, 5, "and")
    )))
}
