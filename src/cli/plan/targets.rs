//! A plan for each target, and for each cluster that it deploys to.

use std::path::PathBuf;

use super::after::refuse_overwriting_input;
use super::planner::{Planner, read_live};
use crate::cli::arguments;
use crate::cli::inputs::{compile_offline, warn_of_missing_schemas};
use crate::cli::targets::{RenderedTarget, RenderedTargets, TargetFlags, require_one};
use crate::cli::threads::block_on;
use crate::failure::Failure;
use crate::manifest::{KnownDocuments, Manifests};
use crate::object::Object;
use crate::object::origin::LazyPlace;
use crate::plan::{Plan, TargetName, Unexamined};
use crate::project::Project;
use crate::project::config::{Config, FILE_NAME};
use crate::project::targets::Target;
use crate::target::{ClusterChange, Side};

pub fn render(arguments: &arguments::Plan, config: &Config, targets: Vec<Target>) -> Result<RenderedTargets, Failure> {
    if !arguments.live.is_empty() {
        require_one(&targets, "`--live`")?;
    }
    if arguments.after.is_some() {
        require_one(&targets, "`--after`")?;
    }
    // What is written afterwards has to be all of the objects.
    let flags = TargetFlags {
        render_all: arguments.targets.render_all || arguments.after.is_some(),
        ..arguments.targets.clone()
    };
    let rendered = flags.render(targets, &arguments.rules, &arguments.access, arguments.since.as_deref())?;
    let inputs: Vec<PathBuf> = rendered.targets.iter().flat_map(|target| target.comparison.files()).collect();
    refuse_overwriting_input(arguments, config, &inputs)?;
    Ok(rendered)
}

pub fn plan(
    arguments: &arguments::Plan,
    rendered: &RenderedTargets,
    notes: &mut Vec<String>,
) -> Result<Vec<Plan>, Failure> {
    let mut plans = Vec::new();
    for target in &rendered.targets {
        for mut change in target.comparison.clusters() {
            let mut plan = if change.cluster.is_some() && arguments.since.is_none() {
                change.unexamined =
                    vec![unexamined(&target.target, "it is another cluster than the one that is compared")];
                Plan::default()
            } else {
                plan_cluster(arguments, target, &mut change, notes)?
            };
            target.complete(&mut plan, change);
            plans.push(plan);
        }
    }
    for target in &rendered.dropped {
        let reason = format!("it is no longer a target of {FILE_NAME}, so what becomes of its objects is not known");
        let unexamined = vec![Unexamined { is_changed: true, ..unexamined(target, &reason) }];
        plans.push(Plan {
            target: Some(TargetName { name: target.name.clone(), cluster: None }),
            unexamined,
            ..Plan::default()
        });
    }
    Ok(plans)
}

fn unexamined(target: &Target, reason: &str) -> Unexamined {
    let origin = LazyPlace::Known(target.place.clone());
    Unexamined {
        subject: "all of it".into(),
        detail: None,
        reason: reason.into(),
        origin,
        is_changed: false,
        hides_objects: true,
    }
}

fn plan_cluster(
    arguments: &arguments::Plan,
    target: &RenderedTarget,
    change: &mut ClusterChange<'_>,
    notes: &mut Vec<String>,
) -> Result<Plan, Failure> {
    if !arguments.change.allow_empty {
        target.require_objects()?;
    }
    let access = target.access(&arguments.access);
    let mut planner = Planner::new(arguments, &target.config, &access, &Manifests::default());
    planner.options.skipped_input = change.skipped_input();
    if arguments.cluster {
        let objects: Vec<Object> = change.objects().cloned().collect();
        let place = |project: &Project, namespace: &str| Ok(change.sides(&project.catalog, namespace)?.1);
        return block_on(planner.against_cluster(&objects, place, notes));
    }
    let live =
        if arguments.live.is_empty() { Vec::new() } else { read_live(&arguments.live, &KnownDocuments::default())? };
    let project = compile_offline(&target.config, live.iter().chain(change.objects()))?;
    warn_of_missing_schemas(&project);
    let (mut earlier, desired) = change.sides(&project.catalog, access.offline_namespace())?;
    if arguments.since.is_none() {
        earlier =
            Side { objects: project.place(live, access.offline_namespace())?, delivery: desired.delivery.clone() };
    }
    planner.against_files(&project, earlier, desired)
}
