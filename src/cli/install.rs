//! `install` and `uninstall`.

use std::collections::BTreeSet;

use super::arguments::OutputFlags;
use super::cluster_arguments::{Install, Uninstall};
use super::config::Config;
use super::deployment::Deployment;
use super::inputs::{Cluster, Project};
use super::{Exit, Status, terminal};
use crate::cluster::readiness::await_ready;
use crate::cluster::{Api, Resource};
use crate::diagnostic::Code;
use crate::failure::Failure;
use crate::install::{self, Installation, Settings};
use crate::manifest;
use crate::object::{Key, Object};
use crate::plan::{Options, Reach};
use crate::report::{Entry, printable};
use crate::wording::counted;

const DEFAULT_IMAGE: &str = concat!("kmolt:", env!("CARGO_PKG_VERSION"));

fn generate(arguments: &Install, project: &Project) -> Result<Installation, Failure> {
    let settings = Settings {
        image: arguments.image.clone().unwrap_or(DEFAULT_IMAGE.into()),
        bundles: arguments.bundles.clone(),
        webhook: arguments.webhook,
        audit: arguments.audit,
        deletions_per_minute: arguments.max_deletions_per_minute,
        admission_only: arguments.admission_only,
    };
    project.warn_of_missing_schemas();
    // A rule that can select nothing would look installed, and protect nothing.
    terminal::note_entries(
        project
            .compiled
            .diagnostics
            .iter()
            .filter(|diagnostic| diagnostic.code == Code::EmptySelection)
            .map(Entry::from)
            .collect(),
    );
    let mut installation = install::installation(&project.compiled, &project.catalog, &settings)?;
    let lacks_image = arguments.image.is_none() && !arguments.admission_only;
    installation
        .notes
        .extend(lacks_image.then(|| {
            format!("the image is `{DEFAULT_IMAGE}`; unless your nodes have it, push one and pass `--image`")
        }));
    Ok(installation)
}

pub async fn install(arguments: Install) -> Exit {
    let config =
        if arguments.crds_only { Config::default() } else { Config::with_flags(&arguments.rules)?.require_rules()? };
    let describe = |project: &Project| match arguments.crds_only {
        true => Ok(Installation { objects: install::definitions(), notes: Vec::new() }),
        false => generate(&arguments, project),
    };
    if arguments.export {
        let Installation { objects, notes } = describe(&Project::offline(&config, [])?)?;
        notes.iter().for_each(|note| terminal::note(&printable(note)));
        return terminal::print(&manifest::to_stream(objects.iter().map(Object::value))).map(|()| Status::Fine);
    }
    let (cluster, project) = Cluster::open(&config, &arguments.access, &[], true).await?;
    let Installation { mut objects, mut notes } = describe(&project)?;
    for namespace in missing_namespaces(&cluster.api, &objects).await? {
        notes.push(format!("the namespace `{namespace}` does not exist, so the evaluator has no rights in it; install again once it does"));
        objects.retain(|object| object.namespace() != namespace);
    }
    cluster.check_served(&objects)?;
    // The user's rules are not about kmolt's own objects.
    let plain = Project::offline(&Config::default(), [])?;
    let options = Options {
        owner: Some(install::OWNER.into()),
        prune: !arguments.crds_only,
        reach: Reach::NoReactions,
        applies: true,
        from_server: true,
        force_conflicts: arguments.force_conflicts,
        ..Options::default()
    };
    let deployment = Deployment { asks: false, output: &OutputFlags::default(), patience: arguments.timeout };
    let (status, stored) = deployment.carry_out(cluster.reader(plain.context(&options, None)), &objects, None).await?;
    terminal::print(&notes.iter().fold("\n".to_owned(), |text, note| text + &printable(note) + "\n"))?;
    if arguments.wait && status == Status::Fine {
        await_ready(&cluster.api, &plain.catalog, &stored, arguments.timeout).await?;
    }
    Ok(status)
}

async fn missing_namespaces(api: &Api, objects: &[Object]) -> Result<Vec<String>, Failure> {
    let (namespaces, mut missing) = (Resource::well_known("", "Namespace", "namespaces", false), Vec::new());
    for name in objects
        .iter()
        .map(Object::namespace)
        .filter(|name| !name.is_empty() && *name != install::NAMESPACE)
        .collect::<BTreeSet<_>>()
    {
        missing.extend(
            api.get(&namespaces, &Key::new(namespaces.kind.clone(), "", name))
                .await?
                .is_none()
                .then(|| name.to_owned()),
        );
    }
    Ok(missing)
}

pub async fn uninstall(arguments: Uninstall) -> Exit {
    let (api, _) = Api::connect(&arguments.access.connection()).await?;
    let install::Removal { doomed, kept } = install::find_installed(&api).await?;
    if !arguments.yes && !doomed.is_empty() {
        doomed.iter().for_each(|(_, object)| terminal::note(&format!("  - {}", printable(&object.key().to_string()))));
        let count = counted(doomed.len(), "object");
        match terminal::confirm(&format!("This deletes {count}. Go ahead?")) {
            None => {
                return Err(Failure::new(format!(
                    "this deletes {count}, and there is no terminal to ask on; pass `--yes`"
                )));
            }
            Some(false) => return Err(Failure::new("cancelled; nothing was deleted")),
            Some(true) => {}
        }
    }
    for (resource, object) in &doomed {
        // Their controllers keep writing status, so only the UID is a precondition.
        api.delete(
            resource,
            &object.edited(|value| drop(value.remove_at(&["metadata", "resourceVersion"]))),
            "Background",
        )
        .await?;
        terminal::print(&format!("  - deleted  {}\n", printable(&object.key().to_string())))?;
    }
    kept.iter().for_each(|note| terminal::warn(note));
    terminal::print(&if doomed.is_empty() {
        "There is nothing to remove.\n".into()
    } else {
        format!("Removed {}.\n", counted(doomed.len(), "object"))
    })
    .map(|()| Status::Fine)
}
