//! Converging on desired objects in front of a person, as `apply` and `install` do.

use std::collections::BTreeSet;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use indicatif::{ProgressBar, ProgressStyle};

use super::arguments::OutputFlags;
use super::{Exit, Status, terminal};
use crate::cluster::converge::{Convergence, Supervisor, converge};
use crate::cluster::gather::Reader;
use crate::cluster::{ApiError, Budget, Listener, Outcome, Safeguards};
use crate::diagnostic::Severity;
use crate::eval::{Finding, FindingOrigin};
use crate::failure::Failure;
use crate::object::{Key, Object, secret};
use crate::plan::{Plan, Step};
use crate::report::{Entry, Format, Palette, Report, StepResult, plan_text, printable, step_line};
use crate::wording::counted;

pub struct Deployment<'d> {
    /// Whether a deletion needs a yes.
    pub asks: bool,
    pub output: &'d OutputFlags,
    /// How long an old object may take to go.
    pub patience: Duration,
}

impl Deployment<'_> {
    /// Also returns the desired objects under their stored names. `note` goes into the report.
    pub async fn carry_out(
        &self,
        reader: Reader<'_>,
        desired: &[Object],
        note: Option<String>,
    ) -> Result<(Status, Vec<Object>), Failure> {
        let safeguards =
            Safeguards { auditor: reader.api, budget: &Budget::unlimited(), patience: self.patience, mandate: None };
        let console = Console::new(self.asks, self.output.format == Format::Text);
        let api = &reader.api.overheard(console.warning_listener());
        let mut convergence = converge(Reader { api, ..reader }, desired, safeguards, &console).await?;
        drop(console);
        let stored = std::mem::take(&mut convergence.plan.stored);
        Ok((finish(convergence, self.output, note)?, stored))
    }
}

/// Asks before deleting, and shows how the steps go.
struct Console {
    asks: bool,
    prints_steps: bool,
    /// The deletions that were agreed to. A later pass asks only about new ones.
    agreed: Mutex<BTreeSet<Key>>,
    bar: ProgressBar,
}

impl Console {
    fn new(asks: bool, prints_steps: bool) -> Console {
        let bar = ProgressBar::new(0).with_style(
            ProgressStyle::with_template("{bar:30} {pos}/{len} steps").unwrap_or_else(|_| ProgressStyle::default_bar()),
        );
        Console { asks, prints_steps, agreed: Mutex::default(), bar }
    }

    /// Shows each of the server's warnings once, with the first object that drew it.
    fn warning_listener(&self) -> Listener {
        let (bar, shown) = (self.bar.clone(), Mutex::new(BTreeSet::new()));
        Arc::new(move |reply, warning| {
            if shown.lock().is_ok_and(|mut shown| shown.insert(warning.to_owned())) {
                let text = format!("{}: {}", Object::new(reply.clone(), None).key(), secret::scrub(warning, reply));
                bar.suspend(|| terminal::warn(&text));
            }
        })
    }
}

impl Drop for Console {
    fn drop(&mut self) {
        self.bar.finish_and_clear();
    }
}

impl Supervisor for Console {
    async fn approve(&self, plan: &Plan, warnings: &[String]) -> Result<bool, ApiError> {
        let mut agreed = self.agreed.lock().unwrap_or_else(std::sync::PoisonError::into_inner);
        warnings.iter().filter(|_| self.bar.position() == 0).for_each(|warning| terminal::warn(warning));
        let doomed: Vec<&Key> = plan
            .steps
            .iter()
            .filter(|step| step.action.deletes())
            .map(|step| step.object.key())
            .filter(|key| !agreed.contains(key))
            .collect();
        if self.asks && !doomed.is_empty() {
            let answer = self.bar.suspend(|| {
                terminal::note(&plan_text(plan, terminal::palette(&std::io::stderr())));
                terminal::confirm(&format!("This deletes {}. Go ahead?", counted(doomed.len(), "object")))
            });
            match answer {
                None => {
                    return Err(ApiError::local(format!(
                        "the plan deletes {}, and there is no terminal to ask on; pass `--yes`",
                        counted(doomed.len(), "object")
                    )));
                }
                Some(false) => return Ok(false),
                Some(true) => agreed.extend(doomed.into_iter().cloned()),
            }
        }
        if !plan.steps.is_empty() {
            self.bar.set_length(self.bar.position() + plan.steps.len() as u64);
        }
        Ok(true)
    }

    fn progress(&self, step: &Step, outcome: &Outcome) {
        let remark = match outcome {
            Outcome::Done => String::new(),
            Outcome::Skipped(reason) => format!("  skipped: {}", printable(reason)),
            Outcome::Failed(_) | Outcome::NotTried => return,
        };
        if self.prints_steps {
            // The steps matter more than their report, so a closed pipe does not stop them.
            drop(self.bar.suspend(|| {
                terminal::print(&format!("{}{remark}\n", step_line(step, terminal::palette(&std::io::stdout()))))
            }));
        }
        self.bar.inc(1);
    }
}

/// Says what was done and what was not.
fn finish(convergence: Convergence, output: &OutputFlags, note: Option<String>) -> Exit {
    let Convergence { mut plan, steps, is_approved, .. } = convergence;
    let mut notes: Vec<String> = note.into_iter().collect();
    let mut results: Vec<StepResult> = Vec::new();
    let mut is_unreachable = false;
    for (step, outcome) in steps {
        let result = match outcome {
            Outcome::Done => StepResult::Done,
            Outcome::NotTried => StepResult::NotTried,
            Outcome::Skipped(reason) => StepResult::Skipped(reason),
            Outcome::Failed(error) => {
                is_unreachable |= !error.is_refusal() && !error.is_not_found();
                plan.findings.push(Finding::new(
                    step.rule.clone().map_or(FindingOrigin::Server, FindingOrigin::Rule),
                    Severity::Error,
                    &step.object,
                    format!("cannot {}: {error}", step.action.name()),
                ));
                StepResult::Failed(error.message)
            }
        };
        results.push(result);
        plan.steps.push(step);
    }
    let undone: Vec<&Step> = plan
        .steps
        .iter()
        .zip(&results)
        .filter(|(_, result)| matches!(result, StepResult::Failed(_) | StepResult::NotTried))
        .map(|(step, _)| step)
        .collect();
    let done = counted(plan.steps.len() - undone.len(), "step");
    if !is_approved && !plan.stopped {
        notes.push(format!("Cancelled after {done}."));
    } else if !undone.is_empty() {
        notes.push(format!("Done: {done}. Not done:"));
        notes.extend(undone.iter().map(|step| step_line(step, Palette::default())));
        notes.push(format!(
            "{} the same command again to finish.",
            if is_unreachable { "Run" } else { "Mend the cause, then run" }
        ));
    } else if !plan.steps.is_empty() {
        notes.push(format!("Done: {done}; {} unchanged.", counted(plan.unchanged, "object")));
    }
    let entries = Entry::of_findings(&plan.findings);
    let status = terminal::finish(
        &Report { command: "apply", entries, plan: Some(&plan), results, notes, ..Report::default() },
        output,
    )?;
    Ok(if is_unreachable || (!is_approved && !plan.stopped) { Status::CouldNotRun } else { status })
}
