//! The string type of keys, names and values.

use std::cmp::Ordering;

/// Up to 24 bytes are stored inline, so most keys and names need no allocation.
pub type Text = compact_str::CompactString;

/// `a == b`. Most keys differ in their first byte, which saves the call to `memcmp`.
#[inline]
pub fn is_same(a: &str, b: &str) -> bool {
    a.len() == b.len() && a.as_bytes().first() == b.as_bytes().first() && (a.is_empty() || a == b)
}

/// `a.cmp(b)`, with the same shortcut.
#[inline]
pub fn compare(a: &str, b: &str) -> Ordering {
    match a.as_bytes().first().cmp(&b.as_bytes().first()) {
        Ordering::Equal if !a.is_empty() => a.cmp(b),
        order => order,
    }
}
