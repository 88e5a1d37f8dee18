//! The leaves at which two values differ.

use super::{Path, Segment, Value};

#[derive(Clone, Debug, PartialEq)]
pub struct Change {
    pub path: Path,
    pub old: Option<Value>,
    pub new: Option<Value>,
}

/// Every difference. Lists pair by position, and an item that comes or goes is one change.
pub fn diff(old: &Value, new: &Value) -> Vec<Change> {
    diff_under(old, new, &Path::default(), false)
}

/// Every difference, as people see it: an item put into the middle of a list does not change those after it.
pub fn aligned_diff(old: &Value, new: &Value) -> Vec<Change> {
    let mut walk = Walk { at: Path::default(), once_set: false, aligns: true, changes: Vec::new() };
    walk.leaves(Some(old), Some(new));
    walk.changes
}

/// The differences at or below `pattern`. With `once_set`, what was absent may appear.
pub fn diff_under(old: &Value, new: &Value, pattern: &Path, once_set: bool) -> Vec<Change> {
    let mut walk = Walk { at: Path::default(), once_set, aligns: false, changes: Vec::new() };
    walk.follow(Some(old), Some(new), &pattern.0);
    walk.changes
}

/// Whether anything differs at or below `pattern`.
pub fn differs_under(old: &Value, new: &Value, pattern: &Path) -> bool {
    !diff_under(old, new, pattern, false).is_empty()
}

struct Walk {
    at: Path,
    once_set: bool,
    aligns: bool,
    changes: Vec<Change>,
}

impl Walk {
    fn follow(&mut self, old: Option<&Value>, new: Option<&Value>, rest: &[Segment]) {
        if old == new || (self.once_set && old.is_none()) {
            return;
        }
        match rest.split_first() {
            None => self.leaves(old, new),
            Some((Segment::Each, rest)) => {
                self.pairs(old, new, &mut |walk, old, new| match old.is_some() && new.is_some() {
                    true => walk.follow(old, new, rest),
                    false if walk.once_set && old.is_none() => {}
                    false => walk.record(old, new),
                })
            }
            Some((segment, rest)) => {
                self.at.0.push(segment.clone());
                self.follow(old.and_then(|v| segment.child_of(v)), new.and_then(|v| segment.child_of(v)), rest);
                self.at.0.pop();
            }
        }
    }

    fn leaves(&mut self, old: Option<&Value>, new: Option<&Value>) {
        let has_children = match (old, new) {
            _ if old == new => return,
            (Some(Value::List(old)), Some(Value::List(new))) if self.aligns && old.len() != new.len() => {
                let shared = old.iter().rev().zip(new.iter().rev()).take_while(|(old, new)| old == new).count();
                let head = |items: &[Value]| Value::from(items[..items.len() - shared].to_vec());
                return self.pairs(Some(&head(old)), Some(&head(new)), &mut Walk::leaves);
            }
            (Some(Value::Map(_)), Some(Value::Map(_))) | (Some(Value::List(_)), Some(Value::List(_))) => true,
            (Some(only), None) | (None, Some(only)) => {
                !matches!(self.at.0.last(), Some(Segment::Index(_))) && only.children().next().is_some()
            }
            _ => false,
        };
        if has_children { self.pairs(old, new, &mut Walk::leaves) } else { self.record(old, new) }
    }

    fn pairs(
        &mut self,
        old: Option<&Value>,
        new: Option<&Value>,
        each: &mut impl FnMut(&mut Walk, Option<&Value>, Option<&Value>),
    ) {
        let mut segments: Vec<Segment> =
            old.into_iter().chain(new).flat_map(Value::children).map(|(at, _)| at).collect();
        segments.sort();
        segments.dedup();
        for segment in segments {
            let (old, new) = (old.and_then(|v| segment.child_of(v)), new.and_then(|v| segment.child_of(v)));
            self.at.0.push(segment);
            each(self, old, new);
            self.at.0.pop();
        }
    }

    fn record(&mut self, old: Option<&Value>, new: Option<&Value>) {
        self.changes.push(Change { path: self.at.clone(), old: old.cloned(), new: new.cloned() });
    }
}

/// The RFC 7386 patch from `old` to `new`.
pub fn merge_patch(old: &Value, new: &Value) -> Value {
    let (Value::Map(before), Value::Map(after)) = (old, new) else { return new.clone() };
    let removed = before.keys().filter(|key| !after.contains(key)).map(|key| (key.clone(), Value::Null));
    let changed = after.iter().filter(|(key, value)| before.get(key) != Some(value));
    removed
        .chain(changed.map(|(key, value)| (key.clone(), merge_patch(before.get(key).unwrap_or(&Value::Null), value))))
        .collect()
}
