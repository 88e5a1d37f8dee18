//! Carries out steps, stage by stage. A failure stops everything that comes after it.

use std::cell::{Cell, RefCell};
use std::collections::{BTreeMap, HashMap};
use std::time::{Duration, Instant};

use futures::{StreamExt, stream};
use kube::api::PropagationPolicy;

use super::api::{Api, CONCURRENCY, Patch};
use super::discovery::Discovery;
use super::error::ClusterError;
use super::recheck::Recheck;
use super::recreate::{Recreated, Recreation};
use super::resource::Resource;
use super::safeguards::Safeguards;
use super::writer::{POLL, Wait, Writer};
use crate::object::diff::Change;
use crate::object::{GroupKind, Key, Object, Value, secret};
use crate::plan::deletion::protection::Propagation;
use crate::plan::server::MARK_MANAGER;
use crate::plan::{Context, Step, Write};
use crate::report::StepResult;

/// How long a new CRD's kind may take to be served.
const CRD_TIMEOUT: Duration = Duration::from_secs(30);
/// One read of the referrers serves this many deletions, so that it is never old.
const DELETIONS_PER_RECHECK: usize = 32;

#[derive(Clone, Debug)]
pub enum Outcome {
    Done,
    /// A last read showed that the step is not called for.
    Skipped(String),
    Failed(ClusterError),
    NotTried,
}

impl Outcome {
    /// Whether nothing is left to do for the step.
    pub fn is_over(&self) -> bool {
        matches!(self, Outcome::Done | Outcome::Skipped(_))
    }

    pub fn error(&self) -> Option<&ClusterError> {
        if let Outcome::Failed(error) = self { Some(error) } else { None }
    }

    pub fn to_result(&self) -> StepResult {
        match self {
            Outcome::Done => StepResult::Done,
            Outcome::Skipped(reason) => StepResult::Skipped(reason.clone()),
            Outcome::Failed(error) => StepResult::Failed(error.message.clone()),
            Outcome::NotTried => StepResult::NotTried,
        }
    }
}

pub struct Executor<'e> {
    api: &'e Api,
    context: Context<'e>,
    discovery: &'e Discovery,
    safeguards: Safeguards<'e>,
    /// Each object as our last write left it.
    written: RefCell<HashMap<Key, Object>>,
    has_failed: Cell<bool>,
}

fn deletes_revision(step: &Step) -> bool {
    matches!(step.write, Write::Delete { is_revision: true })
}

impl<'e> Executor<'e> {
    pub fn new(
        api: &'e Api,
        context: Context<'e>,
        discovery: &'e Discovery,
        safeguards: Safeguards<'e>,
    ) -> Executor<'e> {
        Executor { api, context, discovery, safeguards, written: RefCell::default(), has_failed: Cell::new(false) }
    }

    /// One outcome for each step. `progress` hears of each as it ends.
    pub async fn run(&self, steps: &[Step], progress: &dyn Fn(&Step, &Outcome)) -> Vec<Outcome> {
        let mut outcomes = Vec::with_capacity(steps.len());
        for stage in steps.chunk_by(|a, b| a.stage == b.stage) {
            let batch_size = if stage.iter().any(deletes_revision) { DELETIONS_PER_RECHECK } else { stage.len() };
            for batch in stage.chunks(batch_size) {
                let kept = self.recheck_revisions(batch).await;
                let by_object = batch.chunk_by(|a, b| a.object.key() == b.object.key());
                let runs: Vec<_> = by_object.map(|steps| self.run_in_turn(steps, &kept, progress)).collect();
                outcomes.extend(stream::iter(runs).buffered(CONCURRENCY).concat().await);
            }
        }
        outcomes
    }

    /// The objects that were written, as the server returned them.
    pub fn into_written(self) -> Vec<Object> {
        self.written.into_inner().into_values().collect()
    }

    /// The outcome of each revision of `batch` that may not be deleted after all.
    async fn recheck_revisions<'s>(&self, batch: &'s [Step]) -> HashMap<&'s Key, Outcome> {
        let mut kept = HashMap::new();
        if self.has_failed.get() {
            return kept;
        }
        let mut by_kind: BTreeMap<&GroupKind, Vec<&Object>> = BTreeMap::new();
        for step in batch.iter().filter(|step| deletes_revision(step)) {
            by_kind.entry(step.object.kind()).or_default().push(&step.object);
        }
        let recheck = Recheck { auditor: self.safeguards.auditor, actor: self.api, context: self.context };
        for revisions in by_kind.into_values() {
            match recheck.reasons_to_keep(&revisions).await {
                Ok(reasons) => kept.extend(reasons.into_iter().map(|(key, reason)| (key, Outcome::Skipped(reason)))),
                Err(error) => {
                    kept.extend(revisions.iter().map(|revision| (revision.key(), Outcome::Failed(error.clone()))))
                }
            }
        }
        kept
    }

    /// The steps of one object.
    async fn run_in_turn(
        &self,
        steps: &[Step],
        kept: &HashMap<&Key, Outcome>,
        progress: &dyn Fn(&Step, &Outcome),
    ) -> Vec<Outcome> {
        let mut outcomes = Vec::new();
        for step in steps {
            let outcome = if self.has_failed.get() {
                Outcome::NotTried
            } else if let Some(outcome) = kept.get(step.object.key()) {
                outcome.clone()
            } else {
                self.run_step(step).await.unwrap_or_else(|error| Outcome::Failed(without_secrets(error, step)))
            };
            if outcome.error().is_some() {
                self.has_failed.set(true);
            }
            progress(step, &outcome);
            outcomes.push(outcome);
        }
        outcomes
    }

    async fn run_step(&self, step: &Step) -> Result<Outcome, ClusterError> {
        let resource = &self.resource_of(&step.object).await?;
        let writer = Writer { api: self.api, resource, context: self.context, safeguards: self.safeguards };
        let written_before = self.written.borrow().get(step.object.key()).cloned();
        let live = written_before.as_ref().or(step.live.as_ref()).unwrap_or(&step.object);
        let reply = match &step.write {
            Write::Create => {
                if step.live.is_some() {
                    writer.await_gone(live, Wait::WhileDesired).await?;
                }
                writer.create(&step.object).await
            }
            Write::Apply(apply) => writer.apply(live, apply).await,
            Write::Repoint(changes) => writer.repoint(live, changes).await,
            Write::Mark(patch) => writer.patch(live, Patch::Merge, patch, MARK_MANAGER).await,
            Write::Set { manager, fields, force } => {
                writer.patch(live, Patch::Apply { force: *force }, fields, manager).await
            }
            Write::Status { manager, patch } => writer.patch_status(live, patch, manager).await,
            Write::Recreate(write) => {
                return self.recreate(Recreation { writer, live, replacement: &step.object, write }).await;
            }
            Write::Delete { .. } => return self.delete(writer, step, live).await,
            Write::Run { most } => match writer.start_job(&step.object, *most).await? {
                Some(job) => Ok(job),
                None => return Ok(Outcome::Skipped("the Job was started earlier".into())),
            },
        };
        match reply {
            // An object that has gone since the plan is a reason to plan again.
            Err(error) if error.is_not_found() && step.live.is_some() => Err(ClusterError::conflict(error.message)),
            reply => {
                self.remember(reply?);
                Ok(Outcome::Done)
            }
        }
    }

    async fn recreate(&self, recreation: Recreation<'_>) -> Result<Outcome, ClusterError> {
        match recreation.run().await? {
            Recreated::Replaced(object) => {
                self.remember(object);
                Ok(Outcome::Done)
            }
            Recreated::PatchedInPlace(object) => {
                self.remember(object);
                Ok(Outcome::Skipped("the server sees no change on those paths, so it was patched in place".into()))
            }
        }
    }

    async fn delete(&self, writer: Writer<'_>, step: &Step, live: &Object) -> Result<Outcome, ClusterError> {
        // Revisions have been rechecked with their batch.
        if !deletes_revision(step) {
            writer.recheck().protect_data(live, Propagation::Cascading).await?;
        }
        self.safeguards.clear_deletion().await?;
        self.api.delete(writer.resource, live, PropagationPolicy::Background).await?;
        Ok(Outcome::Done)
    }

    fn remember(&self, written: Object) {
        self.written.borrow_mut().insert(written.key().clone(), written);
    }

    /// Waits for a kind whose CRD was applied a moment ago.
    async fn resource_of(&self, object: &Object) -> Result<Resource, ClusterError> {
        if let Some(resource) = self.discovery.at(object.kind(), object.version()) {
            return Ok(resource.clone());
        }
        let deadline = Instant::now() + CRD_TIMEOUT;
        while Instant::now() <= deadline {
            tokio::time::sleep(POLL).await;
            let discovery = Discovery::of_groups(self.api, [&object.kind().group]).await?;
            if let Some(resource) = discovery.at(object.kind(), object.version()) {
                return Ok(resource.clone());
            }
        }
        Err(ClusterError::not_served(object))
    }
}

/// The server quotes the values that it refuses.
fn without_secrets(mut error: ClusterError, step: &Step) -> ClusterError {
    let is_hidden = |change: &Change| change.new.as_ref().and_then(Value::as_str) == Some(secret::HIDDEN);
    let sets_secret =
        matches!(step.write, Write::Set { .. } | Write::Status { .. }) && step.changes.iter().any(is_hidden);
    if let Some(status) = error.status
        && sets_secret
    {
        error.message = format!("the server answered {status}; its message is withheld, as it may quote a Secret");
        return error;
    }
    for object in step.live.iter().chain([&step.object]) {
        error.message = secret::scrub(&error.message, object.value());
    }
    error
}
