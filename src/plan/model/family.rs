//! A family is the revisions of one plain name. This says which one an object's marks or name claim.

use crate::ir::{Rule, RuleSet};
use crate::object::{Key, Object};

/// kustomize swaps five hex digits for letters, so that no hash spells a word.
const KUSTOMIZE_DIGITS: &str = "2456789bcdfghkmt";
const KUSTOMIZE_HASH_LENGTH: usize = 10;

fn without_kustomize_hash(name: &str) -> Option<&str> {
    let (base, hash) = name.rsplit_once('-')?;
    let is_hash = hash.len() == KUSTOMIZE_HASH_LENGTH && hash.chars().all(|digit| KUSTOMIZE_DIGITS.contains(digit));
    is_hash.then_some(base)
}

/// The name that `object` would be a revision of under `rule`, whose labels and `where` are not asked.
fn plain_name<'o>(rule: &Rule, object: &'o Object) -> Option<&'o str> {
    let selects_kind = || rule.selection.kinds.iter().any(|kind| kind.matches_kind(object.kind()));
    if rule.grace.is_none() || !selects_kind() || object.is_source() {
        return None;
    }
    match (&rule.rotate, object.revision_of()) {
        (Some(_), marked) => marked,
        // A rule that only collects is about the names that kustomize generates.
        (None, None) => without_kustomize_hash(object.name()),
        (None, Some(_)) => None,
    }
}

/// The rules that could count `object` as a revision, each with the name that it would be a revision of.
pub fn family_claims<'r, 'o>(rules: &'r RuleSet, object: &'o Object) -> impl Iterator<Item = (&'r Rule, &'o str)> {
    rules.rules.iter().filter_map(|rule| Some((rule, plain_name(rule, object)?)))
}

/// The key that `object` would be a revision of, if a rule turns out to select it.
pub fn family_key(rules: &RuleSet, object: &Object) -> Option<Key> {
    let (_, name) = family_claims(rules, object).next()?;
    Some(object.key().named(name))
}
