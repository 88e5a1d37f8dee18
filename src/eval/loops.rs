//! The macros that range over a list, a map or an optional.

use super::Fault;
use super::fault::Problem;
use super::functions::sorted_by_key;
use super::interpreter::Interpreter;
use crate::ir::{Fold, Loop};
use crate::object::Value;

/// A position or key, and the value there.
type Pair = (Value, Value);

impl Interpreter<'_> {
    pub(super) fn each(&mut self, each: &Loop) -> Result<Value, Fault> {
        let range = self.value(&each.range)?;
        let is_optional = matches!(each.fold, Fold::OptMap | Fold::OptFlatMap);
        let is_single = each.variables.len() == 1;
        let pairs: Box<dyn Iterator<Item = Pair>> = match (&range, range.as_optional()) {
            (_, Some(inner)) if is_optional => Box::new(inner.into_iter().map(|inner| (Value::Null, inner.clone()))),
            (Value::List(items), _) if !is_optional => Box::new((0_i64..).map(Value::Int).zip(items.iter().cloned())),
            (Value::Map(map), _) if !is_optional => Box::new(map.iter().map(move |(key, value)| {
                (key.clone().into(), if is_single { key.clone().into() } else { value.clone() })
            })),
            _ => {
                return self.at(
                    Err(Problem::expected(if is_optional { "an optional" } else { "a list or a map" }, &range)),
                    &each.range,
                );
            }
        };
        if let Fold::All | Fold::Exists = each.fold {
            let test = |this: &mut Self, pair| this.bound(each, &pair, |this| this.truth(&each.body));
            return self.decide(each.fold == Fold::Exists, pairs, test).map(Value::Bool);
        }
        let mut results = Vec::new();
        for pair in pairs {
            let result = self.bound(each, &pair, |this| match &each.filter {
                Some(filter) if !this.truth(filter)? => Ok(None),
                _ if matches!(each.fold, Fold::ExistsOne | Fold::Filter) => {
                    Ok(this.truth(&each.body)?.then_some(Value::Null))
                }
                _ => this.value(&each.body).map(Some),
            })?;
            results.extend(result.map(|result| (result, pair)));
        }
        self.at(gather(each.fold, results), &each.body)
    }

    fn bound<T>(
        &mut self,
        each: &Loop,
        (key, value): &Pair,
        body: impl FnOnce(&mut Self) -> Result<T, Fault>,
    ) -> Result<T, Fault> {
        self.at(self.scope.charge(3 + value.as_str().map_or(0, |text| text.len() / 16)), &each.range)?;
        let outer = self.locals.len();
        self.locals.extend([key, value][2 - each.variables.len()..].iter().map(|part| (*part).clone()));
        let result = body(self);
        self.locals.truncate(outer);
        result
    }
}

fn gather(fold: Fold, mut results: Vec<(Value, Pair)>) -> Result<Value, Problem> {
    Ok(match fold {
        Fold::All | Fold::Exists | Fold::ExistsOne => (results.len() == 1).into(),
        Fold::Filter => results.into_iter().map(|(_, (_, item))| item).collect(),
        Fold::Map => results.into_iter().map(|(result, _)| result).collect(),
        Fold::SortBy => sorted_by_key(results.into_iter().map(|(key, (_, item))| (key, item)).collect())?,
        Fold::TransformMap => {
            let entry = |(result, (key, _)): (Value, Pair)| {
                Ok((key.as_str().ok_or_else(|| Problem::expected("string keys", &key))?.into(), result))
            };
            results.into_iter().map(entry).collect::<Result<_, Problem>>()?
        }
        Fold::OptMap => Value::optional(results.pop().map(|(result, _)| result)),
        Fold::OptFlatMap => match results.pop() {
            Some((result, _)) if result.as_optional().is_none() => {
                return Err(Problem::expected("an optional", &result));
            }
            other => other.map_or(Value::optional(None), |(result, _)| result),
        },
    })
}
