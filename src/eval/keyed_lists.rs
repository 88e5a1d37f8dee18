//! The advice for a `[*]` that pairs the items of a keyed list by position.

use crate::object::pairing::pairs;
use crate::object::{Object, Path, Segment};
use crate::schema::{Merge, Shape};

/// The help for a finding at `found`, if one of `patterns` has paired two items with different keys there.
pub fn pairing_help(
    patterns: &[&Path],
    found: &[Path],
    shape: Shape<'_>,
    old: &Object,
    new: &Object,
) -> Option<String> {
    for pattern in patterns {
        for place in found.iter().filter(|place| pattern.overlaps(place)) {
            for position in
                (0..pattern.0.len().min(place.0.len())).filter(|position| pattern.0[*position] == Segment::Each)
            {
                let list = Path(place.0[..position].to_vec());
                let Some(shape) = shape.at(&list.0) else { continue };
                let Merge::Keys(keys) = &shape.merge else { continue };
                let key = keys.first()?;
                let items = pairs(&place.0[position], list.get(old.value()), list.get(new.value()));
                if items.iter().any(|pair| pair.old.map(|item| item.get(key)) != pair.new.map(|item| item.get(key))) {
                    let mut by_key = (*pattern).clone();
                    by_key.0[position] = Segment::ByKey(key.clone());
                    return Some(format!(
                        "`[*]` pairs items by position; to pair them by key, the rule can say `{by_key}`"
                    ));
                }
            }
        }
    }
    None
}
