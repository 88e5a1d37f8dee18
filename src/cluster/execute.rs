//! Carries out steps, stage by stage. A failure stops everything that comes after it.

use std::cell::{Cell, RefCell};
use std::collections::{BTreeMap, HashMap};
use std::time::Duration;

use futures::{StreamExt, stream};
use tokio::time::Instant;

use super::api::{Api, CONCURRENCY, Patch};
use super::discovery::Discovery;
use super::error::ClusterError;
use super::evidence::Audit;
use super::outcome::Outcome;
use super::permit::Permit;
use super::records;
use super::recreate::{Recreated, Recreation, resume};
use super::resource::Resource;
use super::safeguards::Safeguards;
use super::writer::{POLL, Writer};
use crate::object::shown::ShownChange;
use crate::object::{Key, Object, secret};
use crate::plan::deletion::gate::Deletion;
use crate::plan::model::ExpectedContent;
use crate::plan::model::record::Record;
use crate::plan::restart::checksum_of;
use crate::plan::server::{CLAIM_MANAGER, MARK_MANAGER};
use crate::plan::{Context, Grounds, Step, Write};

/// How long a new CRD's kind may take to be served.
const CRD_TIMEOUT: Duration = Duration::from_secs(30);
/// One read of the evidence serves this many deletions, so that it is never old.
const DELETIONS_PER_READ: usize = 256;

pub(super) type Progress<'p> = &'p dyn Fn(&Step, &Outcome);

pub struct Executor<'e> {
    api: &'e Api,
    context: Context<'e>,
    discovery: &'e Discovery,
    safeguards: Safeguards<'e>,
    /// Each object as our last write left it.
    written: RefCell<HashMap<Key, Object>>,
    has_failed: Cell<bool>,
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
    pub async fn run(&self, steps: &[Step], progress: Progress<'_>) -> Vec<Outcome> {
        if let Some((refused, error)) = self.first_refused_expansion(steps).await {
            let mut outcomes = vec![Outcome::NotTried; steps.len()];
            outcomes[refused] = Outcome::Failed(error.during("nothing was written, as this did not pass a dry run"));
            for (step, outcome) in steps.iter().zip(&outcomes) {
                progress(step, outcome);
            }
            return outcomes;
        }
        let mut outcomes = Vec::with_capacity(steps.len());
        for stage in steps.chunk_by(|a, b| a.stage == b.stage) {
            let (deletions, writes): (Vec<&Step>, Vec<&Step>) = stage.iter().partition(|step| is_deletion(step));
            let by_object = writes.chunk_by(|a, b| a.object.key() == b.object.key());
            let runs: Vec<_> = by_object.map(|steps| self.run_in_turn(steps, progress)).collect();
            let mut written = stream::iter(runs).buffered(CONCURRENCY).concat().await.into_iter();
            let mut deleted = Vec::new();
            for batch in deletions.chunks(DELETIONS_PER_READ) {
                deleted.extend(self.delete_together(batch, progress).await);
            }
            let mut deleted = deleted.into_iter();
            outcomes.extend(
                stage.iter().filter_map(|step| if is_deletion(step) { deleted.next() } else { written.next() }),
            );
        }
        outcomes
    }

    /// A claim cannot be made smaller again, so no part of an expansion is begun unless all of it can be done.
    async fn first_refused_expansion(&self, steps: &[Step]) -> Option<(usize, ClusterError)> {
        if !steps.iter().any(|step| matches!(step.write, Write::Resize(_))) {
            return None;
        }
        for (position, step) in steps.iter().enumerate() {
            if let Err(error) = self.try_expansion(step).await {
                return Some((position, error));
            }
        }
        None
    }

    async fn try_expansion(&self, step: &Step) -> Result<(), ClusterError> {
        let (Some(live), Some(resource)) = (&step.live, self.discovery.at(step.object.kind(), step.object.version()))
        else {
            return Ok(());
        };
        let writer = Writer { api: &self.api.dry_run(), resource, context: self.context, safeguards: self.safeguards };
        match &step.write {
            Write::Resize(patch) => {
                writer.patch(live, Patch::Merge, patch, CLAIM_MANAGER).await?;
            }
            Write::Recreate(write) if live.kind().is("apps", "StatefulSet") => {
                Recreation { writer, live, replacement: &step.object, write }.dry_run_replacement().await?;
            }
            _ => {}
        }
        Ok(())
    }

    /// Fails with a conflict if an object no longer has the content that the plan saw.
    async fn confirm(&self, expected: &[ExpectedContent]) -> Result<(), ClusterError> {
        for ExpectedContent { object, paths, checksum } in expected {
            let fresh = self.api.get(&self.resource_of(object).await?, object.key()).await?;
            if fresh.is_none_or(|fresh| checksum_of(&fresh, paths) != *checksum) {
                return Err(ClusterError::conflict(format!("{} has changed since the plan", object.key())));
            }
        }
        Ok(())
    }

    /// The objects that were written, as the server returned them.
    pub fn into_written(self) -> Vec<Object> {
        self.written.into_inner().into_values().collect()
    }

    /// Does `work` for `step`, unless an earlier step has failed.
    async fn attempt(
        &self,
        step: &Step,
        work: impl Future<Output = Result<Outcome, ClusterError>>,
        progress: Progress<'_>,
    ) -> Outcome {
        let outcome = if self.has_failed.get() {
            Outcome::NotTried
        } else {
            work.await.unwrap_or_else(|error| Outcome::Failed(without_secrets(error, step)))
        };
        if outcome.error().is_some() {
            self.has_failed.set(true);
        }
        progress(step, &outcome);
        outcome
    }

    /// The steps of one object.
    async fn run_in_turn(&self, steps: &[&Step], progress: Progress<'_>) -> Vec<Outcome> {
        let mut outcomes = Vec::new();
        for step in steps {
            outcomes.push(self.attempt(step, self.run_step(step), progress).await);
        }
        outcomes
    }

    /// Asks the gate about all of them at once, then deletes users before what they use.
    async fn delete_together(&self, steps: &[&Step], progress: Progress<'_>) -> Vec<Outcome> {
        let objects: Vec<Object> = steps.iter().map(|step| self.current(step)).collect();
        let deletions: Vec<Deletion<'_>> = steps
            .iter()
            .zip(&objects)
            .filter_map(|(step, object)| Some(Deletion { object, grounds: step.grounds()? }))
            .collect();
        let audit = Audit { auditor: self.safeguards.auditor, actor: self.api, context: self.context };
        let answers = if self.has_failed.get() { Ok(Vec::new()) } else { Permit::request(audit, &deletions).await };
        let answer = |index: usize| answers.as_ref().map(|answers| answers.get(index));

        let mut waves: BTreeMap<usize, Vec<usize>> = BTreeMap::new();
        for index in 0..steps.len() {
            let wave = if let Ok(Some(Ok(permit))) = answer(index) { permit.wave } else { 0 };
            waves.entry(wave).or_default().push(index);
        }
        let run = async |index: usize| {
            let work = async {
                match answer(index).map_err(ClusterError::clone)? {
                    Some(Ok(permit)) => self.delete(&objects[index], permit).await,
                    Some(Err(obstacle)) => Ok(Outcome::Held(obstacle.clone())),
                    None => Ok(Outcome::NotTried),
                }
            };
            (index, self.attempt(steps[index], work, progress).await)
        };
        let mut outcomes = BTreeMap::new();
        for wave in waves.into_values() {
            outcomes.extend(stream::iter(wave).map(run).buffered(CONCURRENCY).collect::<Vec<_>>().await);
        }
        outcomes.into_values().collect()
    }

    async fn delete(&self, object: &Object, permit: &Permit) -> Result<Outcome, ClusterError> {
        let resource = self.resource_of(object).await?;
        self.safeguards.clear_deletion().await?;
        match self.api.delete(&resource, permit).await {
            Err(error) if !error.is_not_found() => Err(error),
            _ => Ok(Outcome::Done),
        }
    }

    /// The step's object, as our last write left it or else as it was planned against.
    fn current(&self, step: &Step) -> Object {
        self.written.borrow().get(step.object.key()).or(step.live.as_ref()).unwrap_or(&step.object).clone()
    }

    async fn run_step(&self, step: &Step) -> Result<Outcome, ClusterError> {
        match self.write(step).await {
            // An object that has gone since the plan is a reason to plan again.
            Err(error) if error.is_not_found() && step.live.is_some() => Err(ClusterError::conflict(error.message)),
            outcome => outcome,
        }
    }

    async fn write(&self, step: &Step) -> Result<Outcome, ClusterError> {
        let resource = &match &step.write {
            Write::Forget(_) | Write::Delete(_) => records::resource_of(step.object.kind()),
            _ => self.resource_of(&step.object).await?,
        };
        let writer = Writer { api: self.api, resource, context: self.context, safeguards: self.safeguards };
        let live = &self.current(step);
        let reply = match &step.write {
            Write::Create => self.create(writer, step).await,
            Write::Resume(record) => resume(writer, &step.object, step.live.as_ref(), record).await,
            Write::Apply(apply) => writer.apply(live, apply).await,
            Write::Repoint(changes) => writer.repoint(live, changes).await,
            Write::Mark(patch) => writer.patch(live, Patch::Merge, patch, MARK_MANAGER).await,
            Write::Checksums { patch, expected } => {
                self.confirm(expected).await?;
                writer.patch(live, Patch::Merge, patch, MARK_MANAGER).await
            }
            Write::Resize(patch) => writer.patch(live, Patch::Merge, patch, CLAIM_MANAGER).await,
            Write::Set { manager, fields, force } => {
                writer.patch(live, Patch::Apply { force: *force }, fields, manager).await
            }
            Write::Status { manager, patch } => writer.patch_status(live, patch, manager).await,
            Write::Recreate(write) => {
                return self.recreate(Recreation { writer, live, replacement: &step.object, write }).await;
            }
            Write::Forget(record) => return self.forget(writer, record).await,
            Write::Delete(_) => return writer.records().remove(live).await.map(|()| Outcome::Done),
            Write::Run { most } => match writer.start_job(&step.object, *most).await? {
                Some(job) => Ok(job),
                None => return Ok(Outcome::Skipped("the Job was started earlier".into())),
            },
        };
        self.remember(reply?);
        Ok(Outcome::Done)
    }

    async fn create(&self, writer: Writer<'_>, step: &Step) -> Result<Object, ClusterError> {
        if let Some(terminating) = &step.live {
            writer.await_gone(terminating).await?;
        }
        // The name may be free only because another run has just deleted the object to recreate it.
        if writer.records().may_exist_for(step.object.kind()) {
            writer.records().confirm_latest(step.object.key(), None).await?;
        }
        writer.hand_back(writer.create(&step.object).await?).await
    }

    async fn forget(&self, writer: Writer<'_>, record: &Record) -> Result<Outcome, ClusterError> {
        let subject = record.subject();
        let Some(resource) = self.discovery.stored(&subject.kind, self.context.catalog) else {
            return Ok(Outcome::Skipped(format!("`{}` is not served", subject.kind)));
        };
        match writer.records().remove_spent(resource, &subject).await {
            // A record that stays does no harm.
            Err(error) if error.is_refusal() => Ok(Outcome::Skipped(error.message)),
            reply => reply.map(|()| Outcome::Done),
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

/// A record is removed like any other write, as it needs no evidence and does not count against the budget.
fn is_deletion(step: &Step) -> bool {
    matches!(step.write, Write::Delete(grounds) if grounds != Grounds::Bookkeeping)
}

/// The server quotes the values that it refuses.
pub(super) fn without_secrets(mut error: ClusterError, step: &Step) -> ClusterError {
    let is_hidden = |change: &ShownChange| change.new.as_ref().is_some_and(|new| new.value().is_none());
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
