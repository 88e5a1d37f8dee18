//! The writes that steps are made of, each with the preconditions that make it safe to repeat.

use std::time::Duration;

use tokio::time::Instant;

use super::api::{Api, Patch};
use super::error::{Cause, ClusterError};
use super::evidence::Audit;
use super::json_patch;
use super::records::Records;
use super::resource::{Listing, Resource};
use super::safeguards::Safeguards;
use crate::object::diff::Change;
use crate::object::{Object, Path, Value, marks, value};
use crate::plan::server::{MANAGER, managed_fields, owners_of};
use crate::plan::{Apply, Context, is_finished};
use crate::wording::listed;

pub(super) const POLL: Duration = Duration::from_millis(200);

/// Counting the running Jobs and starting one must not interleave.
static JOB_STARTS: tokio::sync::Mutex<()> = tokio::sync::Mutex::const_new(());

/// Controllers write to a new object at once, so a write at its resourceVersion may take several tries.
const HAND_BACK_ATTEMPTS: usize = 5;

/// Writes to the objects of one kind.
#[derive(Clone, Copy)]
pub struct Writer<'w> {
    pub api: &'w Api,
    pub resource: &'w Resource,
    pub context: Context<'w>,
    pub safeguards: Safeguards<'w>,
}

impl<'w> Writer<'w> {
    pub fn audit(&self) -> Audit<'w> {
        Audit { auditor: self.safeguards.auditor, actor: self.api, context: self.context }
    }

    pub fn records(&self) -> Records<'w> {
        Records { auditor: self.safeguards.auditor, actor: self.api, context: self.context }
    }

    /// Creates by server-side apply, so that the fields are ours, and fails if the object is there.
    pub async fn create(&self, manifest: &Object) -> Result<Object, ClusterError> {
        // No object has this resourceVersion, and a create ignores it.
        let body = manifest.edited(|value| value.set_at(&["metadata", "resourceVersion"], "1"));
        match self.api.patch(self.resource.url_of(manifest), Patch::Apply { force: false }, body.value(), MANAGER).await
        {
            Err(error) if error.is_conflict() => {
                Err(ClusterError::conflict("another object has its name, and is left as it is"))
            }
            reply => reply,
        }
    }

    /// Gives what `created` has inherited back to the managers that wrote it. Until then its annotation says whose it is.
    pub async fn hand_back(&self, mut created: Object) -> Result<Object, ClusterError> {
        for _ in 0..HAND_BACK_ATTEMPTS {
            if created.mark(marks::INHERITED).is_none() {
                break;
            }
            let mut patch = value!({"metadata": {"managedFields": managed_fields(&owners_of(&created))}});
            patch.set_at(&marks::place(marks::INHERITED), Value::Null);
            match self.patch(&created, Patch::Merge, &patch, MANAGER).await {
                Err(error) if error.is_conflict() => {
                    created = self.api.get(self.resource, created.key()).await?.unwrap_or(created)
                }
                reply => return reply,
            }
        }
        Ok(created)
    }

    /// Patches `live`, and fails if it has changed since it was read.
    pub async fn patch(
        &self,
        live: &Object,
        patch: Patch,
        body: &Value,
        manager: &str,
    ) -> Result<Object, ClusterError> {
        self.api.patch(self.resource.url_of(live), patch, &at_version(body, live), manager).await
    }

    pub async fn patch_status(&self, live: &Object, patch: &Value, manager: &str) -> Result<Object, ClusterError> {
        let subresource = if self.resource.has_status { "/status" } else { "" };
        self.api.patch(self.resource.url_of(live) + subresource, Patch::Merge, &at_version(patch, live), manager).await
    }

    async fn set_managers(&self, live: &Object, managed_fields: &Value) -> Result<Object, ClusterError> {
        self.patch(live, Patch::Merge, &value!({"metadata": {"managedFields": managed_fields}}), MANAGER).await
    }

    pub async fn apply(&self, live: &Object, apply: &Apply) -> Result<Object, ClusterError> {
        let mut live = live.clone();
        if let Some(managed_fields) = &apply.takeover {
            live = self.set_managers(&live, managed_fields).await?;
        }
        if let Some(patch) = &apply.emptying {
            live = self.patch(&live, Patch::Merge, patch, MANAGER).await?;
        }
        // Force is right only for the conflicts that the plan saw, so it needs the very object that the plan saw.
        let mut body = at_version(&apply.body, &live);
        if !apply.force {
            body.remove_at(&["metadata", "resourceVersion"]);
        }
        self.api.patch(self.resource.url_of(&live), Patch::Apply { force: apply.force }, &body, MANAGER).await
    }

    pub async fn repoint(&self, user: &Object, changes: &[Change]) -> Result<Object, ClusterError> {
        let mut operations = vec![json_patch::test(&Path::of(&["metadata", "uid"]), user.uid())];
        for Change { path, old, new } in changes {
            operations.extend([json_patch::test(path, old), json_patch::replace(path, new)]);
        }
        match self.api.patch(self.resource.url_of(user), Patch::Json, &value!(operations), MANAGER).await {
            Err(error) if error.cause == Cause::PatchRejected => {
                Err(ClusterError::conflict("the reference has changed since the plan"))
            }
            reply => reply,
        }
    }

    /// Creates `job`, unless `most` of its rule's are running. `None` if it was there already.
    pub async fn start_job(&self, job: &Object, most: usize) -> Result<Option<Object>, ClusterError> {
        let _turn = JOB_STARTS.lock().await;
        let labels = format!("{}={}", marks::RULE, job.mark(marks::RULE).unwrap_or_default());
        let jobs = self.api.list(self.resource, &Listing { labels, ..Listing::within(Some(job.namespace())) }).await?;
        if jobs.iter().filter(|other| !is_finished(other) && other.key() != job.key()).count() >= most {
            return Err(ClusterError::conflict("as many Jobs as the rule allows are running"));
        }
        match self.api.create(self.resource, job.namespace(), job.value(), MANAGER).await {
            Err(error) if error.cause == Cause::AlreadyExists => Ok(None),
            reply => reply.map(Some),
        }
    }

    pub async fn await_gone(&self, object: &Object) -> Result<(), ClusterError> {
        let deadline = Instant::now() + self.safeguards.timeout;
        while let Some(still) = self.api.get(self.resource, object.key()).await?
            && still.uid() == object.uid()
        {
            if Instant::now() > deadline {
                return Err(still_terminating(&still));
            }
            tokio::time::sleep(POLL).await;
            self.safeguards.confirm_desired_state().await?;
        }
        Ok(())
    }
}

fn still_terminating(object: &Object) -> ClusterError {
    let finalizers =
        listed(object.value().items_at(&["metadata", "finalizers"]).iter().map(Value::to_message), 3, "and");
    let message = format!(
        "the old object is still terminating, held by {finalizers}; once it is gone, the next run creates the new one"
    );
    ClusterError::new(Cause::Terminating, message)
}

/// `body` with the preconditions that the object is still exactly `live`.
fn at_version(body: &Value, live: &Object) -> Value {
    let mut body = body.clone();
    if let Some(uid) = live.uid() {
        body.set_at(&["metadata", "uid"], uid);
    }
    if let Some(version) = live.resource_version() {
        body.set_at(&["metadata", "resourceVersion"], version);
    }
    body
}
