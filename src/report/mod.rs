//! Findings and plans as text, JSON, SARIF, JUnit, GitHub annotations and Markdown.

mod ci;
mod json;
mod markdown;
mod plan;
mod style;
mod text;

use std::fmt;

use rayon::prelude::*;

pub use ci::file_uri;
pub use plan::{plan_text, step_line};
pub use style::{Palette, printable};

use crate::diagnostic::{Diagnostic, Severity};
use crate::eval::Finding;
use crate::object::origin::Place;
use crate::object::{Object, Path};
use crate::plan::Plan;
use crate::source::Site;

/// Below this many, starting threads costs more than it saves.
const PARALLEL_FINDINGS: usize = 64;

#[derive(Clone, Copy, Debug, Default, PartialEq, clap::ValueEnum)]
pub enum Format {
    #[default]
    Text,
    Json,
    Sarif,
    Junit,
    /// Annotations for GitHub Actions
    Github,
    /// For a comment on a pull request
    Markdown,
}

/// A finding, a diagnostic or a failed test, as every format sees it.
#[derive(Clone, Debug)]
pub struct Entry {
    pub rule: String,
    pub severity: Severity,
    pub message: String,
    pub help: Option<String>,
    pub paths: Vec<Path>,
    pub place: Option<Place>,
    pub object: Option<Object>,
    /// The part of a rule file to underline.
    pub excerpt: Option<Site>,
    /// Where the statement behind a finding is.
    pub statement: Option<Place>,
    /// Further lines, such as a diff.
    pub details: Vec<String>,
}

impl Entry {
    pub fn new(rule: &str, severity: Severity, message: impl Into<String>, place: Option<Place>) -> Entry {
        Entry {
            rule: rule.into(),
            severity,
            message: message.into(),
            help: None,
            paths: Vec::new(),
            place,
            object: None,
            excerpt: None,
            statement: None,
            details: Vec::new(),
        }
    }

    /// Finding a finding's line parses its document again, so many are shared out among threads.
    pub fn of_findings(findings: &[Finding]) -> Vec<Entry> {
        match findings.len() < PARALLEL_FINDINGS {
            true => findings.iter().map(Entry::from).collect(),
            false => findings.par_iter().map(Entry::from).collect(),
        }
    }

    /// The object and the message, for formats that have one line for both.
    fn summary(&self) -> impl fmt::Display {
        self.object
            .as_ref()
            .map_or_else(|| self.message.clone(), |object| format!("{}: {}", object.key(), self.message))
    }
}

impl From<&Finding> for Entry {
    fn from(finding: &Finding) -> Entry {
        Entry {
            help: finding.help.clone(),
            paths: finding.paths.clone(),
            object: Some(finding.object.clone()),
            excerpt: finding.fault.clone(),
            statement: finding.statement.as_ref().map(Site::place),
            ..Entry::new(&finding.rule, finding.severity, &finding.message, finding.place())
        }
    }
}

impl From<&Diagnostic> for Entry {
    fn from(diagnostic: &Diagnostic) -> Entry {
        let entry = Entry::new(
            diagnostic.code.name(),
            diagnostic.code.severity(),
            &diagnostic.message,
            Some(diagnostic.site.place()),
        );
        Entry { help: diagnostic.help.clone(), excerpt: Some(diagnostic.site.clone()), ..entry }
    }
}

/// What became of a step of `apply`: `done`, `skipped`, `failed` or `not-tried`, and why.
pub type StepResult = (&'static str, Option<String>);

#[derive(Default)]
pub struct Report<'r> {
    /// The subcommand.
    pub command: &'static str,
    pub entries: Vec<Entry>,
    pub plan: Option<&'r Plan>,
    /// One for each step, or none.
    pub results: Vec<StepResult>,
    /// The names of the checks or tests that passed, which JUnit lists too.
    pub passed: Vec<String>,
    /// The closing lines of the text.
    pub notes: Vec<String>,
}

impl Report<'_> {
    pub fn fails(&self) -> bool {
        self.entries.iter().any(|entry| entry.severity.fails())
    }

    pub fn render(&self, format: Format, palette: Palette) -> String {
        match format {
            Format::Text => text::render(self, palette),
            Format::Json => json::render(self),
            Format::Sarif => ci::sarif(self),
            Format::Junit => ci::junit(self),
            Format::Github => ci::github(self),
            Format::Markdown => markdown::render(self),
        }
    }

    /// `2 denied, 1 warning`, or nothing.
    pub fn tally(&self) -> Option<String> {
        let count = |severity| self.entries.iter().filter(|entry| entry.severity == severity).count();
        let parts = [(Severity::Deny, "denial"), (Severity::Error, "error"), (Severity::Warn, "warning")];
        let parts: Vec<String> = parts
            .iter()
            .filter(|(severity, _)| count(*severity) > 0)
            .map(|(severity, noun)| crate::wording::counted(count(*severity), noun))
            .collect();
        (!parts.is_empty()).then(|| parts.join(", "))
    }
}
