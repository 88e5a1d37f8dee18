//! The evaluator: watches feed one synchronous index, which plans; only the leader carries plans out.
#![allow(clippy::disallowed_methods, reason = "this layer faces the cluster and the clock")]

pub mod bundle;
mod cache;
pub mod certificate;
mod engine;
mod events;
mod lanes;
mod lease;
mod ledger;
mod message;
mod metrics;
mod queue;
mod reload;
mod reports;
mod server;
mod settings;
mod setup;
mod shared;
mod signal;
mod start;
mod step_log;
mod watches;
mod webhook;
mod write_loops;

pub use lease::lease_name;
pub use reports::resources as report_resources;
pub use settings::{LeaseSettings, Settings, WebhookSettings};
pub use signal::stop_signal;
pub use start::run;
