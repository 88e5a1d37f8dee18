//! One changed field as lines of text.

use similar::{ChangeTag, TextDiff};

use super::detail::Detail;
use super::style::{Ink, Palette, printable};
use crate::manifest::to_yaml;
use crate::object::Value;
use crate::object::shown::{Shown, ShownChange};
use crate::wording::{counted, shortened};

const WIDEST_INLINE: usize = 100;

pub fn change_lines(change: &ShownChange, detail: Detail, palette: Palette) -> Vec<String> {
    let ShownChange { keyed_path, old, new, .. } = change;
    let (symbol, ink) = match (old, new) {
        (None, _) => ('+', Ink::Green),
        (_, None) => ('-', Ink::Red),
        _ => ('~', Ink::Yellow),
    };
    let aspect = if change.is_reordering { " (order)" } else { "" };
    let head = format!("{} {}{aspect}:", palette.paint(ink, symbol), printable(&keyed_path.to_string()));
    let values: Option<Vec<String>> = old.iter().chain(new).map(|value| inline(value, detail)).collect();
    if let Some(values) = values {
        return vec![format!("{head} {}", values.join(" -> "))];
    }
    let differing = line_diff(&as_lines(old.as_ref()), &as_lines(new.as_ref()));
    if detail.most_lines() == 0 {
        let count = |wanted| differing.iter().filter(|(tag, _)| *tag == wanted).count();
        let added = counted(count(ChangeTag::Insert), "line");
        return vec![format!("{head} {added} added, {} removed", count(ChangeTag::Delete))];
    }
    let shown = if differing.len() > detail.most_lines() { detail.most_lines() - 1 } else { differing.len() };
    let mut lines = vec![head];
    for (tag, line) in &differing[..shown] {
        let content = clipped(line, detail);
        lines.push(match tag {
            ChangeTag::Insert => palette.paint(Ink::Green, format_args!("    + {content}")),
            ChangeTag::Delete => palette.paint(Ink::Red, format_args!("    - {content}")),
            ChangeTag::Equal => palette.paint(Ink::Dim, format_args!("    | {content}")),
        });
    }
    if shown < differing.len() {
        lines.push(format!("    … and {}", counted(differing.len() - shown, "more line")));
    }
    lines
}

/// `None` if the value needs several lines.
fn inline(shown: &Shown, detail: Detail) -> Option<String> {
    let text = shown.to_string();
    let Some(value) = shown.value() else { return Some(text) };
    let is_short = value.as_str().map_or(text.len() <= WIDEST_INLINE, |text| !text.trim_end().contains('\n'));
    is_short.then(|| clipped(&text, detail))
}

fn clipped(line: &str, detail: Detail) -> String {
    printable(&shortened(line, detail.most_bytes())).into_owned()
}

fn as_lines(shown: Option<&Shown>) -> String {
    match shown.and_then(Shown::value) {
        None => String::new(),
        Some(Value::String(text)) => text.to_string(),
        Some(other) => to_yaml(other),
    }
}

/// The lines that differ, with one line of context.
fn line_diff(old: &str, new: &str) -> Vec<(ChangeTag, String)> {
    let diff = TextDiff::from_lines(old, new);
    let mut lines = Vec::new();
    for line in diff.grouped_ops(1).iter().flatten().flat_map(|operation| diff.iter_changes(operation)) {
        lines.push((line.tag(), line.value().trim_end_matches('\n').to_owned()));
    }
    lines
}
