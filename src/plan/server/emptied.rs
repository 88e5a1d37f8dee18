//! An apply that takes the last item or field out of a list or a map removes that too, even if it is written as empty.

use super::predict::Prediction;
use crate::eval::with_defaults;
use crate::object::{Object, Path, Segment, Value};
use crate::plan::model::Context;
use crate::schema::stored::{Storage, counterpart};
use crate::schema::{Merge, Shape, Type};

/// The successor as the server validates it.
pub struct Emptied {
    pub successor: Object,

    /// The maps of a custom resource that another deployer's apply would leave as null, which the server refuses.
    pub null_maps: Vec<Path>,
}

pub fn without_emptied_fields(context: Context<'_>, Prediction { old, new, merged, .. }: &Prediction) -> Emptied {
    let shape = context.catalog.shape_of(new);
    let is_custom = Storage::of(context.catalog.of(new)) == Storage::Json;
    let mut value = merged.clone();
    let mut null_maps = Vec::new();
    let mut has_removed = false;
    for path in emptied(old.value(), merged, shape, &Path::default()) {
        if is_custom
            && !path.starts_at("metadata")
            && path.get(merged).is_some_and(|emptied| emptied.as_map().is_some())
        {
            // kmolt patches such a map first, so that it stays.
            if context.options.mode.applies() || shape.at(&path.0).is_none_or(|map| map.nullable || map.ty == Type::Any)
            {
                continue;
            }
            if !has_default(&path, shape) {
                null_maps.push(path);
                continue;
            }
        }
        path.remove(&mut value);
        has_removed = true;
    }
    if !has_removed {
        return Emptied { successor: new.clone(), null_maps };
    }
    Emptied {
        successor: with_defaults(context.rules, context.catalog, &new.with_value(value), Some(old.value())),
        null_maps,
    }
}

fn has_default(path: &Path, root: Shape<'_>) -> bool {
    let Some((Segment::Field(name), holder)) = path.0.split_last() else { return false };
    root.at(holder).is_some_and(|holder| holder.defaults.contains_key(name))
}

fn emptied(old: &Value, new: &Value, shape: Shape<'_>, at: &Path) -> Vec<Path> {
    let is_replaced_whole = shape.merge == Merge::Atomic || (new.as_list().is_some() && shape.merge == Merge::Usual);
    if is_replaced_whole || old.is_same(new) {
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
