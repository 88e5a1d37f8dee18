//! `run`: one Job for each episode of a `when`.

use super::order::Phase;
use super::reactions::Reaction;
use super::revisions::revision_name;
use super::{Action, Step, Write};
use crate::diagnostic::Severity;
use crate::ir::When;
use crate::object::{GroupKind, Key, Object, Value, canonical, marks, value};

pub fn is_finished(job: &Object) -> bool {
    ["Complete", "Failed"].iter().any(|end| job.condition(end, "True").is_some())
}

/// Returns whether the episode has had its Job, or gets it now.
pub fn start_job(
    reaction: &mut Reaction<'_>,
    when: &When,
    since: &str,
    (namespace, name): (&str, &str),
    most: usize,
) -> bool {
    let (world, rule, subject) = (reaction.world, &reaction.intent.rule.name, reaction.object.clone());
    let ran = format!("{}{}", marks::RAN_PREFIX, when.id);
    if subject.annotation(&ran) == Some(since) || subject.is_paused() {
        return true;
    }
    let identity = subject.uid().map_or_else(|| subject.key().to_string(), str::to_owned);
    let job = Key::new(
        GroupKind::new("batch", "Job"),
        namespace,
        &revision_name(rule, &canonical::short_hash(&format!("{}\n{identity}\n{since}", when.id))),
    );
    if world.get(&job).is_none() {
        let cron_job = world.get(&Key::new(GroupKind::new("batch", "CronJob"), namespace, name));
        let running = world
            .objects()
            .of_kind(&job.kind, None)
            .filter(|job| job.mark(marks::RULE) == Some(rule) && !is_finished(job))
            .count();
        // An offline plan need not have been given the CronJob.
        let is_missing = cron_job.is_none() && reaction.context.options.from_server;
        if is_missing {
            reaction.report(
                Severity::Error,
                format!("no Job can be started: there is no CronJob {namespace}/{name}"),
                "create it, with `suspend: true`",
            );
        }
        if is_missing || running >= most {
            reaction.plan.awaits_jobs = true;
            return false;
        }
        let template = cron_job.and_then(|cron_job| cron_job.value().at(&["spec", "jobTemplate"]));
        let manifest = Object::new(job_from(template.unwrap_or(&Value::Null), &job, rule, &subject), None);
        reaction.push(Some(Step {
            source: Some(subject.name().into()),
            ..Step::creating(Action::Run, &manifest, Write::Run { most }, Phase::Marks.into())
        }));
    }
    // The Job may be cleaned up while the episode lasts.
    reaction.mark(&[(ran, Some(since))]);
    true
}

fn job_from(template: &Value, key: &Key, rule: &str, subject: &Object) -> Value {
    let mut job = value!({
        "apiVersion": "batch/v1",
        "kind": "Job",
        "metadata": {"name": key.name, "namespace": key.namespace, "labels": template.at(&["metadata", "labels"]), "annotations": template.at(&["metadata", "annotations"])},
        "spec": template.get("spec"),
    })
    .without_nulls();
    job.set_at(&marks::place(marks::RULE), rule);
    let ours = [
        ("KMOLT_KIND", subject.kind().kind.as_str()),
        ("KMOLT_NAMESPACE", subject.namespace()),
        ("KMOLT_NAME", subject.name()),
    ];
    let with_environment = |container: &Value| {
        let theirs = container
            .items_at(&["env"])
            .iter()
            .filter(|variable| ours.iter().all(|(name, _)| variable.str_at(&["name"]) != Some(name)));
        // Ours come first, so that the template's variables can use them. `$$` keeps a name from being expanded.
        let environment: Value = ours
            .iter()
            .map(|(name, text)| value!({"name": name, "value": text.replace('$', "$$")}))
            .chain(theirs.cloned())
            .collect();
        let mut container = container.clone();
        container.set_at(&["env"], environment);
        container
    };
    for list in [["spec", "template", "spec", "containers"], ["spec", "template", "spec", "initContainers"]] {
        if job.at(&list).is_some() {
            job.set_at(&list, job.items_at(&list).iter().map(with_environment).collect::<Value>());
        }
    }
    job
}
