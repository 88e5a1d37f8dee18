//! Manifests with their revision names and references filled in, for another deployer to apply.

use std::collections::HashSet;

use super::directory::Directory;
use super::references::references;
use super::{Context, Plan, World, desired};
use crate::diagnostic::Severity;
use crate::eval::Finding;
use crate::object::{Key, Object, Path, Segment, Text, Value};

/// Each deployer's way of saying "do not prune this", and whether its value is a list of options.
const KEEP: [(&str, &str, bool); 4] = [
    ("helm.sh/resource-policy", "keep", false),
    ("argocd.argoproj.io/sync-options", "Prune=false", true),
    ("argocd.argoproj.io/compare-options", "IgnoreExtraneous", true),
    ("kustomize.toolkit.fluxcd.io/prune", "disabled", false),
];

/// The objects in the order that they came in, and the findings about them.
pub fn render(context: Context<'_>, objects: &[Object]) -> (Vec<Object>, Plan) {
    let desired::Planned { mut plan, mut manifests, families } =
        desired::plan(context, objects, &World::default(), false);
    let mut renamed = Renamed::default();
    for (written, manifest) in
        objects.iter().zip(&mut manifests).filter(|(written, manifest)| written.name() != manifest.name())
    {
        if let Some(rule) = families.get(written.key()).and_then(|standing| standing.adopted_by.as_ref()) {
            renamed.names.insert(written.name());
            renamed.rules.insert(written.key().address(), written.key(), rule);
        }
        if context.rules.referrers_of(manifest.kind()).any(|referrers| referrers.holds) {
            *manifest = manifest.edited(keep_from_pruning);
        }
    }
    if !renamed.names.is_empty() {
        warn_of_loose_ends(context, objects, &renamed, &mut plan.findings);
    }
    plan.sort();
    (manifests, plan)
}

/// The objects that get a new name.
#[derive(Default)]
struct Renamed<'r> {
    rules: Directory<&'r Text>,
    /// Every string of every object is looked up, and nearly all are no name.
    names: HashSet<&'r str>,
}

fn warn_of_loose_ends(context: Context<'_>, objects: &[Object], renamed: &Renamed<'_>, findings: &mut Vec<Finding>) {
    let mut used = HashSet::new();
    for written in objects {
        let named = references(context.rules, written);
        for reference in &named {
            used.extend(renamed.rules.near(reference.address()).map(|(key, _)| key).filter(|key| reference.names(key)));
        }
        let covered: Vec<&Path> = named.iter().map(|reference| &reference.at).collect();
        find_leftovers(
            &Search { object: written, renamed, covered: &covered },
            written.value(),
            &mut Path::default(),
            findings,
        );
    }
    let is_unused = |written: &&Object| {
        context.rules.referrers_of(written.kind()).next().is_some() && !used.contains(written.key())
    };
    for written in objects.iter().filter(is_unused) {
        for (_, rule) in renamed.rules.near(written.key().address()).filter(|(key, _)| *key == written.key()) {
            let finding = Finding::new(
                crate::eval::FindingOrigin::rule(rule),
                Severity::Warn,
                written,
                "it gets a new name, but nothing among the inputs uses it",
            );
            findings.push(
                finding.help(
                    "whatever names it from elsewhere will not find it; render them together, or narrow the rule",
                ),
            );
        }
    }
}

fn keep_from_pruning(revision: &mut Value) {
    for (key, wanted, is_list) in KEEP {
        let place = ["metadata", "annotations", key];
        let others = revision.str_at(&place).filter(|_| is_list).unwrap_or_default().split(',').map(str::trim);
        let options: Vec<&str> = others
            .filter(|option| !option.is_empty() && option.split('=').next() != wanted.split('=').next())
            .chain([wanted])
            .collect();
        revision.set_at(&place, options.join(","));
    }
}

struct Search<'s> {
    object: &'s Object,
    renamed: &'s Renamed<'s>,
    /// The references that facts describe.
    covered: &'s [&'s Path],
}

/// Warns of an old name in a field that looks like a reference.
fn find_leftovers(search: &Search<'_>, value: &Value, at: &mut Path, findings: &mut Vec<Finding>) {
    let name = value.as_str().filter(|text| search.renamed.names.contains(text));
    for (key, rule) in name.into_iter().flat_map(|name| search.renamed.rules.near((name, search.object.namespace()))) {
        if key != search.object.key() && !search.covered.contains(&&*at) && looks_like_reference(search.object, at, key)
        {
            let message = format!("`{at}` still says `{}`, but that {} gets a new name", key.name, key.kind.kind);
            let pattern =
                Path(at.0.iter().map(|segment| segment.as_field().map_or(Segment::Each, Segment::field)).collect());
            let help = format!(
                "if it is a reference, add `kind {} {{ used by {} at {pattern} }}`",
                key.kind,
                search.object.kind()
            );
            findings.push(
                Finding::new(crate::eval::FindingOrigin::rule(rule), Severity::Warn, search.object, message)
                    .at([at.clone()])
                    .help(help),
            );
        }
    }
    for (segment, child) in value.children() {
        at.0.push(segment);
        find_leftovers(search, child, at, findings);
        at.0.pop();
    }
}

fn looks_like_reference(object: &Object, at: &Path, target: &Key) -> bool {
    let fields: Vec<String> = at.0.iter().rev().filter_map(Segment::as_field).take(2).map(str::to_lowercase).collect();
    let holder = Path(at.0[..at.0.len() - 1].to_vec());
    let kind = target.kind.kind.to_lowercase();
    match (fields.as_slice(), holder.get(object.value()).and_then(|holder| holder.str_at(&["kind"]))) {
        _ if at.starts_at("metadata") => false,
        ([last, ..], Some(stated)) if last == "name" => stated == target.kind.kind,
        ([last, parent], _) if last == "name" => names_kind(parent, &kind),
        ([last, ..], _) => names_kind(last, &kind),
        ([], _) => false,
    }
}

/// Whether a field's name says that it holds a reference to `kind`, or to nothing else in particular.
fn names_kind(field: &str, kind: &str) -> bool {
    let names_other =
        ["secret", "configmap", "serviceaccount", "claim"].iter().any(|other| *other != kind && field.contains(other));
    field.contains(kind) || (!names_other && (field.ends_with("ref") || field.ends_with("refs")))
}
