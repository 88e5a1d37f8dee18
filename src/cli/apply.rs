//! `apply`.

use super::arguments::Apply;
use super::config::{Config, given_or};
use super::deployment::Deployment;
use super::inputs::{Cluster, read_desired, skipped_note};
use super::{Exit, Status};
use crate::cluster::readiness::await_ready;
use crate::failure::Failure;
use crate::plan::{Options, Reach};

pub async fn apply(arguments: Apply) -> Exit {
    let config = Config::with_flags(&arguments.rules)?;
    let mut manifests =
        read_desired(&given_or(&arguments.paths, config.manifests.clone()), arguments.change.allow_empty).map_err(
            |failure| match arguments.change.prune && failure.message.starts_with("there are no") {
                true => failure.help("nothing was pruned; to prune all of the owner's objects, add `--allow-empty`"),
                false => failure,
            },
        )?;
    if let Some(object) = manifests.objects.iter().find(|object| object.has_generated_name()) {
        return Err(Failure::new(format!(
            "{} has only a `generateName`, so it could not be found again",
            object.key()
        ))
        .help("give it a name"));
    }
    let (cluster, project) =
        Cluster::open(&config, &arguments.access, &manifests.objects, arguments.change.prune).await?;
    let desired = project.place(std::mem::take(&mut manifests.objects), &cluster.namespace)?;
    cluster.check_served(&desired)?;
    let options = Options {
        caller: cluster.caller(&project).await?,
        reach: Reach::Desired,
        applies: true,
        from_server: true,
        ..arguments.change.options(&arguments.access)
    };
    let reader = cluster.reader(project.context(&options, arguments.change.now));
    let deployment = Deployment { asks: !arguments.yes, output: &arguments.output, patience: arguments.timeout };
    let (status, stored) = deployment.carry_out(reader, &desired, skipped_note(&manifests)).await?;
    if arguments.wait && status == Status::Fine {
        await_ready(&cluster.api, &project.catalog, &stored, arguments.timeout).await?;
    }
    Ok(status)
}
