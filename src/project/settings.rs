//! The forms that values take in kmolt's own YAML files.

use std::str::FromStr;

use serde::de::{DeserializeOwned, Error};
use serde::{Deserialize, Deserializer};

/// Reads a value as text, since an unquoted `1.30` would be the number 1.3.
pub fn parsed<'de, D: Deserializer<'de>, T: FromStr<Err = String>>(deserializer: D) -> Result<Option<T>, D::Error> {
    let text = Option::<String>::deserialize(deserializer)?;
    text.map(|text| text.parse().map_err(D::Error::custom)).transpose()
}

/// Reads a list, where a single item may stand without the brackets.
pub fn one_or_many<'de, D: Deserializer<'de>, T: DeserializeOwned>(deserializer: D) -> Result<Vec<T>, D::Error> {
    let items = match serde_yaml::Value::deserialize(deserializer)? {
        serde_yaml::Value::Sequence(items) => items,
        serde_yaml::Value::Null => Vec::new(),
        single => vec![single],
    };
    items.into_iter().map(|item| serde_yaml::from_value(item).map_err(D::Error::custom)).collect()
}
