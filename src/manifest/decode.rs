//! Bytes to text: UTF-8 or UTF-16, with or without a byte order mark.

use std::borrow::Cow;
use std::sync::Arc;

use encoding_rs::{UTF_8, UTF_16BE, UTF_16LE};

use super::ReadError;

pub fn decode(file: &Arc<str>, bytes: &[u8]) -> Result<String, ReadError> {
    // Without a byte order mark, the YAML specification goes by the zero byte of the first character.
    let unmarked = match bytes {
        [1..=0x7f, 0, ..] => UTF_16LE,
        [0, 1..=0x7f, ..] => UTF_16BE,
        _ => UTF_8,
    };
    let (text, _, is_malformed) = unmarked.decode(bytes);
    if is_malformed {
        let line = text.lines().position(|line| line.contains(char::REPLACEMENT_CHARACTER)).unwrap_or(0) + 1;
        return Err(
            ReadError::at_line(file, line, "the text is neither UTF-8 nor UTF-16").help("save the file as UTF-8")
        );
    }
    Ok(Cow::into_owned(text))
}
