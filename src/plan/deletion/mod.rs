//! Whether an object is deleted. Collection and pruning propose deletions, and `gate` judges those and all others.

mod collection;
mod contents;
mod data;
mod desired_family;
pub mod gate;
pub mod keep_marks;
mod obstacle;
pub mod provenance;
mod prune;
mod undeletable;
mod users;
pub mod waits;

pub use collection::{clear_stale_waits, plan_collection};
pub use contents::{INSTALL_NAMESPACE, INSTALL_OWNER, is_written_by_evaluator};
pub use data::{guarded_kinds, obstacle_to_replacing};
pub use desired_family::{DesiredFamily, Families};
pub use obstacle::{HeldBy, Obstacle};
pub use prune::plan_pruning;
pub use undeletable::{review as review_deletion, review_deletions};
pub use users::{owned_keys, users_of};
