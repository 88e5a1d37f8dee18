//! The format of a test file. People commit these, so keys are only ever added.

use std::collections::BTreeMap;
use std::path::PathBuf;

use jiff::Timestamp;
use serde::Deserialize;
use serde::de::IgnoredAny;

use crate::diagnostic::Severity;
use crate::eval::Caller;
use crate::plan::Action;
use crate::project::settings::one_or_many;

pub const FORM: &str =
    "a test file has `rules:` and a list `tests:`, each with `name`, `desired` or `live`, and `expect`";
/// 2030-01-01T00:00:00Z. A test never depends on the clock.
pub const DEFAULT_TIME: Timestamp = Timestamp::constant(1_893_456_000, 0);

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct TestFile {
    /// Paths, or rules written out.
    #[serde(deserialize_with = "one_or_many")]
    pub rules: Vec<String>,
    #[serde(deserialize_with = "one_or_many")]
    pub schemas: Vec<PathBuf>,
    pub now: Option<Timestamp>,
    #[serde(rename = "params")]
    _params: Option<BTreeMap<String, IgnoredAny>>,
    pub tests: Vec<Case>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Case {
    pub name: String,
    #[serde(default, deserialize_with = "one_or_many")]
    pub rules: Vec<String>,
    pub now: Option<Timestamp>,
    #[serde(rename = "params")]
    _params: Option<BTreeMap<String, IgnoredAny>>,
    pub namespace: Option<String>,
    #[serde(default)]
    pub user: Caller,
    pub owner: Option<String>,
    #[serde(default)]
    pub prune: bool,
    #[serde(default, rename = "live")]
    _live: IgnoredAny,
    #[serde(default, rename = "desired")]
    _desired: IgnoredAny,
    #[serde(default)]
    pub expect: Expect,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Expect {
    pub findings: Option<Vec<ExpectedFinding>>,
    pub steps: Option<Vec<ExpectedStep>>,
    pub fields: Vec<ExpectedField>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct ExpectedFinding {
    pub rule: String,
    pub severity: Option<Severity>,
    pub object: Option<String>,
    /// Part of it.
    pub message: Option<String>,
    pub paths: Option<Vec<String>>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct ExpectedStep {
    pub action: Action,
    pub object: Option<String>,
    pub rule: Option<String>,
    pub source: Option<String>,
    pub paths: Option<Vec<String>>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct ExpectedField {
    pub object: String,
    pub path: String,
    #[serde(rename = "value")]
    _value: IgnoredAny,
}
