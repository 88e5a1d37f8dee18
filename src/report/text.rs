//! Findings and diagnostics for people.

use std::fmt::{self, Write};

use miette::{GraphicalReportHandler, GraphicalTheme, LabeledSpan, NamedSource};

use super::folding::folded_entries;
use super::plan::{checks_text, plans_text};
use super::style::Ink;
use super::{Entry, Palette, Report, printable};
use crate::diagnostic::Severity;
use crate::source::Site;
use crate::wording::counted;

/// An excerpt of a longer line would bury the message.
const LONGEST_EXCERPT_LINE: usize = 400;

pub fn render(report: &Report<'_>, palette: Palette) -> String {
    let mut sections: Vec<String> = folded_entries(report).iter().map(|entry| entry_text(entry, palette)).collect();
    // `apply` has printed each step with its result already.
    if !report.plans.is_empty() && report.results.is_empty() {
        sections.push(plans_text(&report.plans, report.detail, palette));
    }
    sections.extend(checks_text(&report.checks, report.detail));
    // `check` counts them in its own summary.
    if !report.plans.is_empty() && !report.waived.is_empty() {
        sections.push(format!("{} waived.\n", counted(report.waived.len(), "finding")));
    }
    if !report.notes.is_empty() {
        sections.push(report.notes.iter().map(|note| format!("{}\n", printable(note))).collect());
    }
    sections.join("\n")
}

fn entry_text(entry: &Entry, palette: Palette) -> String {
    let ink = if entry.severity == Severity::Warn { Ink::Yellow } else { Ink::Red };
    let label = palette.paint(ink, format_args!("{}[{}]", entry.severity.name(), printable(&entry.rule)));
    let mut text = format!("{label}: {}\n", palette.paint(Ink::Bold, printable(&entry.summary())));
    let excerpt = entry.excerpt.as_ref().and_then(|site| excerpt(site, palette));
    // An excerpt names its own place, but not that of an object.
    if let Some(place) = &entry.place
        && (entry.object.is_some() || excerpt.is_none())
    {
        let mut location = format!("{place}:{}", place.position.column);
        if let Some(statement) = &entry.statement {
            location += &format!(", by {statement}");
        }
        let _ = writeln!(text, "  {} {}", palette.paint(Ink::Dim, "at"), printable(&location));
    }
    if let Some(excerpt) = excerpt {
        text += &excerpt;
    }
    for line in &entry.details {
        let _ = writeln!(text, "  | {}", printable(line));
    }
    if let Some(help) = &entry.help {
        let _ = writeln!(text, "  {} {}", palette.paint(Ink::Cyan, "help:"), printable(help));
    }
    text
}

/// A diagnostic with no message, so that miette draws only the source lines.
#[derive(Debug)]
struct Excerpt {
    source: NamedSource<String>,
    label: LabeledSpan,
}

impl fmt::Display for Excerpt {
    fn fmt(&self, _: &mut fmt::Formatter<'_>) -> fmt::Result {
        Ok(())
    }
}

impl std::error::Error for Excerpt {}

impl miette::Diagnostic for Excerpt {
    fn source_code(&self) -> Option<&dyn miette::SourceCode> {
        Some(&self.source)
    }

    fn labels(&self) -> Option<Box<dyn Iterator<Item = LabeledSpan> + '_>> {
        Some(Box::new(std::iter::once(self.label.clone())))
    }
}

/// The lines of `site`, underlined.
fn excerpt(site: &Site, palette: Palette) -> Option<String> {
    let Site { source, span } = site;
    let end = source.line_end(span.end);
    if span.start == span.end
        || source.text[source.line_start(span.start)..end].lines().any(|line| line.len() > LONGEST_EXCERPT_LINE)
    {
        return None;
    }
    // Each control character is one byte, so the offsets stay right.
    let shown = source.text[..end].replace(|c: char| c.is_ascii_control() && !"\n\r\t".contains(c), "?");
    let excerpt = Excerpt {
        source: NamedSource::new(printable(&source.name), shown),
        label: LabeledSpan::underline(span.range()),
    };
    let theme = if palette.coloured { GraphicalTheme::unicode() } else { GraphicalTheme::unicode_nocolor() };
    let mut text = String::new();
    GraphicalReportHandler::new_themed(theme)
        .with_context_lines(1)
        .with_links(false)
        .render_report(&mut text, &excerpt)
        .ok()?;
    Some(text.lines().skip_while(|line| !line.contains('╭')).map(|line| format!("{line}\n")).collect())
}
