//! A small rule language for how Kubernetes objects may change.
//!
//! ```
//! let rules = kmolt::Rules::compile("rule owned for ConfigMap { require metadata.labels.owner }", "")?;
//! let report = rules.check("{apiVersion: v1, kind: ConfigMap, metadata: {name: settings}}")?;
//! assert!(report.fails());
//! # Ok::<(), kmolt::Error>(())
//! ```
//!
//! With `default-features = false` the crate is only this library, with no client, runtime or command line.

// The core has parts that only the command line uses. The default build still finds what nothing uses.
#![cfg_attr(not(feature = "cli"), allow(dead_code, unused_imports))]

#[cfg(feature = "cli")]
mod cli;
#[cfg(feature = "cli")]
mod cluster;
mod compile;
mod diagnostic;
mod eval;
mod failure;
#[cfg(all(feature = "cli", any(test, fuzzing)))]
#[doc(hidden)]
pub mod fuzzing;
#[cfg(feature = "cli")]
mod install;
mod ir;
mod library;
#[cfg(feature = "cli")]
mod lsp;
mod manifest;
#[cfg(feature = "cli")]
mod needs;
mod object;
mod parallel;
mod plan;
mod project;
mod report;
#[cfg(feature = "cli")]
mod runtime;
mod schema;
#[cfg(feature = "cli")]
#[cfg(test)]
mod simulation;
mod source;
#[cfg(feature = "cli")]
mod suggest;
#[cfg(feature = "cli")]
mod suite;
mod syntax;
#[cfg(feature = "cli")]
mod target;
mod validation;
mod wording;

/// The binary's entry point. It is not part of the API.
#[cfg(feature = "cli")]
#[doc(hidden)]
pub use cli::main;
pub use library::{Action, Error, Finding, Object, Report, Rules, Severity, Step};
