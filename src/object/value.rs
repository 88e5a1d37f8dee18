//! The one value type of manifests, live objects and expressions. Clones share their lists and maps.

use std::net::IpAddr;
use std::sync::Arc;

use super::network::Cidr;
use super::url::Url;
use super::{Quantity, Text, Version, text};

#[derive(Clone, Debug, Default)]
pub enum Value {
    #[default]
    Null,
    Bool(bool),
    Int(i64),
    Double(f64),
    String(Text),
    List(Arc<[Value]>),
    Map(Map),
    /// A value that only an expression can make.
    Special(Arc<Special>),
}

impl Value {
    /// A number as JSON carries it, where `1.0` and `1` are the same.
    pub fn number(number: f64) -> Value {
        if number.fract() == 0.0 && number.abs() < i64::MAX as f64 {
            Value::Int(number as i64)
        } else {
            Value::Double(number)
        }
    }

    pub fn empty_map() -> Value {
        Value::Map(Map::default())
    }

    pub fn get(&self, key: &str) -> Option<&Value> {
        self.as_map()?.get(key)
    }

    pub fn at(&self, keys: &[&str]) -> Option<&Value> {
        keys.iter().try_fold(self, |value, key| value.get(key))
    }

    pub fn str_at(&self, keys: &[&str]) -> Option<&str> {
        self.at(keys)?.as_str()
    }

    /// The items of the list at `keys`; none if there is no list.
    pub fn items_at(&self, keys: &[&str]) -> &[Value] {
        self.at(keys).and_then(Value::as_list).unwrap_or_default()
    }

    /// The entries of the map at `keys`; none if there is no map.
    pub fn entries_at(&self, keys: &[&str]) -> &[(Text, Value)] {
        self.at(keys).and_then(Value::as_map).map_or(&[], Map::entries)
    }

    pub fn is_true_at(&self, keys: &[&str]) -> bool {
        matches!(self.at(keys), Some(Value::Bool(true)))
    }

    /// Sets a nested field, making the maps on the way.
    pub fn set_at(&mut self, keys: &[&str], value: impl Into<Value>) {
        *keys.iter().fold(self, |holder, key| holder.entry(key)) = value.into();
    }

    pub fn remove_at(&mut self, keys: &[&str]) -> Option<Value> {
        // Looking first avoids copying shared maps for nothing.
        self.at(keys)?;
        let (last, parents) = keys.split_last()?;
        match parents.iter().fold(self, |holder, key| holder.entry(key)) {
            Value::Map(map) => map.remove(last),
            _ => None,
        }
    }

    /// The field `key`, made null if absent. Anything but a map is replaced by one.
    pub fn entry(&mut self, key: &str) -> &mut Value {
        if !matches!(self, Value::Map(_)) {
            *self = Value::empty_map();
        }
        match self {
            Value::Map(map) => map.entry(key),
            other => other,
        }
    }

    pub fn as_str(&self) -> Option<&str> {
        if let Value::String(text) = self { Some(text) } else { None }
    }

    pub fn as_int(&self) -> Option<i64> {
        if let Value::Int(number) = self { Some(*number) } else { None }
    }

    pub fn as_number(&self) -> Option<f64> {
        match self {
            Value::Int(number) => Some(*number as f64),
            Value::Double(number) => Some(*number),
            _ => None,
        }
    }

    pub fn as_map(&self) -> Option<&Map> {
        if let Value::Map(map) = self { Some(map) } else { None }
    }

    pub fn as_list(&self) -> Option<&[Value]> {
        if let Value::List(items) = self { Some(items) } else { None }
    }

    pub fn as_special(&self) -> Option<&Special> {
        if let Value::Special(special) = self { Some(special) } else { None }
    }

    pub fn is_null(&self) -> bool {
        matches!(self, Value::Null)
    }

    pub fn is_empty_collection(&self) -> bool {
        self.as_map().is_some_and(Map::is_empty) || self.as_list().is_some_and(<[Value]>::is_empty)
    }

    /// Whether the two are one list or map in memory.
    pub fn is_shared_with(&self, other: &Value) -> bool {
        match (self, other) {
            (Value::Map(Map(a)), Value::Map(Map(b))) => Arc::ptr_eq(a, b),
            (Value::List(a), Value::List(b)) => Arc::ptr_eq(a, b),
            _ => false,
        }
    }

    /// `==` for documents, which have no NaN. What the two share is not read.
    pub fn is_same(&self, other: &Value) -> bool {
        match (self, other) {
            _ if self.is_shared_with(other) => true,
            (Value::Map(a), Value::Map(b)) => {
                let is_same_entry = |(a, b): (&(Text, Value), &(Text, Value))| a.0 == b.0 && a.1.is_same(&b.1);
                a.len() == b.len() && a.iter().zip(b.iter()).all(is_same_entry)
            }
            (Value::List(a), Value::List(b)) => a.len() == b.len() && a.iter().zip(b.iter()).all(|(a, b)| a.is_same(b)),
            _ => self == other,
        }
    }

    fn has_null_member(&self) -> bool {
        match self {
            Value::Map(map) => map.iter().any(|(_, value)| value.is_null() || value.has_null_member()),
            Value::List(items) => items.iter().any(Value::has_null_member),
            _ => false,
        }
    }

    /// The same value without the null members of any map.
    pub fn without_nulls(&self) -> Value {
        if !self.has_null_member() {
            return self.clone();
        }
        match self {
            Value::Map(map) => map
                .iter()
                .filter(|(_, value)| !value.is_null())
                .map(|(key, value)| (key.clone(), value.without_nulls()))
                .collect(),
            Value::List(items) => items.iter().map(Value::without_nulls).collect(),
            other => other.clone(),
        }
    }

    pub fn type_name(&self) -> &'static str {
        match self {
            Value::Null => "null",
            Value::Bool(_) => "bool",
            Value::Int(_) => "int",
            Value::Double(_) => "double",
            Value::String(_) => "string",
            Value::List(_) => "list",
            Value::Map(_) => "map",
            Value::Special(special) => special.type_name(),
        }
    }
}

/// CEL's equality: numbers compare across types, and other types are never equal to each other.
impl PartialEq for Value {
    fn eq(&self, other: &Value) -> bool {
        match (self, other) {
            (Value::Null, Value::Null) => true,
            (Value::Bool(a), Value::Bool(b)) => a == b,
            (Value::Int(a), Value::Int(b)) => a == b,
            (Value::Double(a), Value::Double(b)) => a == b,
            (Value::Int(a), Value::Double(b)) | (Value::Double(b), Value::Int(a)) => *a as f64 == *b,
            (Value::String(a), Value::String(b)) => a == b,
            (Value::List(a), Value::List(b)) => a == b,
            (Value::Map(a), Value::Map(b)) => a == b,
            (Value::Special(a), Value::Special(b)) => a == b,
            _ => false,
        }
    }
}

/// The values that expressions have beyond JSON's.
#[derive(Clone, Debug, PartialEq)]
pub enum Special {
    /// Nanoseconds.
    Duration(i64),
    /// Nanoseconds since the Unix epoch.
    Timestamp(i128),
    Optional(Option<Value>),
    Quantity(Quantity),
    Version(Version),
    /// Kubernetes' own versions, which have no build suffix.
    Semver(Version),
    Url(Url),
    Ip(IpAddr),
    Cidr(Cidr),
    /// What `format.NAME()` gives, by that name.
    Format(&'static str),
    Type(&'static str),
}

impl Special {
    pub fn type_name(&self) -> &'static str {
        match self {
            Special::Duration(_) => "duration",
            Special::Timestamp(_) => "timestamp",
            Special::Optional(_) => "optional",
            Special::Quantity(_) => "quantity",
            Special::Version(_) => "version",
            Special::Semver(_) => "semver",
            Special::Url(_) => "url",
            Special::Ip(_) => "ip",
            Special::Cidr(_) => "cidr",
            Special::Format(_) => "format",
            Special::Type(_) => "type",
        }
    }
}

/// String keys in sorted order, in one allocation.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Map(Arc<[(Text, Value)]>);

/// Up to this size a scan for an equal key beats a binary search.
const SCANNED_ENTRIES: usize = 12;

impl Map {
    /// Takes `entries[start..]`. Of two equal keys the later wins.
    pub fn drain_from(entries: &mut Vec<(Text, Value)>, start: usize) -> Map {
        let taken = &mut entries[start..];
        taken.sort_by(|a, b| text::compare(&a.0, &b.0));
        if taken.windows(2).all(|pair| !text::is_same(&pair[0].0, &pair[1].0)) {
            return Map(entries.drain(start..).collect());
        }
        let mut unique: Vec<_> = entries.drain(start..).rev().collect();
        unique.dedup_by(|a, b| a.0 == b.0);
        Map(unique.into_iter().rev().collect())
    }

    fn position(&self, key: &str) -> Result<usize, usize> {
        self.0.binary_search_by(|(other, _)| text::compare(other, key))
    }

    pub fn get(&self, key: &str) -> Option<&Value> {
        if self.0.len() <= SCANNED_ENTRIES {
            return self.0.iter().find(|(other, _)| text::is_same(other, key)).map(|(_, value)| value);
        }
        self.position(key).ok().map(|index| &self.0[index].1)
    }

    pub fn contains(&self, key: &str) -> bool {
        self.get(key).is_some()
    }

    pub fn entry(&mut self, key: &str) -> &mut Value {
        let index = self.position(key).unwrap_or_else(|index| {
            let (before, after) = Arc::make_mut(&mut self.0).split_at_mut(index);
            let before = before.iter_mut().map(std::mem::take);
            let after = after.iter_mut().map(std::mem::take);
            self.0 = before.chain([(key.into(), Value::Null)]).chain(after).collect();
            index
        });
        &mut Arc::make_mut(&mut self.0)[index].1
    }

    pub fn remove(&mut self, key: &str) -> Option<Value> {
        let index = self.position(key).ok()?;
        let removed = self.0[index].1.clone();
        self.0 = self.0[..index].iter().chain(&self.0[index + 1..]).cloned().collect();
        Some(removed)
    }

    pub fn entries(&self) -> &[(Text, Value)] {
        &self.0
    }

    pub fn iter(&self) -> std::slice::Iter<'_, (Text, Value)> {
        self.0.iter()
    }

    pub fn keys(&self) -> impl Iterator<Item = &Text> {
        self.0.iter().map(|(key, _)| key)
    }

    pub fn len(&self) -> usize {
        self.0.len()
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }
}

impl FromIterator<(Text, Value)> for Map {
    fn from_iter<I: IntoIterator<Item = (Text, Value)>>(entries: I) -> Map {
        Map::drain_from(&mut entries.into_iter().collect(), 0)
    }
}

impl FromIterator<(Text, Value)> for Value {
    fn from_iter<I: IntoIterator<Item = (Text, Value)>>(entries: I) -> Value {
        Value::Map(entries.into_iter().collect())
    }
}

impl FromIterator<Value> for Value {
    fn from_iter<I: IntoIterator<Item = Value>>(items: I) -> Value {
        Value::List(items.into_iter().collect())
    }
}

macro_rules! convert {
    ($($from:ty => $variant:ident),*) => {$(
        impl From<$from> for Value {
            fn from(value: $from) -> Value {
                Value::$variant(value.into())
            }
        }
    )*};
}
convert!(bool => Bool, i64 => Int, f64 => Double, &str => String, String => String, Text => String);
convert!(Vec<Value> => List, Map => Map, Special => Special);
