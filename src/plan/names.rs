//! Following the references of desired objects: which stored name each plain name stands for.

use std::collections::HashSet;

use super::model::references::{Reference, references};
use super::model::{Context, Directory, World, family_key, phase_of};
use super::rotation::members;
use super::update::{Target, expiry};
use crate::ir::Rule;
use crate::object::{Key, Object, Path, Text, marks};

/// A desired object that a rule rotates.
struct Rotated<'d> {
    rule: &'d Rule,
    /// `None` until its revision has been chosen.
    stored_name: Option<Text>,
}

pub struct Names<'d> {
    context: Context<'d>,
    world: &'d World,
    desired: HashSet<&'d Key>,
    rotated: Directory<Rotated<'d>>,
}

impl<'d> Names<'d> {
    pub fn new(context: Context<'d>, world: &'d World, desired: &'d [Object]) -> Names<'d> {
        Names { context, world, desired: desired.iter().map(Object::key).collect(), rotated: Directory::default() }
    }

    /// Records that `rule` rotates the desired object `key`, and the name of its revision once that is known.
    pub fn set_rotated(&mut self, key: &Key, rule: &'d Rule, stored_name: Option<&str>) {
        self.rotated.insert(key.address(), key, Rotated { rule, stored_name: stored_name.map(Text::from) });
    }

    /// Whether every rotated object that `object` names has its revision.
    pub fn can_resolve(&self, object: &Object) -> bool {
        let references = references(self.context.rules, object);
        references
            .iter()
            .filter_map(|reference| self.rotated_by(reference))
            .all(|rotated| rotated.stored_name.is_some())
    }

    /// Whether `live` is, or is a revision of, a desired object.
    pub fn is_desired(&self, live: &Object) -> bool {
        self.desired.contains(live.key())
            || family_key(self.context.rules, live).is_some_and(|family| self.desired.contains(&family))
    }

    /// `object` with the names of revisions in its references.
    pub fn resolve(&self, object: &Object) -> Target<'d> {
        let mut resolved: Vec<(Path, Text)> = Vec::new();
        let mut repointed_by = None;
        for reference in references(self.context.rules, object) {
            // History that a controller made keeps the names that it has.
            if reference.holds && object.has_controller() {
                continue;
            }
            if let Some(rotated) = self.rotated_by(&reference) {
                if let Some(name) = &rotated.stored_name {
                    repointed_by.get_or_insert(rotated.rule);
                    resolved.push((reference.at, name.clone()));
                }
                continue;
            }
            let revision = reference.literal_targets().find_map(|key| self.live_revision(&key, object, &reference));
            if let Some(name) = revision {
                resolved.push((reference.at, name));
            }
        }
        if resolved.is_empty() {
            return Target::new(self.context, object.clone(), phase_of(object.kind()));
        }
        let written = object.edited(|value| {
            for (at, name) in &resolved {
                at.set(value, name.clone().into());
            }
        });
        let target = Target::new(self.context, written, phase_of(object.kind()).after_revisions());
        Target { repointed_by, resolved: resolved.into_iter().map(|(at, _)| at).collect(), ..target }
    }

    fn rotated_by(&self, reference: &Reference<'_>) -> Option<&Rotated<'d>> {
        self.rotated.near(reference.address()).find(|(key, _)| reference.names(key)).map(|(_, rotated)| rotated)
    }

    /// The revision that `user` means by `key`, which is a source or was rotated by an earlier apply.
    fn live_revision(&self, key: &Key, user: &Object, reference: &Reference<'_>) -> Option<Text> {
        let Names { context, world, .. } = *self;
        let mut family = members(context, world, key);
        family.retain(|member| member.revision_of().is_some() && !member.is_terminating());
        let plain = world.get(key);
        let source = plain.filter(|plain| plain.is_source());
        if family.is_empty() || (self.desired.contains(key) && source.is_none()) {
            return None;
        }
        let named = |name: Option<&str>| family.iter().find(|member| Some(member.name()) == name);
        let named_now = world.get(user.key()).and_then(|live| reference.at.get(live.value())?.as_str());
        let in_use = || family.iter().find(|member| world.is_in_use(context, member.key()));
        let not_superseded =
            || family.iter().find(|member| plain.is_none() && member.mark(marks::UNREFERENCED_SINCE).is_none());
        let chosen = match source {
            // Moving a source's live users is the evaluator's business. Here it could only start a Job again.
            Some(_) if named_now == Some(&key.name) || expiry::expires(user) => None,
            Some(source) => named(named_now).or_else(|| named(source.mark(marks::CURRENT))),
            None => named(named_now).or_else(in_use).or_else(not_superseded),
        };
        chosen.map(|member| member.name().into())
    }
}
