//! The running watches, and the world that they keep up to date.

use std::collections::{BTreeMap, BTreeSet, HashSet};
use std::ops::ControlFlow;
use std::sync::Arc;

use tokio::task::AbortHandle;

use super::message::{Message, Outbox, WatchId};
use super::setup::Setup;
use super::shared::Shared;
use super::watches::{WatchSpec, watch_specs};
use crate::cluster::Api;
use crate::cluster::watch::watch;
use crate::ir::KindPattern;
use crate::object::{GroupKind, Key, Object, Value};
use crate::plan::{Context, Mode, Touched, World};

#[derive(Clone, Debug, PartialEq)]
pub enum Health {
    Starting,
    Current,
    Down(String),
    /// Down because the server does not answer, which puts the other watches in doubt too.
    Unreachable(String),
}

impl Health {
    /// Why the watch is failing, if it is.
    pub fn failure(&self) -> Option<&str> {
        match self {
            Health::Starting | Health::Current => None,
            Health::Down(cause) | Health::Unreachable(cause) => Some(cause),
        }
    }
}

pub struct Watch {
    pub spec: WatchSpec,
    pub health: Health,
    task: AbortHandle,
}

impl Drop for Watch {
    fn drop(&mut self) {
        self.task.abort();
    }
}

#[derive(Default)]
pub struct Cache {
    pub world: World,
    pub watches: BTreeMap<WatchId, Watch>,
    watches_started: usize,
    /// Every kind that has been watched. One that vanishes may have taken references with it.
    ever_watched: BTreeSet<GroupKind>,
}

impl Cache {
    /// Starts and stops watches to suit `setup`. Those that stay keep their objects.
    pub fn reconfigure(&mut self, shared: &Shared, setup: &Arc<Setup>, outbox: &Outbox) {
        let wanted = watch_specs(setup, &shared.settings.shard);
        self.watches.retain(|_, watch| wanted.contains(&watch.spec));
        // The world's indexes depend on the setup, so they are built again.
        let old = std::mem::take(&mut self.world);
        let options = shared.options(Mode::Evaluator);
        let context = setup.context(&options);
        for Watch { spec, .. } in self.watches.values() {
            for object in held_by(&old, spec) {
                put(&mut self.world, context, spec, object.key(), Some(object.clone()));
            }
        }
        for spec in wanted {
            if self.watches.values().all(|watch| watch.spec != spec) {
                self.start(spec, &shared.api, setup.clone(), outbox.clone());
            }
        }
    }

    fn start(&mut self, spec: WatchSpec, api: &Api, setup: Arc<Setup>, outbox: Outbox) {
        self.watches_started += 1;
        let id = WatchId(self.watches_started);
        let trimming = spec.clone();
        let trim = move |object| trimming.trim(&setup, &object);
        let sink = move |event| {
            outbox.send(Message::Watched(id, event));
            ControlFlow::Continue(())
        };
        let task = tokio::spawn(watch(api.clone(), spec.resource.clone(), spec.listing.clone(), trim, sink));
        self.ever_watched.insert(spec.resource.kind.clone());
        self.watches.insert(id, Watch { spec, health: Health::Starting, task: task.abort_handle() });
    }

    /// Whether changes may be going unseen because the server does not answer.
    pub fn is_stale(&self) -> bool {
        self.watches.values().any(|watch| matches!(watch.health, Health::Unreachable(_)))
    }

    pub fn watch_of(&self, object: &Object) -> Option<(WatchId, &Watch)> {
        self.watches.iter().find(|(_, watch)| watch.spec.covers(object)).map(|(id, watch)| (*id, watch))
    }

    /// The keys that a watch held, and that its new list lacks.
    pub fn missing_from(&self, id: WatchId, listed: &[Object]) -> Vec<Key> {
        let Some(watch) = self.watches.get(&id) else { return Vec::new() };
        let present: HashSet<&Key> = listed.iter().map(Object::key).collect();
        held_by(&self.world, &watch.spec)
            .into_iter()
            .map(Object::key)
            .filter(|key| !present.contains(key))
            .cloned()
            .collect()
    }

    /// Stores or removes an object. `None` if nothing that a rule reads has changed.
    pub fn update(&mut self, context: Context<'_>, id: WatchId, key: &Key, object: Option<Object>) -> Option<Touched> {
        let spec = &self.watches.get(&id)?.spec;
        let known = if spec.is_view { self.world.view_at(key, &spec.resource.version) } else { self.world.get(key) };
        let is_same = known.map(without_version) == object.as_ref().map(without_version);
        // It is stored even so, since the next write needs its resourceVersion.
        let touched = put(&mut self.world, context, spec, key, object);
        if is_same { None } else { Some(touched) }
    }

    /// Whether the cache already holds this version of the object, or a later one.
    pub fn is_ahead_of(&self, object: &Object) -> bool {
        let Some(known) = self.world.get(object.key()) else { return false };
        let number = |object: &Object| object.resource_version().and_then(|version| version.parse::<u64>().ok());
        known.version() == object.version()
            && known.uid() == object.uid()
            && number(known).zip(number(object)).is_some_and(|(known, seen)| known >= seen)
    }

    /// Tells the world which kinds cannot be seen, so that nothing is decided on their absence.
    pub fn mark_unlisted(&mut self, setup: &Setup) {
        let mut unlisted = BTreeMap::new();
        for watch in self.watches.values() {
            let cause = match &watch.health {
                Health::Current => continue,
                Health::Starting => "its list has not arrived yet",
                Health::Down(cause) | Health::Unreachable(cause) => cause,
            };
            unlisted.insert(watch.spec.resource.kind.clone(), cause.to_owned());
        }
        let served = setup.discovery.kinds();
        for kind in self.ever_watched.iter().filter(|kind| !served.contains(kind) && setup.cares_about(kind)) {
            unlisted.insert(kind.clone(), "it is no longer served".to_owned());
        }
        for kind in setup.rules.tracked_referrers().flat_map(|(_, referrers)| &referrers.kinds) {
            if let Some(cause) = setup.discovery.why_unknown(&kind.group) {
                unlisted.insert(GroupKind::new(&kind.group, kind.kind.as_str()), cause.to_owned());
            }
        }
        for others in setup.rules.others() {
            let cause = others.selection.kinds.iter().find_map(|pattern| why_unreadable(setup, &unlisted, pattern));
            self.world.joins.set_unavailable(others, cause);
        }
        self.world.unlisted = unlisted;
    }
}

fn why_unreadable(setup: &Setup, unlisted: &BTreeMap<GroupKind, String>, pattern: &KindPattern) -> Option<String> {
    // A wildcard may rightly match nothing, unless its group did not answer.
    let should_be_served = pattern.literal().is_some() || setup.discovery.why_unknown(&pattern.group).is_some();
    let cause = match unlisted.iter().find(|(kind, _)| pattern.matches_kind(kind)) {
        Some((_, cause)) => cause,
        None if should_be_served && !setup.serves(pattern) => "it is not served",
        None => return None,
    };
    Some(format!("`{pattern}` cannot be read: {cause}"))
}

/// The times in `managedFields` move with every write too.
fn without_version(object: &Object) -> Value {
    let mut value = object.value().clone();
    value.remove_at(&["metadata", "resourceVersion"]);
    if let Some(entries) = value.remove_at(&["metadata", "managedFields"]) {
        let mut entries = entries.items_at(&[]).to_vec();
        for entry in &mut entries {
            entry.remove_at(&["time"]);
        }
        // The server sorts them by those times.
        entries.sort_by_cached_key(Value::to_string);
        value.set_at(&["metadata", "managedFields"], entries);
    }
    value
}

fn held_by<'w>(world: &'w World, spec: &'w WatchSpec) -> Vec<&'w Object> {
    if spec.is_view {
        world.views_of(&spec.resource.kind, &spec.resource.version).filter(|view| spec.covers(view)).collect()
    } else {
        world.objects().of_kind(&spec.resource.kind, spec.listing.namespace.as_deref()).collect()
    }
}

fn put(world: &mut World, context: Context<'_>, spec: &WatchSpec, key: &Key, object: Option<Object>) -> Touched {
    if spec.is_view {
        return world.set_view(context, key, &spec.resource.version, object);
    }
    match object {
        Some(object) => world.insert(context, object),
        None => world.remove(context, key),
    }
}
