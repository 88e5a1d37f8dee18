//! A plan as people read it: each step, the fields that it changes, and why old revisions stay.

use std::collections::BTreeMap;

use similar::{ChangeTag, TextDiff};

use super::style::Ink;
use super::{Palette, printable};
use crate::manifest::to_yaml;
use crate::object::shown::{Shown, ShownChange};
use crate::object::{Key, Value, marks, time};
use crate::plan::{Action, Hold, Plan, Propagation, Step, Write};
use crate::wording::{counted, shortened};

const MOST_CHANGES: usize = 40;
const MOST_LINES: usize = 30;
const MOST_HOLDERS: usize = 3;
const WIDEST_INLINE: usize = 100;
const INDENT: &str = "      ";

fn symbol_and_ink(action: Action) -> (&'static str, Ink) {
    match action {
        Action::Create | Action::Run => ("  +", Ink::Green),
        Action::Rotate => ("  +", Ink::Cyan),
        Action::Patch | Action::Repoint | Action::Restart | Action::Set => ("  ~", Ink::Yellow),
        Action::Recreate => ("-/+", Ink::Magenta),
        Action::Collect | Action::Prune | Action::Delete => ("  -", Ink::Red),
        Action::Mark => ("  ·", Ink::Dim),
    }
}

pub fn step_line(step: &Step, palette: Palette) -> String {
    let (symbol, ink) = symbol_and_ink(step.action);
    let action = palette.paint(ink, format_args!("{symbol} {:8}", step.action.name()));
    let object = palette.paint(Ink::Bold, printable(&step.object.key().to_string()));
    let mut line = format!("{action} {object}");
    if let Some(rule) = &step.rule {
        line += &palette.paint(Ink::Dim, format_args!("  (rule {rule})"));
    }
    line
}

pub fn plan_text(plan: &Plan, palette: Palette) -> String {
    if plan.stopped {
        return "The plan is stopped: nothing would be written.\n".into();
    }
    let mut text = steps_text(&plan.steps, palette);
    if !plan.holds.is_empty() {
        text += &holds_text(&plan.holds);
    }
    if !plan.untracked.is_empty() {
        text += &format!(
            "Note: removed fields cannot be seen on {}: there are no managedFields and no last-applied annotation. \
             `kubectl get --show-managed-fields` keeps them.\n\n",
            printable(&some_of(&plan.untracked))
        );
    }
    text + &palette.paint(Ink::Bold, summary(plan)) + "\n"
}

/// A blank line follows each step that has details, and the last one.
fn steps_text(steps: &[Step], palette: Palette) -> String {
    let mut text = String::new();
    for step in steps {
        text += &step_line(step, palette);
        text.push('\n');
        let details = details(step, palette);
        for line in &details {
            text.extend([INDENT, line, "\n"]);
        }
        if !details.is_empty() {
            text.push('\n');
        }
    }
    if !text.is_empty() && !text.ends_with("\n\n") {
        text.push('\n');
    }
    text
}

fn holds_text(holds: &[Hold]) -> String {
    let mut text = String::from("Old revisions:\n");
    for hold in holds {
        let revision = hold.revision.key().to_string();
        text += &format!("  {}\n{INDENT}{}\n", printable(&revision), printable(&why_kept(hold)));
    }
    text + "\n"
}

pub fn summary(plan: &Plan) -> String {
    if plan.stopped {
        return "The plan is stopped.".into();
    }
    let mut counts: BTreeMap<Action, usize> = BTreeMap::new();
    for step in &plan.steps {
        *counts.entry(step.action).or_default() += 1;
    }
    let parts: Vec<String> = counts.iter().map(|(action, count)| format!("{count} to {}", action.name())).collect();
    match (parts.as_slice(), plan.unchanged) {
        ([], 0) => "No changes.".into(),
        ([], unchanged) => format!("No changes: {} up to date.", counted(unchanged, "object")),
        (_, 0) => format!("Plan: {}.", parts.join(", ")),
        (_, unchanged) => format!("Plan: {}; {unchanged} unchanged.", parts.join(", ")),
    }
}

fn some_of(keys: &[Key]) -> String {
    let named: Vec<String> = keys.iter().take(MOST_HOLDERS).map(Key::to_string).collect();
    let mut text = named.join(", ");
    if keys.len() > MOST_HOLDERS {
        text += &format!(" and {} more", keys.len() - MOST_HOLDERS);
    }
    text
}

fn why_kept(hold: &Hold) -> String {
    match hold.until {
        Some(until) => format!("nothing refers to it; it can be collected from {}", time::format_time(until)),
        None => format!("held by {}", some_of(&hold.holders)),
    }
}

/// What the action alone does not say about a step.
fn remark(step: &Step) -> Option<String> {
    let source = step.source.as_deref().unwrap_or_default();
    match (&step.write, &step.replaces) {
        (Write::Resume(_), _) => Some("finishes a pending recreation, with what the old object left for it".into()),
        (Write::Forget(record), _) => Some(format!("removes the record of a past recreation of {}", record.subject())),
        (_, Some(replaced)) => Some(format!("new revision of {source}, replacing {replaced}")),
        (Write::Create, _) if step.live.is_some() => Some("once the old object, which is terminating, has gone".into()),
        (Write::Create, _) if step.source.is_some() => Some(format!("first revision of {source}")),
        (Write::Recreate(recreate), _) if recreate.propagation == Propagation::Orphaning => {
            Some("deleted and created again; its dependents keep running".into())
        }
        (Write::Recreate(_), _) => Some("deleted, with its dependents, and created again".into()),
        (Write::Checksums { .. }, _) if step.action == Action::Restart => Some(format!("for a change to {source}")),
        (Write::Run { .. }, _) => Some(format!("for {source}")),
        _ if step.action == Action::Collect => step
            .object
            .mark(marks::UNREFERENCED_SINCE)
            .map(|since| format!("old revision of {source}, unreferenced since {since}")),
        _ => None,
    }
}

fn details(step: &Step, palette: Palette) -> Vec<String> {
    let mut lines = Vec::new();
    if let Some(remark) = remark(step) {
        lines.push(palette.paint(Ink::Dim, printable(&remark)));
    }
    for change in step.changes.iter().take(MOST_CHANGES) {
        let mut change_lines = change_lines(change, palette);
        if let (Write::Recreate(recreate), Some(first)) = (&step.write, change_lines.first_mut())
            && recreate.paths.iter().any(|path| path.overlaps(&change.path))
        {
            *first += &palette.paint(Ink::Red, "  # forces the recreation");
        }
        lines.extend(change_lines);
    }
    if step.changes.len() > MOST_CHANGES {
        lines.push(format!("… and {}", counted(step.changes.len() - MOST_CHANGES, "more change")));
    }
    lines
}

/// `None` if the value needs several lines.
fn inline(shown: &Shown) -> Option<String> {
    let text = shown.to_string();
    let Some(value) = shown.value() else { return Some(text) };
    let is_short = value.as_str().map_or(text.len() <= WIDEST_INLINE, |text| !text.trim_end().contains('\n'));
    is_short.then(|| clipped(&text))
}

fn clipped(line: &str) -> String {
    printable(&shortened(line, 3 * WIDEST_INLINE)).into_owned()
}

fn change_lines(ShownChange { path, old, new }: &ShownChange, palette: Palette) -> Vec<String> {
    let (symbol, ink) = match (old, new) {
        (None, _) => ('+', Ink::Green),
        (_, None) => ('-', Ink::Red),
        _ => ('~', Ink::Yellow),
    };
    let head = format!("{} {}:", palette.paint(ink, symbol), printable(&path.to_string()));
    if let Some(values) = old.iter().chain(new).map(inline).collect::<Option<Vec<_>>>() {
        return vec![format!("{head} {}", values.join(" -> "))];
    }
    let mut lines = vec![head];
    lines.extend(line_diff(&as_lines(old.as_ref()), &as_lines(new.as_ref()), palette));
    if lines.len() > MOST_LINES + 1 {
        let more = lines.split_off(MOST_LINES).len();
        lines.push(format!("    … and {}", counted(more, "more line")));
    }
    lines
}

fn as_lines(shown: Option<&Shown>) -> String {
    match shown.and_then(Shown::value) {
        None => String::new(),
        Some(Value::String(text)) => text.to_string(),
        Some(other) => to_yaml(other),
    }
}

/// The lines that differ, with one line of context.
fn line_diff(old: &str, new: &str, palette: Palette) -> Vec<String> {
    let diff = TextDiff::from_lines(old, new);
    let mut lines = Vec::new();
    for line in diff.grouped_ops(1).iter().flatten().flat_map(|operation| diff.iter_changes(operation)) {
        let content = clipped(line.value().trim_end_matches('\n'));
        lines.push(match line.tag() {
            ChangeTag::Insert => palette.paint(Ink::Green, format_args!("    + {content}")),
            ChangeTag::Delete => palette.paint(Ink::Red, format_args!("    - {content}")),
            ChangeTag::Equal => palette.paint(Ink::Dim, format_args!("    | {content}")),
        });
    }
    lines
}
