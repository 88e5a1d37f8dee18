//! From what the watches see to the work that it calls for.

use super::{Engine, Event};
use crate::cluster::watch::Sighting;
use crate::object::{GroupKind, Key, Object};
use crate::plan::judge_live;
use crate::plan::references::references;
use crate::plan::revisions::family_key;
use crate::report::printable;
use crate::runtime::cache::Health;
use crate::runtime::needs::{follows_leavers, is_evaluated};
use crate::runtime::queue::Work;

impl Engine {
    /// Whether objects of this kind are planned, rather than only looked up.
    pub(super) fn is_subject(&self, kind: &GroupKind) -> bool {
        kind.is_crd()
            || self
                .setup
                .rules
                .rules
                .iter()
                .any(|rule| is_evaluated(rule) && rule.selection.kinds.iter().any(|pattern| pattern.matches_kind(kind)))
    }

    pub(super) fn sighted(&mut self, id: usize, sighting: Sighting) {
        match sighting {
            Sighting::Listed(objects) => {
                self.cache.missing_from(id, &objects).iter().for_each(|key| self.left(id, key));
                objects.into_iter().for_each(|object| self.absorb(id, &object.key().clone(), Some(object)));
                self.set_health(id, Health::Current);
            }
            Sighting::Changed(object) if self.cache.is_ahead_of(&object) => {}
            Sighting::Changed(object) => self.absorb(id, &object.key().clone(), Some(object)),
            Sighting::Left(object) => self.left(id, object.key()),
            Sighting::Lost(error) => {
                if error.is_not_found() {
                    let _ = self.refresh.try_send(());
                }
                self.set_health(id, Health::Down(error.message));
            }
        }
    }

    fn set_health(&mut self, id: usize, health: Health) {
        let Some(watch) = self.cache.watches.get_mut(&id).filter(|watch| watch.health != health) else { return };
        let (kind, before) = (&watch.spec.resource.kind, std::mem::replace(&mut watch.health, health));
        match (&before, &watch.health) {
            (_, Health::Down(cause)) => {
                tracing::error!(%kind, "cannot watch this kind; nothing that depends on it is written or deleted: {}", printable(cause))
            }
            (Health::Down(_), _) => tracing::info!(%kind, "watching again"),
            _ => {}
        }
        self.cache.review(&self.setup);
        if self.starting_since.is_none() {
            self.plan_everything();
        }
    }

    /// An object that only stopped matching the watch's labels still has timers to end, and a change to be judged.
    fn left(&mut self, id: usize, key: &Key) {
        let is_followed =
            self.setup.rules.rules.iter().any(|rule| {
                follows_leavers(rule) && rule.selection.kinds.iter().any(|kind| kind.matches_kind(&key.kind))
            });
        let spec = self
            .cache
            .watches
            .get(&id)
            .map(|watch| watch.spec.clone())
            .filter(|spec| is_followed && !spec.listing.labels.is_empty());
        if let Some((spec, was)) = spec.zip(self.cache.world.get(key).cloned()) {
            let (api, setup, events) = (self.shared.api.clone(), self.setup.clone(), self.events.clone());
            tokio::task::spawn_local(async move {
                if let Ok(Some(is)) = api.get(&spec.resource, was.key()).await {
                    drop(events.send(Event::Escaped(id, was, spec.trim(&setup, &is))));
                }
            });
        }
        self.absorb(id, key, None);
    }

    pub(super) fn escaped(&mut self, id: usize, was: &Object, is: Object) {
        if self.cache.world.get(is.key()).is_none() && was.uid() == is.uid() {
            self.absorb(id, was.key(), Some(is));
            self.judge_change(was);
            self.escapees.insert(Work::object(was.key()), id);
        }
    }

    /// Stores or removes an object, and queues whatever depends on it.
    pub(super) fn absorb(&mut self, id: usize, key: &Key, object: Option<Object>) {
        if !self.escapees.is_empty() {
            self.escapees.remove(&Work::object(key));
        }
        let (setup, shared) = (self.setup.clone(), self.shared.clone());
        let Some(touched) = self.cache.update(setup.context(&shared.options), id, key, object.clone()) else { return };
        let mut wanted: Vec<Work> = self.is_subject(&key.kind).then(|| Work::object(key)).into_iter().collect();
        // An `all` without `in` reads its own namespace only.
        let is_near = |work: &&Work| {
            let reaches_far = || setup.rules.others().any(|others| !others.selection.namespaces.is_empty());
            matches!(work, Work::Object(reader) if reader.namespace == key.namespace || reader.namespace.is_empty() || key.namespace.is_empty())
                || reaches_far()
        };
        wanted
            .extend(touched.buckets.iter().flat_map(|bucket| self.ledger.readers_of(bucket)).filter(is_near).cloned());
        for version in touched.previous.iter().chain(&object) {
            let named = references(&setup.rules, version);
            for concerned in named.iter().flat_map(|reference| self.cache.world.named_by(reference)).chain([version]) {
                let family =
                    family_key(&setup.rules, concerned).or(concerned.is_source().then(|| concerned.key().clone()));
                wanted.extend(
                    family
                        .iter()
                        .filter(|family| self.cache.world.get(family).is_some_and(Object::is_source))
                        .map(Work::object),
                );
                wanted.extend(family.map(|family| Work::Family(family.into())));
            }
        }
        if key.kind.group == "batch" {
            wanted.extend(self.awaiting_jobs.drain());
        }
        wanted.into_iter().for_each(|work| self.queue.add(work));
        touched.previous.iter().filter(|_| object.is_some()).for_each(|previous| self.judge_change(previous));
        let is_news = self.cache.watches.get(&id).is_some_and(|watch| watch.health != Health::Starting);
        if is_news
            && key.kind.is_crd()
            && touched.previous.iter().chain(&object).any(|crd| setup.cares_about(&crd.defined_kind()))
        {
            let _ = self.refresh.try_send(());
        }
    }

    /// Reports what only an update can break. It is over as soon as it has happened, so it is announced and not kept.
    fn judge_change(&self, previous: &Object) {
        let on_updates = || {
            self.setup
                .rules
                .rules
                .iter()
                .filter(|rule| rule.selection.admits_kind(previous))
                .flat_map(|rule| &rule.checks)
                .filter(|check| check.uses.old)
        };
        if on_updates().next().is_none() || !self.shared.settings.shard.holds(previous) {
            return;
        }
        let plan =
            judge_live(self.setup.context(&self.shared.options), &self.cache.world, previous.key(), Some(previous));
        let is_about_update = |finding: &&crate::eval::Finding| {
            on_updates().any(|check| finding.statement.as_ref().is_some_and(|site| site.id() == check.site.id()))
        };
        plan.findings.iter().filter(is_about_update).for_each(|finding| self.ledger.announce(finding, true));
    }

    /// Whether a CRD that matters is established, and yet its kind was not discovered.
    pub(super) fn discovery_lags(&self) -> bool {
        let is_established = |crd: &Object| crd.condition("Established", "True").is_some() && !crd.is_terminating();
        let lags = |crd: &Object| {
            let mut served =
                crd.value().items_at(&["spec", "versions"]).iter().filter(|version| version.is_true_at(&["served"]));
            served.any(|version| {
                self.setup.discovery.at(&crd.defined_kind(), version.str_at(&["name"]).unwrap_or_default()).is_none()
            })
        };
        self.cache
            .world
            .objects()
            .of_kind(&GroupKind::crd(), None)
            .any(|crd| is_established(crd) && self.setup.cares_about(&crd.defined_kind()) && lags(crd))
    }
}
