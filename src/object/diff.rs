//! The leaves at which two values differ.

use super::pairing::pairs;
use super::{Path, Segment, Value};

#[derive(Clone, Debug, PartialEq)]
pub struct Change {
    pub path: Path,
    pub old: Option<Value>,
    pub new: Option<Value>,
}

/// Whether it is a change when something that was absent appears.
#[derive(Clone, Copy, PartialEq)]
pub enum Additions {
    Reported,
    /// The place that the pattern names may be set for the first time. What is added inside it is still a change.
    Ignored,
}

/// Every difference. Lists pair by position, and an item that comes or goes is one change.
pub fn diff(old: &Value, new: &Value) -> Vec<Change> {
    diff_under(old, new, &Path::default(), Additions::Reported)
}

/// The differences at or below `pattern`.
pub fn diff_under(old: &Value, new: &Value, pattern: &Path, additions: Additions) -> Vec<Change> {
    let mut walk = Walk { at: Path::default(), additions, changes: Vec::new() };
    walk.follow(Some(old), Some(new), &pattern.0);
    walk.changes
}

/// Whether anything differs at or below `pattern`.
pub fn differs_under(old: &Value, new: &Value, pattern: &Path) -> bool {
    !diff_under(old, new, pattern, Additions::Reported).is_empty()
}

/// Whether both sides are absent, or the same.
pub(super) fn is_same(old: Option<&Value>, new: Option<&Value>) -> bool {
    match (old, new) {
        (Some(old), Some(new)) => old.is_same(new),
        _ => old.is_none() && new.is_none(),
    }
}

struct Walk {
    at: Path,
    additions: Additions,
    changes: Vec<Change>,
}

impl Walk {
    fn is_ignored(&self, old: Option<&Value>) -> bool {
        self.additions == Additions::Ignored && old.is_none()
    }

    /// Goes down what is left of the pattern, and compares what it leads to.
    fn follow(&mut self, old: Option<&Value>, new: Option<&Value>, rest: &[Segment]) {
        if is_same(old, new) || self.is_ignored(old) {
            return;
        }
        match rest.split_first() {
            None => self.compare(old, new),
            Some((Segment::Each, rest)) => self.visit_children(old, new, &mut |walk, old, new| {
                if old.is_some() && new.is_some() {
                    walk.follow(old, new, rest);
                } else if !walk.is_ignored(old) {
                    walk.record(old, new);
                }
            }),
            Some((segment @ (Segment::Item(_) | Segment::ByKey(_)), rest)) => {
                for pair in pairs(segment, old, new).into_iter().filter(|pair| !pair.is_unmatched_key) {
                    self.at.0.push(pair.at);
                    self.follow(pair.old, pair.new, rest);
                    self.at.0.pop();
                }
            }
            Some((segment, rest)) => {
                self.at.0.push(segment.clone());
                self.follow(child(old, segment), child(new, segment), rest);
                self.at.0.pop();
            }
        }
    }

    fn compare(&mut self, old: Option<&Value>, new: Option<&Value>) {
        if is_same(old, new) {
            return;
        }
        if is_leaf(&self.at, old, new) {
            self.record(old, new);
        } else {
            self.visit_children(old, new, &mut Walk::compare);
        }
    }

    /// Calls `visit` for each key or position that either side has.
    fn visit_children(
        &mut self,
        old: Option<&Value>,
        new: Option<&Value>,
        visit: &mut impl FnMut(&mut Walk, Option<&Value>, Option<&Value>),
    ) {
        for pair in pairs(&Segment::Each, old, new) {
            self.at.0.push(pair.at);
            visit(self, pair.old, pair.new);
            self.at.0.pop();
        }
    }

    fn record(&mut self, old: Option<&Value>, new: Option<&Value>) {
        self.changes.push(Change { path: self.at.clone(), old: old.cloned(), new: new.cloned() });
    }
}

/// Whether the difference at `at` is one change, rather than one for each child.
pub(super) fn is_leaf(at: &Path, old: Option<&Value>, new: Option<&Value>) -> bool {
    match (old, new) {
        (Some(Value::Map(_)), Some(Value::Map(_))) | (Some(Value::List(_)), Some(Value::List(_))) => false,
        (Some(only), None) | (None, Some(only)) => {
            at.0.last().is_some_and(Segment::is_list_item) || only.children().next().is_none()
        }
        _ => true,
    }
}

fn child<'v>(parent: Option<&'v Value>, segment: &Segment) -> Option<&'v Value> {
    segment.child_of(parent?)
}

/// The RFC 7386 patch from `old` to `new`.
pub fn merge_patch(old: &Value, new: &Value) -> Value {
    let (Value::Map(before), Value::Map(after)) = (old, new) else { return new.clone() };
    let mut patch = Vec::new();
    for key in before.keys().filter(|key| !after.contains(key)) {
        patch.push((key.clone(), Value::Null));
    }
    for (key, value) in after.iter() {
        match before.get(key) {
            Some(previous) if previous == value => {}
            Some(previous) => patch.push((key.clone(), merge_patch(previous, value))),
            None => patch.push((key.clone(), value.clone())),
        }
    }
    patch.into_iter().collect()
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::object::{arbitrary, value};

    fn described(changes: Vec<Change>) -> Vec<String> {
        let side = |value: Option<Value>| value.map_or("none".into(), |value| value.to_string());
        changes.into_iter().map(|Change { path, old, new }| format!("{path}: {} -> {}", side(old), side(new))).collect()
    }

    #[test]
    fn a_new_map_is_its_leaves_and_a_new_item_is_one_change() {
        let old = value!({"gone": 1, "list": [1], "same": 1});
        let new = value!({"empty": {}, "list": [2, {"a": 1}], "map": {"a": 1, "b": 2}, "same": 1});
        let expected = [
            "empty: none -> {}",
            "gone: 1 -> none",
            "list[0]: 1 -> 2",
            r#"list[1]: none -> {"a":1}"#,
            "map.a: none -> 1",
            "map.b: none -> 2",
        ];
        assert_eq!(described(diff(&old, &new)), expected);
    }

    #[test]
    fn ignored_additions_let_a_field_be_set_once() {
        let pattern = Path(vec![Segment::Each, Segment::field("a")]);
        let old = value!([{"a": 1, "b": 1}, {}]);
        let new = value!([{"a": 2, "b": 2}, {"a": 3}, {"a": 4}]);
        let changes = |additions| described(diff_under(&old, &new, &pattern, additions));
        assert_eq!(changes(Additions::Reported), ["[0].a: 1 -> 2", "[1].a: none -> 3", r#"[2]: none -> {"a":4}"#]);
        assert_eq!(changes(Additions::Ignored), ["[0].a: 1 -> 2"]);
    }

    #[test]
    fn a_merge_patch_holds_only_what_changed() {
        let old = value!({"gone": 1, "list": [1, 2], "map": {"a": 1, "b": 1}, "same": 1});
        let new = value!({"list": [1], "map": {"a": 1, "b": 2}, "same": 1});
        assert_eq!(merge_patch(&old, &new), value!({"gone": null, "list": [1], "map": {"b": 2}}));
    }

    proptest! {
        #![proptest_config(arbitrary::config())]

        #[test]
        fn changes_hold_the_values_at_their_paths(old in arbitrary::document(), new in arbitrary::document()) {
            let changes = diff(&old, &new);
            prop_assert_eq!(changes.is_empty(), old == new);
            for change in changes {
                prop_assert_ne!(&change.old, &change.new);
                prop_assert_eq!(change.old.as_ref(), change.path.get(&old));
                prop_assert_eq!(change.new.as_ref(), change.path.get(&new));
            }
        }

        #[cfg(feature = "cli")]
        #[test]
        fn a_merge_patch_turns_old_into_new(old in arbitrary::document(), new in arbitrary::document()) {
            let mut patched = serde_json::json!(old);
            json_patch::merge(&mut patched, &serde_json::json!(merge_patch(&old, &new)));
            prop_assert_eq!(patched, serde_json::json!(new));
        }
    }
}
