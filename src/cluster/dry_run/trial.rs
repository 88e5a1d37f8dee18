//! The dry run of each kind of step.

use futures::{StreamExt, stream};
use k8s_openapi::api::admissionregistration::v1::{ValidatingAdmissionPolicy, ValidatingAdmissionPolicyBinding};

use super::dependence::Changes;
use super::{node_ports, quota};
use crate::cluster::api::{Api, CONCURRENCY, Patch};
use crate::cluster::discovery::Discovery;
use crate::cluster::error::{Cause, ClusterError};
use crate::cluster::execute::without_secrets;
use crate::cluster::recreate::Recreation;
use crate::cluster::resource::Resource;
use crate::cluster::safeguards::Safeguards;
use crate::cluster::writer::Writer;
use crate::object::{GroupKind, Object, split_api_version};
use crate::plan::server::{CLAIM_MANAGER, MANAGER, MARK_MANAGER};
use crate::plan::{Context, Grounds, Step, Write};

const FAILED: &str = "it did not pass a dry run";

#[derive(Clone, Debug)]
pub enum Verdict {
    /// The server takes it, or its failure would leave nothing half done.
    Passed,

    /// The server cannot judge it before other steps are taken.
    Untried,
    Failed(ClusterError),
}

#[derive(Clone, Copy)]
pub struct DryRun<'d> {
    pub api: &'d Api,
    pub context: Context<'d>,
    pub discovery: &'d Discovery,
    pub safeguards: Safeguards<'d>,
}

impl DryRun<'_> {
    /// One verdict for each of `steps`, none of which has been taken.
    pub async fn run(&self, steps: &[Step]) -> Vec<Verdict> {
        self.run_again(steps, &vec![Verdict::Untried; steps.len()]).await
    }

    /// The same, asking only about the steps that an earlier run left untried.
    pub async fn run_again(&self, steps: &[Step], earlier: &[Verdict]) -> Vec<Verdict> {
        let changes = Changes::of(steps);
        let api = self.api.dry_run();
        let verdict = async |(step, earlier): (&Step, &Verdict)| match earlier {
            Verdict::Untried => self.verdict(&api, step, &changes).await,
            Verdict::Passed | Verdict::Failed(_) => earlier.clone(),
        };
        let trials: Vec<_> = steps.iter().zip(earlier).map(verdict).collect();
        let mut verdicts: Vec<Verdict> = stream::iter(trials).buffered(CONCURRENCY).collect().await;
        let exceeded = quota::exceeded_together(self.api, self.discovery, steps, &changes).await;
        for (position, error) in exceeded.into_iter().chain(node_ports::asked_for_twice(steps)) {
            if !matches!(verdicts[position], Verdict::Failed(_)) {
                verdicts[position] = Verdict::Failed(error.during(FAILED));
            }
        }
        verdicts
    }

    async fn verdict(&self, api: &Api, step: &Step, changes: &Changes<'_>) -> Verdict {
        if is_housekeeping(step) {
            return Verdict::Passed;
        }
        let Some(resource) = self.discovery.at(step.object.kind(), step.object.version()) else {
            return Verdict::Untried;
        };
        if changes.precede(step) {
            return Verdict::Untried;
        }
        let writer = Writer { api, resource, context: self.context, safeguards: self.safeguards };
        match self.try_step(writer, step).await {
            Ok(verdict) => verdict,
            // The real write meets the same, and has the plan made again.
            Err(error) if error.is_conflict() || (error.is_not_found() && step.live.is_some()) => Verdict::Untried,
            Err(error) if error.cause == Cause::NoDryRun || changes.may_cure(step, &error) => Verdict::Untried,
            Err(error) if self.has_new_params(step, &error, changes).await => Verdict::Untried,
            Err(error) => Verdict::Failed(without_secrets(error, step).during(FAILED)),
        }
    }

    /// Whether `error` is from an admission policy whose params the plan writes. Not everyone may read policies.
    async fn has_new_params(&self, step: &Step, error: &ClusterError, changes: &Changes<'_>) -> bool {
        let Some(name) = error.refusing_binding() else { return false };
        let read = async |resource: Resource, name: &str| {
            self.api.get(&resource, &resource.key("", name)).await.ok().flatten()
        };
        let Some(binding) = read(Resource::of::<ValidatingAdmissionPolicyBinding>(), name).await else { return false };
        let policy_name = binding.value().str_at(&["spec", "policyName"]).unwrap_or_default();
        let Some(policy) = read(Resource::of::<ValidatingAdmissionPolicy>(), policy_name).await else { return false };
        let param = |field| policy.value().str_at(&["spec", "paramKind", field]).unwrap_or_default();
        let kind = GroupKind::new(split_api_version(param("apiVersion")).0, param("kind"));
        binding.value().at(&["spec", "paramRef"]).is_some_and(|reference| changes.write_params(step, &kind, reference))
    }

    async fn try_step(&self, writer: Writer<'_>, step: &Step) -> Result<Verdict, ClusterError> {
        let Some(live) = &step.live else {
            if matches!(step.write, Write::Run { .. }) {
                return Ok(Verdict::Untried);
            }
            return writer.create(&step.object).await.map(|_| Verdict::Passed);
        };
        // The object is one that the plan creates.
        if live.uid().is_none() {
            return Ok(Verdict::Untried);
        }
        match &step.write {
            Write::Apply(apply) => match &apply.as_one_patch {
                Some(patch) => writer.patch(live, Patch::Merge, patch, MANAGER).await?,
                None => writer.apply(live, apply).await?,
            },
            Write::Repoint(changes) => writer.repoint(live, changes).await?,
            Write::Mark(patch) | Write::Checksums { patch, .. } => {
                writer.patch(live, Patch::Merge, patch, MARK_MANAGER).await?
            }
            Write::Resize(patch) => writer.patch(live, Patch::Merge, patch, CLAIM_MANAGER).await?,
            Write::Set { manager, fields, force } => {
                writer.patch(live, Patch::Apply { force: *force }, fields, manager).await?
            }
            Write::Status { manager, patch } => writer.patch_status(live, patch, manager).await?,
            Write::Recreate(write) => {
                let recreation = Recreation { writer, live, replacement: &step.object, write };
                if !recreation.is_change_real().await? {
                    return Ok(Verdict::Passed);
                }
                recreation.dry_run_replacement().await.map_err(|error| error.during("the replacement"))?;
                return self.try_deletion(writer, live).await;
            }
            Write::Delete(_) => return self.try_deletion(writer, live).await,
            // The first two wait for a terminating object to go.
            Write::Create | Write::Resume(_) | Write::Forget(_) | Write::Run { .. } => return Ok(Verdict::Untried),
        };
        Ok(Verdict::Passed)
    }

    /// An aggregated API might ignore the dry run and delete, so only Kubernetes' own kinds and CRDs' are asked.
    async fn try_deletion(&self, writer: Writer<'_>, live: &Object) -> Result<Verdict, ClusterError> {
        if !self.context.catalog.versions(live.kind()).iter().any(|schema| !schema.custom || schema.storage) {
            return Ok(Verdict::Untried);
        }
        writer.api.dry_run_delete(writer.resource, live).await.map(|()| Verdict::Passed)
    }
}

/// Old revisions and records can always go later, so nothing waits for them.
fn is_housekeeping(step: &Step) -> bool {
    matches!(step.write, Write::Forget(_) | Write::Delete(Grounds::Collection | Grounds::Bookkeeping))
}
