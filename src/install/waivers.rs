//! Waivers as a CEL test.

use std::collections::BTreeMap;

use jiff::Timestamp;

use super::cel::{NEW, TRUE, and, bind, or};
use super::expression::Writer;
use super::selection::{has_labels, has_namespace, is_any_named, matches_glob, own_names};
use crate::ir::{KindPattern, Rule, RuleSet, Selection, Waiver};
use crate::object::{Glob, api_version};
use crate::schema::KubernetesVersion;

/// Why a policy cannot tell whether `waiver` applies, if it cannot.
pub fn waiver_obstacle(waiver: &Waiver, kubernetes: KubernetesVersion) -> Option<&'static str> {
    waiver.selection.filter.as_ref()?.uses(&[]).admission_obstacle(kubernetes)
}

/// The waivers that the policies of `rule` hold, if they are installed `now`.
pub fn admitted_waivers<'r>(rules: &'r RuleSet, rule: &Rule, now: Timestamp) -> impl Iterator<Item = &'r Waiver> {
    rules.waivers_of(&rule.name).filter(move |waiver| {
        !waiver.has_expired(now)
            && waiver_obstacle(waiver, rule.kubernetes).is_none()
            && waiver.selection.overlaps(&rule.selection)
    })
}

/// A test that one of `waivers` selects the new object, which is of a kind that `within` selects.
pub fn is_selected_by_any(waivers: &[&Waiver], within: &Selection, writer: &mut Writer<'_>) -> String {
    // Adopting a rule can leave thousands of waivers that differ only in a name, and an expression has a size limit.
    let mut names_by_test: BTreeMap<String, Vec<Glob>> = BTreeMap::new();
    let mut tests = Vec::new();
    for Waiver { selection, .. } in waivers {
        let filter = selection.filter.as_ref().map_or(TRUE.into(), |filter| writer.comes_to(filter, true));
        let test = and([
            is_of_kind(&selection.kinds, within),
            has_namespace(selection),
            has_labels(NEW, &selection.labels.0),
            filter,
        ]);
        if selection.names.is_empty() {
            tests.push(test);
        } else {
            names_by_test.entry(test).or_default().extend_from_slice(&selection.names);
        }
    }
    tests.extend(names_by_test.into_iter().map(|(test, names)| and([test, is_any_named("names", &names)])));
    bind("names", &own_names(), &or(tests))
}

/// It goes by the object, since a request to a subresource has another kind.
fn is_of_kind(kinds: &[KindPattern], within: &Selection) -> String {
    if within.kinds.iter().all(|selected| kinds.iter().any(|kind| kind.covers(selected))) {
        return TRUE.into();
    }
    let test = |kind: &KindPattern| {
        let any_version = if kind.group.is_empty() { "v1" } else { "*" };
        let api_version = Glob::new(&api_version(&kind.group, kind.version.as_deref().unwrap_or(any_version)));
        and([
            matches_glob(&format!("{NEW}.kind"), &kind.kind),
            matches_glob(&format!("{NEW}.apiVersion"), &api_version),
        ])
    };
    or(kinds.iter().map(test))
}
