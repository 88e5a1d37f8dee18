//! The values of string and number literals.

use crate::object::Value;

/// A literal that the grammar accepts, but that has no value.
#[derive(Debug, PartialEq, thiserror::Error)]
pub enum InvalidLiteral {
    #[error("there are no bytes values")]
    Bytes,
    #[error("`\\{0}` is not a valid escape")]
    Escape(char),
    #[error("there are no unsigned integers")]
    Unsigned,
    #[error("`{0}` is out of range")]
    OutOfRange(String),
}

impl InvalidLiteral {
    pub fn help(&self) -> String {
        match self {
            InvalidLiteral::Bytes => "write a string, without the `b`".into(),
            InvalidLiteral::Escape(letter) => format!("write `\\\\{letter}` for a backslash, as a regex needs"),
            InvalidLiteral::Unsigned => "leave out the `u`".into(),
            InvalidLiteral::OutOfRange(_) => "ints have 64 bits; write a double, as in `1e30`".into(),
        }
    }
}

/// Which escapes are known.
#[derive(Clone, Copy, PartialEq)]
enum Escapes {
    Cel,
    /// CEL's, and `\$` to keep `${` from interpolating.
    Message,
}

/// A whole string literal, with its prefix and quotes.
pub fn string(written: &str) -> Result<String, InvalidLiteral> {
    let (prefix, quoted) = written.split_at(written.find(['"', '\'']).unwrap_or(0));
    if prefix.contains(['b', 'B']) {
        return Err(InvalidLiteral::Bytes);
    }
    let is_triple = quoted.len() >= 6 && (quoted.starts_with("\"\"\"") || quoted.starts_with("'''"));
    let quotes = if is_triple { 3 } else { 1 };
    // A checkout with CRLF line ends must mean what one without does.
    let body = quoted[quotes..quoted.len() - quotes].replace("\r\n", "\n");
    let is_raw = !prefix.is_empty();
    if is_raw { Ok(body) } else { unescape(&body, Escapes::Cel) }
}

/// The text of a message between its quotes and interpolations.
pub fn message_text(written: &str) -> Result<String, InvalidLiteral> {
    unescape(written, Escapes::Message)
}

fn unescape(body: &str, escapes: Escapes) -> Result<String, InvalidLiteral> {
    let mut text = String::with_capacity(body.len());
    let mut rest = body;
    while let Some((plain, escaped)) = rest.split_once('\\') {
        let (character, after) = split_escape(escaped, escapes)?;
        text.push_str(plain);
        text.push(character);
        rest = after;
    }
    Ok(text + rest)
}

/// Takes the text after a backslash. Gives the character that the escape stands for, and the text after the escape.
fn split_escape(escaped: &str, escapes: Escapes) -> Result<(char, &str), InvalidLiteral> {
    let mut characters = escaped.chars();
    let letter = characters.next().unwrap_or('\0');
    let after = characters.as_str();
    let decoded = match letter {
        '\\' | '"' | '\'' | '`' | '?' => Some((letter, after)),
        '$' if escapes == Escapes::Message => Some((letter, after)),
        'a' => Some(('\x07', after)),
        'b' => Some(('\x08', after)),
        't' => Some(('\t', after)),
        'n' => Some(('\n', after)),
        'v' => Some(('\x0b', after)),
        'f' => Some(('\x0c', after)),
        'r' => Some(('\r', after)),
        'x' | 'X' => split_code_point(after, 2, 16),
        'u' => split_code_point(after, 4, 16),
        'U' => split_code_point(after, 8, 16),
        '0'..='3' => split_code_point(escaped, 3, 8),
        _ => None,
    };
    decoded.ok_or(InvalidLiteral::Escape(letter))
}

/// The character whose number `text` starts with, and the text after the number.
fn split_code_point(text: &str, digits: usize, radix: u32) -> Option<(char, &str)> {
    let (number, after) = text.split_at_checked(digits)?;
    // `from_str_radix` would accept the sign.
    if number.starts_with('+') {
        return None;
    }
    let code_point = u32::from_str_radix(number, radix).ok()?;
    Some((char::from_u32(code_point)?, after))
}

/// A number literal, with its `-` if it has one.
pub fn number(written: &str) -> Result<Value, InvalidLiteral> {
    let lower = written.to_ascii_lowercase();
    if lower.ends_with('u') {
        return Err(InvalidLiteral::Unsigned);
    }
    let value = if let Some((sign, digits)) = lower.split_once("0x") {
        i64::from_str_radix(&format!("{sign}{digits}"), 16).ok().map(Value::Int)
    } else if lower.contains(['.', 'e']) {
        lower.parse::<f64>().ok().filter(|number| number.is_finite()).map(Value::Double)
    } else {
        lower.parse().ok().map(Value::Int)
    };
    value.ok_or_else(|| InvalidLiteral::OutOfRange(written.into()))
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    #[test]
    fn strings_lose_their_quotes() {
        assert_eq!(string(r#""a'b""#).unwrap(), "a'b");
        assert_eq!(string(r#"'a"b'"#).unwrap(), "a\"b");
        assert_eq!(string(r#""""#).unwrap(), "");
        assert_eq!(string("'''a'b'''").unwrap(), "a'b");
    }

    #[test]
    fn crlf_in_a_string_is_a_newline() {
        assert_eq!(string("'''a\r\nb'''").unwrap(), "a\nb");
    }

    #[test]
    fn escapes_are_decoded_unless_the_string_is_raw() {
        assert_eq!(string(r"'\a\b\t\n\v\f\r\\\?'").unwrap(), "\x07\x08\t\n\x0b\x0c\r\\?");
        assert_eq!(string(r"'\x41\101\u00e9\U0001F600!'").unwrap(), "AAé😀!");
        assert_eq!(string(r"r'\d\n'").unwrap(), r"\d\n");
    }

    #[test]
    fn invalid_escapes_are_named() {
        assert_eq!(string(r"'\d'"), Err(InvalidLiteral::Escape('d')));
        assert_eq!(string(r"'\x4'"), Err(InvalidLiteral::Escape('x')));
        assert_eq!(string(r"'\x+4'"), Err(InvalidLiteral::Escape('x')));
        assert_eq!(string(r"'\x4é'"), Err(InvalidLiteral::Escape('x')));
        assert_eq!(string(r"'\ud800'"), Err(InvalidLiteral::Escape('u')));
        assert_eq!(InvalidLiteral::Escape('d').to_string(), r"`\d` is not a valid escape");
        assert_eq!(InvalidLiteral::Escape('d').help(), r"write `\\d` for a backslash, as a regex needs");
    }

    #[test]
    fn only_messages_escape_the_dollar() {
        assert_eq!(message_text(r"\${HOME}").unwrap(), "${HOME}");
        assert_eq!(string(r"'\${HOME}'"), Err(InvalidLiteral::Escape('$')));
    }

    #[test]
    fn bytes_and_unsigned_integers_are_refused() {
        assert_eq!(string("b'a'"), Err(InvalidLiteral::Bytes));
        assert_eq!(string("BR'a'"), Err(InvalidLiteral::Bytes));
        assert_eq!(number("1U"), Err(InvalidLiteral::Unsigned));
    }

    #[test]
    fn a_point_or_an_exponent_makes_a_double() {
        assert!(matches!(number("1E3"), Ok(Value::Double(1000.0))));
        assert!(matches!(number("-.5"), Ok(Value::Double(-0.5))));
        assert!(matches!(number("0X1e"), Ok(Value::Int(30))));
    }

    #[test]
    fn numbers_have_64_bits() {
        assert!(matches!(number("-9223372036854775808"), Ok(Value::Int(i64::MIN))));
        assert!(matches!(number("-0x8000000000000000"), Ok(Value::Int(i64::MIN))));
        for written in ["9223372036854775808", "-9223372036854775809", "0x8000000000000000", "1E999"] {
            assert_eq!(number(written), Err(InvalidLiteral::OutOfRange(written.into())));
        }
    }

    fn fixed_seed() -> ProptestConfig {
        ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() }
    }

    proptest! {
        #![proptest_config(fixed_seed())]

        #[test]
        fn any_text_can_be_written_with_escapes(text: String) {
            let escaped: String = text.chars().map(|character| format!("\\U{:08x}", u32::from(character))).collect();
            prop_assert_eq!(string(&format!("'{escaped}'")), Ok(text));
        }

        #[test]
        fn any_int_can_be_written_in_both_bases(int: i64) {
            let sign = if int < 0 { "-" } else { "" };
            prop_assert_eq!(number(&int.to_string()), Ok(Value::Int(int)));
            prop_assert_eq!(number(&format!("{sign}{:#x}", int.unsigned_abs())), Ok(Value::Int(int)));
        }
    }
}
