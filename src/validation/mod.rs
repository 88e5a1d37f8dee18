//! What the API server would refuse in an object: by its CRD, or by the facts in `rules/validation/`.
//!
//! Both are read into `Constraints`, and one walk judges an object by them.

mod apis;
mod cases;
mod constraints;
mod crd_defaults;
mod cron;
mod decoding;
mod facts;
mod formats;
mod keywords;
mod problem;
mod programs;
mod reader;
mod rule_values;
mod rules;
mod validator;
mod walk;

pub use apis::{api_problem, is_removed};
pub use decoding::{help_for_undeclared, manifest_problems, null_problems};
pub use problem::{Problem, Verdict};
pub use validator::Validator;
