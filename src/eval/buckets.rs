//! The keys of the join index: where a candidate is filed, and where an object looks for its candidates.
//!
//! A lookup may find too many, since the whole `where` is evaluated on each. It must find every candidate for which
//! the join is true, or fails.

use crate::ir::{JoinTest, Others};
use crate::object::{Value, canonical};

/// Only this many characters of a text are indexed, because a change is announced to each of its prefixes.
const INDEXED_CHARACTERS: usize = 63;

/// The key of an empty list. No value has it, as it is not JSON.
const NO_MEMBERS: &str = "none";

/// Candidates that the same objects depend on.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Bucket {
    pub(super) others: usize,
    pub(super) key: BucketKey,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(super) enum BucketKey {
    /// The candidates without a usable key. They are always evaluated, so their errors are seen.
    Unkeyed,
    Exactly(String),
    /// Nothing is filed here: it stands for each `Exactly` that starts with this.
    StartingWith(String),
}

impl Bucket {
    /// The one that all readers of an `all` read.
    pub(super) fn unkeyed(others: &Others) -> Bucket {
        Bucket { others: others.id, key: BucketKey::Unkeyed }
    }

    /// Where a candidate is filed whose side of the join is `theirs`. `None` if that is no usable key.
    pub(super) fn filed_under(others: &Others, theirs: &Value) -> Option<Vec<Bucket>> {
        let mut keys = match others.join.as_ref()?.test {
            JoinTest::Equal | JoinTest::TheirsInOurs => vec![key_of(theirs)],
            JoinTest::OursInTheirs => keys_of_members(theirs)?,
            JoinTest::StartsWith => vec![start_of(theirs)?],
            JoinTest::EndsWith => vec![reversed_end_of(theirs)?],
        };
        // An object whose own side fails reads every bucket, and must meet this candidate too.
        if keys.is_empty() {
            keys.push(NO_MEMBERS.into());
        }
        Some(keys.into_iter().map(|key| Bucket { others: others.id, key: BucketKey::Exactly(key) }).collect())
    }

    /// The buckets that hold the candidates for an object whose side of the join is `ours`, if it has one.
    pub(super) fn read_for(others: &Others, ours: Option<&Value>) -> Vec<Bucket> {
        let Some(join) = &others.join else { return vec![Bucket::unkeyed(others)] };
        let narrowed = ours.and_then(|ours| keys_read(join.test, ours));
        let mut keys = narrowed.unwrap_or_else(|| vec![BucketKey::StartingWith(String::new())]);
        keys.push(BucketKey::Unkeyed);
        keys.into_iter().map(|key| Bucket { others: others.id, key }).collect()
    }

    /// This bucket, and the others that stand for it.
    pub(super) fn and_wider(self, others: &Others) -> Vec<Bucket> {
        let (BucketKey::Exactly(key), Some(join)) = (&self.key, &others.join) else { return vec![self] };
        let mut starts = vec![""];
        if matches!(join.test, JoinTest::StartsWith | JoinTest::EndsWith) {
            starts.extend(key.char_indices().map(|(index, character)| &key[..index + character.len_utf8()]));
        }
        let wider = |start: &str| Bucket { others: self.others, key: BucketKey::StartingWith(start.into()) };
        let mut buckets: Vec<Bucket> = starts.into_iter().map(wider).collect();
        buckets.push(self);
        buckets
    }
}

/// `None` if `ours` is not of the type that the test takes.
fn keys_read(test: JoinTest, ours: &Value) -> Option<Vec<BucketKey>> {
    Some(match test {
        JoinTest::Equal | JoinTest::OursInTheirs => vec![BucketKey::Exactly(key_of(ours))],
        JoinTest::TheirsInOurs => keys_of_members(ours)?.into_iter().map(BucketKey::Exactly).collect(),
        JoinTest::StartsWith => vec![BucketKey::StartingWith(start_of(ours)?)],
        JoinTest::EndsWith => vec![BucketKey::StartingWith(reversed_end_of(ours)?)],
    })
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

/// The keys of what `in` finds in `collection`.
fn keys_of_members(collection: &Value) -> Option<Vec<String>> {
    match collection {
        Value::List(items) => Some(items.iter().map(key_of).collect()),
        Value::Map(map) => Some(map.keys().map(|key| key_of(&key.clone().into())).collect()),
        _ => None,
    }
}

fn start_of(text: &Value) -> Option<String> {
    Some(text.as_str()?.chars().take(INDEXED_CHARACTERS).collect())
}

fn reversed_end_of(text: &Value) -> Option<String> {
    Some(text.as_str()?.chars().rev().take(INDEXED_CHARACTERS).collect())
}
