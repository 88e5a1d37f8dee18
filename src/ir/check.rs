//! The statements that judge an object, a change or a deletion.

use serde::Serialize;

use super::expr::Expr;
use super::message::Message;
use super::uses::Uses;
use crate::diagnostic::Severity;
use crate::object::{Path, Quantity, Value};
use crate::schema::Type;
use crate::source::Site;

#[derive(Debug, Serialize)]
pub struct Check {
    #[serde(flatten)]
    pub test: Test,
    #[serde(rename = "else")]
    pub severity: Severity,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub message: Option<Message>,
    /// What the test reads, its message aside.
    #[serde(skip)]
    pub uses: Uses,
    #[serde(skip)]
    pub site: Site,
}

impl Check {
    /// Whether an update can be excused because the old object failed the check too. It cannot if the check reads
    /// `oldSelf`, or reads only `request`.
    pub fn can_excuse(&self) -> bool {
        !self.uses.old && (self.uses.this || !self.uses.request)
    }

    pub fn expressions(&self) -> impl Iterator<Item = &Expr> {
        self.test.expression().into_iter().chain(self.message.iter().flat_map(Message::expressions))
    }
}

#[derive(Debug, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Test {
    Immutable(Immutable),
    Kept(Kept),
    Require(Vec<Field>),
    Subresource(Subresource),
    Assert(Expr),
}

impl Test {
    /// The paths that it names, exceptions aside.
    pub fn paths(&self) -> Vec<&Path> {
        match self {
            Test::Immutable(immutable) => immutable.paths.iter().collect(),
            Test::Kept(kept) => kept.fields.iter().map(|field| &field.path).collect(),
            Test::Require(fields) => fields.iter().map(|field| &field.path).collect(),
            Test::Subresource(_) | Test::Assert(_) => Vec::new(),
        }
    }

    pub fn expression(&self) -> Option<&Expr> {
        match self {
            Test::Immutable(immutable) => immutable.guard.as_ref(),
            Test::Kept(kept) => kept.guard.as_ref(),
            Test::Assert(expression) => Some(expression),
            Test::Require(_) | Test::Subresource(_) => None,
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Subresource {
    Status,
    Scale,
}

#[derive(Debug, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Immutable {
    pub paths: Vec<Path>,
    /// A bare `fields`: also whatever the kind's facts call immutable.
    pub fact_fields: bool,
    pub except: Vec<Path>,
    pub once_set: bool,
    #[serde(rename = "if", skip_serializing_if = "Option::is_none")]
    pub guard: Option<Expr>,
}

/// `grow only` and `require … once set`: what the old object has must still be there.
#[derive(Debug, Serialize)]
pub struct Kept {
    pub fields: Vec<KeptField>,
    #[serde(rename = "if", skip_serializing_if = "Option::is_none")]
    pub guard: Option<Expr>,
}

#[derive(Debug, Serialize)]
pub struct KeptField {
    pub path: Path,
    #[serde(rename = "as")]
    pub measure: Measure,
}

/// How a kept value is compared with the old one. All but `Presence` keep a map's keys and a list's items too.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Measure {
    /// It may change in any way.
    Presence,
    Number,
    Quantity,
    Version,
}

impl Measure {
    /// What it can compare.
    pub fn plural(self) -> &'static str {
        match self {
            Measure::Presence => "values",
            Measure::Number => "numbers",
            Measure::Quantity => "quantities",
            Measure::Version => "versions",
        }
    }
}

#[derive(Debug, Serialize)]
pub struct Undeletable {
    #[serde(rename = "if", skip_serializing_if = "Option::is_none")]
    pub guard: Option<Expr>,
    #[serde(rename = "else")]
    pub severity: Severity,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub message: Option<Message>,
    /// What the guard reads.
    #[serde(skip)]
    pub uses: Uses,
    #[serde(skip)]
    pub site: Site,
}

#[derive(Debug, Serialize)]
pub struct Field {
    pub path: Path,
    pub optional: bool,
    #[serde(rename = "type", skip_serializing_if = "Option::is_none")]
    pub ty: Option<FieldType>,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum FieldType {
    Int,
    Number,
    String,
    Bool,
    List,
    Map,
    Quantity,
}

impl FieldType {
    pub const ALL: [FieldType; 7] =
        [Self::Int, Self::Number, Self::String, Self::Bool, Self::List, Self::Map, Self::Quantity];

    pub fn name(self) -> &'static str {
        match self {
            FieldType::Int => "int",
            FieldType::Number => "number",
            FieldType::String => "string",
            FieldType::Bool => "bool",
            FieldType::List => "list",
            FieldType::Map => "map",
            FieldType::Quantity => "quantity",
        }
    }

    pub fn accepts(self, value: &Value) -> bool {
        match self {
            FieldType::Number => matches!(value, Value::Int(_) | Value::Double(_)),
            FieldType::Quantity => Quantity::of_field(value).is_some(),
            FieldType::Int | FieldType::String | FieldType::Bool | FieldType::List | FieldType::Map => {
                value.type_name() == self.name()
            }
        }
    }

    /// Whether a schema that declares `declared` promises this type.
    pub fn is_declared_by(self, declared: Type) -> bool {
        match self {
            FieldType::Int => declared == Type::Int,
            FieldType::Number => matches!(declared, Type::Int | Type::Number),
            FieldType::String => declared == Type::String,
            FieldType::Bool => declared == Type::Bool,
            FieldType::List => declared == Type::List,
            FieldType::Map => matches!(declared, Type::Map | Type::Struct | Type::Any),
            FieldType::Quantity => matches!(declared, Type::Quantity | Type::IntOrString),
        }
    }
}
