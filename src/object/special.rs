//! The values that expressions have beyond JSON's.

use super::{Quantity, Value, Version, time};

#[derive(Clone, Debug, PartialEq)]
pub enum Special {
    /// Nanoseconds.
    Duration(i64),
    /// Nanoseconds since the Unix epoch.
    Timestamp(i128),
    Optional(Option<Value>),
    Quantity(Quantity),
    Version(Version),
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
            Special::Type(_) => "type",
        }
    }

    /// The value as JSON holds it.
    pub fn to_plain(&self) -> Value {
        match self {
            Special::Duration(nanos) => time::format_duration(*nanos).into(),
            Special::Timestamp(nanos) => time::format_timestamp(*nanos).into(),
            Special::Optional(inner) => inner.as_ref().map_or(Value::Null, Value::to_plain),
            Special::Quantity(quantity) => quantity.to_string().into(),
            Special::Version(version) => version.as_written().into(),
            Special::Type(name) => (*name).into(),
        }
    }
}

impl Value {
    pub fn optional(inner: Option<Value>) -> Value {
        Special::Optional(inner).into()
    }

    pub fn as_optional(&self) -> Option<Option<&Value>> {
        if let Some(Special::Optional(inner)) = self.as_special() { Some(inner.as_ref()) } else { None }
    }

    /// The value as JSON holds it, at every depth.
    pub fn to_plain(&self) -> Value {
        match self {
            Value::Special(special) => special.to_plain(),
            Value::List(items) => items.iter().map(Value::to_plain).collect(),
            Value::Map(map) => map.iter().map(|(key, value)| (key.clone(), value.to_plain())).collect(),
            other => other.clone(),
        }
    }

    /// The value as a message shows it: strings bare, anything else as JSON.
    pub fn to_message(&self) -> String {
        match self.to_plain() {
            Value::String(text) => text.into(),
            other => other.to_string(),
        }
    }
}
