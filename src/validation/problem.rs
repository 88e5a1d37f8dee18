//! One thing that is wrong with an object.

use crate::object::shown::Secrecy;
use crate::object::{Path, Value};
use crate::wording::{shortened, with_article};

/// A value is cut to this many bytes in a message.
const LONGEST_SHOWN: usize = 80;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Verdict {
    Refused,

    /// The server may refuse it, or warns of it.
    Doubtful,

    /// kmolt could not tell.
    Unchecked,

    /// A rule of a CRD failed to evaluate, which the server refuses. Another problem is often the cause.
    RuleFailed,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Problem {
    pub verdict: Verdict,
    pub path: Path,

    /// What follows the path in the message, such as "must be at least 1".
    pub text: String,

    /// What makes that so, such as "`type` is `ClusterIP`".
    pub conditions: Vec<String>,

    /// The value at fault. It is kept apart because it may come from a Secret.
    pub found: Option<Value>,
    pub help: Option<String>,
}

impl Problem {
    pub fn new(verdict: Verdict, path: Path, text: impl Into<String>) -> Problem {
        Problem { verdict, path, text: text.into(), conditions: Vec::new(), found: None, help: None }
    }

    pub fn refused(path: Path, text: impl Into<String>) -> Problem {
        Problem::new(Verdict::Refused, path, text)
    }

    pub fn wrong_type(path: Path, expected: &str, found: &str) -> Problem {
        Problem::refused(path, format!("must be {}, not {}", with_article(expected), with_article(found)))
    }

    /// A list or a map is not shown.
    pub fn found(self, value: &Value) -> Problem {
        let is_scalar = !matches!(value, Value::List(_) | Value::Map(_));
        Problem { found: is_scalar.then(|| value.clone()), ..self }
    }

    pub fn help(self, help: impl Into<String>) -> Problem {
        Problem { help: Some(help.into()), ..self }
    }

    pub fn message(&self, secrecy: &Secrecy) -> String {
        let subject = if self.path.0.is_empty() { "the object".into() } else { format!("`{}`", self.path) };
        let mut message = format!("{subject} {}", self.text);
        if !self.conditions.is_empty() {
            message += &format!(" when {}", self.conditions.join(" and "));
        }
        if let Some(found) = &self.found
            && let Some(shown) = secrecy.show(&self.path, found.clone()).value()
        {
            message += &format!(", but is {}", shortened(&shown.to_string(), LONGEST_SHOWN));
        }
        message
    }
}
