//! Writes a Bundle's status, when it differs.

use std::cell::RefCell;
use std::collections::{BTreeMap, BTreeSet};

use tokio::sync::Notify;

use super::resource::{BundleStatus, Condition, InventoryEntry, Phase, resource};
use crate::cluster::{ClusterError, Patch};
use crate::object::{Key, Object, Value, time, value};
use crate::plan::expiry;
use crate::plan::server::MANAGER;
use crate::runtime::shared::Shared;
use crate::wording::cut;

const LONGEST_MESSAGE: usize = 2048;

pub struct StatusWriter<'w> {
    shared: &'w Shared,
    bundle: &'w Object,
    current: RefCell<BundleStatus>,
    /// What the next write lists, each with its `startedWith`.
    inventory: RefCell<BTreeMap<Key, Option<String>>>,
    has_new_start: Notify,
}

impl<'w> StatusWriter<'w> {
    pub fn new(shared: &'w Shared, bundle: &'w Object, current: BundleStatus) -> StatusWriter<'w> {
        let inventory: BTreeMap<_, _> =
            current.inventory.iter().map(|entry| (entry.key(), entry.started_with.clone())).collect();
        StatusWriter {
            shared,
            bundle,
            current: current.into(),
            inventory: inventory.into(),
            has_new_start: Notify::new(),
        }
    }

    fn entries(&self) -> Vec<InventoryEntry> {
        self.inventory
            .borrow()
            .iter()
            .map(|(key, started_with)| InventoryEntry::new(key, started_with.clone()))
            .collect()
    }

    pub fn inventory_keys(&self) -> Vec<Key> {
        self.inventory.borrow().keys().cloned().collect()
    }

    pub fn started_jobs(&self) -> BTreeSet<String> {
        self.inventory.borrow().values().flatten().cloned().collect()
    }

    pub fn include(&self, key: &Key) {
        self.inventory.borrow_mut().entry(key.clone()).or_default();
    }

    /// Includes `manifest` and, if it is an expiring Job, that it has been started.
    pub fn record_applied(&self, manifest: &Object) {
        let mut inventory = self.inventory.borrow_mut();
        let started_with = inventory.entry(manifest.key().clone()).or_default();
        // An earlier release's fingerprint stays, so that an upgrade writes nothing.
        let is_recorded = started_with.as_ref().is_some_and(|stored| expiry::matches(manifest, stored));
        if !is_recorded && let Some(fingerprint) = expiry::fingerprint(manifest) {
            *started_with = Some(fingerprint);
            self.has_new_start.notify_one();
        }
    }

    pub fn keep_only<'k>(&self, keys: impl Iterator<Item = &'k Key>) {
        let known = self.inventory.take();
        self.inventory.replace(keys.map(|key| (key.clone(), known.get(key).cloned().flatten())).collect());
    }

    /// Runs `work`, and stores each start at once: the work may outlast the Job, or this process.
    pub async fn saving_starts<T>(&self, work: impl Future<Output = T>) -> T {
        let mut work = std::pin::pin!(work);
        loop {
            tokio::select! {
                biased;
                () = self.has_new_start.notified() => {
                    // If this fails, the pass's last write has the start too.
                    let _ = self.patch(value!({"inventory": self.entries()})).await;
                }
                result = &mut work => return result,
            }
        }
    }

    async fn patch(&self, status: Value) -> Result<Object, ClusterError> {
        let patch = value!({"metadata": {"uid": self.bundle.uid()}, "status": status});
        self.shared.api.patch(resource().url_of(self.bundle) + "/status", Patch::Merge, &patch, MANAGER).await
    }

    /// The message, if this generation of the Bundle is `Failed`.
    pub fn current_failure(&self) -> Option<String> {
        let current = self.current.borrow();
        if current.phase != Some(Phase::Failed) || current.observed_generation != self.bundle.generation() {
            return None;
        }
        current.conditions.first().map(|ready| ready.message.clone())
    }

    /// Returns whether anything was written.
    pub async fn write(&self, phase: Phase, message: &str) -> Result<bool, ClusterError> {
        let message = cut(message, LONGEST_MESSAGE);
        let new = BundleStatus {
            observed_generation: self.bundle.generation(),
            phase: Some(phase),
            inventory: self.entries(),
            conditions: vec![
                Condition { message: message.into(), ..self.condition("Ready", &[Phase::Deployed], phase, message) },
                self.condition("Reconciling", &[Phase::Deploying], phase, message),
                self.condition("Stalled", &[Phase::Denied, Phase::Failed], phase, message),
            ],
        };
        if self.shared.settings.dry_run || new == *self.current.borrow() {
            return Ok(false);
        }
        self.patch(value!(new)).await?;
        self.current.replace(new);
        Ok(true)
    }

    /// It has the message only while it holds.
    fn condition(&self, name: &str, holds_in: &[Phase], phase: Phase, message: &str) -> Condition {
        let (status, message) = if holds_in.contains(&phase) { ("True", message) } else { ("False", "") };
        let current = self.current.borrow();
        let last_transition_time = match current.conditions.iter().find(|old| old.name == name && old.status == status)
        {
            Some(unchanged) => unchanged.last_transition_time.clone(),
            None => time::format_time(jiff::Timestamp::now()),
        };
        Condition {
            name: name.into(),
            status: status.into(),
            reason: format!("{phase:?}"),
            message: message.into(),
            last_transition_time,
            observed_generation: self.bundle.generation(),
        }
    }
}
