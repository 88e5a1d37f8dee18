//! Patterns and CEL expressions, each compiled when it is first needed.

use std::sync::OnceLock;
use std::sync::atomic::{AtomicUsize, Ordering};

use regex::Regex;

use crate::compile::compile_schema_rule;
use crate::ir::{Expr, compile_go_regex};
use crate::object::Text;

/// The names that a fact's `as` can give to a value, for the rules below it.
pub const VARIABLES: [&str; 3] = ["object", "pod", "container"];

/// For the compiled patterns of one CRD version, those inside its rules included.
const MAX_REGEX_BYTES: usize = 256 << 20;

/// A pattern that fails counts too, because finding that out can take long.
const FAILED_REGEX_BYTES: usize = 16 << 20;

/// How much memory the patterns of one schema take so far.
#[derive(Debug, Default)]
pub struct RegexBudget(AtomicUsize);

impl RegexBudget {
    fn spend<T>(&self, compile: impl FnOnce() -> Result<(T, usize), String>) -> Result<T, String> {
        if self.0.load(Ordering::Relaxed) > MAX_REGEX_BYTES {
            return Err(format!("the schema's patterns exceed the limit of {} MiB together", MAX_REGEX_BYTES >> 20));
        }
        let compiled = compile();
        self.0.fetch_add(compiled.as_ref().map_or(FAILED_REGEX_BYTES, |(_, bytes)| *bytes), Ordering::Relaxed);
        compiled.map(|(program, _)| program)
    }
}

#[derive(Debug)]
pub struct Pattern {
    pub text: Text,
    regex: OnceLock<Result<Regex, String>>,
}

impl Pattern {
    pub fn new(text: &str) -> Pattern {
        Pattern { text: text.into(), regex: OnceLock::new() }
    }

    pub fn regex(&self, budget: &RegexBudget) -> Result<&Regex, &str> {
        self.regex.get_or_init(|| budget.spend(|| compile_go_regex(&self.text))).as_ref().map_err(String::as_str)
    }
}

#[derive(Debug)]
pub struct Program {
    pub text: Text,
    compiled: OnceLock<Result<Compiled, String>>,
}

#[derive(Debug)]
pub struct Compiled {
    pub expression: Expr,

    /// It reads `oldSelf`.
    pub is_transition: bool,
}

impl Program {
    pub fn new(text: &str) -> Program {
        Program { text: text.into(), compiled: OnceLock::new() }
    }

    pub fn compiled(&self, budget: &RegexBudget) -> Result<&Compiled, &str> {
        let compile = || {
            let expression = budget.spend(|| compile_schema_rule(&self.text, &VARIABLES))?;
            Ok(Compiled { is_transition: expression.uses(&[]).old, expression })
        };
        self.compiled.get_or_init(compile).as_ref().map_err(String::as_str)
    }

    /// The text on one line.
    pub fn one_line(&self) -> String {
        self.text.split_whitespace().collect::<Vec<_>>().join(" ")
    }
}
