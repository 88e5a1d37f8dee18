//! Rule text, and places in it.

use std::ops::Range;
use std::sync::Arc;

use crate::object::origin::{Place, Position};

/// The text of a rule file.
#[derive(Debug, PartialEq, Eq)]
pub struct Source {
    pub name: Arc<str>,
    pub text: String,
}

impl Source {
    pub fn new(name: &str, text: impl Into<String>) -> Arc<Source> {
        Arc::new(Source { name: name.into(), text: text.into() })
    }

    pub fn line_start(&self, offset: usize) -> usize {
        self.text[..offset].rfind('\n').map_or(0, |newline| newline + 1)
    }

    /// The offset just past the line that holds `offset`, newline included.
    pub fn line_end(&self, offset: usize) -> usize {
        self.text[offset..].find('\n').map_or(self.text.len(), |newline| offset + newline + 1)
    }

    /// The comment lines directly above `offset`, nearest first, without their `#`.
    pub fn comments_above(&self, offset: usize) -> impl Iterator<Item = &str> {
        self.text[..self.line_start(offset)]
            .lines()
            .rev()
            .map_while(|line| line.trim().strip_prefix('#').map(str::trim))
    }
}

/// Byte offsets into a source.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Span {
    pub start: usize,
    pub end: usize,
}

impl Span {
    pub fn new(start: usize, end: usize) -> Span {
        Span { start, end }
    }

    pub fn to(self, last: Span) -> Span {
        Span::new(self.start, last.end)
    }

    pub fn range(self) -> Range<usize> {
        self.start..self.end
    }
}

/// A stretch of one source.
#[derive(Clone)]
pub struct Site {
    pub source: Arc<Source>,
    pub span: Span,
}

impl Site {
    pub fn new(source: &Arc<Source>, span: Span) -> Site {
        Site { source: source.clone(), span }
    }

    pub fn text(&self) -> &str {
        &self.source.text[self.span.range()]
    }

    pub fn place(&self) -> Place {
        let before = &self.source.text[..self.span.start];
        let column = before[self.source.line_start(self.span.start)..].chars().count() + 1;
        Place { file: self.source.name.clone(), position: Position { line: before.matches('\n').count() + 1, column } }
    }

    /// What tells this site from every other.
    pub fn id(&self) -> (Arc<str>, Span) {
        (self.source.name.clone(), self.span)
    }
}

impl std::fmt::Debug for Site {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "{}", self.place())
    }
}
