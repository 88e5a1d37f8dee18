//! Bundles: desired objects held in the cluster, each kept applied by a task of its own.

mod memory;
mod reconcile;
mod resource;
mod status;

use std::cell::{Cell, RefCell};
use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::rc::Rc;
use std::time::Duration;

use tokio::sync::Notify;
use tokio::task::{AbortHandle, spawn_local};

pub use resource::definition;

use super::Shared;
use super::events::Recorder;
use crate::cluster::watch::{Sighting, watch};
use crate::cluster::{Api, Listing, Resource};
use crate::object::{Key, Object, canonical, marks, value};
use crate::report::printable;

pub const GROUP: &str = "kmolt.dev";
/// Changes come in bursts, our own among them.
const SETTLE: Duration = Duration::from_millis(50);
/// For drift in a kind that the ServiceAccount may not watch.
const RESYNC: Duration = Duration::from_secs(30);

pub fn resource() -> Resource {
    Resource { version: "v1alpha1".into(), has_status: true, ..Resource::well_known(GROUP, "Bundle", "bundles", true) }
}

/// The value of the owner label on a Bundle's objects. It is stored, so it may not change.
fn owner_of(bundle: &Key) -> String {
    format!("bundle-{}", canonical::short_hash(&format!("{}/{}", bundle.namespace, bundle.name)))
}

#[derive(Default)]
struct Signals {
    wake: Notify,
    is_gone: Cell<bool>,
    is_busy: Cell<bool>,
}

#[derive(Clone)]
pub struct Bundles {
    /// By owner label.
    workers: Rc<RefCell<HashMap<String, Rc<Signals>>>>,
    is_stopping: Rc<Cell<bool>>,
}

impl Bundles {
    pub(super) fn start(shared: Rc<Shared>, recorder: Recorder) -> Bundles {
        let bundles = Bundles { workers: Rc::default(), is_stopping: Rc::default() };
        let shard = &shared.settings.shard;
        for namespace in shared
            .settings
            .bundles
            .iter()
            .filter(|namespace| shard.namespaces.is_empty() || shard.namespaces.contains(namespace.as_str()))
        {
            let listing = Listing { labels: shard.labels.to_string(), ..Listing::within(Some(namespace)) };
            let (bundles, shared, recorder, namespace) =
                (bundles.clone(), shared.clone(), recorder.clone(), namespace.clone());
            let (api, mut changes, mut complaint) = (shared.api.clone(), Changes::default(), String::new());
            spawn_local(watch(api, resource(), listing, digest, move |sighting| {
                match &sighting {
                    Sighting::Lost(error) if std::mem::replace(&mut complaint, error.message.clone()) != complaint => {
                        let hint = if error.is_not_found() {
                            "; `kmolt install --export --crds-only` prints their CRD"
                        } else {
                            ""
                        };
                        tracing::error!(namespace, "cannot watch Bundles: {}{hint}", printable(&error.message));
                    }
                    _ => changes
                        .take(sighting)
                        .into_iter()
                        .for_each(|(key, exists)| bundles.notice(&shared, &recorder, key, exists)),
                }
                true
            }));
        }
        bundles
    }

    fn notice(&self, shared: &Rc<Shared>, recorder: &Recorder, key: Key, exists: bool) {
        let mut workers = self.workers.borrow_mut();
        let signals = workers.entry(owner_of(&key)).or_insert_with(|| {
            let signals = Rc::new(Signals::default());
            spawn_local(self.clone().work(shared.clone(), recorder.clone(), key.clone(), signals.clone()));
            signals
        });
        signals.is_gone.set(!exists);
        signals.wake.notify_one();
    }

    /// Has the Bundle with this owner label looked at again. False if there is none.
    pub fn wake(&self, owner: &str) -> bool {
        self.workers.borrow().get(owner).map(|signals| signals.wake.notify_one()).is_some()
    }

    pub fn wake_all(&self) {
        self.workers.borrow().values().for_each(|signals| signals.wake.notify_one());
    }

    pub fn stop(&self) {
        self.is_stopping.set(true);
    }

    pub fn is_busy(&self) -> bool {
        self.workers.borrow().values().any(|signals| signals.is_busy.get())
    }

    async fn work(self, shared: Rc<Shared>, recorder: Recorder, key: Key, signals: Rc<Signals>) {
        let (mut drift, mut memory, mut delay) = (Drift::default(), memory::Memory::default(), None);
        loop {
            let _ = tokio::time::timeout(delay.take().unwrap_or(Duration::MAX), signals.wake.notified()).await;
            tokio::time::sleep(SETTLE).await;
            if signals.is_gone.get() || self.is_stopping.get() {
                self.workers.borrow_mut().remove(&owner_of(&key));
                return;
            } else if shared.leadership.remaining().is_none() {
                continue;
            }
            signals.is_busy.set(true);
            let next = reconcile::reconcile(&shared, &recorder, &key, &mut memory).await;
            signals.is_busy.set(false);
            if let Some((user, places)) = next.watches {
                drift.follow(&shared.api, user, places, &key, &signals);
            }
            delay = next.delay.into_iter().chain(drift.is_blind.replace(false).then_some(RESYNC)).min();
        }
    }
}

/// An object reduced to its identity and a hash of what drift could change.
fn digest(object: Object) -> Object {
    let content = value!([marks::content(object.value()), object.uid(), object.is_terminating()]);
    let metadata =
        value!({"name": object.name(), "namespace": object.namespace(), "resourceVersion": object.resource_version()});
    Object::new(
        value!({"apiVersion": object.api_version(), "kind": object.kind().kind, "metadata": metadata, "digest": canonical::hash(&content)}),
        None,
    )
}

/// Tells real changes from status updates.
#[derive(Default)]
struct Changes(HashMap<Key, Object>);

impl Changes {
    /// Each object that changed, and whether it still exists.
    fn take(&mut self, sighting: Sighting) -> Vec<(Key, bool)> {
        let (present, gone): (Vec<Object>, Vec<Key>) = match sighting {
            Sighting::Listed(objects) => {
                let gone =
                    self.0.keys().filter(|key| objects.iter().all(|object| object.key() != *key)).cloned().collect();
                (objects, gone)
            }
            Sighting::Changed(object) => (vec![object], Vec::new()),
            Sighting::Left(object) => (Vec::new(), vec![object.key().clone()]),
            Sighting::Lost(_) => Default::default(),
        };
        gone.iter().for_each(|key| drop(self.0.remove(key)));
        let is_new = |object: &Object| {
            self.0
                .insert(object.key().clone(), object.clone())
                .is_none_or(|known| known.value().get("digest") != object.value().get("digest"))
        };
        present
            .into_iter()
            .filter(is_new)
            .map(|object| (object.key().clone(), true))
            .chain(gone.into_iter().map(|key| (key, false)))
            .collect()
    }
}

/// Watches a Bundle's objects, as its own ServiceAccount.
#[derive(Default)]
struct Drift {
    watches: BTreeMap<(String, Resource, String), AbortHandle>,
    is_blind: Rc<Cell<bool>>,
}

impl Drift {
    fn follow(
        &mut self,
        api: &Api,
        user: String,
        places: BTreeSet<(Resource, String)>,
        bundle: &Key,
        signals: &Rc<Signals>,
    ) {
        let wanted: BTreeSet<_> =
            places.into_iter().map(|(resource, namespace)| (user.clone(), resource, namespace)).collect();
        self.watches.extract_if(.., |place, _| !wanted.contains(place)).for_each(|(_, task)| task.abort());
        for place in wanted {
            let listing =
                Listing { labels: format!("{}={}", marks::OWNER, owner_of(bundle)), ..Listing::within(Some(&place.2)) };
            let (signals, is_blind, mut changes, resource) =
                (signals.clone(), self.is_blind.clone(), Changes::default(), place.1.clone());
            let sink = move |sighting| {
                // What happened between the apply and the first list is unknown.
                let is_news = match &sighting {
                    Sighting::Lost(_) => !is_blind.replace(true),
                    Sighting::Listed(_) => true,
                    Sighting::Changed(_) | Sighting::Left(_) => false,
                };
                if !changes.take(sighting).is_empty() || is_news {
                    signals.wake.notify_one();
                }
                true
            };
            self.watches.entry(place).or_insert_with(|| {
                spawn_local(watch(api.impersonating(user.clone()), resource, listing, digest, sink)).abort_handle()
            });
        }
    }
}

impl Drop for Drift {
    fn drop(&mut self) {
        self.watches.values().for_each(AbortHandle::abort);
    }
}
