//! Everything that is tested without a cluster.
#![allow(clippy::unwrap_used, clippy::expect_used, clippy::panic, clippy::disallowed_methods, reason = "tests")]

mod authoring;
mod deletions;
mod deployers;
mod docs;
mod expressions;
mod imports;
mod inputs;
mod laws;
mod library;
mod limits;
mod lsp;
mod mistakes;
mod plans;
mod projects;
mod readability;
mod release;
mod rendering;
mod reuse;
#[cfg(feature = "shared-samples")]
mod samples;
mod statements;
#[path = "../support/mod.rs"]
mod support;
mod validation;
mod waivers;
