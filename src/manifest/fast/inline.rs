//! What fits on one line: keys, scalars and flow collections.

use super::MAX_DEPTH;
use crate::manifest::scalar;
use crate::object::{Text, Value};

/// YAML's limit for a key on the same line as its colon is 1024 characters.
const MAX_KEY_BYTES: usize = 1000;

/// Whether `rest`, the end of a line that has been trimmed, is nothing or a comment.
pub fn is_end_of_line(rest: &str) -> bool {
    rest.is_empty() || (rest.starts_with(' ') && rest.trim_ascii_start().starts_with('#'))
}

/// The key that `line` starts with, and what follows its colon.
pub fn split_key(line: &str) -> Option<(Text, &str)> {
    let (key, rest) = if line.starts_with(['"', '\'']) {
        quoted(line)?
    } else {
        let (key, rest) = line.split_at(plain_end(line)?);
        (plain_key(key)?, rest)
    };
    Some((key, after_colon(line, rest)?))
}

/// What follows the colon that `rest` starts with, where all of `text` before `rest` is a key.
fn after_colon<'t>(text: &str, rest: &'t str) -> Option<&'t str> {
    let is_colon = matches!(rest.as_bytes(), [b':'] | [b':', b' ', ..]);
    if is_colon && text.len() - rest.len() <= MAX_KEY_BYTES { Some(&rest[1..]) } else { None }
}

/// A key that is no string, a merge and the start or end of a document are left to `tree`.
fn plain_key(text: &str) -> Option<Text> {
    let is_special = text == "<<" || text.starts_with("---") || text.starts_with("...") || text.ends_with(' ');
    if is_special || scalar::resolve(text).is_some() { None } else { Some(text.into()) }
}

/// Where the plain scalar at the start of `text` ends: at a `: `, a comment or the end of the line.
fn plain_end(text: &str) -> Option<usize> {
    if !starts_plain(text) {
        return None;
    }
    let bytes = text.as_bytes();
    for (index, byte) in bytes.iter().enumerate() {
        match byte {
            b':' if matches!(bytes.get(index + 1), None | Some(b' ')) => return Some(index),
            b'#' if bytes[index - 1] == b' ' => return Some(index),
            _ => {}
        }
    }
    Some(bytes.len())
}

fn starts_plain(text: &str) -> bool {
    !matches!(
        text.as_bytes(),
        [] | [b'-']
            | [b'-', b' ', ..]
            | [b'?' | b':' | b',' | b'[' | b']' | b'{' | b'}' | b'#' | b'&' | b'*', ..]
            | [b'!' | b'|' | b'>' | b'\'' | b'"' | b'%' | b'@' | b'`', ..]
    )
}

/// The plain scalar that fills `text`, up to any comment.
pub fn plain_text(text: &str) -> Option<&str> {
    let (plain, rest) = text.split_at(plain_end(text)?);
    if rest.starts_with(':') { None } else { Some(plain.trim_ascii_end()) }
}

pub fn plain_value(text: &str) -> Option<Value> {
    match scalar::resolve(text) {
        Some(Value::Double(number)) if !number.is_finite() => None,
        Some(value) => Some(value),
        None => Some(text.into()),
    }
}

/// The quoted scalar or flow collection that fills `text`, up to any comment.
pub fn quoted_or_flow(text: &str) -> Option<Value> {
    let (value, rest) = flow_node(text, 0)?;
    if is_end_of_line(rest) { Some(value) } else { None }
}

/// The value that `text` starts with, and what follows it.
fn flow_node(text: &str, depth: usize) -> Option<(Value, &str)> {
    if depth > MAX_DEPTH {
        return None;
    }
    match text.as_bytes().first()? {
        b'"' | b'\'' => quoted(text).map(|(text, rest)| (text.into(), rest)),
        b'[' => {
            let (items, rest) = members(&text[1..], ']', |text| flow_node(text, depth + 1))?;
            Some((items.into(), rest))
        }
        b'{' => {
            let (entries, rest) = members(&text[1..], '}', |text| flow_entry(text, depth + 1))?;
            Some((entries.into_iter().collect(), rest))
        }
        _ => {
            let (plain, rest) = flow_plain(text)?;
            Some((plain_value(plain)?, rest))
        }
    }
}

fn flow_entry(text: &str, depth: usize) -> Option<((Text, Value), &str)> {
    let (key, rest) = if text.starts_with(['"', '\'']) {
        quoted(text)?
    } else {
        let (key, rest) = flow_plain(text)?;
        (plain_key(key)?, rest)
    };
    let (value, rest) = flow_node(after_colon(text, rest)?.trim_ascii_start(), depth)?;
    Some(((key, value), rest))
}

/// What `member` reads between the commas up to `closing`, and what follows that.
fn members<'t, T>(
    text: &'t str,
    closing: char,
    member: impl Fn(&'t str) -> Option<(T, &'t str)>,
) -> Option<(Vec<T>, &'t str)> {
    let mut members = Vec::new();
    let mut rest = text.trim_ascii_start();
    while !rest.starts_with(closing) {
        let (next, after) = member(rest)?;
        members.push(next);
        rest = after.trim_ascii_start();
        if !rest.starts_with(closing) {
            rest = rest.strip_prefix(',')?.trim_ascii_start();
        }
    }
    Some((members, &rest[1..]))
}

/// In a flow collection a plain scalar also ends at a comma or a bracket.
fn flow_plain(text: &str) -> Option<(&str, &str)> {
    let candidate = &text[..text.find([',', '[', ']', '{', '}'])?];
    let (plain, _) = candidate.split_at(plain_end(candidate)?);
    let plain = plain.trim_ascii_end();
    // Readers differ on a dash before a bracket or a comma.
    if plain.ends_with('-') { None } else { Some(text.split_at(plain.len())) }
}

/// The quoted scalar that `text` starts with, and what follows it.
fn quoted(text: &str) -> Option<(Text, &str)> {
    match text.split_at_checked(1)? {
        ("'", rest) => single_quoted(rest),
        (_, rest) => double_quoted(rest),
    }
}

fn single_quoted(mut rest: &str) -> Option<(Text, &str)> {
    let mut text = Text::default();
    loop {
        let (part, after) = rest.split_once('\'')?;
        text.push_str(part);
        let Some(after_second) = after.strip_prefix('\'') else { return Some((text, after)) };
        text.push('\'');
        rest = after_second;
    }
}

fn double_quoted(mut rest: &str) -> Option<(Text, &str)> {
    let mut text = Text::default();
    loop {
        let (part, after) = rest.split_at(memchr::memchr2(b'"', b'\\', rest.as_bytes())?);
        text.push_str(part);
        match after.as_bytes() {
            [b'"', ..] => return Some((text, &after[1..])),
            [b'\\', b'"', ..] => text.push('"'),
            [b'\\', b'\\', ..] => text.push('\\'),
            [b'\\', b'n', ..] => text.push('\n'),
            [b'\\', b't', ..] => text.push('\t'),
            _ => return None,
        }
        rest = &after[2..];
    }
}
