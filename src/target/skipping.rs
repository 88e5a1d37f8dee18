//! Which units a change reaches. The others are not rendered, as long as the plan's verdict cannot depend on them.
//!
//! Each unit first has a dry run, which reads its files and runs no tool. It is skipped if that comes out the same on
//! both sides, and its files show no sign of bearing on what has changed.

use std::collections::{HashMap, HashSet};
use std::sync::LazyLock;

use regex::bytes::Regex;

use super::rendering::{RenderedUnit, Wanted, by_name};
use crate::object::{Key, Object};
use crate::schema::{Catalog, KubernetesVersion};

/// Fewer are rendered all the same, so that a small repository's plan covers all of it.
pub const FEWEST_SKIPPED: usize = 20;

/// A unit with one of these may deploy other units, a CRD, or a chart that is made of the repository's files.
static LEADS_FURTHER: LazyLock<Option<Regex>> = LazyLock::new(|| {
    let definitions = r"kustomize\.toolkit\.fluxcd\.io/v\d|repoURL|CustomResourceDefinition";
    Regex::new(&format!(
        r#"{definitions}|(?s-u:HelmRelease.*"?kind"?: *["']?(GitRepository|HelmChart|ExternalArtifact))"#
    ))
    .ok()
});

/// Such a release may read any object.
const RELEASE_WITH_VARIABLE_NAME: &str = r"(?s-u:HelmRelease.*\sname: [^\n]*\$\{)";

/// What has been decided so far, for both sides of one target.
pub struct Reach<'r> {
    /// The paths that differ between the commit and the working tree.
    pub changed: &'r HashSet<String>,
    /// The names of the units that have to be rendered.
    pub wanted: HashSet<String>,
}

impl Reach<'_> {
    /// Whether a unit can wait, going by its own dry run.
    pub fn may_skip(&self, dry_run: &RenderedUnit) -> bool {
        let Some(texts) = &dry_run.skipped else { return false };
        let is_set =
            dry_run.unit.definition.as_ref().is_some_and(|definition| definition.kind().kind == "ApplicationSet");
        let leads_further = |bytes: &[u8]| LEADS_FURTHER.as_ref().is_none_or(|signs| signs.is_match(bytes));
        !is_set
            && dry_run.failure.is_none()
            && !dry_run.inputs.keys().any(|path| self.changed.contains(path))
            && !texts.iter().any(|content| leads_further(&content.bytes))
    }
}

pub enum Verdict {
    /// What is skipped may stay so.
    Enough,
    /// The names of further units to render.
    More(Vec<String>),
    Everything,
}

pub fn review(earlier: &[RenderedUnit], current: &[RenderedUnit]) -> Verdict {
    let before = by_name(earlier);
    let mut more = Vec::new();
    let mut changed = Vec::new();
    let mut has_removal = false;
    for rendered in current {
        let other = before.get(rendered.unit.name.as_str()).copied();
        if rendered.skipped.is_none() && other.is_none_or(|other| other.skipped.is_none()) {
            has_removal |= add_changed_objects(other, rendered, &mut changed);
        } else if other.is_none_or(|other| other.skipped.is_none() || !other.has_inputs_of(rendered)) {
            more.push(rendered.unit.name.clone());
        }
    }
    let skipped = || current.iter().chain(earlier).filter(|rendered| rendered.skipped.is_some());
    // What is looked for and not found may be in a unit that has been skipped.
    for wanted in earlier.iter().chain(current).flat_map(|rendered| &rendered.wanted) {
        more.extend(
            skipped().filter(|rendered| may_deploy(rendered, wanted)).map(|rendered| rendered.unit.name.clone()),
        );
    }
    if !more.is_empty() {
        return Verdict::More(more);
    }
    // Anything may use what is removed, and any chart may have the CRD of a custom kind.
    let names: HashSet<&str> = current.iter().map(|rendered| rendered.unit.name.as_str()).collect();
    if has_removal
        || before.keys().any(|name| !names.contains(name))
        || changed.iter().any(|object| has_to_do_with_crds(object))
    {
        return Verdict::Everything;
    }
    // A unit that has the name of a changed object may deploy it too, or read it for a release.
    let mut signs: Vec<String> = changed.iter().map(|object| regex::escape(object.name())).collect();
    if changed.iter().any(|object| is_read_by_releases(object)) {
        signs.push(RELEASE_WITH_VARIABLE_NAME.into());
    }
    if !signs.is_empty() {
        let Ok(mention) = Regex::new(&signs.join("|")) else { return Verdict::Everything };
        more.extend(
            skipped().filter(|rendered| has_match(rendered, &mention)).map(|rendered| rendered.unit.name.clone()),
        );
    }
    if more.is_empty() { Verdict::Enough } else { Verdict::More(more) }
}

/// Returns whether an object has gone.
fn add_changed_objects<'u>(
    earlier: Option<&RenderedUnit>,
    current: &'u RenderedUnit,
    changed: &mut Vec<&'u Object>,
) -> bool {
    let mut before: HashMap<&Key, &Object> =
        earlier.iter().flat_map(|rendered| &rendered.objects).map(|object| (object.key(), object)).collect();
    for object in &current.objects {
        if before.remove(object.key()).is_none_or(|old| old.value() != object.value()) {
            changed.push(object);
        }
    }
    let has_moved = earlier.is_some_and(|earlier| {
        (&earlier.namespace, &earlier.unit.cluster, &earlier.unit.release)
            != (&current.namespace, &current.unit.cluster, &current.unit.release)
    });
    has_moved || !before.is_empty()
}

/// The deployers' own kinds are in nearly every change, and their CRDs seldom in a chart that the target deploys.
fn has_to_do_with_crds(object: &Object) -> bool {
    let kind = object.kind();
    let is_of_deployer =
        kind.group.ends_with(".fluxcd.io") || (kind.group == "argoproj.io" && kind.kind.starts_with("App"));
    kind.is_crd() || !(is_of_deployer || Catalog::new(KubernetesVersion::NEWEST).is_built_in_group(&kind.group))
}

fn is_read_by_releases(object: &Object) -> bool {
    let kind = object.kind();
    kind.is("", "ConfigMap") || kind.is("", "Secret") || kind.group.starts_with("source.")
}

fn may_deploy(rendered: &RenderedUnit, wanted: &Wanted) -> bool {
    let has = |text: &str| {
        rendered.skipped.iter().flatten().any(|content| String::from_utf8_lossy(&content.bytes).contains(text))
    };
    has(&wanted.name) && (!wanted.is_source || has("source.toolkit.fluxcd.io") || has("source.extensions.fluxcd.io"))
}

fn has_match(rendered: &RenderedUnit, pattern: &Regex) -> bool {
    rendered.skipped.iter().flatten().any(|content| pattern.is_match(&content.bytes))
}
