//! A plan of manifests that are given by their paths.

use std::path::PathBuf;

use super::after::refuse_overwriting_input;
use super::planner::{Planner, read_live};
use crate::cli::arguments;
use crate::cli::inputs::{compile_offline, require_objects, skipped_note, warn_of_missing_schemas};
use crate::cli::terminal;
use crate::cli::threads::block_on;
use crate::failure::Failure;
use crate::manifest::KnownDocuments;
use crate::object::Object;
use crate::plan::{Delivery, Plan, Unit};
use crate::project::config::{Config, FILE_NAME, given_or};
use crate::project::file::{FileSource, InputFile, RULES, is_standard_input, name_of};
use crate::project::git::Commit;
use crate::project::{Project, read_manifests, read_manifests_from};
use crate::source::Source;
use crate::target::Side;

pub fn plan(arguments: &arguments::Plan, config: &Config, notes: &mut Vec<String>) -> Result<Plan, Failure> {
    let paths = given_or(&arguments.paths, &config.manifests);
    if paths.iter().chain(&arguments.live).filter(|path| is_standard_input(path)).count() > 1 {
        return Err(Failure::new("standard input can be read only once"));
    }
    refuse_overwriting_input(arguments, config, &paths)?;
    let manifests = read_manifests(&paths)?;
    // With no manifests at all, the plan shows what the evaluator would do with the live objects.
    let is_preview = paths.is_empty() && !arguments.live.is_empty() && !arguments.change.prune;
    if !is_preview && !arguments.change.allow_empty {
        require_objects(&paths, &manifests)?;
    }
    notes.extend(skipped_note(&manifests));

    let planner = Planner::new(arguments, config, &arguments.access, &manifests);
    let delivery = Delivery::by(Unit::of(arguments.targets.deployer_of_paths(config)));
    if arguments.cluster {
        let place = |project: &Project, namespace: &str| {
            Ok(Side { objects: project.place(manifests.objects.clone(), namespace)?, delivery })
        };
        return block_on(planner.against_cluster(&manifests.objects, place, notes));
    }
    let known = KnownDocuments::of(&manifests.objects);
    let live = match &arguments.since {
        Some(reference) => read_earlier(arguments, config, reference, &paths, &known)?,
        None => read_live(&arguments.live, &known)?,
    };
    let project = compile_offline(config, live.iter().chain(&manifests.objects))?;
    warn_of_missing_schemas(&project);
    let namespace = arguments.access.offline_namespace();
    let (desired, live) =
        rayon::join(|| project.place(manifests.objects, namespace), || project.place(live, namespace));
    let desired = Side { objects: desired?, delivery: delivery.clone() };
    planner.against_files(&project, Side { objects: live?, delivery }, desired)
}

fn read_earlier(
    arguments: &arguments::Plan,
    config: &Config,
    reference: &str,
    paths: &[PathBuf],
    known: &KnownDocuments<'_>,
) -> Result<Vec<Object>, Failure> {
    let commit = Commit { reference };
    let mut paths = paths.to_vec();
    if arguments.paths.is_empty()
        && let Some(earlier) = earlier_config(&commit, config).filter(|earlier| !earlier.manifests.is_empty())
    {
        paths = earlier.manifests;
    }
    for path in &paths {
        if !commit.has(path)? {
            let advice = "if it was moved, name a folder that holds both places";
            terminal::warn(&format!(
                "`{}` did not exist at `{reference}`, so all of it is new; {advice}",
                name_of(path)
            ));
        }
    }
    Ok(read_manifests_from(&commit, &paths, known)?.objects)
}

/// One that cannot be read counts as none, since the change may be its repair.
fn earlier_config(commit: &Commit<'_>, current: &Config) -> Option<Config> {
    let file = commit.find(&current.root.join(FILE_NAME), RULES).ok()?.pop()?;
    Config::parse(current.root.clone(), &Source::new(&file.name(), file.text().ok()?)).ok()
}
