//! Paths into a value. One with a `[*]` is a pattern that stands for many places.

use std::fmt;
use std::sync::Arc;

use super::{Text, Value};

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Segment {
    Field(Text),
    Index(usize),
    /// Every item of a list, or every value of a map.
    Each,
}

impl Segment {
    pub fn field(name: &str) -> Segment {
        Segment::Field(name.into())
    }

    pub fn as_field(&self) -> Option<&str> {
        if let Segment::Field(name) = self { Some(name) } else { None }
    }

    pub fn child_of<'v>(&self, value: &'v Value) -> Option<&'v Value> {
        match self {
            Segment::Field(name) => value.get(name),
            Segment::Index(index) => value.as_list()?.get(*index),
            Segment::Each => None,
        }
    }

    /// Whether this segment of a pattern stands for `other`.
    pub fn admits(&self, other: &Segment) -> bool {
        *self == Segment::Each || self == other
    }
}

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
        self.0.iter().zip(&other.0).all(|(a, b)| a.admits(b) || b.admits(a))
    }

    pub fn get<'v>(&self, root: &'v Value) -> Option<&'v Value> {
        self.0.iter().try_fold(root, |value, segment| segment.child_of(value))
    }

    /// Calls `found` for each place in `root` that this pattern stands for.
    pub fn visit<'v>(&self, root: &'v Value, found: &mut dyn FnMut(&Path, &'v Value)) {
        visit(root, &self.0, &mut Path::default(), found);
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

    /// RFC 6901, as JSON Patch wants it.
    pub fn to_pointer(&self) -> String {
        let token = |segment: &Segment| match segment {
            Segment::Field(name) => format!("/{}", name.replace('~', "~0").replace('/', "~1")),
            Segment::Index(index) => format!("/{index}"),
            Segment::Each => "/-".into(),
        };
        self.0.iter().map(token).collect()
    }

    /// `root` cut down to the places that `patterns` stand for. List items keep their positions.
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
    if *segment == Segment::Each {
        value.children().for_each(|(segment, child)| descend(segment, child));
    } else if let Some(child) = segment.child_of(value) {
        descend(segment.clone(), child);
    }
}

fn cut(value: &Value, patterns: &[&[Segment]]) -> Option<Value> {
    if patterns.is_empty() || value.is_null() {
        return None;
    }
    if patterns.iter().any(|pattern| pattern.is_empty()) {
        return Some(value.clone());
    }
    let below = |segment: &Segment| -> Vec<&[Segment]> {
        patterns.iter().filter(|pattern| pattern[0].admits(segment)).map(|pattern| &pattern[1..]).collect()
    };
    let kept: Value = match value {
        Value::Map(map) => map
            .iter()
            .filter_map(|(key, child)| Some((key.clone(), cut(child, &below(&Segment::Field(key.clone())))?)))
            .collect(),
        Value::List(_) => value
            .children()
            .map(|(segment, item)| (item, below(&segment)))
            .filter(|(_, patterns)| !patterns.is_empty())
            .map(|(item, patterns)| cut(item, &patterns).unwrap_or_else(Value::empty_map))
            .collect(),
        _ => return None,
    };
    (!kept.is_empty_collection()).then_some(kept)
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
