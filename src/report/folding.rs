//! Finds what many objects share, such as a new version label or a warning, so that it is shown once.

use std::collections::{BTreeMap, HashMap};

use super::content::Report;
use super::detail::Detail;
use super::entry::Entry;
use crate::object::shown::{Shown, ShownChange};
use crate::object::{Key, Object, Path};
use crate::plan::{Action, Step};

/// Fewer objects read better one by one.
const FEWEST_SHARING: usize = 3;
/// Where a list of names is broken.
const LINE_WIDTH: usize = 110;

/// Changes that the same objects have.
pub struct Fold<'p> {
    pub steps: Vec<&'p Step>,
    pub changes: Vec<&'p ShownChange>,
}

pub struct Folded<'p> {
    /// For each step, the changes that are in no fold.
    pub own: Vec<Vec<&'p ShownChange>>,
    pub folds: Vec<Fold<'p>>,
}

#[derive(PartialEq, Eq, Hash)]
struct Identity<'p> {
    path: &'p Path,
    old: Option<String>,
    new: Option<String>,
}

/// `None` for a change that is shown with its object. Hidden values look alike, and need not be.
fn identity<'p>(step: &Step, change: &'p ShownChange) -> Option<Identity<'p>> {
    let is_hidden = change.old.iter().chain(&change.new).any(|shown| shown.value().is_none());
    let is_in_crd_schema = step.object.kind().is_crd() && !change.path.starts_at("metadata");
    if step.action != Action::Patch || is_hidden || is_in_crd_schema {
        return None;
    }
    let text = |shown: &Option<Shown>| shown.as_ref().map(Shown::to_string);
    Some(Identity { path: &change.keyed_path, old: text(&change.old), new: text(&change.new) })
}

impl<'p> Folded<'p> {
    pub fn none(steps: &[&'p Step]) -> Folded<'p> {
        Folded { own: steps.iter().map(|step| step.changes.iter().collect()).collect(), folds: Vec::new() }
    }

    pub fn of(steps: &[&'p Step]) -> Folded<'p> {
        let mut sharing: HashMap<Identity<'p>, Vec<usize>> = HashMap::new();
        for (position, step) in steps.iter().enumerate() {
            for identity in step.changes.iter().filter_map(|change| identity(step, change)) {
                let positions = sharing.entry(identity).or_default();
                if positions.last() != Some(&position) {
                    positions.push(position);
                }
            }
        }
        let mut own = vec![Vec::new(); steps.len()];
        let mut shared: BTreeMap<&[usize], Vec<&ShownChange>> = BTreeMap::new();
        for (position, step) in steps.iter().enumerate() {
            for change in &step.changes {
                match identity(step, change).and_then(|identity| sharing.get(&identity)) {
                    Some(positions) if positions.len() >= FEWEST_SHARING => {
                        if positions[0] == position {
                            shared.entry(positions).or_default().push(change);
                        }
                    }
                    _ => own[position].push(change),
                }
            }
        }
        let fold = |(positions, changes): (&[usize], _)| Fold {
            steps: positions.iter().map(|position| steps[*position]).collect(),
            changes,
        };
        Folded { own, folds: shared.into_iter().map(fold).collect() }
    }
}

/// The entries of a report, where a warning that many objects of a plan have comes once and names the others.
pub fn folded_entries(report: &Report<'_>) -> Vec<Entry> {
    if report.plans.is_empty() || report.detail == Detail::Full {
        return report.entries.clone();
    }
    let mut groups: Vec<Vec<&Entry>> = Vec::new();
    let mut positions = HashMap::new();
    for entry in &report.entries {
        let mut position = groups.len();
        if !entry.severity.fails() && entry.object.is_some() {
            let target = entry.target.as_ref().map(ToString::to_string);
            position = *positions.entry((target, &entry.rule, &entry.message, &entry.help)).or_insert(position);
        }
        match groups.get_mut(position) {
            Some(group) => group.push(entry),
            None => groups.push(vec![entry]),
        }
    }
    let mut entries = Vec::new();
    for group in groups {
        if group.len() < FEWEST_SHARING {
            entries.extend(group.into_iter().cloned());
            continue;
        }
        let others = group[1..].iter().filter_map(|entry| entry.object.as_ref()).map(Object::key);
        let mut first = group[0].clone();
        first.details.extend(wrapped(&format!("the same for {}", keys_by_kind(others))));
        entries.push(first);
    }
    entries
}

/// `Deployment shop/api, shop/web; Service shop/web`.
pub fn keys_by_kind<'k>(keys: impl Iterator<Item = &'k Key>) -> String {
    names_by_kind(keys.map(Key::to_string))
}

/// The same for texts that start with a kind.
pub fn names_by_kind(titles: impl Iterator<Item = String>) -> String {
    let mut by_kind: BTreeMap<String, Vec<String>> = BTreeMap::new();
    for title in titles {
        let (kind, name) = title.split_once(' ').unwrap_or((&title, ""));
        by_kind.entry(kind.into()).or_default().push(name.into());
    }
    by_kind.into_iter().map(|(kind, names)| format!("{kind} {}", names.join(", "))).collect::<Vec<_>>().join("; ")
}

/// Breaks a list after its commas and semicolons, so that no name is split.
pub fn wrapped(list: &str) -> Vec<String> {
    let mut lines: Vec<String> = Vec::new();
    for item in list.split_inclusive([',', ';']) {
        match lines.last_mut() {
            Some(line) if line.len() + item.len() <= LINE_WIDTH => *line += item,
            Some(_) => lines.push(format!("  {}", item.trim_start())),
            None => lines.push(item.into()),
        }
    }
    lines
}
