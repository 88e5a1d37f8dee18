//! Whether an object has done what its spec asks, by the conventions that kstatus reads.

use std::time::{Duration, Instant};

use futures::future::{try_join, try_join_all};
use futures::{StreamExt, TryStreamExt, stream};

use super::watch::{Sighting, watch};
use super::{Api, ApiError, CONCURRENCY, Discovery, Listing, Resource};
use crate::object::{Key, Object, Value};
use crate::plan::expiry::expires;
use crate::schema::Catalog;

#[derive(Debug, PartialEq)]
pub enum Readiness {
    Ready,
    Waiting(String),
    Failed(String),
}

pub fn readiness(object: &Object) -> Readiness {
    let value = object.value();
    let number = |section, field| value.at(&[section, field]).and_then(Value::as_int);
    let condition = |name: &str, status: &str| {
        let found = object.condition(name, status);
        found.map(|entry| entry.str_at(&["message"]).or(entry.str_at(&["reason"])).unwrap_or(name).to_owned())
    };
    let counted = |wanted: Option<i64>, fields: &[&'static str]| {
        let lagging = fields.iter().find(|field| number("status", field).unwrap_or(0) != wanted.unwrap_or(0));
        lagging.map(|field| {
            format!("`status.{field}` is {} of {}", number("status", field).unwrap_or(0), wanted.unwrap_or(0))
        })
    };
    let unless = |is_ready: bool, reason: &str| (!is_ready).then(|| reason.to_owned());
    let (replicas, phase) = (number("spec", "replicas"), value.str_at(&["status", "phase"]).unwrap_or_default());
    let is_workload = object.kind().group == "apps" && object.kind().kind != "ControllerRevision";
    let observed = number("status", "observedGeneration").or(is_workload.then_some(0));
    if observed.is_some() && observed < object.generation() {
        return Readiness::Waiting("its controller has not seen the change yet".into());
    }
    let (failure, waiting) = match (object.kind().group.as_str(), object.kind().kind.as_str()) {
        ("apps", "Deployment") => (
            condition("Progressing", "False"),
            counted(replicas, &["updatedReplicas", "availableReplicas", "replicas"]),
        ),
        ("apps", "StatefulSet" | "ReplicaSet")
            if value.str_at(&["spec", "updateStrategy", "type"]) != Some("RollingUpdate") =>
        {
            (None, counted(replicas, &["readyReplicas"]))
        }
        ("apps", "StatefulSet") => {
            let partition = value
                .at(&["spec", "updateStrategy", "rollingUpdate", "partition"])
                .and_then(Value::as_int)
                .unwrap_or(0);
            (
                None,
                counted(
                    replicas,
                    if partition > 0 { &["readyReplicas"] } else { &["updatedReplicas", "readyReplicas"] },
                ),
            )
        }
        ("apps", "DaemonSet") => {
            (None, counted(number("status", "desiredNumberScheduled"), &["updatedNumberScheduled", "numberAvailable"]))
        }
        ("batch", "Job") => (
            condition("Failed", "True"),
            unless(
                condition("Complete", "True").is_some() || value.is_true_at(&["spec", "suspend"]),
                "it has not completed",
            ),
        ),
        ("", "Pod") => (
            unless(phase != "Failed", "it failed"),
            unless(phase == "Succeeded" || condition("Ready", "True").is_some(), "it is not ready"),
        ),
        ("", "PersistentVolumeClaim") => (None, unless(phase == "Bound", "it is not bound")),
        ("apiextensions.k8s.io", _) => (
            condition("NamesAccepted", "False"),
            unless(condition("Established", "True").is_some(), "it is not established"),
        ),
        _ => (
            condition("Stalled", "True"),
            condition("Reconciling", "True").or(condition("Ready", "False")).or(condition("Ready", "Unknown")),
        ),
    };
    failure.map(Readiness::Failed).or(waiting.map(Readiness::Waiting)).unwrap_or(Readiness::Ready)
}

/// What it means that the wait for `key` ended in this state.
fn verdict(key: &Key, readiness: Readiness) -> Result<(), ApiError> {
    match readiness {
        Readiness::Ready => Ok(()),
        Readiness::Failed(reason) => Err(ApiError::local(format!("{key} failed: {reason}"))),
        Readiness::Waiting(reason) => Err(ApiError::local(format!("timed out waiting for {key}: {reason}"))),
    }
}

/// Waits until every object is ready. The error names one that failed, or that time ran out on.
pub async fn await_ready(api: &Api, catalog: &Catalog, objects: &[Object], patience: Duration) -> Result<(), ApiError> {
    let deadline = Instant::now() + patience;
    let discovery =
        Discovery::load(api, Some(&objects.iter().map(|object| object.kind().group.clone()).collect())).await?;
    let (expiring, lasting): (Vec<_>, Vec<_>) = objects
        .iter()
        .filter_map(|object| {
            Some((object, discovery.stored(object.kind(), catalog).filter(|resource| resource.has_status)?))
        })
        .partition(|(object, _)| expires(object));
    let jobs = expiring.into_iter().map(|(job, resource)| follow(api, resource, job.key(), deadline));
    try_join(try_join_all(jobs), poll(api, lasting, deadline)).await.map(drop)
}

async fn poll(api: &Api, mut pending: Vec<(&Object, &Resource)>, deadline: Instant) -> Result<(), ApiError> {
    loop {
        let reads: Vec<_> = pending.iter().map(|(object, resource)| api.get(resource, object.key())).collect();
        let objects: Vec<Option<Object>> = stream::iter(reads).buffered(CONCURRENCY).try_collect().await?;
        let mut waiting = Vec::new();
        for (entry, object) in pending.into_iter().zip(objects) {
            let state = object.as_ref().map_or(Readiness::Waiting("it does not exist".into()), readiness);
            match state {
                Readiness::Waiting(_) if Instant::now() < deadline => waiting.push(entry),
                state => verdict(entry.0.key(), state)?,
            }
        }
        if waiting.is_empty() {
            return Ok(());
        }
        pending = waiting;
        tokio::time::sleep(Duration::from_millis(500)).await;
    }
}

/// A Job with a TTL can end and go between two reads, so it is watched.
async fn follow(api: &Api, resource: &Resource, key: &Key, deadline: Instant) -> Result<(), ApiError> {
    let listing = Listing { name: Some(key.name.to_string()), ..Listing::within(Some(&key.namespace)) };
    let gone = || Readiness::Failed("it was removed before its end was seen".into());
    let mut state = Readiness::Waiting("it has not completed".into());
    let sink = |sighting| {
        state = match sighting {
            Sighting::Listed(jobs) => jobs.first().map_or_else(gone, readiness),
            Sighting::Changed(job) => readiness(&job),
            Sighting::Left(_) => gone(),
            Sighting::Lost(error) if error.is_forbidden() => Readiness::Failed(error.message),
            Sighting::Lost(error) => Readiness::Waiting(error.message),
        };
        matches!(state, Readiness::Waiting(_))
    };
    let _ =
        tokio::time::timeout_at(deadline.into(), watch(api.clone(), resource.clone(), listing, |job| job, sink)).await;
    verdict(key, state)
}
