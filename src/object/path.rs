//! Paths into a value. One with a `[*]` is a pattern that stands for many places.

use std::fmt;
use std::sync::Arc;

use super::segment::Segment;
use super::{Text, Value};

#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Path(pub Vec<Segment>);

impl Path {
    pub fn of(fields: &[&str]) -> Path {
        Path(fields.iter().map(|name| Segment::field(name)).collect())
    }

    pub fn join(&self, rest: &[Segment]) -> Path {
        Path([&self.0, rest].concat())
    }

    pub fn child(&self, name: &str) -> Path {
        self.join(&[Segment::field(name)])
    }

    pub fn starts_at(&self, field: &str) -> bool {
        self.0.first().and_then(Segment::as_field) == Some(field)
    }

    /// Whether `other` is at or below a place that this pattern stands for.
    pub fn covers(&self, other: &Path) -> bool {
        self.0.len() <= other.0.len() && self.0.iter().zip(&other.0).all(|(pattern, segment)| pattern.admits(segment))
    }

    /// Whether one of the two patterns can lie at or below the other.
    pub fn overlaps(&self, other: &Path) -> bool {
        self.0.iter().zip(&other.0).all(|(a, b)| a.overlaps(b))
    }

    pub fn get<'v>(&self, root: &'v Value) -> Option<&'v Value> {
        self.0.iter().try_fold(root, |value, segment| segment.child_of(value))
    }

    /// The same place, with each item that `root` has named by its position instead of its key.
    pub fn by_position(&self, root: &Value) -> Path {
        let mut path = Path::default();
        let mut holder = Some(root);
        for segment in &self.0 {
            let place = holder.and_then(|holder| segment.places_in(holder).into_iter().next());
            holder = place.as_ref().map(|(_, child)| *child);
            path.0.push(match (segment, place) {
                (Segment::Item(_), Some((position, _))) => position,
                _ => segment.clone(),
            });
        }
        path
    }

    /// Calls `found` for each place in `root` that this pattern stands for.
    pub fn visit<'v>(&self, root: &'v Value, found: &mut dyn FnMut(&Path, &'v Value)) {
        visit(root, &self.0, &mut Path(Vec::with_capacity(self.0.len())), found);
    }

    /// How many segments of `pattern` lead to anything in `value`.
    pub fn reach(pattern: &[Segment], value: &Value) -> usize {
        let Some((first, rest)) = pattern.split_first() else { return 0 };
        let through = |child: &Value| 1 + Path::reach(rest, child);
        let deepest = match (first, value) {
            (Segment::Field(_) | Segment::Index(_), _) => first.child_of(value).map(through),
            (Segment::Each | Segment::ByKey(_), Value::List(items)) => items.iter().map(through).max(),
            (Segment::Each, Value::Map(map)) => map.iter().map(|(_, child)| through(child)).max(),
            (Segment::Item(key), Value::List(items)) => {
                items.iter().filter(|item| key.matches(item)).map(through).max()
            }
            (Segment::Each | Segment::ByKey(_) | Segment::Item(_), _) => None,
        };
        deepest.unwrap_or(0)
    }

    /// Sets the field, making maps on the way. A list item that is not there is not made.
    pub fn set(&self, root: &mut Value, value: Value) {
        let place = self.0.iter().try_fold(root, |holder, segment| match (segment, holder) {
            (Segment::Field(name), holder) => Some(holder.entry(name)),
            (Segment::Index(index), Value::List(items)) => Arc::make_mut(items).get_mut(*index),
            _ => None,
        });
        if let Some(place) = place {
            *place = value;
        }
    }

    /// Removes the field of a map that this path ends at.
    pub fn remove(&self, root: &mut Value) {
        let Some((Segment::Field(name), parents)) = self.0.split_last() else { return };
        let parent = Path(parents.to_vec());
        if let Some(Value::Map(mut holder)) = parent.get(root).cloned()
            && holder.remove(name).is_some()
        {
            parent.set(root, holder.into());
        }
    }

    /// `root` cut down to the places that `patterns` stand for. List items keep their order, unless they go by key.
    pub fn cut(patterns: &[Path], root: &Value) -> Value {
        let patterns: Vec<&[Segment]> = patterns.iter().map(|path| path.0.as_slice()).collect();
        cut(root, &patterns).unwrap_or_else(Value::empty_map)
    }
}

impl Value {
    /// The items of a list or the values of a map, each with the segment that leads to it.
    pub fn children(&self) -> impl Iterator<Item = (Segment, &Value)> {
        let items = self.items_at(&[]).iter().enumerate().map(|(index, item)| (Segment::Index(index), item));
        items.chain(self.entries_at(&[]).iter().map(|(key, value)| (Segment::Field(key.clone()), value)))
    }
}

fn visit<'v>(value: &'v Value, rest: &[Segment], at: &mut Path, found: &mut dyn FnMut(&Path, &'v Value)) {
    let Some((segment, rest)) = rest.split_first() else { return found(at, value) };
    let mut descend = |segment, child| {
        at.0.push(segment);
        visit(child, rest, at, found);
        at.0.pop();
    };
    if segment.is_pattern() {
        for (place, child) in value.children() {
            if segment.selects(&place, child) {
                descend(place, child);
            }
        }
    } else if let Some(child) = segment.child_of(value) {
        descend(segment.clone(), child);
    }
}

/// `None` if nothing of `value` is kept.
fn cut(value: &Value, patterns: &[&[Segment]]) -> Option<Value> {
    if patterns.is_empty() || value.is_null() {
        return None;
    }
    if patterns.iter().any(|pattern| pattern.is_empty()) {
        return Some(value.clone());
    }
    let below = |segment: &Segment, child: &Value| -> Vec<&[Segment]> {
        patterns.iter().filter(|pattern| pattern[0].selects(segment, child)).map(|pattern| &pattern[1..]).collect()
    };
    let kept: Value = match value {
        Value::Map(map) => {
            let cut_entry = |(key, child): &(Text, Value)| {
                let kept = cut(child, &below(&Segment::Field(key.clone()), child))?;
                Some((key.clone(), kept))
            };
            map.iter().filter_map(cut_entry).collect()
        }
        Value::List(items) => {
            let mut kept = Vec::new();
            let mut items: Vec<(usize, &Value)> = items.iter().enumerate().collect();
            if let Some(Segment::ByKey(key)) =
                patterns.iter().map(|pattern| &pattern[0]).find(|first| matches!(first, Segment::ByKey(_)))
            {
                items.sort_by_cached_key(|(_, item)| item.get(key).map(Value::to_string));
            }
            for (index, item) in items {
                let patterns = below(&Segment::Index(index), item);
                if !patterns.is_empty() {
                    // An item with nothing to keep stays as `{}`, so that those after it do not move.
                    kept.push(cut(item, &patterns).unwrap_or_else(Value::empty_map));
                }
            }
            kept.into()
        }
        _ => return None,
    };
    if kept.is_empty_collection() { None } else { Some(kept) }
}

pub fn is_identifier(name: &str) -> bool {
    name.starts_with(|c: char| c.is_ascii_alphabetic() || c == '_')
        && name.bytes().all(|b| b.is_ascii_alphanumeric() || b == b'_')
}

/// As a rule would write it.
impl fmt::Display for Path {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        for (position, segment) in self.0.iter().enumerate() {
            match segment {
                Segment::Field(name) if !is_identifier(name) => write!(f, "[{}]", Value::String(name.clone()))?,
                Segment::Field(name) if position == 0 => f.write_str(name)?,
                Segment::Field(name) => write!(f, ".{name}")?,
                Segment::Index(index) => write!(f, "[{index}]")?,
                Segment::Each => f.write_str("[*]")?,
                Segment::Item(key) => write!(f, "[{}={}]", key.field, key.value.to_value())?,
                Segment::ByKey(field) => write!(f, "[by {field}]")?,
            }
        }
        Ok(())
    }
}

impl serde::Serialize for Path {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(self)
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::object::{arbitrary, value};

    /// Reads `a.0.*`.
    fn path(text: &str) -> Path {
        let segment = |part: &str| match part.parse() {
            Ok(index) => Segment::Index(index),
            Err(_) if part == "*" => Segment::Each,
            Err(_) => Segment::field(part),
        };
        Path(text.split('.').map(segment).collect())
    }

    #[test]
    fn paths_print_as_rules_write_them() {
        assert_eq!(path("spec.ports.0.*.name").to_string(), "spec.ports[0][*].name");
        let odd = Path::of(&["labels", "a.io/b~c"]);
        assert_eq!(odd.to_string(), r#"labels["a.io/b~c"]"#);
    }

    #[test]
    fn a_pattern_covers_what_is_below_it_and_overlaps_what_is_above_too() {
        let pattern = path("a.*.b");
        assert!(pattern.covers(&path("a.0.b.c")));
        assert!(!pattern.covers(&path("a.0")));
        assert!(!path("a.0.b").covers(&pattern));
        assert!(pattern.overlaps(&path("a.0")));
        assert!(!pattern.overlaps(&path("a.0.c")));
    }

    #[test]
    fn a_wildcard_visits_items_and_map_values() {
        let root = value!({"list": [{"n": 1}, {}, {"n": 3}], "map": {"k": {"n": 4}}});
        let mut found = Vec::new();
        path("*.*.n").visit(&root, &mut |at, value| found.push(format!("{at}={value}")));
        assert_eq!(found, ["list[0].n=1", "list[2].n=3", "map.k.n=4"]);
    }

    #[test]
    fn set_makes_maps_but_no_list_items() {
        let mut root = value!({"list": [{}]});
        path("list.0.a.b").set(&mut root, Value::Int(1));
        path("list.1.a").set(&mut root, Value::Int(2));
        assert_eq!(root, value!({"list": [{"a": {"b": 1}}]}));
    }

    #[test]
    fn remove_takes_out_only_a_field_that_is_there() {
        let mut root = value!({"list": [{"a": 1, "b": 2}]});
        for text in ["list.0.a", "list.0", "other.a"] {
            path(text).remove(&mut root);
        }
        assert_eq!(root, value!({"list": [{"b": 2}]}));
    }

    #[test]
    fn cut_keeps_the_positions_of_items() {
        let root = value!({"list": [{"b": 1}, {"a": 2, "b": 3}], "kept": {"x": 4}, "other": 5});
        let kept = Path::cut(&[path("list.*.a"), path("kept"), path("absent.a")], &root);
        assert_eq!(kept, value!({"list": [{}, {"a": 2}], "kept": {"x": 4}}));
    }

    proptest! {
        #![proptest_config(arbitrary::config())]

        #[test]
        fn get_finds_what_set_put(mut root in arbitrary::document(), text in "[abc]([.][abc]){0,3}") {
            let original = root.clone();
            let original_text = original.to_string();
            path(&text).set(&mut root, "new".into());
            prop_assert_eq!(path(&text).get(&root).and_then(Value::as_str), Some("new"));
            prop_assert_eq!(original.to_string(), original_text, "a clone must not change");
        }
    }
}
