//! Carries out steps, stage by stage. A failure stops everything that comes after it.

use std::collections::{BTreeMap, HashMap};
use std::sync::Mutex;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use futures::{StreamExt, stream};

use super::{Api, ApiError, Budget, CONCURRENCY, Discovery, Patch, Resource, guards};
use crate::object::diff::Change;
use crate::object::{Key, Object, Value, secret, value};
use crate::plan::ownership::{MANAGER, MARK_MANAGER};
use crate::plan::protection::Deletion;
use crate::plan::{Apply, Context, Step, Write};

const POLL: Duration = Duration::from_millis(200);
/// How long a new CRD's kind may take to be served.
const CRD_PATIENCE: Duration = Duration::from_secs(30);
/// One look at the referrers serves this many deletions, so that it is never old.
const DELETIONS_PER_LOOK: usize = 32;

/// Counting the running Jobs and starting one must not interleave.
static JOB_STARTS: tokio::sync::Mutex<()> = tokio::sync::Mutex::const_new(());

#[derive(Clone, Debug)]
pub enum Outcome {
    Done,
    /// A last look showed that the step is not called for.
    Skipped(String),
    Failed(ApiError),
    NotTried,
}

impl Outcome {
    /// Whether nothing is left to do for the step.
    pub fn is_over(&self) -> bool {
        matches!(self, Outcome::Done | Outcome::Skipped(_))
    }

    pub fn name(&self) -> &'static str {
        match self {
            Outcome::Done => "done",
            Outcome::Skipped(_) => "skipped",
            Outcome::Failed(_) => "failed",
            Outcome::NotTried => "not-tried",
        }
    }
}

#[derive(Clone, Copy)]
pub struct Safeguards<'s> {
    /// Makes the reads that can only prevent a deletion. A Bundle's own identity may not see far enough.
    pub auditor: &'s Api,
    pub budget: &'s Budget,
    /// How long an object may take to go.
    pub patience: Duration,
    /// The object that holds the desired state, as it was planned from.
    pub mandate: Option<(&'s Resource, &'s Object)>,
}

pub struct Executor<'e> {
    pub(super) api: &'e Api,
    pub(super) context: Context<'e>,
    pub(super) safeguards: Safeguards<'e>,
    discovery: &'e Discovery,
    /// Each object as our last write left it.
    latest: Mutex<HashMap<Key, Object>>,
    failed: AtomicBool,
}

impl<'e> Executor<'e> {
    pub fn new(
        api: &'e Api,
        context: Context<'e>,
        discovery: &'e Discovery,
        safeguards: Safeguards<'e>,
    ) -> Executor<'e> {
        Executor { api, context, safeguards, discovery, latest: Mutex::default(), failed: AtomicBool::new(false) }
    }

    /// One outcome for each step. `progress` hears of each as it ends.
    pub async fn run(&self, steps: &[Step], progress: &dyn Fn(&Step, &Outcome)) -> Vec<Outcome> {
        let mut outcomes = Vec::with_capacity(steps.len());
        for stage in steps.chunk_by(|a, b| a.stage == b.stage) {
            let is_collection = stage.iter().any(|step| matches!(step.write, Write::Delete { is_revision: true }));
            for batch in stage.chunks(if is_collection { DELETIONS_PER_LOOK } else { stage.len() }) {
                let vetoes = self.vetoes(batch).await;
                let chains: Vec<_> = batch
                    .chunk_by(|a, b| a.object.key() == b.object.key())
                    .map(|chain| self.chain(chain, &vetoes, progress))
                    .collect();
                outcomes.extend(stream::iter(chains).buffered(CONCURRENCY).concat().await);
            }
        }
        outcomes
    }

    /// The objects that were written, as the server returned them.
    pub fn into_written(self) -> Vec<Object> {
        self.latest.into_inner().unwrap_or_default().into_values().collect()
    }

    /// Why revisions of `batch` may not be deleted after all.
    async fn vetoes<'s>(&self, batch: &'s [Step]) -> HashMap<&'s Key, Outcome> {
        let mut by_kind: BTreeMap<_, Vec<&Object>> = BTreeMap::new();
        for step in batch.iter().filter(|step| {
            matches!(step.write, Write::Delete { is_revision: true }) && !self.failed.load(Ordering::SeqCst)
        }) {
            by_kind.entry(step.object.kind()).or_default().push(&step.object);
        }
        let mut vetoes = HashMap::new();
        for revisions in by_kind.into_values() {
            match guards::reasons_to_keep([self.safeguards.auditor, self.api], self.context, &revisions).await {
                Ok(kept) => vetoes.extend(kept.into_iter().map(|(key, reason)| (key, Outcome::Skipped(reason)))),
                Err(error) => {
                    vetoes.extend(revisions.iter().map(|revision| (revision.key(), Outcome::Failed(error.clone()))))
                }
            }
        }
        vetoes
    }

    /// The steps of one object, in turn.
    async fn chain(
        &self,
        steps: &[Step],
        vetoes: &HashMap<&Key, Outcome>,
        progress: &dyn Fn(&Step, &Outcome),
    ) -> Vec<Outcome> {
        let mut outcomes = Vec::new();
        for step in steps {
            let outcome = match vetoes.get(step.object.key()) {
                _ if self.failed.load(Ordering::SeqCst) => Outcome::NotTried,
                Some(veto) => veto.clone(),
                None => self.step(step).await.unwrap_or_else(|error| Outcome::Failed(without_secrets(error, step))),
            };
            self.failed.fetch_or(matches!(outcome, Outcome::Failed(_)), Ordering::SeqCst);
            progress(step, &outcome);
            outcomes.push(outcome);
        }
        outcomes
    }

    async fn step(&self, step: &Step) -> Result<Outcome, ApiError> {
        let (resource, key) = (self.resource_of(&step.object).await?, step.object.key());
        let url = resource.url(&key.namespace, &key.name);
        let written_before = self.latest.lock().ok().and_then(|latest| latest.get(key).cloned());
        let live = written_before.or_else(|| step.live.clone()).unwrap_or_else(|| step.object.clone());
        let reply = match &step.write {
            Write::Create => {
                if step.live.is_some() {
                    self.await_gone(&resource, &live, true).await?;
                }
                self.create(&resource, &step.object).await
            }
            Write::Apply(apply) => self.apply(url, &live, apply).await,
            Write::Recreate(recreate) => return self.recreate(&resource, &live, &step.object, recreate).await,
            Write::Repoint(changes) => self.repoint(url, &live, changes).await,
            Write::Mark(patch) => self.api.patch(url, Patch::Merge, &at_version(patch, &live), MARK_MANAGER).await,
            Write::Set { manager, fields, force } => {
                self.api.patch(url, Patch::Apply { force: *force }, &at_version(fields, &live), manager).await
            }
            Write::Status { manager, patch } => {
                self.api
                    .patch(
                        if resource.has_status { url + "/status" } else { url },
                        Patch::Merge,
                        &at_version(patch, &live),
                        manager,
                    )
                    .await
            }
            Write::Delete { is_revision } => {
                if !is_revision {
                    guards::protect_data([self.safeguards.auditor, self.api], self.context, &live, Deletion::Cascading)
                        .await?;
                }
                self.clear_deletion().await?;
                return self.api.delete(&resource, &live, "Background").await.map(|()| Outcome::Done);
            }
            Write::Run { most } => return self.start_job(&resource, &step.object, *most).await,
        };
        // An object that has gone since the plan is a reason to plan again.
        let is_gone = |error: &ApiError| error.is_not_found() && step.live.is_some();
        self.remember(reply.map_err(|error| if is_gone(&error) { ApiError::stale(error.message) } else { error })?);
        Ok(Outcome::Done)
    }

    pub(super) fn remember(&self, written: Object) {
        if let Ok(mut latest) = self.latest.lock() {
            latest.insert(written.key().clone(), written);
        }
    }

    /// Waits for a kind whose CRD was applied a moment ago.
    async fn resource_of(&self, object: &Object) -> Result<Resource, ApiError> {
        let deadline = Instant::now() + CRD_PATIENCE;
        let mut found = self.discovery.at(object.kind(), object.version()).cloned();
        loop {
            if let Some(resource) = found {
                return Ok(resource);
            } else if Instant::now() > deadline {
                return Err(ApiError::local(format!(
                    "the cluster does not serve `{}` {}",
                    object.api_version(),
                    object.kind().kind
                )));
            }
            tokio::time::sleep(POLL).await;
            found = Discovery::load(self.api, Some(&[object.kind().group.clone()].into()))
                .await?
                .at(object.kind(), object.version())
                .cloned();
        }
    }

    /// Creates by server-side apply, so that the fields are ours, and fails if the object is there.
    pub(super) async fn create(&self, resource: &Resource, manifest: &Object) -> Result<Object, ApiError> {
        // No object has this resourceVersion, and a create ignores it.
        let body = manifest.edited(|value| value.set_at(&["metadata", "resourceVersion"], "1"));
        let reply = self
            .api
            .patch(
                resource.url(manifest.namespace(), manifest.name()),
                Patch::Apply { force: false },
                body.value(),
                MANAGER,
            )
            .await;
        reply.map_err(|error| {
            if error.is_conflict() {
                ApiError::stale("another object has its name, and is left as it is")
            } else {
                error
            }
        })
    }

    pub(super) async fn apply(&self, url: String, live: &Object, apply: &Apply) -> Result<Object, ApiError> {
        let mut live = live.clone();
        if let Some(managed_fields) = &apply.takeover {
            live = self.set_managers(url.clone(), &live, managed_fields).await?;
        }
        if let Some(patch) = &apply.emptying {
            live = self.api.patch(url.clone(), Patch::Merge, &at_version(patch, &live), MANAGER).await?;
        }
        // Force is right only for the conflicts that the plan saw, so it needs the very object that the plan saw.
        let mut body = at_version(&apply.body, &live);
        if !apply.force {
            body.remove_at(&["metadata", "resourceVersion"]);
        }
        self.api.patch(url, Patch::Apply { force: apply.force }, &body, MANAGER).await
    }

    pub(super) async fn set_managers(
        &self,
        url: String,
        live: &Object,
        managed_fields: &Value,
    ) -> Result<Object, ApiError> {
        self.api
            .patch(
                url,
                Patch::Merge,
                &at_version(&value!({"metadata": {"managedFields": managed_fields}}), live),
                MANAGER,
            )
            .await
    }

    async fn repoint(&self, url: String, user: &Object, changes: &[Change]) -> Result<Object, ApiError> {
        let mut operations = vec![value!({"op": "test", "path": "/metadata/uid", "value": user.uid()})];
        for Change { path, old, new } in changes {
            operations.extend([
                value!({"op": "test", "path": path.to_pointer(), "value": old}),
                value!({"op": "replace", "path": path.to_pointer(), "value": new}),
            ]);
        }
        let reply = self.api.patch(url, Patch::Json, &operations.into(), MANAGER).await;
        // A failed `test` comes back as a bare 422, without the object's name that a validation error has.
        reply.map_err(|error| {
            if error.code == 422 && !error.message.contains(user.name()) {
                ApiError::stale("the reference has changed since the plan")
            } else {
                error
            }
        })
    }

    async fn start_job(&self, resource: &Resource, job: &Object, most: usize) -> Result<Outcome, ApiError> {
        let _turn = JOB_STARTS.lock().await;
        guards::limit_jobs(self.api, resource, job, most).await?;
        match self.api.create(resource, job.namespace(), job.value(), MANAGER).await {
            Err(error) if error.reason == "AlreadyExists" => Ok(Outcome::Skipped("the Job was started earlier".into())),
            reply => reply.map(|job| self.remember(job)).map(|()| Outcome::Done),
        }
    }

    /// The last step before any delete.
    pub(super) async fn clear_deletion(&self) -> Result<(), ApiError> {
        guards::confirm_mandate(self.safeguards).await?;
        self.safeguards.budget.spend()
    }

    /// The wait may be long. If it `yields`, it ends as soon as the desired state is another.
    pub(super) async fn await_gone(&self, resource: &Resource, object: &Object, yields: bool) -> Result<(), ApiError> {
        let deadline = Instant::now() + self.safeguards.patience;
        while let Some(still) = self.api.get(resource, object.key()).await?.filter(|still| still.uid() == object.uid())
        {
            if Instant::now() > deadline {
                let finalizers = crate::wording::listed(
                    still.value().items_at(&["metadata", "finalizers"]).iter().map(Value::to_message),
                    3,
                    "and",
                );
                let message = format!(
                    "the old object is still terminating, held by {finalizers}; once it is gone, the next run creates the new one"
                );
                return Err(ApiError { reason: ApiError::TERMINATING.into(), ..ApiError::local(message) });
            }
            tokio::time::sleep(POLL).await;
            if yields {
                guards::confirm_mandate(self.safeguards).await?;
            }
        }
        Ok(())
    }
}

/// `body` with the preconditions that the object is still exactly `live`.
pub(super) fn at_version(body: &Value, live: &Object) -> Value {
    let mut body = body.clone();
    for (field, value) in [("uid", live.uid()), ("resourceVersion", live.resource_version())] {
        value.into_iter().for_each(|value| body.set_at(&["metadata", field], value));
    }
    body
}

/// The server quotes the values that it refuses.
fn without_secrets(error: ApiError, step: &Step) -> ApiError {
    let is_hidden = |change: &Change| change.new.as_ref().and_then(Value::as_str) == Some(secret::HIDDEN);
    let is_set = matches!(step.write, Write::Set { .. } | Write::Status { .. });
    let message = match is_set && error.code != 0 && step.changes.iter().any(is_hidden) {
        true => format!("the server answered {}; its message is withheld, as it may quote a Secret", error.code),
        false => step
            .live
            .iter()
            .chain([&step.object])
            .fold(error.message, |message, object| secret::scrub(&message, object.value())),
    };
    ApiError { message, ..error }
}
