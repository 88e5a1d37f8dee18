//! Deleting superseded revisions once nothing has referred to them for the grace period.

use std::collections::HashSet;

use jiff::{SignedDuration, Timestamp};

use super::desired_family::{DesiredFamily, Families};
use super::gate::{self, Deletion};
use super::obstacle::{HeldBy, Obstacle, consent};
use super::provenance::{has_consent, why_copied};
use super::waits::{last_unseen_write, marked_no_earlier_than, marked_start};
use crate::diagnostic::Severity;
use crate::eval::{Finding, FindingOrigin};
use crate::ir::Rule;
use crate::object::{Key, Object, Path, marks, time};
use crate::plan::model::{Action, Context, Grounds, Hold, Phase, Plan, Step, World};
use crate::plan::rotation::{added_keys, collecting_rule, is_awaited, members, revision_hash, rotated_paths};
use crate::wording::listed;

/// How long another `apply` is given to move its users to a revision that it has chosen.
const ROLLOUT_TIME: SignedDuration = SignedDuration::from_mins(10);

/// `desired` is `None` where no desired state is known.
pub fn plan_collection(context: Context<'_>, world: &World, family: &Key, desired: Option<&DesiredFamily>) -> Plan {
    let source = world.get(family).filter(|object| object.is_source());
    let of_source = source.map(|source| DesiredFamily::of_source(context, source));
    let desired = of_source.as_ref().or(desired);
    let revisions = members(context, world, family);
    let has_user = revisions.iter().any(|revision| world.is_in_use(context, revision.key()));
    let marked = revisions.iter().filter_map(|revision| Some((*revision, collecting_rule(context, revision)?)));
    let adopted = desired.and_then(|desired| desired.adopted(context, world, family));

    let mut plan = Plan::default();
    for (revision, rule) in marked.chain(adopted).filter(|(revision, _)| !revision.is_terminating()) {
        let collection = Collection { context, world, rule, revision, family, desired };
        let is_superseded = match desired {
            Some(desired) => desired.supersedes(revision),
            None => {
                has_user && !world.is_in_use(context, revision.key()) && !is_awaited(context, world, family, revision)
            }
        };
        if is_superseded {
            collection.collect(&mut plan);
        } else if revision.mark(marks::UNREFERENCED_SINCE).is_some() && !collection.holders().is_empty() {
            collection.mark(None, &mut plan);
        }
    }
    plan
}

/// Clears the waits that `steps` would make look sound, before those are taken: of an old revision that is in use again,
/// or that may have been until someone else changed a user. If a run stopped halfway, the next one would trust the mark.
pub fn clear_stale_waits(context: Context<'_>, world: &World, families: &Families, steps: &[Step]) -> Plan {
    let mut plan = Plan::default();
    if !context.options.mode.reads_server() {
        return plan;
    }
    let changed: HashSet<&Key> = steps.iter().map(|step| step.object.key()).collect();
    for (family, desired) in families {
        for revision in world.candidates_of(family).filter(|revision| desired.supersedes(revision)) {
            let Some(rule) = collecting_rule(context, revision) else { continue };
            let collection = Collection { context, world, rule, revision, family, desired: Some(desired) };
            let last_change = collection.last_unseen_change(|user| changed.contains(user.key()));
            let is_stale = collection.unreferenced_since().is_none_or(|since| Some(since) < last_change);
            if is_stale
                && let Some(step) =
                    Step::marking(revision, &[(marks::UNREFERENCED_SINCE, None)], Phase::StaleWaits.into())
            {
                plan.push(Step { source: Some(family.name.clone()), ..step.by(&rule.name) });
            }
        }
    }
    plan
}

/// One revision.
struct Collection<'c> {
    context: Context<'c>,
    world: &'c World,
    rule: &'c Rule,
    revision: &'c Object,
    family: &'c Key,
    desired: Option<&'c DesiredFamily>,
}

impl Collection<'_> {
    fn holders(&self) -> Vec<Key> {
        let referrers = self.world.referrers_of(self.context, self.revision.key());
        referrers.into_iter().map(|(holder, _)| holder.key().clone()).collect()
    }

    /// Takes a superseded revision one step on: it is held, starts its wait, goes on waiting, or is deleted.
    fn collect(&self, plan: &mut Plan) {
        let Collection { context, revision, rule, .. } = *self;
        let hold = |holders, until| Hold { revision: revision.clone(), rule: rule.name.clone(), holders, until };
        let holders = self.holders();
        if !holders.is_empty() {
            self.mark(None, plan);
            plan.holds.push(hold(holders, None));
            return;
        }
        plan.considered.push((revision.clone(), Grounds::Collection));
        if let Some(obstacle) = self.obstacle() {
            // Its wait starts anew when that user has gone.
            if obstacle.held_by == HeldBy::User && revision.mark(marks::UNREFERENCED_SINCE).is_some() {
                self.mark(None, plan);
            }
            self.warn(obstacle, plan);
            return;
        }
        let grace = rule.grace.unwrap_or_default().max(context.options.mode.shortest_grace());
        let marked = self.unreferenced_since();
        let since = marked.unwrap_or(context.now).max(self.earliest_start());
        let floor = if marked.is_some() { marked_no_earlier_than(context, revision) } else { None };
        let until = since.max(floor.unwrap_or(since)).checked_add(grace).unwrap_or(Timestamp::MAX);
        // A start is rounded up to the next second.
        if until <= context.now || (grace.is_zero() && since.as_second() <= context.now.as_second() + 1) {
            let step = Step::deleting(Action::Collect, revision, Grounds::Collection, Phase::Collection.into());
            plan.push(Step { source: Some(self.family.name.clone()), ..step.by(&rule.name) });
            return;
        }
        if marked != Some(since) {
            self.mark(Some(&time::format_start(since)), plan);
        }
        plan.holds.push(hold(Vec::new(), Some(until)));
        plan.wake_at(until);
    }

    /// When the wait began, unless it has yet to.
    fn unreferenced_since(&self) -> Option<Timestamp> {
        if self.is_just_released() {
            return None;
        }
        marked_start(self.context, self.revision, marks::UNREFERENCED_SINCE, &self.rule.name)
    }

    fn is_just_released(&self) -> bool {
        self.desired.is_some_and(|desired| desired.just_released.iter().any(|name| name == self.revision.name()))
    }

    fn is_awaited(&self) -> bool {
        self.desired.is_some_and(|desired| desired.awaited.iter().any(|name| name == self.revision.name()))
    }

    /// No wait starts while a rollout may be under way, or before a user was last changed unseen: until then it may
    /// have been rolled back to this revision.
    fn earliest_start(&self) -> Timestamp {
        let mut earliest = self.last_unseen_change(|_| true).unwrap_or(Timestamp::MIN);
        if self.is_awaited() {
            earliest = earliest.max(self.context.now.checked_add(ROLLOUT_TIME).unwrap_or(Timestamp::MAX));
        }
        earliest
    }

    /// When someone else last changed a reference to a sibling, in a user that `counts`.
    fn last_unseen_change(&self, counts: impl Fn(&Object) -> bool) -> Option<Timestamp> {
        let Collection { context, world, .. } = *self;
        let mut last = None;
        for sibling in self.siblings() {
            for (user, references) in
                world.referrers_of(context, sibling.key()).into_iter().filter(|(user, _)| counts(user))
            {
                let paths: Vec<Path> = references
                    .into_iter()
                    .filter(|reference| reference.follows(sibling.key()))
                    .map(|reference| reference.at)
                    .collect();
                last = last.max(last_unseen_write(context, user, &paths));
            }
        }
        last
    }

    /// The other revisions, and the object of the plain name.
    fn siblings(&self) -> Vec<&Object> {
        let all = self.world.candidates_of(self.family).chain(self.world.get(self.family));
        all.filter(|other| other.key() != self.revision.key()).collect()
    }

    fn obstacle(&self) -> Option<Obstacle> {
        let verdict =
            gate::judge(self.context, self.world, Deletion { object: self.revision, grounds: Grounds::Collection });
        verdict.err().or_else(|| self.unknown_users()).or_else(|| self.only_copy_of_keys())
    }

    fn warn(&self, obstacle: Obstacle, plan: &mut Plan) {
        let is_about_facts = obstacle.held_by == HeldBy::Data || !self.are_users_known();
        let origin = if is_about_facts { self.rule.into() } else { FindingOrigin::Kmolt };
        let message = format!("this old revision is not collected: {}", obstacle.reason);
        plan.awaits_release |= obstacle.may_pass();
        plan.findings.push(Finding::new(origin, Severity::Warn, self.revision, message).help(obstacle.help));
    }

    fn are_users_known(&self) -> bool {
        self.context.rules.facts_of_kind(self.revision.kind()).any(|facts| facts.users_known)
    }

    /// Whether the object is no longer desired at all, so that it has no successor.
    fn is_dropped(&self) -> bool {
        self.desired.is_some_and(|desired| desired.current.is_empty())
    }

    /// Without a user that has moved on, nothing shows that the object has been replaced.
    fn unknown_users(&self) -> Option<Obstacle> {
        let Collection { context, world, revision, .. } = *self;
        let kind = revision.kind();
        if !self.are_users_known() {
            return Some(Obstacle::new(HeldBy::Other, format!("no `used by` fact says what uses `{kind}`"), "add one"));
        }
        let can_have_users = context.rules.referrers_of(kind).next().is_some();
        let has_user = self.siblings().iter().any(|sibling| !world.referrers_of(context, sibling.key()).is_empty());
        if revision.key() != self.family || self.is_dropped() || !can_have_users || has_user || has_consent(revision) {
            return None;
        }
        let help = format!("narrow the rule so that it keeps its name, add a `used by` fact, or {}", consent(revision));
        Some(Obstacle::new(
            HeldBy::Other,
            "no known object uses it or its successor, so a controller may read it by name",
            help,
        ))
    }

    /// Another writer may add a key to a revision after its successor was made.
    fn only_copy_of_keys(&self) -> Option<Obstacle> {
        let revision = self.revision;
        let siblings = self.siblings();
        if self.is_dropped() || has_consent(revision) {
            return None;
        }
        let mut keys = added_keys(self.context, self.rule, revision);
        // Two old revisions must not each go on the strength of the other.
        let lasting = || siblings.iter().filter(|sibling| self.is_current(sibling));
        keys.retain(|key| lasting().all(|sibling| key.get(sibling.value()).is_none()));
        if keys.is_empty() {
            return None;
        }
        let reason = format!("another writer added {} to it, which its successor lacks", listed(&keys, 3, "and"));
        Some(Obstacle::new(HeldBy::Other, reason, format!("put that in the manifest, or {}", consent(revision))))
    }

    fn is_current(&self, sibling: &Object) -> bool {
        match self.desired {
            Some(desired) => !desired.supersedes(sibling),
            None => self.world.is_in_use(self.context, sibling.key()),
        }
    }

    /// Sets or clears the start of the wait, and gives a plain-named object the marks of a revision.
    fn mark(&self, since: Option<&str>, plan: &mut Plan) {
        let Collection { revision, rule, .. } = *self;
        let name = self.family.name.as_str();
        let hash;
        let identity = revision.key().identity();
        let mut wanted = vec![(marks::UNREFERENCED_SINCE, since)];
        if rule.rotate.is_some() && revision.revision_of().is_none() {
            hash = revision_hash(name, revision.value(), &rotated_paths(rule, revision));
            wanted.push((marks::REVISION, Some(&hash)));
            wanted.push((marks::REVISION_OF, Some(name)));
            if self.context.options.mode.reads_server() && why_copied(revision).is_none() {
                wanted.push((marks::IDENTITY, Some(&identity)));
            }
            if let Some(owner) = &self.context.options.owner {
                wanted.push((marks::OWNER, Some(owner)));
            }
        }
        if let Some(step) = Step::marking(revision, &wanted, Phase::Marks.into()) {
            plan.push(Step { source: Some(name.into()), ..step.by(&rule.name) });
        }
    }
}
