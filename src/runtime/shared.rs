//! What every part of the evaluator has at hand.

use std::sync::Arc;
use std::time::Duration;

use tokio::sync::watch;

use super::lease::Leadership;
use super::metrics::Metrics;
use super::settings::Settings;
use super::setup::Setup;
use crate::cluster::{Api, Budget, Safeguards};
use crate::plan::Options;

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
    pub options: Options,
}

impl Shared {
    pub fn setup(&self) -> Arc<Setup> {
        self.setup.borrow().clone()
    }

    pub fn safeguards(&self) -> Safeguards<'_> {
        Safeguards { auditor: &self.api, budget: &self.budget, timeout: DELETION_TIMEOUT, desired_state: None }
    }
}

/// How long to sleep so as to wake just after `time`.
pub fn delay_until(time: jiff::Timestamp) -> Duration {
    let remaining = Duration::try_from(time.duration_since(jiff::Timestamp::now())).unwrap_or(Duration::ZERO);
    remaining + Duration::from_millis(5)
}
