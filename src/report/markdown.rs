//! A report to post on a pull request.

use super::content::Report;
use super::detail::Detail;
use super::entry::Entry;
use super::folding::folded_entries;
use super::plan::{SHORTENED, body_text, checks_text, summary, without_quiet_targets};
use super::style::{Palette, printable};
use crate::plan::Plan;
use crate::wording::{cut, shortened};

/// GitHub refuses a comment of more than 65,536 characters.
const MOST_BYTES: usize = 64_000;
const MOST_FINDINGS: usize = 50;
const LONGEST_CELL: usize = 400;
/// The findings leave the rest for the plans.
const LONGEST_TABLE: usize = 24_000;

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
    let mut head = format!("### kmolt {}\n\n**{}**\n", report.command, headline(report));
    if !report.entries.is_empty() {
        head += &findings_table(&folded_entries(report));
    }
    if let Some(text) = checks_text(&report.checks, report.detail) {
        head += &block(&text, LONGEST_TABLE);
    }
    let mut detail = report.detail;
    let mut plans = plans_markdown(&report.plans, detail, usize::MAX);
    while report.detail != Detail::Full && head.len() + plans.len() > MOST_BYTES {
        let Some(less) = detail.less() else {
            // Not even the names fit. Each plan gets its share of what the summaries leave.
            let room = MOST_BYTES.saturating_sub(head.len() + plans_markdown(&report.plans, detail, 0).len());
            return head + &plans_markdown(&report.plans, detail, room / report.plans.len().max(1));
        };
        detail = less;
        plans = format!("\n{SHORTENED}\n{}", plans_markdown(&report.plans, detail, usize::MAX));
    }
    head + &plans
}

fn headline(report: &Report<'_>) -> String {
    let sentence = match report.plans.as_slice() {
        [] => None,
        [plan] if plan.target.is_none() => Some(summary(plan)),
        plans => {
            let changing = plans.iter().filter(|plan| !plan.proposed_steps().is_empty() || !plan.removed.is_empty());
            let caveat =
                if plans.iter().all(|plan| plan.unexamined.is_empty()) { "" } else { " Not all was examined." };
            Some(format!("Targets with changes: {} of {}.{caveat}", changing.count(), plans.len()))
        }
    };
    match (sentence, report.tally()) {
        (Some(sentence), Some(tally)) => format!("{sentence} {tally}."),
        (Some(sentence), None) => sentence,
        (None, Some(tally)) => format!("{tally}."),
        (None, None) => "No findings.".into(),
    }
}

fn findings_table(entries: &[Entry]) -> String {
    let mut text = String::from("\n| Severity | Rule | Where | Message |\n| --- | --- | --- | --- |\n");
    let cell = |content: &str| escaped(&shortened(content, LONGEST_CELL));
    for (shown, entry) in entries.iter().enumerate() {
        if shown == MOST_FINDINGS || text.len() > LONGEST_TABLE {
            return format!("{text}\nThe first {shown} of {} findings are shown.\n", entries.len());
        }
        let severity = entry.severity.name();
        let rule = cell(&entry.rule);
        let place = entry.place.as_ref().map_or(String::new(), |place| cell(&place.to_string()));
        let mut message = cell(&entry.summary());
        if entry.object.is_some() && !entry.details.is_empty() {
            message += &format!("<br>{}", cell(&entry.details.join(" ")));
        }
        if let Some(help) = &entry.help
            && entry.severity.fails()
        {
            message += &format!("<br>help: {}", cell(help));
        }
        text += &format!("| {severity} | {rule} | {place} | {message} |\n");
    }
    text
}

/// The steps of each plan are cut after `most_bytes`.
fn plans_markdown(plans: &[&Plan], detail: Detail, most_bytes: usize) -> String {
    let (shown, quiet) = without_quiet_targets(plans, detail);
    let mut text = String::new();
    for plan in shown {
        if let Some(target) = &plan.target {
            text += &format!("\n#### {}\n\n{}\n", escaped(&target.to_string()), summary(plan));
        }
        let body = body_text(plan, detail, Palette::default());
        if !body.is_empty() {
            text += &block(&body, most_bytes);
        }
    }
    text.extend(quiet.map(|quiet| block(&quiet, most_bytes)));
    text
}

fn block(whole: &str, most_bytes: usize) -> String {
    let shown = cut(whole, most_bytes);
    let fence = fence_for(shown);
    let notice = if shown.len() < whole.len() { "\n… cut to fit a comment" } else { "" };
    format!("\n{fence}text\n{}{notice}\n{fence}\n", shown.trim_end())
}

/// A code fence longer than any run of backticks in `text`, so that the text cannot end it.
fn fence_for(text: &str) -> String {
    let longest_run = text.split(|c| c != '`').map(str::len).max().unwrap_or(0);
    "`".repeat((longest_run + 1).max(3))
}
