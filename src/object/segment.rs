//! One step of a path.

use super::text::Text;
use super::value::Value;

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Segment {
    Field(Text),
    Index(usize),
    /// Every item of a list, or every value of a map.
    Each,
    /// `[name="app"]`. A list may have several items with one key, and this is each of them.
    Item(Box<ItemKey>),
    /// `[by name]`: every item of a list, paired between two lists by this field.
    ByKey(Text),
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct ItemKey {
    pub field: Text,
    pub value: KeyValue,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum KeyValue {
    Text(Text),
    Int(i64),
}

impl KeyValue {
    pub fn to_value(&self) -> Value {
        match self {
            KeyValue::Text(text) => text.clone().into(),
            KeyValue::Int(number) => (*number).into(),
        }
    }
}

impl ItemKey {
    /// `None` if a path cannot name `item` by `field`.
    pub fn of(item: &Value, field: &str) -> Option<ItemKey> {
        let value = match item.get(field)? {
            Value::String(text) => KeyValue::Text(text.clone()),
            Value::Int(number) => KeyValue::Int(*number),
            _ => return None,
        };
        Some(ItemKey { field: field.into(), value })
    }

    pub fn matches(&self, item: &Value) -> bool {
        item.get(&self.field) == Some(&self.value.to_value())
    }
}

impl Segment {
    pub fn field(name: &str) -> Segment {
        Segment::Field(name.into())
    }

    pub fn as_field(&self) -> Option<&str> {
        if let Segment::Field(name) = self { Some(name) } else { None }
    }

    /// The field by which it picks or pairs the items of a list.
    pub fn key_field(&self) -> Option<&Text> {
        match self {
            Segment::Item(key) => Some(&key.field),
            Segment::ByKey(field) => Some(field),
            Segment::Field(_) | Segment::Index(_) | Segment::Each => None,
        }
    }

    /// Whether it can stand for several children.
    pub fn is_pattern(&self) -> bool {
        !matches!(self, Segment::Field(_) | Segment::Index(_))
    }

    /// Whether it stands for every item of a list.
    pub fn is_wildcard(&self) -> bool {
        matches!(self, Segment::Each | Segment::ByKey(_))
    }

    pub fn is_list_item(&self) -> bool {
        matches!(self, Segment::Index(_) | Segment::Item(_))
    }

    pub fn child_of<'v>(&self, value: &'v Value) -> Option<&'v Value> {
        match self {
            Segment::Field(name) => value.get(name),
            Segment::Index(index) => value.as_list()?.get(*index),
            Segment::Item(key) => value.as_list()?.iter().find(|item| key.matches(item)),
            Segment::Each | Segment::ByKey(_) => None,
        }
    }

    /// The children of `value` that it stands for, each with its field or position.
    pub fn places_in<'v>(&self, value: &'v Value) -> Vec<(Segment, &'v Value)> {
        value.children().filter(|(place, child)| self.selects(place, child)).collect()
    }

    /// Whether it stands for `child`, which is at `place`.
    pub fn selects(&self, place: &Segment, child: &Value) -> bool {
        match self {
            Segment::Item(key) => place.is_list_item() && key.matches(child),
            _ => self.admits(place),
        }
    }

    /// Whether this segment of a pattern stands for `other`, whatever is there.
    pub fn admits(&self, other: &Segment) -> bool {
        match self {
            Segment::Each => true,
            Segment::ByKey(_) => other.is_list_item() || self == other,
            Segment::Field(_) | Segment::Index(_) | Segment::Item(_) => self == other,
        }
    }

    /// Whether both can stand for one child. An item with a key can be at any position.
    pub fn overlaps(&self, other: &Segment) -> bool {
        let may_be_one_item = self.is_list_item() && other.is_list_item() && self.key_field() != other.key_field();
        may_be_one_item || self.admits(other) || other.admits(self)
    }
}
