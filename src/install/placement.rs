//! Which statements can run inside the API server, and telling the user where each does.

use super::kinds::known_kinds;
use super::settings::Settings;
use super::waivers::waiver_obstacle;
use crate::diagnostic::Severity;
use crate::ir::reads::Reads;
use crate::ir::{Check, Recreate, Rule, RuleSet, Test, Uses};
use crate::object::Path;
use crate::schema::Catalog;
use crate::source::Site;

const RECREATE_NOTE: &str = "only `kmolt apply` and Bundles recreate. Another deployer's update is refused, unless its \
    force option is on, which also deletes whatever the object owns; or use `rotate` through `render`";

const TOO_LARGE: &str = "is too large for a policy";

/// Whether the server would take a rule's policies.
#[derive(Clone, Copy, PartialEq)]
pub enum PolicySize {
    Fits,
    TooLarge,
}

/// Why `check` is not in a policy, if it is not.
pub fn obstacle(rule: &Rule, check: &Check) -> Option<&'static str> {
    match &check.test {
        Test::Require(fields) if fields.iter().any(|field| !field.path.starts_at("status")) => {
            rule.selection_obstacle()
        }
        Test::Immutable(_) | Test::Kept(_) | Test::Require(_) | Test::Subresource(_) | Test::Assert(_) => {
            rule.admission_obstacle(check)
        }
    }
}

pub fn admitted(rule: &Rule, severity: Severity) -> impl Iterator<Item = &Check> {
    rule.checks.iter().filter(move |check| check.severity == severity && obstacle(rule, check).is_none())
}

pub fn recreate_obstacle(rule: &Rule, recreate: &Recreate) -> Option<&'static str> {
    let guard = recreate.fields.guard.as_ref().map(|guard| guard.uses(&rule.lets)).unwrap_or_default();
    rule.obstacle_for(Uses { old: true, ..guard })
}

/// Where each statement of `rule` takes effect.
pub fn placement(rule: &Rule, catalog: &Catalog, settings: &Settings, size: PolicySize) -> Vec<String> {
    let elsewhere = if settings.admission_only { "NOT enforced, as there is no evaluator" } else { "evaluator only" };
    let mut lines = Vec::new();
    let mut note =
        |site: &Site, place: &str| lines.push(format!("{}: `{}`: {place}", rule.name, statement_start(site)));
    for check in &rule.checks {
        note(&check.site, &place_of_check(rule, catalog, check, size, elsewhere));
    }
    for undeletable in &rule.undeletables {
        match rule.obstacle_for(undeletable.uses).or((size == PolicySize::TooLarge).then_some(TOO_LARGE)) {
            Some(reason) => note(&undeletable.site, &format!("NOT enforced but on kmolt's own deletions: it {reason}")),
            None => note(&undeletable.site, "at admission"),
        }
    }
    if let Some(expansion) = &rule.expansion {
        note(
            &expansion.site,
            "only `kmolt apply` and Bundles expand claims; the server refuses another deployer's update",
        );
    }
    for recreate in &rule.recreates {
        note(&recreate.site, RECREATE_NOTE);
    }
    if let Some(rotate) = &rule.rotate {
        note(&rotate.site, &format!("revisions are frozen at admission; sources and collection: {elsewhere}"));
    }
    let needs_evaluator = rule
        .collect_site
        .iter()
        .chain(rule.restart.iter().map(|restart| &restart.site))
        .chain(rule.sets.iter().map(|set| &set.site))
        .chain(rule.conditions.iter().map(|condition| &condition.site))
        .chain(rule.whens.iter().map(|when| &when.site));
    for site in needs_evaluator {
        note(site, elsewhere);
    }
    lines
}

/// What the policies make of the waivers, where that is not what the rule files say.
pub fn waiver_notes(rules: &RuleSet, catalog: &Catalog, settings: &Settings) -> Vec<String> {
    let mut notes = Vec::new();
    for waiver in &rules.waivers {
        let note = match (waiver.until, waiver_obstacle(waiver, catalog.kubernetes())) {
            (Some(until), _) if waiver.has_expired(settings.now) => format!("ended on {until}, and lifts nothing"),
            (_, Some(reason)) => format!("lifts nothing at admission: it {reason}"),
            (Some(until), None) => format!("lasts at admission until you install again after {until}"),
            (None, None) => continue,
        };
        notes.push(format!("{}: the waiver at {} {note}", waiver.rule, waiver.site.place()));
    }
    notes.dedup();
    notes
}

/// `elsewhere` says what becomes of a check that no policy holds.
fn place_of_check(rule: &Rule, catalog: &Catalog, check: &Check, size: PolicySize, elsewhere: &str) -> String {
    let reason = match obstacle(rule, check) {
        None if size == PolicySize::TooLarge => Some(TOO_LARGE),
        reason => reason,
    };
    let reads_replicas = || Reads::of_check(check, &rule.lets).this.touches(&Path::of(&["spec", "replicas"]).0);
    let has_unknown_kind = || rule.selection.kinds.iter().any(|kind| known_kinds(kind, catalog).is_empty());
    match reason {
        Some(reason) if check.uses.request => {
            format!("NOT enforced: it {reason}, and the evaluator knows no `request`")
        }
        Some(reason) => format!("{elsewhere}: it {reason}"),
        None if check.uses.status && !check.uses.old => format!("at admission; its `status` paths: {elsewhere}"),
        None if has_unknown_kind() && reads_replicas() => {
            "at admission, but not for `/scale` of a kind with no schema".into()
        }
        None => "at admission".into(),
    }
}

/// The first line of a statement, without its `else` or a bracket that opens more lines.
fn statement_start(site: &Site) -> String {
    let line = site.text().lines().next().unwrap_or("");
    let rest = site.text()[line.len()..].trim_start();
    match line.split_once(" else ") {
        Some((statement, _)) => statement.into(),
        None if line.ends_with(['{', '[']) || rest.is_empty() || rest.starts_with("else ") => {
            line.trim_end_matches([' ', '{', '[']).into()
        }
        None => format!("{} …", line.trim_end()),
    }
}
