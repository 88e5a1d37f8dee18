//! Walks an expression.

use super::budget::Budget;
use super::fault::{Cause, Fault, Problem};
use super::functions;
use crate::ir::{Expr, Function, Node, Root};
use crate::object::{Map, Value};
use crate::source::Site;
use crate::wording::with_article;

/// What an expression reads from outside itself.
pub(super) trait Environment {
    /// `self`, `old`, `it` or `request`.
    fn root(&self, root: Root, it: Option<&Value>) -> Result<Value, Problem>;

    /// The value of the `let` at `index`.
    fn binding(&self, index: usize) -> Result<Value, Fault>;

    /// Puts `problem` into words. Only the environment knows whether its value may come from a Secret.
    fn fault(&self, problem: Problem, site: &Site) -> Fault;

    fn call(
        &self,
        budget: &Budget,
        function: Function,
        arguments: &[Value],
        regex: Option<&regex::Regex>,
    ) -> Result<Value, Problem> {
        functions::call(budget, function, arguments, regex)
    }
}

/// How the parts of `&&`, `||`, `all` and `exists` combine.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Quantifier {
    All,
    Any,
}

pub(super) struct Interpreter<'i> {
    environment: &'i dyn Environment,
    budget: &'i Budget,
    it: Option<&'i Value>,
    /// The loop variables, outermost first.
    pub locals: Vec<Value>,
}

impl<'i> Interpreter<'i> {
    pub fn new(environment: &'i dyn Environment, budget: &'i Budget, it: Option<&'i Value>) -> Interpreter<'i> {
        Interpreter { environment, budget, it, locals: Vec::new() }
    }

    /// Blames a problem on `expression`.
    pub fn at<T>(&self, result: Result<T, Problem>, expression: &Expr) -> Result<T, Fault> {
        result.map_err(|problem| self.environment.fault(problem, &expression.site))
    }

    pub fn charge(&self, units: usize, site: &Site) -> Result<(), Fault> {
        self.budget.charge(units).map_err(|problem| self.environment.fault(problem, site))
    }

    pub fn value(&mut self, expression: &Expr) -> Result<Value, Fault> {
        let value = match &expression.node {
            Node::Literal(value) => Ok(value.clone()),
            Node::Root(root) => self.at(self.environment.root(*root, self.it), expression),
            Node::Let(index, _) => self.environment.binding(*index),
            Node::Local(index, _) => Ok(self.locals[*index].clone()),
            Node::Select { operand, field, optional } => self.select(operand, field, *optional, expression),
            Node::Has { operand, field } => self.has(operand, field),
            Node::Index { operand, index, optional } => self.index(operand, index, *optional, expression),
            Node::Call { function, arguments, regex } => self.call(*function, arguments, regex.as_ref(), expression),
            Node::And(left, right) => self.decide(Quantifier::All, [&**left, &**right], Self::truth).map(Value::Bool),
            Node::Or(left, right) => self.decide(Quantifier::Any, [&**left, &**right], Self::truth).map(Value::Bool),
            Node::Choice(parts) => self.choose(parts),
            Node::List(items) => self.list(items),
            Node::Map(entries) => self.map(entries),
            Node::Loop(each) => self.each(each),
        }?;
        // Every node that gives a string has copied it.
        self.charge(1 + value.as_str().map_or(0, |text| text.len() / 64), &expression.site)?;
        Ok(value)
    }

    pub fn truth(&mut self, expression: &Expr) -> Result<bool, Fault> {
        match self.value(expression)? {
            Value::Bool(holds) => Ok(holds),
            other => self.at(Err(Problem::expected("true or false", &other)), expression),
        }
    }

    /// CEL's logic: one false part settles `All`, and one true part `Any`, even if another fails.
    pub fn decide<T>(
        &mut self,
        quantifier: Quantifier,
        parts: impl IntoIterator<Item = T>,
        mut test: impl FnMut(&mut Self, T) -> Result<bool, Fault>,
    ) -> Result<bool, Fault> {
        let decisive = quantifier == Quantifier::Any;
        let mut failure = None;
        for part in parts {
            match test(self, part) {
                Ok(holds) if holds == decisive => return Ok(decisive),
                Ok(_) => {}
                Err(fault) if fault.cause == Cause::TooCostly => return Err(fault),
                Err(fault) => {
                    // Writing its message is what makes an absorbed fault expensive.
                    self.charge(50 + fault.message.len() / 4, &fault.site)?;
                    failure.get_or_insert(fault);
                }
            }
        }
        failure.map_or(Ok(!decisive), Err)
    }

    fn choose(&mut self, [condition, then, otherwise]: &[Expr; 3]) -> Result<Value, Fault> {
        let chosen = if self.truth(condition)? { then } else { otherwise };
        self.value(chosen)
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
        let holder = self.value(operand)?;
        let key = self.value(index)?;
        if let Some(found) = self.at(lookup(&holder, optional, |holder| find_by_key(holder, &key)), whole)? {
            return Ok(found);
        }
        let noun = if holder.as_list().is_some() { "position" } else { "key" };
        let message = format!("`{operand}` has no such {noun}");
        let problem = match index.node {
            // A literal is part of the rule, so it is no secret.
            Node::Literal(_) => Problem::new(format!("{message}: {key}")),
            _ => Problem::about(message, &key),
        };
        self.at(Err(problem.caused_by(Cause::Missing)), whole)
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
        self.at(self.environment.call(self.budget, function, &values[..arguments.len()], regex), whole)
    }

    /// The value of an item of a literal; `None` for a `?item` that has none.
    fn element(&mut self, item: &Expr, optional: bool) -> Result<Option<Value>, Fault> {
        let value = self.value(item)?;
        if !optional {
            return Ok(Some(value));
        }
        match value.as_optional() {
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
            if let Some(value) = self.element(value, *optional)? {
                members.push((name, value));
            }
        }
        let written = members.len();
        let map = Map::drain_from(&mut members, 0);
        match entries.last() {
            Some((key, ..)) if map.len() < written => self.at(Err(Problem::new("the map repeats a key")), key),
            _ => Ok(map.into()),
        }
    }
}

fn find_by_key<'v>(holder: &'v Value, key: &Value) -> Result<Option<&'v Value>, Problem> {
    match (holder, key) {
        (Value::Map(map), Value::String(key)) => Ok(map.get(key)),
        (Value::Map(_) | Value::Null, _) => Ok(None),
        (Value::List(items), Value::Int(position)) => {
            Ok(usize::try_from(*position).ok().and_then(|position| items.get(position)))
        }
        (Value::List(items), Value::Double(position)) if position.fract() == 0.0 => {
            Ok(if *position < 0.0 { None } else { items.get(*position as usize) })
        }
        _ => {
            let holder = with_article(holder.type_name());
            let key = with_article(key.type_name());
            Err(Problem::new(format!("{holder} cannot be indexed by {key}")))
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
