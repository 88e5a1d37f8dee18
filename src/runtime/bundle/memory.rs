//! What one Bundle's task remembers from pass to pass.

use std::cell::RefCell;
use std::time::{Duration, Instant};

use crate::cluster::ApiError;
use crate::object::Object;

/// More than this is a fight with another writer, which repairing faster would only feed.
const MOST_REPAIRS_A_MINUTE: usize = 10;

#[derive(Default)]
pub struct Memory {
    pub failures: u32,
    /// The generation that was last applied, and when it had to be repaired since.
    repairs: RefCell<(Option<i64>, Vec<Instant>)>,
    /// What a dry run has said that it would do.
    pub preview: RefCell<String>,
}

impl Memory {
    pub fn count_repair(&self, bundle: &Object) -> Result<(), ApiError> {
        let (mut repairs, generation) = (self.repairs.borrow_mut(), bundle.generation());
        let is_same = std::mem::replace(&mut repairs.0, generation) == generation;
        repairs.1.retain(|time| is_same && time.elapsed() < Duration::from_secs(60));
        if repairs.1.len() >= MOST_REPAIRS_A_MINUTE {
            return Err(ApiError::local("another writer keeps changing its objects back"));
        }
        repairs.1.push(Instant::now());
        Ok(())
    }
}
