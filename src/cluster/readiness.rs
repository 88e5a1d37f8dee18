//! Whether an object has done what its spec asks, by the conventions that kstatus reads.

use std::time::{Duration, Instant};

use futures::{StreamExt, TryStreamExt, stream};

use super::{Api, ApiError, CONCURRENCY, Discovery};
use crate::object::{Object, Value};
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

/// Waits until every object is ready. The error names one that failed, or that time ran out on.
pub async fn await_ready(api: &Api, catalog: &Catalog, objects: &[Object], patience: Duration) -> Result<(), ApiError> {
    let deadline = Instant::now() + patience;
    let discovery =
        Discovery::load(api, Some(&objects.iter().map(|object| object.kind().group.clone()).collect())).await?;
    let mut pending: Vec<_> = objects
        .iter()
        .map(Object::key)
        .filter_map(|key| Some((key, discovery.stored(&key.kind, catalog).filter(|resource| resource.has_status)?)))
        .collect();
    loop {
        let reads: Vec<_> = pending.iter().map(|(key, resource)| api.get(resource, key)).collect();
        let objects: Vec<Option<Object>> = stream::iter(reads).buffered(CONCURRENCY).try_collect().await?;
        let mut waiting = Vec::new();
        for (entry, object) in pending.into_iter().zip(objects) {
            match object.as_ref().map_or(Readiness::Waiting("it does not exist".into()), readiness) {
                Readiness::Ready => {}
                Readiness::Failed(reason) => return Err(ApiError::local(format!("{} failed: {reason}", entry.0))),
                Readiness::Waiting(reason) if Instant::now() > deadline => {
                    return Err(ApiError::local(format!("timed out waiting for {}: {reason}", entry.0)));
                }
                Readiness::Waiting(_) => waiting.push(entry),
            }
        }
        if waiting.is_empty() {
            return Ok(());
        }
        pending = waiting;
        tokio::time::sleep(Duration::from_millis(500)).await;
    }
}
