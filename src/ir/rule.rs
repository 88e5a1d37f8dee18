//! Policy: what a user wants of the objects that a rule selects.

use jiff::SignedDuration;
use serde::Serialize;

use super::binding::{Binding, Let, Others};
use super::expr::Expr;
use super::selection::Selection;
use super::uses::Uses;
use crate::diagnostic::Severity;
use crate::object::{Path, Quantity, Text, Value};
use crate::schema::Type;
use crate::source::Site;

#[derive(Debug, Serialize)]
pub struct Rule {
    pub name: Text,
    #[serde(skip_serializing_if = "String::is_empty")]
    pub description: String,
    pub selection: Selection,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub lets: Vec<Let>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub checks: Vec<Check>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub recreates: Vec<Recreate>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub rotate: Option<Rotate>,
    /// How long a superseded revision outlives its last reference. Set if the rule rotates or collects.
    #[serde(rename = "collectAfter", skip_serializing_if = "Option::is_none")]
    pub grace: Option<SignedDuration>,
    #[serde(skip)]
    pub collect_site: Option<Site>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub sets: Vec<Set>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub conditions: Vec<Condition>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub whens: Vec<When>,
    /// The rule's name.
    #[serde(skip)]
    pub site: Site,
}

impl Rule {
    pub fn others(&self) -> impl Iterator<Item = &Others> {
        self.lets.iter().filter_map(|binding| match &binding.value {
            Binding::All(others) => Some(others.as_ref()),
            Binding::Value(_) => None,
        })
    }

    pub fn actions(&self) -> impl Iterator<Item = &Action> {
        self.whens.iter().flat_map(|when| &when.actions)
    }

    /// Every `set`, inside a `when` or not.
    pub fn all_sets(&self) -> impl Iterator<Item = &Set> {
        self.sets.iter().chain(self.whens.iter().flat_map(When::sets))
    }

    pub fn reacts(&self) -> bool {
        !(self.sets.is_empty() && self.conditions.is_empty() && self.whens.is_empty())
    }

    /// What keeps `check` from running inside the API server, if anything.
    pub fn admission_obstacle(&self, check: &Check) -> Option<&'static str> {
        match check.test {
            Test::Subresource(_) => Some("judges the CRD"),
            Test::Immutable(_) | Test::Require(_) | Test::Assert(_) => {
                self.selection_uses().and(check.uses).admission_obstacle()
            }
        }
    }

    pub fn selection_uses(&self) -> Uses {
        self.selection.filter.as_ref().map(|filter| filter.uses(&[])).unwrap_or_default()
    }

    /// Every expression, those of the `let`s included.
    pub fn expressions_and_lets(&self) -> Vec<&Expr> {
        let of_lets = self.lets.iter().filter_map(|binding| match &binding.value {
            Binding::Value(value) => Some(value),
            Binding::All(others) => others.selection.filter.as_ref(),
        });
        self.expressions().into_iter().chain(of_lets).collect()
    }

    /// Every expression outside a `let`.
    pub fn expressions(&self) -> Vec<&Expr> {
        let mut all: Vec<&Expr> = self.selection.filter.iter().collect();
        all.extend(self.checks.iter().filter_map(|check| check.test.expression()));
        all.extend(self.recreates.iter().filter_map(|recreate| recreate.fields.guard.as_ref()));
        all.extend(self.all_sets().map(|set| &set.value));
        all.extend(self.conditions.iter().map(|condition| &condition.value));
        all.extend(self.whens.iter().map(|when| &when.condition));
        all.extend(self.messages().flat_map(|(message, _)| message.expressions()));
        all
    }

    /// Every message, with the statement that it is in.
    pub fn messages(&self) -> impl Iterator<Item = (&Message, &Site)> {
        let of_checks = self.checks.iter().filter_map(|check| Some((check.message.as_ref()?, &check.site)));
        let of_conditions =
            self.conditions.iter().filter_map(|condition| Some((condition.message.as_ref()?, &condition.site)));
        let of_whens = self.whens.iter().flat_map(|when| {
            when.actions.iter().filter_map(|action| match action {
                Action::Warn(message) => Some((message, &when.site)),
                Action::Set(_) | Action::Delete | Action::Run { .. } => None,
            })
        });
        of_checks.chain(of_conditions).chain(of_whens)
    }
}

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
    Require(Vec<Field>),
    Subresource(Subresource),
    Assert(Expr),
}

impl Test {
    pub fn expression(&self) -> Option<&Expr> {
        match self {
            Test::Immutable(immutable) => immutable.guard.as_ref(),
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

#[derive(Debug, Serialize)]
pub struct Recreate {
    #[serde(flatten)]
    pub fields: Immutable,
    pub orphan: bool,
    #[serde(skip)]
    pub site: Site,
}

#[derive(Debug, Serialize)]
pub struct Rotate {
    /// Sorted.
    pub paths: Vec<Path>,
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

#[derive(Debug, Serialize)]
pub struct Set {
    pub path: Path,
    pub value: Expr,
    pub force: bool,
    /// The value may hold part of a Secret.
    #[serde(skip)]
    pub is_secret: bool,
    #[serde(skip)]
    pub site: Site,
}

#[derive(Debug, Serialize)]
pub struct Condition {
    #[serde(rename = "type")]
    pub name: Text,
    pub value: Expr,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub message: Option<Message>,
    #[serde(skip)]
    pub site: Site,
}

#[derive(Debug, Serialize)]
pub struct When {
    /// Names the marks that hold this statement's timer. It follows the rule's name and the expression.
    pub id: Text,
    pub condition: Expr,
    #[serde(rename = "for")]
    pub hold: SignedDuration,
    pub actions: Vec<Action>,
    #[serde(skip)]
    pub site: Site,
}

impl When {
    pub fn sets(&self) -> impl Iterator<Item = &Set> {
        self.actions.iter().filter_map(|action| match action {
            Action::Set(set) => Some(set),
            Action::Warn(_) | Action::Delete | Action::Run { .. } => None,
        })
    }

    pub fn deletes(&self) -> bool {
        self.actions.iter().any(|action| matches!(action, Action::Delete))
    }

    pub fn runs(&self) -> bool {
        self.actions.iter().any(|action| matches!(action, Action::Run { .. }))
    }

    /// Whether the start of an episode has to be kept on the object.
    pub fn keeps_time(&self) -> bool {
        !self.hold.is_zero() || self.runs()
    }
}

#[derive(Debug, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Action {
    Set(Set),
    Warn(Message),
    Delete,
    Run { namespace: Text, name: Text, most: usize },
}

#[derive(Debug, Serialize)]
pub struct Message(pub Vec<MessagePart>);

#[derive(Debug, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum MessagePart {
    Text(String),
    Value(Expr),
}

impl Message {
    pub fn expressions(&self) -> impl Iterator<Item = &Expr> {
        self.0.iter().filter_map(|part| match part {
            MessagePart::Value(expression) => Some(expression),
            MessagePart::Text(_) => None,
        })
    }
}
