//! Numbers, quantities, and the order of values.

use std::cmp::Ordering;

use super::outcome::{Outcome, fail, ok};
use crate::eval::fault::Problem;
use crate::ir::Function as F;
use crate::object::{Quantity, Special, Value};

/// The outer `None` means that the types have no order; the inner, that one is NaN.
pub fn compare(a: &Value, b: &Value) -> Option<Option<Ordering>> {
    Some(match (a, b) {
        (Value::Int(a), Value::Int(b)) => Some(a.cmp(b)),
        (Value::Double(a), Value::Double(b)) => a.partial_cmp(b),
        (Value::Int(a), Value::Double(b)) => (*a as f64).partial_cmp(b),
        (Value::Double(a), Value::Int(b)) => a.partial_cmp(&(*b as f64)),
        (Value::String(a), Value::String(b)) => Some(a.cmp(b)),
        (Value::Bool(a), Value::Bool(b)) => Some(a.cmp(b)),
        _ => Some(match (a.as_special()?, b.as_special()?) {
            (Special::Duration(a), Special::Duration(b)) => a.cmp(b),
            (Special::Timestamp(a), Special::Timestamp(b)) => a.cmp(b),
            (Special::Version(a), Special::Version(b)) => a.compare(b),
            _ => return None,
        }),
    })
}

fn checked(number: Option<i64>) -> Outcome {
    Some(number.map(Value::Int).ok_or_else(|| Problem::new("integer overflow")))
}

pub fn call(function: F, arguments: &[Value]) -> Outcome {
    use Value::{Double, Int};
    match (function, arguments) {
        (F::Less, [a, b]) => ok(compare(a, b)?.is_some_and(Ordering::is_lt)),
        (F::LessOrEqual, [a, b]) => ok(compare(a, b)?.is_some_and(Ordering::is_le)),
        (F::Greater, [a, b]) => ok(compare(a, b)?.is_some_and(Ordering::is_gt)),
        (F::GreaterOrEqual, [a, b]) => ok(compare(a, b)?.is_some_and(Ordering::is_ge)),
        (F::Negate, [Int(a)]) => checked(a.checked_neg()),
        (F::Add, [Int(a), Int(b)]) => checked(a.checked_add(*b)),
        (F::Subtract, [Int(a), Int(b)]) => checked(a.checked_sub(*b)),
        (F::Multiply, [Int(a), Int(b)]) => checked(a.checked_mul(*b)),
        (F::Divide | F::Remainder, [Int(_), Int(0)]) => fail(Problem::new("division by zero")),
        (F::Divide, [Int(a), Int(b)]) => checked(a.checked_div(*b)),
        (F::Remainder, [Int(a), Int(b)]) => checked(a.checked_rem(*b)),
        (F::Negate, [Double(a)]) => ok(-a),
        (F::Add, [Double(a), Double(b)]) => ok(a + b),
        (F::Subtract, [Double(a), Double(b)]) => ok(a - b),
        (F::Multiply, [Double(a), Double(b)]) => ok(a * b),
        (F::Divide, [Double(a), Double(b)]) => ok(a / b),
        (F::IsGreaterThan, [a, b]) => ok(compare_amounts(a, b)?.is_gt()),
        (F::IsLessThan, [a, b]) => ok(compare_amounts(a, b)?.is_lt()),
        (F::CompareTo, [a, b]) => ok(compare_amounts(a, b)? as i64),
        (_, [first, rest @ ..]) => of_quantity(function, quantity(first)?, rest),
        _ => None,
    }
}

fn quantity(value: &Value) -> Option<Quantity> {
    if let Special::Quantity(quantity) = value.as_special()? { Some(*quantity) } else { None }
}

fn compare_amounts(a: &Value, b: &Value) -> Option<Ordering> {
    match (a.as_special()?, b.as_special()?) {
        (Special::Quantity(a), Special::Quantity(b)) => Some(a.nanos().cmp(&b.nanos())),
        (Special::Version(a), Special::Version(b)) | (Special::Semver(a), Special::Semver(b)) => Some(a.compare(b)),
        _ => None,
    }
}

fn of_quantity(function: F, amount: Quantity, rest: &[Value]) -> Outcome {
    match (function, rest) {
        (F::Sign, []) => ok(amount.nanos().signum() as i64),
        (F::IsInteger, []) => ok(amount.as_integer().is_some()),
        (F::AsInteger, []) => match amount.as_integer() {
            Some(number) => ok(number),
            None => fail(Problem::new("the quantity is not a whole number that fits an int")),
        },
        (F::AsApproximateFloat, []) => ok(amount.as_double()),
        (F::QuantityAdd | F::QuantitySubtract, [other]) => {
            let other = quantity(other).or(other.as_int().map(Quantity::whole))?.nanos();
            match amount.plus_nanos(if function == F::QuantityAdd { other } else { -other }) {
                Some(sum) => ok(Special::Quantity(sum)),
                None => fail(Problem::new("quantity overflow")),
            }
        }
        _ => None,
    }
}
