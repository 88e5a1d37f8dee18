//! The macros that range over a list, a map or an optional.

use super::fault::{Fault, Problem};
use super::functions::sorted_by_key;
use super::interpreter::{Interpreter, Quantifier};
use crate::ir::{Fold, Loop};
use crate::object::Value;

/// What one round of a loop binds. A loop with one variable binds only `value`.
struct Item {
    /// The position in a list, or the key in a map.
    key: Value,
    value: Value,
}

/// An item that passed the loop's test, and what the body made of it.
struct Kept {
    item: Item,
    result: Value,
}

impl Interpreter<'_> {
    pub(super) fn each(&mut self, each: &Loop) -> Result<Value, Fault> {
        let range = self.value(&each.range)?;
        let items = self.at(items_of(each, &range), &each.range)?;
        if let Fold::All | Fold::Exists = each.fold {
            let quantifier = if each.fold == Fold::All { Quantifier::All } else { Quantifier::Any };
            let test = |this: &mut Self, item| this.with_item(each, &item, |this| this.truth(&each.body));
            return self.decide(quantifier, items, test).map(Value::Bool);
        }
        let mut kept = Vec::new();
        for item in items {
            if let Some(result) = self.with_item(each, &item, |this| this.body_result(each))? {
                kept.push(Kept { item, result });
            }
        }
        self.at(gather(each.fold, kept), &each.body)
    }

    /// `None` if the current item is left out. A body that is only a test gives null.
    fn body_result(&mut self, each: &Loop) -> Result<Option<Value>, Fault> {
        if let Some(filter) = &each.filter
            && !self.truth(filter)?
        {
            return Ok(None);
        }
        if matches!(each.fold, Fold::ExistsOne | Fold::Filter) {
            return Ok(self.truth(&each.body)?.then_some(Value::Null));
        }
        self.value(&each.body).map(Some)
    }

    /// Runs `body` with the loop's variables bound to `item`.
    fn with_item<T>(
        &mut self,
        each: &Loop,
        item: &Item,
        body: impl FnOnce(&mut Self) -> Result<T, Fault>,
    ) -> Result<T, Fault> {
        self.charge(3 + item.value.as_str().map_or(0, |text| text.len() / 16), &each.range.site)?;
        let outer = self.locals.len();
        if each.variables.len() == 2 {
            self.locals.push(item.key.clone());
        }
        self.locals.push(item.value.clone());
        let result = body(self);
        self.locals.truncate(outer);
        result
    }
}

fn items_of<'v>(each: &Loop, range: &'v Value) -> Result<Box<dyn Iterator<Item = Item> + 'v>, Problem> {
    if matches!(each.fold, Fold::OptMap | Fold::OptFlatMap) {
        let inner = range.as_optional().ok_or_else(|| Problem::expected("an optional", range))?;
        return Ok(Box::new(inner.into_iter().map(|value| Item { key: Value::Null, value: value.clone() })));
    }
    Ok(match range {
        Value::List(items) => {
            let positions = (0_i64..).map(Value::Int);
            Box::new(positions.zip(items.iter()).map(|(key, value)| Item { key, value: value.clone() }))
        }
        // One variable ranges over the keys of a map.
        Value::Map(map) if each.variables.len() == 1 => {
            Box::new(map.keys().map(|key| Item { key: key.clone().into(), value: key.clone().into() }))
        }
        Value::Map(map) => {
            Box::new(map.iter().map(|(key, value)| Item { key: key.clone().into(), value: value.clone() }))
        }
        _ => return Err(Problem::expected("a list or a map", range)),
    })
}

fn gather(fold: Fold, mut kept: Vec<Kept>) -> Result<Value, Problem> {
    match fold {
        Fold::All | Fold::Exists | Fold::ExistsOne => Ok((kept.len() == 1).into()),
        Fold::Filter => Ok(kept.into_iter().map(|kept| kept.item.value).collect()),
        Fold::Map => Ok(kept.into_iter().map(|kept| kept.result).collect()),
        Fold::SortBy => sorted_by_key(kept.into_iter().map(|kept| (kept.result, kept.item.value)).collect()),
        Fold::TransformMap => {
            let entry = |Kept { item, result }| match item.key {
                Value::String(key) => Ok((key, result)),
                other => Err(Problem::expected("string keys", &other)),
            };
            kept.into_iter().map(entry).collect()
        }
        Fold::OptMap => Ok(Value::optional(kept.pop().map(|kept| kept.result))),
        Fold::OptFlatMap => match kept.pop() {
            None => Ok(Value::optional(None)),
            Some(Kept { result, .. }) if result.as_optional().is_some() => Ok(result),
            Some(Kept { result, .. }) => Err(Problem::expected("an optional", &result)),
        },
    }
}
