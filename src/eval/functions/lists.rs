//! Lists, and lists as sets.

use std::cmp::Ordering;

use super::arithmetic::{self, compare};
use super::outcome::{Outcome, ok};
use super::time;
use crate::eval::budget::Budget;
use crate::eval::fault::Problem;
use crate::ir::Function as F;
use crate::object::{Special, Value};

pub fn call(budget: &Budget, function: F, arguments: &[Value]) -> Outcome {
    use Value::{Int, List};
    if let (F::Range, [Int(count)]) = (function, arguments) {
        return Some(range(budget, *count));
    }
    let [List(items), rest @ ..] = arguments else { return None };
    let position = |found: Option<usize>| ok(found.map_or(-1, |found| found as i64));
    match (function, rest) {
        (F::Add, [List(more)]) => ok(items.iter().chain(more.iter()).cloned().collect::<Value>()),
        (F::Size, []) => ok(items.len() as i64),
        (F::IndexOf, [item]) => position(items.iter().position(|other| other == item)),
        (F::LastIndexOf, [item]) => position(items.iter().rposition(|other| other == item)),
        (F::First, []) => ok(Value::optional(items.first().cloned())),
        (F::Last, []) => ok(Value::optional(items.last().cloned())),
        (F::Reverse, []) => ok(items.iter().rev().cloned().collect::<Value>()),
        (F::Unwrap, []) => present_values(items),
        (F::Join, []) => join(budget, items, ""),
        (F::Join, [Value::String(separator)]) => join(budget, items, separator),
        (F::Sum, []) => sum(items),
        (F::Min | F::Least, []) => Some(extreme(items, Ordering::Less)),
        (F::Max | F::Greatest, []) => Some(extreme(items, Ordering::Greater)),
        (F::IsSorted, []) => Some(is_sorted(items).map(Value::Bool)),
        (F::Sort, []) => Some(sorted_by_key(items.iter().map(|item| (item.clone(), item.clone())).collect())),
        (F::Flatten, []) => ok(flatten(items, 1)),
        (F::Flatten, [Int(depth @ 0..)]) => ok(flatten(items, *depth)),
        (F::Slice, [Int(start), Int(end)]) => Some(slice(items, *start, *end)),
        (F::Distinct, []) => Some(distinct(budget, items)),
        (F::SetContains | F::SetEquivalent | F::SetIntersects, [List(others)]) => {
            Some(compare_sets(budget, function, items, others).map(Value::Bool))
        }
        _ => None,
    }
}

fn range(budget: &Budget, count: i64) -> Result<Value, Problem> {
    budget.charge(usize::try_from(count).unwrap_or(0).saturating_mul(2))?;
    Ok((0..count).map(Value::Int).collect())
}

/// The values of a list of optionals.
fn present_values(optionals: &[Value]) -> Outcome {
    let mut values = Vec::new();
    for optional in optionals {
        if let Some(value) = optional.as_optional()? {
            values.push(value.clone());
        }
    }
    ok(values)
}

fn is_sorted(items: &[Value]) -> Result<bool, Problem> {
    for pair in items.windows(2) {
        if order(&pair[0], &pair[1])?.is_gt() {
            return Ok(false);
        }
    }
    Ok(true)
}

fn slice(items: &[Value], start: i64, end: i64) -> Result<Value, Problem> {
    if let (Ok(start), Ok(end)) = (usize::try_from(start), usize::try_from(end))
        && let Some(slice) = items.get(start..end)
    {
        return Ok(slice.iter().cloned().collect());
    }
    Err(Problem::new("the slice is outside the list"))
}

fn distinct(budget: &Budget, items: &[Value]) -> Result<Value, Problem> {
    budget.charge(items.len().saturating_pow(2) / 4)?;
    let firsts = items.iter().enumerate().filter(|(index, item)| !items[..*index].contains(item));
    Ok(firsts.map(|(_, item)| item.clone()).collect())
}

fn compare_sets(budget: &Budget, function: F, items: &[Value], others: &[Value]) -> Result<bool, Problem> {
    budget.charge(items.len().saturating_mul(others.len()) / 2)?;
    let includes = |whole: &[Value], part: &[Value]| part.iter().all(|item| whole.contains(item));
    Ok(match function {
        F::SetIntersects => others.iter().any(|item| items.contains(item)),
        F::SetContains => includes(items, others),
        _ => includes(items, others) && includes(others, items),
    })
}

fn order(a: &Value, b: &Value) -> Result<Ordering, Problem> {
    compare(a, b).flatten().ok_or_else(|| {
        Problem::new(format!("there is no order between {} and {} values", a.type_name(), b.type_name()))
    })
}

/// The second of each pair, in the order of the first.
pub fn sorted_by_key(mut keyed: Vec<(Value, Value)>) -> Result<Value, Problem> {
    // One type for all keys makes the order total, which sorting relies on.
    if let Some((first, _)) = keyed.first() {
        for (key, _) in &keyed {
            order(first, key)?;
            if key.type_name() != first.type_name() {
                return Err(Problem::expected("items of one type", key));
            }
        }
    }
    keyed.sort_by(|a, b| order(&a.0, &b.0).unwrap_or(Ordering::Equal));
    Ok(keyed.into_iter().map(|(_, item)| item).collect())
}

fn extreme(items: &[Value], wanted: Ordering) -> Result<Value, Problem> {
    let mut best = items.first().ok_or_else(|| Problem::new("an empty list has no smallest or largest item"))?;
    // The first item is compared with itself, so that a type without an order fails even in a list of one.
    for item in items {
        if order(item, best)? == wanted {
            best = item;
        }
    }
    Ok(best.clone())
}

fn sum(items: &[Value]) -> Outcome {
    let Some((first, rest)) = items.split_first() else { return ok(0_i64) };
    let is_duration = matches!(first.as_special(), Some(Special::Duration(_)));
    if !is_duration && !matches!(first, Value::Int(_) | Value::Double(_)) {
        return None;
    }
    let mut total = first.clone();
    for item in rest {
        let pair = [total, item.clone()];
        total = match arithmetic::call(F::Add, &pair).or_else(|| time::call(F::Add, &pair))? {
            Ok(total) => total,
            failure => return Some(failure),
        };
    }
    ok(total)
}

fn join(budget: &Budget, items: &[Value], separator: &str) -> Outcome {
    let parts: Vec<&str> = items.iter().map(Value::as_str).collect::<Option<_>>()?;
    Some(budget.charge(items.len().saturating_mul(separator.len()) / 16).map(|()| parts.join(separator).into()))
}

fn flatten(items: &[Value], depth: i64) -> Vec<Value> {
    let parts = items.iter().flat_map(|item| match item.as_list() {
        Some(inner) if depth > 0 => flatten(inner, depth - 1),
        _ => vec![item.clone()],
    });
    parts.collect()
}
