//! The changes that a CRD's `self == oldSelf` validations refuse.

use super::stored::counterpart;
use super::{Merge, Shape, Type};
use crate::object::diff::{Change, diff};
use crate::object::{Path, Segment, Value, canonical};

pub fn frozen_changes(old: &Value, new: &Value, shape: Shape<'_>) -> Vec<Change> {
    let mut changes = Vec::new();
    walk(old, new, shape, &mut Path::default(), &mut changes);
    changes
}

/// The server judges such a validation only where it can pair an old value with a new one.
fn walk(old: &Value, new: &Value, shape: Shape<'_>, at: &mut Path, changes: &mut Vec<Change>) {
    if old == new {
        return;
    }
    if shape.frozen {
        if unordered(old, shape) != unordered(new, shape) {
            changes.extend(diff(old, new).into_iter().map(|change| Change { path: at.join(&change.path.0), ..change }));
        }
        return;
    }
    if shape.ty == Type::Any {
        return;
    }
    for (segment, child) in new.children() {
        let paired = match &segment {
            Segment::Index(index) if matches!(shape.merge, Merge::Keys(_)) => counterpart(child, *index, old, shape),
            Segment::Field(name) => old.get(name),
            _ => None,
        };
        if let (Some(paired), Some(child_shape)) = (paired, shape.child(&segment)) {
            at.0.push(segment);
            walk(paired, child, child_shape, at, changes);
            at.0.pop();
        }
    }
}

/// In a CRD's CEL, sets and keyed lists are equal in any order.
fn unordered(value: &Value, shape: Shape<'_>) -> Value {
    match value {
        Value::Map(map) => {
            map.iter().map(|(key, member)| (key.clone(), unordered(member, shape.field_or_any(key)))).collect()
        }
        Value::List(items) => {
            let mut items: Vec<Value> = items.iter().map(|item| unordered(item, shape.item())).collect();
            if matches!(shape.merge, Merge::Set | Merge::Keys(_)) {
                items.sort_by_cached_key(canonical::to_json);
            }
            items.into()
        }
        other => other.clone(),
    }
}
