//! Following the references of desired objects: which stored name each plain name stands for.

use foldhash::HashSet;

use super::model::references::{Reference, references};
use super::model::{Context, Directory, World, family_key, phase_of};
use super::rotation::upgrade::{names_in_cluster, was_left_behind};
use super::rotation::{follows_source, members};
use super::update::{Target, expiry};
use crate::ir::{Relation, Rule};
use crate::object::{Key, Object, Path, Text, marks};

/// A desired object that a rule rotates.
struct Rotated<'d> {
    rule: &'d Rule,
    /// `None` until its revision has been chosen.
    stored_name: Option<Text>,
    /// The live revision, if it is in use already.
    unchanged: Option<Object>,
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

    /// Records that `rule` rotates the desired object `key`.
    pub fn set_rotated(&mut self, key: &Key, rule: &'d Rule) {
        self.rotated.insert(key.address(), key, Rotated { rule, stored_name: None, unchanged: None });
    }

    /// Records the revision of `key`.
    pub fn set_chosen(&mut self, key: &Key, rule: &'d Rule, stored_name: &str, unchanged: Option<Object>) {
        self.rotated.insert(key.address(), key, Rotated { rule, stored_name: Some(stored_name.into()), unchanged });
    }

    /// Whether every rotated object that `object` names has its revision.
    pub fn can_resolve(&self, object: &Object) -> bool {
        let references = references(self.context.rules, object);
        references
            .iter()
            .filter(|reference| reference.can_be_rewritten())
            .filter_map(|reference| self.rotated_by(reference))
            .all(|(_, rotated)| rotated.stored_name.is_some())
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
        let references = references(self.context.rules, object);
        for reference in &references {
            // History that a controller made keeps the names that it has.
            if reference.fact.name.is_some() || (reference.fact.relation == Relation::Holds && object.has_controller())
            {
                continue;
            }
            let name = if reference.fact.relation.writes() {
                reference.literal_targets().find_map(|key| self.revision_named_now(&key, object, reference))
            } else if let Some((key, rotated)) = self.rotated_by(reference) {
                if self.is_doubtful(reference, key, &references) || self.stays_behind(object, reference, rotated) {
                    continue;
                }
                repointed_by.get_or_insert(rotated.rule);
                rotated.stored_name.clone()
            } else {
                reference.literal_targets().find_map(|key| self.live_revision(&key, object, reference))
            };
            if let Some(name) = name {
                resolved.push((reference.at.clone(), reference.spelling(&name)));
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

    fn rotated_by(&self, reference: &Reference<'_>) -> Option<(&Key, &Rotated<'d>)> {
        self.rotated.near(reference.address()).find(|(key, _)| reference.names(key))
    }

    /// Whether `reference` gives no namespace, and may mean another object than `key`. `all` are the referrer's.
    fn is_doubtful(&self, reference: &Reference<'_>, key: &Key, all: &[Reference<'_>]) -> bool {
        if !reference.is_ambiguous_for(key) {
            return false;
        }
        let at_same_place = all.iter().filter(|other| other.at == reference.at);
        let mut likelier = at_same_place.flat_map(Reference::literal_targets).filter(|other| other != key);
        likelier.any(|other| self.world.get(&other).is_some() || self.world.candidates_of(&other).next().is_some())
            || self.desired.iter().any(|other| *other != key && reference.names(other))
    }

    fn stays_behind(&self, user: &Object, reference: &Reference<'_>, rotated: &Rotated<'_>) -> bool {
        rotated.unchanged.as_ref().is_some_and(|revision| self.was_left_behind(user, reference, revision))
    }

    fn was_left_behind(&self, user: &Object, reference: &Reference<'_>, revision: &Object) -> bool {
        was_left_behind(reference, revision)
            && names_in_cluster(self.context, self.world, user.key(), &revision.key().named(&reference.name))
    }

    /// A name that a controller writes to is never changed, even if an earlier release has put a revision's there.
    fn revision_named_now(&self, key: &Key, user: &Object, reference: &Reference<'_>) -> Option<Text> {
        let named_now = self.named_now(user, reference)?;
        self.world.candidates_of(key).any(|member| member.name() == named_now).then(|| named_now.into())
    }

    /// The name that the live `user` has at the place of `reference`.
    fn named_now(&self, user: &Object, reference: &Reference<'_>) -> Option<&'d str> {
        let text = reference.at.get(self.world.get(user.key())?.value())?.as_str()?;
        text.rsplit('/').next()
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
        let named_now = self.named_now(user, reference);
        let in_use = || family.iter().find(|member| world.is_in_use(context, member.key()));
        let not_superseded =
            || family.iter().find(|member| plain.is_none() && member.mark(marks::UNREFERENCED_SINCE).is_none());
        let chosen = match source {
            // Moving a source's live users is the evaluator's business. Here it could only start a Job again.
            Some(_) if named_now == Some(&key.name) || expiry::expires(user) => None,
            // Nothing would ever move it on from that revision.
            Some(_) if reference.fact.is_of_project && !follows_source(user, key) => None,
            Some(source) => named(named_now).or_else(|| named(source.mark(marks::CURRENT))),
            None => named(named_now).or_else(in_use).or_else(not_superseded),
        };
        chosen.filter(|member| !self.was_left_behind(user, reference, member)).map(|member| member.name().into())
    }
}
