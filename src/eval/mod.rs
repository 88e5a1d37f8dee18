//! Expressions, defaults and checks over one object.

mod buckets;
mod budget;
mod checks;
mod contract;
mod defaults;
mod deletion;
mod fault;
mod finding;
mod functions;
mod immutable;
mod indexing;
mod interpreter;
mod joins;
mod kept;
mod keyed_lists;
mod loops;
mod quirks;
mod require;
mod schema_rule;
mod scope;

pub use buckets::Bucket;
pub use budget::Budget;
pub use checks::{Judge, describe_failure};
pub use contract::judge_crd;
pub use defaults::{defaults_for_checks, with_defaults};
pub use deletion::{UNDELETABLE, judge_deletion};
pub use fault::{Cause, Fault};
pub use finding::{Finding, FindingOrigin};
pub use functions::has_named_format;
pub use immutable::{refused_changes, restricted_changes};
pub use joins::Joins;
pub use schema_rule::{RuleInputs, UnorderedLists};
pub use scope::{Caller, Inputs, Scope, selects};
