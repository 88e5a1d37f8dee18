//! Logs and counts a step, and records an Event for one that people would ask about.

use super::events::Recorder;
use super::metrics::Metrics;
use crate::cluster::{Cause, Outcome};
use crate::plan::{Action, Step};
use crate::report::printable;

pub fn log_step(metrics: &Metrics, recorder: &Recorder, step: &Step, outcome: &Outcome) {
    let rule = step.rule.as_deref().unwrap_or_default();
    let object = printable(&step.object.key().to_string()).into_owned();
    let action = step.action.name();
    match outcome {
        Outcome::NotTried => return,
        Outcome::Done => tracing::info!(rule, %object, "{action}"),
        Outcome::Skipped(reason) => tracing::info!(rule, %object, "{action} skipped: {}", printable(reason)),
        Outcome::Held(obstacle) => tracing::info!(rule, %object, "{action} skipped: {}", printable(&obstacle.reason)),
        Outcome::Failed(error) if error.is_conflict() || error.cause == Cause::Superseded => {
            tracing::debug!(rule, %object, "{action} will be planned again: {}", printable(&error.message))
        }
        Outcome::Failed(error) => tracing::warn!(rule, %object, "cannot {action}: {}", printable(&error.message)),
    }
    metrics.count_step(step, outcome);
    if let (Outcome::Done, Some(live), Some(reason)) = (outcome, &step.live, event_reason(step.action)) {
        let message = match &step.rule {
            Some(rule) => format!("{rule}: {action} {object}"),
            None => format!("{action} {object}"),
        };
        recorder.note(live, reason, &message);
    }
}

fn event_reason(action: Action) -> Option<&'static str> {
    match action {
        Action::Repoint => Some("Repointed"),
        Action::Restart => Some("Restarted"),
        Action::Recreate => Some("Recreated"),
        Action::Collect => Some("Collected"),
        Action::Prune => Some("Pruned"),
        Action::Delete => Some("Deleted"),
        Action::Create | Action::Patch | Action::Rotate | Action::Set | Action::Run | Action::Mark => None,
    }
}
