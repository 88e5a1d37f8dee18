//! The protocol counts UTF-16 units and names files by URI; kmolt counts bytes and uses paths.

use std::path::PathBuf;

use lsp_types::{Position, Range};
use percent_encoding::percent_decode_str;

use crate::source::Span;

pub fn offset(text: &str, position: Position) -> usize {
    let start: usize = text.split_inclusive('\n').take(position.line as usize).map(str::len).sum();
    let line = text[start..].lines().next().unwrap_or_default();
    let mut units = 0;
    for (offset, character) in line.char_indices() {
        units += character.len_utf16();
        if units > position.character as usize {
            return start + offset;
        }
    }
    start + line.len()
}

pub fn range(text: &str, span: Span) -> Range {
    let position = |offset: usize| {
        let before = &text[..offset];
        Position::new(
            before.matches('\n').count() as u32,
            before.rsplit('\n').next().unwrap_or_default().encode_utf16().count() as u32,
        )
    };
    Range::new(position(span.start), position(span.end))
}

pub fn path_of(uri: &str) -> PathBuf {
    let decoded = percent_decode_str(uri.strip_prefix("file://").unwrap_or(uri)).decode_utf8_lossy();
    // A Windows path comes as `/C:/…`.
    match decoded.strip_prefix('/') {
        Some(path) if cfg!(windows) && path.contains(':') => path.into(),
        _ => decoded.as_ref().into(),
    }
}
