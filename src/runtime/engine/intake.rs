//! From what the watches see to the work that it calls for.

use super::state::Engine;
use crate::cluster::Cause;
use crate::cluster::watch::WatchEvent;
use crate::eval::Bucket;
use crate::ir::Check;
use crate::needs::follows_deselected;
use crate::object::{Key, Object};
use crate::plan::judge_live;
use crate::plan::model::family_key;
use crate::plan::model::references::references;
use crate::plan::restart::affected_by;
use crate::report::printable;
use crate::runtime::cache::Health;
use crate::runtime::events::Onset;
use crate::runtime::message::{Message, WatchId};
use crate::runtime::queue::{Reason, Work};

impl Engine {
    pub(super) fn watched(&mut self, id: WatchId, event: WatchEvent) {
        match event {
            WatchEvent::Listed(objects) => {
                self.note_unwatched_time();
                for key in self.cache.missing_from(id, &objects) {
                    self.removed(id, &key);
                }
                for object in objects {
                    self.store(id, &object);
                }
                self.set_health(id, Health::Current);
            }
            WatchEvent::Changed(object) if self.cache.is_ahead_of(&object) => {}
            WatchEvent::Changed(object) => self.store(id, &object),
            WatchEvent::Removed(object) => self.removed(id, object.key()),
            WatchEvent::Failed(error) => {
                if error.is_not_found() {
                    self.request_discovery();
                }
                let health = match error.cause {
                    Cause::Unreachable => Health::Unreachable(error.message),
                    _ => Health::Down(error.message),
                };
                self.set_health(id, health);
            }
        }
    }

    fn set_health(&mut self, id: WatchId, health: Health) {
        let Some(watch) = self.cache.watches.get_mut(&id).filter(|watch| watch.health != health) else { return };
        let kind = &watch.spec.resource.kind;
        match (watch.health.failure(), health.failure()) {
            (_, Some(cause)) => {
                tracing::error!(%kind, "cannot watch this kind; nothing that depends on it is written or deleted: {}", printable(cause))
            }
            (Some(_), None) => tracing::info!(%kind, "watching again"),
            _ => {}
        }
        watch.health = health;
        self.cache.mark_unlisted(&self.setup);
        if self.starting_since.is_none() {
            self.plan_everything();
        }
    }

    fn removed(&mut self, id: WatchId, key: &Key) {
        self.read_if_deselected(id, key);
        self.update(id, key, None);
    }

    /// An object that only stopped matching the watch's labels still has timers to end, and a change to be judged.
    fn read_if_deselected(&self, id: WatchId, key: &Key) {
        let (Some(watch), Some(before)) = (self.cache.watches.get(&id), self.cache.world.get(key)) else { return };
        let following = self.setup.rules.rules.iter().filter(|rule| follows_deselected(rule));
        let is_followed = following.flat_map(|rule| &rule.selection.kinds).any(|kind| kind.matches_kind(&key.kind));
        if !is_followed || watch.spec.listing.labels.is_empty() {
            return;
        }
        let spec = watch.spec.clone();
        let before = before.clone();
        let api = self.shared.api.clone();
        let setup = self.setup.clone();
        let outbox = self.outbox.clone();
        tokio::task::spawn_local(async move {
            if let Ok(Some(after)) = api.get(&spec.resource, before.key()).await {
                outbox.send(Message::Deselected { watch: id, before, after: spec.trim(&setup, &after) });
            }
        });
    }

    pub(super) fn plan_deselected(&mut self, id: WatchId, before: &Object, after: Object) {
        if self.cache.world.get(after.key()).is_none() && before.uid() == after.uid() {
            self.store(id, &after);
            self.judge_change(before);
            self.deselected.insert(Work::object(before.key()), id);
        }
    }

    pub(super) fn store(&mut self, id: WatchId, object: &Object) {
        self.update(id, object.key(), Some(object));
    }

    /// Stores or removes an object, and queues whatever depends on it.
    fn update(&mut self, id: WatchId, key: &Key, object: Option<&Object>) {
        if !self.deselected.is_empty() {
            self.deselected.remove(&Work::object(key));
        }
        let context = self.setup.context(&self.options);
        let Some(touched) = self.cache.update(context, id, key, object.cloned()) else { return };
        let versions = || touched.previous.iter().chain(object);

        let mut affected = Vec::new();
        if self.is_subject(&key.kind) {
            affected.push(Work::object(key));
        }
        let readers: Vec<Work> = self.readers_of(key, &touched.buckets).cloned().collect();
        for version in versions() {
            self.add_families_around(version, &mut affected);
            affected.extend(affected_by(self.context(), &self.cache.world, version).iter().map(Work::object));
        }
        if key.kind.group == "batch" {
            affected.extend(self.awaiting_jobs.drain());
        }
        let direct = affected.into_iter().map(|work| (work, Reason::Change));
        for (work, reason) in direct.chain(readers.into_iter().map(|work| (work, Reason::Join))) {
            // What has changed may be what held its deletion.
            if !self.holds.is_empty() && self.holds.remove(&work).is_some() {
                self.queue.reset_backoff(&work);
            }
            self.queue.add_for(work, reason);
        }

        if let (Some(previous), Some(_)) = (&touched.previous, object) {
            self.judge_change(previous);
        }
        let is_first_list = self.cache.watches.get(&id).is_none_or(|watch| watch.health == Health::Starting);
        if !is_first_list && key.kind.is_crd() && versions().any(|crd| self.setup.cares_about(&crd.defined_kind())) {
            self.request_discovery();
        }
    }

    /// The work whose `all`s may have read `key`. An `all` without `in` reads its own namespace only.
    fn readers_of(&self, key: &Key, buckets: &[Bucket]) -> impl Iterator<Item = &Work> {
        let reads_other_namespaces = self.setup.rules.others().any(|others| !others.selection.namespaces.is_empty());
        let is_near = move |work: &Work| match work {
            Work::Object(reader) => {
                reader.namespace == key.namespace || reader.namespace.is_empty() || key.namespace.is_empty()
            }
            Work::Family(_) => false,
        };
        let readers = buckets.iter().flat_map(|bucket| self.ledger.readers_of(bucket));
        readers.filter(move |work| reads_other_namespaces || is_near(work))
    }

    /// Adds the families that `object` names or is in, and their sources.
    fn add_families_around(&self, object: &Object, affected: &mut Vec<Work>) {
        let world = &self.cache.world;
        let references = references(&self.setup.rules, object);
        for member in references.iter().flat_map(|reference| world.named_by(reference)).chain([object]) {
            let family =
                if member.is_source() { Some(member.key().clone()) } else { family_key(&self.setup.rules, member) };
            let Some(family) = family else { continue };
            if world.get(&family).is_some_and(Object::is_source) {
                affected.push(Work::object(&family));
            }
            affected.push(Work::Family(family.into()));
        }
    }

    /// Reports what only an update can break. It is over as soon as it has happened, so it is announced and not kept.
    fn judge_change(&self, previous: &Object) {
        let rules = self.setup.rules.rules.iter().filter(|rule| rule.selection.admits_kind(previous));
        let of_updates: Vec<&Check> = rules.flat_map(|rule| &rule.checks).filter(|check| check.uses.old).collect();
        if of_updates.is_empty() || !self.shared.settings.shard.holds(previous) {
            return;
        }
        for finding in judge_live(self.context(), &self.cache.world, previous.key(), Some(previous)).findings {
            if finding
                .statement
                .as_ref()
                .is_some_and(|site| of_updates.iter().any(|check| check.site.id() == site.id()))
            {
                self.ledger.announce(&finding, Onset::Observed);
            }
        }
    }
}
