//! The values of string and number literals.

use crate::object::Value;

/// A whole string literal, with its prefix and quotes.
pub fn string(written: &str) -> Result<String, String> {
    let (prefix, quoted) = written.split_at(written.find(['"', '\'']).unwrap_or_default());
    if prefix.contains(['b', 'B']) {
        return Err("there are no bytes values; write a string, without the `b`".into());
    }
    let is_triple = quoted.len() >= 6 && (quoted.starts_with("\"\"\"") || quoted.starts_with("'''"));
    let quotes = if is_triple { 3 } else { 1 };
    // A checkout with CRLF line ends must mean what one without does.
    let body = quoted[quotes..quoted.len() - quotes].replace("\r\n", "\n");
    if prefix.is_empty() { unescape(&body, false) } else { Ok(body) }
}

pub fn unescape(body: &str, in_message: bool) -> Result<String, String> {
    let mut text = String::with_capacity(body.len());
    let mut rest = body;
    while let Some((plain, escaped)) = rest.split_once('\\') {
        text.push_str(plain);
        let letter = escaped.chars().next().unwrap_or_default();
        let code = |skip: usize, digits: usize, radix: u32| {
            let number = escaped.get(skip..skip + digits).filter(|number| !number.starts_with('+'))?;
            Some((char::from_u32(u32::from_str_radix(number, radix).ok()?)?, skip + digits))
        };
        let decoded = match letter {
            '\\' | '"' | '\'' | '`' | '?' => Some((letter, 1)),
            '$' if in_message => Some((letter, 1)),
            'x' | 'X' => code(1, 2, 16),
            'u' => code(1, 4, 16),
            'U' => code(1, 8, 16),
            '0'..='3' => code(0, 3, 8),
            _ => "abtnvfr".find(letter).map(|index| (char::from(7 + index as u8), 1)),
        };
        let (character, length) = decoded.ok_or_else(|| {
            format!("`\\{letter}` is not a valid escape; write `\\\\{letter}` for a backslash, as a regex needs")
        })?;
        text.push(character);
        rest = &escaped[length..];
    }
    Ok(text + rest)
}

pub fn number(written: &str, negative: bool) -> Result<Value, String> {
    let lower = written.to_ascii_lowercase();
    let sign = if negative { "-" } else { "" };
    let out_of_range = || format!("`{sign}{written}` is out of range");
    if lower.ends_with('u') {
        Err("there are no unsigned integers; leave out the `u`".into())
    } else if let Some(digits) = lower.strip_prefix("0x") {
        i64::from_str_radix(&format!("{sign}{digits}"), 16).map(Value::Int).map_err(|_| out_of_range())
    } else if lower.contains(['.', 'e']) {
        let number = format!("{sign}{lower}").parse::<f64>().ok().filter(|number| number.is_finite());
        number.map(Value::Double).ok_or_else(out_of_range)
    } else {
        format!("{sign}{lower}").parse().map(Value::Int).map_err(|_| out_of_range())
    }
}
