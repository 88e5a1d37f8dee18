//! What one Bundle's task remembers from pass to pass.

use std::cell::{Cell, RefCell};
use std::time::{Duration, Instant};

use crate::cluster::ClusterError;
use crate::object::Object;

/// More than this is a fight with another writer, which repairing faster would only feed.
const MOST_REPAIRS_A_MINUTE: usize = 10;

#[derive(Default)]
pub struct Memory {
    pub failures: u32,
    /// The passes in a row in which a deletion was held.
    pub holds: Cell<u32>,
    /// The generation that was last applied.
    generation: Cell<Option<i64>>,
    /// When that had to be repaired.
    repairs: RefCell<Vec<Instant>>,
    /// What a dry run has said that it would do.
    pub preview: RefCell<String>,
}

impl Memory {
    pub fn count_repair(&self, bundle: &Object) -> Result<(), ClusterError> {
        let mut repairs = self.repairs.borrow_mut();
        if self.generation.replace(bundle.generation()) != bundle.generation() {
            repairs.clear();
        }
        repairs.retain(|time| time.elapsed() < Duration::from_secs(60));
        if repairs.len() >= MOST_REPAIRS_A_MINUTE {
            return Err(ClusterError::other("another writer keeps changing its objects back"));
        }
        repairs.push(Instant::now());
        Ok(())
    }
}
