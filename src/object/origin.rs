//! Where in a file an object, and each of its fields, was written.

use std::fmt::Debug;
use std::sync::Arc;

use super::{Path, Segment};

/// A line and a column, both counted from 1.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Position {
    pub line: usize,
    pub column: usize,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Place {
    pub file: Arc<str>,
    pub position: Position,
}

impl std::fmt::Display for Place {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "{}:{}", self.file, self.position.line)
    }
}

/// A parsed document that can find its fields again. Few are ever asked, so positions are not kept up front.
pub trait Locate: Debug + Send + Sync {
    /// The place of `path`, or of its deepest ancestor that was written.
    fn locate(&self, path: &Path) -> Place;

    /// The file of a chart that Helm's `# Source:` comment names, if Helm has printed the document.
    fn helm_source(&self) -> Option<&str>;

    /// The text that parses as this document and no other, if there is one.
    fn text(&self) -> Option<&str> {
        None
    }
}

#[derive(Clone, Debug)]
pub struct Origin {
    pub document: Arc<dyn Locate>,
    /// Where the object is inside the document, as in a `List`.
    pub within: Path,
}

impl Origin {
    pub fn locate(&self, path: &Path) -> Place {
        self.document.locate(&self.within.join(&path.0))
    }

    pub fn below(&self, segments: &[Segment]) -> Origin {
        Origin { document: self.document.clone(), within: self.within.join(segments) }
    }
}

/// Finding a line parses a file, so that waits until someone asks.
#[derive(Clone, Debug)]
pub enum LazyPlace {
    Known(Place),
    /// Where this object starts.
    Of(Origin),
}

impl LazyPlace {
    pub fn place(&self) -> Place {
        match self {
            LazyPlace::Known(place) => place.clone(),
            LazyPlace::Of(origin) => origin.locate(&Path::default()),
        }
    }
}
