//! A Secret's two spellings, and keeping its values out of everything that kmolt prints.

use base64::Engine;
use base64::engine::general_purpose::STANDARD;

use super::{Path, Value, marks};

pub const HIDDEN: &str = "(secret)";

/// Shorter values turn up inside ordinary words, so they are scrubbed only where they are quoted.
const SHORTEST_SCRUBBED: usize = 4;

const PUBLIC_FIELDS: [&str; 5] = ["apiVersion", "kind", "metadata", "type", "immutable"];

/// Annotations in which deployers keep a copy of the whole object.
const COPIES: [&str; 4] =
    [marks::LAST_APPLIED, "kapp.k14s.io/original", "objectset.rio.cattle.io/applied", "banzaicloud.com/last-applied"];

pub fn is_secret(object: &Value) -> bool {
    object.str_at(&["kind"]) == Some("Secret") && object.str_at(&["apiVersion"]) == Some("v1")
}

/// The first place in a Secret's `data` or `stringData` that is not what the server takes: a map of strings.
pub fn malformed_place(object: &Value) -> Option<Path> {
    if !is_secret(object) {
        return None;
    }
    for field in ["data", "stringData"] {
        match object.get(field) {
            None | Some(Value::Null) => {}
            Some(Value::Map(values)) => {
                if let Some((key, _)) = values.iter().find(|(_, value)| value.as_str().is_none() && !value.is_null()) {
                    return Some(Path::of(&[field, key]));
                }
            }
            Some(_) => return Some(Path::of(&[field])),
        }
    }
    None
}

/// Moves `stringData` into `data`, as the server does. A malformed Secret stays as it is.
pub fn fold_string_data(object: &mut Value) {
    if !is_secret(object) || malformed_place(object).is_some() {
        return;
    }
    let Some(Value::Map(plain)) = object.remove_at(&["stringData"]) else { return };
    let encoded = plain.iter().filter_map(|(key, value)| Some((key.clone(), STANDARD.encode(value.as_str()?).into())));
    let data: Value = object.entries_at(&["data"]).iter().cloned().chain(encoded).collect();
    if !data.is_empty_collection() {
        object.set_at(&["data"], data);
    }
}

/// Where a Secret stores what is written at `path`.
pub fn stored_path(path: &Path) -> Path {
    if path.starts_at("stringData") { Path::of(&["data"]).join(&path.0[1..]) } else { path.clone() }
}

/// Whether a Secret may keep values at, below or above `path`. They can stand under a misspelt key, too.
pub fn holds_values(path: &Path) -> bool {
    !PUBLIC_FIELDS.iter().any(|field| path.starts_at(field))
        || COPIES.iter().any(|copy| marks::path(copy).overlaps(path))
}

fn private_fields(secret: &Value) -> impl Iterator<Item = (&str, &Value)> {
    let fields = secret.entries_at(&[]).iter().map(|(name, value)| (&name[..], value));
    fields.filter(|(name, _)| !PUBLIC_FIELDS.contains(name))
}

/// The object with each secret value replaced; any other kind comes back as it is.
pub fn redacted(object: &Value) -> Value {
    let mut redacted = object.clone();
    if !is_secret(object) {
        return redacted;
    }
    for (name, _) in private_fields(object) {
        hide(&mut redacted, &[name]);
    }
    for copy in COPIES {
        hide(&mut redacted, &marks::place(copy));
    }
    redacted
}

/// Replaces the value at `place`. A map keeps its keys.
fn hide(secret: &mut Value, place: &[&str]) {
    let hidden: Value = match secret.at(place) {
        Some(Value::Map(values)) => values.keys().map(|key| (key.clone(), HIDDEN.into())).collect(),
        Some(_) => HIDDEN.into(),
        None => return,
    };
    secret.set_at(place, hidden);
}

/// `text`, such as a server's reply, without any value of the Secret `object`, plain or encoded.
pub fn scrub(text: &str, object: &Value) -> String {
    let mut scrubbed = text.to_owned();
    if !is_secret(object) {
        return scrubbed;
    }
    let mut spellings = Vec::new();
    for (_, value) in private_fields(object) {
        add_spellings(value, &mut spellings);
    }
    // The longest go first, since one value can be part of another.
    spellings.sort_by_key(|spelling| std::cmp::Reverse(spelling.len()));
    for spelling in &spellings {
        match spelling.len() {
            0 => {}
            1..SHORTEST_SCRUBBED => scrubbed = scrubbed.replace(&format!("\"{spelling}\""), HIDDEN),
            _ => scrubbed = scrubbed.replace(spelling, HIDDEN),
        }
    }
    scrubbed
}

/// Adds each way in which a message may show `value`: as it is, escaped as in JSON, and to or from base64.
fn add_spellings(value: &Value, spellings: &mut Vec<String>) {
    if matches!(value, Value::Map(_) | Value::List(_)) {
        for (_, child) in value.children() {
            add_spellings(child, spellings);
        }
        return;
    }
    let text = value.to_message();
    let decoded = STANDARD.decode(&text).ok().and_then(|bytes| String::from_utf8(bytes).ok());
    spellings.push(STANDARD.encode(&text));
    for plain in decoded.into_iter().chain([text]) {
        spellings.push(Value::from(plain.as_str()).to_string().trim_matches('"').to_owned());
        spellings.push(plain);
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::object::value;

    #[test]
    fn a_reply_that_quotes_a_value_in_any_spelling_is_scrubbed() {
        let secret = value!({"apiVersion": "v1", "kind": "Secret", "data": {"a": "c2VzYW1l"}, "stringData": {"b": "two\nlines"}});
        assert_eq!(
            scrub(r#"got sesame, c2VzYW1l and "two\nlines""#, &secret),
            r#"got (secret), (secret) and "(secret)""#
        );
    }
}
