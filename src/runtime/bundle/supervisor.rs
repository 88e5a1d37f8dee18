//! Keeps a Bundle's status ahead of its writes, so that a crash leaves nothing that the inventory lacks.

use super::memory::Memory;
use super::resource::Phase;
use super::status::StatusWriter;
use crate::cluster::converge::Supervisor;
use crate::cluster::{ClusterError, Outcome};
use crate::object::Object;
use crate::plan::{Action, Plan, Step};
use crate::report::printable;
use crate::runtime::events::Recorder;
use crate::runtime::shared::Shared;
use crate::runtime::step_log::log_step;

pub struct BundleSupervisor<'s> {
    pub shared: &'s Shared,
    pub recorder: &'s Recorder,
    pub memory: &'s Memory,
    pub bundle: &'s Object,
    pub status: &'s StatusWriter<'s>,
}

fn describe(step: &Step) -> String {
    format!("{} {}", step.action.name(), step.object.key())
}

impl BundleSupervisor<'_> {
    /// Logs the steps, unless they are those of last time.
    fn preview(&self, plan: &Plan) {
        let steps: Vec<String> = plan.steps.iter().map(describe).collect();
        if self.memory.preview.replace(steps.concat()) != steps.concat() {
            for step in &steps {
                tracing::info!(bundle = %self.bundle.key(), "dry run: would {}", printable(step));
            }
        }
    }
}

impl Supervisor for BundleSupervisor<'_> {
    async fn approve(&self, plan: &Plan, _: &[String]) -> Result<bool, ClusterError> {
        if self.shared.settings.dry_run {
            self.preview(plan);
            return Ok(false);
        }
        if plan.steps.iter().any(|step| matches!(step.action, Action::Patch | Action::Repoint)) {
            self.memory.count_repair(self.bundle)?;
        }
        for object in &plan.stored {
            self.status.include(object.key());
        }
        if let Some(first) = plan.steps.iter().find(|step| !matches!(step.action, Action::Mark | Action::Collect)) {
            // A retry leaves `Failed` in place until it has succeeded, so that the phase does not flap.
            match self.status.current_failure() {
                Some(failure) => self.status.write(Phase::Failed, &failure).await?,
                None => self.status.write(Phase::Deploying, &describe(first)).await?,
            };
        }
        Ok(true)
    }

    fn progress(&self, step: &Step, outcome: &Outcome) {
        log_step(&self.shared.metrics, self.recorder, step, outcome);
        if let (Outcome::Done, Action::Create | Action::Rotate | Action::Recreate) = (outcome, step.action) {
            self.status.record_applied(&step.object);
        }
    }

    fn settled(&self, objects: &[Object]) {
        if self.shared.settings.dry_run {
            return;
        }
        for object in objects {
            self.status.record_applied(object);
        }
    }
}
