//! What the API server does with an apply: who owns which field, how values merge, and so what counts as a change.

mod emptied;
mod fields;
mod merge;
mod owner;
mod ownership;
mod predict;
mod secrecy;
mod takeover;

pub use emptied::{Emptied, without_emptied_fields};
pub use fields::Fields;
pub use owner::{CLAIM_MANAGER, MANAGER, MARK_MANAGER, Owner, managed_fields, owners_of, rule_manager};
pub use ownership::Ownership;
pub use predict::{Prediction, REPLICAS, body_of, predict, predict_unchanged, predict_with};
pub use secrecy::secrecy_of;
pub use takeover::{data_keys, has_restored};
