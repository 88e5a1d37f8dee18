//! Revisions: what they are called, which objects count as one, and which one a content is stored as.

mod choice;
mod naming;
mod revisions;
mod source;

pub use choice::{Choice, choose};
pub use naming::{revision_hash, revision_name, rotated_paths};
pub use revisions::{collecting_rule, members, rotating_rule, selects_live};
pub use source::{content_of_source, revision_of_source};
