//! Plans the objects of one cluster against a baseline, wherever they have come from.

use std::path::PathBuf;
use std::sync::Arc;

use super::after::write_after;
use crate::cli::arguments::{self, DryRunStrategy};
use crate::cli::connected::{Cluster, Groups};
use crate::cli::dry_run::plan_with_dry_run;
use crate::cli::flags::{ClusterFlags, time_or_now};
use crate::cli::inputs::variables_in;
use crate::cli::terminal;
use crate::cluster::{Planned, plan_against_cluster};
use crate::failure::Failure;
use crate::manifest::{KnownDocuments, Manifests};
use crate::object::Object;
use crate::plan::{Baseline, Deployer, Earlier, Mode, Options, Plan, World, plan_change};
use crate::project::config::Config;
use crate::project::disk::Disk;
use crate::project::{Project, read_manifests_from};
use crate::target::Side;

pub struct Planner<'p> {
    arguments: &'p arguments::Plan,
    config: &'p Config,
    access: &'p ClusterFlags,
    pub options: Options,
}

impl<'p> Planner<'p> {
    pub fn new(
        arguments: &'p arguments::Plan,
        config: &'p Config,
        access: &'p ClusterFlags,
        manifests: &Manifests,
    ) -> Planner<'p> {
        let mode = if arguments.cluster { Mode::ClusterPreview } else { Mode::Offline };
        Planner { arguments, config, access, options: arguments.change.options(mode, config, access, manifests) }
    }

    pub fn against_files(self, project: &Project, earlier: Side, mut desired: Side) -> Result<Plan, Failure> {
        let Planner { arguments, access, mut options, .. } = self;
        if arguments.since.is_some() {
            options.baseline = Baseline::Commit;
            // The earlier manifests lack the owner's label, which `apply` has put on their objects.
            for unit in desired.delivery.units.iter_mut().filter(|unit| unit.deployer == Deployer::Kmolt) {
                unit.prunes = arguments.change.prune;
            }
        }
        options.caller = Some(access.caller());
        options.variables = variables_in(&desired.objects);
        options.delivery = Arc::new(desired.delivery);
        let context = project.context(&options, time_or_now(arguments.change.now));
        let (plan, world) =
            plan_change(context, Earlier { objects: earlier.objects, delivery: &earlier.delivery }, &desired.objects);
        finish(arguments, world)?;
        Ok(plan)
    }

    /// `place` gives `objects` their namespaces, once the cluster has said which kinds have one.
    pub async fn against_cluster(
        self,
        objects: &[Object],
        place: impl FnOnce(&Project, &str) -> Result<Side, Failure>,
        notes: &mut Vec<String>,
    ) -> Result<Plan, Failure> {
        let Planner { arguments, config, access, mut options } = self;
        let groups = Groups::for_pruning(&options.pruning);
        let (cluster, project) = Cluster::open(config, access, objects, groups).await?;
        let Side { objects: desired, delivery } = place(&project, &cluster.namespace)?;
        cluster.check_served(&desired, &options)?;
        if delivery.units.iter().any(|unit| unit.prunes) {
            notes.push("Against a cluster, what the deployer would prune is not shown; `--since` shows it.".into());
        }
        options.delivery = Arc::new(delivery);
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
        finish(arguments, world)?;
        Ok(plan)
    }
}

fn finish(arguments: &arguments::Plan, world: World) -> Result<(), Failure> {
    if let Some(file) = &arguments.after {
        write_after(file, &world)?;
    }
    // The process is about to end, and freeing each object would take a good part of the run.
    std::mem::forget(world);
    Ok(())
}

pub fn read_live(paths: &[PathBuf], known: &KnownDocuments<'_>) -> Result<Vec<Object>, Failure> {
    let objects = read_manifests_from(&Disk, paths, known)?.objects;
    if objects.is_empty() {
        terminal::warn("`--live` holds no objects, so everything is new");
    }
    Ok(objects)
}
