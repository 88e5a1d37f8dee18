//! Which statements can run inside the API server, and telling the user where each does.

use super::settings::Settings;
use crate::diagnostic::Severity;
use crate::ir::reads::Reads;
use crate::ir::{Check, Recreate, Rule, Test};
use crate::object::Path;
use crate::source::Site;

const RECREATE_NOTE: &str = "only `kmolt apply` and Bundles recreate. Another deployer's update is refused, unless its \
    force option is on, which also deletes whatever the object owns; or use `rotate` through `render`";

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
            rule.selection_uses().admission_obstacle()
        }
        Test::Immutable(_) | Test::Require(_) | Test::Subresource(_) | Test::Assert(_) => {
            rule.admission_obstacle(check)
        }
    }
}

pub fn admitted(rule: &Rule, severity: Severity) -> impl Iterator<Item = &Check> {
    rule.checks.iter().filter(move |check| check.severity == severity && obstacle(rule, check).is_none())
}

pub fn recreate_obstacle(rule: &Rule, recreate: &Recreate) -> Option<&'static str> {
    let guard = recreate.fields.guard.as_ref().map(|guard| guard.uses(&rule.lets)).unwrap_or_default();
    rule.selection_uses().and(guard).admission_obstacle()
}

/// Where each statement of `rule` takes effect.
pub fn placement(rule: &Rule, settings: &Settings, size: PolicySize) -> Vec<String> {
    let elsewhere = if settings.admission_only { "NOT enforced, as there is no evaluator" } else { "evaluator only" };
    let mut lines = Vec::new();
    let mut note =
        |site: &Site, place: &str| lines.push(format!("{}: `{}`: {place}", rule.name, statement_start(site)));
    for check in &rule.checks {
        note(&check.site, &place_of_check(rule, check, size, elsewhere));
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
        .chain(rule.sets.iter().map(|set| &set.site))
        .chain(rule.conditions.iter().map(|condition| &condition.site))
        .chain(rule.whens.iter().map(|when| &when.site));
    for site in needs_evaluator {
        note(site, elsewhere);
    }
    lines
}

/// `elsewhere` says what becomes of a check that no policy holds.
fn place_of_check(rule: &Rule, check: &Check, size: PolicySize, elsewhere: &str) -> String {
    let reason = match obstacle(rule, check) {
        None if size == PolicySize::TooLarge => Some("is too large for a policy"),
        reason => reason,
    };
    let reads_replicas = || Reads::of_check(check, &rule.lets).this.touches(&Path::of(&["spec", "replicas"]).0);
    match reason {
        Some(reason) if check.uses.request => {
            format!("NOT enforced: it {reason}, and the evaluator knows no `request`")
        }
        Some(reason) => format!("{elsewhere}: it {reason}"),
        None if check.uses.status => format!("at admission; its `status` paths: {elsewhere}"),
        None if reads_replicas() => "at admission, which does not see `/scale`".into(),
        None => "at admission".into(),
    }
}

/// The first line of a statement, without its `else` or a bracket that opens more lines.
fn statement_start(site: &Site) -> &str {
    let line = site.text().lines().next().unwrap_or("");
    let statement = line.split_once(" else ").map_or(line, |(statement, _)| statement);
    statement.trim_end_matches([' ', '{', '['])
}
