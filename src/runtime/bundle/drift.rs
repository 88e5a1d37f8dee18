//! Noticing that a Bundle, or one of its objects, has changed.

use std::cell::Cell;
use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};
use std::ops::ControlFlow;
use std::rc::Rc;

use tokio::sync::Notify;
use tokio::task::{AbortHandle, spawn_local};

use crate::cluster::watch::{WatchEvent, watch};
use crate::cluster::{Api, Listing, Resource};
use crate::object::{Key, Object, Value, canonical, marks, value};

/// An object reduced to its identity and a hash of what drift could change.
pub fn digest(object: Object) -> Object {
    let content = value!([marks::content(object.value()), object.uid(), object.is_terminating()]);
    let reduced = value!({
        "apiVersion": object.api_version(),
        "kind": object.kind().kind,
        "metadata": {"name": object.name(), "namespace": object.namespace()},
        "digest": canonical::hash(&content),
    });
    Object::new(reduced, None)
}

pub struct Change {
    pub key: Key,
    pub exists: bool,
}

/// Tells real changes from status updates, by the digest of each object.
#[derive(Default)]
pub struct Changes(HashMap<Key, Option<Value>>);

impl Changes {
    pub fn take(&mut self, event: WatchEvent) -> Vec<Change> {
        match event {
            WatchEvent::Listed(objects) => {
                let present: HashSet<&Key> = objects.iter().map(Object::key).collect();
                let gone: Vec<Key> = self.0.keys().filter(|key| !present.contains(key)).cloned().collect();
                let mut changes: Vec<Change> = objects.iter().filter_map(|object| self.update(object)).collect();
                changes.extend(gone.into_iter().map(|key| self.remove(key)));
                changes
            }
            WatchEvent::Changed(object) => self.update(&object).into_iter().collect(),
            WatchEvent::Removed(object) => vec![self.remove(object.key().clone())],
            WatchEvent::Failed(_) => Vec::new(),
        }
    }

    fn update(&mut self, object: &Object) -> Option<Change> {
        let digest = object.value().get("digest").cloned();
        let known = self.0.insert(object.key().clone(), digest.clone());
        (known != Some(digest)).then(|| Change { key: object.key().clone(), exists: true })
    }

    fn remove(&mut self, key: Key) -> Change {
        self.0.remove(&key);
        Change { key, exists: false }
    }
}

/// Some of a Bundle's objects, and as whom to watch them.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub struct WatchTarget {
    pub user: String,
    pub resource: Resource,
    pub namespace: String,
}

/// The watches on one Bundle's objects.
pub struct DriftWatches {
    owner: String,
    wake: Rc<Notify>,
    tasks: BTreeMap<WatchTarget, AbortHandle>,
    has_failed: Rc<Cell<bool>>,
}

impl DriftWatches {
    pub fn new(owner: String, wake: Rc<Notify>) -> DriftWatches {
        DriftWatches { owner, wake, tasks: BTreeMap::new(), has_failed: Rc::default() }
    }

    /// Whether a watch has failed since this was last asked.
    pub fn take_failure(&self) -> bool {
        self.has_failed.replace(false)
    }

    /// Starts and stops watches until they are those of `targets`.
    pub fn follow(&mut self, api: &Api, targets: BTreeSet<WatchTarget>) {
        for (_, task) in self.tasks.extract_if(.., |target, _| !targets.contains(target)) {
            task.abort();
        }
        for target in targets {
            if !self.tasks.contains_key(&target) {
                let task = self.start(api, target.clone());
                self.tasks.insert(target, task);
            }
        }
    }

    fn start(&self, api: &Api, target: WatchTarget) -> AbortHandle {
        let listing =
            Listing { labels: format!("{}={}", marks::OWNER, self.owner), ..Listing::within(Some(&target.namespace)) };
        let wake = self.wake.clone();
        let has_failed = self.has_failed.clone();
        let mut changes = Changes::default();
        let sink = move |event| {
            // What happened between the apply and the first list is unknown, and so is what happens during a failure.
            let may_have_missed_some = match &event {
                WatchEvent::Listed(_) => true,
                WatchEvent::Failed(_) => !has_failed.replace(true),
                WatchEvent::Changed(_) | WatchEvent::Removed(_) => false,
            };
            if !changes.take(event).is_empty() || may_have_missed_some {
                wake.notify_one();
            }
            ControlFlow::Continue(())
        };
        spawn_local(watch(api.impersonating(target.user), target.resource, listing, digest, sink)).abort_handle()
    }
}

impl Drop for DriftWatches {
    fn drop(&mut self) {
        for task in self.tasks.values() {
            task.abort();
        }
    }
}
