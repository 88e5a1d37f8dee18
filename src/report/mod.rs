//! Findings and plans as text, JSON, SARIF, JUnit, GitHub annotations, GitLab's code quality and Markdown.

mod change;
mod content;
mod crd;
mod detail;
mod entry;
#[cfg(feature = "cli")]
pub mod facts;
mod folding;
#[cfg(feature = "cli")]
mod format;
#[cfg(feature = "cli")]
mod github;
#[cfg(feature = "cli")]
mod gitlab;
pub mod json;
#[cfg(feature = "cli")]
mod junit;
#[cfg(feature = "cli")]
mod markdown;
mod plan;
#[cfg(feature = "cli")]
mod sarif;
mod steps;
mod style;
pub mod text;
#[cfg(feature = "cli")]
mod waivers;

pub use content::{Report, StepResult};
pub use detail::Detail;
pub use entry::Entry;
#[cfg(feature = "cli")]
pub use format::Format;
pub use plan::plans_text;
#[cfg(feature = "cli")]
pub use sarif::file_uri;
pub use steps::step_line;
pub use style::{Palette, printable};
