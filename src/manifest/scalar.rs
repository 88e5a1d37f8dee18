//! What a YAML scalar means to kubectl, which follows YAML 1.1: `yes` is true and `0644` is 420.

use base64::Engine;

use crate::object::Value;

/// The value of an unquoted scalar, or `None` if it is a string.
pub fn resolve(text: &str) -> Option<Value> {
    match text {
        "" | "~" | "null" | "Null" | "NULL" => Some(Value::Null),
        "y" | "Y" | "yes" | "Yes" | "YES" | "on" | "On" | "ON" | "true" | "True" | "TRUE" => Some(true.into()),
        "n" | "N" | "no" | "No" | "NO" | "off" | "Off" | "OFF" | "false" | "False" | "FALSE" => Some(false.into()),
        _ if matches!(text.as_bytes().first(), Some(b'0'..=b'9' | b'+' | b'-' | b'.')) => number(text),
        _ => None,
    }
}

fn number(text: &str) -> Option<Value> {
    // No number ends in the unit of a quantity such as `128Mi`.
    if text.ends_with(['i', 'm']) {
        return None;
    }
    match text.strip_prefix(['+', '-']).unwrap_or(text) {
        ".inf" | ".Inf" | ".INF" => return Some(f64::INFINITY.into()),
        ".nan" | ".NaN" | ".NAN" if text.starts_with('.') => return Some(f64::NAN.into()),
        _ => {}
    }
    let digits: compact_str::CompactString = text.chars().filter(|c| *c != '_').collect();
    let unsigned = digits.strip_prefix(['+', '-']).unwrap_or(&digits);
    let (radix, body) = match unsigned.as_bytes() {
        [b'0', b'x' | b'X', ..] => (16, &unsigned[2..]),
        [b'0', b'o' | b'O', ..] => (8, &unsigned[2..]),
        [b'0', b'b' | b'B', ..] => (2, &unsigned[2..]),
        [b'0', ..] => (8, unsigned),
        _ => (10, unsigned),
    };
    // `from_str_radix` would accept a second sign.
    if !body.starts_with('+')
        && let Ok(size) = u64::from_str_radix(body, radix)
    {
        let whole = if digits.starts_with('-') { -i128::from(size) } else { i128::from(size) };
        return Some(i64::try_from(whole).map_or(Value::Double(whole as f64), Value::Int));
    }
    let is_decimal = unsigned.bytes().all(|b| b.is_ascii_digit() || b".eE+-".contains(&b)) && !text.starts_with("._");
    if !is_decimal {
        return None;
    }
    digits.parse::<f64>().ok().filter(|number| number.is_finite()).map(Value::number)
}

/// The value of a scalar with one of YAML's own tags, such as `!!str`; `None` if the text does not fit the tag.
pub fn resolve_tagged(tag: &str, text: &str) -> Option<Value> {
    match (tag, resolve(text)) {
        ("binary", _) => {
            let encoded: String = text.split_whitespace().collect();
            let bytes = base64::engine::general_purpose::STANDARD.decode(encoded).ok()?;
            Some(String::from_utf8_lossy(&bytes).as_ref().into())
        }
        ("null", value @ Some(Value::Null))
        | ("bool", value @ Some(Value::Bool(_)))
        | ("int" | "float", value @ Some(Value::Int(_)))
        | ("float", value @ Some(Value::Double(_))) => value,
        ("null" | "bool" | "int" | "float", _) => None,
        _ => Some(text.into()),
    }
}
