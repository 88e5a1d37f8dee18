//! A quick reader for the YAML that most manifests are written in. It has no events, positions or errors.
//!
//! It reads block maps and lists, literal block scalars, plain scalars, and quoted scalars and flow collections that fit
//! on a line. At anything else, valid or not, it gives up, and `tree` reads the document. Whatever it does read has the
//! value that `tree` gives: the tests beside it and the `manifests` fuzzer compare the two.

mod block;
mod inline;
mod lines;
#[cfg(test)]
mod tests;

use crate::object::Value;

/// Far enough below the limit of `tree` that only it has to enforce one.
const MAX_DEPTH: usize = 50;

/// The one document of `text`, or `None` if it is not in the subset.
pub fn parse(text: &str) -> Option<Value> {
    if has_only_ordinary_characters(text) { block::document(text) } else { None }
}

/// Tabs, carriage returns, control characters and the like each have rules of their own in YAML.
fn has_only_ordinary_characters(text: &str) -> bool {
    // With no early exit this is compiled to vector instructions.
    let is_ascii = text.bytes().fold(true, |all, byte| all & matches!(byte, b' '..=b'~' | b'\n'));
    let is_special =
        |c: char| c.is_control() || matches!(c, '\u{2028}' | '\u{2029}' | '\u{feff}' | '\u{fffe}' | '\u{ffff}');
    is_ascii || text.chars().all(|c| c == '\n' || !is_special(c))
}
