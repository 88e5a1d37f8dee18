//! Changing one object: its checks, what the server would refuse, and the step that it needs.

mod claim_templates;
mod decision;
mod expansion;
pub mod expiry;
mod inheritance;
mod judgement;
mod kept;
mod misfits;
mod recreation;
mod refusal;
mod released_fingerprint;
mod repoint;
mod resumption;
mod target;
mod trigger;
mod validity;
mod written_path;

pub use decision::{check_target, plan_target};
pub use expansion::claim_kind;
pub use repoint::{Repoints, who_refuses};
pub use target::Target;
pub use trigger::RecreationTrigger;
pub use validity::SAME_AS_EARLIER;
