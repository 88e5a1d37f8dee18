//! Keeps one Job for each ConfigMap that is labelled `example.com/migration`. The rules decide what a change takes.

#![allow(clippy::disallowed_methods, reason = "a controller reads the clock")]

use std::sync::Arc;
use std::time::{Duration, SystemTime};

use futures::StreamExt;
use k8s_openapi::api::batch::v1::Job;
use k8s_openapi::api::core::v1::ConfigMap;
use kmolt::{Action, Rules, Step};
use kube::api::{DeleteParams, Patch, PatchParams, Preconditions};
use kube::runtime::{Controller, controller, watcher};
use kube::{Api, Client, Resource, ResourceExt};
use serde_json::{Value, json};

const LABEL: &str = "example.com/migration";
/// A plan takes the fields of this manager for those that were applied before, and so sees when one is dropped.
const FIELD_MANAGER: &str = "kmolt";

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error(transparent)]
    Kube(#[from] kube::Error),
    #[error(transparent)]
    Kmolt(#[from] kmolt::Error),
    #[error("this controller cannot {} a Job", .0.name())]
    Unsupported(Action),
}

struct Context {
    rules: Rules,
    jobs: Api<Job>,
}

#[tokio::main]
async fn main() -> Result<(), Error> {
    choose_tls_provider();
    run(Client::try_default().await?).await
}

/// rustls does not choose by itself when the crates of a build enable two providers.
#[allow(deprecated, reason = "ring lacks post-quantum key exchange, but builds with only a C compiler")]
pub fn choose_tls_provider() {
    // This fails only if one has been chosen already.
    let _ = rustls::crypto::ring::default_provider().install_default();
}

pub async fn run(client: Client) -> Result<(), Error> {
    let rules = Rules::compile(include_str!("rules.molt"), "")?;
    let jobs: Api<Job> = Api::default_namespaced(client.clone());
    let labelled = watcher::Config::default().labels(LABEL);
    let controller = Controller::new(Api::<ConfigMap>::default_namespaced(client), labelled.clone());
    let retry = |_, _: &Error, _| controller::Action::requeue(Duration::from_secs(5));
    let mut results =
        controller.owns(jobs.clone(), labelled).run(reconcile, retry, Arc::new(Context { rules, jobs })).boxed();
    while let Some(result) = results.next().await {
        if let Err(error) = result {
            eprintln!("{error:?}");
        }
    }
    Ok(())
}

async fn reconcile(migration: Arc<ConfigMap>, context: Arc<Context>) -> Result<controller::Action, Error> {
    let live = context.jobs.get_opt(&migration.name_any()).await?;
    if let Some(job) = &live
        && !job.owner_references().iter().any(|owner| Some(&owner.uid) == migration.metadata.uid.as_ref())
    {
        eprintln!("the Job {} is someone else's", job.name_any());
        return Ok(controller::Action::await_change());
    }
    let report = context.rules.plan_objects(live, [desired_job(&migration)], SystemTime::now())?;
    for finding in report.findings() {
        eprintln!("{}: {}: {}", finding.severity.name(), finding.object, finding.message);
    }
    for step in report.steps() {
        carry_out(&context.jobs, step).await?;
    }
    Ok(controller::Action::await_change())
}

fn desired_job(migration: &ConfigMap) -> Value {
    let image = migration.data.as_ref().and_then(|data| data.get("image"));
    json!({
        "apiVersion": "batch/v1",
        "kind": "Job",
        "metadata": {
            "name": migration.name_any(),
            "namespace": migration.namespace(),
            "labels": migration.labels(),
            "ownerReferences": [migration.controller_owner_ref(&())],
        },
        "spec": {"template": {"spec": {"restartPolicy": "Never", "containers": [{"name": "migrate", "image": image}]}}},
    })
}

async fn carry_out(jobs: &Api<Job>, step: &Step) -> Result<(), Error> {
    let name = step.object.name();
    match (step.action, &step.before) {
        (Action::Create | Action::Patch, _) => {
            jobs.patch(name, &PatchParams::apply(FIELD_MANAGER), &Patch::Apply(&step.object)).await?;
        }
        // The deletion wakes the controller, whose next plan creates the new Job.
        (Action::Recreate, Some(before)) => {
            let old: Job = before.parse()?;
            let unchanged = Preconditions { uid: old.uid(), resource_version: old.resource_version() };
            jobs.delete(name, &DeleteParams::background().preconditions(unchanged)).await?;
        }
        (other, _) => return Err(Error::Unsupported(other)),
    }
    Ok(())
}
