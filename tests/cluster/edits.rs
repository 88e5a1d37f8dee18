//! Random edits to manifests, field by field from the built-in schemas.

use fastrand::Rng;
use serde_json::{Value, json};

use crate::support::{in_repository, read, text};

pub struct Editor {
    snapshot: Value,
    pub random: Rng,
}

pub struct Edit {
    pub manifest: Value,
    pub pointer: String,
    /// What was put there, if it is a field that was not there.
    pub added: Option<Value>,
}

impl Editor {
    pub fn new(seed: u64) -> Editor {
        Editor {
            snapshot: serde_json::from_str(&read(in_repository("src/schema/kubernetes/1.34.json"))).unwrap(),
            random: Rng::with_seed(seed),
        }
    }

    fn shape(&self, index: &Value) -> Value {
        index.as_u64().map(|index| self.snapshot["shapes"][index as usize].clone()).unwrap_or_default()
    }

    /// Every place in `value` that has a shape, and every declared field beside them that is absent.
    fn places(&self, value: &Value, index: &Value, pointer: &str, places: &mut Vec<(String, Value)>) {
        let shape = self.shape(index);
        let children: Vec<(String, &Value)> = match value {
            Value::Object(members) if shape["type"] == "map" => {
                members.keys().cloned().chain(["extra".into()]).map(|key| (key, &shape["each"])).collect()
            }
            Value::Object(_) => {
                shape["fields"].as_object().into_iter().flatten().map(|(name, index)| (name.clone(), index)).collect()
            }
            Value::Array(items) => (0..items.len()).map(|position| (position.to_string(), &shape["each"])).collect(),
            _ => Vec::new(),
        };
        for (key, index) in children {
            let step = format!("/{}", key.replace('~', "~0").replace('/', "~1"));
            let pointer = format!("{pointer}{step}");
            let is_free = ["/metadata/labels", "/metadata/annotations"].iter().any(|free| pointer.starts_with(free));
            if is_free
                || !["/apiVersion", "/kind", "/status", "/metadata/"].iter().any(|fixed| pointer.starts_with(fixed))
            {
                places.extend((pointer != "/metadata").then(|| (pointer.clone(), index.clone())));
                if let Some(child) = value.pointer(&step) {
                    self.places(child, index, &pointer, places);
                }
            }
        }
    }

    fn generate(&mut self, index: &Value, depth: usize) -> Value {
        let shape = self.shape(index);
        let choices = match shape["type"].as_str().unwrap_or("any") {
            "string" if shape["choices"].is_array() => shape["choices"].clone(),
            "string" => json!(["other", "other", "example.com/other", "/other", ""]),
            "bool" => json!([true, false]),
            "int" | "number" | "intOrString" => json!([0, 1, 2, 30, 600]),
            "quantity" => json!(["1", "1000m", "2Gi", "2048Mi"]),
            "list" if depth < 4 => json!([[], [self.generate(&shape["each"], depth + 1)]]),
            "map" if depth < 4 => json!([{}, {"other": self.generate(&shape["each"], depth + 1)}]),
            "struct" if depth < 4 => {
                let is_required = |name: &String| {
                    shape["required"].as_array().is_some_and(|required| required.contains(&json!(name)))
                };
                let fields = shape["fields"].as_object().unwrap().iter().filter(|(name, _)| is_required(name));
                return fields.map(|(name, index)| (name.clone(), self.generate(index, depth + 1))).collect();
            }
            _ => json!([{}]),
        };
        self.random.choice(choices.as_array().unwrap()).unwrap().clone()
    }

    pub fn edit(&mut self, seed: &Value) -> Edit {
        let is_its = |kind: &&Value| {
            kind["kind"] == seed["kind"]
                && format!("{}/{}", text(&kind["group"]), text(&kind["version"])).trim_start_matches('/')
                    == seed["apiVersion"]
        };
        let root = self.snapshot["kinds"].as_array().unwrap().iter().find(is_its).unwrap()["shape"].clone();
        let mut places = Vec::new();
        self.places(seed, &root, "", &mut places);
        // Absent fields far outnumber present ones.
        let wants_present = self.random.bool();
        places.sort_by_key(|(pointer, _)| seed.pointer(pointer).is_some() != wants_present);
        let matching = places.iter().filter(|(pointer, _)| seed.pointer(pointer).is_some() == wants_present).count();
        let (pointer, index) = places.swap_remove(self.random.usize(..matching.max(1)));
        let replacement = match (seed.pointer(&pointer), self.random.u8(..4)) {
            (Some(_), 0) => None,
            (Some(Value::Array(items)), 1) => Some(items.iter().rev().cloned().collect()),
            (Some(Value::Array(items)), 2) => {
                Some(items.iter().cloned().chain([self.generate(&self.shape(&index)["each"], 1)]).collect())
            }
            (Some(Value::String(old)), 1) => Some(format!("{old}2").into()),
            (Some(Value::Number(old)), 1) => Some((old.as_i64().unwrap_or(0) + 1).into()),
            _ => Some(self.generate(&index, 0)),
        };
        let mut manifest = seed.clone();
        let (parent, key) = pointer.rsplit_once('/').unwrap();
        let key = key.replace("~1", "/").replace("~0", "~");
        match (manifest.pointer_mut(parent).unwrap(), replacement.clone()) {
            (Value::Array(items), Some(value)) => items[key.parse::<usize>().unwrap()] = value,
            (Value::Array(items), None) => drop(items.remove(key.parse().unwrap())),
            (holder, Some(value)) => holder[key] = value,
            (holder, None) => drop(holder.as_object_mut().unwrap().remove(&key)),
        }
        Edit { added: replacement.filter(|_| seed.pointer(&pointer).is_none()), manifest, pointer }
    }
}
