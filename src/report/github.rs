//! Workflow commands, which GitHub Actions shows as annotations.

use super::plan::{checks_text, plans_text};
use super::{Entry, Palette, Report, printable};

pub fn render(report: &Report<'_>) -> String {
    let mut output: String = report.entries.iter().map(annotation).collect();
    let plans = plans_text(&report.plans, report.detail, Palette::default());
    for line in plans.lines().chain(checks_text(&report.checks, report.detail).unwrap_or_default().lines()) {
        // The runner takes `::` at the start of a line for a command, after any indentation.
        let guard = if line.trim_start().starts_with("::") { "|" } else { "" };
        output.extend([guard, line, "\n"]);
    }
    for note in &report.notes {
        output += &format!("kmolt: {}\n", printable(note));
    }
    output
}

fn annotation(entry: &Entry) -> String {
    let place = match &entry.place {
        Some(place) => {
            format!("file={},line={},col={},", property(&place.file), place.position.line, place.position.column)
        }
        None => String::new(),
    };
    format!("::{} {place}title={}::{}\n", entry.level(), property(&entry.rule), data(&entry.lines().join("\n")))
}

fn data(text: &str) -> String {
    text.replace('%', "%25").split('\n').map(printable).collect::<Vec<_>>().join("%0A")
}

fn property(text: &str) -> String {
    data(text).replace(':', "%3A").replace(',', "%2C")
}
