//! The index behind `all`: for each one, its candidates by namespace and by the key of its equality join.

use std::collections::{BTreeMap, HashMap};

use crate::ir::Others;
use crate::object::{GroupKind, Object, Text, Value, canonical};

/// Candidates that the same objects depend on.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Bucket {
    others: usize,
    /// `None` holds every candidate without a usable key. They are always evaluated, so their errors are seen.
    key: Option<String>,
}

impl Bucket {
    /// The bucket of the candidates whose side of the join is `key`.
    pub(super) fn new(others: &Others, key: Option<&Value>) -> Bucket {
        Bucket { others: others.id, key: key.map(key_of) }
    }

    /// The buckets that hold the candidates for an object whose side of the join is `key`.
    pub(super) fn read_for(others: &Others, key: Option<&Value>) -> Vec<Bucket> {
        let without_key = Bucket::new(others, None);
        if key.is_some() { vec![Bucket::new(others, key), without_key] } else { vec![without_key] }
    }
}

/// An object's identity, with its fields in the order by which `all` promises to sort.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
struct SortKey {
    namespace: Text,
    name: Text,
    kind: GroupKind,
}

impl SortKey {
    fn of(object: &Object) -> SortKey {
        SortKey { namespace: object.namespace().into(), name: object.name().into(), kind: object.kind().clone() }
    }
}

#[derive(Clone, Debug, Default)]
pub struct Joins {
    buckets: HashMap<Bucket, BTreeMap<SortKey, Object>>,
    /// Why the candidates of an `all` are not known, by its id.
    unavailable: HashMap<usize, String>,
}

/// Equal values get one key. Versions and quantities can be equal in other spellings, so they all share one.
fn key_of(value: &Value) -> String {
    if let Some(optional) = value.as_optional() {
        return optional.map_or(String::new(), key_of);
    }
    match value {
        Value::Special(_) | Value::List(_) | Value::Map(_) if value.to_plain() != *value => String::new(),
        _ => canonical::to_json(value),
    }
}

impl Joins {
    pub(super) fn add_to(&mut self, bucket: &Bucket, object: &Object) {
        self.buckets.entry(bucket.clone()).or_default().insert(SortKey::of(object), object.clone());
    }

    pub(super) fn remove_from(&mut self, bucket: &Bucket, object: &Object) {
        let Some(members) = self.buckets.get_mut(bucket) else { return };
        members.remove(&SortKey::of(object));
        if members.is_empty() {
            self.buckets.remove(bucket);
        }
    }

    /// An `all` whose candidates are unknown must fail, not come out empty.
    /// If that changed, returns the bucket that all its readers read.
    pub fn set_unavailable(&mut self, others: &Others, cause: Option<String>) -> Option<Bucket> {
        let previous = match cause.clone() {
            Some(cause) => self.unavailable.insert(others.id, cause),
            None => self.unavailable.remove(&others.id),
        };
        (previous != cause).then(|| Bucket::new(others, None))
    }

    /// The candidates in `buckets` for an object in `namespace`, or why they are not known.
    pub(super) fn candidates(
        &self,
        others: &Others,
        namespace: &str,
        buckets: &[Bucket],
    ) -> Result<Vec<&Object>, String> {
        if let Some(cause) = self.unavailable.get(&others.id) {
            return Err(cause.clone());
        }
        // Unless the `all` names namespaces, a namespaced object sees its own and the cluster-scoped objects.
        let is_local = others.selection.namespaces.is_empty() && !namespace.is_empty();
        let mut found: Vec<(&SortKey, &Object)> = Vec::new();
        for members in buckets.iter().filter_map(|bucket| self.buckets.get(bucket)) {
            if !is_local {
                found.extend(members);
                continue;
            }
            for wanted in ["", namespace] {
                let first = SortKey { namespace: wanted.into(), ..SortKey::default() };
                found.extend(members.range(first..).take_while(|(key, _)| key.namespace == wanted));
            }
        }
        found.sort_by_key(|(key, _)| *key);
        Ok(found.into_iter().map(|(_, object)| object).collect())
    }
}
