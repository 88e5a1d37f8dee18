//! Conversions between types.

use super::{Outcome, Problem, ok};
use crate::ir::Function as F;
use crate::object::{Quantity, Special, Value, Version, time};

pub fn call(function: F, arguments: &[Value]) -> Outcome {
    let [value] = arguments else { return None };
    let parsed = |result: Option<Value>, wanted: &str| {
        Some(result.ok_or_else(|| Problem::about(format!("this is not {wanted}"), value)))
    };
    let special = |result: Option<Special>, wanted: &str| parsed(result.map(Value::from), wanted);
    match (function, value, value.as_special()) {
        (F::Int, Value::Int(_), _)
        | (F::Double, Value::Double(_), _)
        | (F::Bool, Value::Bool(_), _)
        | (F::String, Value::String(_), _)
        | (F::Duration, _, Some(Special::Duration(_)))
        | (F::Timestamp, _, Some(Special::Timestamp(_))) => ok(value.clone()),
        (F::Int, Value::Double(number), _) => {
            parsed((number.abs() < i64::MAX as f64).then_some(Value::Int(*number as i64)), "in the range of an int")
        }
        (F::Int, Value::String(text), _) => parsed(text.parse().ok().map(Value::Int), "an int"),
        (F::Int, _, Some(Special::Timestamp(nanos))) => ok(nanos.div_euclid(time::SECOND) as i64),
        (F::Int, _, Some(Special::Duration(nanos))) => ok(*nanos),
        (F::Double, Value::Int(number), _) => ok(*number as f64),
        (F::Double, Value::String(text), _) => parsed(text.parse().ok().map(Value::Double), "a double"),
        (F::Bool, Value::String(text), _) => match text.as_str() {
            "1" | "t" | "T" | "true" | "TRUE" | "True" => ok(true),
            "0" | "f" | "F" | "false" | "FALSE" | "False" => ok(false),
            _ => parsed(None, "true or false"),
        },
        (F::String, Value::Double(number), _) => ok(double_text(*number)),
        (F::String, _, Some(Special::Optional(_) | Special::Type(_))) => None,
        (F::String, Value::Int(_) | Value::Bool(_) | Value::Special(_), _) => ok(value.to_message()),
        (F::Duration, Value::String(text), _) => {
            special(time::parse_duration(text).map(Special::Duration), "a duration")
        }
        (F::Timestamp, Value::String(text), _) => {
            special(time::parse_timestamp(text).map(Special::Timestamp), "a timestamp")
        }
        (F::Timestamp, Value::Int(seconds), _) => Some(super::time::timestamp(i128::from(*seconds) * time::SECOND)),
        (F::Quantity, Value::String(_) | Value::Int(_) | Value::Double(_), _) => {
            special(Quantity::of_field(value).map(Special::Quantity), "a quantity")
        }
        (F::IsQuantity, Value::String(_) | Value::Int(_) | Value::Double(_), _) => {
            ok(Quantity::of_field(value).is_some())
        }
        (F::Version, Value::String(text), _) => {
            special(Version::parse(text).map(Special::Version), "a semantic version")
        }
        _ => None,
    }
}

/// Go's `%g`, which is what the API server prints.
fn double_text(number: f64) -> String {
    let scientific = format!("{number:e}");
    match scientific.split_once('e').and_then(|(digits, exponent)| Some((digits, exponent.parse::<i32>().ok()?))) {
        Some((digits, exponent)) if !(-4..21).contains(&exponent) => format!("{digits}e{exponent:+03}"),
        None if number.is_infinite() => if number > 0.0 { "+Inf" } else { "-Inf" }.into(),
        _ => number.to_string(),
    }
}
