//! The pure planner: rules, desired objects, live objects and the time in; findings and ordered steps out.
//!
//! Its law: executing a plan and planning again gives no steps.

mod collection;
mod desired;
mod directory;
pub mod expiry;
mod fields;
mod inheritance;
mod live;
mod merge;
mod order;
pub mod ownership;
mod predict;
pub mod protection;
mod prune;
mod reactions;
mod recreation;
pub mod references;
mod render;
pub mod revisions;
mod rotation;
mod run;
mod sets;
mod sources;
mod status;
mod step;
mod update;
mod validity;
mod world;

use std::collections::{BTreeMap, BTreeSet, HashMap};

use jiff::{SignedDuration, Timestamp};

pub use collection::{Standing, plan_collection};
pub use live::judge_live;
pub use order::Stage;
pub use reactions::plan_reactions;
pub use render::render;
pub use run::is_finished;
pub use sources::{plan_source, revision_of_source};
pub use step::{Action, Apply, Hold, Plan, Recreate, Step, Write};
pub use world::{Touched, World};

use crate::diagnostic::Severity;
use crate::eval::{Caller, Finding, with_defaults};
use crate::ir::RuleSet;
use crate::object::{Key, Object, Text};
use crate::schema::Catalog;

/// Steps can call for more steps, as when one `set` feeds another. Real rules settle in two or three rounds.
const MAX_ROUNDS: usize = 12;

/// Everything that a plan depends on besides the objects.
#[derive(Clone, Copy)]
pub struct Context<'c> {
    pub rules: &'c RuleSet,
    pub catalog: &'c Catalog,
    pub now: Timestamp,
    pub options: &'c Options,
}

#[derive(Clone, Debug, Default)]
pub struct Options {
    pub caller: Option<Caller>,
    /// Marks the desired objects as this owner's.
    pub owner: Option<Text>,
    /// Deletes the owner's objects that are not desired.
    pub prune: bool,
    /// Keeps pruning to this namespace, and those of the desired objects.
    pub namespace: Option<Text>,
    /// Takes over fields and objects that belong to someone else.
    pub force_conflicts: bool,
    /// Takes back fields, as repairing drift has to, but no other owner's objects.
    pub repairs_drift: bool,
    pub reach: Reach,
    /// kmolt itself writes the objects, so no deployer replaces hooks.
    pub applies: bool,
    /// The live objects come straight from a server: their defaults are there, and what is missing does not exist.
    pub from_server: bool,
    pub shortest_grace: SignedDuration,
    /// The [`expiry::fingerprint`] of each Job that has been started, and so is not created again.
    pub started_jobs: BTreeSet<String>,
}

/// Which live objects a plan may act on, besides those that follow from the desired ones.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum Reach {
    /// All of them, as the evaluator would.
    #[default]
    Everything,
    /// Reactions apply to the desired objects only.
    Desired,
    /// Reactions are left to the evaluator.
    NoReactions,
}

impl Context<'_> {
    /// A live object as expressions see it.
    pub fn seen(&self, object: &Object) -> Object {
        if self.options.from_server { object.clone() } else { with_defaults(self.rules, self.catalog, object, None) }
    }
}

/// The findings about `desired`, as if none of it existed yet.
pub fn check(context: Context<'_>, desired: &[Object]) -> Plan {
    let mut plan = desired::plan(context, desired, &World::default(), false).plan;
    plan.sort();
    plan
}

/// Plans `desired` against `world`, which ends up as it would be afterwards.
pub fn plan(context: Context<'_>, desired: &[Object], world: &mut World) -> Plan {
    let desired::Planned { mut plan, mut families, manifests } = desired::plan(context, desired, world, true);
    let wanted: HashMap<&Key, &Object> = manifests.iter().map(|manifest| (manifest.key(), manifest)).collect();
    if plan.fails() {
        plan.stop();
        return plan;
    }
    plan.stored.clone_from(&manifests);
    world.execute(context, &plan.steps);
    if context.options.prune {
        let pruning = prune::plan(context, world, &manifests, &mut families);
        world.execute(context, &pruning.steps);
        plan.absorb(pruning);
    }
    for round in 0..=MAX_ROUNDS {
        let mut next = follow_up(context, world, &wanted, &mut families);
        next.steps.iter_mut().for_each(|step| step.stage.round = 1 + round);
        if let Some(step) = next.steps.first().filter(|_| round == MAX_ROUNDS) {
            let rule = step.origin();
            plan.findings.push(
                Finding::new(rule, Severity::Error, &step.object, "the rules never settle on this object")
                    .help("a `set` is computed from its own result"),
            );
            plan.steps.retain(|step| step.action != Action::Set);
        } else if next.steps.is_empty() {
            plan.absorb(next);
            break;
        } else {
            // What the last round says is the state at rest; of the others only the steps and the warnings given on the way count.
            plan.absorb(Plan { holds: Vec::new(), wake: None, ..next });
        }
    }
    plan.sort();
    plan
}

/// One round of what the evaluator would do, executed on `world` as it goes.
fn follow_up(
    context: Context<'_>,
    world: &mut World,
    wanted: &HashMap<&Key, &Object>,
    families: &mut BTreeMap<Key, Standing>,
) -> Plan {
    let mut round = Plan::default();
    let mut take = |world: &mut World, part: Plan| {
        world.execute(context, &part.steps);
        round.absorb(part);
    };
    let reach = context.options.reach;
    let mut collected: BTreeSet<Key> = families.keys().cloned().collect();
    if reach == Reach::Everything {
        for source in world.objects().iter().filter(|object| object.is_source()).cloned().collect::<Vec<_>>() {
            take(world, plan_source(context, world, &source));
        }
        collected.extend(world.families().cloned());
    }
    for family in collected {
        take(world, plan_collection(context, world, &family, families.get(&family)));
    }
    families.values_mut().for_each(|standing| standing.just_released.clear());
    if reach != Reach::NoReactions && context.rules.rules.iter().any(|rule| rule.reacts()) {
        let keys = world
            .objects()
            .iter()
            .map(Object::key)
            .filter(|key| reach == Reach::Everything || wanted.contains_key(key));
        for key in keys.cloned().collect::<Vec<_>>() {
            take(world, plan_reactions(context, world, &key, wanted.get(&key).copied()));
        }
    }
    round
}
