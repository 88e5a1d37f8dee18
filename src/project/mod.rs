//! Rules, schemas and manifests, put together in one way for every command, the evaluator, the editor and the library.

#[cfg(feature = "cli")]
pub mod config;
#[cfg(feature = "cli")]
pub mod disk;
mod draft;
#[cfg(feature = "cli")]
pub mod file;
#[cfg(feature = "cli")]
pub mod git;
#[cfg(feature = "cli")]
mod manifests;
#[cfg(feature = "cli")]
pub mod params;
#[cfg(feature = "cli")]
mod rule_files;
#[cfg(feature = "cli")]
mod schema_files;
mod schemas;
#[cfg(feature = "cli")]
pub mod settings;
#[cfg(feature = "cli")]
pub mod targets;

pub use draft::{Draft, Project};
#[cfg(feature = "cli")]
pub use manifests::{read_files, read_manifests, read_manifests_from};
#[cfg(feature = "cli")]
pub use rule_files::{RuleFiles, is_inline_rules, read_draft};
#[cfg(feature = "cli")]
pub use schema_files::read_schemas;
pub use schemas::Schemas;
