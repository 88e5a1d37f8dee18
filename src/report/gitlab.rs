//! GitLab's code quality report, which a merge request shows beside its diff.

use serde_json::{Value, json};

use super::content::Report;
use super::entry::Entry;
use crate::object::{canonical, value};

pub fn render(report: &Report<'_>) -> String {
    let issues: Value = report.entries.iter().map(issue).collect();
    format!("{issues:#}\n")
}

fn issue(entry: &Entry) -> Value {
    let place = entry.place_or_project();
    // GitLab pairs the issues of two commits by this, so it leaves out the line, which any edit above would change.
    // Only a lint has nothing else to tell two alike apart.
    let line = if entry.object.is_some() { 0 } else { place.position.line };
    let fingerprint = canonical::hash(&value!([entry.rule, entry.summary(), *place.file, line]));
    json!({
        "check_name": entry.rule,
        "description": entry.lines().join("\n"),
        "fingerprint": fingerprint,
        "severity": if entry.severity.fails() { "blocker" } else { "minor" },
        "location": {"path": *place.file, "lines": {"begin": place.position.line}},
    })
}
