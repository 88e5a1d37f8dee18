//! Why something was not rendered.

use crate::failure::Failure;
use crate::manifest::ReadError;

#[derive(Clone, Debug)]
pub enum Problem {
    /// It cannot be rendered here, through no fault of the repository.
    Unexamined(Gap),
    /// The repository has a mistake.
    Broken(Failure),
    /// Nothing else will work either, as when a tool is missing.
    Fatal(Failure),
}

/// Something that a unit needs and kmolt does not have.
#[derive(Clone, Debug, PartialEq)]
pub struct Gap {
    pub reason: String,
    pub detail: Option<String>,
}

impl Gap {
    pub fn new(reason: impl Into<String>, detail: impl Into<String>) -> Gap {
        Gap { reason: reason.into(), detail: Some(detail.into()).filter(|detail| !detail.is_empty()) }
    }
}

impl Problem {
    pub fn unexamined(reason: impl Into<String>, detail: impl Into<String>) -> Problem {
        Problem::Unexamined(Gap::new(reason, detail))
    }

    pub fn broken(message: impl Into<String>) -> Problem {
        Problem::Broken(Failure::new(message))
    }

    /// The same, with what has led to a mistake.
    pub fn during(self, context: &str) -> Problem {
        match self {
            Problem::Broken(failure) => {
                Problem::Broken(Failure { message: format!("{context}: {}", failure.message), ..failure })
            }
            other => other,
        }
    }

    /// The same, but a mistake may only be for want of something that is not known.
    pub fn excused(self, reason: &str) -> Problem {
        match self {
            Problem::Broken(failure) => Problem::unexamined(reason, failure.message),
            other => other,
        }
    }
}

impl From<ReadError> for Problem {
    fn from(error: ReadError) -> Problem {
        Problem::Broken(error.into())
    }
}
