//! The error for a file that cannot be read.

use std::sync::Arc;

use crate::object::origin::{Place, Position};

/// Why a file cannot be read. It never quotes the file, which may hold a Secret.
#[derive(Clone, Debug, thiserror::Error)]
#[error("{place}:{}: {cause}", place.position.column)]
pub struct ReadError {
    pub place: Place,
    pub cause: String,
    pub help: Option<String>,
}

impl ReadError {
    pub fn new(place: Place, cause: impl Into<String>) -> ReadError {
        ReadError { place, cause: cause.into(), help: None }
    }

    pub(super) fn at_line(file: &Arc<str>, line: usize, cause: impl Into<String>) -> ReadError {
        ReadError::new(Place { file: file.clone(), position: Position { line, column: 1 } }, cause)
    }

    pub fn help(self, help: impl Into<String>) -> ReadError {
        ReadError { help: Some(help.into()), ..self }
    }
}
