//! The structure of a kind's fields. Shapes refer to each other by index, since some contain themselves.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use crate::object::{Segment, Text, Value};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum Type {
    /// Schemaless: anything goes below.
    #[default]
    Any,
    Bool,
    Int,
    Number,
    String,
    IntOrString,
    Quantity,
    List,
    /// String keys of the user's choice.
    Map,
    /// Declared fields.
    Struct,
}

impl Type {
    pub fn name(self) -> &'static str {
        match self {
            Type::Any => "anything",
            Type::Bool => "bool",
            Type::Int => "int",
            Type::Number => "number",
            Type::String => "string",
            Type::IntOrString => "int or string",
            Type::Quantity => "quantity",
            Type::List => "list",
            Type::Map | Type::Struct => "map",
        }
    }

    pub fn accepts(self, value: &Value) -> bool {
        match value {
            Value::Bool(_) => matches!(self, Type::Any | Type::Bool),
            Value::Int(_) => matches!(self, Type::Any | Type::Int | Type::Number | Type::IntOrString | Type::Quantity),
            Value::Double(_) => matches!(self, Type::Any | Type::Number | Type::Quantity),
            Value::String(_) => matches!(self, Type::Any | Type::String | Type::IntOrString | Type::Quantity),
            Value::List(_) => matches!(self, Type::Any | Type::List),
            Value::Map(_) => matches!(self, Type::Any | Type::Map | Type::Struct),
            Value::Null | Value::Special(_) => true,
        }
    }
}

/// The Go type of a built-in field, where it takes less than the JSON type does.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum Encoding {
    Int32,
    Time,
}

/// How a server-side apply treats a list or a map.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum Merge {
    /// Maps merge by key; lists are replaced whole.
    #[default]
    Usual,
    Atomic,
    Set,
    Keys(Vec<Text>),
}

fn is_default<T: Default + PartialEq>(value: &T) -> bool {
    *value == T::default()
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Node {
    #[serde(rename = "type")]
    pub ty: Type,
    #[serde(skip_serializing_if = "is_default")]
    pub fields: BTreeMap<Text, usize>,
    /// The shape of a list's items or a map's values.
    #[serde(skip_serializing_if = "is_default")]
    pub each: Option<usize>,
    #[serde(skip_serializing_if = "is_default")]
    pub merge: Merge,
    #[serde(skip_serializing_if = "is_default")]
    pub required: Vec<Text>,
    /// The defaults of this struct's fields.
    #[serde(skip_serializing_if = "is_default")]
    pub defaults: BTreeMap<Text, Value>,
    /// Fields that it does not declare are kept too.
    #[serde(skip_serializing_if = "is_default")]
    pub open: bool,
    #[serde(skip_serializing_if = "is_default")]
    pub nullable: bool,
    /// The server stores an empty or zero value as no value.
    #[serde(skip_serializing_if = "is_default")]
    pub omit_empty: bool,
    /// Bytes, written as base64.
    #[serde(skip_serializing_if = "is_default")]
    pub base64: bool,

    #[serde(skip_serializing_if = "is_default")]
    pub encoding: Option<Encoding>,
    /// A CRD validation says `self == oldSelf`.
    #[serde(skip_serializing_if = "is_default")]
    pub frozen: bool,
    #[serde(skip_serializing_if = "is_default")]
    pub choices: Vec<Text>,
}

static ANYTHING: [Node; 1] = [Node {
    ty: Type::Any,
    fields: BTreeMap::new(),
    each: None,
    merge: Merge::Usual,
    required: Vec::new(),
    defaults: BTreeMap::new(),
    open: true,
    nullable: false,
    omit_empty: false,
    base64: false,
    encoding: None,
    frozen: false,
    choices: Vec::new(),
}];

#[derive(Clone, Copy)]
pub struct Shape<'s> {
    nodes: &'s [Node],
    node: &'s Node,
}

impl std::ops::Deref for Shape<'_> {
    type Target = Node;

    fn deref(&self) -> &Node {
        self.node
    }
}

impl<'s> Shape<'s> {
    pub fn new(nodes: &'s [Node], index: usize) -> Shape<'s> {
        Shape { nodes, node: nodes.get(index).unwrap_or(&ANYTHING[0]) }
    }

    pub fn any() -> Shape<'static> {
        Shape::new(&ANYTHING, 0)
    }

    /// Whether both are the same place of one schema.
    pub fn is(self, other: Shape<'_>) -> bool {
        std::ptr::eq(self.node, other.node)
    }

    /// `None` if no such field can be here.
    pub fn field(self, name: &str) -> Option<Shape<'s>> {
        match (self.node.fields.get(name), self.ty) {
            (Some(index), _) => Some(Shape::new(self.nodes, *index)),
            (None, Type::Map | Type::Any) => Some(self.item()),
            (None, _) => self.open.then(Shape::any),
        }
    }

    pub fn field_or_any(self, name: &str) -> Shape<'s> {
        self.field(name).unwrap_or(Shape::any())
    }

    /// The shape of a list's items or a map's values.
    pub fn item(self) -> Shape<'s> {
        self.each.map_or(Shape::any(), |index| Shape::new(self.nodes, index))
    }

    pub fn declared_fields(self) -> impl Iterator<Item = (&'s Text, Shape<'s>)> {
        self.node.fields.iter().map(move |(name, index)| (name, Shape::new(self.nodes, *index)))
    }

    pub fn child(self, segment: &Segment) -> Option<Shape<'s>> {
        match (segment, self.ty) {
            (Segment::Field(name), _) => self.field(name),
            (_, Type::List | Type::Any) | (Segment::Each, Type::Map) => Some(self.item()),
            _ => None,
        }
    }

    pub fn at(self, path: &[Segment]) -> Option<Shape<'s>> {
        path.iter().try_fold(self, Shape::child)
    }

    /// What tells `item` from the other items of this list; `None` if the list is replaced whole.
    pub fn identity_of(self, item: &Value) -> Option<Value> {
        match &self.merge {
            Merge::Usual | Merge::Atomic => None,
            Merge::Set => Some(item.clone()),
            Merge::Keys(keys) => {
                let defaults = &self.item().node.defaults;
                let part = |key| item.get(key).filter(|part| !part.is_null()).or_else(|| defaults.get(key)).cloned();
                Some(keys.iter().filter_map(|key| Some((key.clone(), part(key.as_str())?))).collect())
            }
        }
    }
}
