//! The desired objects as a whole: their revisions in dependency order, then each one's update.

use foldhash::HashMap;

use super::deletion::{DesiredFamily, Families};
use super::deployers::plan_deployed;
use super::model::{Context, Plan, World, Write, family_key};
use super::names::Names;
use super::restart::Restarts;
use super::rotation::{Choice, choose, refuse_unknown_content, rotating_rule};
use super::server::{body_of, predict};
use super::update::{Repoints, Target, check_target};
use crate::diagnostic::Severity;
use crate::eval::{Finding, Joins};
use crate::ir::Rule;
use crate::object::{Key, Object};
use crate::parallel;

/// Objects are planned this many at a time, so that the many plans with nothing in them are not all alive at once.
const BATCH: usize = 1024;

pub struct Planned {
    pub plan: Plan,
    /// What is known of each family of revisions that has a desired member.
    pub families: Families,
    /// The desired objects under their stored names, with their references resolved.
    pub manifests: Vec<Object>,
}

/// The findings and stored names of `desired`, as if none of it existed yet. There are no steps.
pub fn check_desired(context: Context<'_>, desired: &[Object]) -> Planned {
    plan_with(context, desired, &World::default(), |joins, target| check_target(context, joins, target))
}

pub fn plan_desired(context: Context<'_>, desired: &[Object], world: &World) -> Planned {
    plan_with(context, desired, world, |joins, target| plan_deployed(context, world, joins, target))
}

fn plan_with(
    context: Context<'_>,
    desired: &[Object],
    world: &World,
    plan_one: impl Fn(&Joins, &Target<'_>) -> Plan + Sync,
) -> Planned {
    let mut rotations = Rotations::new(context, world, desired);
    rotations.choose_all(desired);
    let Rotations { mut plan, mut families, names, targets, repoints, .. } = rotations;

    let joins = joins_after(context, world, desired);
    let restarts = Restarts::new(context, world, desired);
    let plan_object = |object: &Object| {
        let mut target = match targets.get(object.key()) {
            Some(rotated) if !object.has_generated_name() => rotated.clone(),
            _ => names.resolve(object),
        };
        if let Some(restarts) = &restarts {
            target = restarts.stamp(target);
        }
        (plan_one(&joins, &target), target.manifest)
    };
    let mut manifests = Vec::with_capacity(desired.len());
    for batch in desired.chunks(BATCH) {
        for (part, manifest) in parallel::map(batch, plan_object) {
            plan.merge(part);
            manifests.push(manifest);
        }
    }

    // This also finds the revisions that came named already, by `render` or kustomize.
    for manifest in &manifests {
        if let Some(key) = family_key(context.rules, manifest) {
            let family = families
                .entry(key)
                .or_insert_with_key(|key| DesiredFamily::new(context, world, key, manifest.name(), None));
            family.current.push(manifest.name().into());
        }
    }
    plan.merge(repoints.into_plan());
    if let Some(restarts) = &restarts {
        plan.merge(restarts.plan_others(|user| names.is_desired(user)));
    }
    // A claim that is among the manifests gets the size that its own manifest gives.
    plan.steps.retain(|step| !matches!(step.write, Write::Resize(_)) || !names.is_desired(&step.object));
    Planned { plan, families, manifests }
}

/// The revisions that have been chosen so far, and what follows from them.
struct Rotations<'d> {
    context: Context<'d>,
    world: &'d World,
    names: Names<'d>,
    targets: HashMap<&'d Key, Target<'d>>,
    families: Families,
    repoints: Repoints<'d>,
    plan: Plan,
}

impl<'d> Rotations<'d> {
    fn new(context: Context<'d>, world: &'d World, desired: &'d [Object]) -> Rotations<'d> {
        Rotations {
            context,
            world,
            names: Names::new(context, world, desired),
            targets: HashMap::default(),
            families: Families::new(),
            repoints: Repoints::new(context, world),
            plan: Plan::default(),
        }
    }

    /// A revision's name covers the names that it refers to, so those are chosen first.
    fn choose_all(&mut self, desired: &'d [Object]) {
        let mut waiting = self.find_rotated(desired);
        for depth in 0.. {
            let (ready, blocked): (Vec<_>, Vec<_>) =
                waiting.into_iter().partition(|(object, _)| self.names.can_resolve(object));
            waiting = blocked;
            if ready.is_empty() {
                break;
            }
            for batch in ready.chunks(BATCH) {
                let chosen = parallel::map(batch, |(object, rule)| self.choose_one(object, rule));
                for ((object, rule), (target, choice)) in batch.iter().zip(chosen) {
                    self.record(object, rule, target, choice, depth);
                }
            }
        }
        for (object, rule) in waiting {
            let message = "it is in, or refers to, a cycle of rotated objects, so it can have no name";
            let help = "a revision's name covers the names that it refers to; stop rotating one of them";
            self.plan.findings.push(Finding::new(rule, Severity::Error, object, message).help(help));
        }
    }

    fn find_rotated(&mut self, desired: &'d [Object]) -> Vec<(&'d Object, &'d Rule)> {
        let mut rotated = Vec::new();
        for object in desired {
            match rotating_rule(self.context, object) {
                Ok(Some(rule)) if self.needs_a_name(object) => {
                    self.names.set_rotated(object.key(), rule);
                    rotated.push((object, rule));
                }
                Ok(_) => {}
                Err(finding) => self.plan.findings.push(*finding),
            }
        }
        rotated
    }

    /// What `render` has named already is not named again, and a source is the evaluator's to rotate.
    fn needs_a_name(&self, object: &Object) -> bool {
        let is_source = object.is_source() || self.world.get(object.key()).is_some_and(Object::is_source);
        // A Kustomization or an Application renders its own manifests, so kmolt gets no chance to.
        let is_rendered_in_cluster = self.context.options.delivery.unit_of(object.key()).definition.is_some();
        !is_source && !is_rendered_in_cluster && object.revision_of().is_none() && !object.has_generated_name()
    }

    fn choose_one(&self, object: &Object, rule: &Rule) -> (Target<'d>, Result<Choice, Box<Finding>>) {
        let target = self.names.resolve(object);
        let choice = choose(self.context, self.world, rule, &target.written);
        (target, choice)
    }

    fn record(
        &mut self,
        object: &'d Object,
        rule: &'d Rule,
        mut target: Target<'d>,
        choice: Result<Choice, Box<Finding>>,
        depth: usize,
    ) {
        let Rotations { context, world, .. } = *self;
        let key = object.key();
        let mut unchanged = None;
        match choice {
            Ok(choice) => {
                if choice.unchanged.is_none() {
                    self.plan.findings.extend(refuse_unknown_content(context, rule, object));
                }
                // Desired users get the new name with their own update.
                self.repoints.add(rule, &choice, |user| !self.names.is_desired(user));
                let family = DesiredFamily::new(context, world, key, choice.manifest.name(), Some(rule));
                self.families.insert(key.clone(), family);
                target = target.rotated(rule, &choice, depth);
                unchanged = choice.unchanged;
            }
            Err(finding) => self.plan.findings.push(*finding),
        }
        self.names.set_chosen(key, rule, target.manifest.name(), unchanged);
        self.targets.insert(key, target);
    }
}

/// `all` sees the live objects as the desired ones will leave them.
fn joins_after(context: Context<'_>, world: &World, desired: &[Object]) -> Joins {
    let mut joins = world.joins.clone();
    for object in desired {
        if !context.rules.others().any(|others| others.selection.admits_kind(object)) {
            continue;
        }
        let after = match world.get(object.key()) {
            Some(live) => {
                joins.remove(context.rules, &context.seen(live), |_| true);
                predict(context, live, &body_of(object)).new
            }
            None => context.with_defaults(object),
        };
        joins.insert(context.rules, &after, |_| true);
    }
    joins
}
