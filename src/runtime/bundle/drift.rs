//! Noticing that a Bundle, or one of its objects, has changed.

use std::cell::Cell;
use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::rc::Rc;

use tokio::task::{AbortHandle, spawn_local};

use super::{Signals, owner_of};
use crate::cluster::watch::{Sighting, watch};
use crate::cluster::{Api, Listing, Resource};
use crate::object::{Key, Object, canonical, marks, value};

/// An object reduced to its identity and a hash of what drift could change.
pub fn digest(object: Object) -> Object {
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
pub struct Changes(HashMap<Key, Object>);

impl Changes {
    /// Each object that changed, and whether it still exists.
    pub fn take(&mut self, sighting: Sighting) -> Vec<(Key, bool)> {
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
pub struct Drift {
    watches: BTreeMap<(String, Resource, String), AbortHandle>,
    /// A watch has failed since this was last cleared.
    pub is_blind: Rc<Cell<bool>>,
}

impl Drift {
    pub fn follow(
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
