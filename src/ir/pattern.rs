//! The patterns of `matches`, `find` and `findAll`.

use regex::{Regex, RegexBuilder};

/// The `regex` crate does not tell a program's size, only whether it fits a limit. The last is ours.
const SIZES: [usize; 4] = [8 << 10, 64 << 10, 512 << 10, 2 << 20];

/// The regex and about how many bytes it takes, or what is wrong with the pattern.
pub fn compile_regex(pattern: &str) -> Result<(Regex, usize), String> {
    let translated = with_ascii_classes(pattern);
    let build = |size| RegexBuilder::new(&translated).size_limit(size).build().map(|regex| (regex, size));
    let compiled = SIZES[1..].iter().fold(build(SIZES[0]), |attempt, size| attempt.or_else(|_| build(*size)));
    compiled.map_err(|error| {
        error.to_string().lines().last().unwrap_or_default().trim_start_matches("error: ").to_lowercase()
    })
}

/// As in RE2, `\d`, `\w`, `\s` and `\b` are ASCII.
fn with_ascii_classes(pattern: &str) -> String {
    let mut translated = String::with_capacity(pattern.len());
    let mut characters = pattern.chars();
    while let Some(character) = characters.next() {
        match (character, if character == '\\' { characters.next() } else { None }) {
            (_, Some('d')) => translated.push_str("[0-9]"),
            (_, Some('D')) => translated.push_str("[^0-9]"),
            (_, Some('w')) => translated.push_str("[0-9A-Za-z_]"),
            (_, Some('W')) => translated.push_str("[^0-9A-Za-z_]"),
            (_, Some('s')) => translated.push_str(r"[\t\n\f\r ]"),
            (_, Some('S')) => translated.push_str(r"[^\t\n\f\r ]"),
            (_, Some('b')) => translated.push_str(r"(?-u:\b)"),
            (_, Some(literal @ ('<' | '>'))) => translated.push(literal),
            (character, escaped) => translated.extend([character].into_iter().chain(escaped)),
        }
    }
    translated
}
