//! `used by` and `alias` facts, guessed from CRDs for a person to review. The projects' own facts play no part.

mod field;
mod guess;
mod pods;

use std::collections::{BTreeMap, BTreeSet};

use self::field::Field;
use self::guess::{Guess, Guesser};
use self::pods::PodSets;
use crate::compile::kinds;
use crate::compile::projects::KNOWN_PROJECTS;
use crate::ir::RuleSet;
use crate::object::{GroupKind, Path};
use crate::schema::Schema;

pub struct Suggestions {
    /// A rule file.
    pub text: String,
    pub kinds: usize,
    pub facts: usize,
}

/// What is suggested for one kind, over all its versions.
#[derive(Default)]
struct OfKind {
    pod_template: Option<Path>,
    /// The lines of each named kind's block.
    lines: BTreeMap<GroupKind, BTreeSet<String>>,
}

/// `built_in` has the facts of Kubernetes itself, which say what a pod spec refers to.
pub fn suggestions(schemas: &[Schema], built_in: &RuleSet) -> Suggestions {
    let mut by_kind: BTreeMap<&GroupKind, Vec<&Schema>> = BTreeMap::new();
    // A name that the language cannot spell could put anything into the output.
    for schema in schemas.iter().filter(|schema| can_be_written(&schema.kind)) {
        by_kind.entry(&schema.kind).or_default().push(schema);
    }
    let pod_sets = PodSets::of(built_in);
    let mut suggestions = Suggestions { text: String::new(), kinds: by_kind.len(), facts: 0 };
    for (kind, versions) in &by_kind {
        let guesser = Guesser { referrer: kind, kinds: by_kind.keys().copied().collect() };
        let mut of_kind = OfKind::default();
        for schema in versions {
            of_kind.add(schema, &guesser, &pod_sets);
        }
        of_kind.write(kind, &mut suggestions);
    }
    suggestions
}

fn can_be_written(kind: &GroupKind) -> bool {
    let token = kind.to_string();
    token.chars().all(|c| c.is_ascii_alphanumeric() || "./-".contains(c)) && kinds::parse(&token).is_some()
}

impl OfKind {
    fn add(&mut self, schema: &Schema, guesser: &Guesser<'_>, pod_sets: &PodSets) {
        let Some(definition) = &schema.definition else { return };
        let mut pod_specs: Vec<Path> = Vec::new();
        let mut guesses: Vec<Guess> = Vec::new();
        Field::walk(&definition.schema, &mut |field| {
            if let Some(spec) = pods::pod_spec_at(field) {
                pod_specs.push(spec);
            }
            guesses.extend(guesser.guess(field));
        });
        pod_specs.sort_by_key(|spec| spec.0.len());
        if self.pod_template.is_none() {
            self.pod_template = pod_specs.iter().find_map(pods::template_of);
        }

        let kind = &schema.kind;
        // Outside a namespace, a bare name fits every namespace, so it must not be moved.
        let verb = |has_namespace: bool| if schema.namespaced || has_namespace { "used" } else { "held" };
        for spec in &pod_specs {
            for set in pod_sets.that_fit(schema, spec) {
                guesses.retain(|guess| !set.has(spec, guess));
                let line = format!("{} by {kind} at {} fields under {spec}", verb(false), set.name);
                self.lines.entry(set.target.clone()).or_default().insert(line);
            }
        }
        for Guess { target, path, has_namespace, is_written } in guesses {
            let line = if is_written {
                format!("# Left out, as its controller seems to write to that name: {kind} at {path}")
            } else {
                format!("{} by {kind} at {path}", verb(has_namespace || guesser.kinds.contains(&&target)))
            };
            self.lines.entry(target).or_default().insert(line);
        }
    }

    fn write(&self, kind: &GroupKind, into: &mut Suggestions) {
        if self.pod_template.is_none() && self.lines.is_empty() {
            return;
        }
        let mut blocks = Vec::new();
        if let Some(template) = &self.pod_template {
            blocks.push(format!("kind {kind} {{\n  alias @pod = {template}\n}}\n"));
            into.facts += 1;
        }
        for (target, lines) in &self.lines {
            let body: String = lines.iter().map(|line| format!("  {line}\n")).collect();
            blocks.push(format!("kind {target} {{\n{body}}}\n"));
            into.facts += lines.iter().filter(|line| !line.starts_with('#')).count();
        }
        if !into.text.is_empty() {
            into.text += "\n";
        }
        into.text += &format!("# {kind}\n");
        if KNOWN_PROJECTS.iter().any(|project| project.groups().any(|group| kind.group == group)) {
            into.text +=
                &format!("# This group is known already, and these lines would overrule `kmolt facts {kind}`.\n");
        }
        into.text += &blocks.join("\n");
    }
}
