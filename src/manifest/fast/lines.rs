//! A cursor over the lines of a document.

#[derive(Clone, Copy)]
pub struct Line<'t> {
    pub indent: usize,
    /// Without the spaces at either end. It is neither empty nor a comment.
    pub text: &'t str,
    /// The blank lines and comments between it and the line before.
    pub gap: &'t str,
}

pub struct Lines<'t> {
    /// `None` at the end of the text.
    pub current: Option<Line<'t>>,
    /// All that follows the current line.
    pub rest: &'t str,
}

impl<'t> Lines<'t> {
    pub fn new(text: &'t str) -> Lines<'t> {
        let mut lines = Lines { current: None, rest: text };
        lines.advance();
        lines
    }

    pub fn advance(&mut self) {
        let start = self.rest;
        while !self.rest.is_empty() {
            let gap = &start[..start.len() - self.rest.len()];
            let indent = leading_spaces(self.rest);
            let (text, rest) = split_line(&self.rest[indent..]);
            self.rest = rest;
            if !text.is_empty() && !text.starts_with('#') {
                self.current = Some(Line { indent, text: text.trim_ascii_end(), gap });
                return;
            }
        }
        self.current = None;
    }

    /// The current line, if it is indented by at least `indent`.
    pub fn indented_by(&self, indent: usize) -> Option<Line<'t>> {
        self.current.filter(|line| line.indent >= indent)
    }
}

pub fn leading_spaces(text: &str) -> usize {
    text.bytes().take_while(|byte| *byte == b' ').count()
}

/// The first line without its line break, and the lines after it.
pub fn split_line(text: &str) -> (&str, &str) {
    match memchr::memchr(b'\n', text.as_bytes()) {
        Some(end) => (&text[..end], &text[end + 1..]),
        None => (text, ""),
    }
}
