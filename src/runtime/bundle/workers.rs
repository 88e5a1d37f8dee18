//! One task for each Bundle, started when it appears and woken whenever it may have work.

use std::cell::{Cell, RefCell};
use std::collections::HashMap;
use std::ops::ControlFlow;
use std::rc::Rc;
use std::time::Duration;

use tokio::sync::Notify;
use tokio::task::spawn_local;

use super::drift::{Change, Changes, DriftWatches, digest};
use super::memory::Memory;
use super::reconcile::reconcile;
use super::resource::{owner_of, resource};
use crate::cluster::watch::{WatchEvent, watch};
use crate::cluster::{ClusterError, Listing};
use crate::object::Key;
use crate::report::printable;
use crate::runtime::events::Recorder;
use crate::runtime::shared::Shared;

/// Changes come in bursts, our own among them.
const DEBOUNCE: Duration = Duration::from_millis(50);
/// For drift in a kind that the ServiceAccount may not watch.
const RESYNC: Duration = Duration::from_secs(30);

#[derive(Default)]
struct Worker {
    wake: Rc<Notify>,
    is_gone: Cell<bool>,
    is_busy: Cell<bool>,
}

#[derive(Clone)]
pub struct Bundles {
    shared: Rc<Shared>,
    recorder: Recorder,
    /// By owner label.
    workers: Rc<RefCell<HashMap<String, Rc<Worker>>>>,
    is_stopping: Rc<Cell<bool>>,
}

impl Bundles {
    pub(in crate::runtime) fn start(shared: Rc<Shared>, recorder: Recorder) -> Bundles {
        let bundles = Bundles { shared, recorder, workers: Rc::default(), is_stopping: Rc::default() };
        let settings = &bundles.shared.settings;
        for namespace in settings.bundles.iter().filter(|namespace| settings.shard.has_namespace(namespace)) {
            spawn_local(bundles.clone().watch_namespace(namespace.clone()));
        }
        bundles
    }

    async fn watch_namespace(self, namespace: String) {
        let listing =
            Listing { labels: self.shared.settings.shard.labels.to_string(), ..Listing::within(Some(&namespace)) };
        let mut changes = Changes::default();
        let mut last_error = String::new();
        let sink = |event| {
            if let WatchEvent::Failed(error) = &event
                && error.message != last_error
            {
                log_watch_failure(&namespace, error);
                last_error.clone_from(&error.message);
            }
            for change in changes.take(event) {
                self.notice(change);
            }
            ControlFlow::Continue(())
        };
        watch(self.shared.api.clone(), resource(), listing, digest, sink).await;
    }

    fn notice(&self, Change { key, exists }: Change) {
        let mut workers = self.workers.borrow_mut();
        let worker = workers.entry(owner_of(&key)).or_insert_with(|| {
            let worker = Rc::new(Worker::default());
            spawn_local(self.clone().work(key.clone(), worker.clone()));
            worker
        });
        worker.is_gone.set(!exists);
        worker.wake.notify_one();
    }

    /// Has the Bundle with this owner label looked at again. False if there is none.
    pub fn wake(&self, owner: &str) -> bool {
        let workers = self.workers.borrow();
        let Some(worker) = workers.get(owner) else { return false };
        worker.wake.notify_one();
        true
    }

    pub fn wake_all(&self) {
        for worker in self.workers.borrow().values() {
            worker.wake.notify_one();
        }
    }

    pub fn stop(&self) {
        self.is_stopping.set(true);
    }

    pub fn is_busy(&self) -> bool {
        self.workers.borrow().values().any(|worker| worker.is_busy.get())
    }

    async fn work(self, key: Key, worker: Rc<Worker>) {
        let mut drift = DriftWatches::new(owner_of(&key), worker.wake.clone());
        let mut memory = Memory::default();
        let mut delay = None;
        loop {
            // Being woken and running out of time both call for a pass.
            let _ = tokio::time::timeout(delay.take().unwrap_or(Duration::MAX), worker.wake.notified()).await;
            tokio::time::sleep(DEBOUNCE).await;
            if worker.is_gone.get() || self.is_stopping.get() {
                self.workers.borrow_mut().remove(&owner_of(&key));
                return;
            }
            if !self.shared.leadership.is_leading() {
                continue;
            }
            worker.is_busy.set(true);
            let next = reconcile(&self.shared, &self.recorder, &key, &mut memory).await;
            worker.is_busy.set(false);
            if let Some(targets) = next.watches {
                drift.follow(&self.shared.api, targets);
            }
            delay = next.delay;
            if drift.take_failure() {
                delay = Some(delay.map_or(RESYNC, |delay| delay.min(RESYNC)));
            }
        }
    }
}

fn log_watch_failure(namespace: &str, error: &ClusterError) {
    let hint = if error.is_not_found() { "; `kmolt install --export --crds-only` prints their CRD" } else { "" };
    tracing::error!(namespace, "cannot watch Bundles: {}{hint}", printable(&error.message));
}
