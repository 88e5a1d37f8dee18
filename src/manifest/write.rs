//! YAML that every reader, YAML 1.1 or 1.2, reads back as the same value.

use std::fmt::Write;

use super::scalar;
use crate::object::{Map, Value};
use crate::parallel;

/// YAML's limit for a key on the same line as its colon is 1024 characters.
const LONGEST_SIMPLE_KEY: usize = 1000;

const DOCUMENTS_PER_BATCH: usize = 16;
const SEPARATOR: &str = "---\n";

pub fn to_yaml(value: &Value) -> String {
    let mut yaml = String::new();
    write_node(value, 0, &mut yaml);
    yaml
}

pub fn to_stream<'v>(values: impl IntoIterator<Item = &'v Value>) -> String {
    let values: Vec<&Value> = values.into_iter().collect();
    let batches: Vec<&[&Value]> = values.chunks(DOCUMENTS_PER_BATCH).collect();
    parallel::map(&batches, |batch| documents(batch)).join(SEPARATOR)
}

fn documents(values: &[&Value]) -> String {
    let mut yaml = String::new();
    for value in values {
        if !yaml.is_empty() {
            yaml.push_str(SEPARATOR);
        }
        write_node(value, 0, &mut yaml);
    }
    yaml
}

fn indent(width: usize, yaml: &mut String) {
    const SPACES: &str = "                ";
    for _ in 0..width / SPACES.len() {
        yaml.push_str(SPACES);
    }
    yaml.push_str(&SPACES[..width % SPACES.len()]);
}

/// Writes from the cursor, which is at column `column`, to the end of a line.
fn write_node(value: &Value, column: usize, yaml: &mut String) {
    match value {
        Value::Map(map) if !map.is_empty() => write_map(map, column, yaml),
        Value::List(items) if !items.is_empty() => write_list(items, column, yaml),
        Value::String(text) if column > 0 && fits_block(text) => write_block(text, column, yaml),
        Value::String(text) => {
            write_string(text, yaml);
            yaml.push('\n');
        }
        other => {
            let _ = writeln!(yaml, "{other}");
        }
    }
}

fn write_map(map: &Map, column: usize, yaml: &mut String) {
    for (index, (key, member)) in map.iter().enumerate() {
        if index > 0 {
            indent(column, yaml);
        }
        write_key(key, column, yaml);
        // As kubectl does, a list is not indented below its key.
        let column = if member.as_list().is_some() { column } else { column + 2 };
        if matches!(member, Value::Map(_) | Value::List(_)) && !member.is_empty_collection() {
            yaml.push('\n');
            indent(column, yaml);
        } else {
            yaml.push(' ');
        }
        write_node(member, column, yaml);
    }
}

fn write_key(key: &str, column: usize, yaml: &mut String) {
    let start = yaml.len();
    write_string(key, yaml);
    if yaml.len() - start > LONGEST_SIMPLE_KEY {
        yaml.insert_str(start, "? ");
        yaml.push('\n');
        indent(column, yaml);
    }
    yaml.push(':');
}

fn write_list(items: &[Value], column: usize, yaml: &mut String) {
    for (index, item) in items.iter().enumerate() {
        if index > 0 {
            indent(column, yaml);
        }
        yaml.push_str("- ");
        write_node(item, column + 2, yaml);
    }
}

/// Writes a string of several lines as a literal block scalar.
fn write_block(text: &str, column: usize, yaml: &mut String) {
    yaml.push_str(if text.ends_with('\n') { "|\n" } else { "|-\n" });
    for line in text.lines() {
        if !line.is_empty() {
            indent(column, yaml);
        }
        yaml.push_str(line);
        yaml.push('\n');
    }
}

fn needs_escape(c: char) -> bool {
    c.is_control() || matches!(c, '\u{2028}' | '\u{2029}' | '\u{feff}' | '\u{fffe}' | '\u{ffff}')
}

fn fits_block(text: &str) -> bool {
    text.contains('\n')
        && !text.starts_with(char::is_whitespace)
        && !text.ends_with("\n\n")
        && !text.lines().any(|line| line.ends_with(' '))
        && !text.chars().any(|c| c != '\n' && needs_escape(c))
}

fn is_plain(text: &str) -> bool {
    // A leading digit is safe only before a unit, as in `100m`: dates and `1:30` mean things to some readers.
    let is_amount = || {
        let unit = text.trim_start_matches(|c: char| c.is_ascii_digit());
        !unit.is_empty() && unit.bytes().all(|b| b.is_ascii_alphabetic()) && !text.starts_with('0')
    };
    (text.starts_with(|c: char| c.is_ascii_alphabetic() || c == '/') || is_amount())
        && text.bytes().all(|b| {
            b.is_ascii_alphanumeric() || matches!(b, b'-' | b'_' | b'.' | b'/' | b':' | b'=' | b'+' | b'@' | b' ')
        })
        && !text.ends_with([':', ' '])
        && !text.as_bytes().windows(2).any(|pair| pair == b": ")
        && scalar::resolve(text).is_none()
}

fn write_string(text: &str, yaml: &mut String) {
    if is_plain(text) {
        yaml.push_str(text);
        return;
    }
    yaml.push('"');
    for c in text.chars() {
        match c {
            '"' | '\\' => yaml.extend(['\\', c]),
            '\n' => yaml.push_str("\\n"),
            '\t' => yaml.push_str("\\t"),
            _ if needs_escape(c) => {
                let _ = write!(yaml, "\\u{:04X}", u32::from(c));
            }
            _ => yaml.push(c),
        }
    }
    yaml.push('"');
}
