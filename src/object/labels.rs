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
        // A comma inside `in (a,b)` does not end the requirement.
        let mut in_set = false;
        let parts = text.split(|c| {
            in_set = c == '(' || (in_set && c != ')');
            c == ',' && !in_set
        });
        parts.map(|part| Requirement::parse(part.trim())).collect::<Result<_, _>>().map(Selector)
    }

    /// A workload's `spec.selector`: a `LabelSelector`, or a plain map of labels.
    pub fn of_field(field: &Value) -> Selector {
        let labels = field.get("matchLabels").unwrap_or(field);
        let mut requirements = Vec::new();
        for (key, value) in labels.entries_at(&[]) {
            if let Some(value) = value.as_str() {
                requirements.push(Requirement { key: key.clone(), test: Test::In(vec![value.into()]) });
            }
        }
        for expression in field.items_at(&["matchExpressions"]) {
            let values = expression.items_at(&["values"]).iter().filter_map(Value::as_str).map(Text::from).collect();
            let test = match expression.str_at(&["operator"]) {
                Some("Exists") => Test::Exists,
                Some("DoesNotExist") => Test::Absent,
                Some("NotIn") => Test::NotIn(values),
                _ => Test::In(values),
            };
            requirements.push(Requirement { key: expression.str_at(&["key"]).unwrap_or_default().into(), test });
        }
        Selector(requirements)
    }

    pub fn matches(&self, object: &Value) -> bool {
        self.0.iter().all(|requirement| requirement.matches(object))
    }

    /// Whether any set of labels meets every requirement.
    pub fn is_satisfiable(&self) -> bool {
        self.0.iter().all(|requirement| self.is_satisfiable_for(&requirement.key))
    }

    fn is_satisfiable_for(&self, key: &str) -> bool {
        let tests = || self.0.iter().filter(|other| other.key == key).map(|other| &other.test);
        // The values worth trying: no label, an unlisted value, each listed one, and the number next to each bound.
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
        let key = checked_key(key)?;
        let rest = rest.trim();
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
    let is_valid = match key.split_once('/') {
        Some((domain, name)) => is_domain(domain) && is_label_name(name),
        None => is_label_name(key),
    };
    if is_valid { Ok(key.into()) } else { Err(format!("`{key}` is not a label key")) }
}

fn is_domain(text: &str) -> bool {
    text.len() <= 253 && text.split('.').all(is_label_name) && text == text.to_lowercase()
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

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::object::{arbitrary, value};

    fn selector(text: &str) -> Selector {
        Selector::parse(text).unwrap()
    }

    #[test]
    fn each_operator_tests_its_label() {
        let object = value!({"metadata": {"labels": {"tier": "web", "rank": "5", "canary": true}}});
        for text in [
            "",
            "tier",
            "!team",
            "tier==web",
            "tier in (db, web),rank>4",
            "team!=a",
            "team notin (a)",
            "rank<6",
            "canary=true",
        ] {
            assert!(selector(text).matches(&object), "{text}");
        }
        for text in ["team", "!tier", "tier=db", "tier notin (db,web)", "rank>5", "tier<9", "tier,team", "team="] {
            assert!(!selector(text).matches(&object), "{text}");
        }
    }

    #[test]
    fn mistakes_are_named() {
        let cases = [
            ("Example.com/a", "`Example.com/a` is not a label key"),
            ("a,", "`` is not a label key"),
            ("a=-b", "`-b` is not a label value"),
            ("a in b", "the values of `in` and `notin` go in parentheses"),
            ("a>b", "`b` is not a whole number"),
            ("a b", "expected `=`, `!=`, `in` or `notin` after `a`"),
        ];
        for (text, message) in cases {
            assert_eq!(Selector::parse(text).unwrap_err(), message);
        }
    }

    #[test]
    fn contradictions_are_unsatisfiable() {
        for text in ["a=1,b=2", "a,a!=1", "!a,a!=1", "a in (1,2),a!=1", "a>1,a<3"] {
            assert!(selector(text).is_satisfiable(), "{text}");
        }
        for text in ["a=1,a=2", "a,!a", "a in (1,2),a notin (1,2)", "a>1,a<2", "a=x,a>1"] {
            assert!(!selector(text).is_satisfiable(), "{text}");
        }
    }

    /// One requirement, in any spelling.
    const REQUIREMENT: &str = r"!?[ab]|(x\.io/)?[ab] ?(=|==|!=|>|<) ?[0-3]|[ab] (in|notin) \([0-3](, ?[0-3]){0,2}\)";

    proptest! {
        #![proptest_config(arbitrary::config())]

        #[test]
        fn a_printed_selector_reads_back(parts in proptest::collection::vec(REQUIREMENT, 0..4)) {
            let parsed = selector(&parts.join(","));
            prop_assert_eq!(parsed.0.len(), parts.len());
            prop_assert_eq!(selector(&parsed.to_string()), parsed);
        }
    }
}
