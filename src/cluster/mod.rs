//! The API server: discovery, reads, and carrying steps out. Nothing here knows why a step was chosen.
#![allow(clippy::disallowed_methods, reason = "this layer faces the network and the clock")]

mod api;
pub mod converge;
mod discovery;
mod execute;
pub mod gather;
mod guards;
pub mod readiness;
mod recreate;
pub mod schemas;

pub use api::{Api, ApiError, Connection, Gate, Listing, Patch};
pub use discovery::{Discovery, Resource};
pub use execute::{Executor, Outcome};

/// How many requests are in flight at once.
const CONCURRENCY: usize = 16;
