//! Conversions between JSON's values and those that only expressions have.

use super::{Quantity, Special, Value, time};

impl Quantity {
    /// A field that holds a quantity: a string or a number.
    pub fn of_field(value: &Value) -> Option<Quantity> {
        match value {
            Value::String(text) => Quantity::parse(text),
            Value::Int(number) => Some(Quantity::whole(*number)),
            Value::Double(number) => Quantity::parse(&number.to_string()),
            _ => None,
        }
    }
}

impl Special {
    /// The value as JSON holds it.
    pub fn to_plain(&self) -> Value {
        match self {
            Special::Duration(nanos) => time::format_duration(*nanos).into(),
            Special::Timestamp(nanos) => time::format_timestamp(*nanos).into(),
            Special::Optional(inner) => inner.as_ref().map_or(Value::Null, Value::to_plain),
            Special::Quantity(quantity) => quantity.to_string().into(),
            Special::Url(url) => url.written.clone().into(),
            Special::Ip(address) => address.to_string().into(),
            Special::Cidr(cidr) => cidr.to_string().into(),
            Special::Version(version) | Special::Semver(version) => version.as_written().into(),
            Special::Format(name) | Special::Type(name) => (*name).into(),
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
