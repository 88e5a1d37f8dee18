//! The watches that the rules need, and the world that they keep up to date.

use std::collections::{BTreeMap, BTreeSet, HashSet};
use std::sync::Arc;

use tokio::sync::mpsc::UnboundedSender;
use tokio::task::AbortHandle;

use super::engine::Event;
use super::needs::{Need, Shard, merged, needs};
use super::setup::Setup;
use crate::cluster::watch::watch;
use crate::cluster::{Api, Listing, Resource};
use crate::eval::Bucket;
use crate::ir::KindPattern;
use crate::ir::reads::Mask;
use crate::object::{GroupKind, Key, Object, Text, Value};
use crate::plan::revisions::family_key;
use crate::plan::{Context, Touched, World};

#[derive(Clone, Debug, PartialEq)]
pub struct Spec {
    pub resource: Resource,
    pub listing: Listing,
    fields: Mask,
    has_revisions: bool,
    /// Another watch has the same objects at the kind's main version.
    is_view: bool,
}

impl Spec {
    /// `object` cut down to what the rules read, and kmolt's own annotations.
    pub fn trim(&self, setup: &Setup, object: &Object) -> Object {
        let is_whole = (self.has_revisions && (object.is_source() || family_key(&setup.rules, object).is_some()))
            || (object.kind().is_crd() && setup.cares_about(&object.defined_kind()));
        if is_whole {
            return object.clone();
        }
        let mut value = self.fields.apply(object.value());
        for (key, text) in object
            .value()
            .entries_at(&["metadata", "annotations"])
            .iter()
            .filter(|(key, _)| key.starts_with("kmolt.dev/"))
        {
            value.set_at(&["metadata", "annotations", key], text.clone());
        }
        Object::new(value, None)
    }

    fn covers(&self, object: &Object) -> bool {
        *object.kind() == self.resource.kind
            && object.version() == self.resource.version
            && self.listing.namespace.as_ref().is_none_or(|namespace| namespace == object.namespace())
    }
}

/// One watch for each kind and version, or one for each namespace where the rules name them all.
fn specs(setup: &Setup, shard: &Shard) -> Vec<Spec> {
    let mut all = needs(&setup.rules, &setup.catalog, shard);
    all.push(Need::everything(&KindPattern::exactly(&GroupKind::crd())));
    let mut specs = Vec::new();
    for kind in setup.discovery.kinds() {
        let own: Vec<&Need> = all.iter().filter(|need| need.kind.matches_kind(kind)).collect();
        let mut versions: Vec<&Resource> = own
            .iter()
            .flat_map(|need| setup.discovery.matching(&need.kind, &setup.catalog))
            .filter(|resource| resource.kind == *kind)
            .collect();
        versions.sort_by_key(|resource| {
            (Some(*resource) != setup.discovery.stored(kind, &setup.catalog), &resource.version)
        });
        versions.dedup();
        let Some(need) = merged(own) else { continue };
        for (position, resource) in versions.into_iter().enumerate() {
            let namespaces: Vec<Option<&Text>> = need
                .namespaces
                .as_ref()
                .filter(|_| resource.namespaced)
                .map_or(vec![None], |namespaces| namespaces.iter().map(Some).collect());
            specs.extend(namespaces.into_iter().map(|namespace| Spec {
                resource: resource.clone(),
                listing: Listing {
                    namespace: namespace.map(Text::to_string),
                    labels: need.labels.to_string(),
                    name: need.name.as_ref().map(Text::to_string),
                },
                fields: need.fields.clone(),
                has_revisions: need.has_revisions,
                is_view: position > 0,
            }));
        }
    }
    specs
}

#[derive(Clone, Debug, PartialEq)]
pub enum Health {
    Starting,
    Current,
    Down(String),
}

pub struct Watch {
    pub spec: Spec,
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
    pub watches: BTreeMap<usize, Watch>,
    next_id: usize,
    /// Every kind that has been watched. One that vanishes may have taken references with it.
    ever_watched: BTreeSet<GroupKind>,
}

impl Cache {
    /// Starts and stops watches to suit `setup`. Those that stay keep their objects, unless the rules are new.
    pub fn reconfigure(
        &mut self,
        (setup, context): (&Arc<Setup>, Context<'_>),
        has_new_rules: bool,
        shard: &Shard,
        api: &Api,
        events: &UnboundedSender<Event>,
    ) {
        let wanted = specs(setup, shard);
        self.watches.retain(|_, watch| !has_new_rules && wanted.contains(&watch.spec));
        let old = std::mem::take(&mut self.world);
        for spec in self.watches.values().map(|watch| &watch.spec) {
            members(&old, spec)
                .into_iter()
                .for_each(|object| drop(put(&mut self.world, context, spec, object.key(), Some(object.clone()))));
        }
        for spec in
            wanted.into_iter().filter(|spec| self.watches.values().all(|watch| watch.spec != *spec)).collect::<Vec<_>>()
        {
            self.next_id += 1;
            let (id, events, own, setup) = (self.next_id, events.clone(), spec.clone(), setup.clone());
            let sink = move |sighting| events.send(Event::Sighted(id, sighting)).is_ok();
            let task = tokio::spawn(watch(
                api.clone(),
                spec.resource.clone(),
                spec.listing.clone(),
                move |object| own.trim(&setup, &object),
                sink,
            ));
            self.ever_watched.insert(spec.resource.kind.clone());
            self.watches.insert(id, Watch { spec, health: Health::Starting, task: task.abort_handle() });
        }
    }

    pub fn watch_of(&self, object: &Object) -> Option<(usize, &Watch)> {
        self.watches.iter().find(|(_, watch)| watch.spec.covers(object)).map(|(id, watch)| (*id, watch))
    }

    /// The keys that a watch held, and that its new list lacks.
    pub fn missing_from(&self, id: usize, listed: &[Object]) -> Vec<Key> {
        let present: HashSet<&Key> = listed.iter().map(Object::key).collect();
        let held = self.watches.get(&id).map(|watch| members(&self.world, &watch.spec)).unwrap_or_default();
        held.into_iter().map(|object| object.key().clone()).filter(|key| !present.contains(key)).collect()
    }

    /// Stores or removes an object. `None` if nothing that a rule reads has changed.
    pub fn update(&mut self, context: Context<'_>, id: usize, key: &Key, object: Option<Object>) -> Option<Touched> {
        let spec = &self.watches.get(&id)?.spec;
        let known = if spec.is_view { self.world.view_at(key, &spec.resource.version) } else { self.world.get(key) };
        let (old, new) = (known.map(Object::value), object.as_ref().map(Object::value));
        let is_same = old
            .zip(new)
            .map_or(old.is_none() && new.is_none(), |(old, new)| without_version(old) == without_version(new));
        Some(put(&mut self.world, context, spec, key, object)).filter(|_| !is_same)
    }

    /// Whether the cache already holds this version of the object, or a later one.
    pub fn is_ahead_of(&self, object: &Object) -> bool {
        let number = |object: &Object| object.resource_version().and_then(|version| version.parse::<u64>().ok());
        let known = self
            .world
            .get(object.key())
            .filter(|known| known.version() == object.version() && known.uid() == object.uid());
        known.and_then(number).zip(number(object)).is_some_and(|(known, seen)| known >= seen)
    }

    /// Tells the world which kinds cannot be seen. Returns the join buckets whose readers are affected.
    pub fn review(&mut self, setup: &Setup) -> Vec<Bucket> {
        let mut unseen = BTreeMap::new();
        for watch in self.watches.values() {
            match &watch.health {
                Health::Current => {}
                Health::Starting => {
                    drop(unseen.insert(watch.spec.resource.kind.clone(), "its list has not arrived yet".to_owned()))
                }
                Health::Down(cause) => drop(unseen.insert(watch.spec.resource.kind.clone(), cause.clone())),
            }
        }
        let served = setup.discovery.kinds();
        unseen.extend(
            self.ever_watched
                .iter()
                .filter(|kind| !served.contains(kind) && setup.cares_about(kind))
                .map(|kind| (kind.clone(), "it is no longer served".to_owned())),
        );
        let mut buckets = Vec::new();
        for others in setup.rules.others() {
            let cause = others.selection.kinds.iter().find_map(|pattern| {
                let is_absent = setup.discovery.matching(pattern, &setup.catalog).is_empty()
                    && (pattern.literal().is_some() || setup.discovery.failed.contains_key(&pattern.group));
                let cause = unseen
                    .iter()
                    .find(|(kind, _)| pattern.matches_kind(kind))
                    .map(|(_, cause)| cause.as_str())
                    .or(is_absent.then_some("it is not served"))?;
                Some(format!("`{pattern}` cannot be read: {cause}"))
            });
            buckets.extend(self.world.joins.set_unavailable(others, cause));
        }
        self.world.unseen = unseen;
        buckets
    }
}

fn without_version(object: &Value) -> Value {
    let mut object = object.clone();
    object.remove_at(&["metadata", "resourceVersion"]);
    object
}

fn members<'w>(world: &'w World, spec: &'w Spec) -> Vec<&'w Object> {
    match spec.is_view {
        true => world.views_of(&spec.resource.kind, &spec.resource.version).filter(|view| spec.covers(view)).collect(),
        false => world.objects().of_kind(&spec.resource.kind, spec.listing.namespace.as_deref()).collect(),
    }
}

fn put(world: &mut World, context: Context<'_>, spec: &Spec, key: &Key, object: Option<Object>) -> Touched {
    match object {
        _ if spec.is_view => world.set_view(context, key, &spec.resource.version, object),
        Some(object) => world.insert(context, object),
        None => world.remove(context, key),
    }
}
