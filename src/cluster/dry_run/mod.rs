//! Asks the server about each write of a plan, before the first is made.
//!
//! A dry run sees the cluster as it is, without the plan's other steps. So a step that needs one of those is left
//! untried, and so is one whose refusal they may cure: stopping for it would stop every later run too.

mod dependence;
mod node_ports;
mod overrule;
mod quota;
mod trial;

pub use overrule::plan_asking_server;
pub use trial::{DryRun, Verdict};
