//! `plan`.

use std::path::{Path, PathBuf};

use super::arguments;
use super::arguments::DryRunStrategy;
use super::connected::{Cluster, Groups};
use super::dry_run::plan_with_dry_run;
use super::exit::{Exit, Status};
use super::flags::time_or_now;
use super::inputs::{
    compile_offline, require_objects, skipped_note, unvalidated_note, variables_in, warn_of_missing_schemas,
};
use super::output_file::{Readers, write_file};
use super::terminal;
use super::threads::block_on;
use crate::cluster::{Planned, plan_against_cluster};
use crate::failure::Failure;
use crate::object::{Object, Value, value};
use crate::plan::{self, Mode, Options, Plan, World};
use crate::project::config::{Config, FILE_NAME, given_or};
use crate::project::disk::Disk;
use crate::project::file::{FileSource, OBJECTS, RULES, is_standard_input, name_of};
use crate::project::git::Commit;
use crate::project::{read_manifests, read_manifests_from};
use crate::report::{Entry, Report, json};

pub fn plan(arguments: arguments::Plan) -> Exit {
    let config = arguments.rules.config()?;
    let paths = given_or(&arguments.paths, &config.manifests);
    check_paths(&arguments, &config, &paths)?;
    let manifests = read_manifests(&paths)?;
    // With no manifests at all, the plan shows what the evaluator would do with the live objects.
    let is_preview = paths.is_empty() && !arguments.live.is_empty() && !arguments.change.prune;
    if !is_preview && !arguments.change.allow_empty {
        require_objects(&paths, &manifests)?;
    }
    let mut notes: Vec<String> = skipped_note(&manifests).into_iter().collect();

    let mode = if arguments.cluster { Mode::ClusterPreview } else { Mode::Offline };
    let options = arguments.change.options(mode, &config, &arguments.access, &manifests);
    let (plan, world) = if arguments.cluster {
        block_on(against_cluster(&arguments, &config, options, manifests.objects, &mut notes))?
    } else {
        let live = match &arguments.since {
            Some(reference) => read_earlier(reference, &paths)?,
            None => read_live(&arguments.live)?,
        };
        against_files(&arguments, &config, options, manifests.objects, live)?
    };
    if let Some(file) = &arguments.after {
        write_after(file, &world)?;
    }
    // The process is about to end, and freeing each object would take a good part of the run.
    std::mem::forget(world);

    notes.extend(unvalidated_note(&plan));
    let entries = Entry::of_findings(&plan.findings);
    let report =
        Report { command: "plan", entries, waived: &plan.waived, plan: Some(&plan), notes, ..Report::default() };
    match terminal::finish(&report, &arguments.output)? {
        _ if plan.is_partial => Ok(Status::CouldNotRun),
        Status::Fine if arguments.exit_code && !plan.steps.is_empty() => Ok(Status::HasSteps),
        status => Ok(status),
    }
}

fn check_paths(arguments: &arguments::Plan, config: &Config, manifests: &[PathBuf]) -> Result<(), Failure> {
    if manifests.iter().chain(&arguments.live).filter(|path| is_standard_input(path)).count() > 1 {
        return Err(Failure::new("standard input can be read only once"));
    }
    let Some(after) = &arguments.after else { return Ok(()) };
    let Ok(target) = after.canonicalize() else { return Ok(()) };
    let is_target = |path: &PathBuf| path.canonicalize().is_ok_and(|real| real == target);
    // `--live state.json --after state.json` carries one state from plan to plan.
    let is_state = |path: &&PathBuf| is_target(path) && path.extension().is_some_and(|ending| ending == "json");
    let live = arguments.live.iter().filter(|path| !is_state(path));
    let mut inputs: Vec<PathBuf> =
        manifests.iter().chain(live).chain(&config.schemas).chain(&config.rules).cloned().collect();
    inputs.extend(arguments.access.kubeconfig.clone());
    inputs.push(config.root.join(FILE_NAME));
    // Any rule file may be imported.
    let is_rule_file = RULES.has_ending(&target.to_string_lossy());
    if is_rule_file || Disk.find_all(&inputs, OBJECTS)?.iter().any(|file| is_target(&file.path)) {
        let failure = Failure::new(format!("`--after` would overwrite `{}`, which is an input", after.display()));
        return Err(failure.help("it names a file to write the resulting objects to; choose another"));
    }
    Ok(())
}

fn read_earlier(reference: &str, paths: &[PathBuf]) -> Result<Vec<Object>, Failure> {
    let commit = Commit { reference };
    for path in paths {
        if !commit.has(path)? {
            let advice = "if it was moved, name a folder that holds both places";
            terminal::warn(&format!(
                "`{}` did not exist at `{reference}`, so all of it is new; {advice}",
                name_of(path)
            ));
        }
    }
    Ok(read_manifests_from(&commit, paths)?.objects)
}

fn read_live(paths: &[PathBuf]) -> Result<Vec<Object>, Failure> {
    let objects = read_manifests(paths)?.objects;
    if objects.is_empty() {
        terminal::warn("`--live` holds no objects, so everything is new");
    }
    Ok(objects)
}

fn write_after(file: &Path, world: &World) -> Result<(), Failure> {
    let mut list = value!({"apiVersion": "v1", "kind": "List"});
    list.set_at(&["items"], world.objects().iter().map(|object| object.value().clone()).collect::<Value>());
    // It holds whatever Secrets the input does.
    write_file(file, &json::pretty(&list)?, Readers::OnlyOwner)
}

fn against_files(
    arguments: &arguments::Plan,
    config: &Config,
    mut options: Options,
    desired: Vec<Object>,
    live: Vec<Object>,
) -> Result<(Plan, World), Failure> {
    let project = compile_offline(config, live.iter().chain(&desired))?;
    warn_of_missing_schemas(&project);
    let namespace = arguments.access.offline_namespace();
    let desired = project.place(desired, namespace)?;
    let live = project.place(live, namespace)?;
    options.caller = Some(arguments.access.caller());
    options.variables = variables_in(&desired);
    let context = project.context(&options, time_or_now(arguments.change.now));
    // Other live objects need not come from these manifests, so their absence removes nothing.
    let removals =
        if arguments.since.is_some() { plan::judge_removals(context, &live, &desired) } else { Plan::default() };
    let is_removal_denied = removals.fails();
    let mut world = World::new(context, live);
    let mut plan = plan::plan(context, &desired, &mut world);
    plan.merge(removals);
    if is_removal_denied {
        plan.stop();
    }
    plan.sort();
    Ok((plan, world))
}

async fn against_cluster(
    arguments: &arguments::Plan,
    config: &Config,
    mut options: Options,
    desired: Vec<Object>,
    notes: &mut Vec<String>,
) -> Result<(Plan, World), Failure> {
    let groups = Groups::for_pruning(&options.pruning);
    let (cluster, project) = Cluster::open(config, &arguments.access, &desired, groups).await?;
    let desired = project.place(desired, &cluster.namespace)?;
    cluster.check_served(&desired, &options)?;
    options.caller = cluster.caller(&project).await?;
    let context = project.context(&options, cluster.time_or_now(arguments.change.now));
    let reader = cluster.reader(context);
    let Planned { plan, world, warnings } = if arguments.dry_run == Some(DryRunStrategy::Server) {
        plan_with_dry_run(reader, &desired, notes).await?
    } else {
        plan_against_cluster(reader, &cluster.api, &desired).await?
    };
    for warning in &warnings {
        terminal::warn(warning);
    }
    Ok((plan, world))
}
