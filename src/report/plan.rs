//! A plan as people read it: each step, the fields that it changes, and why old revisions stay.

use std::collections::BTreeMap;
use std::fmt::Write as _;

use similar::{ChangeTag, TextDiff};

use super::style::Ink;
use super::{Palette, printable};
use crate::manifest::to_yaml;
use crate::object::diff::Change;
use crate::object::{Key, Value, marks, secret, time};
use crate::plan::{Action, Hold, Plan, Step, Write};
use crate::wording::{counted, shortened};

const MOST_CHANGES: usize = 40;
const MOST_LINES: usize = 30;
const MOST_HOLDERS: usize = 3;
const WIDEST_INLINE: usize = 100;
const INDENT: &str = "      ";

fn look(action: Action) -> (&'static str, Ink) {
    match action {
        Action::Create | Action::Run => ("  +", Ink::Green),
        Action::Rotate => ("  +", Ink::Cyan),
        Action::Patch | Action::Repoint | Action::Set => ("  ~", Ink::Yellow),
        Action::Recreate => ("-/+", Ink::Magenta),
        Action::Collect | Action::Prune | Action::Delete => ("  -", Ink::Red),
        Action::Mark => ("  ·", Ink::Dim),
    }
}

pub fn step_line(step: &Step, palette: Palette) -> String {
    let (symbol, ink) = look(step.action);
    let rule =
        step.rule.as_ref().map(|rule| palette.paint(Ink::Dim, format_args!("  (rule {rule})"))).unwrap_or_default();
    format!(
        "{} {}{rule}",
        palette.paint(ink, format_args!("{symbol} {:8}", step.action.name())),
        palette.paint(Ink::Bold, printable(&step.object.key().to_string()))
    )
}

pub fn plan_text(plan: &Plan, palette: Palette) -> String {
    if plan.stopped {
        return "The plan is stopped: nothing would be written.\n".into();
    }
    let mut text = String::new();
    for step in &plan.steps {
        let details = details(step, palette);
        let _ = writeln!(text, "{}", step_line(step, palette));
        details.iter().for_each(|line| text.extend([INDENT, line, "\n"]));
        text += if details.is_empty() { "" } else { "\n" };
    }
    if !text.is_empty() && !text.ends_with("\n\n") {
        text.push('\n');
    }
    if !plan.holds.is_empty() {
        text += "Old revisions:\n";
        plan.holds.iter().for_each(|hold| {
            text +=
                &format!("  {}\n{INDENT}{}\n", printable(&hold.revision.key().to_string()), printable(&why_kept(hold)))
        });
        text.push('\n');
    }
    if !plan.blind.is_empty() {
        let names = some_of(&plan.blind);
        let _ = writeln!(
            text,
            "Note: removed fields cannot be seen on {}: there are no managedFields and no last-applied annotation. `kubectl get --show-managed-fields` keeps them.\n",
            printable(&names)
        );
    }
    text + &palette.paint(Ink::Bold, summary(plan)) + "\n"
}

pub fn summary(plan: &Plan) -> String {
    let mut counts: BTreeMap<Action, usize> = BTreeMap::new();
    plan.steps.iter().for_each(|step| *counts.entry(step.action).or_default() += 1);
    let parts: Vec<String> = counts.iter().map(|(action, count)| format!("{count} to {}", action.name())).collect();
    match (parts.is_empty(), plan.unchanged) {
        _ if plan.stopped => "The plan is stopped.".into(),
        (true, 0) => "No changes.".into(),
        (true, unchanged) => format!("No changes: {} up to date.", counted(unchanged, "object")),
        (false, 0) => format!("Plan: {}.", parts.join(", ")),
        (false, unchanged) => format!("Plan: {}; {unchanged} unchanged.", parts.join(", ")),
    }
}

fn some_of(keys: &[Key]) -> String {
    let named: Vec<String> = keys.iter().take(MOST_HOLDERS).map(Key::to_string).collect();
    named.join(", ")
        + &keys
            .len()
            .checked_sub(MOST_HOLDERS)
            .filter(|more| *more > 0)
            .map(|more| format!(" and {more} more"))
            .unwrap_or_default()
}

fn why_kept(hold: &Hold) -> String {
    match hold.until {
        Some(until) => format!("nothing refers to it; it can be collected from {}", time::format_time(until)),
        None => format!("held by {}", some_of(&hold.holders)),
    }
}

fn details(step: &Step, palette: Palette) -> Vec<String> {
    let source = step.source.as_deref().unwrap_or_default();
    let remark = match (&step.write, &step.replaces) {
        (_, Some(replaced)) => Some(format!("new revision of {source}, replacing {replaced}")),
        (Write::Create, _) if step.live.is_some() => Some("once the old object, which is terminating, has gone".into()),
        (Write::Create, _) if step.source.is_some() => Some(format!("first revision of {source}")),
        (Write::Recreate(recreate), _) if recreate.orphan => {
            Some("deleted and created again; its dependents keep running".into())
        }
        (Write::Recreate(_), _) => Some("deleted, with its dependents, and created again".into()),
        (Write::Run { .. }, _) => Some(format!("for {source}")),
        _ if step.action == Action::Collect => step
            .object
            .mark(marks::UNREFERENCED_SINCE)
            .map(|since| format!("old revision of {source}, unreferenced since {since}")),
        _ => None,
    };
    let mut lines: Vec<String> = remark.map(|remark| palette.paint(Ink::Dim, printable(&remark))).into_iter().collect();
    for change in step.changes.iter().take(MOST_CHANGES) {
        let mut change_lines = change_lines(change, palette);
        if let (Write::Recreate(recreate), Some(first)) = (&step.write, change_lines.first_mut())
            && recreate.paths.iter().any(|path| path.overlaps(&change.path))
        {
            *first += &palette.paint(Ink::Red, "  # forces the recreation");
        }
        lines.extend(change_lines);
    }
    lines.extend(
        step.changes
            .len()
            .checked_sub(MOST_CHANGES)
            .filter(|more| *more > 0)
            .map(|more| format!("… and {}", counted(more, "more change"))),
    );
    lines
}

fn inline(value: &Value) -> Option<String> {
    let text = if value.as_str() == Some(secret::HIDDEN) { secret::HIDDEN.into() } else { value.to_string() };
    let is_short = value.as_str().map_or(text.len() <= WIDEST_INLINE, |text| !text.trim_end().contains('\n'));
    is_short.then(|| clipped(&text))
}

fn clipped(line: &str) -> String {
    printable(&shortened(line, 3 * WIDEST_INLINE)).into_owned()
}

fn change_lines(Change { path, old, new }: &Change, palette: Palette) -> Vec<String> {
    let (symbol, ink) = match (old, new) {
        (None, _) => ('+', Ink::Green),
        (_, None) => ('-', Ink::Red),
        _ => ('~', Ink::Yellow),
    };
    let head = format!("{} {}:", palette.paint(ink, symbol), printable(&path.to_string()));
    if let Some(values) = old.iter().chain(new).map(inline).collect::<Option<Vec<_>>>() {
        return vec![format!("{head} {}", values.join(" -> "))];
    }
    let text = |side: &Option<Value>| {
        side.as_ref().map(|value| value.as_str().map_or_else(|| to_yaml(value), str::to_owned)).unwrap_or_default()
    };
    let (old, new) = (text(old), text(new));
    let diff = TextDiff::from_lines(&old, &new);
    let mut lines = vec![head];
    for line in diff.grouped_ops(1).iter().flatten().flat_map(|operation| diff.iter_changes(operation)) {
        let content = clipped(line.value().trim_end_matches('\n'));
        lines.push(match line.tag() {
            ChangeTag::Insert => palette.paint(Ink::Green, format_args!("    + {content}")),
            ChangeTag::Delete => palette.paint(Ink::Red, format_args!("    - {content}")),
            ChangeTag::Equal => palette.paint(Ink::Dim, format_args!("    | {content}")),
        });
    }
    if lines.len() > MOST_LINES + 1 {
        let more = lines.split_off(MOST_LINES).len();
        lines.push(format!("    … and {}", counted(more, "more line")));
    }
    lines
}
