//! Conversions between types.

use super::outcome::{Outcome, fail, ok};
use super::time::timestamp;
use crate::eval::fault::Problem;
use crate::ir::Function as F;
use crate::object::{Quantity, Special, Value, Version, time};

pub fn call(function: F, arguments: &[Value]) -> Outcome {
    let [value] = arguments else { return None };
    match function {
        F::Int => to_int(value),
        F::Double => to_double(value),
        F::Bool => to_bool(value),
        F::String => to_text(value),
        F::Duration => to_duration(value),
        F::Timestamp => to_timestamp(value),
        F::Quantity if may_be_quantity(value) => {
            converted(Quantity::of_field(value).map(Special::Quantity), value, "a quantity")
        }
        F::IsQuantity if may_be_quantity(value) => ok(Quantity::of_field(value).is_some()),
        F::Version => converted(Version::parse(value.as_str()?).map(Special::Version), value, "a semantic version"),
        _ => None,
    }
}

/// `result`, or else the problem that `given` is not what is `wanted`.
pub fn converted(result: Option<impl Into<Value>>, given: &Value, wanted: &str) -> Outcome {
    match result {
        Some(result) => ok(result),
        None => fail(Problem::about(format!("this is not {wanted}"), given)),
    }
}

fn may_be_quantity(value: &Value) -> bool {
    matches!(value, Value::String(_) | Value::Int(_) | Value::Double(_))
}

fn to_int(value: &Value) -> Outcome {
    match value {
        Value::Int(number) => ok(*number),
        Value::Double(number) => {
            let fits = number.abs() < i64::MAX as f64;
            converted(fits.then_some(*number as i64), value, "in the range of an int")
        }
        Value::String(text) => converted(text.parse::<i64>().ok(), value, "an int"),
        _ => match value.as_special()? {
            Special::Timestamp(nanos) => ok(nanos.div_euclid(time::SECOND) as i64),
            Special::Duration(nanos) => ok(*nanos),
            _ => None,
        },
    }
}

fn to_double(value: &Value) -> Outcome {
    match value {
        Value::Double(number) => ok(*number),
        Value::Int(number) => ok(*number as f64),
        Value::String(text) => converted(text.parse::<f64>().ok(), value, "a double"),
        _ => None,
    }
}

fn to_bool(value: &Value) -> Outcome {
    if let Value::Bool(flag) = value {
        return ok(*flag);
    }
    let flag = match value.as_str()? {
        "1" | "t" | "T" | "true" | "TRUE" | "True" => Some(true),
        "0" | "f" | "F" | "false" | "FALSE" | "False" => Some(false),
        _ => None,
    };
    converted(flag, value, "true or false")
}

fn to_text(value: &Value) -> Outcome {
    match value {
        Value::String(_) => ok(value.clone()),
        Value::Double(number) => ok(double_text(*number)),
        Value::Special(special)
            if matches!(
                **special,
                Special::Optional(_) | Special::Type(_) | Special::Url(_) | Special::Semver(_) | Special::Format(_)
            ) =>
        {
            None
        }
        Value::Int(_) | Value::Bool(_) | Value::Special(_) => ok(value.to_message()),
        Value::Null | Value::List(_) | Value::Map(_) => None,
    }
}

fn to_duration(value: &Value) -> Outcome {
    if let Some(Special::Duration(_)) = value.as_special() {
        return ok(value.clone());
    }
    converted(time::parse_duration(value.as_str()?).map(Special::Duration), value, "a duration")
}

fn to_timestamp(value: &Value) -> Outcome {
    match value {
        Value::String(text) => converted(time::parse_timestamp(text).map(Special::Timestamp), value, "a timestamp"),
        Value::Int(seconds) => timestamp(i128::from(*seconds) * time::SECOND),
        Value::Special(special) if matches!(**special, Special::Timestamp(_)) => ok(value.clone()),
        _ => None,
    }
}

/// Go's `%g`, which is what the API server prints.
fn double_text(number: f64) -> String {
    if number.is_infinite() {
        return if number > 0.0 { "+Inf".into() } else { "-Inf".into() };
    }
    let scientific = format!("{number:e}");
    if let Some((digits, exponent)) = scientific.split_once('e')
        && let Ok(exponent) = exponent.parse::<i32>()
        && !(-4..21).contains(&exponent)
    {
        return format!("{digits}e{exponent:+03}");
    }
    number.to_string()
}
