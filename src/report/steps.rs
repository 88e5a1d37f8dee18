//! A plan's steps as people read them: what is deleted, recreated and restarted first, and shared changes once.

use super::change::change_lines;
use super::crd::crd_upgrade;
use super::detail::Detail;
use super::folding::{Fold, Folded, keys_by_kind, wrapped};
use super::style::{Ink, Palette, printable};
use crate::object::shown::ShownChange;
use crate::object::{Path, marks};
use crate::plan::{Action, Propagation, Step, Write};
use crate::wording::{counted, shortened};

pub const INDENT: &str = "      ";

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

/// Steps of one rank stay in the order in which they are taken. What prepares for a step has its rank.
fn rank(step: &Step) -> u8 {
    match step.action {
        Action::Collect | Action::Prune | Action::Delete => 0,
        Action::Recreate => 1,
        Action::Patch if matches!(step.write, Write::Resize(_)) => 1,
        Action::Rotate | Action::Repoint | Action::Restart => 2,
        Action::Patch if step.restarts_pods => 2,
        Action::Create if step.source.is_some() => 2,
        Action::Create | Action::Patch | Action::Set | Action::Run | Action::Mark => 3,
    }
}

/// A blank line follows each step that has details, and the last one.
pub fn steps_text(steps: &[Step], detail: Detail, palette: Palette) -> String {
    let mut steps: Vec<&Step> = steps.iter().collect();
    steps.sort_by_key(|step| rank(step));
    let folded = match detail {
        Detail::Full | Detail::Names => Folded::none(&steps),
        Detail::Usual | Detail::Brief | Detail::Fields => Folded::of(&steps),
    };
    let mut text = String::new();
    for (step, own) in steps.iter().zip(&folded.own) {
        let is_only_in_folds = own.is_empty() && !step.changes.is_empty();
        if !is_only_in_folds || step.restarts_pods || step.remark.is_some() {
            add_entry(&mut text, &step_line(step, palette), &details(step, own, detail, palette));
        }
    }
    for fold in &folded.folds {
        let head =
            format!("{} {} alike", palette.paint(Ink::Yellow, "  ~ patch   "), counted(fold.steps.len(), "object"));
        add_entry(&mut text, &head, &fold_details(fold, detail, palette));
    }
    if !text.is_empty() && !text.ends_with("\n\n") {
        text.push('\n');
    }
    text
}

fn add_entry(text: &mut String, head: &str, details: &[String]) {
    text.extend([head, "\n"]);
    for line in details {
        text.extend([INDENT, line, "\n"]);
    }
    if !details.is_empty() {
        text.push('\n');
    }
}

/// What the action alone does not say about a step.
fn remark(step: &Step) -> Option<String> {
    if step.remark.is_some() {
        return step.remark.clone();
    }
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
        _ if step.restarts_pods && step.action == Action::Patch => Some("restarts its Pods".into()),
        _ => None,
    }
}

fn details(step: &Step, changes: &[&ShownChange], detail: Detail, palette: Palette) -> Vec<String> {
    let mut lines = Vec::new();
    if let Some(remark) = remark(step) {
        lines.push(palette.paint(Ink::Dim, printable(&remark)));
    }
    if detail == Detail::Names {
        return lines;
    }
    let mut changes = changes.to_vec();
    let summary = crd_lines(step, detail, palette);
    if !summary.is_empty() && detail != Detail::Full {
        changes.retain(|change| !Path::of(&["spec", "versions"]).covers(&change.path));
    }
    lines.extend(summary);
    let forcing = if let Write::Recreate(recreate) = &step.write { recreate.paths.as_slice() } else { &[] };
    lines.extend(changes_lines(&changes, forcing, detail, palette));
    lines
}

fn changes_lines(changes: &[&ShownChange], forcing: &[Path], detail: Detail, palette: Palette) -> Vec<String> {
    let mut lines = Vec::new();
    for change in changes.iter().take(detail.most_changes()) {
        let mut change_lines = change_lines(change, detail, palette);
        if let Some(first) = change_lines.first_mut()
            && forcing.iter().any(|path| path.overlaps(&change.path))
        {
            *first += &palette.paint(Ink::Red, "  # forces the recreation");
        }
        lines.extend(change_lines);
    }
    if changes.len() > detail.most_changes() {
        lines.push(format!("… and {}", counted(changes.len() - detail.most_changes(), "more change")));
    }
    lines
}

fn crd_lines(step: &Step, detail: Detail, palette: Palette) -> Vec<String> {
    let Some(live) = &step.live else { return Vec::new() };
    if !live.kind().is_crd() || step.changes.is_empty() {
        return Vec::new();
    }
    let upgrade = crd_upgrade(live.value(), step.object.value());
    let line = |text: &String| printable(&shortened(text, detail.most_bytes().max(300))).into_owned();
    let mut lines = Vec::new();
    for risk in upgrade.risks.iter().take(detail.most_changes()) {
        lines.push(format!("{} {}", palette.paint(Ink::Red, '!'), line(risk)));
    }
    if upgrade.risks.len() > detail.most_changes() {
        lines.push(format!(
            "… and {} to stored objects",
            counted(upgrade.risks.len() - detail.most_changes(), "more risk")
        ));
    }
    lines.extend(upgrade.remarks.iter().map(|remark| format!("{} {}", palette.paint(Ink::Yellow, '~'), line(remark))));
    lines
}

fn fold_details(fold: &Fold<'_>, detail: Detail, palette: Palette) -> Vec<String> {
    let mut lines = changes_lines(&fold.changes, &[], detail, palette);
    let names = format!("in {}", keys_by_kind(fold.steps.iter().map(|step| step.object.key())));
    lines.extend(wrapped(&names).iter().map(|line| palette.paint(Ink::Dim, printable(line))));
    lines
}
