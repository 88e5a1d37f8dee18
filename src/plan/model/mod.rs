//! What the planner works on and what it makes: its context, the live objects with their references, steps and plans.

mod context;
mod delivery;
mod directory;
pub mod evidence;
mod family;
pub mod mention;
pub mod mentions;
mod order;
mod plan;
pub mod record;
pub mod references;
mod review;
mod step;
mod world;

pub use context::{Baseline, Conflicts, Context, Mode, Observation, Options, Pruning, Reach, Variables};
pub use delivery::{ApplyMethod, Coverage, Delivery, Deployer, IgnoredFields, Unit};
pub use directory::Directory;
pub use family::{family_claims, family_key};
pub use order::{Phase, phase_of};
pub use plan::{Hold, Plan, Waived};
pub use review::{Removal, RemovalOutcome, TargetName, Unexamined};
pub use step::{Action, Apply, ExpectedContent, Grounds, Propagation, Recreate, Step, Write};
pub use world::{Touched, World};
