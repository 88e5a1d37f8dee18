//! What a command has to say, before it is put in a format.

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

#[derive(Default)]
pub struct Report<'r> {
    /// The subcommand.
    pub command: &'static str,
    pub entries: Vec<Entry>,
    pub waived: &'r [Waived],
    pub plan: Option<&'r Plan>,
    /// One for each step, or none.
    pub results: Vec<StepResult>,
    /// The names of the checks or tests that passed, which JUnit lists too.
    pub passed: Vec<String>,
    /// The closing lines of the text.
    pub notes: Vec<String>,
}

impl Report<'_> {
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
