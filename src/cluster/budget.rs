//! A cap on deletions per minute, so that a bad rule cannot empty a cluster before anyone notices.

use std::collections::VecDeque;
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use super::error::{Cause, ClusterError};

pub struct Budget {
    per_minute: usize,
    spent: Mutex<VecDeque<Instant>>,
}

impl Budget {
    pub fn per_minute(per_minute: usize) -> Budget {
        Budget { per_minute, spent: Mutex::default() }
    }

    pub fn unlimited() -> Budget {
        Budget::per_minute(usize::MAX)
    }

    /// Fails if no deletion is left, without using one up.
    pub fn check(&self) -> Result<(), ClusterError> {
        self.with_room().map(drop)
    }

    pub fn spend(&self) -> Result<(), ClusterError> {
        self.with_room()?.push_back(Instant::now());
        Ok(())
    }

    /// The deletions of the last minute, if there is room for another.
    fn with_room(&self) -> Result<MutexGuard<'_, VecDeque<Instant>>, ClusterError> {
        let mut spent = self.spent.lock().unwrap_or_else(PoisonError::into_inner);
        spent.retain(|time| time.elapsed() < Duration::from_secs(60));
        if spent.len() >= self.per_minute {
            let message = format!("the budget of {} deletions a minute is used up", self.per_minute);
            return Err(ClusterError::new(Cause::DeletionBudget, message));
        }
        Ok(spent)
    }
}
