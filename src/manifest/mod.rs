//! Manifests in and out: YAML streams, JSON and `List`s, read as kubectl reads them.

mod decode;
mod document;
mod error;
mod objects;
mod positions;
mod scalar;
mod tree;
mod write;

pub use decode::decode;
pub use document::read_documents;
pub use error::ReadError;
pub use objects::{Manifests, Omission, duplicate_error, placed, read, repeated};
pub use write::{to_stream, to_yaml};
