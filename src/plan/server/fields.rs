//! Sets of fields, as `managedFields` records them.

use std::collections::BTreeMap;

use crate::object::{Path, Segment, Text, Value, canonical};
use crate::schema::{Merge, Shape};

/// Children are named `f:FIELD`, `k:KEYS` or `v:VALUE`.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Fields {
    /// The place itself is in the set, whatever is below it.
    pub member: bool,
    pub children: BTreeMap<Text, Fields>,
}

pub fn field_key(name: &str) -> Text {
    let mut key = Text::const_new("f:");
    key.push_str(name);
    key
}

/// The name of each item of a list; `None` if the list is replaced whole.
pub fn item_keys(items: &[Value], list: Shape<'_>) -> Option<Vec<Text>> {
    let prefix = match list.merge {
        Merge::Usual | Merge::Atomic => return None,
        Merge::Set => "v",
        Merge::Keys(_) => "k",
    };
    items.iter().map(|item| Some(item_key(prefix, &list.identity_of(item)?))).collect()
}

fn item_key(prefix: &str, identity: &Value) -> Text {
    format!("{prefix}:{}", canonical::to_json(identity)).into()
}

/// `key` with its JSON spelled as [`item_keys`] spells it.
fn normalized(key: &Text) -> Text {
    if let Some((prefix @ ("k" | "v"), json)) = key.split_once(':')
        && let Ok(identity) = serde_json::from_str(json)
    {
        return item_key(prefix, &identity);
    }
    key.clone()
}

impl Fields {
    pub fn parse(fields_v1: &Value) -> Fields {
        let entries = fields_v1.entries_at(&[]);
        Fields {
            member: entries.is_empty() || fields_v1.get(".").is_some(),
            children: entries
                .iter()
                .filter(|(key, _)| key != ".")
                .map(|(key, child)| (normalized(key), Fields::parse(child)))
                .collect(),
        }
    }

    /// What applying `value` would own.
    pub fn of(value: &Value, shape: Shape<'_>) -> Fields {
        let children: BTreeMap<Text, Fields> = match value {
            Value::Map(map) if shape.merge != Merge::Atomic => map
                .iter()
                .map(|(name, member)| (field_key(name), Fields::of(member, shape.field_or_any(name))))
                .collect(),
            Value::List(items) => {
                let keys = item_keys(items, shape).unwrap_or_default();
                keys.into_iter().zip(items.iter().map(|item| Fields::of_item(item, shape))).collect()
            }
            _ => BTreeMap::new(),
        };
        Fields { member: children.is_empty(), children }
    }

    fn of_item(item: &Value, list: Shape<'_>) -> Fields {
        let below = if list.merge == Merge::Set { BTreeMap::new() } else { Fields::of(item, list.item()).children };
        Fields { member: true, children: below }
    }

    /// What applying the object `manifest` would own: its identity belongs to nobody.
    pub fn of_object(manifest: &Value, shape: Shape<'_>) -> Fields {
        let mut fields = Fields::of(manifest, shape);
        for identity in [&["apiVersion"][..], &["kind"], &["metadata", "name"], &["metadata", "namespace"]] {
            fields.take(identity);
        }
        fields
    }

    /// The set of the one field that `names` lead to.
    pub fn only(names: &[&str]) -> Fields {
        match names.split_first() {
            Some((name, rest)) => Fields { member: false, children: [(field_key(name), Fields::only(rest))].into() },
            None => Fields { member: true, children: BTreeMap::new() },
        }
    }

    /// Moves what `other` has too into a set of its own.
    pub fn take_common(&mut self, other: &Fields) -> Fields {
        let mut common = Fields { member: self.member && other.member, children: BTreeMap::new() };
        self.member &= !other.member;
        for (key, theirs) in &other.children {
            if let Some(ours) = self.children.get_mut(key) {
                common.children.insert(key.clone(), ours.take_common(theirs));
            }
        }
        for fields in [self, &mut common] {
            fields.children.retain(|_, child| child.member || !child.is_empty());
        }
        common
    }

    pub fn to_value(&self) -> Value {
        let mut value: Value = self.children.iter().map(|(key, child)| (key.clone(), child.to_value())).collect();
        if self.member && !self.children.is_empty() {
            value.set_at(&["."], Value::empty_map());
        }
        value
    }

    pub fn add(&mut self, other: Fields) {
        self.member |= other.member;
        for (key, child) in other.children {
            self.children.entry(key).or_default().add(child);
        }
    }

    pub fn at<S: AsRef<str>>(&self, names: &[S]) -> Option<&Fields> {
        names.iter().try_fold(self, |fields, name| fields.children.get(&field_key(name.as_ref())))
    }

    /// Whether anything at or below `path`, which leads through no list, is in the set.
    pub fn contains(&self, path: &Path) -> bool {
        self.at(&path.0.iter().filter_map(Segment::as_field).collect::<Vec<_>>()).is_some()
    }

    /// Moves the part at `names` into a set of its own, which is empty if there is none.
    pub fn take(&mut self, names: &[&str]) -> Fields {
        let keys: Vec<Text> = names.iter().map(|name| field_key(name)).collect();
        self.take_keys(&keys).unwrap_or_default()
    }

    pub fn take_keys(&mut self, keys: &[Text]) -> Option<Fields> {
        let (key, rest) = keys.split_first()?;
        let taken =
            if rest.is_empty() { self.children.remove(key)? } else { self.children.get_mut(key)?.take_keys(rest)? };
        if self.children.get(key).is_some_and(|child| !child.member && child.children.is_empty()) {
            self.children.remove(key);
        }
        Some(Fields { member: false, children: [(key.clone(), taken)].into() })
    }

    /// The deepest paths that field names lead to. One that goes on into a list ends at that list.
    pub fn named_ends(&self) -> Vec<Path> {
        let mut ends = Vec::new();
        for (key, child) in &self.children {
            if let Some(name) = key.strip_prefix("f:") {
                ends.extend(child.named_ends().into_iter().map(|rest| Path::of(&[name]).join(&rest.0)));
            }
        }
        if ends.is_empty() { vec![Path::default()] } else { ends }
    }

    pub fn is_empty(&self) -> bool {
        self.children.is_empty()
    }
}
