//! What has to hold before an object is deleted, besides what the plan knows.

use std::time::Duration;

use super::api::Api;
use super::budget::Budget;
use super::error::{Cause, ClusterError};
use super::resource::Resource;
use crate::object::Object;

/// The object that holds the desired state, as it was planned from.
#[derive(Clone, Copy)]
pub struct DesiredState<'d> {
    pub resource: &'d Resource,
    pub object: &'d Object,
}

#[derive(Clone, Copy)]
pub struct Safeguards<'s> {
    /// Makes the reads that can only prevent a deletion. A Bundle's own identity may not see far enough.
    pub auditor: &'s Api,
    pub budget: &'s Budget,
    /// How long an object may take to go.
    pub timeout: Duration,
    pub desired_state: Option<DesiredState<'s>>,
}

impl Safeguards<'_> {
    /// Fails if the desired state has been edited, paused or deleted since the plan was made.
    pub async fn confirm_desired_state(&self) -> Result<(), ClusterError> {
        let Some(DesiredState { resource, object: planned }) = self.desired_state else { return Ok(()) };
        match self.auditor.get(resource, planned.key()).await? {
            Some(now) if now.uid() == planned.uid() && now.generation() == planned.generation() && !now.is_paused() => {
                Ok(())
            }
            _ => Err(ClusterError::new(Cause::Superseded, format!("{} has changed since the plan", planned.key()))),
        }
    }

    /// The last thing before any delete.
    pub async fn clear_deletion(&self) -> Result<(), ClusterError> {
        self.confirm_desired_state().await?;
        self.budget.spend()
    }
}
