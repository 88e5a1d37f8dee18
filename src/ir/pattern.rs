//! The patterns of `matches`, `find` and `findAll`.

use regex::{Regex, RegexBuilder};

/// The `regex` crate does not tell a program's size, only whether it fits a limit. So these limits are tried in
/// turn, and the last is the most that one pattern may take.
const SIZES: [usize; 4] = [8 << 10, 64 << 10, 512 << 10, 2 << 20];

/// The regex and about how many bytes it takes, or what is wrong with the pattern.
pub fn compile_regex(pattern: &str) -> Result<(Regex, usize), String> {
    compile_within(pattern, &SIZES)
}

/// The same, for a pattern that may take as much as the last of `sizes`.
pub(super) fn compile_within(pattern: &str, sizes: &[usize; 4]) -> Result<(Regex, usize), String> {
    let translated = with_ascii_classes(pattern);
    let build = |size| RegexBuilder::new(&translated).size_limit(size).build().map(|regex| (regex, size));
    let mut compiled = build(sizes[0]);
    for size in &sizes[1..] {
        if compiled.is_err() {
            compiled = build(*size);
        }
    }
    compiled.map_err(|error| one_line(&error))
}

/// The `regex` crate quotes the pattern over several lines, and gives the reason on the last.
fn one_line(error: &regex::Error) -> String {
    let message = error.to_string();
    let reason = message.lines().last().unwrap_or("");
    reason.trim_start_matches("error: ").to_lowercase()
}

/// As in RE2, `\d`, `\w`, `\s` and `\b` are ASCII.
fn with_ascii_classes(pattern: &str) -> String {
    let mut translated = String::with_capacity(pattern.len());
    let mut characters = pattern.chars();
    while let Some(character) = characters.next() {
        if character != '\\' {
            translated.push(character);
            continue;
        }
        match characters.next() {
            Some('d') => translated.push_str("[0-9]"),
            Some('D') => translated.push_str("[^0-9]"),
            Some('w') => translated.push_str("[0-9A-Za-z_]"),
            Some('W') => translated.push_str("[^0-9A-Za-z_]"),
            Some('s') => translated.push_str(r"[\t\n\f\r ]"),
            Some('S') => translated.push_str(r"[^\t\n\f\r ]"),
            Some('b') => translated.push_str(r"(?-u:\b)"),
            Some(literal @ ('<' | '>')) => translated.push(literal),
            Some(other) => translated.extend(['\\', other]),
            None => translated.push('\\'),
        }
    }
    translated
}
