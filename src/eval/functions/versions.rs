//! `semver`, and the parts of a version.

use super::convert::converted;
use super::outcome::{Outcome, ok};
use crate::ir::Function as F;
use crate::object::{Special, Value, Version};

pub fn call(function: F, arguments: &[Value]) -> Outcome {
    match function {
        F::Semver => converted(parse(arguments)?.map(Special::Semver), &arguments[0], "a semantic version"),
        F::IsSemver => ok(parse(arguments)?.is_some()),
        F::Major => part(arguments.first()?, 0),
        F::Minor => part(arguments.first()?, 1),
        F::Patch => part(arguments.first()?, 2),
        _ => None,
    }
}

/// The outer `None` means that the arguments have the wrong types.
fn parse(arguments: &[Value]) -> Option<Option<Version>> {
    match arguments {
        [Value::String(text)] | [Value::String(text), Value::Bool(false)] => Some(Version::parse_strict(text)),
        [Value::String(text), Value::Bool(true)] => Some(Version::parse_normalized(text)),
        _ => None,
    }
}

fn part(value: &Value, position: usize) -> Outcome {
    let (Special::Version(version) | Special::Semver(version)) = value.as_special()? else { return None };
    converted(i64::try_from(version.release()[position]).ok(), value, "in the range of an int")
}
