//! The string type of keys, names and values.

/// Up to 24 bytes are stored inline, so most keys and names need no allocation.
pub type Text = compact_str::CompactString;
