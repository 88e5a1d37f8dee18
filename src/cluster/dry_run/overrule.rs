//! Lets the server overrule kmolt's validation, since a mutating webhook may make valid what is not, and a cluster may
//! have other feature gates.

use std::collections::HashSet;

use super::trial::{DryRun, Verdict};
use crate::cluster::error::ClusterError;
use crate::cluster::planning::{Planned, plan_against_cluster};
use crate::cluster::reader::Reader;
use crate::cluster::safeguards::Safeguards;
use crate::eval::{Finding, FindingOrigin};
use crate::object::{Key, Object};
use crate::plan::{Action, Context, Options, Step};

/// A plan in which no object is denied as invalid if its write passes a dry run.
pub async fn plan_asking_server(
    reader: Reader<'_>,
    safeguards: Safeguards<'_>,
    desired: &[Object],
) -> Result<Planned, ClusterError> {
    let mut validated = plan_against_cluster(reader, safeguards.auditor, desired).await?;
    let denied: HashSet<Key> = validated
        .plan
        .findings
        .iter()
        .filter(|finding| is_refusal(finding))
        .map(|finding| finding.object.key().clone())
        .collect();
    if denied.is_empty() || reader.context.options.validator.is_none() {
        return Ok(validated);
    }
    let options = Options { validator: None, ..reader.context.options.clone() };
    let context = Context { options: &options, ..reader.context };
    let mut lenient = plan_against_cluster(Reader { context, ..reader }, safeguards.auditor, desired).await?;

    // A plan that is stopped all the same has no steps, so nothing is overruled.
    let steps = &lenient.plan.steps;
    let is_in_question = |step: &Step| writes_manifest(step) && denied.contains(&written_key(step));
    let asked: Vec<Verdict> =
        steps.iter().map(|step| if is_in_question(step) { Verdict::Untried } else { Verdict::Passed }).collect();
    let verdicts =
        DryRun { api: reader.api, context, discovery: reader.discovery, safeguards }.run_again(steps, &asked).await;
    let passed =
        steps.iter().zip(verdicts).filter(|(step, verdict)| is_in_question(step) && matches!(verdict, Verdict::Passed));
    let accepted: HashSet<Key> = passed.map(|(step, _)| written_key(step)).collect();

    validated.plan.findings.retain(|finding| !(is_refusal(finding) && accepted.contains(finding.object.key())));
    if accepted != denied {
        return Ok(validated);
    }
    // Validation has said all that the plan without it says of the server, and more.
    lenient.plan.findings.retain(|finding| finding.origin != FindingOrigin::Server);
    lenient.plan.findings.extend(validated.plan.findings);
    lenient.plan.unvalidated = validated.plan.unvalidated;
    lenient.plan.sort();
    Ok(lenient)
}

fn is_refusal(finding: &Finding) -> bool {
    finding.origin == FindingOrigin::Server && finding.severity.fails()
}

fn writes_manifest(step: &Step) -> bool {
    matches!(
        step.action,
        Action::Create | Action::Patch | Action::Rotate | Action::Repoint | Action::Restart | Action::Recreate
    )
}

/// Findings know a revision by its plain name.
fn written_key(step: &Step) -> Key {
    step.object.key().named(step.source.as_deref().unwrap_or(step.object.name()))
}
