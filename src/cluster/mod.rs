//! The API server: discovery, reads, and carrying steps out. Nothing here knows why a step was chosen.
#![allow(clippy::disallowed_methods, reason = "this layer faces the network and the clock")]

mod api;
mod budget;
mod client;
mod clock;
mod connection;
pub mod converge;
mod discovery;
mod dry_run;
mod error;
mod evidence;
mod execute;
mod gather;
pub mod json_patch;
mod kubeconfig;
mod outcome;
mod owned;
mod permit;
mod planning;
mod reader;
pub mod readiness;
mod records;
mod recreate;
mod resource;
mod safeguards;
pub mod schemas;
mod seen;
mod survey;
pub mod watch;
mod writer;

pub use api::{Api, Patch, WarningListener};
pub use budget::Budget;
pub use clock::Clock;
pub use connection::{Connection, ServerVersion, crypto_provider};
pub use discovery::Discovery;
pub use dry_run::{DryRun, Verdict, plan_asking_server};
pub use error::{Cause, ClusterError};
pub use evidence::Audit;
pub use execute::Executor;
pub use outcome::Outcome;
pub use permit::Permit;
pub use planning::{Planned, plan_against_cluster};
pub use reader::Reader;
pub use resource::{Listing, Resource, decode};
pub use safeguards::{DesiredState, Safeguards};
pub use survey::survey;
