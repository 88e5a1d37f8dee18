//! What every part of the evaluator has at hand.

use std::cell::RefCell;
use std::sync::Arc;
use std::time::Duration;

use tokio::sync::watch;

use super::lease::Leadership;
use super::metrics::Metrics;
use super::settings::Settings;
use super::setup::Setup;
use crate::cluster::{Api, Budget, Safeguards};
use crate::plan::{Mode, Observation, Options};

/// How long an old object may take to go before the wait is reported and begun again.
const DELETION_TIMEOUT: Duration = Duration::from_secs(300);

pub struct Shared {
    pub settings: Settings,
    /// Its writes fail unless this replica leads.
    pub api: Api,
    pub leadership: Arc<Leadership>,
    pub budget: Budget,
    pub metrics: Arc<Metrics>,
    pub setup: watch::Sender<Arc<Setup>>,
    pub observation: RefCell<Observation>,
}

impl Shared {
    pub fn setup(&self) -> Arc<Setup> {
        self.setup.borrow().clone()
    }

    pub fn safeguards(&self) -> Safeguards<'_> {
        Safeguards { auditor: &self.api, budget: &self.budget, timeout: DELETION_TIMEOUT, desired_state: None }
    }

    pub fn options(&self, mode: Mode) -> Options {
        Options { observation: self.observation.borrow().clone(), ..Options::new(mode) }
    }

    /// How long to sleep so as to wake just after `time`, by the API server's clock.
    pub fn delay_until(&self, time: jiff::Timestamp) -> Duration {
        let remaining = Duration::try_from(time.duration_since(self.api.clock().now())).unwrap_or(Duration::ZERO);
        remaining + Duration::from_millis(5)
    }
}

/// Asking the deletion gate again takes many lists, so it is done less and less often: from 2 s to 10 minutes.
pub fn delay_after_holds(in_a_row: u32) -> Duration {
    Duration::from_secs(1 << in_a_row.min(10)).min(Duration::from_secs(600))
}
