//! Which statements can run inside the API server, and telling the user where each does.

use super::Settings;
use crate::diagnostic::Severity;
use crate::ir::reads::Reads;
use crate::ir::{Check, Recreate, Rule, Test};
use crate::object::Path;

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
pub fn placement(rule: &Rule, settings: &Settings, is_too_large: bool) -> Vec<String> {
    let elsewhere = if settings.admission_only { "NOT enforced, as there is no evaluator" } else { "evaluator only" };
    let line = |site: &crate::source::Site, place: String| {
        format!(
            "{}: `{}`: {place}",
            rule.name,
            site.text()
                .lines()
                .next()
                .unwrap_or_default()
                .split(" else ")
                .next()
                .unwrap_or_default()
                .trim_end_matches([' ', '{', '['])
        )
    };
    let mut lines: Vec<String> = rule
        .checks
        .iter()
        .map(|check| {
            line(
                &check.site,
                match obstacle(rule, check).or(is_too_large.then_some("is too large for a policy")) {
                    Some(reason) if check.uses.request => {
                        format!("NOT enforced: it {reason}, and the evaluator knows no `request`")
                    }
                    Some(reason) => format!("{elsewhere}: it {reason}"),
                    None if check.uses.status => format!("at admission; its `status` paths: {elsewhere}"),
                    None if Reads::of_check(check, &rule.lets).this.touches(&Path::of(&["spec", "replicas"]).0) => {
                        "at admission, which does not see `/scale`".into()
                    }
                    None => "at admission".into(),
                },
            )
        })
        .collect();
    let recreating = "only `kmolt apply` and Bundles recreate. Another deployer's update is refused, unless its force option is on, which also deletes whatever the object owns; or use `rotate` through `render`";
    lines.extend(rule.recreates.iter().map(|recreate| line(&recreate.site, recreating.into())));
    lines.extend(rule.rotate.iter().map(|rotate| {
        line(&rotate.site, format!("revisions are frozen at admission; sources and collection: {elsewhere}"))
    }));
    let others = rule
        .collect_site
        .iter()
        .chain(rule.sets.iter().map(|set| &set.site))
        .chain(rule.conditions.iter().map(|condition| &condition.site))
        .chain(rule.whens.iter().map(|when| &when.site));
    lines.extend(others.map(|site| line(site, elsewhere.into())));
    lines
}
