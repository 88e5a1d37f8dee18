//! What the API server does with an apply: who owns which field, how values merge, and so what counts as a change.

mod fields;
mod merge;
mod ownership;
mod predict;

pub use fields::Fields;
pub use ownership::{MANAGER, MARK_MANAGER, Owner, Ownership, managed_fields, owners_of, rule_manager};
pub use predict::{Prediction, body_of, predict, predict_with};
