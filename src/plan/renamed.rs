//! Warnings about the objects that `render` renames: references that no fact describes, and objects that nothing uses.

use std::collections::HashSet;

use super::model::references::{Reference, references};
use super::model::{Context, Directory};
use crate::diagnostic::Severity;
use crate::eval::{Finding, FindingOrigin};
use crate::object::{Key, Object, Path, Segment, Text, Value};

#[derive(Default)]
pub struct Renamed<'r> {
    /// Each under the name that people wrote, with the rule that rotates it.
    objects: Vec<(&'r Object, &'r Text)>,
    rules: Directory<&'r Text>,
    /// Every string of every object is looked up, and nearly all are no name.
    names: HashSet<&'r str>,
}

impl<'r> Renamed<'r> {
    pub fn insert(&mut self, written: &'r Object, rule: &'r Text) {
        self.objects.push((written, rule));
        self.rules.insert(written.key().address(), written.key(), rule);
        self.names.insert(written.name());
    }

    /// `objects` is the whole input, as it was written.
    pub fn warnings(&self, context: Context<'_>, objects: &[Object]) -> Vec<Finding> {
        if self.objects.is_empty() {
            return Vec::new();
        }
        let mut findings = Vec::new();
        let mut used = HashSet::new();
        for object in objects {
            let described = references(context.rules, object);
            for reference in &described {
                used.extend(
                    self.rules.near(reference.address()).map(|(key, _)| key).filter(|key| reference.names(key)),
                );
            }
            let search = Search { renamed: self, object, described: &described };
            search.visit(object.value(), &mut Path::default(), &mut findings);
        }
        for (object, rule) in &self.objects {
            if context.rules.referrers_of(object.kind()).next().is_some() && !used.contains(object.key()) {
                let message = "it gets a new name, but nothing among the inputs uses it";
                let help =
                    "whatever names it from elsewhere will not find it; render them together, or narrow the rule";
                findings.push(Finding::new(FindingOrigin::rule(rule), Severity::Warn, object, message).help(help));
            }
        }
        findings
    }
}

/// Looks through one object for an old name in a field that looks like a reference.
struct Search<'s> {
    renamed: &'s Renamed<'s>,
    object: &'s Object,
    described: &'s [Reference<'s>],
}

impl Search<'_> {
    fn visit(&self, value: &Value, at: &mut Path, findings: &mut Vec<Finding>) {
        if let Some(name) = value.as_str()
            && self.renamed.names.contains(name)
            && self.described.iter().all(|reference| reference.at != *at)
        {
            for (key, rule) in self.renamed.rules.near((name, self.object.namespace())) {
                if key != self.object.key() && looks_like_reference(self.object, at, key) {
                    findings.push(self.warning(rule, at, key));
                }
            }
        }
        for (segment, child) in value.children() {
            at.0.push(segment);
            self.visit(child, at, findings);
            at.0.pop();
        }
    }

    fn warning(&self, rule: &str, at: &Path, key: &Key) -> Finding {
        let message = format!("`{at}` still says `{}`, but that {} gets a new name", key.name, key.kind.kind);
        let pattern =
            Path(at.0.iter().map(|segment| segment.as_field().map_or(Segment::Each, Segment::field)).collect());
        let fact = format!("kind {} {{ used by {} at {pattern} }}", key.kind, self.object.kind());
        let finding = Finding::new(FindingOrigin::rule(rule), Severity::Warn, self.object, message);
        finding.at([at.clone()]).help(format!("if it is a reference, add `{fact}`"))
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
