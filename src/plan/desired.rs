//! The desired objects as a whole: their revisions in dependency order, then each one's update.

use std::collections::{BTreeMap, HashMap, HashSet};

use rayon::prelude::*;

use super::directory::Directory;
use super::order::{Phase, phase_of};
use super::references::{Reference, references};
use super::revisions::{family_key, members, rotating_rule};
use super::rotation::{self, Repoints};
use super::update::{self, Target};
use super::{Context, Plan, Standing, World, expiry};
use crate::diagnostic::Severity;
use crate::eval::{Finding, Joins, with_defaults};
use crate::ir::Rule;
use crate::object::{Key, Object, Path, Text, marks};

/// Below this many objects, starting threads costs more than it saves.
const PARALLEL_OBJECTS: usize = 64;

pub struct Planned {
    pub plan: Plan,
    /// What is known of each family of revisions that has a desired member.
    pub families: BTreeMap<Key, Standing>,
    /// The desired objects under their stored names, with their references resolved.
    pub manifests: Vec<Object>,
}

/// A rotated object's current name once that is known, and its rule.
type Rotated<'d> = (Option<Text>, &'d Rule);

/// What each desired name stands for.
#[derive(Default)]
struct Names<'d> {
    rotated: Directory<Rotated<'d>>,
    desired: HashSet<&'d Key>,
}

pub fn plan(context: Context<'_>, desired: &[Object], world: &World, wants_steps: bool) -> Planned {
    let mut plan = Plan::default();
    let mut names = Names { desired: desired.iter().map(Object::key).collect(), ..Names::default() };
    let mut waiting = Vec::new();
    for (index, object) in desired.iter().enumerate() {
        // What `render` has named already is not named again, and a source is the evaluator's to rotate.
        match rotating_rule(context, object).map(|rule| {
            rule.filter(|_| {
                !object.is_source()
                    && !world.get(object.key()).is_some_and(Object::is_source)
                    && object.revision_of().is_none()
                    && !object.has_generated_name()
            })
        }) {
            Ok(Some(rule)) => {
                names.rotated.insert(object.key().address(), object.key(), (None, rule));
                waiting.push((index, rule));
            }
            Ok(None) => {}
            Err(finding) => plan.findings.push(*finding),
        }
    }

    let (mut rotated, mut families, mut repoints) = (HashMap::new(), BTreeMap::new(), Repoints::default());
    for depth in 0.. {
        let (ready, blocked): (Vec<_>, Vec<_>) =
            waiting.into_iter().partition(|(index, _)| names.can_resolve(context, &desired[*index]));
        waiting = blocked;
        if ready.is_empty() {
            break;
        }
        for (index, rule) in ready {
            let mut target = names.resolve(context, world, &desired[index]);
            let family = desired[index].key();
            match rotation::choose(context, world, rule, &target.written) {
                Ok(choice) => {
                    repoints.add(context, world, rule, (&choice.former_names, choice.manifest.key()), |user| {
                        !names.is_desired(context, user)
                    });
                    families.insert(
                        family.clone(),
                        Standing::of_desired(context, world, family, choice.manifest.name(), Some(rule)),
                    );
                    target = Target {
                        manifest: choice.manifest,
                        previous: choice.previous,
                        rotation: Some(rule),
                        phase: Phase::Revisions(depth),
                        ..target
                    };
                }
                Err(finding) => plan.findings.push(*finding),
            }
            names.rotated.insert(family.address(), family, (Some(target.manifest.name().into()), rule));
            rotated.insert(index, target);
        }
    }
    for (index, rule) in waiting {
        let finding = Finding::new(
            rule,
            Severity::Error,
            &desired[index],
            "it is in, or refers to, a cycle of rotated objects, so it can have no name",
        );
        plan.findings
            .push(finding.help("a revision's name covers the names that it refers to; stop rotating one of them"));
    }

    let joins = joins_with(context, world, desired);
    let update = |(index, object): (usize, &Object)| {
        let target = rotated.get(&index).cloned().unwrap_or_else(|| names.resolve(context, world, object));
        (update::plan(context, world, &joins, &target, wants_steps), target.manifest)
    };
    let mut manifests = Vec::with_capacity(desired.len());
    // In slices, so that the many plans with nothing in them are not all alive at once.
    for (slice, objects) in desired.chunks(4096).enumerate() {
        let indexed = |(offset, object)| update((slice * 4096 + offset, object));
        let updates: Vec<_> = match objects.len() < PARALLEL_OBJECTS {
            true => objects.iter().enumerate().map(indexed).collect(),
            false => objects.par_iter().enumerate().map(indexed).collect(),
        };
        for (part, manifest) in updates {
            plan.absorb(part);
            manifests.push(manifest);
        }
    }
    for manifest in &manifests {
        if let Some(family) = family_key(context.rules, manifest) {
            let standing = families
                .entry(family.clone())
                .or_insert_with(|| Standing::of_desired(context, world, &family, manifest.name(), None));
            standing.current.push(manifest.name().into());
        }
    }
    plan.absorb(repoints.into_plan(context, world));
    Planned { plan, families, manifests }
}

/// `all` sees the live objects as the desired ones will leave them.
fn joins_with(context: Context<'_>, world: &World, desired: &[Object]) -> Joins {
    let mut joins = world.joins.clone();
    for object in
        desired.iter().filter(|object| context.rules.others().any(|others| others.selection.admits_kind(object)))
    {
        let mut new = with_defaults(context.rules, context.catalog, object, None);
        if let Some(live) = world.get(object.key()) {
            joins.remove(context.rules, &context.seen(live), |_| true);
            new = super::predict::predict(context, live, &super::predict::body_of(object)).new;
        }
        joins.insert(context.rules, &new, |_| true);
    }
    joins
}

impl<'d> Names<'d> {
    fn rotated_target(&self, reference: &Reference<'_>) -> Option<&Rotated<'d>> {
        self.rotated.near(reference.address()).find(|(key, _)| reference.names(key)).map(|(_, rotated)| rotated)
    }

    fn can_resolve(&self, context: Context<'_>, object: &Object) -> bool {
        references(context.rules, object)
            .iter()
            .all(|reference| self.rotated_target(reference).is_none_or(|(current, _)| current.is_some()))
    }

    /// Whether `live` is, or is a revision of, a desired object.
    fn is_desired(&self, context: Context<'_>, live: &Object) -> bool {
        self.desired.contains(live.key())
            || family_key(context.rules, live).is_some_and(|family| self.desired.contains(&family))
    }

    fn resolve(&self, context: Context<'d>, world: &World, object: &Object) -> Target<'d> {
        let mut resolved: Vec<(Path, Text)> = Vec::new();
        let mut repointed_by = None;
        // History that a controller made keeps the names that it has.
        for reference in references(context.rules, object)
            .into_iter()
            .filter(|reference| !(reference.holds && object.has_controller()))
        {
            let current = match self.rotated_target(&reference) {
                Some((current, rule)) => current.clone().inspect(|_| repointed_by = repointed_by.or(Some(*rule))),
                None => reference
                    .literal_targets()
                    .find_map(|key| self.live_stand_in(context, world, &key, (object, &reference))),
            };
            resolved.extend(current.map(|current| (reference.at, current)));
        }
        let written = match resolved.is_empty() {
            true => object.clone(),
            false => object.edited(|value| resolved.iter().for_each(|(at, name)| at.set(value, name.clone().into()))),
        };
        let phase = phase_of(object.kind(), !resolved.is_empty());
        Target {
            manifest: written.clone(),
            written,
            previous: None,
            rotation: None,
            repointed_by,
            resolved: resolved.into_iter().map(|(at, _)| at).collect(),
            phase,
        }
    }

    /// The revision that stands for `key`, which is a source or was rotated by an earlier apply.
    fn live_stand_in(
        &self,
        context: Context<'_>,
        world: &World,
        key: &Key,
        (user, reference): (&Object, &Reference<'_>),
    ) -> Option<Text> {
        let family: Vec<&Object> = members(context, world, key)
            .into_iter()
            .filter(|member| member.revision_of().is_some() && !member.is_terminating())
            .collect();
        let source = world.get(key).filter(|source| source.is_source());
        if family.is_empty() || (self.desired.contains(key) && source.is_none()) {
            return None;
        }
        let named = |name: Option<&str>| family.iter().find(|member| Some(member.name()) == name);
        let live_name = world.get(user.key()).and_then(|live| reference.at.get(live.value())?.as_str());
        let kept = named(live_name);
        let in_use = || family.iter().find(|member| world.is_in_use(context, member.key()));
        let unmarked = || {
            family.iter().find(|member| world.get(key).is_none() && member.mark(marks::UNREFERENCED_SINCE).is_none())
        };
        let chosen = match source {
            // Moving a source's live users is the evaluator's business. Here it could only start a Job again.
            Some(_) if live_name == Some(&key.name) || expiry::expires(user) => None,
            Some(source) => kept.or_else(|| named(source.mark(marks::CURRENT))),
            None => kept.or_else(in_use).or_else(unmarked),
        };
        chosen.map(|member| member.name().into())
    }
}
