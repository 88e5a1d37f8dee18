//! Changing one object: its checks, what the server would refuse, and the step that it needs.

mod decision;
pub mod expiry;
mod inheritance;
mod judgement;
mod kept;
mod recreation;
mod refusal;
mod released_fingerprint;
mod repoint;
mod resumption;
mod target;
mod trigger;
mod validity;

pub use decision::{check_target, plan_target};
pub use repoint::Repoints;
pub use target::Target;
