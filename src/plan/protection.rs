//! `holds data`: the one gate that every deletion passes.

use super::Context;
use crate::eval::{Inputs, Scope};
use crate::ir::{HoldsData, KindPattern, RuleSet};
use crate::object::{Key, Object, Store, marks};

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Deletion {
    Cascading,
    Orphaning,
}

pub struct Obstacle {
    pub reason: String,
    pub help: String,
}

/// The kinds whose objects must be looked at before their owner is deleted.
pub fn guarded_kinds(rules: &RuleSet) -> impl Iterator<Item = &KindPattern> {
    rules
        .facts
        .iter()
        .filter(|facts| facts.holds_data.iter().any(|fact| !fact.in_dependents))
        .flat_map(|facts| &facts.kinds)
}

/// How far up a chain of owners is followed. Owner references can form a circle.
pub const MAX_GENERATIONS: usize = 6;

fn descends_from(object: &Object, uid: &str, neighbours: &Store, generations: usize) -> bool {
    let is_between = |key: Key| {
        [&key, &Key { namespace: Default::default(), ..key.clone() }]
            .into_iter()
            .filter_map(|key| neighbours.get(key))
            .any(|owner| descends_from(owner, uid, neighbours, generations - 1))
    };
    object.is_owned_by(uid) || (generations > 1 && object.owners().any(is_between))
}

fn is_allowed(object: &Object) -> bool {
    object.annotation(marks::ALLOW_DELETE) == Some("true")
}

/// The facts that make `object` hold data. A guard that cannot be evaluated counts as true.
fn reasons<'c>(context: Context<'c>, object: &Object) -> Vec<&'c HoldsData> {
    let applies = |fact: &&HoldsData| {
        fact.guard
            .as_ref()
            .is_none_or(|guard| Scope::new(&[], Inputs::of(context.seen(object).value())).test(guard).unwrap_or(true))
    };
    context
        .rules
        .facts_of_kind(object.kind())
        .flat_map(|facts| &facts.holds_data)
        .filter(|_| !is_allowed(object))
        .filter(applies)
        .collect()
}

/// Why `object` must not be deleted. Its dependents are looked for among `neighbours`.
pub fn obstacle(context: Context<'_>, neighbours: &Store, object: &Object, deletion: Deletion) -> Option<Obstacle> {
    let consent = |whose: &Object| {
        format!(
            "if losing the data is intended, first annotate the live {} with `{}: \"true\"`",
            whose.key(),
            marks::ALLOW_DELETE
        )
    };
    let own = reasons(context, object);
    if own.iter().any(|fact| !fact.in_dependents) {
        return Some(Obstacle { reason: "it holds data".into(), help: consent(object) });
    }
    if deletion == Deletion::Orphaning {
        return None;
    }
    if !own.is_empty() {
        return Some(Obstacle {
            reason: "its dependents hold data".into(),
            help: format!("`recreate orphan` keeps them; {}", consent(object)),
        });
    }
    // An owner that is known to take data with it has been given leave for that.
    let has_leave =
        is_allowed(object) && context.rules.facts_of_kind(object.kind()).any(|facts| !facts.holds_data.is_empty());
    let uid = object.uid().filter(|_| !has_leave)?;
    let mut guarded = guarded_kinds(context.rules).flat_map(|kind| neighbours.of_kinds(&kind.group, &kind.kind));
    let dependent = guarded
        .find(|other| descends_from(other, uid, neighbours, MAX_GENERATIONS) && !reasons(context, other).is_empty())?;
    Some(Obstacle {
        reason: format!("it owns {}, which holds data", dependent.key()),
        help: format!("`recreate orphan` keeps it; {}", consent(dependent)),
    })
}
