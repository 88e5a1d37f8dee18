//! `set`, `condition` and `when` over one live object.

mod delete;
mod intent;
mod react;
mod run;
mod sets;
mod status;
mod timers;
mod writer;

pub use react::plan_reactions;
pub use run::is_finished;
