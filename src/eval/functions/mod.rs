//! The operators and functions, over values that are already computed.

mod arithmetic;
mod convert;
mod format;
mod general;
mod lists;
mod named_formats;
mod network;
mod outcome;
mod strings;
mod time;
mod versions;

pub(super) use arithmetic::compare;
pub(super) use lists::sorted_by_key;
pub use named_formats::has_named_format;

use super::budget::Budget;
use super::fault::{Cause, Problem};
use crate::ir::Function;
use crate::object::Value;
use crate::wording::with_article;

pub(super) fn call(
    budget: &Budget,
    function: Function,
    arguments: &[Value],
    regex: Option<&regex::Regex>,
) -> Result<Value, Problem> {
    charge(budget, function, arguments)?;
    let outcome = general::call(function, arguments)
        .or_else(|| arithmetic::call(function, arguments))
        .or_else(|| strings::call(budget, function, arguments, regex))
        .or_else(|| lists::call(budget, function, arguments))
        .or_else(|| convert::call(function, arguments))
        .or_else(|| time::call(function, arguments))
        .or_else(|| versions::call(function, arguments))
        .or_else(|| network::call(function, arguments))
        .or_else(|| named_formats::call(function, arguments));
    outcome.unwrap_or_else(|| {
        let given: Vec<String> = arguments.iter().map(|argument| with_article(argument.type_name())).collect();
        Err(Problem::new(format!("`{}` does not take {}", function.name(), given.join(" and ")))
            .caused_by(Cause::WrongType))
    })
}

/// Charges for reading the arguments. A function whose work or result can be larger charges for that itself.
fn charge(budget: &Budget, function: Function, arguments: &[Value]) -> Result<(), Problem> {
    use Function as F;
    let is_flat = |value: &Value| !matches!(value, Value::List(_) | Value::Map(_) | Value::Special(_));
    match (function, arguments) {
        (F::Equal | F::NotEqual, [a, b]) if is_flat(a) || is_flat(b) => Ok(()),
        (F::In, [_, Value::Map(_)]) | (F::Size, [Value::List(_) | Value::Map(_)]) => Ok(()),
        (F::Dyn | F::Type | F::Label | F::Annotation | F::First | F::Last, _) => Ok(()),
        (F::OptionalOf | F::HasValue | F::Value | F::Or | F::OrValue, _) => Ok(()),
        (F::Add, [Value::List(a), Value::List(b)]) => {
            let texts = a.iter().chain(b.iter()).filter_map(Value::as_str);
            budget.charge(2 * (a.len() + b.len()) + texts.map(|text| text.len() / 16).sum::<usize>())
        }
        _ => {
            for argument in arguments {
                budget.charge_for(argument)?;
            }
            Ok(())
        }
    }
}
