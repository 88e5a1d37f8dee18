//! Which child of an old list or map corresponds to which child of the new one.

use std::collections::BTreeMap;

use super::segment::{ItemKey, Segment};
use super::value::Value;

pub struct Pair<'v> {
    /// An item is named by its key, since its position may differ between the lists. One with no key has its position.
    pub at: Segment,
    pub old: Option<&'v Value>,
    pub new: Option<&'v Value>,
    /// Under `[by …]`, only one of the two lists has any item with this key.
    pub is_unmatched_key: bool,
}

/// The items with one key, each with its position.
#[derive(Default)]
struct Group<'v> {
    old: Vec<(usize, &'v Value)>,
    new: Vec<(usize, &'v Value)>,
}

/// What `segment` stands for on either side. Items that share a key pair in their order.
pub fn pairs<'v>(segment: &Segment, old: Option<&'v Value>, new: Option<&'v Value>) -> Vec<Pair<'v>> {
    if let Some(field) = segment.key_field() {
        return pairs_by_key(segment, field, old, new);
    }
    let mut places = vec![segment.clone()];
    if *segment == Segment::Each {
        places = old.into_iter().chain(new).flat_map(Value::children).map(|(at, _)| at).collect();
        places.sort();
        places.dedup();
    }
    let pair = |at: Segment| Pair {
        old: old.and_then(|old| at.child_of(old)),
        new: new.and_then(|new| at.child_of(new)),
        at,
        is_unmatched_key: false,
    };
    places.into_iter().map(pair).collect()
}

fn pairs_by_key<'v>(segment: &Segment, field: &str, old: Option<&'v Value>, new: Option<&'v Value>) -> Vec<Pair<'v>> {
    let items = |list: Option<&'v Value>| {
        let all = list.and_then(Value::as_list).unwrap_or_default().iter().enumerate();
        all.filter(|(position, item)| segment.selects(&Segment::Index(*position), item))
    };
    let key_of = |item: &Value| item.get(field).map(Value::to_string);
    let mut groups: BTreeMap<Option<String>, Group<'v>> = BTreeMap::new();
    for (position, item) in items(old) {
        groups.entry(key_of(item)).or_default().old.push((position, item));
    }
    for (position, item) in items(new) {
        groups.entry(key_of(item)).or_default().new.push((position, item));
    }

    let mut pairs = Vec::new();
    for Group { old, new } in groups.values() {
        for index in 0..old.len().max(new.len()) {
            let Some(&(position, item)) = new.get(index).or(old.get(index)) else { continue };
            let at = match ItemKey::of(item, field) {
                Some(key) => Segment::Item(Box::new(key)),
                None => Segment::Index(position),
            };
            pairs.push(Pair {
                at,
                old: old.get(index).map(|(_, item)| *item),
                new: new.get(index).map(|(_, item)| *item),
                is_unmatched_key: segment.is_wildcard() && (old.is_empty() || new.is_empty()),
            });
        }
    }
    pairs
}
