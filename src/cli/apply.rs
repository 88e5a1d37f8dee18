//! `apply`.

use super::arguments::Apply;
use super::connected::{Cluster, Groups};
use super::console::Consent;
use super::deployment::Deployment;
use super::exit::{Exit, Status};
use super::inputs::{require_objects, skipped_note};
use crate::cluster::readiness::await_ready;
use crate::failure::Failure;
use crate::manifest::Manifests;
use crate::plan::Mode;
use crate::project::config::{Config, given_or};
use crate::project::read_manifests;

pub async fn apply(arguments: Apply) -> Exit {
    let config = arguments.rules.config()?;
    let manifests = read(&arguments, &config)?;
    let note = skipped_note(&manifests);
    let mut options = arguments.change.options(Mode::Apply, &config, &arguments.access, &manifests);
    options.dry_runs_first = !arguments.skip_dry_run;
    let groups = Groups::for_pruning(&options.pruning);
    let (cluster, project) = Cluster::open(&config, &arguments.access, &manifests.objects, groups).await?;
    let desired = project.place(manifests.objects, &cluster.namespace)?;
    cluster.check_served(&desired, &options)?;
    options.caller = cluster.caller(&project).await?;

    let reader = cluster.reader(project.context(&options, cluster.time_or_now(arguments.change.now)));
    let consent = if arguments.yes { Consent::Given } else { Consent::Ask };
    let deployment = Deployment { consent, output: &arguments.output, timeout: arguments.timeout };
    let (status, stored) = deployment.carry_out(reader, &desired, note).await?;
    if arguments.wait && status == Status::Fine {
        await_ready(&cluster.api, &project.compiled.rules, &project.catalog, &stored, arguments.timeout).await?;
    }
    Ok(status)
}

fn read(arguments: &Apply, config: &Config) -> Result<Manifests, Failure> {
    let paths = given_or(&arguments.paths, &config.manifests);
    let manifests = read_manifests(&paths)?;
    if !arguments.change.allow_empty
        && let Err(failure) = require_objects(&paths, &manifests)
    {
        if arguments.change.prune && !paths.is_empty() {
            return Err(failure.help("nothing was pruned; to prune all of the owner's objects, add `--allow-empty`"));
        }
        return Err(failure);
    }
    if let Some(object) = manifests.objects.iter().find(|object| object.has_generated_name()) {
        let message = format!("{} has only a `generateName`, so it could not be found again", object.key());
        return Err(Failure::new(message).help("give it a name"));
    }
    Ok(manifests)
}
