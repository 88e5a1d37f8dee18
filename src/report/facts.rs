//! What the facts say of one kind, and the table of the known projects.

use std::collections::BTreeSet;

use serde::Serialize;

use super::style::printable;
use crate::compile::projects::{KNOWN_PROJECTS, KnownProject};
use crate::ir::{Facts, KindPattern, Referrers, RuleSet};
use crate::object::GroupKind;
use crate::source::Site;

/// One statement that is about a kind, or has it as a referrer.
#[derive(Serialize)]
pub struct Fact {
    /// The kinds of its `kind` block.
    about: Vec<KindPattern>,
    /// As a rule file would have it, with field sets in references written out.
    fact: String,
    file: String,
    line: usize,
    #[serde(skip_serializing_if = "Option::is_none")]
    project: Option<&'static str>,
    #[serde(rename = "checkedAgainst", skip_serializing_if = "Vec::is_empty")]
    checked_against: Vec<String>,
}

#[derive(Serialize)]
pub struct KindFacts {
    kind: String,
    facts: Vec<Fact>,
}

/// Every kind that a fact names without a wildcard.
pub fn named_kinds(rules: &RuleSet) -> BTreeSet<GroupKind> {
    let about = rules.facts.iter().flat_map(|facts| &facts.kinds);
    let referring = rules.referrers().flat_map(|(_, referrers)| &referrers.kinds);
    about.chain(referring).filter_map(KindPattern::literal).collect()
}

impl KindFacts {
    pub fn of(rules: &RuleSet, kind: &GroupKind) -> KindFacts {
        let is_among = |patterns: &[KindPattern]| patterns.iter().any(|pattern| pattern.matches_kind(kind));
        let mut found = Vec::new();
        for facts in &rules.facts {
            let is_about_it = is_among(&facts.kinds);
            if is_about_it {
                found.extend(facts.statements.iter().map(|site| Fact::new(facts, site, on_one_line(site.text()))));
            }
            for referrers in facts.referrers.iter().filter(|referrers| is_about_it || is_among(&referrers.kinds)) {
                let shown = if is_about_it { joined(&referrers.kinds, ", ") } else { kind.to_string() };
                found.push(Fact::new(facts, &referrers.site, reference_text(referrers, &shown)));
            }
        }
        // A block whose kinds differ in an alias has been lowered several times.
        found.dedup_by(|a, b| a.file == b.file && a.line == b.line && a.fact == b.fact);
        KindFacts { kind: kind.to_string(), facts: found }
    }

    pub fn to_text(&self) -> String {
        if self.facts.is_empty() {
            let advice = "`kmolt facts suggest` proposes facts from its CRD";
            return format!("Nothing is known of `{}`; {advice}.\n", printable(&self.kind));
        }
        let mut text = format!("# {}\n", printable(&self.kind));
        for of_file in self.facts.chunk_by(|a, b| a.file == b.file) {
            text += &format!("\n# From {}\n", printable(&of_file[0].origin()));
            for block in of_file.chunk_by(|a, b| a.about == b.about) {
                text += &format!("kind {} {{\n", joined(&block[0].about, ", "));
                for line in block.iter().flat_map(|fact| fact.fact.lines()) {
                    text += &format!("  {}\n", printable(line));
                }
                text += "}\n";
            }
        }
        text
    }
}

impl Fact {
    fn new(facts: &Facts, site: &Site, text: String) -> Fact {
        let project = KNOWN_PROJECTS.iter().find(|project| *site.source.name == *project.file_name);
        Fact {
            about: facts.kinds.clone(),
            fact: text,
            file: site.source.name.to_string(),
            line: site.place().position.line,
            project: project.map(|project| project.title()),
            checked_against: project.map(|project| project.releases()).unwrap_or_default(),
        }
    }

    fn origin(&self) -> String {
        match self.project {
            Some(project) => format!("{}: {project}, checked against {}", self.file, self.checked_against.join(", ")),
            None => self.file.clone(),
        }
    }
}

fn joined<T: ToString>(items: impl IntoIterator<Item = T>, separator: &str) -> String {
    items.into_iter().map(|item| item.to_string()).collect::<Vec<_>>().join(separator)
}

fn on_one_line(text: &str) -> String {
    joined(text.lines().map(str::trim).filter(|line| !line.starts_with('#')), " ")
}

fn reference_text(referrers: &Referrers, kinds: &str) -> String {
    let mut text = format!("{} by {kinds}\n  at {}", referrers.relation.word(), joined(&referrers.paths, ",\n    "));
    for (word, clause) in [("in", &referrers.namespace), ("named", &referrers.name), ("if", &referrers.guard)] {
        if let Some(expression) = clause {
            text += &format!("\n  {word} {}", on_one_line(expression.site.text()));
        }
    }
    text
}

/// One row of the table of projects. The lists are of kinds, without their groups.
#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct ProjectSummary {
    project: &'static str,
    checked_against: Vec<String>,
    /// How many pairs of a kind and a path hold a name.
    references: usize,
    writes_to_objects: BTreeSet<String>,
    has_pod: BTreeSet<String>,
    holds_data: BTreeSet<String>,
    readiness: BTreeSet<String>,
    webhook_refusals: BTreeSet<String>,
}

impl ProjectSummary {
    /// `rules` has the facts of all projects.
    pub fn of_each(rules: &RuleSet) -> Vec<ProjectSummary> {
        KNOWN_PROJECTS.iter().map(|project| ProjectSummary::of(rules, *project)).collect()
    }

    fn of(rules: &RuleSet, project: KnownProject) -> ProjectSummary {
        let own: Vec<&Facts> =
            rules.facts.iter().filter(|facts| facts.project.as_deref() == Some(project.title())).collect();
        let name = |kind: &KindPattern| kind.kind.as_str().to_owned();
        let kinds_where = |has: fn(&Facts) -> bool| -> BTreeSet<String> {
            own.iter().filter(|facts| has(facts)).flat_map(|facts| &facts.kinds).map(name).collect()
        };
        let mut places = BTreeSet::new();
        let mut writers = BTreeSet::new();
        for referrers in own.iter().flat_map(|facts| &facts.referrers) {
            for kind in &referrers.kinds {
                places.extend(referrers.paths.iter().map(|path| (kind, path)));
            }
            if referrers.relation.writes() {
                writers.extend(referrers.kinds.iter().map(name));
            }
        }
        ProjectSummary {
            project: project.title(),
            checked_against: project.releases(),
            references: places.len(),
            writes_to_objects: writers,
            has_pod: kinds_where(|facts| !facts.aliases.is_empty()),
            holds_data: kinds_where(|facts| !facts.holds_data.is_empty()),
            readiness: kinds_where(|facts| facts.ready.is_some() || facts.failed.is_some()),
            webhook_refusals: kinds_where(|facts| !facts.immutables.is_empty() || !facts.asserts.is_empty()),
        }
    }
}

pub fn projects_text(projects: &[ProjectSummary]) -> String {
    let width = projects.iter().map(|summary| summary.project.len()).max().unwrap_or(0);
    let line =
        |summary: &ProjectSummary| format!("{:width$}  {}\n", summary.project, summary.checked_against.join(", "));
    let table: String = projects.iter().map(line).collect();
    format!("{table}\nRun `kmolt facts KIND` for what is known of a kind.\n")
}

pub fn projects_markdown(projects: &[ProjectSummary]) -> String {
    let mut text =
        "| Project | Checked against | References | Kinds that write to objects | `@pod` | Holds data | Kinds with \
readiness | Webhook refusals |\n| --- | --- | --- | --- | --- | --- | --- | --- |\n"
            .to_owned();
    for summary in projects {
        let names = |kinds: &BTreeSet<String>| joined(kinds, ", ").replace('*', "\\*");
        let cells = [
            summary.project.to_owned(),
            summary.checked_against.join(", "),
            summary.references.to_string(),
            summary.writes_to_objects.len().to_string(),
            names(&summary.has_pod),
            names(&summary.holds_data),
            summary.readiness.len().to_string(),
            names(&summary.webhook_refusals),
        ];
        text += &format!("| {} |\n", cells.join(" | "));
    }
    text
}
