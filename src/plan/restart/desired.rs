//! The restarts that applying the desired objects calls for.

use std::collections::{BTreeMap, HashMap};

use super::checksum::{checksum_of, checksums, restarting_rules};
use super::users::{Contents, conflict_with_rotation, template_annotations};
use crate::object::{Key, Object};
use crate::plan::model::{Context, Phase, Plan, Step, World, phase_of};
use crate::plan::server::{body_of, predict};
use crate::plan::update::Target;

pub struct Restarts<'r> {
    context: Context<'r>,
    world: &'r World,
    /// The desired objects whose change may restart their users, as they will be stored.
    applied: HashMap<Key, Object>,
}

impl<'r> Restarts<'r> {
    /// `None` if no rule restarts anything.
    pub fn new(context: Context<'r>, world: &'r World, desired: &[Object]) -> Option<Restarts<'r>> {
        if !context.rules.restarts_users() {
            return None;
        }
        let mut applied = HashMap::new();
        for object in desired.iter().filter(|object| restarting_rules(context, object).next().is_some()) {
            let stored = match world.get(object.key()).filter(|live| !live.is_terminating()) {
                Some(live) => predict(context, live, &body_of(object)).new,
                None => context.with_defaults(object),
            };
            applied.insert(object.key().clone(), stored);
        }
        Some(Restarts { context, world, applied })
    }

    fn contents(&self) -> Contents<'_> {
        Contents { context: self.context, world: self.world, applied: &self.applied }
    }

    /// A desired user gets its checksums with its own update, so that it rolls once for both.
    pub fn stamp<'t>(&'t self, mut target: Target<'t>) -> Target<'t> {
        let contents = self.contents();
        let Some(place) = template_annotations(self.context, &target.written) else { return target };
        if target.rotation.is_some() || self.context.catalog.shape_of(&target.written).at(&place.0).is_none() {
            return target;
        }
        let live = self.world.get(target.manifest.key()).filter(|live| !live.is_terminating());
        for followed in contents.followed_by(&target.written) {
            if live.is_none_or(|live| contents.state_of(live, &followed).needs_restart()) {
                let checksum = followed.checksum;
                target.written =
                    target.written.edited(|value| place.child(&checksum.annotation).set(value, checksum.value.into()));
                target.manifest = target.written.clone();
                target.restarted_by.get_or_insert(checksum.rule);
                // Its new Pods must find the new content, which may be of a kind that is applied with the workloads.
                if phase_of(followed.object.kind()) >= target.phase {
                    target.phase = Phase::Repoints;
                }
            }
        }
        target
    }

    /// The restarts of the users that are not among the manifests, and the records that have to come before any change.
    pub fn plan_others(&self, is_desired: impl Fn(&Object) -> bool) -> Plan {
        let contents = self.contents();
        let mut plan = Plan::default();
        let mut users = BTreeMap::new();
        for (key, stored) in &self.applied {
            plan.findings.extend(conflict_with_rotation(self.context, stored));
            if checksums(self.context, stored).is_empty() {
                continue;
            }
            if let Some(live) = self.world.get(key)
                && self.context.options.mode.reads_server()
            {
                self.record_old_content(live, stored, &mut plan);
            }
            users.extend(contents.users_of(key).into_iter().map(|user| (user.key(), user)));
        }
        for user in users.into_values().filter(|user| !is_desired(user)) {
            plan.merge(contents.restart(user));
        }
        plan
    }

    fn record_old_content(&self, live: &Object, stored: &Object, plan: &mut Plan) {
        let mut old = Vec::new();
        for checksum in checksums(self.context, stored) {
            let value = checksum_of(live, &checksum.paths);
            // After A, B and A again, the record of A would hide that users were created with B.
            if value != checksum.value
                && live.annotation(&checksum.annotation).is_none_or(|settled| settled == checksum.value)
            {
                old.push((checksum, value));
            }
        }
        let wanted: Vec<_> =
            old.iter().map(|(checksum, value)| (checksum.annotation.as_str(), Some(value.as_str()))).collect();
        if let Some((first, _)) = old.first()
            && let Some(step) = Step::marking(live, &wanted, Phase::StaleWaits.into())
        {
            plan.push(step.by(&first.rule.name));
        }
    }
}
