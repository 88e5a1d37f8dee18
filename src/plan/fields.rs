//! Sets of fields, as `managedFields` records them.

use std::collections::BTreeMap;

use crate::object::{Path, Text, Value, canonical};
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
    let prefix = if list.merge == Merge::Set { "v" } else { "k" };
    if matches!(list.merge, Merge::Usual | Merge::Atomic) {
        return None;
    }
    items.iter().map(|item| Some(format!("{prefix}:{}", canonical::to_json(&list.identity_of(item)?)).into())).collect()
}

impl Fields {
    pub fn parse(fields_v1: &Value) -> Fields {
        let entries = fields_v1.entries_at(&[]);
        let name = |key: &Text| match key.split_once(':') {
            Some((prefix @ ("k" | "v"), json)) => serde_json::from_str(json)
                .map_or(key.clone(), |parsed| format!("{prefix}:{}", canonical::to_json(&parsed)).into()),
            _ => key.clone(),
        };
        Fields {
            member: entries.is_empty() || fields_v1.get(".").is_some(),
            children: entries
                .iter()
                .filter(|(key, _)| key != ".")
                .map(|(key, child)| (name(key), Fields::parse(child)))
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
                let item = |item| Fields {
                    member: true,
                    ..if shape.merge == Merge::Set { Fields::default() } else { Fields::of(item, shape.item()) }
                };
                item_keys(items, shape).unwrap_or_default().into_iter().zip(items.iter().map(item)).collect()
            }
            _ => BTreeMap::new(),
        };
        Fields { member: children.is_empty(), children }
    }

    /// What applying the object `manifest` would own: its identity belongs to nobody.
    pub fn of_object(manifest: &Value, shape: Shape<'_>) -> Fields {
        let mut fields = Fields::of(manifest, shape);
        for identity in [&["apiVersion"][..], &["kind"], &["metadata", "name"], &["metadata", "namespace"]] {
            fields.take(identity);
        }
        fields
    }

    pub fn to_value(&self) -> Value {
        let itself = (self.member && !self.children.is_empty()).then(|| (".".into(), Value::empty_map()));
        self.children.iter().map(|(key, child)| (key.clone(), child.to_value())).chain(itself).collect()
    }

    pub fn add(&mut self, other: Fields) {
        self.member |= other.member;
        other.children.into_iter().for_each(|(key, child)| self.children.entry(key).or_default().add(child));
    }

    pub fn at<S: AsRef<str>>(&self, names: &[S]) -> Option<&Fields> {
        names.iter().try_fold(self, |fields, name| fields.children.get(&field_key(name.as_ref())))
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
        let named = self.children.iter().filter_map(|(key, child)| Some((Path::of(&[key.strip_prefix("f:")?]), child)));
        let ends: Vec<Path> = named
            .flat_map(|(first, child)| child.named_ends().into_iter().map(move |rest| first.join(&rest.0)))
            .collect();
        if ends.is_empty() { vec![Path::default()] } else { ends }
    }

    pub fn is_empty(&self) -> bool {
        self.children.is_empty()
    }
}
