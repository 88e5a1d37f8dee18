//! A diff as people read it: list items pair by their key or their content, so one that moves changes no other.

use std::collections::{HashMap, HashSet};

use similar::{Algorithm, DiffTag, capture_diff_slices};

use super::diff::{Change, is_leaf, is_same};
use super::pairing::pairs;
use super::{ItemKey, Path, Segment, Value};

/// The fields that tell the items of Kubernetes' lists apart, the likeliest first.
const KEY_FIELDS: [&str; 14] = [
    "name",
    "mountPath",
    "containerPort",
    "port",
    "key",
    "secretKey",
    "type",
    "alert",
    "record",
    "host",
    "path",
    "topologyKey",
    "ip",
    "kind",
];

/// Aligning takes up to the square of the length. Longer lists without a key pair by position.
const MAX_ALIGNED_ITEMS: usize = 2000;

pub struct AlignedChange {
    /// Its path has the position that an item has in the new list or, if it has gone, had in the old one.
    pub change: Change,
    /// The same path, with the key of each item that has one and is not alone in its list.
    pub keyed_path: Path,
    /// Items have changed places. The values are their keys.
    pub is_reordering: bool,
}

pub fn aligned_diff(old: &Value, new: &Value) -> Vec<AlignedChange> {
    let mut walk = Walk::default();
    walk.compare(Some(old), Some(new));
    walk.changes
}

/// The positions of one item in the two lists.
#[derive(Clone, Copy)]
struct Match {
    old: Option<usize>,
    new: Option<usize>,
}

#[derive(Default)]
struct Walk {
    at: Path,
    keyed_at: Path,
    changes: Vec<AlignedChange>,
}

impl Walk {
    fn compare(&mut self, old: Option<&Value>, new: Option<&Value>) {
        if is_same(old, new) {
            return;
        }
        if let (Some(Value::List(old)), Some(Value::List(new))) = (old, new) {
            self.compare_lists(old, new);
        } else if is_leaf(&self.at, old, new) {
            let change = self.change(old.cloned(), new.cloned());
            self.changes.push(change);
        } else {
            for pair in pairs(&Segment::Each, old, new) {
                self.descend(pair.at.clone(), pair.at, pair.old, pair.new);
            }
        }
    }

    fn descend(&mut self, segment: Segment, keyed: Segment, old: Option<&Value>, new: Option<&Value>) {
        self.at.0.push(segment);
        self.keyed_at.0.push(keyed);
        self.compare(old, new);
        self.at.0.pop();
        self.keyed_at.0.pop();
    }

    fn change(&self, old: Option<Value>, new: Option<Value>) -> AlignedChange {
        let change = Change { path: self.at.clone(), old, new };
        AlignedChange { change, keyed_path: self.keyed_at.clone(), is_reordering: false }
    }

    fn compare_lists(&mut self, old: &[Value], new: &[Value]) {
        let field = KEY_FIELDS.into_iter().find(|field| is_key(field, old) && is_key(field, new));
        let matches = match field {
            Some(field) => match_by_key(field, old, new),
            None => match_by_content(old, new),
        };
        for Match { old: old_position, new: new_position } in &matches {
            let old_item = old_position.map(|position| &old[position]);
            let new_item = new_position.map(|position| &new[position]);
            let position = Segment::Index(new_position.or(*old_position).unwrap_or_default());
            let keyed = match field.zip(new_item.or(old_item)).and_then(|(field, item)| ItemKey::of(item, field)) {
                Some(key) if old.len().max(new.len()) > 1 => Segment::Item(Box::new(key)),
                _ => position.clone(),
            };
            self.descend(position, keyed, old_item, new_item);
        }
        if let Some(field) = field {
            self.compare_order(field, &matches, new);
        }
    }

    /// Order counts for init containers and variables, and any change to a pod template restarts its Pods.
    fn compare_order(&mut self, field: &str, matches: &[Match], new: &[Value]) {
        let mut kept: Vec<(usize, usize)> = matches.iter().filter_map(|item| item.old.zip(item.new)).collect();
        if kept.is_sorted() {
            return;
        }
        let keys = |kept: &[(usize, usize)]| -> Value {
            kept.iter().filter_map(|(_, position)| new[*position].get(field).cloned()).collect()
        };
        let new_order = keys(&kept);
        kept.sort();
        let change = self.change(Some(keys(&kept)), Some(new_order));
        self.changes.push(AlignedChange { is_reordering: true, ..change });
    }
}

fn is_key(field: &str, items: &[Value]) -> bool {
    let mut seen = HashSet::new();
    items.iter().all(|item| ItemKey::of(item, field).is_some_and(|key| seen.insert(key)))
}

/// In the order of `new`, then those that have gone. An item that takes the very place of one that has gone is that
/// item with another key.
fn match_by_key(field: &str, old: &[Value], new: &[Value]) -> Vec<Match> {
    let mut unmatched: HashMap<Option<ItemKey>, usize> =
        old.iter().enumerate().map(|(position, item)| (ItemKey::of(item, field), position)).collect();
    let mut matches = Vec::new();
    for (position, item) in new.iter().enumerate() {
        matches.push(Match { old: unmatched.remove(&ItemKey::of(item, field)), new: Some(position) });
    }
    let mut gone: Vec<usize> = unmatched.into_values().collect();
    gone.sort();
    for position in gone {
        match matches.get_mut(position) {
            Some(taker) if taker.old.is_none() && taker.new == Some(position) => taker.old = Some(position),
            _ => matches.push(Match { old: Some(position), new: None }),
        }
    }
    matches
}

/// Between the items that both lists have, the others pair in their order.
fn match_by_content(old: &[Value], new: &[Value]) -> Vec<Match> {
    let in_order = |old: std::ops::Range<usize>, new: std::ops::Range<usize>| {
        let nth = move |index| Match { old: old.clone().nth(index), new: new.clone().nth(index) };
        (0..).map(nth).take_while(|item| item.old.is_some() || item.new.is_some())
    };
    if old.len().max(new.len()) > MAX_ALIGNED_ITEMS {
        return in_order(0..old.len(), 0..new.len()).collect();
    }
    let texts = |items: &[Value]| -> Vec<String> { items.iter().map(Value::to_string).collect() };
    let mut matches = Vec::new();
    for operation in capture_diff_slices(Algorithm::Myers, &texts(old), &texts(new)) {
        if operation.tag() != DiffTag::Equal {
            matches.extend(in_order(operation.old_range(), operation.new_range()));
        }
    }
    matches
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::object::{arbitrary, value};

    fn described(old: Value, new: Value) -> Vec<String> {
        let side = |value: Option<Value>| value.map_or("none".into(), |value| value.to_string());
        let line = |AlignedChange { change, keyed_path, .. }| {
            format!("{} = {keyed_path}: {} -> {}", change.path, side(change.old), side(change.new))
        };
        aligned_diff(&value!({"l": old}), &value!({"l": new})).into_iter().map(line).collect()
    }

    #[test]
    fn an_insertion_does_not_shift_the_items_after_it() {
        assert_eq!(
            described(value!([1, 3, 4]), value!([1, 2, 3, 5])),
            ["l[1] = l[1]: none -> 2", "l[3] = l[3]: 4 -> 5"]
        );
    }

    #[test]
    fn items_pair_by_key_and_a_new_order_is_one_change() {
        let old = value!([{"name": "a", "port": 1}, {"name": "b", "port": 2}]);
        let new = value!([{"name": "b", "port": 2}, {"name": "a", "port": 3}]);
        assert_eq!(
            described(old, new),
            [r#"l[1].port = l[name="a"].port: 1 -> 3"#, r#"l = l: ["a","b"] -> ["b","a"]"#]
        );
    }

    #[test]
    fn a_field_that_repeats_is_no_key() {
        let old = value!([{"name": "v", "mountPath": "/a"}, {"name": "v", "mountPath": "/b"}]);
        let new = value!([{"name": "v", "mountPath": "/b", "readOnly": true}]);
        let changes = described(old, new);
        assert_eq!(changes[0], r#"l[0].readOnly = l[mountPath="/b"].readOnly: none -> true"#);
        assert_eq!(changes.len(), 2);
    }

    #[test]
    fn an_item_that_keeps_its_place_may_change_its_key() {
        assert_eq!(
            described(value!([{"name": "a"}]), value!([{"name": "b"}])),
            [r#"l[0].name = l[0].name: "a" -> "b""#]
        );
    }

    proptest! {
        #![proptest_config(arbitrary::config())]

        #[test]
        fn every_difference_shows_with_the_new_value_at_its_path(old in arbitrary::document(), new in arbitrary::document()) {
            let changes = aligned_diff(&old, &new);
            prop_assert_eq!(changes.is_empty(), old == new);
            for AlignedChange { change, is_reordering, .. } in changes {
                if !is_reordering && change.new.is_some() {
                    prop_assert_eq!(change.new.as_ref(), change.path.get(&new));
                }
            }
        }
    }
}
