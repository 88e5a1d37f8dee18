//! Everything that is tested against a real API server, or with the real kubectl, kustomize or Helm.
#![allow(clippy::unwrap_used, clippy::expect_used, clippy::panic, clippy::disallowed_methods, reason = "tests")]

mod admission;
mod bundles;
mod changes;
mod connections;
mod controller;
mod custom_resources;
mod deployers;
mod dry_run;
mod edits;
mod evaluator;
mod expansion;
mod faults;
mod functions;
mod gate;
mod gitops;
mod helm;
#[cfg(target_os = "linux")]
mod image;
mod install;
mod lab;
mod leftovers;
mod objects;
mod outages;
mod projects;
mod reactions;
mod recreation;
mod refusals;
mod release;
mod restarts;
mod resumption;
#[cfg(feature = "shared-samples")]
mod samples;
mod scenarios;
mod slips;
mod soak;
mod subresources;
#[path = "../support/mod.rs"]
mod support;
mod takeover;
mod updates;
mod versions;
mod waits;
mod yaml;
