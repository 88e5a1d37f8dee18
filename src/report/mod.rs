//! Findings and plans as text, JSON, SARIF, JUnit, GitHub annotations and Markdown.

mod content;
mod entry;
#[cfg(feature = "cli")]
pub mod facts;
#[cfg(feature = "cli")]
mod format;
#[cfg(feature = "cli")]
mod github;
pub mod json;
#[cfg(feature = "cli")]
mod junit;
#[cfg(feature = "cli")]
mod markdown;
mod plan;
#[cfg(feature = "cli")]
mod sarif;
mod style;
pub mod text;
#[cfg(feature = "cli")]
mod waivers;

pub use content::{Report, StepResult};
pub use entry::Entry;
#[cfg(feature = "cli")]
pub use format::Format;
pub use plan::{plan_text, step_line};
#[cfg(feature = "cli")]
pub use sarif::file_uri;
pub use style::{Palette, printable};
