//! What the planner works on and what it makes: its context, the live objects with their references, steps and plans.

mod context;
mod directory;
mod family;
mod order;
mod plan;
pub mod references;
mod step;
mod world;

pub use context::{Conflicts, Context, Mode, Options, Pruning, Reach};
pub use directory::Directory;
pub use family::{family_claims, family_key};
pub use order::{Phase, phase_of};
pub use plan::{Hold, Plan};
pub use step::{Action, Apply, Recreate, Step, Write, without_values};
pub use world::{Touched, World};
