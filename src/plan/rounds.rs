//! A whole plan: the desired objects, then pruning, then rounds of what follows from them until nothing does.

use std::collections::BTreeSet;

use foldhash::HashMap;

use super::deletion::{Families, HeldBy, Obstacle, clear_stale_waits, plan_collection, plan_pruning, review_deletions};
use super::desired::{Planned, check_desired, plan_desired};
use super::model::{Action, Context, Plan, Pruning, Reach, World};
use super::postponed::set_aside;
use super::reaction::plan_reactions;
use super::restart::plan_restarts;
use super::sources::plan_source;
use super::unfollowed::{left_behind, names_after_owners, names_of_nothing, rotation_without_user, unmoved_names};
use crate::diagnostic::Severity;
use crate::eval::Finding;
use crate::ir::Rule;
use crate::object::{Key, Object};

/// Steps can call for more steps, as when one `set` feeds another. Real rules settle in two or three rounds.
const MAX_ROUNDS: usize = 12;

/// The findings about `desired`, as if none of it existed yet.
pub fn check(context: Context<'_>, desired: &[Object]) -> Plan {
    let mut plan = check_desired(context, desired).plan;
    plan.sort();
    plan
}

/// Plans `desired` against `world`, which ends up as it would be afterwards.
pub fn plan(context: Context<'_>, desired: &[Object], world: &mut World) -> Plan {
    let skipped_input = context.options.skipped_input.as_ref().map(|skipped| {
        Obstacle::new(
            HeldBy::Other,
            format!("part of the input was skipped, and it may be there: {skipped}"),
            "mend that file, or move it out of the manifests",
        )
    });
    if world.unavailable_groups.is_empty() {
        return plan_readable(context, desired, skipped_input, world);
    }
    let (readable, errors) = set_aside(context, world, desired);
    let left_out = errors.first().map(|error| {
        Obstacle::new(
            HeldBy::Gap,
            format!("{} is left out, and may need it", error.object.key()),
            "run the same command again later",
        )
    });
    let mut plan = plan_readable(context, &readable, skipped_input.or(left_out), world);
    plan.is_partial = !errors.is_empty();
    // Those that are left out are still desired.
    let postponed: BTreeSet<&Key> = errors.iter().map(|error| error.object.key()).collect();
    plan.findings.retain(|finding| !postponed.contains(finding.object.key()));
    plan.findings.extend(errors.iter().cloned());
    plan.sort();
    plan
}

/// `skipped` says why `desired` may not be all that is desired.
fn plan_readable(context: Context<'_>, desired: &[Object], skipped: Option<Obstacle>, world: &mut World) -> Plan {
    let Planned { mut plan, mut families, manifests } = plan_desired(context, desired, world);
    if plan.fails() {
        plan.stop();
        return plan;
    }
    plan.merge(clear_stale_waits(context, world, &families, &plan.steps));
    world.execute(context, &plan.steps);
    for manifest in &manifests {
        if world.get(manifest.key()).is_none_or(Object::is_paused) {
            world.evidence_mut().unapplied.insert(manifest.clone());
        }
    }
    let unused: Vec<Finding> =
        plan.steps.iter().filter_map(|step| rotation_without_user(context, world, step)).collect();
    plan.findings.extend(unused);
    plan.findings.extend(names_of_nothing(context, world, &manifests, &families));
    plan.findings.extend(unmoved_names(context, desired, &manifests));
    plan.findings.extend(names_after_owners(context, desired, &manifests));
    plan.findings.extend(left_behind(context, world, &families));
    if context.options.pruning != Pruning::Off {
        let pruning = plan_pruning(context, world, &manifests, skipped.as_ref(), &mut families);
        world.execute(context, &pruning.steps);
        plan.merge(pruning);
    }
    let by_key = manifests.iter().map(|manifest| (manifest.key(), manifest)).collect();
    Rounds { context, world, manifests: by_key, families }.settle(&mut plan);
    review_deletions(context, &mut plan);
    plan.stored = manifests;
    plan.sort();
    plan
}

/// What the evaluator would do, executed on the world as it goes.
struct Rounds<'r> {
    context: Context<'r>,
    world: &'r mut World,
    manifests: HashMap<&'r Key, &'r Object>,
    families: Families,
}

impl Rounds<'_> {
    fn settle(&mut self, plan: &mut Plan) {
        for number in 1.. {
            let mut round = self.round();
            let Some(first) = round.steps.first() else {
                plan.merge(round);
                return;
            };
            if number > MAX_ROUNDS {
                let message = "the rules never settle on this object";
                let finding = Finding::new(first.origin(), Severity::Error, &first.object, message);
                plan.findings.push(finding.help("a `set` is computed from its own result"));
                plan.steps.retain(|step| step.action != Action::Set);
                return;
            }
            for step in &mut round.steps {
                step.stage.round = number;
            }
            // What holds and when to wake are about the state at rest, which only the last round sees.
            plan.merge(Plan { holds: Vec::new(), wake: None, ..round });
        }
    }

    fn round(&mut self) -> Plan {
        let mut round = Plan::default();
        self.rotate_sources(&mut round);
        self.collect(&mut round);
        self.react(&mut round);
        self.restart(&mut round);
        round
    }

    fn reach(&self) -> Reach {
        self.context.options.mode.reach()
    }

    /// The live objects that the plan reacts to.
    fn reached(&self) -> Vec<Key> {
        let all = self.world.objects().iter().map(Object::key);
        match self.reach() {
            Reach::Everything => all.cloned().collect(),
            Reach::Desired => all.filter(|key| self.manifests.contains_key(key)).cloned().collect(),
            Reach::NoReactions => Vec::new(),
        }
    }

    fn execute(&mut self, part: Plan, round: &mut Plan) {
        self.world.execute(self.context, &part.steps);
        round.merge(part);
    }

    fn rotate_sources(&mut self, round: &mut Plan) {
        if self.reach() != Reach::Everything {
            return;
        }
        let mut sources: Vec<Object> =
            self.world.objects().unordered().filter(|object| object.is_source()).cloned().collect();
        sources.sort_by(|a, b| a.key().cmp(b.key()));
        for source in sources {
            self.execute(plan_source(self.context, self.world, &source), round);
        }
    }

    fn collect(&mut self, round: &mut Plan) {
        let mut keys: BTreeSet<Key> = self.families.keys().cloned().collect();
        if self.reach() == Reach::Everything {
            keys.extend(self.world.families().cloned());
        }
        for key in keys {
            self.execute(plan_collection(self.context, self.world, &key, self.families.get(&key)), round);
        }
        // Their waits have been started now.
        for family in self.families.values_mut() {
            family.forget_waits();
        }
    }

    fn restart(&mut self, round: &mut Plan) {
        if !self.context.rules.restarts_users() {
            return;
        }
        for key in self.reached() {
            self.execute(plan_restarts(self.context, self.world, &key), round);
        }
    }

    fn react(&mut self, round: &mut Plan) {
        if !self.context.rules.rules.iter().any(Rule::reacts) {
            return;
        }
        for key in self.reached() {
            self.execute(plan_reactions(self.context, self.world, &key, self.manifests.get(&key).copied()), round);
        }
    }
}
