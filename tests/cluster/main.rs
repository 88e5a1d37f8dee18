//! Everything that is tested against a real API server or a real kubectl.
#![allow(clippy::unwrap_used, clippy::expect_used, clippy::panic, clippy::disallowed_methods, reason = "tests")]

mod admission;
mod bundles;
mod changes;
mod controller;
mod deployers;
mod edits;
mod evaluator;
mod expansion;
mod faults;
mod functions;
mod gate;
mod install;
mod lab;
mod objects;
mod reactions;
mod recreation;
mod release;
mod restarts;
mod resumption;
#[cfg(feature = "shared-samples")]
mod samples;
mod scenarios;
mod soak;
mod subresources;
#[path = "../support/mod.rs"]
mod support;
mod takeover;
mod updates;
mod waits;
mod yaml;
