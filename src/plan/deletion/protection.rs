//! `holds data`: the one gate that every deletion passes.

use crate::eval::{Inputs, Scope};
use crate::ir::{HoldsData, KindPattern, RuleSet};
use crate::object::{Key, Object, Store, marks};
use crate::plan::model::Context;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Propagation {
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
    if object.is_owned_by(uid) {
        return true;
    }
    if generations <= 1 {
        return false;
    }
    // An owner reference does not say whether the owner has a namespace.
    let keys = object.owners().flat_map(|key| [Key::new(key.kind.clone(), "", &key.name), key]);
    keys.filter_map(|key| neighbours.get(&key)).any(|owner| descends_from(owner, uid, neighbours, generations - 1))
}

fn is_allowed(object: &Object) -> bool {
    object.annotation(marks::ALLOW_DELETE) == Some("true")
}

/// The facts that make `object` hold data. A guard that cannot be evaluated counts as true.
fn reasons<'c>(context: Context<'c>, object: &Object) -> Vec<&'c HoldsData> {
    if is_allowed(object) {
        return Vec::new();
    }
    let applies = |fact: &&HoldsData| match &fact.guard {
        Some(guard) => Scope::new(&[], Inputs::of(context.seen(object).value())).test(guard).unwrap_or(true),
        None => true,
    };
    context.rules.facts_of_kind(object.kind()).flat_map(|facts| &facts.holds_data).filter(applies).collect()
}

/// Why `object` must not be deleted. Its dependents are looked for among `neighbours`.
pub fn obstacle(
    context: Context<'_>,
    neighbours: &Store,
    object: &Object,
    propagation: Propagation,
) -> Option<Obstacle> {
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
    if propagation == Propagation::Orphaning {
        return None;
    }
    if !own.is_empty() {
        return Some(Obstacle {
            reason: "its dependents hold data".into(),
            help: format!("`recreate orphan` keeps them; {}", consent(object)),
        });
    }
    // Annotating an owner that is known to take data with it is consent to that.
    if is_allowed(object) && context.rules.facts_of_kind(object.kind()).any(|facts| !facts.holds_data.is_empty()) {
        return None;
    }
    let uid = object.uid()?;
    let mut guarded = guarded_kinds(context.rules).flat_map(|kind| neighbours.of_kinds(&kind.group, &kind.kind));
    let dependent = guarded
        .find(|other| descends_from(other, uid, neighbours, MAX_GENERATIONS) && !reasons(context, other).is_empty())?;
    Some(Obstacle {
        reason: format!("it owns {}, which holds data", dependent.key()),
        help: format!("`recreate orphan` keeps it; {}", consent(dependent)),
    })
}
