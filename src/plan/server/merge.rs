//! Server-side apply, as the API server does it before defaulting.

use std::collections::{HashMap, HashSet};

use super::fields::{Fields, field_key, item_keys};
use super::owner::Owner;
use super::ownership::Ownership;
use crate::object::{Map, Path, Segment, Text, Value};
use crate::schema::{Merge, Shape};

/// A field that someone else owns and the apply would change.
#[derive(Debug)]
pub struct Conflict<'o> {
    pub path: Path,
    /// The same place, as `managedFields` names it.
    pub keys: Vec<Text>,
    pub owner: &'o Owner,
}

pub fn merge<'o>(
    live: &Value,
    applied: &Value,
    ownership: &'o Ownership,
    shape: Shape<'_>,
) -> (Value, Vec<Conflict<'o>>) {
    let owners = Owners {
        ours: Some(&ownership.ours),
        others: ownership.others.iter().map(|owner| (owner, &owner.fields)).collect(),
    };
    let mut walk = Walk { path: Path::default(), keys: Vec::new(), conflicts: Vec::new() };
    // Only a value that is not applied can go.
    let merged = walk.node(Sides { live: Some(live), applied: Some(applied) }, &owners, shape).unwrap_or_default();
    (merged, walk.conflicts)
}

/// Who owns anything at or below one place.
struct Owners<'o> {
    ours: Option<&'o Fields>,
    others: Vec<(&'o Owner, &'o Fields)>,
}

impl<'o> Owners<'o> {
    fn below(&self, key: &str) -> Owners<'o> {
        Owners {
            ours: self.ours.and_then(|fields| fields.children.get(key)),
            others: self
                .others
                .iter()
                .filter_map(|(owner, fields)| Some((*owner, fields.children.get(key)?)))
                .collect(),
        }
    }
}

struct Walk<'o> {
    path: Path,
    keys: Vec<Text>,
    conflicts: Vec<Conflict<'o>>,
}

/// One place in the live object and in the applied one.
#[derive(Clone, Copy)]
struct Sides<'v> {
    live: Option<&'v Value>,
    applied: Option<&'v Value>,
}

impl<'o> Walk<'o> {
    /// The merged value, or `None` if the apply removes it.
    fn node(&mut self, Sides { live, applied }: Sides<'_>, owners: &Owners<'o>, shape: Shape<'_>) -> Option<Value> {
        let Some(live) = live else { return applied.cloned() };
        if applied.is_some_and(|applied| applied.is_same(live)) {
            return applied.cloned();
        }
        if applied.is_none() {
            if owners.ours.is_none() {
                return Some(live.clone());
            }
            // A field survives while anyone owns anything in it; a list item only while someone owns the item.
            let is_item = matches!(self.path.0.last(), Some(Segment::Index(_)));
            if !owners.others.iter().any(|(_, fields)| fields.member || !is_item) {
                return None;
            }
        }
        let merged = match (live, applied) {
            (Value::Map(_), None | Some(Value::Map(_))) if shape.merge != Merge::Atomic => {
                Some(self.map(live, applied, owners, shape))
            }
            (Value::List(live), None) => self.list(live, &[], owners, shape),
            (Value::List(live), Some(Value::List(applied))) => self.list(live, applied, owners, shape),
            _ => None,
        };
        Some(merged.unwrap_or_else(|| self.replace(live, applied, owners)))
    }

    /// A value that is replaced whole conflicts with everyone else who owns any of it.
    fn replace(&mut self, live: &Value, applied: Option<&Value>, owners: &Owners<'o>) -> Value {
        let new = applied.unwrap_or(live);
        if new != live {
            for (owner, _) in &owners.others {
                self.conflicts.push(Conflict { path: self.path.clone(), keys: self.keys.clone(), owner });
            }
        }
        new.clone()
    }

    /// `key` is the name that `managedFields` has for `segment`.
    fn child(
        &mut self,
        segment: Segment,
        key: Text,
        sides: Sides<'_>,
        owners: &Owners<'o>,
        shape: Shape<'_>,
    ) -> Option<Value> {
        let owners = owners.below(&key);
        self.path.0.push(segment);
        self.keys.push(key);
        let merged = self.node(sides, &owners, shape);
        self.path.0.pop();
        self.keys.pop();
        merged
    }

    fn map(&mut self, live: &Value, applied: Option<&Value>, owners: &Owners<'o>, shape: Shape<'_>) -> Value {
        let mut entries = Vec::with_capacity(live.entries_at(&[]).len());
        for (name, member) in live.entries_at(&[]) {
            let sides = Sides { live: Some(member), applied: applied.and_then(|applied| applied.get(name)) };
            let segment = Segment::Field(name.clone());
            if let Some(merged) = self.child(segment, field_key(name), sides, owners, shape.field_or_any(name)) {
                entries.push((name.clone(), merged));
            }
        }
        if let Some(applied) = applied {
            entries.extend(applied.entries_at(&[]).iter().filter(|(name, _)| live.get(name).is_none()).cloned());
        }
        Map::drain_from(&mut entries, 0).into()
    }

    /// `None` if the list is replaced whole. Applied items take the applied order; the others keep their places.
    fn list(&mut self, live: &[Value], applied: &[Value], owners: &Owners<'o>, shape: Shape<'_>) -> Option<Value> {
        let live_keys = item_keys(live, shape)?;
        let applied_keys = item_keys(applied, shape)?;
        let live_index: HashMap<&Text, usize> = live_keys.iter().zip(0..).collect();
        let is_applied: HashSet<&Text> = applied_keys.iter().collect();
        if is_applied.len() < applied.len() {
            return None;
        }
        let mut merged = Vec::new();
        let mut next_live = 0;
        // The last round has no applied item, and takes the live ones that are left.
        for position in 0..=applied.len() {
            // Others' items are taken up to the next applied item that is live too.
            let next_shared = applied_keys[position..].iter().find_map(|key| live_index.get(key)).copied();
            let end = next_shared.filter(|index| *index >= next_live).unwrap_or(live.len());
            for index in (next_live..end).filter(|index| !is_applied.contains(&live_keys[*index])) {
                let sides = Sides { live: Some(&live[index]), applied: None };
                merged.extend(self.child(Segment::Index(index), live_keys[index].clone(), sides, owners, shape.item()));
            }
            next_live = end;
            if let Some(key) = applied_keys.get(position) {
                let index = live_index.get(key).copied();
                let sides = Sides { live: index.map(|index| &live[index]), applied: Some(&applied[position]) };
                let segment = Segment::Index(index.unwrap_or(position));
                merged.extend(self.child(segment, key.clone(), sides, owners, shape.item()));
            }
        }
        Some(merged.into())
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::object::{GroupKind, value};
    use crate::schema::{Catalog, KubernetesVersion};

    /// Merges pod specs. `ours` is what we applied before, and `theirs` what another manager did.
    fn merged(live: Value, ours: Value, theirs: Value, applied: Value) -> (Value, Vec<String>) {
        let catalog = Catalog::new(KubernetesVersion::NEWEST);
        let shape = catalog.get(&GroupKind::new("", "Pod"), "v1").unwrap().shape().field("spec").unwrap();
        let others = vec![Owner::applier("other", "v1", Fields::of(&theirs, shape))];
        let ownership = Ownership { ours: Fields::of(&ours, shape), others, ..Ownership::default() };
        let (result, conflicts) = merge(&live, &applied, &ownership, shape);
        (result, conflicts.iter().map(|conflict| conflict.path.to_string()).collect())
    }

    fn containers(names: &[&str]) -> Value {
        value!({"containers": names.iter().map(|name| value!({"name": name})).collect::<Value>()})
    }

    #[test]
    fn a_dropped_field_goes_unless_someone_else_owns_it() {
        let live = value!({"hostname": "a", "subdomain": "b", "nodeName": "c", "priority": 1});
        let ours = value!({"hostname": "a", "subdomain": "b", "priority": 1});
        let (result, conflicts) = merged(live, ours, value!({"subdomain": "b"}), value!({"priority": 2}));
        assert_eq!(result, value!({"subdomain": "b", "nodeName": "c", "priority": 2}));
        assert_eq!(conflicts, [""; 0]);
    }

    #[test]
    fn only_a_different_value_conflicts() {
        let live = value!({"hostname": "a", "subdomain": "b"});
        let (_, conflicts) = merged(live.clone(), value!({}), live, value!({"hostname": "a", "subdomain": "c"}));
        assert_eq!(conflicts, ["subdomain"]);
    }

    #[test]
    fn a_keyed_list_keeps_others_items_in_place_and_takes_our_order() {
        let live = containers(&["sidecar", "a", "b", "gone"]);
        let ours = containers(&["a", "b", "gone"]);
        let (result, _) = merged(live, ours, containers(&["sidecar"]), containers(&["b", "a", "new"]));
        assert_eq!(result, containers(&["sidecar", "b", "a", "new"]));
    }

    #[test]
    fn atomic_lists_and_maps_are_replaced_whole() {
        let live = value!({"tolerations": [{"key": "a"}], "nodeSelector": {"a": "1"}});
        let applied = value!({"tolerations": [{"key": "b"}], "nodeSelector": {"b": "2"}});
        let (result, conflicts) = merged(live.clone(), value!({}), live, applied.clone());
        assert_eq!(result, applied);
        assert_eq!(conflicts, ["nodeSelector", "tolerations"]);
    }
}
