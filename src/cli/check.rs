//! `check`.

use std::collections::BTreeSet;

use super::arguments::Check;
use super::connected::{Cluster, Groups};
use super::exit::{Exit, Status};
use super::flags::time_or_now;
use super::inputs::{compile_offline, read_desired, skipped_note, unvalidated_note, warn_of_missing_schemas};
use super::terminal;
use super::threads::block_on;
use crate::cluster::survey;
use crate::eval::Finding;
use crate::failure::Failure;
use crate::plan::{self, Mode, Options, Plan, judge_live};
use crate::project::Project;
use crate::project::config::{Config, given_or};
use crate::report::{Entry, Format, Palette, Report};
use crate::wording::{counted, listed};

pub fn check(arguments: Check) -> Exit {
    let config = arguments.rules.config()?;
    let only_validates = !arguments.cluster && arguments.validation.off_by_default(&config).is_some();
    let config = if only_validates { config } else { config.require_rules()? };
    if arguments.cluster { block_on(check_cluster(&arguments, &config)) } else { check_files(&arguments, &config) }
}

fn check_files(arguments: &Check, config: &Config) -> Exit {
    let manifests = read_desired(&given_or(&arguments.paths, &config.manifests))?;
    let skipped = skipped_note(&manifests);
    let project = compile_offline(config, &manifests.objects)?;
    warn_of_missing_schemas(&project);
    let objects = project.place(manifests.objects, arguments.access.offline_namespace())?;
    let validator = arguments.validation.off_by_default(config);
    let options = Options { validator, ..Options::offline(arguments.access.caller()) };
    let plan = plan::check(project.context(&options, time_or_now(arguments.now)), &objects);
    let exit = finish(arguments, &project, &plan, objects.len(), skipped);
    // The process is about to end, and freeing each object would take a good part of the run.
    std::mem::forget(objects);
    exit
}

async fn check_cluster(arguments: &Check, config: &Config) -> Exit {
    let (cluster, project) = Cluster::open(config, &arguments.access, &[], Groups::InUse).await?;
    let options = Options::new(Mode::ClusterPreview);
    let context = project.context(&options, cluster.time_or_now(arguments.now));
    let survey = survey(cluster.reader(context), arguments.access.namespace.as_deref()).await?;
    let mut is_partial = false;
    for kind in context.rules.rules.iter().flat_map(|rule| &rule.selection.kinds) {
        if let Some(cause) = cluster.discovery.why_unknown(&kind.group) {
            terminal::print_failure(&Failure::new(format!(
                "`{kind}` was not checked, as its API group does not answer: {cause}"
            )));
            is_partial = true;
        } else if cluster.discovery.matching(kind, context.catalog).is_empty() {
            terminal::warn(&format!("the cluster does not serve `{kind}`, so none was checked; is it spelt right?"));
        }
    }
    let mut plan = Plan::default();
    for key in &survey.subjects {
        plan.merge(judge_live(context, &survey.world, key, None));
    }
    plan.sort();
    let status = finish(arguments, &project, &plan, survey.subjects.len(), None)?;
    Ok(if is_partial { Status::CouldNotRun } else { status })
}

fn finish(arguments: &Check, project: &Project, plan: &Plan, objects: usize, skipped: Option<String>) -> Exit {
    if arguments.output.format == Format::Waivers {
        return print_waivers(plan);
    }
    let rules = project.compiled.rules.names();
    let selecting: BTreeSet<&str> = plan.selected.iter().map(|rule| rule.as_str()).collect();
    let failing: BTreeSet<&str> = plan.findings.iter().map(|finding| finding.origin.name()).collect();

    let idle: Vec<&str> =
        rules.iter().copied().filter(|name| !selecting.contains(name) && !failing.contains(name)).collect();
    let mut report = Report {
        command: "check",
        entries: Entry::of_findings(&plan.findings),
        waived: &plan.waived,
        passed: selecting.difference(&failing).map(|name| (*name).to_owned()).collect(),
        notes: skipped.into_iter().chain(unvalidated_note(plan)).collect(),
        ..Report::default()
    };
    let tally = report.tally().unwrap_or("no findings".into());
    report.notes.push(format!(
        "Checked {} against {}: {tally}.",
        counted(objects, "object"),
        counted(rules.len(), "rule")
    ));
    if !idle.is_empty() {
        report.notes.push(format!("Selected nothing: {}.", listed(&idle, idle.len(), "and")));
    }
    terminal::finish(&report, &arguments.output)
}

/// What no waiver can lift goes to standard error, and decides the exit status.
fn print_waivers(plan: &Plan) -> Exit {
    let (waivable, others): (Vec<Finding>, Vec<Finding>) =
        plan.findings.iter().cloned().partition(|finding| finding.is_waivable);
    let report = Report { entries: Entry::of_findings(&waivable), ..Report::default() };
    terminal::print(&report.render(Format::Waivers, Palette::default()))?;
    terminal::note_entries(Entry::of_findings(&others));
    Ok(Status::failing_if(others.iter().any(|finding| finding.severity.fails())))
}
