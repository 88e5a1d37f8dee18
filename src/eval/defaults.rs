//! An object as the server would hold it at admission.

use super::{Inputs, Scope};
use crate::ir::{FieldDefault, Node, RuleSet};
use crate::object::{Object, Path, Segment, Value, secret};
use crate::schema::Catalog;
use crate::schema::stored::stored_form;

/// `object` in stored form, with every default filled in. `old` is what the server holds now, if this is an update.
pub fn with_defaults(rules: &RuleSet, catalog: &Catalog, object: &Object, old: Option<&Value>) -> Object {
    fill(rules, catalog, object, old, false)
}

/// The same for a new object, with only the defaults that the rules can see.
pub fn defaults_for_checks(rules: &RuleSet, catalog: &Catalog, object: &Object) -> Object {
    fill(rules, catalog, object, None, true)
}

fn fill(rules: &RuleSet, catalog: &Catalog, object: &Object, old: Option<&Value>, only_visible: bool) -> Object {
    let (shape, typed) = (catalog.shape_of(object), catalog.of(object).is_some_and(|schema| !schema.custom));
    let mut value = object.value().clone();
    secret::fold_string_data(&mut value);
    value = stored_form(&value, shape, typed);
    let defaults = rules.facts_of(object).flat_map(|facts| &facts.defaults);
    for default in
        defaults.filter(|default| (old.is_some() || !default.uses.old) && (default.is_visible || !only_visible))
    {
        for (path, filled) in missing(default, &value, old) {
            let filled = stored_form(&filled, shape.at(&path.0).unwrap_or(crate::schema::Shape::any()), typed);
            if !(filled.is_empty_collection() && shape.at(&path.0).is_some_and(|field| field.omit_empty)) {
                path.set(&mut value, filled);
            }
        }
    }
    super::quirks::apply(object.kind(), &mut value, old);
    object.with_value(value)
}

/// Each place that `default` fills, and with what.
fn missing(default: &FieldDefault, object: &Value, old: Option<&Value>) -> Vec<(Path, Value)> {
    let mut filled = Vec::new();
    default.holder.visit(object, &mut |at, holder| {
        let present = holder.get(&default.field).filter(|present| !present.is_null() && present.as_str() != Some(""));
        if holder.as_map().is_none() || present.is_some_and(|present| present.as_map().is_none()) {
            return;
        }
        let value = match &default.value.node {
            Node::Literal(value) => value.clone(),
            // A default that cannot be computed is one that the server does not fill.
            _ => Scope::new(&[], Inputs { old, ..Inputs::of(object) })
                .evaluate_on(&default.value, Some(holder))
                .map(|value| value.to_plain())
                .unwrap_or_default(),
        };
        let value = match present {
            None => value,
            Some(present) if value.entries_at(&[]).iter().all(|(key, _)| present.get(key).is_some()) => return,
            Some(present) => value.entries_at(&[]).iter().chain(present.entries_at(&[])).cloned().collect(),
        };
        if !value.is_null() {
            filled.push((at.join(&[Segment::Field(default.field.clone())]), value));
        }
    });
    filled
}
