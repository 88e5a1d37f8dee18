//! What a schema or a fact demands of one value, and of those below it.

use std::collections::BTreeMap;
use std::sync::Arc;

use super::formats::Format;
use super::programs::{Pattern, Program};
use crate::object::{Path, Text, Value};
use crate::schema::{KubernetesVersion, Type};

/// Where constraints come from, which decides how they are read and applied.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Dialect {
    /// A CRD's schema. What an update leaves unchanged passes.
    Crd,

    /// The facts about built-in kinds. As in Go, an empty field is one that is not set.
    Facts,
}

#[derive(Debug, Default)]
pub struct Constraints {
    /// `type: object`, which a shape with no fields does not record.
    pub is_map: bool,
    pub is_embedded_object: bool,
    pub required: Vec<Text>,
    pub choices: Option<Vec<Value>>,
    pub minimum: Option<Bound>,
    pub maximum: Option<Bound>,
    pub multiple_of: Option<f64>,
    pub length: Size,
    pub items: Size,
    pub entries: Size,
    pub pattern: Option<Arc<Pattern>>,
    pub format: Option<Format>,
    pub all_of: Vec<Constraints>,
    pub any_of: Vec<Constraints>,
    pub one_of: Vec<Constraints>,
    pub not: Option<Box<Constraints>>,
    pub rules: Vec<Rule>,
    pub fields: BTreeMap<Text, Constraints>,

    /// For a list's items or a map's values.
    pub each: Option<Box<Constraints>>,

    // The rest is only in facts.
    /// The named types whose constraints hold too.
    pub types: Vec<Text>,

    /// For a value whose schema takes anything.
    pub ty: Option<Type>,
    pub forbidden: Vec<Text>,
    pub at_least_one: Vec<Text>,
    pub at_most_one: Vec<Text>,

    /// Fields, each of which no two items may share. `self` stands for the whole item.
    pub unique: Vec<Text>,
    pub keys: Option<Box<Constraints>>,
    pub cases: Vec<Case>,

    /// What the pattern asks for, in words.
    pub means: Option<Text>,

    /// The position in `VARIABLES` of the name that rules below know this value by.
    pub variable: Option<usize>,
}

#[derive(Clone, Copy, Debug)]
pub struct Bound {
    pub limit: f64,
    pub is_exclusive: bool,
}

#[derive(Clone, Copy, Debug, Default)]
pub struct Size {
    pub least: Option<i64>,
    pub most: Option<i64>,
}

#[derive(Debug)]
pub struct Rule {
    pub test: Arc<Program>,
    pub message: Option<Text>,
    pub message_expression: Option<Arc<Program>>,

    /// Where the finding points, from the rule's value.
    pub field_path: Path,

    /// `oldSelf` is an optional, and the rule runs without an old value too.
    pub has_optional_old: bool,

    /// In facts: the server refuses this only in some states, which a manifest does not show.
    pub only_warns: bool,
}

/// Constraints that hold only sometimes.
#[derive(Debug)]
pub struct Case {
    pub since: Option<KubernetesVersion>,
    pub before: Option<KubernetesVersion>,
    pub tests: Vec<FieldTest>,

    /// With what it means, in words.
    pub condition: Option<(Arc<Program>, Text)>,
    pub constraints: Constraints,
}

/// One entry of a case's `where` or `unless`.
#[derive(Debug)]
pub struct FieldTest {
    pub field: Text,

    /// With none, the field only has to be set.
    pub values: Vec<Value>,
    pub is_negated: bool,
}
