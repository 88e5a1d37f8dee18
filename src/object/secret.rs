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

/// Moves `stringData` into `data`, as the server does.
pub fn fold_string_data(object: &mut Value) {
    // A value that is not a string stays where it is, for the server to refuse.
    let is_text = |value: &Value| value.as_str().is_some() || value.is_null();
    if !is_secret(object) || !object.entries_at(&["stringData"]).iter().all(|(_, value)| is_text(value)) {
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
