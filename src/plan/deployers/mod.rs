//! What kubectl, Helm, Flux and Argo CD do with an object, where that is not what kmolt would do.

mod client_side;
mod fate;
mod handling;
mod removals;
mod renames;
mod update;

pub use removals::Removals;
pub use renames::pair_renames;
pub use update::plan_deployed;
