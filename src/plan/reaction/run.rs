//! `run`: one Job for each episode of a `when`.

use super::intent::Episode;
use super::writer::Writer;
use crate::diagnostic::Severity;
use crate::object::{GroupKind, Key, Object, Text, Value, canonical, marks, value};
use crate::plan::model::{Action, Step, Write};

#[derive(PartialEq)]
pub enum JobStart {
    /// The episode has had its Job, gets it now, or is not to get one.
    Settled,
    /// For its CronJob, or for another Job to end.
    Waiting,
}

pub fn is_finished(job: &Object) -> bool {
    ["Complete", "Failed"].iter().any(|end| job.condition(end, "True").is_some())
}

/// `namespace` and `name` are those of the CronJob that holds the Job's template.
pub fn start_job(writer: &mut Writer<'_>, episode: &Episode<'_>, namespace: &str, name: &str, most: usize) -> JobStart {
    let world = writer.world;
    let rule = &writer.intent.rule.name;
    let subject = writer.object.clone();
    let ran = format!("{}{}", marks::RAN_PREFIX, episode.when.id);
    if subject.annotation(&ran) == Some(&episode.since) || subject.is_paused() {
        return JobStart::Settled;
    }
    let key = Key::new(GroupKind::new("batch", "Job"), namespace, &job_name(rule, episode, &subject));
    if world.get(&key).is_none() {
        let cron_job = world.get(&Key::new(GroupKind::new("batch", "CronJob"), namespace, name));
        // An offline plan need not have been given the CronJob.
        let is_missing = cron_job.is_none() && writer.context.options.mode.reads_server();
        if is_missing {
            let message = format!("no Job can be started: there is no CronJob {namespace}/{name}");
            writer.report(Severity::Error, message, "create it, with `suspend: true`");
        }
        let jobs = world.objects().of_kind(&key.kind, None);
        let running = jobs.filter(|job| job.mark(marks::RULE) == Some(rule) && !is_finished(job)).count();
        if is_missing || running >= most {
            writer.plan.awaits_jobs = true;
            return JobStart::Waiting;
        }
        let template = cron_job.and_then(|cron_job| cron_job.value().at(&["spec", "jobTemplate"]));
        let job = job_from(template.unwrap_or(&Value::Null), &key, rule, &subject);
        let step = Step::creating(Action::Run, &job, Write::Run { most }, writer.next_phase().into());
        writer.push(Step { source: Some(subject.name().into()), ..step });
    }
    // The Job may be cleaned up while the episode lasts.
    writer.mark(&[(ran, Some(&episode.since))]);
    JobStart::Settled
}

/// FROZEN: an episode whose Job exists under this name gets no other.
fn job_name(rule: &str, episode: &Episode<'_>, subject: &Object) -> Text {
    let identity = subject.uid().map_or_else(|| subject.key().to_string(), str::to_owned);
    marks::revision_name(rule, &canonical::short_hash(&format!("{}\n{identity}\n{}", episode.when.id, episode.since)))
}

fn job_from(template: &Value, key: &Key, rule: &str, subject: &Object) -> Object {
    let metadata = value!({
        "name": key.name,
        "namespace": key.namespace,
        "labels": template.at(&["metadata", "labels"]),
        "annotations": template.at(&["metadata", "annotations"]),
    });
    let mut job = value!({"apiVersion": "batch/v1", "kind": "Job", "metadata": metadata, "spec": template.get("spec")})
        .without_nulls();
    job.set_at(&marks::place(marks::RULE), rule);
    for list in ["containers", "initContainers"] {
        let place = ["spec", "template", "spec", list];
        if job.at(&place).is_some() {
            let containers: Value = job.items_at(&place).iter().map(|container| told_of(subject, container)).collect();
            job.set_at(&place, containers);
        }
    }
    Object::new(job, None)
}

/// `container` with the variables that name `subject`.
fn told_of(subject: &Object, container: &Value) -> Value {
    let ours = [
        ("KMOLT_KIND", subject.kind().kind.as_str()),
        ("KMOLT_NAMESPACE", subject.namespace()),
        ("KMOLT_NAME", subject.name()),
    ];
    let is_theirs = |variable: &&Value| ours.iter().all(|(name, _)| variable.str_at(&["name"]) != Some(name));
    // Ours come first, so that the template's variables can use them. `$$` keeps a name from being expanded.
    let environment: Value = ours
        .iter()
        .map(|(name, text)| value!({"name": name, "value": text.replace('$', "$$")}))
        .chain(container.items_at(&["env"]).iter().filter(is_theirs).cloned())
        .collect();
    let mut container = container.clone();
    container.set_at(&["env"], environment);
    container
}
