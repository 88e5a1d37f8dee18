//! Whether an object has done what its spec asks, by its project's facts or the conventions that kstatus reads.

use std::ops::ControlFlow;
use std::time::{Duration, Instant};

use futures::future::{try_join, try_join_all};
use futures::{StreamExt, TryStreamExt, stream};

use super::api::{Api, CONCURRENCY};
use super::discovery::Discovery;
use super::error::ClusterError;
use super::resource::{Listing, Resource};
use super::watch::{WatchEvent, watch};
use crate::eval::{Inputs, Scope};
use crate::ir::{Expr, RuleSet};
use crate::object::{Key, Object, Value};
use crate::plan::expiry::expires;
use crate::schema::Catalog;

const POLL: Duration = Duration::from_millis(500);

#[derive(Debug, PartialEq)]
pub enum Readiness {
    Ready,
    Waiting(String),
    Failed(String),
}

pub fn readiness(rules: &RuleSet, object: &Object) -> Readiness {
    let holds = |condition: &Expr| Scope::new(&[], Inputs::of(object.value())).test(condition).unwrap_or(false);
    let has_failed = rules.facts_of(object).filter_map(|facts| facts.failed.as_ref()).any(holds);
    let is_ready = rules.facts_of(object).filter_map(|facts| facts.ready.as_ref()).last().map(holds);
    match (is_ready, by_convention(object)) {
        _ if has_failed && !lags_behind(object) => Readiness::Failed(own_words(object)),
        (Some(true), _) => Readiness::Ready,
        (Some(false), Readiness::Ready) => Readiness::Waiting(own_words(object)),
        (_, conventional) => conventional,
    }
}

/// What the status says of why the object is not ready.
fn own_words(object: &Object) -> String {
    let conditions = object.value().items_at(&["status", "conditions"]);
    let unmet = conditions.iter().filter(|entry| entry.str_at(&["status"]) == Some("False"));
    let messages = [object.value().str_at(&["status", "message"])]
        .into_iter()
        .chain(unmet.map(|entry| entry.str_at(&["message"])));
    match messages.flatten().find(|message| !message.is_empty()) {
        Some(message) => message.to_owned(),
        None if !phase(object).is_empty() => format!("its phase is `{}`", phase(object)),
        None => "its status does not say that it is ready".into(),
    }
}

fn lags_behind(object: &Object) -> bool {
    let is_workload = object.kind().group == "apps" && object.kind().kind != "ControllerRevision";
    let observed = number(object, &["status", "observedGeneration"]).or(is_workload.then_some(0));
    observed.is_some() && observed < object.generation()
}

fn by_convention(object: &Object) -> Readiness {
    if lags_behind(object) {
        return Readiness::Waiting("its controller has not seen the change yet".into());
    }
    if let Some(reason) = failure(object) {
        return Readiness::Failed(reason);
    }
    reason_to_wait(object).map_or(Readiness::Ready, Readiness::Waiting)
}

fn number(object: &Object, field: &[&str]) -> Option<i64> {
    object.value().at(field).and_then(Value::as_int)
}

fn phase(object: &Object) -> &str {
    object.value().str_at(&["status", "phase"]).unwrap_or_default()
}

/// What the condition says, if it has this status.
fn condition(object: &Object, name: &str, status: &str) -> Option<String> {
    let entry = object.condition(name, status)?;
    Some(entry.str_at(&["message"]).or(entry.str_at(&["reason"])).unwrap_or(name).to_owned())
}

/// The first of the counts in `status` that is not `wanted`.
fn lagging_count(object: &Object, wanted: &[&str], counts: &[&str]) -> Option<String> {
    let wanted = number(object, wanted).unwrap_or(0);
    counts.iter().find_map(|field| {
        let count = number(object, &["status", field]).unwrap_or(0);
        (count != wanted).then(|| format!("`status.{field}` is {count} of {wanted}"))
    })
}

fn failure(object: &Object) -> Option<String> {
    match (object.kind().group.as_str(), object.kind().kind.as_str()) {
        ("apps", "Deployment") => condition(object, "Progressing", "False"),
        ("apps", "StatefulSet" | "ReplicaSet" | "DaemonSet") | ("", "PersistentVolumeClaim") => None,
        ("batch", "Job") => condition(object, "Failed", "True"),
        ("", "Pod") => (phase(object) == "Failed").then(|| "it failed".into()),
        ("apiextensions.k8s.io", _) => condition(object, "NamesAccepted", "False"),
        _ => condition(object, "Stalled", "True"),
    }
}

fn reason_to_wait(object: &Object) -> Option<String> {
    const REPLICAS: &[&str] = &["spec", "replicas"];
    let is = |name| object.condition(name, "True").is_some();
    let unless = |is_ready: bool, reason: &str| (!is_ready).then(|| reason.to_owned());
    match (object.kind().group.as_str(), object.kind().kind.as_str()) {
        ("apps", "Deployment") => {
            lagging_count(object, REPLICAS, &["updatedReplicas", "availableReplicas", "replicas"])
        }
        ("apps", "StatefulSet") if updates_every_pod(object) => {
            lagging_count(object, REPLICAS, &["updatedReplicas", "readyReplicas"])
        }
        ("apps", "StatefulSet" | "ReplicaSet") => lagging_count(object, REPLICAS, &["readyReplicas"]),
        ("apps", "DaemonSet") => {
            lagging_count(object, &["status", "desiredNumberScheduled"], &["updatedNumberScheduled", "numberAvailable"])
        }
        ("batch", "Job") => {
            unless(is("Complete") || object.value().is_true_at(&["spec", "suspend"]), "it has not completed")
        }
        ("", "Pod") => unless(phase(object) == "Succeeded" || is("Ready"), "it is not ready"),
        ("", "PersistentVolumeClaim") => unless(phase(object) == "Bound", "it is not bound"),
        ("apiextensions.k8s.io", _) => unless(is("Established"), "it is not established"),
        _ => condition(object, "Reconciling", "True")
            .or_else(|| condition(object, "Ready", "False"))
            .or_else(|| condition(object, "Ready", "Unknown")),
    }
}

fn updates_every_pod(stateful_set: &Object) -> bool {
    let partition = number(stateful_set, &["spec", "updateStrategy", "rollingUpdate", "partition"]).unwrap_or(0);
    stateful_set.value().str_at(&["spec", "updateStrategy", "type"]) == Some("RollingUpdate") && partition <= 0
}

/// What it means that the wait for `key` ended in this state.
fn verdict(key: &Key, readiness: Readiness) -> Result<(), ClusterError> {
    match readiness {
        Readiness::Ready => Ok(()),
        Readiness::Failed(reason) => Err(ClusterError::other(format!("{key} failed: {reason}"))),
        Readiness::Waiting(reason) => Err(ClusterError::other(format!("timed out waiting for {key}: {reason}"))),
    }
}

/// Waits until every object is ready. The error names one that failed, or that time ran out on.
pub async fn await_ready(
    api: &Api,
    rules: &RuleSet,
    catalog: &Catalog,
    objects: &[Object],
    timeout: Duration,
) -> Result<(), ClusterError> {
    let deadline = Instant::now() + timeout;
    let discovery = Discovery::of_groups(api, objects.iter().map(|object| &object.kind().group)).await?;
    let (expiring, lasting): (Vec<_>, Vec<_>) = objects
        .iter()
        .filter_map(|object| {
            Some((object, discovery.stored(object.kind(), catalog).filter(|resource| resource.has_status)?))
        })
        .partition(|(object, _)| expires(object));
    let jobs = expiring.into_iter().map(|(job, resource)| follow(api, resource, job.key(), deadline));
    try_join(try_join_all(jobs), poll(api, rules, lasting, deadline)).await.map(drop)
}

async fn poll(
    api: &Api,
    rules: &RuleSet,
    mut pending: Vec<(&Object, &Resource)>,
    deadline: Instant,
) -> Result<(), ClusterError> {
    loop {
        let reads: Vec<_> = pending.iter().map(|(object, resource)| api.get(resource, object.key())).collect();
        let objects: Vec<Option<Object>> = stream::iter(reads).buffered(CONCURRENCY).try_collect().await?;
        let mut waiting = Vec::new();
        for (entry, object) in pending.into_iter().zip(objects) {
            let state = object
                .as_ref()
                .map_or(Readiness::Waiting("it does not exist".into()), |object| readiness(rules, object));
            match state {
                Readiness::Waiting(_) if Instant::now() < deadline => waiting.push(entry),
                state => verdict(entry.0.key(), state)?,
            }
        }
        if waiting.is_empty() {
            return Ok(());
        }
        pending = waiting;
        tokio::time::sleep(POLL).await;
    }
}

/// A Job with a TTL can end and go between two reads, so it is watched.
async fn follow(api: &Api, resource: &Resource, key: &Key, deadline: Instant) -> Result<(), ClusterError> {
    let listing = Listing { name: Some(key.name.to_string()), ..Listing::within(Some(&key.namespace)) };
    let gone = || Readiness::Failed("it was removed before its end was seen".into());
    let mut state = Readiness::Waiting("it has not completed".into());
    let sink = |event| {
        state = match event {
            WatchEvent::Listed(jobs) => jobs.first().map_or_else(gone, by_convention),
            WatchEvent::Changed(job) => by_convention(&job),
            WatchEvent::Removed(_) => gone(),
            WatchEvent::Failed(error) if error.is_forbidden() => Readiness::Failed(error.message),
            WatchEvent::Failed(error) => Readiness::Waiting(error.message),
        };
        if matches!(state, Readiness::Waiting(_)) { ControlFlow::Continue(()) } else { ControlFlow::Break(()) }
    };
    let _ =
        tokio::time::timeout_at(deadline.into(), watch(api.clone(), resource.clone(), listing, |job| job, sink)).await;
    verdict(key, state)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::compile::projects::ProjectSet;
    use crate::compile::{NoImports, compile};
    use crate::project::read_manifests;
    use crate::schema::KubernetesVersion;

    #[test]
    fn the_projects_objects_are_as_ready_as_their_annotation_expects() {
        let catalog = Catalog::new(KubernetesVersion::NEWEST);
        let rules = compile(&[], &NoImports, &catalog, &[], ProjectSet::all()).checked().unwrap().rules;
        let folder = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/fixtures/readiness");
        let objects = read_manifests(&[folder.into()]).unwrap().objects;
        let mut wrong = Vec::new();
        for object in &objects {
            let found = readiness(&rules, object);
            let word = match found {
                Readiness::Ready => "ready",
                Readiness::Waiting(_) => "waiting",
                Readiness::Failed(_) => "failed",
            };
            if object.annotation("expect") != Some(word) {
                wrong.push(format!("{}: {found:?}", object.locate(&Default::default()).unwrap()));
            }
        }
        assert!(objects.len() > 100 && wrong.is_empty(), "{wrong:#?}");
    }
}
