//! Converging on desired objects in front of a person, as `apply` and `install` do.

use std::time::Duration;

use super::console::{Consent, Console};
use super::exit::{Exit, Status};
use super::flags::OutputFlags;
use super::terminal;
use crate::cluster::converge::{Convergence, converge};
use crate::cluster::{Budget, ClusterError, Reader, Safeguards};
use crate::diagnostic::Severity;
use crate::eval::{Finding, FindingOrigin};
use crate::failure::Failure;
use crate::object::Object;
use crate::plan::Step;
use crate::report::{Palette, Report, step_line};
use crate::runtime::stop_signal;
use crate::wording::counted;

pub struct Deployment<'d> {
    pub consent: Consent,
    pub output: &'d OutputFlags,
    /// How long an old object may take to go.
    pub timeout: Duration,
}

impl Deployment<'_> {
    /// Also returns the desired objects under their stored names. `note` goes into the report.
    pub async fn carry_out(
        &self,
        reader: Reader<'_>,
        desired: &[Object],
        note: Option<String>,
    ) -> Result<(Status, Vec<Object>), Failure> {
        let safeguards = Safeguards {
            auditor: reader.api,
            budget: &Budget::unlimited(),
            timeout: self.timeout,
            desired_state: None,
        };
        exit_on_signal()?;
        let console = Console::new(self.consent, self.output.format);
        let api = &reader.api.with_warning_listener(console.warning_listener());
        let result = converge(Reader { api, ..reader }, desired, safeguards, &console).await;
        console.close();
        let mut convergence = result?;
        let stored = std::mem::take(&mut convergence.plan.stored);
        Ok((self.report(convergence, note)?, stored))
    }

    fn report(&self, convergence: Convergence, note: Option<String>) -> Exit {
        let could_not_run = was_cancelled(&convergence) || was_interrupted(&convergence) || convergence.plan.is_partial;
        let notes = note.into_iter().chain(summary(&convergence)).collect();
        let mut plan = convergence.plan;
        let mut results = Vec::new();
        for (step, outcome) in convergence.steps {
            if let Some(error) = outcome.error() {
                plan.findings.push(failure_finding(&step, error));
            }
            plan.findings.extend(outcome.warning(&step));
            results.push(outcome.to_result());
            plan.steps.push(step);
        }
        let report = Report { results, notes, ..Report::of_plans("apply", [&plan]) };
        let status = terminal::finish(report, self.output)?;
        Ok(if could_not_run { Status::CouldNotRun } else { status })
    }
}

/// Every step is safe to stop at, and a recreation is in the cluster's records by the time that it deletes. The task
/// has its own thread, so it also works while a question waits for its answer.
fn exit_on_signal() -> Result<(), Failure> {
    let signal = stop_signal()?;
    tokio::spawn(async {
        signal.await;
        terminal::note("\nInterrupted. Run the same command again to finish, with any recreation that was under way.");
        std::process::exit(Status::CouldNotRun as i32);
    });
    Ok(())
}

fn was_cancelled(convergence: &Convergence) -> bool {
    !convergence.is_approved && !convergence.plan.stopped
}

/// Whether a step failed for a reason that may pass.
fn was_interrupted(convergence: &Convergence) -> bool {
    let mut errors = convergence.steps.iter().filter_map(|(_, outcome)| outcome.error());
    errors.any(|error| !error.is_refusal() && !error.is_not_found())
}

pub fn failure_finding(step: &Step, error: &ClusterError) -> Finding {
    let origin = step.rule.clone().map_or(FindingOrigin::Server, FindingOrigin::Rule);
    Finding::new(origin, Severity::Error, &step.object, format!("cannot {}: {error}", step.action.name()))
}

/// What was done and what was not.
fn summary(convergence: &Convergence) -> Vec<String> {
    let undone: Vec<&Step> =
        convergence.steps.iter().filter(|(_, outcome)| !outcome.is_over()).map(|(step, _)| step).collect();
    let done = counted(convergence.steps.len() - undone.len(), "step");
    let mut lines = Vec::new();
    if was_cancelled(convergence) {
        lines.push(format!("Cancelled after {done}."));
    } else if !undone.is_empty() {
        lines.push(format!("Done: {done}. Not done:"));
        lines.extend(undone.iter().map(|step| step_line(step, Palette::default())));
        let advice = if was_interrupted(convergence) { "Run" } else { "Mend the cause, then run" };
        lines.push(format!("{advice} the same command again to finish."));
    } else if !convergence.steps.is_empty() {
        lines.push(format!("Done: {done}; {} unchanged.", counted(convergence.plan.unchanged, "object")));
    }
    lines
}
