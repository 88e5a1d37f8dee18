//! Reads what the deletion gate asks about. A read that fails is no error: it becomes a gap, which holds the object.

mod audit;
mod lists;
mod owners;
mod reading;

pub use audit::Audit;
pub use reading::Referrers;
