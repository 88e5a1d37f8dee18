//! What a group of functions answers to a call.

use crate::eval::fault::Problem;
use crate::object::Value;

/// `None` if the function does not take such arguments.
pub type Outcome = Option<Result<Value, Problem>>;

pub fn ok(value: impl Into<Value>) -> Outcome {
    Some(Ok(value.into()))
}

pub fn fail(problem: Problem) -> Outcome {
    Some(Err(problem))
}
