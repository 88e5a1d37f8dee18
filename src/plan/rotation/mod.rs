//! Revisions: what they are called, which objects count as one, and which one a content is stored as.

mod added_keys;
mod choice;
mod naming;
mod revisions;
mod rollout;
mod source;
mod unknown_content;
pub mod upgrade;

pub use added_keys::added_keys;
pub use choice::{Choice, choose};
pub use naming::{revision_hash, rotated_paths};
pub use revisions::{collecting_rule, members, rotating_rule, selects_live};
pub use rollout::is_awaited;
pub use source::{content_of_source, follows_source, revision_of_source, tracking_label};
pub use unknown_content::{refuse_unknown_content, warn_of_variables};
