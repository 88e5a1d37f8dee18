//! What the server stores of a value, as far as the schema says.

use std::collections::HashSet;

use super::{Schema, Shape, Type};
use crate::object::{Map, Path, Quantity, Segment, Text, Value};

/// A shape can hold itself, and a damaged one could fill defaults for ever.
const MAX_DEFAULT_DEPTH: usize = 150;

/// `value` without nulls and meaningless empties, and with the schema's defaults.
pub fn stored_form(value: &Value, shape: Shape<'_>, storage: Storage) -> Value {
    changed_form(value, shape, storage, 0).unwrap_or_else(|| value.clone())
}

/// What the server decodes an object into before it stores it.
#[derive(Clone, Copy, PartialEq)]
pub enum Storage {
    /// A built-in kind, whose quantities and base64 are then spelt canonically.
    GoTypes,
    /// A custom resource.
    Json,
}

impl Storage {
    /// A kind with no schema is taken for a custom one.
    pub fn of(schema: Option<&Schema>) -> Storage {
        if schema.is_some_and(|schema| !schema.custom) { Storage::GoTypes } else { Storage::Json }
    }
}

/// `None` if the value is stored as it is, so that it stays shared.
fn changed_form(value: &Value, shape: Shape<'_>, storage: Storage, depth: usize) -> Option<Value> {
    match value {
        Value::Map(map) => {
            let mut entries = changed_entries(map, shape, storage, depth);
            if depth < MAX_DEFAULT_DEPTH {
                add_defaults(&mut entries, map, shape, storage, depth);
            }
            entries.map(Value::from_iter)
        }
        Value::List(items) => changed_list(items, shape.item(), storage, depth),
        _ if storage == Storage::Json => None,
        Value::String(text) if shape.base64 => {
            text.contains(['\r', '\n']).then(|| text.replace(['\r', '\n'], "").into())
        }
        _ if shape.ty == Type::Quantity => spelled(Quantity::of_field(value)?, value),
        _ => None,
    }
}

/// The entries that are stored. They are copied only once one of them changes or is dropped.
fn changed_entries(map: &Map, shape: Shape<'_>, storage: Storage, depth: usize) -> Option<Vec<(Text, Value)>> {
    let mut entries: Option<Vec<(Text, Value)>> = None;
    for (index, (key, member)) in map.iter().enumerate() {
        let field = shape.field_or_any(key);
        // The server rounds the quantities of a `ResourceList`, too.
        let changed = if storage == Storage::GoTypes && shape.ty == Type::Map && field.ty == Type::Quantity {
            Quantity::of_field(member).and_then(|amount| spelled(amount.in_whole_thousandths(), member))
        } else {
            changed_form(member, field, storage, depth + 1)
        };
        let is_dropped = is_dropped(changed.as_ref().unwrap_or(member), field);
        if entries.is_none() && (is_dropped || changed.is_some()) {
            entries = Some(map.entries()[..index].to_vec());
        }
        if !is_dropped && let Some(entries) = &mut entries {
            entries.push((key.clone(), changed.unwrap_or_else(|| member.clone())));
        }
    }
    entries
}

/// Adds the defaults of absent fields to `entries`, which is `None` while they are still those of `map`.
fn add_defaults(entries: &mut Option<Vec<(Text, Value)>>, map: &Map, shape: Shape<'_>, storage: Storage, depth: usize) {
    for (key, default) in &shape.defaults {
        let is_present = entries.as_deref().unwrap_or(map.entries()).iter().any(|(other, _)| other == key);
        let is_objects_status = depth == 0 && key == "status";
        if is_present || is_objects_status {
            continue;
        }
        let filled = changed_form(default, shape.field_or_any(key), storage, depth + 1);
        let entries = entries.get_or_insert_with(|| map.entries().to_vec());
        entries.push((key.clone(), filled.unwrap_or_else(|| default.clone())));
    }
}

fn changed_list(items: &[Value], item_shape: Shape<'_>, storage: Storage, depth: usize) -> Option<Value> {
    let form = |item| changed_form(item, item_shape, storage, depth + 1);
    let (first, changed) = items.iter().enumerate().find_map(|(index, item)| Some((index, form(item)?)))?;
    let rest = items[first + 1..].iter().map(|item| form(item).unwrap_or_else(|| item.clone()));
    Some(items[..first].iter().cloned().chain([changed]).chain(rest).collect())
}

/// The canonical spelling of `amount`, unless `written` is that already.
fn spelled(amount: Quantity, written: &Value) -> Option<Value> {
    let canonical = Value::from(amount.to_string());
    if canonical == *written { None } else { Some(canonical) }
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
    changed_spelling(new, old, shape).unwrap_or_else(|| new.clone())
}

/// `None` if no spelling changes, so that `new` stays shared.
fn changed_spelling(new: &Value, old: &Value, shape: Shape<'_>) -> Option<Value> {
    if new.is_same(old) || shape.ty == Type::Any {
        return None;
    }
    if shape.ty == Type::Quantity {
        return is_same_quantity(new, old).then(|| old.clone());
    }
    let mut changed = None;
    for (segment, child) in new.children() {
        let before = match segment {
            Segment::Index(index) => counterpart(child, index, old, shape),
            _ => segment.child_of(old),
        };
        let child_shape = segment.as_field().map_or(shape.item(), |name| shape.field_or_any(name));
        if let Some(spelling) = before.and_then(|before| changed_spelling(child, before, child_shape)) {
            Path(vec![segment]).set(changed.get_or_insert_with(|| new.clone()), spelling);
        }
    }
    changed
}

fn is_same_quantity(a: &Value, b: &Value) -> bool {
    Quantity::of_field(a).is_some_and(|amount| Some(amount) == Quantity::of_field(b))
}

/// The item of the list `others` that has the same keys as `item`, or else the same position.
pub fn counterpart<'v>(item: &Value, index: usize, others: &'v Value, list: Shape<'_>) -> Option<&'v Value> {
    let others = others.as_list()?;
    let same_position = others.get(index);
    let Some(identity) = list.identity_of(item) else { return same_position };
    // Most items have not moved, so their own position is tried first.
    same_position.into_iter().chain(others).find(|other| list.identity_of(other).as_ref() == Some(&identity))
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
        found.push(Misfit::WrongType { path: at.clone(), expected: shape.ty, found: value.type_name() });
        return;
    }
    if shape.ty == Type::Any {
        return;
    }
    let mut identities = HashSet::new();
    for (segment, child) in value.children() {
        let child_shape = shape.child(&segment);
        at.0.push(segment);
        if shape.ty == Type::List
            && let Some(identity) = shape.identity_of(child)
            && !identities.insert(identity.to_string())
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

#[cfg(test)]
mod tests {
    use std::sync::Arc;

    use super::*;
    use crate::object::{GroupKind, value};
    use crate::schema::{Catalog, KubernetesVersion, from_crd};

    fn built_in(kind: &str) -> Schema {
        Catalog::new(KubernetesVersion::NEWEST).get(&GroupKind::new("", kind), "v1").unwrap().clone()
    }

    fn custom() -> Schema {
        let port = value!({
            "type": "object",
            "properties": {"name": {"type": "string"}, "protocol": {"type": "string", "default": "TCP"}},
        });
        let properties = value!({
            "replicas": {"type": "integer", "default": 1},
            "note": {"type": "string", "nullable": true},
            "size": {"x-kubernetes-int-or-string": true, "pattern": "[KMGTPE]i"},
            "ports": {
                "type": "array",
                "items": port,
                "x-kubernetes-list-type": "map",
                "x-kubernetes-list-map-keys": ["name"],
            },
            "status": {"type": "object", "default": {}},
        });
        let schema = value!({"type": "object", "properties": properties});
        from_crd(&value!({"spec": {"versions": [{"name": "v1", "schema": {"openAPIV3Schema": schema}}]}})).remove(0)
    }

    #[test]
    fn a_custom_resource_gets_defaults_and_keeps_its_spellings() {
        let written = value!({"replicas": null, "note": null, "size": "1024Mi", "ports": [{"name": "a"}]});
        let stored =
            value!({"replicas": 1, "note": null, "size": "1024Mi", "ports": [{"name": "a", "protocol": "TCP"}]});
        assert_eq!(stored_form(&written, custom().shape(), Storage::Json), stored);
    }

    #[test]
    fn a_built_in_kind_loses_empty_values_and_gets_canonical_quantities() {
        let written = value!({"metadata": {"labels": {}}, "spec": {"hard": {"cpu": 0.0001, "memory": "1024Mi"}}});
        let stored = value!({"metadata": {}, "spec": {"hard": {"cpu": "1m", "memory": "1Gi"}}});
        assert_eq!(stored_form(&written, built_in("ResourceQuota").shape(), Storage::GoTypes), stored);
    }

    #[test]
    fn base64_loses_its_line_breaks() {
        let written = value!({"data": {"key": "YWJj\r\nZGVm\n"}});
        let stored = stored_form(&written, built_in("Secret").shape(), Storage::GoTypes);
        assert_eq!(stored.str_at(&["data", "key"]), Some("YWJjZGVm"));
    }

    #[test]
    fn what_does_not_change_is_not_copied() {
        let written = value!({"ports": [{"name": "a", "protocol": "UDP"}]});
        let stored = stored_form(&written, custom().shape(), Storage::Json);
        assert_eq!(stored.get("replicas"), Some(&Value::Int(1)));
        let (Some(Value::List(before)), Some(Value::List(after))) = (written.get("ports"), stored.get("ports")) else {
            panic!("`ports` is a list");
        };
        assert!(Arc::ptr_eq(before, after));
    }

    #[test]
    fn only_an_equal_quantity_takes_the_old_spelling() {
        let old = value!({"size": "1Gi", "note": "1Gi"});
        let respell = |new| respelled(&new, &old, custom().shape());
        assert_eq!(respell(value!({"size": "1024Mi", "note": "1024Mi"})), value!({"size": "1Gi", "note": "1024Mi"}));
        assert_eq!(respell(value!({"size": "2048Mi"})), value!({"size": "2048Mi"}));
    }

    #[test]
    fn items_pair_by_their_keys_or_else_by_position() {
        let schema = custom();
        let keyed = schema.shape().field("ports").unwrap();
        let others = value!([{"name": "a"}, {"name": "b"}]);
        assert_eq!(counterpart(&value!({"name": "b"}), 0, &others, keyed), Some(&value!({"name": "b"})));
        assert_eq!(counterpart(&value!({"name": "c"}), 0, &others, keyed), None);
        assert_eq!(counterpart(&value!({"name": "b"}), 0, &others, Shape::any()), Some(&value!({"name": "a"})));
    }

    #[test]
    fn misfits_name_their_paths() {
        let written = value!({"ports": [{"name": "a"}, {"name": "a"}], "replica": 1, "replicas": "2"});
        let describe = |misfit| match misfit {
            Misfit::Repeated { path } => format!("{path} is repeated"),
            Misfit::Undeclared { path, .. } => format!("{path} is undeclared"),
            Misfit::WrongType { path, expected, found } => format!("{path} is {found}, not {}", expected.name()),
        };
        let found: Vec<String> = misfits(&written, custom().shape()).into_iter().map(describe).collect();
        assert_eq!(found, ["ports[1] is repeated", "replica is undeclared", "replicas is string, not int"]);
    }

    #[test]
    fn the_declared_part_keeps_what_is_schemaless() {
        let written = value!({"other": 1, "ports": [{"name": "a", "other": 1}], "status": {"other": 1}});
        assert_eq!(
            declared_part(&written, custom().shape()),
            value!({"ports": [{"name": "a"}], "status": {"other": 1}})
        );
    }
}
