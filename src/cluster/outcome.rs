//! What became of a step.

use super::error::ClusterError;
use crate::diagnostic::Severity;
use crate::eval::{Finding, FindingOrigin};
use crate::plan::Step;
use crate::plan::deletion::Obstacle;
use crate::report::StepResult;

#[derive(Clone, Debug)]
pub enum Outcome {
    Done,
    /// A last read showed that the step is not called for.
    Skipped(String),
    /// The deletion gate held the object, on reads that are newer than the plan's.
    Held(Obstacle),
    Failed(ClusterError),
    NotTried,
}

impl Outcome {
    /// Whether nothing is left to do for the step.
    pub fn is_over(&self) -> bool {
        matches!(self, Outcome::Done | Outcome::Skipped(_) | Outcome::Held(_))
    }

    pub fn error(&self) -> Option<&ClusterError> {
        if let Outcome::Failed(error) = self { Some(error) } else { None }
    }

    /// For a deletion that was planned, and then held.
    pub fn warning(&self, step: &Step) -> Option<Finding> {
        let Outcome::Held(obstacle) = self else { return None };
        let message = format!("kmolt does not {} it after all: {}", step.action.name(), obstacle.reason);
        Some(Finding::new(FindingOrigin::Kmolt, Severity::Warn, &step.object, message).help(&obstacle.help))
    }

    pub fn to_result(&self) -> StepResult {
        match self {
            Outcome::Done => StepResult::Done,
            Outcome::Skipped(reason) => StepResult::Skipped(reason.clone()),
            Outcome::Held(obstacle) => StepResult::Skipped(obstacle.reason.clone()),
            Outcome::Failed(error) => StepResult::Failed(error.message.clone()),
            Outcome::NotTried => StepResult::NotTried,
        }
    }
}
