//! Walks an expression.

use super::fault::{Cause, Problem};
use super::{Fault, Scope, functions};
use crate::ir::{Expr, Function, Node};
use crate::object::{Map, Value};
use crate::wording::with_article;

pub(super) struct Interpreter<'i> {
    pub scope: &'i Scope<'i>,
    it: Option<&'i Value>,
    pub locals: Vec<Value>,
}

impl<'i> Interpreter<'i> {
    pub fn new(scope: &'i Scope<'i>, it: Option<&'i Value>) -> Interpreter<'i> {
        Interpreter { scope, it, locals: Vec::new() }
    }

    pub fn at<T>(&self, result: Result<T, Problem>, expression: &Expr) -> Result<T, Fault> {
        result.map_err(|problem| self.scope.fault(problem, &expression.site))
    }

    pub fn value(&mut self, expression: &Expr) -> Result<Value, Fault> {
        let value = match &expression.node {
            Node::Literal(value) => Ok(value.clone()),
            Node::Root(root) => self.at(self.scope.root(*root, self.it), expression),
            Node::Let(index, _) => self.scope.binding(*index),
            Node::Local(index, _) => Ok(self.locals[*index].clone()),
            Node::Select { operand, field, optional } => self.select(operand, field, *optional, expression),
            Node::Has { operand, field } => self.has(operand, field),
            Node::Index { operand, index, optional } => self.index(operand, index, *optional, expression),
            Node::Call { function, arguments, regex } => self.call(*function, arguments, regex.as_ref(), expression),
            Node::And(left, right) => self.decide(false, [left, right], |this, side| this.truth(side)).map(Value::Bool),
            Node::Or(left, right) => self.decide(true, [left, right], |this, side| this.truth(side)).map(Value::Bool),
            Node::Choice(parts) => {
                self.truth(&parts[0]).and_then(|holds| self.value(&parts[if holds { 1 } else { 2 }]))
            }
            Node::List(items) => self.list(items),
            Node::Map(entries) => self.map(entries),
            Node::Loop(each) => self.each(each),
        }?;
        // Every node that gives a string has copied it.
        self.at(self.scope.charge(1 + value.as_str().map_or(0, |text| text.len() / 64)), expression).map(|()| value)
    }

    pub fn truth(&mut self, expression: &Expr) -> Result<bool, Fault> {
        match self.value(expression)? {
            Value::Bool(holds) => Ok(holds),
            other => self.at(Err(Problem::expected("true or false", &other)), expression),
        }
    }

    /// CEL's logic: one `decisive` part settles the whole, even if another fails.
    pub fn decide<T>(
        &mut self,
        decisive: bool,
        parts: impl IntoIterator<Item = T>,
        mut test: impl FnMut(&mut Self, T) -> Result<bool, Fault>,
    ) -> Result<bool, Fault> {
        let mut failure = None;
        for part in parts {
            match test(self, part) {
                Ok(holds) if holds == decisive => return Ok(decisive),
                Ok(_) => {}
                Err(fault) if fault.cause == Cause::TooCostly => return Err(fault),
                // Writing a fault's message is the dear part of an absorbed one.
                Err(fault) => {
                    self.scope
                        .charge(50 + fault.message.len() / 4)
                        .map_err(|problem| self.scope.fault(problem, &fault.site))?;
                    failure.get_or_insert(fault);
                }
            }
        }
        failure.map_or(Ok(!decisive), Err)
    }

    fn select(&mut self, operand: &Expr, field: &str, optional: bool, whole: &Expr) -> Result<Value, Fault> {
        let holder = self.value(operand)?;
        let found = lookup(&holder, optional, |holder| match holder {
            Value::Map(map) => Ok(map.get(field)),
            Value::Null => Ok(None),
            other => Err(Problem::new(format!(
                "`{operand}` is {}, so it has no field `{field}`",
                with_article(other.type_name())
            ))),
        });
        let missing = || Problem::new(format!("`{operand}` has no field `{field}`")).caused_by(Cause::Missing);
        self.at(found.and_then(|found| found.ok_or_else(missing)), whole)
    }

    fn has(&mut self, operand: &Expr, field: &str) -> Result<Value, Fault> {
        let holder = self.value(operand)?;
        match holder.as_optional().unwrap_or(Some(&holder)) {
            None | Some(Value::Null) => Ok(false.into()),
            Some(Value::Map(map)) => Ok(map.contains(field).into()),
            Some(other) => self.at(Err(Problem::expected("a map", other)), operand),
        }
    }

    fn index(&mut self, operand: &Expr, index: &Expr, optional: bool, whole: &Expr) -> Result<Value, Fault> {
        let (holder, key) = (self.value(operand)?, self.value(index)?);
        let found = lookup(&holder, optional, |holder| match (holder, &key) {
            (Value::Map(map), Value::String(key)) => Ok(map.get(key)),
            (Value::Map(_) | Value::Null, _) => Ok(None),
            (Value::List(items), Value::Int(position)) => {
                Ok(usize::try_from(*position).ok().and_then(|position| items.get(position)))
            }
            (Value::List(items), Value::Double(position)) if position.fract() == 0.0 => {
                Ok(items.get(*position as usize).filter(|_| *position >= 0.0))
            }
            _ => Err(Problem::new(format!(
                "{} cannot be indexed by {}",
                with_article(holder.type_name()),
                with_article(key.type_name())
            ))),
        });
        let missing = || {
            let message =
                format!("`{operand}` has no such {}", if holder.as_list().is_some() { "position" } else { "key" });
            match index.node {
                Node::Literal(_) => Problem::new(format!("{message}: {key}")),
                _ => Problem::about(message, &key),
            }
        };
        self.at(found.and_then(|found| found.ok_or_else(|| missing().caused_by(Cause::Missing))), whole)
    }

    fn call(
        &mut self,
        function: Function,
        arguments: &[Expr],
        regex: Option<&regex::Regex>,
        whole: &Expr,
    ) -> Result<Value, Fault> {
        let mut values = [Value::Null, Value::Null, Value::Null, Value::Null];
        for (position, argument) in arguments.iter().enumerate() {
            // The fallback of an optional that has a value is never computed.
            if let (Function::Or | Function::OrValue, Some(Some(inner))) = (function, values[0].as_optional()) {
                return Ok(if function == Function::Or { values[0].clone() } else { inner.clone() });
            }
            values[position] = self.value(argument)?;
        }
        self.at(functions::call(self.scope, function, &values[..arguments.len()], regex), whole)
    }

    /// The value of an item of a literal; `None` for a `?item` that has none.
    fn element(&mut self, item: &Expr, optional: bool) -> Result<Option<Value>, Fault> {
        let value = self.value(item)?;
        match value.as_optional() {
            _ if !optional => Ok(Some(value)),
            Some(inner) => Ok(inner.cloned()),
            None => self.at(Err(Problem::expected("an optional", &value)), item),
        }
    }

    fn list(&mut self, items: &[(Expr, bool)]) -> Result<Value, Fault> {
        items.iter().filter_map(|(item, optional)| self.element(item, *optional).transpose()).collect()
    }

    fn map(&mut self, entries: &[(Expr, Expr, bool)]) -> Result<Value, Fault> {
        let mut members = Vec::with_capacity(entries.len());
        for (key, value, optional) in entries {
            let name = match self.value(key)? {
                Value::String(name) => name,
                other => return self.at(Err(Problem::expected("a string as the key", &other)), key),
            };
            members.extend(self.element(value, *optional)?.map(|value| (name, value)));
        }
        let written = members.len();
        let map = Map::drain_from(&mut members, 0);
        match entries.last() {
            Some((key, ..)) if map.len() < written => self.at(Err(Problem::new("the map repeats a key")), key),
            _ => Ok(map.into()),
        }
    }
}

/// Looks inside `holder`, which may be an optional. `None` means that a required member is missing.
fn lookup(
    holder: &Value,
    optional: bool,
    find: impl for<'v> Fn(&'v Value) -> Result<Option<&'v Value>, Problem>,
) -> Result<Option<Value>, Problem> {
    Ok(match holder.as_optional() {
        Some(None) => Some(holder.clone()),
        Some(Some(inner)) => Some(Value::optional(find(inner)?.cloned())),
        None if optional => Some(Value::optional(find(holder)?.cloned())),
        None => find(holder)?.cloned(),
    })
}
