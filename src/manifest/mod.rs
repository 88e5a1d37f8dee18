//! Manifests in and out: YAML streams, JSON and `List`s, read as kubectl reads them.

mod decode;
mod document;
mod objects;
mod scalar;
mod tree;
mod write;

use std::sync::Arc;

pub use decode::decode;
pub use document::read_documents;
pub use objects::{Manifests, placed, read};
pub use write::{to_stream, to_yaml};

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

    fn at_line(file: &Arc<str>, line: usize, cause: impl Into<String>) -> ReadError {
        ReadError::new(Place { file: file.clone(), position: Position { line, column: 1 } }, cause)
    }

    pub fn help(self, help: impl Into<String>) -> ReadError {
        ReadError { help: Some(help.into()), ..self }
    }
}
