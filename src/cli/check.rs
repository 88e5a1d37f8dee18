//! `check`.

use std::collections::BTreeSet;

use super::arguments::Check;
use super::connected::{Cluster, Groups};
use super::exit::{Exit, Status};
use super::flags::time_or_now;
use super::inputs::{compile_offline, read_desired, skipped_note, unvalidated_note, warn_of_missing_schemas};
use super::targets::RenderedTarget;
use super::terminal;
use super::threads::block_on;
use crate::cluster::survey;
use crate::eval::Finding;
use crate::failure::Failure;
use crate::object::Object;
use crate::plan::{self, Mode, Options, Plan, judge_live};
use crate::project::Project;
use crate::project::config::{Config, given_or};
use crate::project::targets::Target;
use crate::report::{Entry, Format, Palette, Report};
use crate::wording::{counted, listed};

pub fn check(arguments: Check) -> Exit {
    let config = arguments.rules.config()?;
    if !arguments.cluster {
        let targets = arguments.targets.select(&config, &arguments.paths, &arguments.access)?;
        if !targets.is_empty() {
            return check_targets(&arguments, targets);
        }
    }
    let only_validates = !arguments.cluster && arguments.validation.off_by_default(&config).is_some();
    let config = if only_validates { config } else { config.require_rules()? };
    if arguments.cluster { block_on(check_cluster(&arguments, &config)) } else { check_files(&arguments, &config) }
}

/// The findings about some objects, and what they were checked against.
struct Checked {
    project: Project,
    plan: Plan,
    objects: usize,
}

fn check_files(arguments: &Check, config: &Config) -> Exit {
    let manifests = read_desired(&given_or(&arguments.paths, &config.manifests))?;
    let skipped = skipped_note(&manifests);
    let project = compile_offline(config, &manifests.objects)?;
    let objects = project.place(manifests.objects, arguments.access.offline_namespace())?;
    finish(arguments, &[check_objects(arguments, config, project, objects)], skipped)
}

fn check_targets(arguments: &Check, targets: Vec<Target>) -> Exit {
    let rendered = arguments.targets.render(targets, &arguments.rules, &arguments.access, None)?;
    let mut all = Vec::new();
    for target in &rendered.targets {
        target.require_objects()?;
        for mut change in target.comparison.clusters() {
            let project = compile_offline(&target.config, change.objects())?;
            let (_, side) = change.sides(&project.catalog, target.access(&arguments.access).offline_namespace())?;
            let mut checked = check_objects(arguments, &target.config, project, side.objects);
            target.complete(&mut checked.plan, change);
            all.push(checked);
        }
    }
    if arguments.output.format == Format::Waivers {
        rendered.targets.iter().try_for_each(RenderedTarget::require_unbroken)?;
        return print_waivers(&all);
    }
    rendered.finish(report(&all, None), &arguments.output)
}

fn check_objects(arguments: &Check, config: &Config, project: Project, objects: Vec<Object>) -> Checked {
    warn_of_missing_schemas(&project);
    let validator = arguments.validation.off_by_default(config);
    let options = Options { validator, ..Options::offline(arguments.access.caller()) };
    let plan = plan::check(project.context(&options, time_or_now(arguments.now)), &objects);
    let checked = Checked { project, plan, objects: objects.len() };
    // The process is about to end, and freeing each object would take a good part of the run.
    std::mem::forget(objects);
    checked
}

async fn check_cluster(arguments: &Check, config: &Config) -> Exit {
    let (cluster, project) = Cluster::open(config, &arguments.access, &[], Groups::InUse).await?;
    let options = Options::new(Mode::ClusterPreview);
    let context = project.context(&options, cluster.time_or_now(arguments.now));
    let survey = survey(cluster.reader(context), arguments.access.named_namespace()).await?;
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
    let status = finish(arguments, &[Checked { project, plan, objects: survey.subjects.len() }], None)?;
    Ok(if is_partial { Status::CouldNotRun } else { status })
}

fn finish(arguments: &Check, all: &[Checked], skipped: Option<String>) -> Exit {
    if arguments.output.format == Format::Waivers {
        return print_waivers(all);
    }
    terminal::finish(report(all, skipped), &arguments.output)
}

fn report(all: &[Checked], skipped: Option<String>) -> Report<'_> {
    let plans = || all.iter().map(|checked| &checked.plan);
    let mut rules: Vec<&str> = all.iter().flat_map(|checked| checked.project.compiled.rules.names()).collect();
    let mut seen = BTreeSet::new();
    rules.retain(|name| seen.insert(*name));
    let selecting: BTreeSet<&str> = plans().flat_map(|plan| &plan.selected).map(|rule| rule.as_str()).collect();
    let failing: BTreeSet<&str> =
        plans().flat_map(|plan| &plan.findings).map(|finding| finding.origin.name()).collect();

    let idle: Vec<&str> =
        rules.iter().copied().filter(|name| !selecting.contains(name) && !failing.contains(name)).collect();
    let mut report = Report {
        passed: selecting.difference(&failing).map(|name| (*name).to_owned()).collect(),
        notes: skipped.into_iter().chain(unvalidated_note(plans())).collect(),
        ..Report::of_checks(plans())
    };
    let tally = report.tally().unwrap_or("no findings".into());
    report.notes.push(format!(
        "Checked {} against {}: {tally}.",
        counted(all.iter().map(|checked| checked.objects).sum(), "object"),
        counted(rules.len(), "rule")
    ));
    let unexamined = plans().map(|plan| plan.unexamined.len()).sum();
    if unexamined > 0 {
        report.notes.push(format!("Not examined: {}.", counted(unexamined, "part")));
    }
    if !idle.is_empty() {
        report.notes.push(format!("Selected nothing: {}.", listed(&idle, idle.len(), "and")));
    }
    report
}

/// What no waiver can lift goes to standard error, and decides the exit status.
fn print_waivers(all: &[Checked]) -> Exit {
    let (waivable, others): (Vec<Finding>, Vec<Finding>) =
        all.iter().flat_map(|checked| &checked.plan.findings).cloned().partition(|finding| finding.is_waivable);
    let report = Report { entries: Entry::of_findings(&waivable), ..Report::default() };
    terminal::print(&report.render(Format::Waivers, Palette::default()))?;
    terminal::note_entries(Entry::of_findings(&others));
    Ok(Status::failing_if(others.iter().any(|finding| finding.severity.fails())))
}
