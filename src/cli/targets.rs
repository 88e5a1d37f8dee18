//! Which targets a command takes, and rendering them.

use std::path::{Path, PathBuf};

use clap::Args;
use clap::builder::FalseyValueParser;

use super::exit::{Exit, Status};
use super::flags::{ClusterFlags, OutputFlags, RuleFlags};
use super::progress::Progress;
use super::terminal;
use crate::diagnostic::Severity;
use crate::failure::Failure;
use crate::object::origin::{Place, Position};
use crate::plan::{Deployer, Plan, TargetName};
use crate::project::config::{Config, FILE_NAME};
use crate::project::targets::{Target, TargetSource};
use crate::report::{Entry, Format, Report};
use crate::schema::KubernetesVersion;
use crate::target::{Baseline, ClusterChange, Comparison, Renderer, Repository, Request, Settings, render_targets};
use crate::wording::{listed, nearest};

#[derive(Args, Clone, Default)]
#[command(next_help_heading = "Targets")]
pub struct TargetFlags {
    /// A target of kmolt.yaml [default: all of them]
    #[arg(long = "target", value_name = "NAME", conflicts_with_all = ["paths", "kustomize"])]
    pub names: Vec<String>,
    /// Build this kustomization, as kubectl's -k does
    #[arg(short = 'k', long, value_name = "DIR", conflicts_with = "paths")]
    pub kustomize: Option<PathBuf>,
    /// Who applies the manifests: kmolt, kubectl, helm, flux or argocd
    #[arg(long, value_name = "NAME")]
    pub deployer: Option<Deployer>,
    /// Pull no charts; use only those in the cache
    #[arg(long, env = "KMOLT_OFFLINE", value_parser = FalseyValueParser::new())]
    pub offline: bool,
    /// Neither read nor write the cache
    #[arg(long)]
    pub no_cache: bool,
    /// Under --since, also render what the change does not reach
    #[arg(long)]
    pub render_all: bool,
    /// Leave `command` targets unexamined, as for a pull request that you do not trust
    #[arg(long)]
    pub no_commands: bool,
    /// Let kustomize run plugins and functions
    #[arg(long)]
    pub enable_plugins: bool,
}

/// A target, rendered.
pub struct RenderedTarget {
    pub target: Target,
    /// The project's settings, with the target's and the flags over them.
    pub config: Config,
    pub comparison: Comparison,
}

pub struct RenderedTargets {
    pub targets: Vec<RenderedTarget>,
    /// Those of the baseline's `kmolt.yaml` that today's lacks.
    pub dropped: Vec<Target>,
}

impl TargetFlags {
    pub fn is_given(&self) -> bool {
        !self.names.is_empty() || self.kustomize.is_some()
    }

    /// Who applies manifests that are given by their paths.
    pub fn deployer_of_paths(&self, config: &Config) -> Deployer {
        self.deployer.or(config.deployer).unwrap_or_default()
    }

    /// There are none if the command works on paths.
    pub fn select(&self, config: &Config, paths: &[PathBuf], access: &ClusterFlags) -> Result<Vec<Target>, Failure> {
        if !paths.is_empty() {
            return Ok(Vec::new());
        }
        if let Some(folder) = &self.kustomize {
            let place = Place {
                file: folder.join("kustomization.yaml").to_string_lossy().into(),
                position: Position { line: 1, column: 1 },
            };
            let target = Target {
                folder: folder.clone(),
                place,
                deployer: config.deployer,
                ..Target::of(TargetSource::Kustomize(".".into()))
            };
            return Ok(vec![self.over(&target, access)]);
        }
        if let Some(unknown) = self.names.iter().find(|name| !config.targets.contains_key(*name)) {
            let names = config.targets.keys().map(String::as_str);
            let help = match nearest(unknown, names.clone()) {
                Some(name) => format!("did you mean `{name}`?"),
                None if config.targets.is_empty() => "it has no `targets:`".into(),
                None => format!("it has {}", listed(names, 8, "and")),
            };
            return Err(Failure::new(format!("{FILE_NAME} has no target `{unknown}`")).help(help));
        }
        if !config.targets.is_empty() && !config.manifests.is_empty() && self.names.is_empty() {
            terminal::warn(&format!(
                "{FILE_NAME} has `targets`, so its own `manifests` are not read; move them into a target"
            ));
        }
        let wanted =
            config.targets.values().filter(|target| self.names.is_empty() || self.names.contains(&target.name));
        Ok(wanted.map(|target| self.over(target, access)).collect())
    }

    fn over(&self, target: &Target, access: &ClusterFlags) -> Target {
        Target {
            deployer: self.deployer.or(target.deployer),
            namespace: access.named_namespace().map(str::to_owned).or(target.namespace.clone()),
            context: access.context.clone().or(target.context.clone()),
            ..target.clone()
        }
    }

    /// Renders `targets` in the working tree, and at `since` if that is given.
    pub fn render(
        &self,
        targets: Vec<Target>,
        rules: &RuleFlags,
        access: &ClusterFlags,
        since: Option<&str>,
    ) -> Result<RenderedTargets, Failure> {
        let project = rules.config()?;
        let repository = match &self.kustomize {
            // Outside git, the user's own folder may refer to any other.
            Some(folder) => Repository::around(folder, Path::new("/"))?,
            None => Repository::around(&project.root, &project.root)?,
        };
        let settings = Settings {
            is_offline: self.offline,
            skips_cache: self.no_cache,
            skips_commands: self.no_commands,
            runs_plugins: self.enable_plugins,
        };
        let progress = Progress::new();
        let renderer = Renderer::new(repository, settings, progress.listener());
        let mut baseline = since.map(|reference| Baseline::at(&renderer, reference)).transpose()?;
        if let Some(baseline) = &mut baseline
            && self.kustomize.is_none()
        {
            baseline.read_config(&project)?;
        }

        let mut requests = Vec::new();
        let mut configs = Vec::new();
        for target in &targets {
            for path in target.rules.iter().chain(&target.schemas) {
                renderer.repository.path_of(&target.folder.join(path))?;
            }
            let config = rules.config_of(target)?;
            let earlier = baseline.as_ref().map_or(target, |baseline| baseline.earlier_form(target, &project));
            let kubernetes = config.kubernetes.unwrap_or(KubernetesVersion::NEWEST);
            // A rule may join any objects, and may itself be what has changed.
            let may_skip = config.rules.is_empty() && !self.render_all;
            requests.push(Request {
                target: target.clone(),
                earlier: self.over(earlier, access),
                kubernetes,
                may_skip,
            });
            configs.push(config);
        }
        let comparisons = render_targets(&renderer, &requests, baseline.as_ref())?;

        let mut dropped = Vec::new();
        if let Some(earlier) = baseline.and_then(|baseline| baseline.config).filter(|_| !self.is_given()) {
            dropped.extend(
                earlier
                    .targets
                    .into_values()
                    .filter(|old| requests.iter().all(|request| request.earlier.name != old.name)),
            );
        }
        let rendered = |((target, config), comparison)| RenderedTarget { target, config, comparison };
        Ok(RenderedTargets {
            targets: targets.into_iter().zip(configs).zip(comparisons).map(rendered).collect(),
            dropped,
        })
    }
}

/// For what works on a single cluster's objects. `what` is the command or the flag.
pub fn require_one(targets: &[Target], what: &str) -> Result<(), Failure> {
    if targets.len() <= 1 {
        return Ok(());
    }
    let names = listed(targets.iter().map(|target| &target.name), 8, "or");
    Err(Failure::new(format!("{what} takes exactly one target")).help(format!("choose {names} with `--target`")))
}

impl RenderedTarget {
    /// How to reach its cluster, and where objects without a namespace go.
    pub fn access(&self, flags: &ClusterFlags) -> ClusterFlags {
        ClusterFlags { context: self.target.context.clone(), namespace: self.target.namespace.clone(), ..flags.clone() }
    }

    /// Adds to `plan` what the rendering has to say of the same cluster.
    pub fn complete(&self, plan: &mut Plan, change: ClusterChange<'_>) {
        if !self.target.name.is_empty() {
            plan.target = Some(TargetName { name: self.target.name.clone(), cluster: change.cluster });
        }
        plan.unexamined = change.unexamined;
        plan.skipped = change.skipped;
        let is_denied = change.findings.iter().any(|finding| finding.severity.fails());
        plan.findings.extend(change.findings);
        if is_denied {
            plan.stop();
        }
        plan.sort();
    }

    fn failures(&self) -> Vec<(Failure, Place)> {
        let mut failures = self.comparison.failures();
        if !self.target.name.is_empty() {
            for (failure, _) in &mut failures {
                failure.message = format!("target {}: {}", self.target.name, failure.message);
            }
        }
        failures
    }

    /// No objects at all usually means a broken pipeline.
    pub fn require_objects(&self) -> Result<(), Failure> {
        let is_plain = matches!(self.target.source, TargetSource::Manifests(_) | TargetSource::Command(_));
        if is_plain && self.comparison.is_empty() {
            let failure = Failure::new(format!("target {} has no Kubernetes objects", self.target.name));
            return Err(failure.help("check its source, or take it out of kmolt.yaml"));
        }
        Ok(())
    }

    /// For the commands that pass the objects on, and so need all of them.
    pub fn require_whole(&self) -> Result<(), Failure> {
        self.require_unbroken()?;
        let clusters = self.comparison.clusters();
        let Some(part) = clusters.iter().flat_map(|cluster| &cluster.unexamined).find(|part| part.hides_objects) else {
            return Ok(());
        };
        let detail = part.detail.as_ref().map_or(String::new(), |detail| format!(" ({detail})"));
        Err(Failure::new(format!("{} cannot be rendered whole: {}{detail}", part.subject, part.reason)))
    }

    pub fn require_unbroken(&self) -> Result<(), Failure> {
        self.failures().into_iter().next().map_or(Ok(()), |(failure, _)| Err(failure))
    }
}

impl RenderedTargets {
    /// Prints the report, with what is broken, and gives the exit status that they call for.
    pub fn finish(&self, mut report: Report<'_>, output: &OutputFlags) -> Exit {
        let failures: Vec<_> = self.targets.iter().flat_map(RenderedTarget::failures).collect();
        for (failure, place) in &failures {
            // A person reads it on standard error.
            if output.format != Format::Text {
                let entry = Entry::new("kmolt", Severity::Error, &failure.message, Some(place.clone()));
                report.entries.insert(0, Entry { help: failure.help.clone(), ..entry });
            }
        }
        let status = terminal::finish(report, output)?;
        for (failure, _) in &failures {
            terminal::print_failure(failure);
        }
        Ok(if failures.is_empty() { status } else { Status::CouldNotRun })
    }
}
