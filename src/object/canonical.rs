//! RFC 8785 JSON and the short hash made from it. Revision names depend on every byte of this: it is frozen.

use sha2::{Digest, Sha256};

use super::Value;

pub fn to_json(value: &Value) -> String {
    let mut json = String::new();
    write(value, &mut json);
    json
}

/// The ten hex digits that start the SHA-256 of `text`.
pub fn short_hash(text: &str) -> String {
    hex(&Sha256::digest(text)[..5])
}

pub fn hex(bytes: &[u8]) -> String {
    bytes.iter().map(|byte| format!("{byte:02x}")).collect()
}

pub fn is_short_hash(text: &str) -> bool {
    text.len() == 10 && text.bytes().all(|digit| digit.is_ascii_hexdigit())
}

pub fn hash(value: &Value) -> String {
    short_hash(&to_json(value))
}

fn write(value: &Value, json: &mut String) {
    match value {
        // RFC 8785 would round an integer above 2^53, giving two contents one name. Its digits are kept.
        Value::Null | Value::Bool(_) | Value::Int(_) | Value::String(_) => json.push_str(&value.to_string()),
        Value::Double(number) => json.push_str(ryu_js::Buffer::new().format(*number)),
        Value::Special(special) => write(&special.to_plain(), json),
        Value::List(items) => {
            json.push('[');
            for (index, item) in items.iter().enumerate() {
                json.push_str(if index == 0 { "" } else { "," });
                write(item, json);
            }
            json.push(']');
        }
        Value::Map(map) => {
            let mut entries: Vec<_> = map.iter().collect();
            entries.sort_by(|a, b| a.0.encode_utf16().cmp(b.0.encode_utf16()));
            json.push('{');
            for (index, (key, member)) in entries.into_iter().enumerate() {
                json.push_str(if index == 0 { "" } else { "," });
                write(&Value::String(key.clone()), json);
                json.push(':');
                write(member, json);
            }
            json.push('}');
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::object::value;

    #[test]
    fn keys_sort_by_utf16_and_numbers_print_as_in_javascript() {
        let value = value!({"\u{fb33}": 1e21, "😀": 0.000001, "a": [1e-7, "\u{1f}\n\u{7f}é"]});
        assert_eq!(to_json(&value), "{\"a\":[1e-7,\"\\u001f\\n\u{7f}é\"],\"😀\":0.000001,\"\u{fb33}\":1e+21}");
    }
}
