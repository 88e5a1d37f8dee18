//! The index behind `all`: for each one, its candidates by namespace and by the key of its join.

use std::collections::{BTreeMap, HashMap};

use super::buckets::{Bucket, BucketKey};
use crate::ir::Others;
use crate::object::{GroupKind, Object, Text};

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

type Members = BTreeMap<SortKey, Object>;

#[derive(Clone, Debug, Default)]
pub struct Joins {
    buckets: BTreeMap<Bucket, Members>,
    /// Why the candidates of an `all` are not known, by its id.
    unavailable: HashMap<usize, String>,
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
        (previous != cause).then(|| Bucket::unkeyed(others))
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
        for members in buckets.iter().flat_map(|bucket| self.members_of(bucket)) {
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
        found.dedup_by_key(|(key, _)| *key);
        Ok(found.into_iter().map(|(_, object)| object).collect())
    }

    fn members_of(&self, bucket: &Bucket) -> Vec<&Members> {
        let BucketKey::StartingWith(start) = &bucket.key else { return self.buckets.get(bucket).into_iter().collect() };
        let first = Bucket { others: bucket.others, key: BucketKey::Exactly(start.clone()) };
        let is_within = |other: &Bucket| {
            other.others == bucket.others && matches!(&other.key, BucketKey::Exactly(key) if key.starts_with(start))
        };
        self.buckets.range(first..).take_while(|(other, _)| is_within(other)).map(|(_, members)| members).collect()
    }
}
