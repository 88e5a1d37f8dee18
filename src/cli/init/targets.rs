//! Writes down the targets of an existing repository.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use crate::cli::progress::Progress;
use crate::failure::Failure;
use crate::manifest::to_yaml;
use crate::object::{Value, value};
use crate::plan::Deployer;
use crate::project::config::FILE_NAME;
use crate::project::targets::TargetSource;
use crate::report::printable;
use crate::target::{Discovered, Renderer, Repository, Settings, discover};
use crate::wording::{counted, shortened};

const WORKFLOW: &str = ".github/workflows/kmolt.yml";
const FEW_TARGETS: usize = 10;
const HEADER: &str = "\
# A target is one thing that gets deployed to one cluster. Delete those that you do not deploy.
# Where another tool applies a kustomization or plain manifests, say so: `deployer: kubectl`, `flux` or `argocd`.
";

pub struct Found {
    pub files: Vec<(PathBuf, String)>,
    pub summary: String,
}

/// `None` if there are no targets in `folder`.
pub fn find(folder: &Path) -> Result<Option<Found>, Failure> {
    let progress = Progress::new();
    let settings = Settings { is_offline: true, skips_commands: true, ..Settings::default() };
    let renderer = Renderer::new(Repository::around(folder, folder)?, settings, progress.listener());
    let within = renderer.repository.path_of(folder)?;
    let discovered = discover(&renderer, &within)?;
    if discovered.is_empty() {
        return Ok(None);
    }

    let mut config = format!("{HEADER}targets:\n");
    let mut lines = Vec::new();
    // Where Flux or Argo CD is in use, it most likely deploys the other overlays too, from objects that are elsewhere.
    let controller =
        discovered.iter().find(|target| target.source.is_followed()).map(|target| setting_of(&target.source).0);
    let mut lacks_deployer = false;
    for (name, Discovered { source, failure, broken, is_refused_by_flux }) in
        named(&discovered, &renderer.repository.root.join(&within))
    {
        let (key, setting) = setting_of(source);
        let mut settings = value!({key: setting});
        let is_deployed_by_kmolt = source.own_deployer() == Deployer::Kmolt;
        match controller {
            Some(controller) if is_deployed_by_kmolt && !is_refused_by_flux => {
                settings.set_at(&["deployer"], controller)
            }
            _ => lacks_deployer |= is_deployed_by_kmolt,
        }
        let yaml = to_yaml(&value!({&name: settings}));
        let indent = if failure.is_some() { "  # " } else { "  " };
        if let Some(failure) = failure {
            let cause = printable(&shortened(&failure.message, 300)).into_owned();
            config += &format!("  # This does not render as it is: {cause}\n");
            lines.push(format!("  {}: left out, as it does not render: {cause}", printable(&name)));
        } else {
            lines.push(format!("  {} ({key}: {})", printable(&name), printable(&source.paths().join(", "))));
        }
        lines.extend(broken.iter().map(|message| format!("    broken: {}", printable(&shortened(message, 300)))));
        config.extend(yaml.lines().map(|line| format!("{indent}{line}\n")));
    }
    if lacks_deployer {
        lines.push("\nIf Flux or Argo CD deploys an overlay or a folder, set its `deployer`. Until then, nothing counts as pruned.".into());
    }
    let mut files = vec![(folder.join(FILE_NAME), config)];
    // GitHub reads workflows only at the root.
    if within.is_empty() && folder.join(WORKFLOW).symlink_metadata().is_err() {
        files.push((folder.join(WORKFLOW), include_str!("../starter/review.yaml").into()));
    }
    let count = discovered.iter().filter(|target| target.failure.is_none()).count();
    Ok(Some(Found { files, summary: format!("Found {}:\n{}\n", counted(count, "target"), lines.join("\n")) }))
}

fn setting_of(source: &TargetSource) -> (&'static str, Value) {
    match source {
        TargetSource::Manifests(paths) => ("manifests", value!(paths)),
        TargetSource::Kustomize(path) => ("kustomize", value!(path)),
        TargetSource::Helm(helm) => ("helm", value!({"chart": helm.chart})),
        TargetSource::Flux(path) => ("flux", value!(path)),
        TargetSource::ArgoCd(paths) if paths.len() == 1 => ("argocd", value!(paths[0])),
        TargetSource::ArgoCd(paths) => ("argocd", value!(paths)),
        TargetSource::Command(words) => ("command", value!(words)),
    }
}

/// Each is called after as much of the end of its path as tells it from the others.
fn named<'d>(discovered: &'d [Discovered], folder: &Path) -> BTreeMap<String, &'d Discovered> {
    let endings: Vec<Vec<String>> = discovered.iter().map(|target| endings(&target.source, folder)).collect();
    let mut named = BTreeMap::new();
    for (position, target) in discovered.iter().enumerate() {
        let others = endings.iter().enumerate().filter(|(other, _)| *other != position);
        let taken: BTreeSet<&String> = others.flat_map(|(_, endings)| endings).collect();
        // Among many, one word such as `base` says little.
        let own = &endings[position][usize::from(discovered.len() > FEW_TARGETS && endings[position].len() > 1)..];
        let mut name =
            own.iter().find(|ending| !taken.contains(ending)).or(own.last()).cloned().unwrap_or("main".into());
        while named.contains_key(&name) {
            name += "-2";
        }
        named.insert(name, target);
    }
    named
}

/// `production`, `overlays-production` and so on. The folder that was searched stands for `.`.
fn endings(source: &TargetSource, folder: &Path) -> Vec<String> {
    let first = Path::new(source.paths().first().map_or(".", String::as_str));
    let path = match source.paths() {
        [_, _, ..] => first.parent().unwrap_or(first).to_owned(),
        _ if folder.join(first).is_file() => first.with_extension(""),
        _ => first.to_owned(),
    };
    let mut names: Vec<_> = path.iter().filter(|name| *name != ".").map(|name| name.to_string_lossy()).collect();
    if names.is_empty() {
        names.extend(folder.file_name().map(|name| name.to_string_lossy()));
    }
    (0..names.len()).rev().map(|start| names[start..].join("-")).collect()
}
