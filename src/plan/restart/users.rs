//! Which users have to be restarted, and the step that does it.

use std::collections::{BTreeSet, HashMap};

use super::checksum::{Checksum, checksum_of, checksums};
use crate::diagnostic::Severity;
use crate::eval::Finding;
use crate::ir::Relation;
use crate::object::diff::diff;
use crate::object::{Key, Object, Path, Value};
use crate::plan::deletion::waits::up_to_list;
use crate::plan::model::references::references;
use crate::plan::model::{Action, Context, ExpectedContent, Phase, Plan, Step, World, Write};
use crate::plan::rotation::rotating_rule;
use crate::plan::server::{MARK_MANAGER, Owner, owners_of, secrecy_of};
use crate::plan::update::who_refuses;

/// The objects whose changes restart their users.
#[derive(Clone, Copy)]
pub struct Contents<'c> {
    pub context: Context<'c>,
    pub world: &'c World,
    /// Those that the plan applies, as they will be stored.
    pub applied: &'c HashMap<Key, Object>,
}

/// One checksum of one object that a user names.
pub struct Followed<'c> {
    pub object: Object,
    pub checksum: Checksum<'c>,
}

#[derive(Clone, Copy, PartialEq)]
pub enum State {
    /// An annotation says that the user has the current content.
    Current,
    /// It has, but nothing on it says so.
    Unrecorded,
    Outdated,
    /// It is outdated, which only the object's own annotation shows.
    OutdatedUnrecorded,
}

impl State {
    pub fn needs_restart(self) -> bool {
        matches!(self, State::Outdated | State::OutdatedUnrecorded)
    }
}

/// Where the annotations of the pod template are. `None` for a Pod, which cannot be rolled.
pub fn template_annotations(context: Context<'_>, user: &Object) -> Option<Path> {
    let template = context.rules.pod_template(user)?;
    Some(template.child("metadata").child("annotations"))
}

/// What `user` names inside its pod template.
pub fn named_in_template(context: Context<'_>, user: &Object) -> BTreeSet<Key> {
    let Some(template) = context.rules.pod_template(user) else {
        return BTreeSet::new();
    };
    let mut named = references(context.rules, user);
    named.retain(|reference| reference.fact.relation == Relation::Uses && template.covers(&reference.at));
    let mut keys = BTreeSet::new();
    for key in named.iter().flat_map(|reference| reference.literal_targets()) {
        let is_cluster_scoped = context.catalog.is_namespaced(&key.kind) == Some(false);
        keys.insert(if is_cluster_scoped { Key::new(key.kind, "", &key.name) } else { key });
    }
    keys
}

/// The error for an object that one rule rotates and another restarts the users of.
pub fn conflict_with_rotation(context: Context<'_>, stored: &Object) -> Option<Finding> {
    let rotating = rotating_rule(context, stored).ok()??;
    let restarting = checksums(context, stored).first()?.rule;
    let message =
        format!("rule `{}` rotates it, so it does not keep its name and its users are not restarted", rotating.name);
    Some(
        Finding::new(restarting, Severity::Error, stored, message).help("narrow the two rules until they are disjoint"),
    )
}

impl<'c> Contents<'c> {
    /// `None` if it does not exist, or its users are to be left alone.
    pub fn stored(&self, key: &Key) -> Option<Object> {
        let stored =
            self.applied.get(key).cloned().or_else(|| self.world.get(key).map(|live| self.context.seen(live)))?;
        let is_left_alone = stored.is_paused()
            || stored.is_terminating()
            || stored.revision_of().is_some()
            || self.world.unlisted.contains_key(&key.kind);
        if is_left_alone || conflict_with_rotation(self.context, &stored).is_some() { None } else { Some(stored) }
    }

    pub fn followed_by(&self, user: &Object) -> Vec<Followed<'c>> {
        let mut followed = Vec::new();
        for object in named_in_template(self.context, user).iter().filter_map(|key| self.stored(key)) {
            followed.extend(
                checksums(self.context, &object)
                    .into_iter()
                    .map(|checksum| Followed { object: object.clone(), checksum }),
            );
        }
        followed
    }

    /// The live objects that name `key` inside their pod template.
    pub fn users_of(&self, key: &Key) -> Vec<&'c Object> {
        let referrers = self.world.referrers_of(self.context, key).into_iter().map(|(referrer, _)| referrer);
        referrers.filter(|user| !user.is_terminating() && named_in_template(self.context, user).contains(key)).collect()
    }

    pub fn state_of(&self, user: &Object, Followed { object, checksum }: &Followed<'_>) -> State {
        let in_template = template_annotations(self.context, user)
            .and_then(|place| place.child(&checksum.annotation).get(user.value())?.as_str());
        if let Some(recorded) = in_template.or(user.annotation(&checksum.annotation)) {
            return if recorded == checksum.value { State::Current } else { State::Outdated };
        }
        let Some(live) = self.world.get(object.key()) else { return State::Unrecorded };
        let is_changing = checksum_of(&self.context.seen(live), &checksum.paths) != checksum.value;
        let has_changed = live.annotation(&checksum.annotation).is_some_and(|settled| settled != checksum.value);
        if is_changing || (has_changed && !self.is_newer_than_change(user, live, &checksum.paths)) {
            State::OutdatedUnrecorded
        } else {
            State::Unrecorded
        }
    }

    fn is_newer_than_change(&self, user: &Object, live: &Object, paths: &[Path]) -> bool {
        let owners = owners_of(live);
        let writers = owners.iter().filter(|owner| paths.iter().any(|path| owner.fields.contains(&up_to_list(path))));
        let marked = owners.iter().filter(|owner| owner.manager() == MARK_MANAGER).filter_map(Owner::time).max();
        let (Some(changed), Some(created)) = (writers.filter_map(Owner::time).max(), user.created_at()) else {
            return false;
        };
        let was_watching = self.context.options.observation.since.is_some_and(|since| since < created);
        // A write that only removes a key leaves no time behind, so the last time that shows may be of an earlier one.
        if was_watching { created >= changed } else { created > changed && Some(changed) >= marked }
    }

    /// Restarts `user`, with one write, if any of what it follows has changed.
    pub fn restart(&self, user: &Object) -> Plan {
        let Contents { context, world, .. } = *self;
        let mut plan = Plan::default();
        let mut outdated = self.followed_by(user);
        outdated.retain(|followed| self.state_of(user, followed).needs_restart());
        let (Some(first), Some(place)) = (outdated.first(), template_annotations(context, user)) else { return plan };
        let rule = first.checksum.rule;
        let step = recording(Action::Restart, user, &place, &outdated);
        let refuser = match &step.after {
            _ if context.catalog.shape_of(user).at(&place.0).is_none() => {
                Some(format!("its schema, which has no `{place}`,"))
            }
            Some(after) => who_refuses(context, world, user, after),
            None => None,
        };
        match refuser {
            Some(refuser) => {
                let message = format!("{} has changed, but {refuser} would refuse to restart this", first.object.key());
                plan.findings.push(
                    Finding::new(rule, Severity::Warn, user, message)
                        .help("restart it by hand, or let its pod template's annotations change"),
                );
            }
            None => {
                let changes = step.after.as_ref().map(|after| diff(user.value(), after.value())).unwrap_or_default();
                plan.push(step.showing(&secrecy_of(context.rules, user), changes));
            }
        }
        plan
    }
}

/// The step that writes the checksums of `followed` to the annotations at `place`.
pub fn recording(action: Action, user: &Object, place: &Path, followed: &[Followed<'_>]) -> Step {
    let mut patch = Value::empty_map();
    let mut after = user.value().clone();
    let mut expected = Vec::new();
    for Followed { object, checksum } in followed {
        for value in [&mut patch, &mut after] {
            place.child(&checksum.annotation).set(value, checksum.value.as_str().into());
        }
        expected.push(ExpectedContent {
            object: object.clone(),
            paths: checksum.paths.clone(),
            checksum: checksum.value.clone(),
        });
    }
    let step = Step::on(
        action,
        user,
        Some(user.with_value(after)),
        Write::Checksums { patch, expected },
        Phase::Repoints.into(),
    );
    Step {
        rule: followed.first().map(|first| first.checksum.rule.name.clone()),
        source: followed.first().map(|first| first.object.name().into()),
        ..step
    }
}
