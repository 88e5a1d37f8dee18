//! Workflow commands, which GitHub Actions shows as annotations.

use super::{Entry, Palette, Report, plan_text, printable};

pub fn render(report: &Report<'_>) -> String {
    let mut output: String = report.entries.iter().map(annotation).collect();
    if let Some(plan) = report.plan {
        output += &plan_text(plan, Palette::default());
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
