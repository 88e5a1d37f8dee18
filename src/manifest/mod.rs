//! Manifests in and out: YAML streams, JSON and `List`s, read as kubectl reads them.

mod decode;
mod document;
mod error;
mod fast;
mod objects;
mod positions;
mod scalar;
mod tree;
mod write;

pub use decode::decode;
pub use document::{KnownDocuments, read_documents};
pub use error::ReadError;
pub use objects::{Manifests, Omission, duplicate_error, placed, read, read_with, repeated};
pub use write::{to_stream, to_yaml};

/// Panics if the quick reader reads `text` and the full one gives anything else.
#[cfg(any(test, all(feature = "cli", fuzzing)))]
pub fn assert_readers_agree(text: &str) {
    let Some(quick) = fast::parse(text) else { return };
    let full = tree::parse(text).ok().map(|(documents, _)| documents);
    // `==` would take an integer for the equal double.
    assert_eq!(format!("{:?}", Some([quick])), format!("{full:?}"), "in {text:?}");
}
