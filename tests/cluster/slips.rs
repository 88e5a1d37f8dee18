//! One random mistake in a manifest: a field dropped, an item doubled, or a wrong type, case, length or range.

use fastrand::Rng;
use serde_json::{Value, json};

pub struct Slip {
    pub manifest: Value,
    pub description: String,
}

/// These say where the object is sent, or are not the manifest's to set.
const SPARED: [&str; 4] = ["/apiVersion", "/kind", "/status", "/metadata/namespace"];

fn add_places(value: &Value, pointer: &str, places: &mut Vec<String>) {
    let children: Vec<(String, &Value)> = match value {
        Value::Object(members) => {
            members.iter().map(|(key, child)| (key.replace('~', "~0").replace('/', "~1"), child)).collect()
        }
        Value::Array(items) => items.iter().enumerate().map(|(index, item)| (index.to_string(), item)).collect(),
        _ => Vec::new(),
    };
    for (key, child) in children {
        let pointer = format!("{pointer}/{key}");
        if !SPARED.contains(&pointer.as_str()) {
            add_places(child, &pointer, places);
            places.push(pointer);
        }
    }
}

/// What `value` may become, for each kind of slip but the drop. The list is empty where that kind does not apply.
fn replacements(kind: &str, value: &Value) -> Vec<Value> {
    match (kind, value) {
        ("double", Value::Array(items)) => {
            items.iter().map(|item| items.iter().chain([item]).cloned().collect()).collect()
        }
        ("type", Value::String(text)) => vec![json!(1), json!(true), json!([text])],
        ("type", Value::Number(_) | Value::Bool(_)) => vec![value.to_string().into()],
        ("type", Value::Array(items)) => items.iter().take(1).cloned().collect(),
        ("type", Value::Object(_)) => vec![json!([value]), json!("text")],
        ("case", Value::String(text)) => {
            let capitalized: String =
                text.chars().take(1).flat_map(char::to_uppercase).chain(text.chars().skip(1)).collect();
            vec![text.to_uppercase().into(), text.to_lowercase().into(), capitalized.into()]
        }
        ("length", Value::String(text)) => {
            vec![json!(""), (text.clone() + &"x".repeat(64)).into(), (text.clone() + &"x".repeat(254)).into()]
        }
        ("range", Value::Number(_)) => vec![json!(-1), json!(0), json!(101), json!(70000)],
        _ => Vec::new(),
    }
}

/// The kind of slip is drawn first, so that the rarer ones get their share.
pub fn slip(seed: &Value, random: &mut Rng) -> Slip {
    let mut places = Vec::new();
    add_places(seed, "", &mut places);
    places.retain(|place| place != "/metadata");
    loop {
        let kind = random.choice(["drop", "double", "type", "case", "length", "range"]).unwrap();
        random.shuffle(&mut places);
        let mut manifest = seed.clone();
        for place in &places {
            let old = seed.pointer(place).unwrap();
            if kind == "drop" {
                json_patch::patch(
                    &mut manifest,
                    &serde_json::from_value::<json_patch::Patch>(json!([{"op": "remove", "path": place}])).unwrap(),
                )
                .unwrap();
            } else if let Some(new) =
                random.choice(replacements(kind, old).into_iter().filter(|new| new != old).collect::<Vec<_>>())
            {
                *manifest.pointer_mut(place).unwrap() = new;
            } else {
                continue;
            }
            return Slip { manifest, description: format!("{kind} {place}") };
        }
    }
}
