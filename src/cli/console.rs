//! Asks before deleting, and shows how the steps go.

use std::collections::BTreeSet;
use std::sync::{Arc, Mutex, PoisonError};

use indicatif::{ProgressBar, ProgressStyle};

use super::terminal::{self, Answer};
use crate::cluster::converge::Supervisor;
use crate::cluster::{ClusterError, Outcome, WarningListener};
use crate::object::{Key, Object, secret};
use crate::plan::{Plan, Step};
use crate::report::{Detail, Format, plans_text, printable, step_line};
use crate::wording::counted;

/// To deletions.
#[derive(Clone, Copy, PartialEq)]
pub enum Consent {
    Given,
    Ask,
}

pub struct Console {
    consent: Consent,
    format: Format,
    /// The deletions that were agreed to. A later pass asks only about new ones.
    agreed: Mutex<BTreeSet<Key>>,
    bar: ProgressBar,
}

impl Console {
    pub fn new(consent: Consent, format: Format) -> Console {
        let style =
            ProgressStyle::with_template("{bar:30} {pos}/{len} steps").unwrap_or_else(|_| ProgressStyle::default_bar());
        Console { consent, format, agreed: Mutex::default(), bar: ProgressBar::new(0).with_style(style) }
    }

    /// Shows each of the server's warnings once, with the first object that drew it.
    pub fn warning_listener(&self) -> WarningListener {
        let bar = self.bar.clone();
        let shown = Mutex::new(BTreeSet::new());
        Arc::new(move |reply, warning| {
            let is_new = shown.lock().unwrap_or_else(PoisonError::into_inner).insert(warning.to_owned());
            if is_new {
                let text = format!("{}: {}", Object::new(reply.clone(), None).key(), secret::scrub(warning, reply));
                bar.suspend(|| terminal::warn(&text));
            }
        })
    }

    pub fn close(self) {
        self.bar.finish_and_clear();
    }

    fn confirm_deletions(&self, plan: &Plan) -> Result<bool, ClusterError> {
        let mut agreed = self.agreed.lock().unwrap_or_else(PoisonError::into_inner);
        let deleted = plan.steps.iter().filter(|step| step.action.deletes()).map(|step| step.object.key());
        let new: Vec<Key> = deleted.filter(|key| !agreed.contains(key)).cloned().collect();
        if new.is_empty() {
            return Ok(true);
        }
        let count = counted(new.len(), "object");
        let answer = self.bar.suspend(|| {
            terminal::note(&plans_text(&[plan], Detail::Usual, terminal::palette(&std::io::stderr())));
            terminal::confirm(&format!("This deletes {count}. Go ahead?"))
        });
        match answer {
            Answer::Yes => {
                agreed.extend(new);
                Ok(true)
            }
            Answer::No => Ok(false),
            Answer::NoTerminal => {
                let message = format!("the plan deletes {count}, and there is no terminal to ask on; pass `--yes`");
                Err(ClusterError::other(message))
            }
        }
    }
}

impl Supervisor for Console {
    async fn approve(&self, plan: &Plan, warnings: &[String]) -> Result<bool, ClusterError> {
        // Later passes would repeat them.
        if self.bar.position() == 0 {
            for warning in warnings {
                terminal::warn(warning);
            }
        }
        if self.consent == Consent::Ask && !self.confirm_deletions(plan)? {
            return Ok(false);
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
            Outcome::Held(obstacle) => format!("  skipped: {}", printable(&obstacle.reason)),
            Outcome::Failed(_) | Outcome::NotTried => return,
        };
        if self.format == Format::Text {
            let line = step_line(step, terminal::palette(&std::io::stdout()));
            // The steps matter more than their report, so a failure to print does not stop them.
            let _ = self.bar.suspend(|| terminal::print(&format!("{line}{remark}\n")));
        }
        self.bar.inc(1);
    }
}
