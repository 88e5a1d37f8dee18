//! Whether an object is deleted: old revisions are collected, dropped objects pruned, and data protected from both.

mod collection;
pub mod protection;
mod prune;

pub use collection::{DesiredFamily, Families, plan_collection};
pub use prune::plan_pruning;
