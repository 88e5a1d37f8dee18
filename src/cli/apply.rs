//! `apply`.

use super::arguments::Apply;
use super::connected::{Cluster, Groups};
use super::console::Consent;
use super::deployment::Deployment;
use super::exit::{Exit, Status};
use super::flags::ClusterFlags;
use super::inputs::{require_objects, skipped_note};
use super::targets::require_one;
use crate::cluster::readiness::await_ready;
use crate::failure::Failure;
use crate::manifest::Manifests;
use crate::object::Object;
use crate::plan::{Deployer, Mode};
use crate::project::config::{Config, given_or};
use crate::project::read_manifests;
use crate::target::ClusterChange;

/// What is applied, and where.
struct Input {
    config: Config,
    access: ClusterFlags,
    manifests: Manifests,
    /// Why an object's absence from a target proves nothing.
    skipped: Option<String>,
}

pub async fn apply(arguments: Apply) -> Exit {
    let Input { config, access, manifests, skipped } = input(&arguments)?;
    if let Some(object) = manifests.objects.iter().find(|object| object.has_generated_name()) {
        let message = format!("{} has only a `generateName`, so it could not be found again", object.key());
        return Err(Failure::new(message).help("give it a name"));
    }
    let note = skipped_note(&manifests).or(skipped.as_ref().map(|skipped| format!("Skipped: {skipped}.")));
    let mut options = arguments.change.options(Mode::Apply, &config, &access, &manifests);
    options.skipped_input = options.skipped_input.or(skipped);
    options.dry_runs_first = !arguments.skip_dry_run;
    let groups = Groups::for_pruning(&options.pruning);
    let (cluster, project) = Cluster::open(&config, &access, &manifests.objects, groups).await?;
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

fn input(arguments: &Apply) -> Result<Input, Failure> {
    let config = arguments.rules.config()?;
    let targets = arguments.targets.select(&config, &arguments.paths, &arguments.access)?;
    require_one(&targets, "`apply`")?;
    let deployer = match targets.first() {
        Some(target) if target.source.is_followed() => target.source.own_deployer(),
        Some(target) => target.deployer(),
        None => arguments.targets.deployer_of_paths(&config),
    };
    if deployer != Deployer::Kmolt {
        let failure = Failure::new(format!("{deployer} deploys these manifests, so `apply` leaves them alone"));
        return Err(
            failure.help("two deployers would undo each other's work; to hand them over, set `deployer: kmolt`")
        );
    }
    if !targets.is_empty()
        && let Some(target) =
            arguments.targets.render(targets, &arguments.rules, &arguments.access, None)?.targets.pop()
    {
        target.require_whole()?;
        let clusters = target.comparison.clusters();
        let objects: Vec<Object> = clusters.iter().flat_map(ClusterChange::objects).cloned().collect();
        if objects.is_empty() && !arguments.change.allow_empty {
            return Err(Failure::new("the target has no Kubernetes objects")
                .help("to prune all of the owner's objects, add `--allow-empty`"));
        }
        let skipped = clusters.iter().find_map(ClusterChange::skipped_input);
        let manifests = Manifests { objects, ..Manifests::default() };
        return Ok(Input { access: target.access(&arguments.access), config: target.config, manifests, skipped });
    }
    let manifests = read(arguments, &config)?;
    Ok(Input { config, access: arguments.access.clone(), manifests, skipped: None })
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
    Ok(manifests)
}
