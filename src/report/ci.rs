//! The formats that CI systems read.

use std::collections::BTreeSet;
use std::fmt::Write;

use serde_json::json;

use super::{Entry, Report, printable};
use crate::diagnostic::Code;

fn level(entry: &Entry) -> &'static str {
    if entry.severity.fails() { "error" } else { "warning" }
}

fn full_text(entry: &Entry) -> String {
    let lines = [entry.summary().to_string()]
        .into_iter()
        .chain(entry.details.iter().cloned())
        .chain(entry.help.iter().map(|help| format!("help: {help}")));
    lines.collect::<Vec<_>>().join("\n")
}

pub fn file_uri(file: &str) -> String {
    let encode = |byte: u8| {
        if byte.is_ascii_alphanumeric() || b"/-._~".contains(&byte) {
            char::from(byte).to_string()
        } else {
            format!("%{byte:02X}")
        }
    };
    let path: String = file.trim_start_matches("./").replace('\\', "/").bytes().map(encode).collect();
    if path.starts_with('/') { format!("file://{path}") } else { path }
}

pub fn sarif(report: &Report<'_>) -> String {
    let ids: BTreeSet<&str> = report.entries.iter().map(|entry| entry.rule.as_str()).collect();
    let rule = |id: &&str| match Code::from_name(id).filter(|_| report.command == "lint").and_then(Code::page) {
        Some(page) => json!({"id": id, "help": {"text": page, "markdown": page}}),
        None => json!({"id": id}),
    };
    let result = |entry: &Entry| {
        let locations = entry.place.iter().map(|place| {
            json!({"physicalLocation": {
                "artifactLocation": {"uri": file_uri(&place.file)},
                "region": {"startLine": place.position.line, "startColumn": place.position.column},
            }})
        });
        json!({"ruleId": entry.rule, "level": level(entry), "message": {"text": full_text(entry)}, "locations": locations.collect::<Vec<_>>()})
    };
    let log = json!({
        "$schema": "https://json.schemastore.org/sarif-2.1.0.json",
        "version": "2.1.0",
        "runs": [{
            "tool": {"driver": {"name": "kmolt", "version": env!("CARGO_PKG_VERSION"), "rules": ids.iter().map(rule).collect::<Vec<_>>()}},
            "columnKind": "unicodeCodePoints",
            "results": report.entries.iter().map(result).collect::<Vec<_>>(),
        }],
    });
    format!("{log:#}\n")
}

fn xml(text: &str) -> String {
    let mut escaped = String::with_capacity(text.len());
    for character in text.chars() {
        let _ = match character {
            '<' => escaped.write_str("&lt;"),
            '>' => escaped.write_str("&gt;"),
            '&' => escaped.write_str("&amp;"),
            '"' | '\'' | '\n' | '\r' | '\t' => write!(escaped, "&#{};", u32::from(character)),
            // XML 1.0 cannot hold these at all.
            '\0'..' ' | '\u{fffe}' | '\u{ffff}' => write!(escaped, "{}", character.escape_default()),
            _ => escaped.write_char(character),
        };
    }
    escaped
}

pub fn junit(report: &Report<'_>) -> String {
    let suite = format!("kmolt {}", report.command);
    let mut cases = String::new();
    for entry in &report.entries {
        let name = entry
            .object
            .as_ref()
            .map(|object| object.key().to_string())
            .or(entry.place.as_ref().map(ToString::to_string))
            .unwrap_or_default();
        let place = entry
            .place
            .as_ref()
            .map(|place| format!(" file=\"{}\" line=\"{}\"", xml(&place.file), place.position.line))
            .unwrap_or_default();
        let body = match entry.severity.fails() {
            true => format!(
                "<failure type=\"{}\" message=\"{}\">{}</failure>",
                entry.severity.name(),
                xml(&entry.message),
                xml(&full_text(entry))
            ),
            false => format!("<system-out>warning: {}</system-out>", xml(&full_text(entry))),
        };
        let _ = writeln!(
            cases,
            "    <testcase classname=\"{}\" name=\"{}\"{place}>{body}</testcase>",
            xml(&entry.rule),
            xml(&name)
        );
    }
    // Many readers take a report without a single case for a broken one.
    let whole = (report.entries.is_empty() && report.passed.is_empty()).then_some(&suite);
    for name in report.passed.iter().chain(whole) {
        let _ = writeln!(cases, "    <testcase classname=\"{suite}\" name=\"{}\"/>", xml(name));
    }
    let counts = format!(
        "tests=\"{}\" failures=\"{}\"",
        cases.lines().count(),
        report.entries.iter().filter(|entry| entry.severity.fails()).count()
    );
    format!(
        "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n<testsuites {counts}>\n  <testsuite name=\"{suite}\" {counts}>\n{cases}  </testsuite>\n</testsuites>\n"
    )
}

pub fn github(report: &Report<'_>) -> String {
    let data = |text: &str| text.replace('%', "%25").split('\n').map(printable).collect::<Vec<_>>().join("%0A");
    let property = |text: &str| data(text).replace(':', "%3A").replace(',', "%2C");
    let mut commands = String::new();
    for entry in &report.entries {
        let place = entry.place.as_ref().map(|place| {
            format!("file={},line={},col={},", property(&place.file), place.position.line, place.position.column)
        });
        let _ = writeln!(
            commands,
            "::{} {}title={}::{}",
            level(entry),
            place.unwrap_or_default(),
            property(&entry.rule),
            data(&full_text(entry))
        );
    }
    commands += &report.plan.map(|plan| super::plan_text(plan, super::Palette::default())).unwrap_or_default();
    report.notes.iter().for_each(|note| commands += &format!("kmolt: {}\n", printable(note)));
    commands
}
