//! `plan`.

use super::arguments;
use super::config::{Config, given_or};
use super::inputs::{Cluster, Project, read_desired, skipped_note};
use super::{Exit, Status, block_on, git, terminal};
use crate::failure::Failure;
use crate::files;
use crate::object::{Object, Value, value};
use crate::plan::{self, Options, Plan, Reach, World};
use crate::report::{Entry, Report};

pub fn plan(arguments: arguments::Plan) -> Exit {
    let config = Config::with_flags(&arguments.rules)?;
    let paths = given_or(&arguments.paths, config.manifests.clone());
    // With no manifests at all, the plan shows what the evaluator would do with the live objects.
    let is_preview = paths.is_empty() && !arguments.live.is_empty() && !arguments.change.prune;
    if paths.iter().chain(&arguments.live).filter(|path| path.as_os_str() == "-").count() > 1 {
        return Err(Failure::new("standard input can be read only once"));
    }
    let after = arguments.after.as_ref().and_then(|file| file.canonicalize().ok());
    if let Some(path) = paths.iter().find(|path| after.is_some() && path.canonicalize().ok() == after) {
        return Err(Failure::new(format!("`--after` would overwrite the manifest `{}`", path.display()))
            .help("it names a file to write the resulting objects to; choose another"));
    }
    let mut manifests = read_desired(&paths, is_preview || arguments.change.allow_empty)?;
    let desired = std::mem::take(&mut manifests.objects);
    let (plan, world) = if arguments.cluster {
        block_on(against_cluster(&arguments, &config, desired))?
    } else {
        let live = match &arguments.since {
            Some(commit) => git::manifests_at(commit, &paths)?,
            None => files::read_manifests(&arguments.live)?,
        };
        if live.objects.is_empty() && arguments.since.is_none() {
            terminal::warn("`--live` holds no objects, so everything is new");
        }
        against_files(&arguments, &config, desired, live.objects)?
    };
    if let Some(file) = &arguments.after {
        let mut list = value!({"apiVersion": "v1", "kind": "List"});
        list.set_at(&["items"], world.objects().iter().map(|object| object.value().clone()).collect::<Value>());
        // It holds whatever Secrets the input does.
        terminal::write_file(file, &(serde_json::to_string_pretty(&list).unwrap_or_default() + "\n"), true)?;
    }
    std::mem::forget(world);
    let entries = Entry::of_findings(&plan.findings);
    let report = Report {
        command: "plan",
        entries,
        plan: Some(&plan),
        notes: skipped_note(&manifests).into_iter().collect(),
        ..Report::default()
    };
    match terminal::finish(&report, &arguments.output)? {
        Status::Fine if arguments.exit_code && !plan.steps.is_empty() => Ok(Status::HasSteps),
        status => Ok(status),
    }
}

fn against_files(
    arguments: &arguments::Plan,
    config: &Config,
    desired: Vec<Object>,
    live: Vec<Object>,
) -> Result<(Plan, World), Failure> {
    let project = Project::offline(config, live.iter().chain(&desired))?;
    project.warn_of_missing_schemas();
    let namespace = arguments.access.offline_namespace();
    let (desired, live) = (project.place(desired, namespace)?, project.place(live, namespace)?);
    let options = Options { caller: Some(arguments.access.caller()), ..arguments.change.options(&arguments.access) };
    let context = project.context(&options, arguments.change.now);
    let mut world = World::new(context, live);
    Ok((plan::plan(context, &desired, &mut world), world))
}

async fn against_cluster(
    arguments: &arguments::Plan,
    config: &Config,
    desired: Vec<Object>,
) -> Result<(Plan, World), Failure> {
    let (cluster, project) = Cluster::open(config, &arguments.access, &desired, arguments.change.prune).await?;
    let desired = project.place(desired, &cluster.namespace)?;
    cluster.check_served(&desired)?;
    let options = Options {
        caller: cluster.caller(&project).await?,
        reach: Reach::Desired,
        from_server: true,
        ..arguments.change.options(&arguments.access)
    };
    let context = project.context(&options, arguments.change.now);
    let mut gathered = cluster.reader(context).gather(&desired).await?;
    gathered.warnings.iter().for_each(|warning| terminal::warn(warning));
    Ok((plan::plan(context, &desired, &mut gathered.world), gathered.world))
}
