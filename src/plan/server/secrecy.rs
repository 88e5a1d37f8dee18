//! Where an object may hold part of a Secret.

use super::owner::{RULE_MANAGER_PREFIX, owners_of};
use crate::ir::{Rule, RuleSet};
use crate::object::shown::Secrecy;
use crate::object::{Object, Path};

pub fn secrecy_of(rules: &RuleSet, object: &Object) -> Secrecy {
    let mut copies = rules.secret_copies(object.kind());
    copies.extend(set_by_removed_statements(rules, object));
    Secrecy::new(object, copies)
}

/// Nothing says any more where the values of these fields came from.
fn set_by_removed_statements(rules: &RuleSet, object: &Object) -> Vec<Path> {
    let entries = object.value().items_at(&["metadata", "managedFields"]);
    let mut managers = entries.iter().filter_map(|entry| entry.str_at(&["manager"]));
    if !managers.any(|manager| manager.starts_with(RULE_MANAGER_PREFIX)) {
        return Vec::new();
    }
    let mut paths = Vec::new();
    for owner in owners_of(object) {
        let Some(name) = owner.manager().strip_prefix(RULE_MANAGER_PREFIX) else { continue };
        let rule =
            rules.rules.iter().filter(|rule| rule.name == name).max_by_key(|rule| rule.selection.admits_kind(object));
        let is_explained = |path: &Path| {
            let keeps_condition = rule.is_some_and(|rule| !rule.conditions.is_empty())
                && Path::of(&["status", "conditions"]).covers(path);
            keeps_condition || rule.into_iter().flat_map(Rule::all_sets).any(|set| set.path.overlaps(path))
        };
        paths.extend(owner.fields.named_ends().into_iter().filter(|path| !path.0.is_empty() && !is_explained(path)));
    }
    paths
}
