//! An apply that takes the last item or field out of a list or a map removes that too, even if it is written as empty.

use super::predict::Prediction;
use crate::eval::with_defaults;
use crate::object::{Object, Path, Segment, Value};
use crate::plan::model::Context;
use crate::schema::stored::{Storage, counterpart};
use crate::schema::{Merge, Shape};

/// The successor as the server validates it. A custom resource keeps its emptied maps, as kmolt patches those first.
pub fn without_emptied_fields(context: Context<'_>, Prediction { old, new, merged, .. }: &Prediction) -> Object {
    let mut paths = emptied(old.value(), merged, context.catalog.shape_of(new), &Path::default());
    if Storage::of(context.catalog.of(new)) == Storage::Json {
        paths.retain(|path| path.get(merged).is_some_and(|value| value.as_list().is_some()));
    }
    if paths.is_empty() {
        return new.clone();
    }
    let mut value = merged.clone();
    for path in &paths {
        path.remove(&mut value);
    }
    with_defaults(context.rules, context.catalog, &new.with_value(value), Some(old.value()))
}

fn emptied(old: &Value, new: &Value, shape: Shape<'_>, at: &Path) -> Vec<Path> {
    let is_replaced_whole = shape.merge == Merge::Atomic || (new.as_list().is_some() && shape.merge == Merge::Usual);
    if is_replaced_whole || old == new {
        return Vec::new();
    }
    if new.is_empty_collection() {
        return vec![at.clone()];
    }
    let mut paths = Vec::new();
    for (segment, child) in new.children() {
        let before = match segment {
            Segment::Index(index) => counterpart(child, index, old, shape),
            _ => segment.child_of(old),
        };
        if let (Some(before), Some(child_shape)) = (before, shape.child(&segment)) {
            paths.extend(emptied(before, child, child_shape, &at.join(&[segment])));
        }
    }
    paths
}
