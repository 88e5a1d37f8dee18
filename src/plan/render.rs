//! Manifests with their revision names and references filled in, for another deployer to apply.

use std::collections::{HashMap, HashSet};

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
    let mut renamed: HashMap<&str, Vec<(&Key, &Text)>> = HashMap::new();
    for (written, manifest) in
        objects.iter().zip(&mut manifests).filter(|(written, manifest)| written.name() != manifest.name())
    {
        renamed.entry(written.name()).or_default().extend(
            families
                .get(written.key())
                .and_then(|standing| standing.adopted_by.as_ref())
                .map(|rule| (written.key(), rule)),
        );
        if context.rules.referrers_of(manifest.kind()).any(|referrers| referrers.holds) {
            *manifest = manifest.edited(keep_from_pruning);
        }
    }
    if !renamed.is_empty() {
        let mut used = HashSet::new();
        for written in objects {
            let named = references(context.rules, written);
            used.extend(
                named
                    .iter()
                    .flat_map(|reference| {
                        renamed
                            .get(reference.name.as_str())
                            .into_iter()
                            .flatten()
                            .filter(|(key, _)| reference.names(key))
                    })
                    .map(|(key, _)| *key),
            );
            let covered: Vec<&Path> = named.iter().map(|reference| &reference.at).collect();
            find_leftovers(
                &Search { object: written, renamed: &renamed, covered: &covered },
                written.value(),
                &mut Path::default(),
                &mut plan.findings,
            );
        }
        for written in objects.iter().filter(|written| {
            !used.contains(written.key()) && context.rules.referrers_of(written.kind()).next().is_some()
        }) {
            for (_, rule) in renamed.get(written.name()).into_iter().flatten().filter(|(key, _)| *key == written.key())
            {
                let finding = Finding::new(
                    rule,
                    Severity::Warn,
                    written,
                    "it gets a new name, but nothing among the inputs uses it",
                );
                plan.findings.push(finding.help(
                    "whatever names it from elsewhere will not find it; render them together, or narrow the rule",
                ));
            }
        }
    }
    plan.sort();
    (manifests, plan)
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
    renamed: &'s HashMap<&'s str, Vec<(&'s Key, &'s Text)>>,
    /// The references that facts describe.
    covered: &'s [&'s Path],
}

/// Warns of an old name in a field that looks like a reference.
fn find_leftovers(search: &Search<'_>, value: &Value, at: &mut Path, findings: &mut Vec<Finding>) {
    for (key, rule) in value.as_str().and_then(|text| search.renamed.get(text)).into_iter().flatten() {
        let is_near = key.namespace == search.object.namespace() || search.object.namespace().is_empty();
        if is_near
            && *key != search.object.key()
            && !search.covered.contains(&&*at)
            && looks_like_reference(search.object, at, key)
        {
            let message = format!("`{at}` still says `{}`, but that {} gets a new name", key.name, key.kind.kind);
            let pattern =
                Path(at.0.iter().map(|segment| segment.as_field().map_or(Segment::Each, Segment::field)).collect());
            let help = format!(
                "if it is a reference, add `kind {} {{ used by {} at {pattern} }}`",
                key.kind,
                search.object.kind()
            );
            findings.push(Finding::new(rule, Severity::Warn, search.object, message).at([at.clone()]).help(help));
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
