//! `install`.

use std::collections::BTreeSet;

use jiff::Timestamp;
use k8s_openapi::api::core::v1::Namespace;

use super::cluster_arguments::Install;
use super::connected::{Cluster, Groups};
use super::console::Consent;
use super::deployment::Deployment;
use super::exit::{Exit, Status};
use super::flags::{OutputFlags, conflicts};
use super::inputs::{compile_offline, warn_of_missing_schemas};
use super::terminal;
use crate::cluster::readiness::await_ready;
use crate::cluster::{Api, Discovery, Resource};
use crate::diagnostic::Code;
use crate::failure::Failure;
use crate::install::{self, Installation, Settings};
use crate::manifest;
use crate::object::Object;
use crate::plan::{Mode, Options, Pruning};
use crate::project::config::Config;
use crate::project::{Project, read_draft};
use crate::report::{Entry, printable};

const DEFAULT_IMAGE: &str = concat!("kmolt:", env!("CARGO_PKG_VERSION"));

/// A rule with one of these would look installed, and protect nothing.
const PROTECT_NOTHING: [Code; 4] = [Code::EmptySelection, Code::WildcardKey, Code::CoreGroupOnly, Code::PartialPath];

pub async fn install(arguments: Install) -> Exit {
    let config = if arguments.crds_only { Config::default() } else { arguments.rules.config()?.require_rules()? };
    if arguments.export { export(&arguments, &config) } else { deploy(&arguments, &config).await }
}

fn export(arguments: &Install, config: &Config) -> Exit {
    let mut draft = read_draft(config)?;
    // The schemas say which projects the cluster has.
    draft.projects.add_cluster([], |_| false);
    let installation = generate(arguments, &draft.compile_offline()?, &Discovery::default())?;
    for note in &installation.notes {
        terminal::note(&printable(note));
    }
    terminal::print(&manifest::to_stream(installation.objects.iter().map(Object::value)))?;
    Ok(Status::Fine)
}

async fn deploy(arguments: &Install, config: &Config) -> Exit {
    let (cluster, project) = Cluster::open(config, &arguments.access, &[], Groups::AllForRoles).await?;
    let mut installation = generate(arguments, &project, &cluster.discovery)?;
    leave_out_missing_namespaces(&cluster.api, &mut installation).await?;

    // The user's rules are not about kmolt's own objects.
    let without_rules = compile_offline(&Config { kubernetes: Some(cluster.kubernetes), ..Config::default() }, [])?;
    let options = Options {
        owner: Some(install::OWNER.into()),
        pruning: if arguments.crds_only { Pruning::Off } else { Pruning::Everywhere },
        conflicts: conflicts(arguments.force_conflicts),
        dry_runs_first: true,
        ..Options::new(Mode::Install)
    };
    cluster.check_served(&installation.objects, &options)?;
    let reader = cluster.reader(without_rules.context(&options, cluster.api.clock().now()));
    let deployment =
        Deployment { consent: Consent::Given, output: &OutputFlags::default(), timeout: arguments.timeout };
    let (status, stored) = deployment.carry_out(reader, &installation.objects, None).await?;
    terminal::print("\n")?;
    for note in &installation.notes {
        terminal::print(&format!("{}\n", printable(note)))?;
    }
    if arguments.wait && status == Status::Fine {
        await_ready(&cluster.api, &without_rules.compiled.rules, &without_rules.catalog, &stored, arguments.timeout)
            .await?;
    }
    Ok(status)
}

fn generate(arguments: &Install, project: &Project, discovery: &Discovery) -> Result<Installation, Failure> {
    if arguments.crds_only {
        return Ok(Installation { objects: install::definitions(), notes: Vec::new() });
    }
    warn_of_missing_schemas(project);

    let empty = project.compiled.diagnostics.iter().filter(|diagnostic| PROTECT_NOTHING.contains(&diagnostic.code));
    terminal::note_entries(empty.map(Entry::from).collect());

    let settings = Settings {
        image: arguments.image.clone().unwrap_or(DEFAULT_IMAGE.into()),
        bundles: arguments.bundles.clone(),
        webhook: arguments.webhook,
        audit: arguments.audit,
        deletions_per_minute: arguments.max_deletions_per_minute,
        admission_only: arguments.admission_only,
        now: Timestamp::now(),
        served_groups: discovery.kinds().into_iter().map(|kind| kind.group.clone()).collect(),
    };
    let mut installation = install::installation(&project.compiled, &project.catalog, &settings)?;
    if arguments.image.is_none() && !arguments.admission_only {
        let note = format!("the image is `{DEFAULT_IMAGE}`; unless your nodes have it, push one and pass `--image`");
        installation.notes.push(note);
    }
    Ok(installation)
}

async fn leave_out_missing_namespaces(api: &Api, installation: &mut Installation) -> Result<(), Failure> {
    let resource = Resource::of::<Namespace>();
    let names: BTreeSet<String> = installation.objects.iter().map(|object| object.namespace().to_owned()).collect();
    for name in names.iter().filter(|name| !name.is_empty() && *name != install::NAMESPACE) {
        if api.get(&resource, &resource.key("", name)).await?.is_none() {
            installation.objects.retain(|object| object.namespace() != name);
            installation.notes.push(format!("the namespace `{name}` does not exist, so the evaluator has no rights in it; install again once it does"));
        }
    }
    Ok(())
}
