//! Objects by key, in an order that puts each kind and namespace together.

use std::borrow::Borrow;
use std::cmp::Ordering;
use std::collections::{BTreeSet, HashSet};
use std::hash::{Hash, Hasher};
use std::ops::Bound;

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
    ordered: BTreeSet<Entry>,
    /// The same objects. Each comparison in the tree follows a pointer, which in a large store misses the cache.
    hashed: HashSet<Entry>,
}

impl Store {
    pub fn get(&self, key: &Key) -> Option<&Object> {
        self.hashed.get(key).map(|entry| &entry.0)
    }

    /// Returns the object that had the same key.
    pub fn insert(&mut self, object: Object) -> Option<Object> {
        self.hashed.replace(Entry(object.clone()));
        self.ordered.replace(Entry(object)).map(|entry| entry.0)
    }

    pub fn remove(&mut self, key: &Key) -> Option<Object> {
        self.hashed.take(key)?;
        self.ordered.take(key).map(|entry| entry.0)
    }

    pub fn len(&self) -> usize {
        self.ordered.len()
    }

    pub fn iter(&self) -> impl Iterator<Item = &Object> {
        self.ordered.iter().map(|entry| &entry.0)
    }

    fn starting_at(&self, key: Key) -> impl Iterator<Item = &Object> {
        self.ordered.range::<Key, _>((Bound::Included(key), Bound::Unbounded)).map(|entry| &entry.0)
    }

    /// The objects of one kind, in one namespace or in all.
    pub fn of_kind<'s>(&'s self, kind: &'s GroupKind, namespace: Option<&'s str>) -> impl Iterator<Item = &'s Object> {
        self.starting_at(Key::new(kind.clone(), namespace.unwrap_or_default(), "")).take_while(move |object| {
            object.kind() == kind && namespace.is_none_or(|namespace| object.namespace() == namespace)
        })
    }
}
