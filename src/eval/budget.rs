//! The cost limit, which keeps one expression from taking unbounded time or memory.

use std::cell::Cell;

use super::fault::{Cause, Problem};
use crate::object::Value;

/// In units of roughly one operation, list item or 16 bytes of text, for one expression with its `let`s.
pub const COST_LIMIT: usize = 5_000_000;

/// What the current expression has cost so far.
#[derive(Default)]
pub struct Budget {
    spent: Cell<usize>,
}

impl Budget {
    pub fn spent(&self) -> usize {
        self.spent.get()
    }

    pub fn reset(&self) {
        self.spent.set(0);
    }

    pub fn charge(&self, units: usize) -> Result<(), Problem> {
        self.spent.set(self.spent.get().saturating_add(units));
        if self.spent.get() <= COST_LIMIT {
            return Ok(());
        }
        Err(Problem::new(format!("the expression exceeds the cost limit of {COST_LIMIT}")).caused_by(Cause::TooCostly))
    }

    /// Charges for walking all of `value`, whose shared parts can make it far larger than the memory that it takes.
    pub fn charge_for(&self, value: &Value) -> Result<(), Problem> {
        match value {
            Value::String(text) => self.charge(1 + text.len() / 16),
            Value::List(items) => {
                self.charge(1)?;
                for item in items.iter() {
                    self.charge_for(item)?;
                }
                Ok(())
            }
            Value::Map(map) => {
                for (key, member) in map.iter() {
                    self.charge(2 + key.len() / 16)?;
                    self.charge_for(member)?;
                }
                Ok(())
            }
            _ => match value.as_optional() {
                Some(Some(inner)) => self.charge_for(inner),
                _ => self.charge(1),
            },
        }
    }
}
