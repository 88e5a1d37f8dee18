//! The rules and manifests that a command is given, and what the user is told about them.

use std::collections::BTreeSet;
use std::path::PathBuf;

use super::terminal;
use crate::diagnostic::Code;
use crate::failure::Failure;
use crate::manifest::{Manifests, Omission};
use crate::object::{GroupKind, Object, helm};
use crate::plan::{Plan, Variables};
use crate::project::config::Config;
use crate::project::file::name_of;
use crate::project::{Project, read_draft, read_manifests};
use crate::wording::{counted, listed};

/// The rules of `config`, checked against its schemas and the CRDs among `manifests`.
pub fn compile_offline<'o>(
    config: &Config,
    manifests: impl IntoIterator<Item = &'o Object> + Clone,
) -> Result<Project, Failure> {
    read_draft(config)?.for_objects(manifests).compile_offline()
}

/// Says that a misspelt path could go unnoticed. The other warnings are `lint`'s.
pub fn warn_of_missing_schemas(project: &Project) {
    let missing = project.compiled.diagnostics.iter().filter(|diagnostic| diagnostic.code == Code::NoSchema);
    let kinds: BTreeSet<&str> = missing.map(|diagnostic| diagnostic.site.text()).collect();
    if !kinds.is_empty() {
        let kinds = listed(kinds, 3, "and");
        terminal::warn(&format!(
            "no schema is known for {kinds}, so paths and defaults go unchecked; pass the CRD with `--schemas`"
        ));
    }
}

/// The manifests at `paths`, of which there must be some.
pub fn read_desired(paths: &[PathBuf]) -> Result<Manifests, Failure> {
    let manifests = read_manifests(paths)?;
    require_objects(paths, &manifests)?;
    Ok(manifests)
}

/// An input with no objects is usually a broken pipeline.
pub fn require_objects(paths: &[PathBuf], manifests: &Manifests) -> Result<(), Failure> {
    if paths.is_empty() {
        let help = "name files or folders, `-` for standard input, or list `manifests:` or `targets:` in kmolt.yaml";
        return Err(Failure::new("no manifests were given").help(help));
    }
    if !manifests.objects.is_empty() {
        return Ok(());
    }
    let names = listed(paths.iter().map(|path| name_of(path)), 3, "or");
    let help = if manifests.skipped.is_empty() {
        "the input is empty; if a command feeds it, that command may have failed".into()
    } else {
        let skipped = counted(manifests.skipped.len(), "document");
        format!("{skipped} with no `apiVersion` and `kind` got skipped; render charts and kustomizations first")
    };
    Err(Failure::new(format!("there are no Kubernetes objects in {names}")).help(help))
}

pub fn skipped_note(manifests: &Manifests) -> Option<String> {
    let mut sentences = Vec::new();
    if !manifests.skipped.is_empty() {
        let files: BTreeSet<&str> = manifests.skipped.iter().map(|place| &*place.file).collect();
        let skipped = counted(manifests.skipped.len(), "document");
        sentences.push(format!("Skipped {skipped} with no Kubernetes object, in {}.", listed(files, 3, "and")));
    }
    for omission in &manifests.omissions {
        if let Omission::Irregular(name, what) = omission {
            sentences.push(format!("Skipped `{name}`, which is {what}."));
        }
    }
    (!sentences.is_empty()).then(|| sentences.join(" "))
}

pub fn unvalidated_note<'p>(plans: impl IntoIterator<Item = &'p Plan>) -> Option<String> {
    let kinds: BTreeSet<&GroupKind> = plans.into_iter().flat_map(|plan| &plan.unvalidated).collect();
    if kinds.is_empty() {
        return None;
    }
    let kinds = listed(kinds, 8, "and");
    Some(format!(
        "Not validated: {kinds}. Pass the CRDs, or a new snapshot of the cluster's schemas, with `--schemas`."
    ))
}

/// Helm has filled in all that it will by the time that it prints a chart. Any other input may go on to Flux.
pub fn variables_in(objects: &[Object]) -> Variables {
    if objects.iter().any(helm::is_from_chart) { Variables::Literal } else { Variables::MayBeSubstituted }
}
