//! Writes a Bundle's status, when it differs.

use std::cell::RefCell;
use std::collections::BTreeMap;

use tokio::sync::Notify;

use super::resource::{BundleStatus, Condition, InventoryEntry, Phase};
use crate::cluster::{Api, ApiError, Patch};
use crate::object::{Key, Object, Value, time, value};
use crate::plan::ownership::MANAGER;
use crate::wording::cut;

const LONGEST_MESSAGE: usize = 2048;

pub struct StatusWriter<'w> {
    api: &'w Api,
    bundle: &'w Object,
    current: RefCell<BundleStatus>,
    /// What the next write lists, each with its `startedWith`.
    inventory: RefCell<BTreeMap<Key, Option<String>>>,
    has_new_start: Notify,
}

impl<'w> StatusWriter<'w> {
    pub fn new(api: &'w Api, bundle: &'w Object, current: BundleStatus) -> StatusWriter<'w> {
        let inventory: BTreeMap<_, _> =
            current.inventory.iter().map(|entry| (entry.key(), entry.started_with.clone())).collect();
        StatusWriter { api, bundle, current: current.into(), inventory: inventory.into(), has_new_start: Notify::new() }
    }

    pub fn inventory(&self) -> Vec<InventoryEntry> {
        self.inventory
            .borrow()
            .iter()
            .map(|(key, started_with)| InventoryEntry::new(key, started_with.clone()))
            .collect()
    }

    /// Adds `key` to the inventory. `None` leaves what is known of its start as it is.
    pub fn include(&self, key: &Key, started_with: Option<String>) {
        let mut inventory = self.inventory.borrow_mut();
        let known = inventory.entry(key.clone()).or_default();
        if started_with.is_some() && *known != started_with {
            *known = started_with;
            self.has_new_start.notify_one();
        }
    }

    /// Runs `work`, and stores each start at once: the work may outlast the Job, or this process.
    pub async fn saving_starts<T>(&self, work: impl Future<Output = T>) -> T {
        let mut work = std::pin::pin!(work);
        loop {
            tokio::select! {
                biased;
                // If this fails, the pass's last write has the start too.
                () = self.has_new_start.notified() => drop(self.patch(value!({"inventory": self.inventory()})).await),
                result = &mut work => return result,
            }
        }
    }

    async fn patch(&self, status: Value) -> Result<Object, ApiError> {
        let url = super::resource().url(self.bundle.namespace(), self.bundle.name()) + "/status";
        self.api
            .patch(url, Patch::Merge, &value!({"metadata": {"uid": self.bundle.uid()}, "status": status}), MANAGER)
            .await
    }

    pub fn keep_only<'k>(&self, keys: impl Iterator<Item = &'k Key>) {
        let known = self.inventory.take();
        keys.for_each(|key| self.include(key, known.get(key).cloned().flatten()));
    }

    /// The message, if this generation of the Bundle is `Failed`.
    pub fn standing_failure(&self) -> Option<String> {
        let current = self.current.borrow();
        let stands = current.phase == Some(Phase::Failed) && current.observed_generation == self.bundle.generation();
        current.conditions.first().filter(|_| stands).map(|ready| ready.message.clone())
    }

    /// Returns whether anything had to be written.
    pub async fn write(&self, phase: Phase, message: &str) -> Result<bool, ApiError> {
        let (old, generation) = (self.current.borrow().clone(), self.bundle.generation());
        let condition = |(name, holds): (&str, bool)| {
            let status = if holds { "True" } else { "False" };
            let since = old
                .conditions
                .iter()
                .find(|old| old.name == name && old.status == status)
                .map(|old| old.last_transition_time.clone());
            Condition {
                name: name.into(),
                status: status.into(),
                reason: format!("{phase:?}"),
                message: if holds || name == "Ready" { cut(message, LONGEST_MESSAGE).into() } else { String::new() },
                last_transition_time: since.unwrap_or_else(|| time::format_time(jiff::Timestamp::now())),
                observed_generation: generation,
            }
        };
        let states = [
            ("Ready", phase == Phase::Deployed),
            ("Reconciling", phase == Phase::Deploying),
            ("Stalled", matches!(phase, Phase::Denied | Phase::Failed)),
        ];
        let new = BundleStatus {
            observed_generation: generation,
            phase: Some(phase),
            inventory: self.inventory(),
            conditions: states.map(condition).into(),
        };
        if new == old {
            return Ok(false);
        }
        self.patch(value!(new)).await?;
        self.current.replace(new);
        Ok(true)
    }
}
