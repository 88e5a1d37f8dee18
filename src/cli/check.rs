//! `check`.

use std::collections::BTreeSet;

use super::arguments::Check;
use super::config::{Config, given_or};
use super::inputs::{Cluster, Project, read_desired, skipped_note};
use super::{Exit, block_on, terminal};
use crate::plan::{self, Options, Plan, judge_live};
use crate::report::{Entry, Report};
use crate::wording::{counted, listed};

pub fn check(arguments: Check) -> Exit {
    let config = Config::with_flags(&arguments.rules)?.require_rules()?;
    if arguments.cluster {
        return block_on(check_cluster(&arguments, &config));
    }
    let mut manifests = read_desired(&given_or(&arguments.paths, config.manifests.clone()), false)?;
    let project = Project::offline(&config, &manifests.objects)?;
    project.warn_of_missing_schemas();
    let objects = project.place(std::mem::take(&mut manifests.objects), arguments.access.offline_namespace())?;
    let options = Options { caller: Some(arguments.access.caller()), ..Options::default() };
    let plan = plan::check(project.context(&options, arguments.now), &objects);
    let exit = finish(&arguments, &project, &plan, objects.len(), skipped_note(&manifests));
    // The process is about to end, and freeing each object would take a good part of the run.
    std::mem::forget(objects);
    exit
}

async fn check_cluster(arguments: &Check, config: &Config) -> Exit {
    let (cluster, project) = Cluster::open(config, &arguments.access, &[], false).await?;
    let options = Options { from_server: true, ..Options::default() };
    let context = project.context(&options, arguments.now);
    let (world, keys) = cluster.reader(context).survey(arguments.access.namespace.as_deref()).await?;
    for kind in context
        .rules
        .rules
        .iter()
        .flat_map(|rule| &rule.selection.kinds)
        .filter(|kind| cluster.discovery.matching(kind, context.catalog).is_empty())
    {
        terminal::warn(&format!("the cluster does not serve `{kind}`, so none was checked; is it spelt right?"));
    }
    let mut plan = Plan::default();
    keys.iter().for_each(|key| plan.absorb(judge_live(context, &world, key, None)));
    plan.sort();
    finish(arguments, &project, &plan, keys.len(), None)
}

fn finish(arguments: &Check, project: &Project, plan: &Plan, objects: usize, skipped: Option<String>) -> Exit {
    let rules = &project.compiled.rules.rules;
    let selecting: BTreeSet<&str> = plan.selected.iter().map(|rule| rule.as_str()).collect();
    let failing: BTreeSet<&str> = plan.findings.iter().map(|finding| finding.origin.name()).collect();
    let idle: Vec<&str> = rules
        .iter()
        .map(|rule| rule.name.as_str())
        .filter(|name| !selecting.contains(name) && !failing.contains(name))
        .collect();
    let mut report = Report {
        command: "check",
        entries: Entry::of_findings(&plan.findings),
        passed: selecting.difference(&failing).map(|name| (*name).to_owned()).collect(),
        notes: skipped.into_iter().collect(),
        ..Report::default()
    };
    report.notes.push(format!(
        "Checked {} against {}: {}.",
        counted(objects, "object"),
        counted(rules.len(), "rule"),
        report.tally().unwrap_or("no findings".into())
    ));
    report.notes.extend((!idle.is_empty()).then(|| format!("Selected nothing: {}.", listed(&idle, idle.len(), "and"))));
    terminal::finish(&report, &arguments.output)
}
