//! Bytes to text: UTF-8 or UTF-16, with or without a byte order mark.

use std::sync::Arc;

use super::ReadError;

pub fn decode(file: &Arc<str>, mut bytes: Vec<u8>) -> Result<String, ReadError> {
    let invalid = |lines_before: usize| {
        ReadError::at_line(file, lines_before + 1, "the text is neither UTF-8 nor UTF-16")
            .help("save the file as UTF-8")
    };
    let unit: fn([u8; 2]) -> u16 = match bytes.as_slice() {
        [0xff, 0xfe, ..] | [1..=0x7f, 0, ..] => u16::from_le_bytes,
        [0xfe, 0xff, ..] | [0, 1..=0x7f, ..] => u16::from_be_bytes,
        _ => {
            if bytes.starts_with("\u{feff}".as_bytes()) {
                bytes.drain(..3);
            }
            return String::from_utf8(bytes).map_err(|error| {
                invalid(error.as_bytes()[..error.utf8_error().valid_up_to()].iter().filter(|b| **b == b'\n').count())
            });
        }
    };
    let (units, odd_byte) = bytes.as_chunks::<2>();
    let mut text = String::with_capacity(units.len());
    for character in char::decode_utf16(units.iter().map(|pair| unit(*pair))) {
        match character {
            Ok('\u{feff}') if text.is_empty() => {}
            Ok(character) if character != '\0' => text.push(character),
            _ => return Err(invalid(text.matches('\n').count())),
        }
    }
    if odd_byte.is_empty() { Ok(text) } else { Err(invalid(text.matches('\n').count())) }
}
