//! The API server: discovery, reads, and carrying steps out. Nothing here knows why a step was chosen.
#![allow(clippy::disallowed_methods, reason = "this layer faces the network and the clock")]

mod api;
mod budget;
mod connection;
pub mod converge;
mod discovery;
mod error;
mod execute;
pub mod gather;
mod guards;
pub mod readiness;
mod recreate;
pub mod schemas;
pub mod watch;

pub use api::{Api, Listener, Listing, Patch};
pub use budget::Budget;
pub use connection::{Connection, crypto_provider};
pub use discovery::{Discovery, Resource};
pub use error::ApiError;
pub use execute::{Executor, Outcome, Safeguards};

/// How many requests are in flight at once.
const CONCURRENCY: usize = 16;
