//! Bundles: desired objects held in the cluster, each kept applied by a task of its own.

mod contents;
mod drift;
mod finalizer;
mod memory;
mod pass;
mod reconcile;
mod resource;
mod status;
mod supervisor;
mod workers;

pub use resource::{GROUP, definition};
pub use workers::Bundles;
