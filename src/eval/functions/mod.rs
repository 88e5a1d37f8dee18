//! The operators and functions, over values that are already computed.

mod arithmetic;
mod convert;
mod format;
mod lists;
mod strings;
mod time;

pub(super) use lists::sorted_by_key;

use super::Scope;
use super::fault::{Cause, Problem};
use crate::ir::Function;
use crate::object::{Special, Value, canonical};
use crate::wording::with_article;

/// `None` if the function does not take such arguments.
type Outcome = Option<Result<Value, Problem>>;

fn ok(value: impl Into<Value>) -> Outcome {
    Some(Ok(value.into()))
}

pub(super) fn call(
    scope: &Scope<'_>,
    function: Function,
    arguments: &[Value],
    regex: Option<&regex::Regex>,
) -> Result<Value, Problem> {
    charge(scope, function, arguments)?;
    let outcome = general(function, arguments)
        .or_else(|| arithmetic::call(function, arguments))
        .or_else(|| strings::call(scope, function, arguments, regex))
        .or_else(|| lists::call(scope, function, arguments))
        .or_else(|| convert::call(function, arguments))
        .or_else(|| time::call(function, arguments));
    outcome.unwrap_or_else(|| {
        let given: Vec<String> = arguments.iter().map(|argument| with_article(argument.type_name())).collect();
        Err(Problem::new(format!("`{}` does not take {}", function.name(), given.join(" and "))))
    })
}

fn charge(scope: &Scope<'_>, function: Function, arguments: &[Value]) -> Result<(), Problem> {
    use Function as F;
    let is_flat = |value: &Value| !matches!(value, Value::List(_) | Value::Map(_) | Value::Special(_));
    match (function, arguments) {
        (F::Equal | F::NotEqual, [a, b]) if is_flat(a) || is_flat(b) => Ok(()),
        (F::In, [_, Value::Map(_)]) | (F::Size, [Value::List(_) | Value::Map(_)]) => Ok(()),
        (F::Dyn | F::Type | F::Label | F::Annotation | F::First | F::Last, _) => Ok(()),
        (F::OptionalOf | F::HasValue | F::Value | F::Or | F::OrValue, _) => Ok(()),
        (F::Add, [Value::List(a), Value::List(b)]) => scope.charge(
            2 * (a.len() + b.len())
                + a.iter().chain(b.iter()).filter_map(Value::as_str).map(|text| text.len() / 16).sum::<usize>(),
        ),
        _ => arguments.iter().try_for_each(|argument| scope.charge_for(argument)),
    }
}

fn general(function: Function, arguments: &[Value]) -> Outcome {
    use Function as F;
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
        (F::Label | F::Annotation, [object @ Value::Map(_), Value::String(key)]) => ok(object
            .at(&["metadata", if function == F::Label { "labels" } else { "annotations" }, key])
            .cloned()
            .unwrap_or_default()),
        (F::OptionalNone, []) => ok(Value::optional(None)),
        (F::OptionalOf, [value]) => ok(Value::optional(Some(value.clone()))),
        (F::OptionalOfNonZero, [value]) => {
            let zeros = [Value::Null, false.into(), Value::Int(0), "".into(), Special::Duration(0).into()];
            ok(Value::optional((!value.is_empty_collection() && !zeros.contains(value)).then(|| value.clone())))
        }
        (F::HasValue, [optional]) => ok(optional.as_optional()?.is_some()),
        (F::Value, [optional]) => Some(
            optional
                .as_optional()?
                .cloned()
                .ok_or_else(|| Problem::new("the optional has no value").caused_by(Cause::Missing)),
        ),
        (F::Or, [none, other]) => none.as_optional().and(other.as_optional()).and_then(|_| ok(other.clone())),
        (F::OrValue, [none, fallback]) => none.as_optional().and_then(|_| ok(fallback.clone())),
        _ => None,
    }
}
