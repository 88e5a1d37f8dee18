//! A plan as people read it: its steps, what has left the manifests, what was not examined, and a summary.

use std::collections::{BTreeMap, BTreeSet};

use super::detail::Detail;
use super::folding::{names_by_kind, wrapped};
use super::steps::{INDENT, steps_text};
use super::style::{Ink, Palette, printable};
use crate::object::{Key, time};
use crate::plan::{Action, Hold, Plan, Removal, RemovalOutcome, Unexamined};
use crate::wording::counted;

const MOST_HOLDERS: usize = 3;
/// Of what is not examined for one reason, and has not changed.
const MOST_DETAILED: usize = 5;
const MOST_QUIET_TARGETS: usize = 8;
/// Longer text shows less of each change.
const MOST_LINES: usize = 800;
pub const SHORTENED: &str = "Long changes are shortened. `kmolt plan --full-diff` shows every line.";

/// All of `plans`, with as much of `detail` as is comfortable to read.
pub fn plans_text(plans: &[&Plan], wanted: Detail, palette: Palette) -> String {
    let (shown, quiet) = without_quiet_targets(plans, wanted);
    let mut detail = wanted;
    loop {
        let mut sections: Vec<String> = shown.iter().map(|plan| plan_text(plan, detail, palette)).collect();
        sections.extend(quiet.clone());
        let text = sections.join("\n");
        let fits = wanted == Detail::Full || text.lines().count() <= MOST_LINES;
        match detail.less() {
            Some(less) if !fits && less != Detail::Names => detail = less,
            _ if detail == wanted => return text,
            _ => return format!("{SHORTENED}\n\n{text}"),
        }
    }
}

/// Of many targets, those that the change leaves alone are only named, in the text that is returned too.
pub fn without_quiet_targets<'p>(plans: &[&'p Plan], detail: Detail) -> (Vec<&'p Plan>, Option<String>) {
    let is_quiet = |plan: &&Plan| {
        !plan.stopped
            && plan.steps.is_empty()
            && plan.removed.is_empty()
            && plan.holds.is_empty()
            && plan.unexamined.iter().all(|part| !part.is_changed)
    };
    let (quiet, shown): (Vec<&Plan>, Vec<&Plan>) = plans.iter().copied().partition(is_quiet);
    if quiet.len() <= MOST_QUIET_TARGETS || detail == Detail::Full {
        return (plans.to_vec(), None);
    }
    let names: Vec<String> = quiet.iter().filter_map(|plan| plan.target.as_ref()).map(ToString::to_string).collect();
    let mut lines = wrapped(&format!("No steps in {}: {}.", counted(quiet.len(), "target"), names.join(", ")));
    let unexamined = quiet.iter().map(|plan| plan.unexamined.len()).sum();
    if unexamined > 0 {
        lines.push(format!(
            "Not examined in those: {}, none of them changed. `--full-diff` lists them.",
            counted(unexamined, "part")
        ));
    }
    (shown, Some(lines.iter().map(|line| format!("{}\n", printable(line))).collect()))
}

pub fn plan_text(plan: &Plan, detail: Detail, palette: Palette) -> String {
    let body = body_text(plan, detail, palette);
    let summary = palette.paint(Ink::Bold, summary(plan));
    let Some(target) = &plan.target else { return format!("{body}{summary}\n") };
    let title = palette.paint(Ink::Bold, format_args!("Target {}:", printable(&target.to_string())));
    if body.is_empty() { format!("{title} {summary}\n") } else { format!("{title}\n\n{body}{summary}\n") }
}

/// Everything but the title and the summary. Unless it is empty, it ends in a blank line.
pub fn body_text(plan: &Plan, detail: Detail, palette: Palette) -> String {
    let mut text = steps_text(plan.proposed_steps(), detail, palette);
    text += &removals_text("Moved:", &removed(plan, RemovalOutcome::Moved));
    text +=
        &removals_text("No longer in the manifests, and left in the cluster:", &removed(plan, RemovalOutcome::Kept));
    if !plan.holds.is_empty() {
        text += &holds_text(&plan.holds);
    }
    text += &unexamined_text(&plan.unexamined, detail);
    if !plan.untracked.is_empty() {
        text += &format!(
            "Note: removed fields cannot be seen on {}: there are no managedFields and no last-applied annotation. \
             `kubectl get --show-managed-fields` keeps them.\n\n",
            printable(&some_of(&plan.untracked))
        );
    }
    text
}

/// What `check` could not look at.
pub fn checks_text(checks: &[&Plan], detail: Detail) -> Option<String> {
    let mut text = String::new();
    for plan in checks.iter().filter(|plan| !plan.unexamined.is_empty()) {
        if let Some(target) = &plan.target {
            text += &format!("Target {}:\n\n", printable(&target.to_string()));
        }
        text += &unexamined_text(&plan.unexamined, detail);
    }
    text.strip_suffix('\n').map(str::to_owned)
}

fn removed(plan: &Plan, outcome: RemovalOutcome) -> Vec<&Removal> {
    plan.removed.iter().filter(|removal| removal.outcome == outcome).collect()
}

/// Deletions are among the steps. The others are listed here, those with one reason together.
fn removals_text(title: &str, removals: &[&Removal]) -> String {
    let mut by_reason: BTreeMap<&str, Vec<String>> = BTreeMap::new();
    for removal in removals {
        let renaming = removal.renamed_to.as_ref().map_or(String::new(), |key| format!(", renamed to {key}"));
        by_reason.entry(&removal.reason).or_default().push(format!("{}{renaming}", removal.object.key()));
    }
    let mut text = String::new();
    for (reason, objects) in by_reason {
        text.extend(objects.iter().map(|object| format!("  {}\n", printable(object))));
        text += &format!("{INDENT}{}\n", printable(reason));
    }
    if text.is_empty() { text } else { format!("{title}\n{text}\n") }
}

/// What the change touches comes first, one by one. Many others with one reason are only named.
fn unexamined_text(unexamined: &[Unexamined], detail: Detail) -> String {
    let mut by_reason: BTreeMap<(bool, &str), Vec<&Unexamined>> = BTreeMap::new();
    for part in unexamined {
        by_reason.entry((!part.is_changed, &part.reason)).or_default().push(part);
    }
    let mut text = String::new();
    for ((is_unchanged, reason), parts) in by_reason {
        let lines = if is_unchanged
            && parts.len() > MOST_DETAILED
            && parts.iter().any(|part| part.subject != parts[0].subject)
            && detail != Detail::Full
        {
            let subjects: BTreeSet<String> = parts.iter().map(|part| part.subject.clone()).collect();
            wrapped(&names_by_kind(subjects.into_iter()))
        } else {
            parts.into_iter().map(unexamined_line).collect()
        };
        text.extend(lines.iter().map(|line| format!("  {}\n", printable(line))));
        text += &format!("{INDENT}{}\n", printable(reason));
    }
    if text.is_empty() { text } else { format!("Not examined:\n{text}\n") }
}

fn unexamined_line(part: &Unexamined) -> String {
    let change = if part.is_changed { " (changed)" } else { "" };
    match &part.detail {
        Some(detail) => format!("{}{change}: {detail}", part.subject),
        None => format!("{}{change}", part.subject),
    }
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
    let mut counts: BTreeMap<Action, usize> = BTreeMap::new();
    for step in plan.proposed_steps() {
        *counts.entry(step.action).or_default() += 1;
    }
    let mut parts: Vec<String> = counts.iter().map(|(action, count)| format!("{count} to {}", action.name())).collect();
    for (outcome, words) in [(RemovalOutcome::Moved, "moved"), (RemovalOutcome::Kept, "left in the cluster")] {
        let count = removed(plan, outcome).len();
        if count > 0 {
            parts.push(format!("{count} {words}"));
        }
    }
    let parts = parts.join(", ");
    let sentence = match plan.unchanged {
        _ if plan.stopped && plan.is_of_other_deployer && parts.is_empty() => "Denied.".into(),
        _ if plan.stopped && plan.is_of_other_deployer => format!("Denied. If it is deployed all the same: {parts}."),
        _ if plan.stopped && parts.is_empty() => "The plan is stopped: nothing would be written.".into(),
        _ if plan.stopped => format!("The plan is stopped: nothing would be written. Blocked: {parts}."),
        0 if !parts.is_empty() => format!("Plan: {parts}."),
        unchanged if !parts.is_empty() => format!("Plan: {parts}; {unchanged} unchanged."),
        unchanged if !plan.unexamined.is_empty() => {
            format!("No steps for the {} examined.", counted(unchanged, "object"))
        }
        0 if plan.skipped > 0 => "No steps.".into(),
        unchanged if plan.skipped > 0 => format!("No steps for the {} rendered.", counted(unchanged, "object")),
        0 => "No changes.".into(),
        unchanged => format!("No changes: {} up to date.", counted(unchanged, "object")),
    };
    let mut sentences = vec![sentence];
    sentences.extend(unexamined_sentence(&plan.unexamined));
    sentences.extend(skipped_sentence(plan));
    sentences.join(" ")
}

pub fn skipped_sentence(plan: &Plan) -> Option<String> {
    (plan.skipped > 0)
        .then(|| format!("Not rendered, as the change does not reach them: {}.", counted(plan.skipped, "part")))
}

fn unexamined_sentence(unexamined: &[Unexamined]) -> Option<String> {
    let parts = counted(unexamined.len(), "part");
    match unexamined.iter().filter(|part| part.is_changed).count() {
        _ if unexamined.is_empty() => None,
        0 => Some(format!("Not examined: {parts}.")),
        changed => Some(format!("Not examined: {parts}, {changed} of them changed.")),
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
