//! A small rule language for how Kubernetes objects may change.
//!
//! ```
//! let rules = kmolt::Rules::compile("rule owned for ConfigMap { require metadata.labels.owner }", "")?;
//! let report = rules.check("{apiVersion: v1, kind: ConfigMap, metadata: {name: settings}}")?;
//! assert!(report.fails());
//! # Ok::<(), kmolt::Error>(())
//! ```

mod cli;
mod cluster;
mod compile;
mod diagnostic;
mod eval;
mod failure;
mod files;
#[cfg(any(test, fuzzing))]
#[doc(hidden)]
pub mod fuzzing;
mod install;
mod ir;
mod library;
mod lsp;
mod manifest;
mod object;
mod plan;
mod report;
mod runtime;
mod schema;
#[cfg(test)]
mod simulation;
mod source;
mod suite;
mod syntax;
mod wording;

/// The binary's entry point. It is not part of the API.
#[doc(hidden)]
pub use cli::main;
pub use library::{Error, Report, Rules};
