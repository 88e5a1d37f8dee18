//! Objects by key, in an order that puts each kind and namespace together.

use std::borrow::Borrow;
use std::cmp::Ordering;
use std::collections::BTreeSet;
use std::hash::{Hash, Hasher};
use std::ops::Bound;
use std::sync::OnceLock;

use foldhash::HashSet;

use super::{GroupKind, Key, Object};

#[derive(Clone, Debug)]
struct Entry(Object);

impl Borrow<Key> for Entry {
    fn borrow(&self) -> &Key {
        self.0.key()
    }
}

impl Ord for Entry {
    fn cmp(&self, other: &Entry) -> Ordering {
        self.0.key().cmp(other.0.key())
    }
}

impl PartialOrd for Entry {
    fn partial_cmp(&self, other: &Entry) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl PartialEq for Entry {
    fn eq(&self, other: &Entry) -> bool {
        self.0.key() == other.0.key()
    }
}

impl Eq for Entry {}

impl Hash for Entry {
    fn hash<H: Hasher>(&self, hasher: &mut H) {
        self.0.key().hash(hasher);
    }
}

#[derive(Clone, Debug, Default)]
pub struct Store {
    hashed: HashSet<Entry>,
    /// The same objects. Many plans only look objects up, so they are sorted when an order is first asked for.
    ordered: OnceLock<BTreeSet<Entry>>,
}

impl Store {
    pub fn get(&self, key: &Key) -> Option<&Object> {
        self.hashed.get(key).map(|entry| &entry.0)
    }

    /// Returns the object that had the same key.
    pub fn insert(&mut self, object: Object) -> Option<Object> {
        if let Some(ordered) = self.ordered.get_mut() {
            ordered.replace(Entry(object.clone()));
        }
        self.hashed.replace(Entry(object)).map(|entry| entry.0)
    }

    pub fn remove(&mut self, key: &Key) -> Option<Object> {
        let removed = self.hashed.take(key)?;
        if let Some(ordered) = self.ordered.get_mut() {
            ordered.remove(key);
        }
        Some(removed.0)
    }

    pub fn reserve(&mut self, additional: usize) {
        self.hashed.reserve(additional);
    }

    pub fn len(&self) -> usize {
        self.hashed.len()
    }

    pub fn iter(&self) -> impl Iterator<Item = &Object> {
        self.ordered().iter().map(|entry| &entry.0)
    }

    /// The order differs from run to run, so no result may depend on it.
    pub fn unordered(&self) -> impl Iterator<Item = &Object> {
        self.hashed.iter().map(|entry| &entry.0)
    }

    fn ordered(&self) -> &BTreeSet<Entry> {
        self.ordered.get_or_init(|| self.hashed.iter().cloned().collect())
    }

    fn starting_at(&self, key: Key) -> impl Iterator<Item = &Object> {
        self.ordered().range::<Key, _>((Bound::Included(key), Bound::Unbounded)).map(|entry| &entry.0)
    }

    /// The objects of one kind, in one namespace or in all.
    pub fn of_kind<'s>(&'s self, kind: &'s GroupKind, namespace: Option<&'s str>) -> impl Iterator<Item = &'s Object> {
        self.starting_at(Key::new(kind.clone(), namespace.unwrap_or_default(), "")).take_while(move |object| {
            object.kind() == kind && namespace.is_none_or(|namespace| object.namespace() == namespace)
        })
    }
}
