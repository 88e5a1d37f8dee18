//! What a command has to say, before it is put in a format.

use crate::object::Text;
use jiff::civil::Date;

use super::detail::Detail;
use super::entry::Entry;
use crate::diagnostic::Severity;
use crate::plan::{Plan, Waived};
use crate::wording::counted;

/// What became of a step of `apply`.
#[derive(Clone, Debug, PartialEq)]
pub enum StepResult {
    Done,
    Skipped(String),
    Failed(String),
    NotTried,
}

impl StepResult {
    pub fn name(&self) -> &'static str {
        match self {
            StepResult::Done => "done",
            StepResult::Skipped(_) => "skipped",
            StepResult::Failed(_) => "failed",
            StepResult::NotTried => "not-tried",
        }
    }

    pub fn reason(&self) -> Option<&str> {
        match self {
            StepResult::Skipped(reason) | StepResult::Failed(reason) => Some(reason),
            StepResult::Done | StepResult::NotTried => None,
        }
    }
}

/// A finding that a waiver has lifted.
pub struct WaivedEntry {
    pub entry: Entry,
    pub reason: Text,
    pub until: Option<Date>,
}

#[derive(Default)]
pub struct Report<'r> {
    /// The subcommand.
    pub command: &'static str,
    pub entries: Vec<Entry>,
    pub waived: Vec<WaivedEntry>,
    /// One for each target and cluster, if the command plans.
    pub plans: Vec<&'r Plan>,
    /// The same if it only checks, for what was not examined.
    pub checks: Vec<&'r Plan>,
    pub detail: Detail,
    /// One for each step, or none.
    pub results: Vec<StepResult>,
    /// The names of the checks or tests that passed, which JUnit lists too.
    pub passed: Vec<String>,
    /// The closing lines of the text.
    pub notes: Vec<String>,
}

impl<'r> Report<'r> {
    pub fn of_plans(command: &'static str, plans: impl IntoIterator<Item = &'r Plan>) -> Report<'r> {
        let mut report = Report { command, ..Report::default() };
        for plan in plans {
            report.add_findings(plan);
            report.plans.push(plan);
        }
        // What is refused comes first.
        report.entries.sort_by_key(|entry| !entry.severity.fails());
        report
    }

    pub fn of_checks(checks: impl IntoIterator<Item = &'r Plan>) -> Report<'r> {
        let mut report = Report { command: "check", ..Report::default() };
        for plan in checks {
            report.add_findings(plan);
            report.checks.push(plan);
        }
        report
    }

    fn add_findings(&mut self, plan: &Plan) {
        let in_target = |entry| Entry { target: plan.target.clone(), ..entry };
        self.entries.extend(Entry::of_findings(&plan.findings).into_iter().map(in_target));
        for Waived { finding, reason, until } in &plan.waived {
            self.waived.push(WaivedEntry { entry: in_target(finding.into()), reason: reason.clone(), until: *until });
        }
    }

    pub fn fails(&self) -> bool {
        self.entries.iter().any(|entry| entry.severity.fails())
    }

    /// `2 denials, 1 warning, 3 waived`, or nothing.
    pub fn tally(&self) -> Option<String> {
        let mut parts = Vec::new();
        for (severity, noun) in [(Severity::Deny, "denial"), (Severity::Error, "error"), (Severity::Warn, "warning")] {
            let count = self.entries.iter().filter(|entry| entry.severity == severity).count();
            if count > 0 {
                parts.push(counted(count, noun));
            }
        }
        if !self.waived.is_empty() {
            parts.push(format!("{} waived", self.waived.len()));
        }
        (!parts.is_empty()).then(|| parts.join(", "))
    }
}
