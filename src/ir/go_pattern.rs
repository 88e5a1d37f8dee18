//! Patterns that were written for Go, which takes for plain text some of what the `regex` crate refuses or takes for
//! an operator.

use regex::Regex;

use super::pattern::compile_within;

/// Real CRDs repeat Unicode classes hundreds of times, which costs Go little and the `regex` crate megabytes.
const SIZES: [usize; 4] = [16 << 10, 256 << 10, 4 << 20, 32 << 20];

/// The regex and about how many bytes it takes, or what is wrong with the pattern.
pub fn compile_go_regex(pattern: &str) -> Result<(Regex, usize), String> {
    compile_within(&translated(pattern), &SIZES)
}

fn translated(pattern: &str) -> String {
    let mut written = String::with_capacity(pattern.len());
    let mut rest = pattern;
    while !rest.is_empty() {
        if let Some(quoted) = rest.strip_prefix(r"\Q") {
            let (text, after) = quoted.split_once(r"\E").unwrap_or((quoted, ""));
            written += &regex::escape(text);
            rest = after;
        } else if let Some(class) = rest.strip_prefix('[') {
            rest = write_class(class, &mut written);
        } else {
            if rest.starts_with('{') && !is_repetition(rest) {
                written.push('\\');
            }
            let (atom, after) = split_atom(rest);
            written += atom;
            rest = after;
        }
    }
    written
}

/// Whether `text` starts with `{2}`, `{2,}` or `{2,5}`. Any other brace is itself.
fn is_repetition(text: &str) -> bool {
    let Some((counts, _)) = text[1..].split_once('}') else { return false };
    let (least, most) = counts.split_once(',').unwrap_or((counts, ""));
    !least.is_empty() && least.bytes().chain(most.bytes()).all(|byte| byte.is_ascii_digit())
}

/// The first character or escape of `text`, and the rest.
fn split_atom(text: &str) -> (&str, &str) {
    let has_braces = [r"\p{", r"\P{", r"\x{"].iter().any(|start| text.starts_with(start));
    let characters = match text.as_bytes() {
        _ if has_braces => text.chars().position(|c| c == '}').map_or(usize::MAX, |end| end + 1),
        [b'\\', b'x', ..] => 4,
        [b'\\', b'p' | b'P', ..] => 3,
        [b'\\', ..] => 2,
        _ => 1,
    };
    text.split_at(text.char_indices().nth(characters).map_or(text.len(), |(offset, _)| offset))
}

/// Writes the class whose `[` came just before `text`. Returns what follows it.
fn write_class<'t>(text: &'t str, written: &mut String) -> &'t str {
    let mut rest = text.strip_prefix('^').unwrap_or(text);
    written.push_str(if text.starts_with('^') { "[^" } else { "[" });
    // A `]` that comes first is a member.
    while !rest.is_empty() {
        let (member, after) = match rest.find(":]") {
            Some(end) if rest.starts_with("[:") => rest.split_at(end + 2),
            _ => split_atom(rest),
        };
        write_member(member, written);
        rest = after;
        if let Some(range) = rest.strip_prefix('-')
            && !range.starts_with(']')
            && !is_class(member)
        {
            let (last, after) = split_atom(range);
            written.push('-');
            write_member(last, written);
            rest = after;
        }
        if let Some(after) = rest.strip_prefix(']') {
            written.push(']');
            return after;
        }
    }
    rest
}

fn write_member(member: &str, written: &mut String) {
    if matches!(member, "[" | "]" | "&" | "~" | "-" | "^") {
        written.push('\\');
    }
    written.push_str(member);
}

fn is_class(member: &str) -> bool {
    matches!(member.as_bytes(), [b'[', b':', ..] | [b'\\', b'd' | b'D' | b's' | b'S' | b'w' | b'W' | b'p' | b'P', ..])
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn what_go_takes_for_text_is_text() {
        for (pattern, matching, other) in [
            (r"^[\w-.]+$", "a-b.c", "a,b"),
            (r"^[a&&b]+$", "a&b", "c"),
            (r"^[[a]+$", "[a", "]"),
            (r"^[]a]+$", "]a", "["),
            (r"^[+--]$", ",", "."),
            (r"^[a-c-e]+$", "b-e", "d"),
            (r"^[[:alpha:]~~]+$", "a~", "1"),
            (r"^{a}{,2}$", "{a}{,2}", "a"),
            (r"^a{2,}\p{Lu}$", "aaÉ", "aÉ"),
            (r"^\Qa.b\E\/$", "a.b/", "axb/"),
            (r"^[\x41-\x43]$", "B", "D"),
            (r"^[\p{S}\p{L}]{1,120}$", "é", "1"),
        ] {
            let (regex, _) = compile_go_regex(pattern).unwrap();
            assert!(regex.is_match(matching) && !regex.is_match(other), "{pattern}");
        }
    }

    proptest::proptest! {
        #[test]
        fn no_pattern_panics(pattern in r"[\[\]\\{}:^pxQEé1,-]{0,12}") {
            let _ = compile_go_regex(&pattern);
        }
    }
}
