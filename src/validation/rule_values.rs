//! A custom resource's values as the rules of its CRD see them.

use base64::Engine;
use base64::engine::general_purpose::STANDARD;

use super::constraints::Constraints;
use super::formats::parse_duration;
use crate::eval::UnorderedLists;
use crate::object::{Special, Text, Value, time};
use crate::schema::{Merge, Shape, Type};

/// `value` with the CEL types of its schema and without null fields. Its sets and keyed lists are added to `unordered`.
pub fn for_rules(value: &Value, shape: Shape<'_>, constraints: &Constraints, unordered: &mut UnorderedLists) -> Value {
    match value {
        Value::Int(number) if shape.ty == Type::Number => Value::Double(*number as f64),
        Value::String(text) => formatted(text, constraints).unwrap_or_else(|| value.clone()),
        Value::List(items) => {
            let Some(each) = &constraints.each else { return value.clone() };
            let list = items.iter().map(|item| for_rules(item, shape.item(), each, unordered)).collect();
            if matches!(shape.merge, Merge::Set | Merge::Keys(_)) {
                unordered.add(&list);
            }
            list
        }
        Value::Map(map) => {
            let mut entries: Vec<(Text, Value)> = Vec::with_capacity(map.len());
            for (key, member) in map.iter().filter(|(_, member)| !member.is_null() || shape.ty == Type::Map) {
                let converted = match constraints.fields.get(key).or(constraints.each.as_deref()) {
                    Some(below) => for_rules(member, shape.field_or_any(key), below, unordered),
                    None => member.clone(),
                };
                entries.push((key.clone(), converted));
            }
            entries.into_iter().collect()
        }
        _ => value.clone(),
    }
}

/// `None` if the text stays a string.
fn formatted(text: &str, constraints: &Constraints) -> Option<Value> {
    match constraints.format?.name {
        "duration" => Some(Special::Duration(parse_duration(text)?).into()),
        "datetime" => Some(Special::Timestamp(time::parse_timestamp(text)?).into()),
        "date" => Some(Special::Timestamp(time::parse_timestamp(&format!("{text}T00:00:00Z"))?).into()),
        // kmolt has no bytes. One character for each gives the same size and equality.
        "byte" => Some(STANDARD.decode(text).ok()?.into_iter().map(char::from).collect::<String>().into()),
        _ => None,
    }
}
