//! Field management as the API server does it, written apart from the planner's. Lists are replaced whole.

use std::collections::{BTreeMap, BTreeSet};

use crate::object::{Text, Value, value};

type Leaf = Vec<Text>;

const UNOWNED_METADATA: [&str; 8] = [
    "name",
    "generateName",
    "namespace",
    "uid",
    "resourceVersion",
    "creationTimestamp",
    "deletionTimestamp",
    "managedFields",
];

#[derive(Clone, Copy)]
pub struct Writer<'w> {
    pub manager: &'w str,
    pub subresource: &'w str,
    pub time: &'w str,
}

struct Entry {
    /// Without `fieldsV1`.
    head: Value,
    leaves: BTreeSet<Leaf>,
}

fn leaves_of(object: &Value) -> BTreeMap<Leaf, &Value> {
    fn walk<'v>(value: &'v Value, at: &mut Leaf, found: &mut BTreeMap<Leaf, &'v Value>) {
        match at.as_slice() {
            [top] if top == "apiVersion" || top == "kind" => return,
            [top, field] if top == "metadata" && UNOWNED_METADATA.contains(&field.as_str()) => return,
            _ => {}
        }
        let Value::Map(members) = value else {
            found.insert(at.clone(), value);
            return;
        };
        for (key, member) in members.iter() {
            at.push(key.clone());
            walk(member, at, found);
            at.pop();
        }
    }
    let mut found = BTreeMap::new();
    walk(object, &mut Vec::new(), &mut found);
    found
}

fn parse(fields: &Value, at: &mut Leaf, leaves: &mut BTreeSet<Leaf>) {
    let mut is_leaf = true;
    for (key, below) in fields.entries_at(&[]) {
        if let Some(name) = key.strip_prefix("f:") {
            is_leaf = false;
            at.push(name.into());
            parse(below, at, leaves);
            at.pop();
        }
    }
    if is_leaf && !at.is_empty() {
        leaves.insert(at.clone());
    }
}

fn entries_of(object: &Value) -> Vec<Entry> {
    let read = |entry: &Value| {
        let mut head = entry.clone();
        let mut leaves = BTreeSet::new();
        parse(&head.remove_at(&["fieldsV1"]).unwrap_or_default(), &mut Vec::new(), &mut leaves);
        Entry { head, leaves }
    };
    object.items_at(&["metadata", "managedFields"]).iter().map(read).collect()
}

fn store_entries(object: &mut Value, entries: Vec<Entry>) {
    let mut stored = Vec::new();
    for Entry { mut head, leaves } in entries.into_iter().filter(|entry| !entry.leaves.is_empty()) {
        for leaf in leaves {
            let place = leaf.iter().fold(head.entry("fieldsV1"), |fields, name| fields.entry(&format!("f:{name}")));
            *place = Value::empty_map();
        }
        stored.push(head);
    }
    object.set_at(&["metadata", "managedFields"], stored);
}

/// Takes the writer's entry out of `entries`, or makes it.
fn take_entry(entries: &mut Vec<Entry>, writer: Writer<'_>, operation: &str) -> Entry {
    let mut head = value!({"manager": writer.manager, "operation": operation, "time": writer.time});
    if !writer.subresource.is_empty() {
        head.set_at(&["subresource"], writer.subresource);
    }
    let is_same = |entry: &Entry| {
        ["manager", "operation", "subresource"].iter().all(|field| entry.head.get(field) == head.get(field))
    };
    let leaves = entries.iter().position(is_same).map(|index| entries.remove(index).leaves).unwrap_or_default();
    Entry { head, leaves }
}

fn names(leaf: &Leaf) -> Vec<&str> {
    leaf.iter().map(Text::as_str).collect()
}

/// `new`, with the writer as the owner of whatever it has changed.
pub fn update(old: &Value, mut new: Value, writer: Writer<'_>) -> Value {
    let before = leaves_of(old);
    let after = leaves_of(&new);
    let changed: BTreeSet<Leaf> =
        after.iter().filter(|(leaf, value)| before.get(*leaf) != Some(value)).map(|(leaf, _)| leaf.clone()).collect();
    let mut entries = entries_of(&new);
    for entry in &mut entries {
        entry.leaves.retain(|leaf| after.contains_key(leaf) && !changed.contains(leaf));
    }
    if !changed.is_empty() {
        let mut ours = take_entry(&mut entries, writer, "Update");
        ours.leaves.extend(changed);
        entries.push(ours);
    }
    store_entries(&mut new, entries);
    new
}

/// `None` if there is a conflict that is not forced.
pub fn apply(old: &Value, applied: &Value, writer: Writer<'_>, is_forced: bool) -> Option<Value> {
    let wanted = leaves_of(applied);
    let mut entries = entries_of(old);
    let mut ours = take_entry(&mut entries, writer, "Apply");
    let mut new = old.clone();
    for (leaf, value) in wanted.iter().filter(|(leaf, value)| old.at(&names(leaf)) != Some(value)) {
        for other in &mut entries {
            if other.leaves.remove(leaf) && !is_forced {
                return None;
            }
        }
        new.set_at(&names(leaf), (*value).clone());
    }
    for dropped in ours.leaves.iter().filter(|leaf| !wanted.contains_key(*leaf)) {
        if entries.iter().all(|other| !other.leaves.contains(dropped)) {
            new.remove_at(&names(dropped));
        }
    }
    ours.leaves = wanted.into_keys().collect();
    entries.push(ours);
    store_entries(&mut new, entries);
    Some(new)
}
