//! Writes a Bundle's status, when it differs.

use std::cell::RefCell;

use super::resource::{BundleStatus, Condition, InventoryEntry, Phase};
use crate::cluster::{Api, ApiError, Patch};
use crate::object::{Object, Value, time, value};
use crate::plan::ownership::MANAGER;

const LONGEST_MESSAGE: usize = 2048;

pub struct StatusWriter<'w> {
    pub api: &'w Api,
    pub bundle: &'w Object,
    pub current: RefCell<BundleStatus>,
}

impl StatusWriter<'_> {
    pub fn inventory(&self) -> Vec<InventoryEntry> {
        self.current.borrow().inventory.clone()
    }

    /// Returns whether anything had to be written.
    pub async fn write(
        &self,
        phase: Phase,
        message: &str,
        mut inventory: Vec<InventoryEntry>,
    ) -> Result<bool, ApiError> {
        let (old, generation) = (
            self.current.borrow().clone(),
            self.bundle.value().at(&["metadata", "generation"]).and_then(Value::as_int),
        );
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
                message: if holds || name == "Ready" {
                    message[..message.floor_char_boundary(LONGEST_MESSAGE)].into()
                } else {
                    String::new()
                },
                last_transition_time: since.unwrap_or_else(|| time::format_time(jiff::Timestamp::now())),
                observed_generation: generation,
            }
        };
        let states = [
            ("Ready", phase == Phase::Deployed),
            ("Reconciling", phase == Phase::Deploying),
            ("Stalled", matches!(phase, Phase::Denied | Phase::Failed)),
        ];
        inventory.sort_by(|a, b| (a.key(), &b.started_with).cmp(&(b.key(), &a.started_with)));
        inventory.dedup_by_key(|entry| entry.key());
        let new = BundleStatus {
            observed_generation: generation,
            phase: Some(phase),
            inventory,
            conditions: states.map(condition).into(),
        };
        if new == old {
            return Ok(false);
        }
        let url = super::resource().url(self.bundle.namespace(), self.bundle.name()) + "/status";
        self.api
            .patch(url, Patch::Merge, &value!({"metadata": {"uid": self.bundle.uid()}, "status": new}), MANAGER)
            .await?;
        self.current.replace(new);
        Ok(true)
    }
}
