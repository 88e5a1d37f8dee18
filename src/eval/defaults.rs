//! An object as the server would hold it at admission.

use super::{Inputs, Scope, quirks};
use crate::ir::{FieldDefault, Node, RuleSet};
use crate::object::{Object, Path, Segment, Value, secret};
use crate::schema::stored::{Storage, stored_form};
use crate::schema::{Catalog, Shape, Type};

/// `object` in stored form, with every default filled in. `old` is what the server holds now, if this is an update.
pub fn with_defaults(rules: &RuleSet, catalog: &Catalog, object: &Object, old: Option<&Value>) -> Object {
    fill(rules, catalog, object, old, Defaults::All)
}

/// The same for a new object, with only the defaults that the rules can see.
pub fn defaults_for_checks(rules: &RuleSet, catalog: &Catalog, object: &Object) -> Object {
    fill(rules, catalog, object, None, Defaults::VisibleToRules)
}

#[derive(Clone, Copy, PartialEq)]
enum Defaults {
    All,
    VisibleToRules,
}

fn fill(rules: &RuleSet, catalog: &Catalog, object: &Object, old: Option<&Value>, wanted: Defaults) -> Object {
    let shape = catalog.shape_of(object);
    let storage = Storage::of(catalog.of(object));
    let mut value = object.value().clone();
    secret::fold_string_data(&mut value);
    value = stored_form(&value, shape, storage);
    let mut absent: &[Segment] = &[];
    let defaults = rules.facts_of(object).flat_map(|facts| facts.defaults.iter().map(move |default| (facts, default)));
    for (facts, default) in defaults {
        if (default.uses.old && old.is_none()) || (wanted == Defaults::VisibleToRules && !default.is_visible) {
            continue;
        }
        // Most defaults are for parts that the object lacks, and neighbours share the way there.
        if !absent.is_empty() && default.holder.0.starts_with(absent) {
            continue;
        }
        let reached = Path::reach(&default.holder.0, &value);
        if reached < default.holder.0.len() {
            absent = &default.holder.0[..=reached];
            continue;
        }
        for (path, filled) in missing(default, &value, old) {
            absent = &[];
            let field = shape.at(&path.0).unwrap_or(Shape::any());
            let filled = stored_form(&filled, field, storage);
            let is_dropped = field.omit_empty && filled.is_empty_collection();
            let stays_empty = is_empty_pointer(&path, &value, shape) && facts.is_built_in();
            if !is_dropped && !stays_empty {
                path.set(&mut value, filled);
            }
        }
    }
    quirks::apply(object.kind(), &mut value, old);
    object.with_value(value)
}

/// Whether the field is a pointer to an empty string, which gets no default. Other empty strings have been dropped,
/// or are the default of their schema.
fn is_empty_pointer(path: &Path, object: &Value, root: Shape<'_>) -> bool {
    let Some((Segment::Field(name), holder)) = path.0.split_last() else { return false };
    path.get(object).and_then(Value::as_str) == Some("")
        && root.at(holder).is_some_and(|holder| holder.ty == Type::Struct && !holder.defaults.contains_key(name))
}

/// Each place that `default` fills, and with what.
fn missing(default: &FieldDefault, object: &Value, old: Option<&Value>) -> Vec<(Path, Value)> {
    let mut filled = Vec::new();
    default.holder.visit(object, &mut |at, holder| {
        if let Some(value) = filled_field(default, holder, Inputs { old, ..Inputs::of(object) }) {
            filled.push((at.join(&[Segment::Field(default.field.clone())]), value));
        }
    });
    filled
}

/// What the field of `holder` becomes; `None` if it stays as it is.
fn filled_field(default: &FieldDefault, holder: &Value, inputs: Inputs<'_>) -> Option<Value> {
    match holder.as_map()?.get(&default.field) {
        None | Some(Value::Null) => default_value(default, holder, inputs),
        Some(Value::String(text)) if text.is_empty() => default_value(default, holder, inputs),
        // A map gets the keys that it lacks.
        Some(Value::Map(present)) => {
            let value = default_value(default, holder, inputs)?;
            let defaults = value.as_map()?;
            if defaults.keys().all(|key| present.contains(key)) {
                return None;
            }
            Some(defaults.iter().chain(present.iter()).cloned().collect())
        }
        Some(_) => None,
    }
}

/// A default that is null, or cannot be computed, is one that the server does not fill.
fn default_value(default: &FieldDefault, holder: &Value, inputs: Inputs<'_>) -> Option<Value> {
    let value = match &default.value.node {
        Node::Literal(value) => value.clone(),
        _ => Scope::new(&[], inputs).evaluate_on(&default.value, Some(holder)).ok()?.to_plain(),
    };
    if value.is_null() { None } else { Some(value) }
}
