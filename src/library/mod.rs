//! The public API. What is public is promised, so this is all of it.

mod error;
mod object;
mod report;
mod rules;

pub use error::Error;
pub use object::Object;
pub use report::{Finding, Report, Step};
pub use rules::Rules;

pub use crate::diagnostic::Severity;
pub use crate::plan::Action;
