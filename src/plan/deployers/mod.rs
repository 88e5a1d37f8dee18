//! What kubectl, Helm, Flux and Argo CD do with an object, where that is not what kmolt would do.

mod client_side;
mod doubts;
mod fate;
mod handling;
mod removals;
mod renames;
mod resyncs;
mod update;

pub use removals::Removals;
pub use renames::pair_renames;
pub use resyncs::losses_at_next_sync;
pub use update::plan_deployed;
