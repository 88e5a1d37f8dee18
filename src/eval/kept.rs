//! What `grow only` and `require … once set` find removed or smaller.

use std::cmp::Ordering;

use crate::ir::{KeptField, Measure};
use crate::object::pairing::pairs;
use crate::object::shown::Secrecy;
use crate::object::{Path, Quantity, Segment, Value, Version, marks};
use crate::wording::shortened;

const MOST_DESCRIBED: usize = 3;
const LONGEST_VALUE: usize = 80;

pub struct Loss {
    pub path: Path,
    old: Value,
    cause: Cause,
}

impl Loss {
    pub fn is_about_placeholder(&self) -> bool {
        matches!(&self.cause, Cause::Unordered(new, _) if new.is_placeholder() || self.old.is_placeholder())
    }
}

enum Cause {
    Removed,
    Smaller(Value),
    /// One of the two values is not of the measure.
    Unordered(Value, Measure),
}

pub fn losses(fields: &[KeptField], old: &Value, new: &Value) -> Vec<Loss> {
    let mut losses = Vec::new();
    for field in fields {
        let mut search = Search { measure: field.measure, at: Path::default(), losses: &mut losses };
        search.follow(Some(old), Some(new), &field.path.0);
    }
    losses
}

struct Search<'s> {
    measure: Measure,
    at: Path,
    losses: &'s mut Vec<Loss>,
}

impl Search<'_> {
    fn follow(&mut self, old: Option<&Value>, new: Option<&Value>, rest: &[Segment]) {
        let Some(old) = present(old) else { return };
        let new = present(new);
        if Some(old) == new || self.is_bookkeeping() {
            return;
        }
        let Some((segment, rest)) = rest.split_first() else { return self.compare(old, new) };
        for pair in pairs(segment, Some(old), new) {
            self.at.0.push(pair.at);
            self.follow(pair.old, pair.new, rest);
            self.at.0.pop();
        }
    }

    fn compare(&mut self, old: &Value, new: Option<&Value>) {
        match (old, new) {
            (_, Some(_)) if self.measure == Measure::Presence => {}
            (Value::Map(_), _) if self.measure != Measure::Presence => {
                for pair in pairs(&Segment::Each, Some(old), new) {
                    self.at.0.push(pair.at);
                    if let Some(old) = present(pair.old)
                        && !self.is_bookkeeping()
                    {
                        self.compare_member(old, present(pair.new));
                    }
                    self.at.0.pop();
                }
            }
            (Value::List(items), _) if self.measure != Measure::Presence => {
                let kept = new.and_then(Value::as_list).unwrap_or_default();
                for (position, item) in items
                    .iter()
                    .enumerate()
                    .filter(|(position, item)| kept.get(*position) != Some(item) && !kept.contains(item))
                {
                    self.at.0.push(Segment::Index(position));
                    self.record(item, Cause::Removed);
                    self.at.0.pop();
                }
            }
            (_, Some(new)) => self.compare_amounts(old, new),
            (_, None) => self.record(old, Cause::Removed),
        }
    }

    /// Of a map's values, only those that the measure is about have to grow.
    fn compare_member(&mut self, old: &Value, new: Option<&Value>) {
        let is_measured = match old {
            Value::Int(_) | Value::Double(_) => true,
            Value::String(_) => self.measure != Measure::Number,
            _ => false,
        };
        match new {
            None => self.record(old, Cause::Removed),
            Some(new) if is_measured && old != new => self.compare_amounts(old, new),
            Some(_) => {}
        }
    }

    fn compare_amounts(&mut self, old: &Value, new: &Value) {
        match order(self.measure, old, new) {
            Some(Ordering::Greater) => self.record(old, Cause::Smaller(new.clone())),
            Some(Ordering::Less | Ordering::Equal) => {}
            None => self.record(old, Cause::Unordered(new.clone(), self.measure)),
        }
    }

    /// kmolt's own marks come and go.
    fn is_bookkeeping(&self) -> bool {
        let [Segment::Field(first), _, Segment::Field(key)] = self.at.0.as_slice() else { return false };
        first == "metadata" && marks::is_bookkeeping(key)
    }

    fn record(&mut self, old: &Value, cause: Cause) {
        if !self.losses.iter().any(|known| known.path.covers(&self.at)) {
            self.losses.push(Loss { path: self.at.clone(), old: old.clone(), cause });
        }
    }
}

fn present(value: Option<&Value>) -> Option<&Value> {
    value.filter(|value| !value.is_null())
}

fn order(measure: Measure, old: &Value, new: &Value) -> Option<Ordering> {
    match (measure, old, new) {
        (Measure::Quantity, ..) => Some(Quantity::of_field(old)?.nanos().cmp(&Quantity::of_field(new)?.nanos())),
        (Measure::Version, ..) => Some(Version::parse(old.as_str()?)?.compare(&Version::parse(new.as_str()?)?)),
        (Measure::Number | Measure::Presence, Value::Int(_) | Value::Double(_), _) => {
            super::functions::compare(old, new)?
        }
        (Measure::Number | Measure::Presence, ..) => None,
    }
}

pub fn describe_losses(losses: &[Loss], secrecy: &Secrecy) -> String {
    let mut clauses = Vec::new();
    for Loss { path, old, cause } in losses.iter().take(MOST_DESCRIBED) {
        let shown = |value: &Value| shortened(&secrecy.show(path, value.clone()).to_string(), LONGEST_VALUE);
        let old = shown(old);
        clauses.push(match cause {
            Cause::Removed => format!("`{path}` may not be removed, and was {old}"),
            Cause::Smaller(new) => format!("`{path}` may only grow, and goes from {old} to {}", shown(new)),
            Cause::Unordered(new, measure) => {
                format!("`{path}` may only grow, and {old} and {} are not both {}", shown(new), measure.plural())
            }
        });
    }
    if losses.len() > MOST_DESCRIBED {
        clauses.push(format!("and {} more", losses.len() - MOST_DESCRIBED));
    }
    clauses.join("; ")
}
