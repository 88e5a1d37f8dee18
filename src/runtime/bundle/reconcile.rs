//! One pass over one Bundle: `apply --prune`, as its ServiceAccount.

use std::collections::BTreeSet;
use std::time::Duration;

use super::memory::Memory;
use super::resource::{BundleSpec, DeletionPolicy, InventoryEntry, Phase};
use super::status::StatusWriter;
use crate::cluster::converge::{Convergence, Supervisor, converge};
use crate::cluster::gather::Reader;
use crate::cluster::{self, ApiError, Budget, Discovery, Outcome, Patch, Resource, Safeguards};
use crate::diagnostic::Severity;
use crate::eval::Finding;
use crate::object::{Key, Object, Text, Value, marks, value};
use crate::plan::ownership::MANAGER;
use crate::plan::{Action, Context, Options, Plan, Reach, Step, expiry};
use crate::report::printable;
use crate::runtime::engine::announce_step;
use crate::runtime::events::Recorder;
use crate::runtime::{Shared, delay_until};
use crate::schema::Catalog;
use crate::wording::counted;

const FINALIZER: &str = "kmolt.dev/delete-objects";
const LONGEST_BACKOFF: Duration = Duration::from_secs(30);
/// A denial can depend on objects that the Bundle does not watch.
const DENIAL_RECHECK: Duration = Duration::from_secs(15);

/// How long a deleted Bundle waits for the ReplicaSets and Pods of its pruned workloads to let go of its revisions.
const HOLDER_PATIENCE: jiff::SignedDuration = jiff::SignedDuration::from_mins(2);

#[derive(Default)]
pub struct Next {
    pub delay: Option<Duration>,
    /// As whom to watch, and each kind and namespace.
    pub watches: Option<(String, BTreeSet<(Resource, String)>)>,
}

/// Why a pass ended early.
enum Stop {
    Denied(String),
    Failed(ApiError),
}

impl From<ApiError> for Stop {
    fn from(error: ApiError) -> Stop {
        Stop::Failed(error)
    }
}

struct Pass<'p> {
    shared: &'p Shared,
    recorder: &'p Recorder,
    memory: &'p Memory,
    bundle: &'p Object,
    spec: BundleSpec,
    status: StatusWriter<'p>,
}

fn part<T: serde::de::DeserializeOwned>(bundle: &Object, field: &str) -> Option<T> {
    serde_json::from_str(&bundle.value().get(field)?.to_string()).ok()
}

pub async fn reconcile(shared: &Shared, recorder: &Recorder, key: &Key, memory: &mut Memory) -> Next {
    let mut next = Next::default();
    let result = match shared.api.get(&super::resource(), key).await {
        Ok(Some(bundle)) if !bundle.is_paused() => {
            let status = StatusWriter::new(&shared.api, &bundle, part(&bundle, "status").unwrap_or_default());
            match part(&bundle, "spec") {
                Some(spec) => Pass { shared, recorder, memory, bundle: &bundle, spec, status }.run(&mut next).await,
                None => Err(ApiError::local("its spec cannot be read; is the CRD this release's?")),
            }
        }
        other => other.map(drop),
    };
    memory.failures = if result.is_ok() { 0 } else { memory.failures + 1 };
    if let Err(error) = result {
        tracing::warn!(object = %key, "not deployed: {}", printable(&error.message));
        next.delay = Some(Duration::from_millis(250 << memory.failures.min(10)).min(LONGEST_BACKOFF));
    }
    next
}

impl Pass<'_> {
    async fn run(&self, next: &mut Next) -> Result<(), ApiError> {
        let deletes = self.spec.deletion_policy == DeletionPolicy::Delete;
        if !(self.bundle.is_terminating() && deletes) {
            self.keep_finalizer(deletes).await?;
        }
        if self.bundle.is_terminating() && !deletes {
            return Ok(());
        }
        match self.deploy(next).await {
            Ok(()) => Ok(()),
            Err(Stop::Denied(reason)) => {
                next.delay = Some(DENIAL_RECHECK);
                self.stall(Phase::Denied, &reason).await
            }
            // The status is the next pass's to write.
            Err(Stop::Failed(error)) if error.reason == ApiError::SUPERSEDED => {
                next.delay = Some(Duration::ZERO);
                Ok(())
            }
            // These end by themselves.
            Err(Stop::Failed(error))
                if error.is_conflict()
                    || [ApiError::TERMINATING, Budget::EXHAUSTED].contains(&error.reason.as_str()) =>
            {
                self.report(Phase::Deploying, &error.message).await.and(Err(error))
            }
            Err(Stop::Failed(error)) => self.stall(Phase::Failed, &error.message).await.and(Err(error)),
        }
    }

    async fn report(&self, phase: Phase, message: &str) -> Result<bool, ApiError> {
        if self.shared.settings.dry_run { Ok(false) } else { self.status.write(phase, message).await }
    }

    async fn stall(&self, phase: Phase, reason: &str) -> Result<(), ApiError> {
        if self.report(phase, reason).await? || self.shared.settings.dry_run {
            tracing::warn!(object = %self.bundle.key(), "{phase:?}: {}", printable(reason));
            self.recorder.warn(
                &Finding::new(
                    crate::eval::FindingOrigin::Bundle,
                    if phase == Phase::Denied { Severity::Deny } else { Severity::Error },
                    self.bundle,
                    reason,
                ),
                false,
            );
        }
        Ok(())
    }

    async fn keep_finalizer(&self, is_wanted: bool) -> Result<(), ApiError> {
        let finalizers = self.bundle.value().items_at(&["metadata", "finalizers"]);
        if finalizers.contains(&FINALIZER.into()) == is_wanted || self.shared.settings.dry_run {
            return Ok(());
        }
        // Our own status writes have moved the resourceVersion, so the list itself is the precondition.
        let wanted: Value = finalizers
            .iter()
            .filter(|name| name.as_str() != Some(FINALIZER))
            .cloned()
            .chain(is_wanted.then(|| FINALIZER.into()))
            .collect();
        let patch = value!([
            {"op": "test", "path": "/metadata/uid", "value": self.bundle.uid()},
            {"op": "test", "path": "/metadata/finalizers", "value": self.bundle.value().at(&["metadata", "finalizers"])},
            {"op": "add", "path": "/metadata/finalizers", "value": wanted},
        ]);
        self.shared
            .api
            .patch(super::resource().url(self.bundle.namespace(), self.bundle.name()), Patch::Json, &patch, MANAGER)
            .await
            .map(drop)
    }

    fn is_enabled(&self, key: &Key) -> bool {
        let namespace = if key.kind.is("", "Namespace") { &key.name } else { &key.namespace };
        namespace.is_empty() || self.shared.settings.bundles.iter().any(|enabled| enabled == namespace)
    }

    fn objects(&self) -> Result<Vec<Object>, Stop> {
        let check = |(index, value): (usize, &Value)| {
            let object = Object::new(value.clone(), None);
            match object.kind() {
                kind if kind.kind.is_empty() || object.api_version().is_empty() || object.has_generated_name() => {
                    Err(Stop::Denied(format!("`spec.objects[{index}]` needs `apiVersion`, `kind` and `metadata.name`")))
                }
                kind if kind.is("", "Secret") => {
                    Err(Stop::Denied(format!("`spec.objects[{index}]` is a Secret, which a Bundle may not hold")))
                }
                _ => Ok(object),
            }
        };
        self.spec.objects.iter().filter(|_| !self.bundle.is_terminating()).enumerate().map(check).collect()
    }

    /// The cluster's kinds and schemas, for those that the Bundle or the rules name.
    async fn survey(&self, objects: &[Object], inventory: &[Key]) -> Result<(Discovery, Catalog), ApiError> {
        let (setup, api) = (self.shared.setup(), &self.shared.api);
        let kinds: BTreeSet<_> =
            objects.iter().map(Object::kind).chain(inventory.iter().map(|key| &key.kind)).collect();
        let groups: BTreeSet<Text> = kinds
            .iter()
            .map(|kind| &kind.group)
            .chain(setup.patterns.iter().map(|pattern| &pattern.group))
            .cloned()
            .collect();
        let discovery = Discovery::load(api, Some(&groups)).await?;
        discovery.require_groups(|group| kinds.iter().any(|kind| kind.group == group))?;
        let mut catalog = setup.catalog.clone();
        let is_unknown = |kind: &_| {
            kinds.contains(kind)
                && (!setup.patterns.iter().any(|pattern| pattern.matches_kind(kind))
                    || setup.catalog.versions(kind).is_empty())
        };
        catalog.extend(cluster::schemas::load(api, &discovery, &setup.version, is_unknown).await?);
        catalog.add_crds(objects);
        Ok((discovery, catalog))
    }

    async fn deploy(&self, next: &mut Next) -> Result<(), Stop> {
        let (objects, setup) = (self.objects()?, self.shared.setup());
        // Whoever may write the status must not reach into other namespaces with it.
        let inventory: Vec<Key> =
            self.status.inventory().iter().map(InventoryEntry::key).filter(|key| self.is_enabled(key)).collect();
        let (discovery, catalog) = self.survey(&objects, &inventory).await?;
        let desired = crate::manifest::placed(objects, |object| catalog.place(object, self.bundle.namespace()))
            .map_err(|error| Stop::Denied(error.cause))?;
        if let Some(object) = desired.iter().find(|object| !self.is_enabled(object.key())) {
            return Err(Stop::Denied(format!("{} is outside the namespaces where Bundles are enabled", object.key())));
        } else if let Some(object) = desired.iter().find(|object| {
            discovery.at(object.kind(), object.version()).is_none()
                && catalog.of(object).is_none_or(|schema| !schema.custom)
        }) {
            return Err(ApiError::local(format!(
                "the cluster does not serve `{}` {}",
                object.api_version(),
                object.kind().kind
            ))
            .into());
        }
        let user = format!("system:serviceaccount:{}:{}", self.bundle.namespace(), self.spec.service_account_name);
        let api = self.shared.api.impersonating(user.clone());
        let places = desired
            .iter()
            .map(Object::key)
            .filter_map(|key| Some((discovery.stored(&key.kind, &catalog)?.clone(), key.namespace.to_string())));
        next.watches = Some((user, places.collect()));

        let options = Options {
            owner: Some(super::owner_of(self.bundle.key()).into()),
            prune: true,
            repairs_drift: true,
            reach: Reach::NoReactions,
            started_jobs: self.status.inventory().into_iter().filter_map(|entry| entry.started_with).collect(),
            ..self.shared.options.clone()
        };
        let context = Context { catalog: &catalog, ..setup.context(&options) };
        let reader = Reader { api: &api, discovery: &discovery, context, inventory: Some(&inventory) };
        let bundles = super::resource();
        let safeguards = Safeguards { mandate: Some((&bundles, self.bundle)), ..self.shared.safeguards() };
        let convergence = self.status.saving_starts(converge(reader, &desired, safeguards, self)).await?;
        next.delay = convergence.plan.wake.map(delay_until);
        self.conclude(&convergence).await
    }

    async fn conclude(&self, convergence: &Convergence) -> Result<(), Stop> {
        let plan = &convergence.plan;
        let describe = |finding: &Finding| {
            let help = finding.help.as_ref().map(|help| format!(" ({help})")).unwrap_or_default();
            format!("{}: {}: {}{help}", finding.object.key(), finding.origin, finding.message)
        };
        if plan.stopped {
            return Err(Stop::Denied(
                plan.findings
                    .iter()
                    .filter(|finding| finding.severity.fails())
                    .map(describe)
                    .collect::<Vec<_>>()
                    .join("; "),
            ));
        } else if let Some((step, error)) = convergence.failure() {
            return Err(error.clone().during(format!("cannot {} {}", step.action.name(), step.object.key())).into());
        } else if !convergence.is_approved {
            return Ok(());
        }
        let vetoed = convergence
            .steps
            .iter()
            .filter(|(step, outcome)| step.action == Action::Collect && !matches!(outcome, Outcome::Done))
            .map(|(step, _)| &step.object);
        let lingering = plan
            .holds
            .iter()
            .map(|hold| &hold.revision)
            .chain(plan.findings.iter().map(|finding| &finding.object))
            .chain(vetoed);
        let lingering =
            lingering.filter(|object| object.mark(marks::OWNER) == Some(&super::owner_of(self.bundle.key())));
        self.status.keep_only(plan.stored.iter().chain(lingering).map(Object::key));
        if self.bundle.is_terminating() {
            // Revisions that wait out their grace period are worth waiting for. What is held, or holds data, is left.
            let since = self
                .bundle
                .value()
                .str_at(&["metadata", "deletionTimestamp"])
                .and_then(|time| time.parse::<jiff::Timestamp>().ok());
            let holders_may_go = !plan.holds.is_empty()
                && since.is_some_and(|since| jiff::Timestamp::now().duration_since(since) < HOLDER_PATIENCE);
            if plan.wake.is_some() || holders_may_go {
                return Err(ApiError {
                    reason: ApiError::TERMINATING.into(),
                    ..ApiError::local("waiting to collect its revisions")
                }
                .into());
            }
            return Ok(self.keep_finalizer(false).await?);
        }
        let message = plan
            .findings
            .iter()
            .fold(format!("{} applied", counted(self.spec.objects.len(), "object")), |message, finding| {
                format!("{message}; {}", describe(finding))
            });
        Ok(self.report(Phase::Deployed, &message).await.map(drop)?)
    }
}

impl Supervisor for Pass<'_> {
    /// The status says `Deploying`, and the inventory has every object, before the first write.
    async fn approve(&self, plan: &Plan, _: &[String]) -> Result<bool, ApiError> {
        if self.shared.settings.dry_run {
            let preview: Vec<String> =
                plan.steps.iter().map(|step| format!("{} {}", step.action.name(), step.object.key())).collect();
            if self.memory.preview.replace(preview.concat()) != preview.concat() {
                preview
                    .iter()
                    .for_each(|step| tracing::info!(bundle = %self.bundle.key(), "dry run: would {}", printable(step)));
            }
            return Ok(false);
        }
        if plan.steps.iter().any(|step| matches!(step.action, Action::Patch | Action::Repoint)) {
            self.memory.count_repair(self.bundle)?;
        }
        plan.stored.iter().for_each(|object| self.status.include(object.key(), None));
        // A retry leaves `Failed` standing until it has succeeded, so that the phase does not flap.
        let failure = self.status.standing_failure();
        match (plan.steps.iter().find(|step| !matches!(step.action, Action::Mark | Action::Collect)), failure) {
            (None, _) => Ok(true),
            (Some(_), Some(failure)) => self.report(Phase::Failed, &failure).await.map(|_| true),
            (Some(step), None) => self
                .report(Phase::Deploying, &format!("{} {}", step.action.name(), step.object.key()))
                .await
                .map(|_| true),
        }
    }

    fn progress(&self, step: &Step, outcome: &Outcome) {
        announce_step(self.shared, self.recorder, step, outcome);
        if let (Outcome::Done, Action::Create | Action::Rotate | Action::Recreate) = (outcome, step.action) {
            self.settled(&[&step.object]);
        }
    }

    fn settled(&self, objects: &[&Object]) {
        for object in objects.iter().filter(|_| !self.shared.settings.dry_run) {
            self.status.include(object.key(), expiry::fingerprint(object));
        }
    }
}
