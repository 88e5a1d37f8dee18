//! What the server stores of a value, as far as the schema says.

use std::collections::HashSet;

use super::{Shape, Type};
use crate::object::{Path, Quantity, Text, Value};

/// A shape can hold itself, and a damaged one could fill defaults for ever.
const MAX_DEFAULT_DEPTH: usize = 150;

/// `value` without nulls and meaningless empties, and with the schema's defaults. Built-in kinds (`typed`) are decoded
/// into Go types, which also spells their quantities and base64 canonically.
pub fn stored_form(value: &Value, shape: Shape<'_>, typed: bool) -> Value {
    changed_form(value, shape, typed, 0).unwrap_or_else(|| value.clone())
}

/// `None` if the value is stored as it is, so that it stays shared.
fn changed_form(value: &Value, shape: Shape<'_>, typed: bool, depth: usize) -> Option<Value> {
    match value {
        Value::Map(map) => {
            let mut entries: Option<Vec<(Text, Value)>> = None;
            for (index, (key, member)) in map.iter().enumerate() {
                let field = shape.field_or_any(key);
                let changed = match typed && shape.ty == Type::Map && field.ty == Type::Quantity {
                    // A list of resources is rounded, too.
                    true => spelled(Quantity::of_field(member).map(Quantity::in_whole_thousandths), member),
                    false => changed_form(member, field, typed, depth + 1),
                };
                let is_dropped = is_dropped(changed.as_ref().unwrap_or(member), field);
                if entries.is_none() && (is_dropped || changed.is_some()) {
                    entries = Some(map.entries()[..index].to_vec());
                }
                if let Some(entries) = entries.as_mut().filter(|_| !is_dropped) {
                    entries.push((key.clone(), changed.unwrap_or_else(|| member.clone())));
                }
            }
            for (key, default) in shape.defaults.iter().filter(|_| depth < MAX_DEFAULT_DEPTH) {
                let present = entries.as_deref().unwrap_or(map.entries()).iter().any(|(other, _)| other == key);
                if !present && (depth > 0 || key != "status") {
                    let filled = changed_form(default, shape.field_or_any(key), typed, depth + 1);
                    let entries = entries.get_or_insert_with(|| map.entries().to_vec());
                    entries.push((key.clone(), filled.unwrap_or_else(|| default.clone())));
                }
            }
            entries.map(Value::from_iter)
        }
        Value::List(items) => {
            let form = |item| changed_form(item, shape.item(), typed, depth + 1);
            let (first, changed) = items.iter().enumerate().find_map(|(index, item)| Some((index, form(item)?)))?;
            let rest = items[first + 1..].iter().map(|item| form(item).unwrap_or_else(|| item.clone()));
            Some(items[..first].iter().cloned().chain([changed]).chain(rest).collect())
        }
        Value::String(text) if typed && shape.base64 => {
            text.contains(['\r', '\n']).then(|| text.replace(['\r', '\n'], "").into())
        }
        _ if typed && shape.ty == Type::Quantity => spelled(Quantity::of_field(value), value),
        _ => None,
    }
}

/// The canonical spelling of `amount`, unless `written` is that already.
fn spelled(amount: Option<Quantity>, written: &Value) -> Option<Value> {
    Some(Value::from(amount?.to_string())).filter(|canonical| canonical != written)
}

fn is_dropped(value: &Value, shape: Shape<'_>) -> bool {
    match value {
        Value::Null => !shape.nullable,
        _ if !shape.omit_empty => false,
        Value::Bool(flag) => !flag,
        Value::Int(number) => *number == 0,
        Value::String(text) => text.is_empty(),
        other => other.is_empty_collection(),
    }
}

/// `new`, with each quantity that equals the one in `old` spelled as it is there.
pub fn respelled(new: &Value, old: &Value, shape: Shape<'_>) -> Value {
    match new {
        _ if new == old || shape.ty == Type::Any => new.clone(),
        Value::Map(map) => {
            let member = |key, new: &Value| {
                old.get(key).map_or_else(|| new.clone(), |old| respelled(new, old, shape.field_or_any(key)))
            };
            map.iter().map(|(key, new)| (key.clone(), member(key, new))).collect()
        }
        Value::List(items) => {
            let item = |(index, new): (usize, &Value)| {
                counterpart(new, index, old, shape).map_or_else(|| new.clone(), |old| respelled(new, old, shape.item()))
            };
            items.iter().enumerate().map(item).collect()
        }
        _ if shape.ty == Type::Quantity
            && Quantity::of_field(new).is_some_and(|new| Some(new) == Quantity::of_field(old)) =>
        {
            old.clone()
        }
        _ => new.clone(),
    }
}

/// The item of the list `others` that has the same keys as `item`, or else the same position.
pub fn counterpart<'v>(item: &Value, index: usize, others: &'v Value, list: Shape<'_>) -> Option<&'v Value> {
    let others = others.as_list()?;
    match list.identity_of(item) {
        None => others.get(index),
        identity => others.get(index).into_iter().chain(others).find(|other| list.identity_of(other) == identity),
    }
}

/// A field that the server would refuse or drop.
pub enum Misfit {
    Undeclared {
        path: Path,
        declared: Vec<Text>,
    },
    WrongType {
        path: Path,
        expected: Type,
        found: &'static str,
    },
    /// An item with the same keys as an earlier one.
    Repeated {
        path: Path,
    },
}

pub fn misfits(value: &Value, shape: Shape<'_>) -> Vec<Misfit> {
    let mut found = Vec::new();
    find_misfits(value, shape, &mut Path::default(), &mut found);
    found
}

fn find_misfits(value: &Value, shape: Shape<'_>, at: &mut Path, found: &mut Vec<Misfit>) {
    if !shape.ty.accepts(value) {
        return found.push(Misfit::WrongType { path: at.clone(), expected: shape.ty, found: value.type_name() });
    }
    let mut identities = HashSet::new();
    for (segment, child) in value.children().filter(|_| shape.ty != Type::Any) {
        let child_shape = shape.child(&segment);
        at.0.push(segment);
        if shape.ty == Type::List
            && shape.identity_of(child).is_some_and(|identity| !identities.insert(identity.to_string()))
        {
            found.push(Misfit::Repeated { path: at.clone() });
        }
        match child_shape {
            Some(child_shape) => find_misfits(child, child_shape, at, found),
            None => {
                found.push(Misfit::Undeclared { path: at.clone(), declared: shape.fields.keys().cloned().collect() })
            }
        }
        at.0.pop();
    }
}

/// `value` without the fields that the schema does not declare.
pub fn declared_part(value: &Value, shape: Shape<'_>) -> Value {
    match value {
        Value::Map(map) => map
            .iter()
            .filter_map(|(key, member)| Some((key.clone(), declared_part(member, shape.field(key)?))))
            .collect(),
        Value::List(items) => items.iter().map(|item| declared_part(item, shape.item())).collect(),
        other => other.clone(),
    }
}
