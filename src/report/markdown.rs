//! A report to post on a pull request.

use std::fmt::Write;

use super::plan::summary;
use super::{Palette, Report, plan_text, printable};
use crate::wording::cut;

/// GitHub refuses a comment of more than 65,536 characters.
const LONGEST_PLAN: usize = 45_000;
const MOST_FINDINGS: usize = 50;

/// Text that renders as itself. A zero-width space after `@` keeps it from mentioning anyone.
fn escaped(text: &str) -> String {
    let escape = |character: char| match character {
        '<' => "&lt;".into(),
        '>' => "&gt;".into(),
        '&' => "&amp;".into(),
        '@' => "@&#8203;".into(),
        '\\' | '`' | '*' | '_' | '[' | ']' | '|' | '~' | '#' | '!' | '$' => format!("\\{character}"),
        _ => character.to_string(),
    };
    printable(text).chars().map(escape).collect()
}

pub fn render(report: &Report<'_>) -> String {
    let headline: Vec<String> =
        report.plan.map(summary).into_iter().chain(report.tally().map(|tally| tally + ".")).collect();
    let mut text = format!(
        "### kmolt {}\n\n**{}**\n",
        report.command,
        if headline.is_empty() { "No findings.".into() } else { headline.join(" ") }
    );
    if !report.entries.is_empty() {
        text += "\n| Severity | Rule | Where | Message |\n| --- | --- | --- | --- |\n";
    }
    for entry in report.entries.iter().take(MOST_FINDINGS) {
        let place = entry.place.as_ref().map(ToString::to_string).unwrap_or_default();
        let _ = writeln!(
            text,
            "| {} | {} | {} | {} |",
            entry.severity.name(),
            escaped(&entry.rule),
            escaped(&place),
            escaped(&entry.summary())
        );
    }
    if report.entries.len() > MOST_FINDINGS {
        let _ = writeln!(text, "\nThe first {MOST_FINDINGS} of {} findings are shown.", report.entries.len());
    }
    if let Some(plan) = report.plan.filter(|plan| !plan.steps.is_empty() || !plan.holds.is_empty()) {
        let whole = plan_text(plan, Palette::default());
        let shown = cut(&whole, LONGEST_PLAN);
        let fence = "`".repeat(shown.split(|c| c != '`').map(str::len).max().unwrap_or_default().max(2) + 1);
        let _ = writeln!(
            text,
            "\n{fence}text\n{}{}\n{fence}",
            shown.trim_end(),
            if shown.len() < whole.len() { "\n… cut to fit a comment" } else { "" }
        );
    }
    text
}
