//! FROZEN: the unversioned fingerprint of an expiring Job, which Bundles have stored and which is still accepted.
//!
//! It hashes the pod template as Kubernetes 1.34 would store it. `released_pod_template.json` is a copy of what that
//! takes from the 1.34 schemas, so that newer schemas cannot change the result.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use serde::Deserialize;

use crate::object::{Object, Quantity, Text, Value, canonical, value};

/// The numbers are positions in the file.
#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Shape {
    fields: BTreeMap<Text, usize>,
    items: Option<usize>,
    values: Option<usize>,
    defaults: BTreeMap<Text, Value>,
    omit_empty: bool,
    quantity: bool,
}

/// The pod template itself comes last. The tests read the file, so it cannot be damaged in a release.
static SHAPES: LazyLock<Vec<Shape>> =
    LazyLock::new(|| serde_json::from_str(include_str!("released_pod_template.json")).unwrap_or_default());
static UNDECLARED: LazyLock<Shape> = LazyLock::new(Shape::default);

fn shape_at(position: Option<usize>) -> &'static Shape {
    position.and_then(|position| SHAPES.get(position)).unwrap_or(&UNDECLARED)
}

pub fn released_fingerprint(job: &Object) -> String {
    let template = job.value().at(&["spec", "template"]).filter(|template| !template.is_null());
    let stored = stored(template.unwrap_or(&Value::empty_map()), SHAPES.last().unwrap_or(&UNDECLARED));
    canonical::hash(&value!([job.namespace(), job.name(), without_empty_maps(&stored)]))
}

fn stored(value: &Value, shape: &Shape) -> Value {
    match value {
        Value::Map(map) => {
            let mut members = BTreeMap::new();
            for (key, member) in map.iter() {
                let field = shape_at(shape.fields.get(key).copied().or(shape.values));
                let member = match Quantity::of_field(member) {
                    Some(amount) if field.quantity && shape.values.is_some() => {
                        amount.in_whole_thousandths().to_string().into()
                    }
                    _ => stored(member, field),
                };
                if !is_dropped(&member, field) {
                    members.insert(key.clone(), member);
                }
            }
            for (key, default) in &shape.defaults {
                members.entry(key.clone()).or_insert_with(|| stored(default, shape_at(shape.fields.get(key).copied())));
            }
            members.into_iter().collect()
        }
        Value::List(items) => items.iter().map(|item| stored(item, shape_at(shape.items))).collect(),
        _ => match Quantity::of_field(value) {
            Some(amount) if shape.quantity => amount.to_string().into(),
            _ => value.clone(),
        },
    }
}

fn is_dropped(value: &Value, shape: &Shape) -> bool {
    let is_zero = matches!(value, Value::Bool(false) | Value::Int(0)) || value.as_str() == Some("");
    value.is_null() || (shape.omit_empty && (is_zero || value.is_empty_collection()))
}

fn without_empty_maps(value: &Value) -> Value {
    match value {
        Value::Map(map) => map
            .iter()
            .map(|(key, member)| (key.clone(), without_empty_maps(member)))
            .filter(|(_, member)| *member != Value::empty_map())
            .collect(),
        Value::List(items) => items.iter().map(without_empty_maps).collect(),
        other => other.clone(),
    }
}
