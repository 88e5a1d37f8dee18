//! The evaluator's loop. It alone touches the cache, so planning needs no locks.

mod intake;
mod main_loop;
mod observation;
mod state;
mod work;

pub use state::Engine;
