//! Reads one Bundle, deploys it, and says when to look again.

use std::time::Duration;

use k8s_openapi::api::core::v1::Namespace;

use super::contents::Stop;
use super::finalizer::{add_finalizer, remove_finalizer};
use super::memory::Memory;
use super::pass::{Next, Pass};
use super::resource::{BundleSpec, BundleStatus, DeletionPolicy, Phase, resource};
use super::status::StatusWriter;
use crate::cluster::{Cause, ClusterError, Resource, decode};
use crate::diagnostic::Severity;
use crate::eval::{Finding, FindingOrigin};
use crate::object::{Key, Object, Value};
use crate::report::printable;
use crate::runtime::events::{Onset, Recorder};
use crate::runtime::shared::Shared;

const LONGEST_BACKOFF: Duration = Duration::from_secs(30);
/// A denial can depend on objects that the Bundle does not watch.
const DENIAL_RECHECK: Duration = Duration::from_secs(15);

pub async fn reconcile(shared: &Shared, recorder: &Recorder, key: &Key, memory: &mut Memory) -> Next {
    let mut next = Next::default();
    match try_reconcile(shared, recorder, key, memory, &mut next).await {
        Ok(()) => memory.failures = 0,
        Err(error) => {
            tracing::warn!(object = %key, "not deployed: {}", printable(&error.message));
            memory.failures += 1;
            next.delay = Some(Duration::from_millis(250 << memory.failures.min(10)).min(LONGEST_BACKOFF));
        }
    }
    next
}

fn spec_of(bundle: &Object) -> Result<BundleSpec, ClusterError> {
    decode(bundle.value().get("spec").unwrap_or(&Value::Null))
        .map_err(|_| ClusterError::other("its spec cannot be read; is the CRD this release's?"))
}

/// A status that cannot be read is written anew.
fn status_of(bundle: &Object) -> BundleStatus {
    bundle.value().get("status").and_then(|status| decode(status).ok()).unwrap_or_default()
}

async fn try_reconcile(
    shared: &Shared,
    recorder: &Recorder,
    key: &Key,
    memory: &Memory,
    next: &mut Next,
) -> Result<(), ClusterError> {
    let Some(bundle) = shared.api.get(&resource(), key).await? else { return Ok(()) };
    if !bundle.is_terminating() || !is_namespace_terminating(shared, &bundle).await? {
        return deploy(shared, recorder, &bundle, memory, next).await;
    }
    // Its ServiceAccount and roles go with the namespace, so a pass that fails now would fail for ever.
    if let Err(error) = deploy(shared, recorder, &bundle, memory, next).await {
        tracing::warn!(object = %key, "its namespace is being deleted, so what it has elsewhere may be left: {}", printable(&error.message));
    }
    match shared.api.get(&resource(), key).await? {
        Some(still_there) => remove_finalizer(shared, &still_there).await,
        None => Ok(()),
    }
}

async fn is_namespace_terminating(shared: &Shared, bundle: &Object) -> Result<bool, ClusterError> {
    let namespaces = Resource::of::<Namespace>();
    match shared.api.get(&namespaces, &namespaces.key("", bundle.namespace())).await {
        Err(error) if error.is_forbidden() => {
            tracing::warn!(object = %bundle.key(), "cannot tell whether its namespace is being deleted: {}", printable(&error.message));
            Ok(false)
        }
        reply => Ok(reply?.is_none_or(|namespace| namespace.is_terminating())),
    }
}

async fn deploy(
    shared: &Shared,
    recorder: &Recorder,
    bundle: &Object,
    memory: &Memory,
    next: &mut Next,
) -> Result<(), ClusterError> {
    if bundle.is_paused() {
        // Its namespace may yet be deleted, which nothing watches.
        if bundle.is_terminating() {
            next.delay = Some(DENIAL_RECHECK);
        }
        return Ok(());
    }
    let spec = spec_of(bundle)?;
    match (spec.deletion_policy, bundle.is_terminating()) {
        (DeletionPolicy::Orphan, true) => return remove_finalizer(shared, bundle).await,
        (DeletionPolicy::Orphan, false) => remove_finalizer(shared, bundle).await?,
        (DeletionPolicy::Delete, false) => add_finalizer(shared, bundle).await?,
        (DeletionPolicy::Delete, true) => {}
    }
    let status = StatusWriter::new(shared, bundle, status_of(bundle));
    let pass = Pass { shared, recorder, memory, bundle, spec, status };
    match pass.deploy(next).await {
        Ok(()) => Ok(()),
        Err(Stop::Denied(reason)) => {
            next.delay = Some(DENIAL_RECHECK);
            stall(&pass, Phase::Denied, &reason).await
        }
        // The status is the next pass's to write.
        Err(Stop::Failed(error)) if error.cause == Cause::Superseded => {
            next.delay = Some(Duration::ZERO);
            Ok(())
        }
        Err(Stop::Failed(error)) => {
            let ends_by_itself =
                error.is_conflict() || matches!(error.cause, Cause::Terminating | Cause::DeletionBudget);
            if ends_by_itself {
                pass.status.write(Phase::Deploying, &error.message).await?;
            } else {
                stall(&pass, Phase::Failed, &error.message).await?;
            }
            Err(error)
        }
    }
}

/// Writes the status and, if that is news, announces it.
async fn stall(pass: &Pass<'_>, phase: Phase, reason: &str) -> Result<(), ClusterError> {
    let is_news = pass.status.write(phase, reason).await?;
    if is_news || pass.shared.settings.dry_run {
        tracing::warn!(object = %pass.bundle.key(), "{phase:?}: {}", printable(reason));
        let severity = if phase == Phase::Denied { Severity::Deny } else { Severity::Error };
        pass.recorder.warn(&Finding::new(FindingOrigin::Bundle, severity, pass.bundle, reason), Onset::Unknown);
    }
    Ok(())
}
