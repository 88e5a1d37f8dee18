//! Which `set`s may copy a Secret's values. It follows from the rules alone, so it still holds when a field is withdrawn.

use crate::ir::reads::{Mask, Reads};
use crate::ir::{Action, KindPattern, Rule, RuleSet, Set};
use crate::object::{GroupKind, secret};

/// A `set` that reads what another has copied makes a copy too, so this goes on until it finds no more.
pub fn mark_secret_sets(rules: &mut RuleSet) {
    while let Some((rule, position)) = next_secret_set(rules) {
        if let Some(set) = sets_of(&mut rules.rules[rule]).nth(position) {
            set.is_secret = true;
        }
    }
}

/// The position of a rule, and that of the `set` in it.
fn next_secret_set(rules: &RuleSet) -> Option<(usize, usize)> {
    rules.rules.iter().enumerate().find_map(|(index, rule)| {
        let position = rule.all_sets().position(|set| !set.is_secret && reads_secret(rules, rule, set))?;
        Some((index, position))
    })
}

/// In the order of `Rule::all_sets`.
fn sets_of(rule: &mut Rule) -> impl Iterator<Item = &mut Set> {
    let actions = rule.whens.iter_mut().flat_map(|when| &mut when.actions);
    rule.sets.iter_mut().chain(actions.filter_map(|action| match action {
        Action::Set(set) => Some(set),
        Action::Warn(_) | Action::Delete | Action::Run { .. } => None,
    }))
}

fn reads_secret(rules: &RuleSet, rule: &Rule, set: &Set) -> bool {
    let reads = Reads::of([&set.value], &rule.lets);
    let mut joined = rule.others().filter_map(|others| Some((&others.selection.kinds, reads.others.get(&others.id)?)));
    has_secret(rules, &rule.selection.kinds, &reads.this)
        || joined.any(|(kinds, fields)| has_secret(rules, kinds, fields))
}

/// Whether these fields of an object of these kinds may hold part of a Secret.
fn has_secret(rules: &RuleSet, kinds: &[KindPattern], fields: &Mask) -> bool {
    let read = fields.ends();
    if kinds.iter().any(|kind| kind.matches_kind(&GroupKind::new("", "Secret")))
        && read.iter().any(secret::holds_values)
    {
        return true;
    }
    let shares_a_kind =
        |rule: &&Rule| rule.selection.kinds.iter().any(|theirs| kinds.iter().any(|ours| ours.overlaps(theirs)));
    let mut sets = rules.rules.iter().filter(shares_a_kind).flat_map(Rule::all_sets);
    sets.any(|set| set.is_secret && read.iter().any(|path| path.overlaps(&set.path)))
}
