//! The index behind `all`: for each one, its candidates by namespace and by the key of its equality join.

use std::collections::{BTreeMap, HashMap};

use super::{Inputs, Scope};
use crate::ir::{Others, RuleSet};
use crate::object::{GroupKind, Object, Special, Text, Value, canonical};

/// Candidates that the same objects depend on.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Bucket {
    others: usize,
    /// `None` holds every candidate without a usable key. They are always evaluated, so their errors are seen.
    key: Option<String>,
}

/// The namespace, name and kind, in the order that `all` promises.
type Place = (Text, Text, GroupKind);

#[derive(Clone, Debug, Default)]
pub struct Joins {
    buckets: HashMap<Bucket, BTreeMap<Place, Object>>,
    /// Why the candidates of an `all` are not known, by its id.
    unavailable: HashMap<usize, String>,
}

/// Equal values get one key. Versions and quantities can be equal in other spellings, so they all share one.
fn key_of(value: &Value) -> String {
    match value {
        Value::Special(special) if matches!(**special, Special::Optional(_)) => {
            value.as_optional().flatten().map(key_of).unwrap_or_default()
        }
        Value::Special(_) | Value::List(_) | Value::Map(_) if value.to_plain() != *value => String::new(),
        _ => canonical::to_json(value),
    }
}

fn place(object: &Object) -> Place {
    (object.namespace().into(), object.name().into(), object.kind().clone())
}

fn bucket_of(others: &Others, object: &Object) -> Bucket {
    let theirs = |join: &crate::ir::Join| {
        Scope::new(&[], Inputs::of(&Value::Null)).evaluate_on(&join.theirs, Some(object.value())).ok()
    };
    Bucket { others: others.id, key: others.join.as_ref().and_then(theirs).map(|value| key_of(&value)) }
}

impl Joins {
    /// Adds `object`, which has its defaults, to each `all` that `wants` it. Returns the buckets that changed.
    pub fn insert(&mut self, rules: &RuleSet, object: &Object, wants: impl Fn(&Others) -> bool) -> Vec<Bucket> {
        let admitting = rules.others().filter(|others| others.selection.admits(object) && wants(others));
        let buckets: Vec<Bucket> = admitting.map(|others| bucket_of(others, object)).collect();
        for bucket in &buckets {
            self.buckets.entry(bucket.clone()).or_default().insert(place(object), object.clone());
        }
        buckets
    }

    /// Removes `object`, as it was inserted. Returns the buckets that changed.
    pub fn remove(&mut self, rules: &RuleSet, object: &Object, wants: impl Fn(&Others) -> bool) -> Vec<Bucket> {
        let admitting = rules.others().filter(|others| others.selection.admits(object) && wants(others));
        let buckets: Vec<Bucket> = admitting.map(|others| bucket_of(others, object)).collect();
        for bucket in &buckets {
            if self
                .buckets
                .get_mut(bucket)
                .is_some_and(|members| members.remove(&place(object)).is_some() && members.is_empty())
            {
                self.buckets.remove(bucket);
            }
        }
        buckets
    }

    /// An `all` whose candidates are unknown must fail, not come out empty. Returns the bucket that all its readers read.
    pub fn set_unavailable(&mut self, others: &Others, cause: Option<String>) -> Option<Bucket> {
        let previous = match cause.clone() {
            Some(cause) => self.unavailable.insert(others.id, cause),
            None => self.unavailable.remove(&others.id),
        };
        (previous != cause).then_some(Bucket { others: others.id, key: None })
    }

    /// The candidates for an object in `namespace` whose side of the join is `key`, and the buckets read for them.
    pub(super) fn candidates(
        &self,
        others: &Others,
        namespace: &str,
        key: Option<&Value>,
    ) -> (Result<Vec<&Object>, String>, Vec<Bucket>) {
        let keys = key.map(key_of).map(Some).into_iter().chain([None]);
        let buckets: Vec<Bucket> = keys.map(|key| Bucket { others: others.id, key }).collect();
        if let Some(cause) = self.unavailable.get(&others.id) {
            return (Err(cause.clone()), buckets);
        }
        let is_local = others.selection.namespaces.is_empty() && !namespace.is_empty();
        let mut found: Vec<(&Place, &Object)> = Vec::new();
        for members in buckets.iter().filter_map(|bucket| self.buckets.get(bucket)) {
            if !is_local {
                found.extend(members);
                continue;
            }
            for wanted in ["", namespace] {
                found.extend(
                    members
                        .range((Text::from(wanted), Text::default(), GroupKind::default())..)
                        .take_while(|(place, _)| place.0 == wanted),
                );
            }
        }
        found.sort_by_key(|(place, _)| *place);
        (Ok(found.into_iter().map(|(_, object)| object).collect()), buckets)
    }
}
