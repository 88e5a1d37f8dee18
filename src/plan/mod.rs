//! The pure planner: rules, desired objects, live objects and the time in; findings and ordered steps out.
//!
//! Its law: executing a plan and planning again gives no steps.
//!
//! Each folder may import those before it: `model`, `server`, `rotation`, `deletion`, `update`, `deployers`,
//! `restart`, `reaction`. The loose files are the entry points.

mod change;
pub mod deletion;
mod deployers;
mod desired;
mod live;
pub mod model;
mod names;
mod postponed;
mod reaction;
mod render;
pub mod restart;
pub mod rotation;
mod rounds;
pub mod server;
mod sources;
mod unfollowed;
mod update;

pub use change::{Earlier, plan_change};
pub use deletion::{plan_collection, review_deletions};
pub use live::judge_live;
pub use model::{
    Action, Apply, ApplyMethod, Baseline, Conflicts, Context, Coverage, Delivery, Deployer, Grounds, Hold,
    IgnoredFields, Mode, Observation, Options, Plan, Propagation, Pruning, Reach, Recreate, Removal, RemovalOutcome,
    Step, TargetName, Touched, Unexamined, Unit, Variables, Waived, World, Write,
};
pub use reaction::{is_finished, plan_reactions};
pub use render::render;
pub use rounds::{check, plan};
pub use sources::plan_source;
pub use update::{claim_kind, expiry};
