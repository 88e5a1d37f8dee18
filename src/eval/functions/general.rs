//! Equality, membership, maps and optionals.

use super::outcome::{Outcome, fail, ok};
use crate::eval::fault::{Cause, Problem};
use crate::ir::Function as F;
use crate::object::{Special, Value, canonical};

pub fn call(function: F, arguments: &[Value]) -> Outcome {
    match (function, arguments) {
        (F::Equal, [a, b]) => ok(a == b),
        (F::NotEqual, [a, b]) => ok(a != b),
        (F::Not, [Value::Bool(holds)]) => ok(!holds),
        (F::In, [item, Value::List(items)]) => ok(items.contains(item)),
        (F::In, [key, Value::Map(map)]) => ok(key.as_str().is_some_and(|key| map.contains(key))),
        (F::Size, [Value::Map(map)]) => ok(map.len() as i64),
        (F::Dyn, [value]) => ok(value.clone()),
        (F::Type, [value]) => ok(Special::Type(value.type_name())),
        (F::Hash, [value]) => ok(canonical::hash(value)),
        (F::Label, [object @ Value::Map(_), Value::String(key)]) => ok(metadata_entry(object, "labels", key)),
        (F::Annotation, [object @ Value::Map(_), Value::String(key)]) => ok(metadata_entry(object, "annotations", key)),
        (F::OptionalNone, []) => ok(Value::optional(None)),
        (F::OptionalOfNonZero, [value]) if is_zero(value) => ok(Value::optional(None)),
        (F::OptionalOf | F::OptionalOfNonZero, [value]) => ok(Value::optional(Some(value.clone()))),
        (F::HasValue, [optional]) => ok(optional.as_optional()?.is_some()),
        (F::Value, [optional]) => match optional.as_optional()? {
            Some(inner) => ok(inner.clone()),
            None => fail(Problem::new("the optional has no value").caused_by(Cause::Missing)),
        },
        // The interpreter has already answered for an optional that has a value.
        (F::Or, [none, other]) if is_optional(none) && is_optional(other) => ok(other.clone()),
        (F::OrValue, [none, fallback]) if is_optional(none) => ok(fallback.clone()),
        _ => None,
    }
}

fn metadata_entry(object: &Value, section: &str, key: &str) -> Value {
    object.at(&["metadata", section, key]).cloned().unwrap_or(Value::Null)
}

fn is_optional(value: &Value) -> bool {
    value.as_optional().is_some()
}

fn is_zero(value: &Value) -> bool {
    match value {
        Value::Null => true,
        Value::Bool(flag) => !flag,
        Value::Int(number) => *number == 0,
        Value::Double(number) => *number == 0.0,
        Value::String(text) => text.is_empty(),
        Value::List(_) | Value::Map(_) => value.is_empty_collection(),
        Value::Special(special) => **special == Special::Duration(0),
    }
}
