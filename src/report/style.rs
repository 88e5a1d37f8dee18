//! Colour, and keeping users' text from acting on a terminal or a CI log.

use std::borrow::Cow;
use std::fmt::Display;

#[derive(Clone, Copy, Debug, Default)]
pub struct Palette {
    pub coloured: bool,
}

#[derive(Clone, Copy)]
pub enum Ink {
    Bold = 1,
    Dim = 2,
    Red = 31,
    Green = 32,
    Yellow = 33,
    Magenta = 35,
    Cyan = 36,
}

impl Palette {
    pub fn paint(self, ink: Ink, text: impl Display) -> String {
        if self.coloured { format!("\x1b[{}m{text}\x1b[0m", ink as u8) } else { text.to_string() }
    }
}

/// `text` on one line, with control characters and CI runners' `##[` commands spelled out.
pub fn printable(text: &str) -> Cow<'_, str> {
    let is_active = |c: char| {
        c.is_control() || matches!(c, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}' | '\u{2028}' | '\u{2029}')
    };
    if !text.contains(is_active) && !text.contains("##") {
        return text.into();
    }
    let escaped: String =
        text.chars().map(|c| if is_active(c) { c.escape_default().to_string() } else { c.into() }).collect();
    escaped.replace("##[", "##\\[").replace("##vso[", "##vso\\[").into()
}
