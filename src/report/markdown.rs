//! A report to post on a pull request.

use super::plan::summary;
use super::{Entry, Palette, Report, plan_text, printable};
use crate::plan::Plan;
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
    let mut text = format!("### kmolt {}\n\n**{}**\n", report.command, headline(report));
    if !report.entries.is_empty() {
        text += &findings_table(&report.entries);
    }
    if let Some(plan) = report.plan
        && (!plan.steps.is_empty() || !plan.holds.is_empty())
    {
        text += &plan_block(plan);
    }
    text
}

fn headline(report: &Report<'_>) -> String {
    match (report.plan, report.tally()) {
        (Some(plan), Some(tally)) => format!("{} {tally}.", summary(plan)),
        (Some(plan), None) => summary(plan),
        (None, Some(tally)) => format!("{tally}."),
        (None, None) => "No findings.".into(),
    }
}

fn findings_table(entries: &[Entry]) -> String {
    let mut text = String::from("\n| Severity | Rule | Where | Message |\n| --- | --- | --- | --- |\n");
    for entry in entries.iter().take(MOST_FINDINGS) {
        let severity = entry.severity.name();
        let rule = escaped(&entry.rule);
        let place = entry.place.as_ref().map_or(String::new(), |place| escaped(&place.to_string()));
        let message = escaped(&entry.summary());
        text += &format!("| {severity} | {rule} | {place} | {message} |\n");
    }
    if entries.len() > MOST_FINDINGS {
        text += &format!("\nThe first {MOST_FINDINGS} of {} findings are shown.\n", entries.len());
    }
    text
}

fn plan_block(plan: &Plan) -> String {
    let whole = plan_text(plan, Palette::default());
    let shown = cut(&whole, LONGEST_PLAN);
    let fence = fence_for(shown);
    let notice = if shown.len() < whole.len() { "\n… cut to fit a comment" } else { "" };
    format!("\n{fence}text\n{}{notice}\n{fence}\n", shown.trim_end())
}

/// A code fence longer than any run of backticks in `text`, so that the text cannot end it.
fn fence_for(text: &str) -> String {
    let longest_run = text.split(|c| c != '`').map(str::len).max().unwrap_or(0);
    "`".repeat((longest_run + 1).max(3))
}
