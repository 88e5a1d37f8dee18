//! A cap on deletions per minute, so that a bad rule cannot empty a cluster before anyone notices.

use std::collections::VecDeque;
use std::sync::{Mutex, PoisonError};
use std::time::{Duration, Instant};

use super::ApiError;

pub struct Budget {
    per_minute: usize,
    spent: Mutex<VecDeque<Instant>>,
}

impl Budget {
    pub const EXHAUSTED: &str = "DeletionBudget";

    pub fn per_minute(per_minute: usize) -> Budget {
        Budget { per_minute, spent: Mutex::default() }
    }

    pub fn unlimited() -> Budget {
        Budget::per_minute(usize::MAX)
    }

    /// Fails if no deletion is left, without using one up.
    pub fn check(&self) -> Result<(), ApiError> {
        self.take(false)
    }

    pub fn spend(&self) -> Result<(), ApiError> {
        self.take(true)
    }

    fn take(&self, spends: bool) -> Result<(), ApiError> {
        let mut spent = self.spent.lock().unwrap_or_else(PoisonError::into_inner);
        spent.retain(|time| time.elapsed() < Duration::from_secs(60));
        if spent.len() >= self.per_minute {
            return Err(ApiError {
                reason: Budget::EXHAUSTED.into(),
                ..ApiError::local(format!("the budget of {} deletions a minute is used up", self.per_minute))
            });
        }
        spent.extend(spends.then(Instant::now));
        Ok(())
    }
}
