//! Lists, and lists as sets.

use std::cmp::Ordering;

use super::arithmetic::{self, compare};
use super::{Outcome, Problem, Scope, ok, time};
use crate::ir::Function as F;
use crate::object::Value;

pub fn call(scope: &Scope<'_>, function: F, arguments: &[Value]) -> Outcome {
    use Value::{Int, List};
    if let (F::Range, [Int(count)]) = (function, arguments) {
        return Some(
            scope
                .charge(usize::try_from(*count).unwrap_or(0).saturating_mul(2))
                .map(|()| (0..*count).map(Int).collect()),
        );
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
        (F::Unwrap, []) => ok(items
            .iter()
            .map(Value::as_optional)
            .collect::<Option<Vec<_>>>()?
            .into_iter()
            .flatten()
            .cloned()
            .collect::<Value>()),
        (F::Join, []) => join(scope, items, ""),
        (F::Join, [Value::String(separator)]) => join(scope, items, separator),
        (F::Sum, []) => items.split_first().map_or(ok(0_i64), |(first, rest)| sum(first, rest)),
        (F::Min | F::Least, []) => Some(extreme(items, Ordering::Less)),
        (F::Max | F::Greatest, []) => Some(extreme(items, Ordering::Greater)),
        (F::Greatest | F::Least, _) => None,
        (F::IsSorted, []) => Some(
            items
                .windows(2)
                .try_fold(true, |sorted, pair| Ok(sorted && order(&pair[0], &pair[1])?.is_le()))
                .map(Value::Bool),
        ),
        (F::Sort, []) => Some(sorted_by_key(items.iter().map(|item| (item.clone(), item.clone())).collect())),
        (F::Flatten, []) => ok(flatten(items, 1)),
        (F::Flatten, [Int(depth @ 0..)]) => ok(flatten(items, *depth)),
        (F::Slice, [Int(start), Int(end)]) => {
            let slice = usize::try_from(*start)
                .ok()
                .zip(usize::try_from(*end).ok())
                .and_then(|(start, end)| items.get(start..end));
            Some(slice.map(|slice| slice.to_vec().into()).ok_or_else(|| Problem::new("the slice is outside the list")))
        }
        (F::Distinct, []) => Some(scope.charge(items.len().saturating_pow(2) / 4).map(|()| {
            items
                .iter()
                .enumerate()
                .filter(|(index, item)| !items[..*index].contains(item))
                .map(|(_, item)| item.clone())
                .collect()
        })),
        (F::SetContains | F::SetEquivalent | F::SetIntersects, [List(others)]) => {
            let includes = |whole: &[Value], part: &[Value]| part.iter().all(|item| whole.contains(item));
            Some(scope.charge(items.len().saturating_mul(others.len()) / 2).map(|()| match function {
                F::SetIntersects => others.iter().any(|item| items.contains(item)).into(),
                _ => (includes(items, others) && (function == F::SetContains || includes(others, items))).into(),
            }))
        }
        _ => None,
    }
}

fn order(a: &Value, b: &Value) -> Result<Ordering, Problem> {
    compare(a, b).flatten().ok_or_else(|| {
        Problem::new(format!("there is no order between {} and {} values", a.type_name(), b.type_name()))
    })
}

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
    let first = items.first().ok_or_else(|| Problem::new("an empty list has no smallest or largest item"))?;
    items.iter().try_fold(first, |best, item| Ok(if order(item, best)? == wanted { item } else { best })).cloned()
}

fn sum(first: &Value, rest: &[Value]) -> Outcome {
    let mut total = Some(first.clone()).filter(|first| ["int", "double", "duration"].contains(&first.type_name()))?;
    for item in rest {
        let pair = [total, item.clone()];
        total = match arithmetic::call(F::Add, &pair).or_else(|| time::call(F::Add, &pair))? {
            Ok(total) => total,
            failure => return Some(failure),
        };
    }
    ok(total)
}

fn join(scope: &Scope<'_>, items: &[Value], separator: &str) -> Outcome {
    let parts: Vec<&str> = items.iter().map(Value::as_str).collect::<Option<_>>()?;
    Some(scope.charge(items.len().saturating_mul(separator.len()) / 16).map(|()| parts.join(separator).into()))
}

fn flatten(items: &[Value], depth: i64) -> Vec<Value> {
    let parts = items.iter().flat_map(|item| match item.as_list() {
        Some(inner) if depth > 0 => flatten(inner, depth - 1),
        _ => vec![item.clone()],
    });
    parts.collect()
}
