//! Evaluates a rule of a schema, such as an entry of a CRD's `x-kubernetes-validations`.

use std::collections::HashSet;

use regex::Regex;

use super::budget::Budget;
use super::fault::{Cause, Fault, Problem};
use super::functions;
use super::interpreter::{Environment, Interpreter};
use crate::ir::{Expr, Function, Root};
use crate::object::Value;
use crate::source::Site;

/// The lists that a CRD declares as sets or maps, by their address. CEL compares those in any order.
#[derive(Default)]
pub struct UnorderedLists(HashSet<*const Value>);

impl UnorderedLists {
    /// `list` must outlive every evaluation that uses this.
    pub fn add(&mut self, list: &Value) {
        self.0.extend(list.as_list().map(<[Value]>::as_ptr));
    }

    fn has(&self, items: &[Value]) -> bool {
        self.0.contains(&items.as_ptr())
    }

    /// As in the server, the left side decides whether order counts.
    fn are_equal(&self, left: &Value, right: &Value, budget: &Budget) -> Result<bool, Problem> {
        budget.charge(1)?;
        let pairs: Vec<(&Value, &Value)> = match (left, right) {
            (Value::List(ours), Value::List(theirs)) if ours.len() == theirs.len() => {
                if self.has(ours) && ours != theirs {
                    return self.includes(ours, theirs, budget);
                }
                ours.iter().zip(theirs.iter()).collect()
            }
            (Value::Map(ours), Value::Map(theirs)) if ours.keys().eq(theirs.keys()) => {
                ours.iter().zip(theirs.iter()).map(|((_, ours), (_, theirs))| (ours, theirs)).collect()
            }
            _ => return Ok(left == right),
        };
        for (ours, theirs) in pairs {
            if !self.are_equal(ours, theirs, budget)? {
                return Ok(false);
            }
        }
        Ok(true)
    }

    /// Whether each of `wanted` equals one of `items`.
    fn includes(&self, items: &[Value], wanted: &[Value], budget: &Budget) -> Result<bool, Problem> {
        'wanted: for value in wanted {
            for item in items {
                if self.are_equal(item, value, budget)? {
                    continue 'wanted;
                }
            }
            return Ok(false);
        }
        Ok(true)
    }
}

/// What one rule sees.
pub struct RuleInputs<'i> {
    pub this: &'i Value,
    pub old: Option<&'i Value>,

    /// The values of the variables that the rule was compiled with.
    pub variables: &'i [Value],
    pub unordered: &'i UnorderedLists,

    /// The object may hold placeholders. An operation on one fails, with the cause `Unavailable`.
    pub has_placeholders: bool,
}

impl RuleInputs<'_> {
    /// `budget` is not reset, so that it can cover all the rules of one object.
    pub fn evaluate(&self, expression: &Expr, budget: &Budget) -> Result<Value, Fault> {
        let mut interpreter = Interpreter::new(self, budget, None);
        interpreter.locals = self.variables.to_vec();
        interpreter.value(expression)
    }
}

impl Environment for RuleInputs<'_> {
    fn root(&self, root: Root, _: Option<&Value>) -> Result<Value, Problem> {
        let value = match root {
            Root::This => Some(self.this),
            Root::Old => self.old,
            Root::It | Root::Request => None,
        };
        value.cloned().ok_or_else(|| Problem::new(format!("there is no `{}`", root.name())).caused_by(Cause::WrongType))
    }

    /// These rules have no `let`s.
    fn binding(&self, _: usize) -> Result<Value, Fault> {
        Ok(Value::Null)
    }

    fn fault(&self, problem: Problem, site: &Site) -> Fault {
        Fault { cause: problem.cause, message: problem.message, site: site.clone() }
    }

    fn call(
        &self,
        budget: &Budget,
        function: Function,
        arguments: &[Value],
        regex: Option<&Regex>,
    ) -> Result<Value, Problem> {
        if self.has_placeholders && reads_placeholder(function, arguments, budget)? {
            return Err(Problem::new("the value is a placeholder").caused_by(Cause::Unavailable));
        }
        match (function, arguments) {
            (Function::Equal | Function::NotEqual, [left @ (Value::List(_) | Value::Map(_)), right]) => {
                budget.charge_for(left)?;
                Ok((self.unordered.are_equal(left, right, budget)? == (function == Function::Equal)).into())
            }
            (Function::In, [item @ Value::Map(_), Value::List(items)]) => {
                Ok(self.unordered.includes(items, std::slice::from_ref(item), budget)?.into())
            }
            // Adding to a set is a union.
            (Function::Add, [Value::List(set), Value::List(more)]) if self.unordered.has(set) => {
                budget.charge(set.len().saturating_mul(more.len()))?;
                Ok(set.iter().chain(more.iter().filter(|item| !set.contains(item))).cloned().collect())
            }
            _ => functions::call(budget, function, arguments, regex).map_err(|problem| blamed(problem, arguments)),
        }
    }
}

fn reads_placeholder(function: Function, arguments: &[Value], budget: &Budget) -> Result<bool, Problem> {
    use Function as F;
    match (function, arguments) {
        (F::HasValue | F::Value | F::Or | F::OrValue | F::OptionalOf | F::Dyn, _) => Ok(false),
        (F::Size, [Value::List(_) | Value::Map(_)]) | (F::Add, [Value::List(_), _]) => Ok(false),
        (F::In, [key, Value::Map(_)]) => Ok(key.is_placeholder()),
        _ => {
            for argument in arguments {
                budget.charge_for(argument)?;
            }
            Ok(arguments
                .iter()
                .any(|argument| argument.as_optional().flatten().unwrap_or(argument).holds_placeholder()))
        }
    }
}

/// The server has checked the rule's types, except those of an int-or-string. So any other type error is kmolt's.
fn blamed(problem: Problem, arguments: &[Value]) -> Problem {
    let is_int_or_string = |value: &Value| matches!(value, Value::Int(_) | Value::String(_));
    if problem.cause == Cause::WrongType && arguments.iter().all(is_int_or_string) {
        return problem.caused_by(Cause::Invalid);
    }
    problem
}
