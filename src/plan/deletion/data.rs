//! `holds data`: the object's own, and that of whatever would be deleted with it.

use std::collections::HashSet;

use super::obstacle::{HeldBy, Obstacle, consent};
use super::provenance::has_consent;
use super::undeletable;
use crate::eval::{Inputs, Scope};
use crate::ir::{HoldsData, KindPattern, RuleSet};
use crate::object::Object;
use crate::plan::model::{Context, Propagation, World};

/// The kinds whose objects must be looked at before their owner is deleted.
pub fn guarded_kinds(rules: &RuleSet) -> impl Iterator<Item = &KindPattern> {
    let holding = rules.facts.iter().filter(|facts| facts.holds_data.iter().any(|fact| !fact.in_dependents));
    let protecting =
        rules.rules.iter().filter(|rule| rule.undeletables.iter().any(|statement| statement.severity.fails()));
    holding.flat_map(|facts| &facts.kinds).chain(protecting.flat_map(|rule| &rule.selection.kinds))
}

/// The facts that make `object` hold data. A guard that cannot be evaluated counts as true.
fn reasons<'c>(context: Context<'c>, object: &Object) -> Vec<&'c HoldsData> {
    if has_consent(object) {
        return Vec::new();
    }
    let applies = |fact: &&HoldsData| match &fact.guard {
        Some(guard) => Scope::new(&[], Inputs::of(context.seen(object).value())).test(guard).unwrap_or(true),
        None => true,
    };
    context.rules.facts_of_kind(object.kind()).flat_map(|facts| &facts.holds_data).filter(applies).collect()
}

fn advice(holder: &Object) -> String {
    format!("if losing the data is intended, first {}", consent(holder))
}

pub fn own_data(context: Context<'_>, object: &Object, propagation: Propagation) -> Option<Obstacle> {
    let own = reasons(context, object);
    if own.iter().any(|fact| !fact.in_dependents) {
        Some(Obstacle::new(HeldBy::Data, "it holds data", advice(object)))
    } else if !own.is_empty() && propagation == Propagation::Cascading {
        Some(Obstacle::new(HeldBy::Data, "its dependents hold data", advice(object)))
    } else {
        None
    }
}

/// What is lost if a deployer deletes `object` and creates it again. Its users get it back, and no mark stops that.
pub fn obstacle_to_replacing(context: Context<'_>, world: &World, object: &Object) -> Option<Obstacle> {
    undeletable::obstacle(context, object)
        .or_else(|| own_data(context, object, Propagation::Cascading))
        .or_else(|| data_of_dependents(context, world, object))
}

/// An object that holds data or is undeletable, and that the garbage collector would delete after `object`, at any depth.
pub fn data_of_dependents(context: Context<'_>, world: &World, object: &Object) -> Option<Obstacle> {
    // Annotating an owner that is known to take data with it is consent to that.
    let may_lose_data =
        has_consent(object) && context.rules.facts_of_kind(object.kind()).any(|facts| !facts.holds_data.is_empty());
    let mut owners = vec![object.uid()?];
    // Owner references can form a circle.
    let mut seen = HashSet::from([object.key()]);
    while let Some(owner) = owners.pop() {
        for dependent in world.neighbours(context).owned_by(owner).filter_map(|key| world.known(key)) {
            if !seen.insert(dependent.key()) {
                continue;
            }
            if let Some(obstacle) = undeletable::obstacle(context, dependent) {
                let reason = format!("it owns {}, and {}", dependent.key(), obstacle.reason);
                return Some(Obstacle::new(
                    HeldBy::Data,
                    reason,
                    format!("if that is intended, first {}", consent(dependent)),
                ));
            }
            if !may_lose_data && reasons(context, dependent).iter().any(|fact| !fact.in_dependents) {
                let reason = format!("it owns {}, which holds data", dependent.key());
                return Some(Obstacle::new(HeldBy::Data, reason, advice(dependent)));
            }
            owners.extend(dependent.uid());
        }
    }
    None
}
