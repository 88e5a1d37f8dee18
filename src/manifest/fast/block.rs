//! What indentation decides: maps, lists, and scalars of several lines.

use super::lines::{Line, Lines, leading_spaces, split_line};
use super::{MAX_DEPTH, inline};
use crate::object::{Map, Text, Value};

/// Room for the open collections of a usual manifest.
const BUFFERED_VALUES: usize = 32;

pub fn document(text: &str) -> Option<Value> {
    let mut lines = Lines::new(text);
    let first = lines.current?;
    if first.indent == 0 && first.text.strip_prefix("---").is_some_and(inline::is_end_of_line) {
        lines.advance();
    }
    let mut reader =
        Reader { lines, items: Vec::with_capacity(BUFFERED_VALUES), entries: Vec::with_capacity(BUFFERED_VALUES) };
    // A document that is one scalar has other rules of indentation.
    let first = reader.lines.current?;
    if !is_item(first.text) && inline::split_key(first.text).is_none() {
        return None;
    }
    let value = reader.node(0, 0)?;
    if reader.lines.current.is_none() { Some(value) } else { None }
}

/// Each method starts at the current line, and leaves the cursor at the first line that is not its own.
struct Reader<'t> {
    lines: Lines<'t>,
    /// The children of all open lists, in one buffer, so that each list is allocated once.
    items: Vec<Value>,
    /// The same for open maps.
    entries: Vec<(Text, Value)>,
}

impl<'t> Reader<'t> {
    /// The value whose lines are indented by at least `indent`. It is null if there are none.
    fn node(&mut self, indent: usize, depth: usize) -> Option<Value> {
        let Some(line) = self.lines.indented_by(indent) else { return Some(Value::Null) };
        if depth > MAX_DEPTH {
            return None;
        }
        if is_item(line.text) {
            return self.list(line.indent, depth);
        }
        match inline::split_key(line.text) {
            Some(first) => self.map(first, line.indent, depth),
            None => self.scalar_or_flow(line.text, indent),
        }
    }

    /// `first` is the key on the current line, and what follows it.
    fn map(&mut self, first: (Text, &'t str), indent: usize, depth: usize) -> Option<Value> {
        let start = self.entries.len();
        let (mut key, mut rest) = first;
        loop {
            let value = self.value_of_key(rest, indent, depth)?;
            self.entries.push((key, value));
            match self.lines.indented_by(indent) {
                None => return Some(Map::drain_from(&mut self.entries, start).into()),
                Some(line) if line.indent == indent => (key, rest) = inline::split_key(line.text)?,
                Some(_) => return None,
            }
        }
    }

    fn value_of_key(&mut self, rest: &'t str, indent: usize, depth: usize) -> Option<Value> {
        if !inline::is_end_of_line(rest) {
            return self.scalar_or_flow(rest.trim_ascii_start(), indent + 1);
        }
        self.lines.advance();
        match self.lines.current {
            // A list need not be indented below its key.
            Some(line) if line.indent == indent && is_item(line.text) => self.list(indent, depth + 1),
            _ => self.node(indent + 1, depth + 1),
        }
    }

    fn list(&mut self, indent: usize, depth: usize) -> Option<Value> {
        let start = self.items.len();
        while let Some(line) = self.lines.current
            && line.indent == indent
            && is_item(line.text)
        {
            let rest = &line.text[1..];
            if inline::is_end_of_line(rest) {
                self.lines.advance();
            } else {
                // What follows the dash is read as a line of its own, indented as far as it stands.
                let spaces = leading_spaces(rest);
                self.lines.current = Some(Line { indent: indent + 1 + spaces, text: &rest[spaces..], ..line });
            }
            let item = self.node(indent + 1, depth + 1)?;
            self.items.push(item);
        }
        Some(self.items.drain(start..).collect())
    }

    /// `text` is the end of the current line. Further lines of the value are indented by at least `indent`.
    fn scalar_or_flow(&mut self, text: &str, indent: usize) -> Option<Value> {
        match text {
            "|" => Some(self.literal(indent)?.into()),
            "|-" => Some(self.literal(indent)?.strip_suffix('\n')?.into()),
            _ if text.starts_with(['"', '\'', '[', '{']) => {
                self.lines.advance();
                inline::quoted_or_flow(text)
            }
            _ => self.plain(text, indent),
        }
    }

    fn plain(&mut self, text: &str, indent: usize) -> Option<Value> {
        let first = inline::plain_text(text)?;
        self.lines.advance();
        if self.lines.indented_by(indent).is_none() {
            return inline::plain_value(first);
        }
        let mut joined = first.to_owned();
        let mut has_comment = first != text;
        while let Some(line) = self.lines.indented_by(indent) {
            if has_comment || line.gap.contains('#') {
                return None;
            }
            match line.gap.matches('\n').count() {
                0 => joined.push(' '),
                blank_lines => joined.extend(std::iter::repeat_n('\n', blank_lines)),
            }
            let part = inline::plain_text(line.text)?;
            has_comment = part != line.text;
            joined.push_str(part);
            self.lines.advance();
        }
        inline::plain_value(&joined)
    }

    /// The lines after a `|`, with one line break at their end.
    fn literal(&mut self, least_indent: usize) -> Option<String> {
        let mut rest = self.lines.rest;
        let indent = leading_spaces(rest);
        let starts_blank = split_line(rest).0.len() == indent;
        if indent < least_indent || starts_blank {
            return None;
        }
        let mut text = String::new();
        while !rest.is_empty() {
            let (line, after) = split_line(rest);
            let spaces = leading_spaces(line);
            if spaces < indent && spaces < line.len() {
                break;
            }
            let lacks_line_break = line.len() == rest.len();
            if lacks_line_break {
                return None;
            }
            text.push_str(&line[spaces.min(indent)..]);
            text.push('\n');
            rest = after;
        }
        text.truncate(text.trim_end_matches('\n').len() + 1);
        self.lines = Lines::new(rest);
        Some(text)
    }
}

fn is_item(line: &str) -> bool {
    matches!(line.as_bytes(), [b'-'] | [b'-', b' ', ..])
}
