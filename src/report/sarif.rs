//! SARIF 2.1.0, for code scanning.

use std::collections::BTreeSet;

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use serde_json::{Value, json};

use super::{Entry, Report};
use crate::diagnostic::Code;

const ESCAPED_IN_PATH: &AsciiSet = &NON_ALPHANUMERIC.remove(b'/').remove(b'-').remove(b'.').remove(b'_').remove(b'~');

pub fn file_uri(file: &str) -> String {
    let path = file.trim_start_matches("./").replace('\\', "/");
    let scheme = if path.starts_with('/') { "file://" } else { "" };
    format!("{scheme}{}", utf8_percent_encode(&path, ESCAPED_IN_PATH))
}

pub fn render(report: &Report<'_>) -> String {
    let ids: BTreeSet<&str> = report.entries.iter().map(|entry| entry.rule.as_str()).collect();
    let rules: Vec<Value> = ids.into_iter().map(|id| rule(id, report)).collect();
    let log = json!({
        "$schema": "https://json.schemastore.org/sarif-2.1.0.json",
        "version": "2.1.0",
        "runs": [{
            "tool": {"driver": {"name": "kmolt", "version": env!("CARGO_PKG_VERSION"), "rules": rules}},
            "columnKind": "unicodeCodePoints",
            "results": report.entries.iter().map(result).collect::<Vec<_>>(),
        }],
    });
    format!("{log:#}\n")
}

fn rule(id: &str, report: &Report<'_>) -> Value {
    // A user's rule may share its name with a lint.
    match Code::from_name(id).and_then(Code::page) {
        Some(page) if report.command == "lint" => json!({"id": id, "help": {"text": page, "markdown": page}}),
        _ => json!({"id": id}),
    }
}

fn result(entry: &Entry) -> Value {
    let place = entry.place_or_project();
    let location = json!({"physicalLocation": {
        "artifactLocation": {"uri": file_uri(&place.file)},
        "region": {"startLine": place.position.line, "startColumn": place.position.column},
    }});
    json!({
        "ruleId": entry.rule,
        "level": entry.level(),
        "message": {"text": entry.lines().join("\n")},
        "locations": [location],
    })
}
