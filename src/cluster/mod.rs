//! The API server: discovery, reads, and carrying steps out. Nothing here knows why a step was chosen.
#![allow(clippy::disallowed_methods, reason = "this layer faces the network and the clock")]

mod api;
mod budget;
pub mod converge;
mod discovery;
mod execute;
pub mod gather;
mod guards;
pub mod readiness;
mod recreate;
pub mod schemas;
pub mod watch;

pub use api::{Api, ApiError, Connection, Listing, Patch, crypto_provider};
pub use budget::Budget;
pub use discovery::{Discovery, Resource};
pub use execute::{Executor, Outcome, Safeguards};

/// How many requests are in flight at once.
const CONCURRENCY: usize = 16;
