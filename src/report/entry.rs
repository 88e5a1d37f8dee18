//! One thing to report, whatever it came from.

use rayon::prelude::*;

use crate::diagnostic::{Diagnostic, Severity};
use crate::eval::Finding;
use crate::object::origin::{Place, Position};
use crate::object::{Object, Path};
use crate::plan::TargetName;
use crate::source::Site;

/// Below this many, starting threads costs more than it saves.
const PARALLEL_FINDINGS: usize = 64;

/// A finding, a diagnostic or a failed test, as every format sees it.
#[derive(Clone, Debug)]
pub struct Entry {
    pub target: Option<TargetName>,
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
            target: None,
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
        if findings.len() < PARALLEL_FINDINGS {
            findings.iter().map(Entry::from).collect()
        } else {
            findings.par_iter().map(Entry::from).collect()
        }
    }

    /// The object and the message, for formats that have one line for both.
    pub(super) fn summary(&self) -> String {
        let subject = self.object.as_ref().map_or(String::new(), |object| format!("{}: ", object.key()));
        match &self.target {
            Some(target) => format!("{subject}{} (target {target})", self.message),
            None => format!("{subject}{}", self.message),
        }
    }

    /// The summary, the details and the help, for formats that have one text for all.
    pub(super) fn lines(&self) -> Vec<String> {
        let mut lines = vec![self.summary()];
        lines.extend_from_slice(&self.details);
        if let Some(help) = &self.help {
            lines.push(format!("help: {help}"));
        }
        lines
    }

    /// For the formats that need a place. An entry with none is about the project as a whole.
    pub(super) fn place_or_project(&self) -> Place {
        let project = || Place { file: "kmolt.yaml".into(), position: Position { line: 1, column: 1 } };
        self.place.clone().or_else(|| self.statement.clone()).unwrap_or_else(project)
    }

    /// The severity as SARIF and GitHub name it.
    pub(super) fn level(&self) -> &'static str {
        if self.severity.fails() { "error" } else { "warning" }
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
            ..Entry::new(finding.origin.name(), finding.severity, &finding.message, finding.place())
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
