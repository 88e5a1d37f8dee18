//! Bundles: desired objects held in the cluster, each kept applied by a task of its own.

mod drift;
mod memory;
mod reconcile;
mod resource;
mod status;

use std::cell::{Cell, RefCell};
use std::collections::HashMap;
use std::rc::Rc;
use std::time::Duration;

use tokio::sync::Notify;
use tokio::task::spawn_local;

pub use resource::definition;

use self::drift::{Changes, Drift, digest};
use super::Shared;
use super::events::Recorder;
use crate::cluster::watch::{Sighting, watch};
use crate::cluster::{Listing, Resource};
use crate::object::{Key, canonical};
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
