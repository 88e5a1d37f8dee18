use std::fmt;

use crate::failure::Failure;
use crate::report::{self, Entry, Palette};

/// Rules that do not compile, or objects that cannot be read. It displays as the CLI would print it.
#[derive(Debug)]
pub struct Error(Failure);

impl Error {
    pub(super) fn new(failure: impl Into<Failure>) -> Error {
        Error(failure.into())
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let entries = self.0.diagnostics.iter().map(Entry::from).collect();
        let diagnostics = report::Report { entries, ..report::Report::default() };
        write!(f, "{}{}", report::text::render(&diagnostics, Palette::default()), self.0)
    }
}

impl std::error::Error for Error {}
