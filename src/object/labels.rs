//! Kubernetes label selectors.

use std::fmt;

use super::{Text, Value};

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Test {
    Exists,
    Absent,
    In(Vec<Text>),
    NotIn(Vec<Text>),
    Above(i64),
    Below(i64),
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Requirement {
    pub key: Text,
    pub test: Test,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Selector(pub Vec<Requirement>);

impl Selector {
    pub fn parse(text: &str) -> Result<Selector, String> {
        if text.trim().is_empty() {
            return Ok(Selector::default());
        }
        let mut in_set = false;
        let parts = text.split(|c| {
            in_set = c == '(' || (in_set && c != ')');
            c == ',' && !in_set
        });
        parts.map(|part| Requirement::parse(part.trim())).collect::<Result<_, _>>().map(Selector)
    }

    pub fn matches(&self, object: &Value) -> bool {
        self.0.iter().all(|requirement| requirement.matches(object))
    }

    /// Whether any set of labels meets every requirement.
    pub fn is_satisfiable(&self) -> bool {
        self.0.iter().all(|Requirement { key, .. }| {
            let tests = || self.0.iter().filter(|other| other.key == *key).map(|other| &other.test);
            let mut candidates: Vec<Option<String>> = vec![None, Some("\0unlisted".into())];
            for test in tests() {
                match test {
                    Test::In(values) => candidates.extend(values.iter().map(|value| Some(value.to_string()))),
                    Test::Above(bound) => candidates.push(Some(bound.saturating_add(1).to_string())),
                    Test::Below(bound) => candidates.push(Some(bound.saturating_sub(1).to_string())),
                    Test::Exists | Test::Absent | Test::NotIn(_) => {}
                }
            }
            candidates.iter().any(|value| tests().all(|test| test.accepts(value.as_deref())))
        })
    }
}

impl Test {
    fn accepts(&self, value: Option<&str>) -> bool {
        let number = || value.and_then(|value| value.parse::<i64>().ok());
        let listed = |values: &[Text]| value.is_some_and(|value| values.iter().any(|listed| listed == value));
        match self {
            Test::Exists => value.is_some(),
            Test::Absent => value.is_none(),
            Test::In(values) => listed(values),
            Test::NotIn(values) => !listed(values),
            Test::Above(bound) => number().is_some_and(|number| number > *bound),
            Test::Below(bound) => number().is_some_and(|number| number < *bound),
        }
    }
}

impl Requirement {
    pub fn matches(&self, object: &Value) -> bool {
        match object.at(&["metadata", "labels", &self.key]) {
            None | Some(Value::Null) => self.test.accepts(None),
            Some(Value::String(value)) => self.test.accepts(Some(value)),
            // An unquoted `true` is a mistake in a manifest, but it must not dodge a rule.
            Some(other) => self.test.accepts(Some(&other.to_string())),
        }
    }

    fn parse(text: &str) -> Result<Requirement, String> {
        if let Some(key) = text.strip_prefix('!') {
            return Ok(Requirement { key: checked_key(key.trim())?, test: Test::Absent });
        }
        let (key, rest) = text.split_at(text.find([' ', '\t', '=', '!', '<', '>', '(']).unwrap_or(text.len()));
        let (key, rest) = (checked_key(key)?, rest.trim());
        let bound = |text: &str| text.trim().parse().map_err(|_| format!("`{}` is not a whole number", text.trim()));
        let test = if rest.is_empty() {
            Test::Exists
        } else if let Some(value) = rest.strip_prefix("!=") {
            Test::NotIn(vec![checked_value(value)?])
        } else if let Some(value) = rest.strip_prefix("==").or_else(|| rest.strip_prefix('=')) {
            Test::In(vec![checked_value(value)?])
        } else if let Some(values) = rest.strip_prefix("notin") {
            Test::NotIn(value_set(values)?)
        } else if let Some(values) = rest.strip_prefix("in") {
            Test::In(value_set(values)?)
        } else if let Some(number) = rest.strip_prefix('>') {
            Test::Above(bound(number)?)
        } else if let Some(number) = rest.strip_prefix('<') {
            Test::Below(bound(number)?)
        } else {
            return Err(format!("expected `=`, `!=`, `in` or `notin` after `{key}`"));
        };
        Ok(Requirement { key, test })
    }
}

fn value_set(text: &str) -> Result<Vec<Text>, String> {
    let inner = text.trim().strip_prefix('(').and_then(|rest| rest.strip_suffix(')'));
    inner.ok_or("the values of `in` and `notin` go in parentheses")?.split(',').map(checked_value).collect()
}

/// Whether `text` can be a label's value, or the part of its key after the `/`.
pub fn is_label_name(text: &str) -> bool {
    let plain = |c: char| c.is_ascii_alphanumeric();
    text.len() <= 63
        && text.starts_with(plain)
        && text.ends_with(plain)
        && text.chars().all(|c| plain(c) || "-_.".contains(c))
}

fn checked_key(key: &str) -> Result<Text, String> {
    let (domain, name) = key.split_once('/').unwrap_or(("a", key));
    let is_domain = domain.len() <= 253 && domain.split('.').all(is_label_name) && domain == domain.to_lowercase();
    if is_domain && is_label_name(name) { Ok(key.into()) } else { Err(format!("`{key}` is not a label key")) }
}

fn checked_value(value: &str) -> Result<Text, String> {
    let value = value.trim();
    if value.is_empty() || is_label_name(value) {
        Ok(value.into())
    } else {
        Err(format!("`{value}` is not a label value"))
    }
}

impl fmt::Display for Requirement {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let key = &self.key;
        match &self.test {
            Test::Exists => write!(f, "{key}"),
            Test::Absent => write!(f, "!{key}"),
            Test::In(values) if values.len() == 1 => write!(f, "{key}={}", values[0]),
            Test::NotIn(values) if values.len() == 1 => write!(f, "{key}!={}", values[0]),
            Test::In(values) => write!(f, "{key} in ({})", values.join(",")),
            Test::NotIn(values) => write!(f, "{key} notin ({})", values.join(",")),
            Test::Above(bound) => write!(f, "{key}>{bound}"),
            Test::Below(bound) => write!(f, "{key}<{bound}"),
        }
    }
}

impl fmt::Display for Selector {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0.iter().map(Requirement::to_string).collect::<Vec<_>>().join(","))
    }
}

impl serde::Serialize for Selector {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(self)
    }
}
