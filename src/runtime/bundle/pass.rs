//! One pass over one Bundle: `apply --prune`, as its ServiceAccount.

use std::collections::BTreeSet;
use std::time::Duration;

use jiff::SignedDuration;

use super::contents::{Contents, Stop};
use super::drift::WatchTarget;
use super::finalizer::remove_finalizer;
use super::memory::Memory;
use super::resource::{BundleSpec, Phase, owner_of, resource};
use super::status::StatusWriter;
use super::supervisor::BundleSupervisor;
use crate::cluster::converge::{Convergence, converge};
use crate::cluster::{Cause, ClusterError, DesiredState, Outcome, Reader, Safeguards};
use crate::eval::Finding;
use crate::object::{Object, marks};
use crate::plan::{Action, Conflicts, Context, Mode, Options, Pruning};
use crate::report::printable;
use crate::runtime::events::Recorder;
use crate::runtime::shared::{Shared, delay_after_holds};
use crate::wording::counted;

/// How long a deleted Bundle waits for the ReplicaSets and Pods of its pruned workloads to let go of its revisions.
const HOLDER_TIMEOUT: SignedDuration = SignedDuration::from_mins(2);

/// What follows a pass, however that ended.
#[derive(Default)]
pub struct Next {
    pub delay: Option<Duration>,
    /// `None` leaves the watches as they are.
    pub watches: Option<BTreeSet<WatchTarget>>,
}

pub struct Pass<'p> {
    pub shared: &'p Shared,
    pub recorder: &'p Recorder,
    pub memory: &'p Memory,
    pub bundle: &'p Object,
    pub spec: BundleSpec,
    pub status: StatusWriter<'p>,
}

impl Pass<'_> {
    pub async fn deploy(&self, next: &mut Next) -> Result<(), Stop> {
        let Pass { shared, recorder, memory, bundle, .. } = *self;
        let contents = Contents::read(shared, bundle, &self.spec, self.status.inventory_keys()).await?;
        let user = format!("system:serviceaccount:{}:{}", bundle.namespace(), self.spec.service_account_name);
        next.watches = Some(watch_targets(&contents, &user));

        let setup = shared.setup();
        let options = Options {
            owner: Some(owner_of(bundle.key()).into()),
            pruning: Pruning::Everywhere,
            conflicts: Conflicts::TakeFields,
            started_jobs: self.status.started_jobs(),
            ..shared.options(Mode::Bundle)
        };
        let reader = Reader {
            api: &shared.api.impersonating(user),
            discovery: &contents.discovery,
            context: Context { catalog: &contents.catalog, ..setup.context(&options) },
            inventory: Some(&contents.inventory),
        };
        let desired_state = DesiredState { resource: &resource(), object: bundle };
        let safeguards = Safeguards { desired_state: Some(desired_state), ..shared.safeguards() };
        let supervisor = BundleSupervisor { shared, recorder, memory, bundle, status: &self.status };
        let convergence =
            self.status.saving_starts(converge(reader, &contents.desired, safeguards, &supervisor)).await?;
        next.delay = convergence.plan.wake.map(|time| shared.delay_until(time));
        // Nothing watches what holds an object, so the Bundle has to look again.
        if is_held(&convergence) {
            let delay = delay_after_holds(memory.holds.replace(memory.holds.get() + 1) + 1);
            next.delay = Some(next.delay.map_or(delay, |wake| wake.min(delay)));
        } else {
            memory.holds.set(0);
        }
        self.conclude(&contents, &convergence).await
    }

    async fn conclude(&self, contents: &Contents, convergence: &Convergence) -> Result<(), Stop> {
        let plan = &convergence.plan;
        if plan.stopped {
            let denials: Vec<String> =
                plan.findings.iter().filter(|finding| finding.severity.fails()).map(describe).collect();
            return Err(Stop::Denied(denials.join("; ")));
        }
        if let Some((step, error)) = convergence.failure() {
            return Err(error.clone().during(format!("cannot {} {}", step.action.name(), step.object.key())).into());
        }
        if !convergence.is_approved {
            return Ok(());
        }
        contents.require_all_groups()?;
        if let Some(left_out) = plan.findings.iter().find(|finding| plan.is_partial && finding.severity.fails()) {
            return Err(ClusterError::other(describe(left_out)).into());
        }
        self.status.keep_only(plan.stored.iter().chain(self.lingering(convergence)).map(Object::key));
        if self.bundle.is_terminating() {
            return Ok(self.finish_deletion(convergence).await?);
        }
        let mut parts = vec![format!("{} applied", counted(self.spec.objects.len(), "object"))];
        parts.extend(plan.findings.iter().map(describe));
        parts.extend(convergence.steps.iter().filter_map(|(step, outcome)| Some(describe(&outcome.warning(step)?))));
        self.status.write(Phase::Deployed, &parts.join("; ")).await?;
        Ok(())
    }

    /// The Bundle's objects that were not deleted yet, and so stay in its inventory.
    fn lingering<'c>(&self, convergence: &'c Convergence) -> Vec<&'c Object> {
        let plan = &convergence.plan;
        let mut objects: Vec<&Object> = plan.holds.iter().map(|hold| &hold.revision).collect();
        objects.extend(plan.findings.iter().map(|finding| &finding.object));
        for (step, outcome) in &convergence.steps {
            if matches!(step.action, Action::Collect | Action::Prune) && !matches!(outcome, Outcome::Done) {
                objects.push(&step.object);
            }
        }
        let owner = owner_of(self.bundle.key());
        objects.retain(|object| object.mark(marks::OWNER) == Some(&owner));
        objects
    }

    /// Revisions that wait out their grace period are worth waiting for. What stays held, or holds data, is left.
    async fn finish_deletion(&self, convergence: &Convergence) -> Result<(), ClusterError> {
        let plan = &convergence.plan;
        let deleted_at =
            self.bundle.value().str_at(&["metadata", "deletionTimestamp"]).and_then(|time| time.parse().ok());
        let is_recent =
            deleted_at.is_some_and(|time| self.shared.api.clock().now().duration_since(time) < HOLDER_TIMEOUT);
        if plan.wake.is_some() || (is_recent && (!plan.holds.is_empty() || is_held(convergence))) {
            return Err(ClusterError::new(
                Cause::Terminating,
                "waiting to collect its revisions, or for users to let go",
            ));
        }
        for finding in &plan.findings {
            tracing::warn!(bundle = %self.bundle.key(), "left behind: {}", printable(&describe(finding)));
        }
        remove_finalizer(self.shared, self.bundle).await
    }
}

/// Whether something that may pass has kept an object from being deleted.
fn is_held(convergence: &Convergence) -> bool {
    convergence.plan.awaits_release || convergence.steps.iter().any(|(_, outcome)| matches!(outcome, Outcome::Held(_)))
}

fn watch_targets(contents: &Contents, user: &str) -> BTreeSet<WatchTarget> {
    let target = |object: &Object| {
        let resource = contents.discovery.stored(object.kind(), &contents.catalog)?.clone();
        Some(WatchTarget { user: user.into(), resource, namespace: object.namespace().into() })
    };
    contents.desired.iter().filter_map(target).collect()
}

fn describe(finding: &Finding) -> String {
    let described = format!("{}: {}: {}", finding.object.key(), finding.origin, finding.message);
    match &finding.help {
        Some(help) => format!("{described} ({help})"),
        None => described,
    }
}
