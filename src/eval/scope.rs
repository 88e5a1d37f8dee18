//! What the expressions of one rule see of one object.

use std::cell::{Cell, RefCell};

use super::fault::{Cause, Problem};
use super::interpreter::Interpreter;
use super::{Bucket, Fault, Joins};
use crate::ir::{Binding, Expr, Let, Message, MessagePart, Others, Root, Selection};
use crate::object::{Object, Value, secret};
use crate::source::Site;
use crate::wording::shortened;

/// In units of roughly one operation, list item or 16 bytes of text, for one expression with its `let`s.
pub const COST_LIMIT: usize = 5_000_000;
/// An interpolated value is cut to this many bytes.
const LONGEST_SHOWN: usize = 1000;

/// Who is asking, as `request.userInfo` shows it.
#[derive(Clone, Debug, Default, serde::Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Caller {
    pub username: String,
    pub groups: Vec<String>,
}

#[derive(Clone, Copy)]
pub struct Inputs<'a> {
    pub this: &'a Value,
    pub old: Option<&'a Value>,
    pub caller: Option<&'a Caller>,
    pub joins: Option<&'a Joins>,
}

impl<'a> Inputs<'a> {
    pub fn of(this: &'a Value) -> Inputs<'a> {
        Inputs { this, old: None, caller: None, joins: None }
    }
}

pub struct Scope<'a> {
    inputs: Inputs<'a>,
    lets: &'a [Let],
    values: RefCell<Vec<Option<Result<Value, Fault>>>>,
    spent: Cell<usize>,
    /// What the `let`s have cost together. Their values are all kept.
    spent_on_lets: Cell<usize>,
    /// Secrets are read with their values hidden.
    redacts: bool,
    read_other_secret: Cell<bool>,
    buckets: RefCell<Vec<Bucket>>,
}

/// Whether `selection` takes `object`, whose defaults are filled in.
pub fn selects(selection: &Selection, object: &Object) -> Result<bool, Fault> {
    match &selection.filter {
        _ if !selection.admits(object) => Ok(false),
        Some(filter) => Scope::new(&[], Inputs::of(object.value())).test(filter),
        None => Ok(true),
    }
}

impl<'a> Scope<'a> {
    pub fn new(lets: &'a [Let], inputs: Inputs<'a>) -> Scope<'a> {
        let values = RefCell::new(vec![None; lets.len()]);
        Scope {
            inputs,
            lets,
            values,
            spent: Cell::new(0),
            spent_on_lets: Cell::new(0),
            redacts: false,
            read_other_secret: Cell::new(false),
            buckets: RefCell::default(),
        }
    }

    /// The same scope, for whatever will be shown to people.
    pub fn redacting(&self) -> Scope<'a> {
        Scope { redacts: true, ..Scope::new(self.lets, self.inputs) }
    }

    pub fn evaluate(&self, expression: &Expr) -> Result<Value, Fault> {
        self.evaluate_on(expression, None)
    }

    /// Evaluates with `it` bound.
    pub fn evaluate_on(&self, expression: &Expr, it: Option<&Value>) -> Result<Value, Fault> {
        self.spent.set(0);
        let value = Interpreter::new(self, it).value(expression)?;
        self.charge_for(&value).map_err(|problem| self.fault(problem, &expression.site))?;
        Ok(value)
    }

    pub fn test(&self, expression: &Expr) -> Result<bool, Fault> {
        self.spent.set(0);
        Interpreter::new(self, None).truth(expression)
    }

    /// The value of the `let` at `index`.
    pub fn named(&self, index: usize) -> Result<Value, Fault> {
        self.spent.set(0);
        let value = self.binding(index)?;
        self.charge_for(&value).map(|()| value).map_err(|problem| self.fault(problem, &self.lets[index].site))
    }

    /// Whether a value computed so far may hold part of a Secret.
    pub fn has_read_secret(&self) -> bool {
        self.read_other_secret.get() || secret::is_secret(self.inputs.this)
    }

    /// The parts of the join index that were read.
    pub fn into_buckets(self) -> Vec<Bucket> {
        self.buckets.into_inner()
    }

    /// A part that cannot be evaluated is named as such, so that the finding is not lost with it.
    pub fn render(&self, message: &Message) -> String {
        let shown = self.redacting();
        let part = |part: &MessagePart| match part {
            MessagePart::Text(text) => text.clone(),
            MessagePart::Value(value) => match shown.evaluate(value) {
                Ok(value) => shortened(&value.to_message(), LONGEST_SHOWN),
                Err(fault) => format!("({})", fault.message),
            },
        };
        let text = message.0.iter().map(part).collect();
        self.buckets.borrow_mut().extend(shown.into_buckets());
        text
    }

    pub(super) fn fault(&self, problem: Problem, site: &Site) -> Fault {
        let message = match problem.value.filter(|_| !self.has_read_secret()) {
            Some(value) => format!("{}: {}", problem.message, shortened(&value.to_string(), 80)),
            None => problem.message,
        };
        Fault { cause: problem.cause, message, site: site.clone() }
    }

    pub(super) fn charge(&self, units: usize) -> Result<(), Problem> {
        self.spent.set(self.spent.get().saturating_add(units));
        if self.spent.get() <= COST_LIMIT {
            return Ok(());
        }
        Err(Problem::new(format!("the expression exceeds the cost limit of {COST_LIMIT}")).caused_by(Cause::TooCostly))
    }

    /// Charges for walking all of `value`, whose shared parts can make it far larger than the memory that it takes.
    pub(super) fn charge_for(&self, value: &Value) -> Result<(), Problem> {
        match value {
            Value::String(text) => self.charge(1 + text.len() / 16),
            Value::List(items) => self.charge(1).and_then(|()| items.iter().try_for_each(|item| self.charge_for(item))),
            Value::Map(map) => map
                .iter()
                .try_for_each(|(key, member)| self.charge(2 + key.len() / 16).and_then(|()| self.charge_for(member))),
            _ => value.as_optional().flatten().map_or_else(|| self.charge(1), |inner| self.charge_for(inner)),
        }
    }

    fn shown(&self, object: &Value) -> Value {
        if self.redacts { secret::redacted(object) } else { object.clone() }
    }

    pub(super) fn root(&self, root: Root, it: Option<&Value>) -> Result<Value, Problem> {
        let value = match root {
            Root::This => Some(self.shown(self.inputs.this)),
            Root::Old => self.inputs.old.map(|old| self.shown(old)),
            Root::It => it.cloned(),
            Root::Request => self.inputs.caller.map(
                |caller| crate::object::value!({"userInfo": {"username": caller.username, "groups": caller.groups}}),
            ),
        };
        value.ok_or_else(|| Problem::new(format!("there is no `{}` here", root.name())))
    }

    pub(super) fn binding(&self, index: usize) -> Result<Value, Fault> {
        if let Some(known) = &self.values.borrow()[index] {
            return known.clone();
        }
        let (binding, spent, spent_on_lets) = (&self.lets[index], self.spent.get(), self.spent_on_lets.get());
        let value = match &binding.value {
            _ if spent_on_lets > 2 * COST_LIMIT => {
                let message = format!("the rule's `let`s exceed the cost limit of {} together", 2 * COST_LIMIT);
                Err(self.fault(Problem::new(message).caused_by(Cause::TooCostly), &binding.site))
            }
            Binding::Value(value) => Interpreter::new(self, None).value(value),
            Binding::All(others) => self.others(others, &binding.site),
        };
        self.spent_on_lets.set(spent_on_lets.saturating_add(self.spent.get() - spent));
        self.values.borrow_mut()[index] = Some(value.clone());
        value
    }

    /// Whether a part of the `where`, such as a `has(self.…)` that guards the join, is false whatever `it` is.
    fn is_ruled_out(&self, others: &Others) -> bool {
        let parts = others.selection.filter.iter().flat_map(Expr::conjuncts);
        parts
            .filter(|part| !part.uses(self.lets).it)
            .any(|part| matches!(Interpreter::new(self, None).truth(part), Ok(false)))
    }

    fn others(&self, others: &Others, site: &Site) -> Result<Value, Fault> {
        let Some(joins) = self.inputs.joins else { return Ok(Vec::new().into()) };
        let own = Object::new(self.inputs.this.clone(), None);
        let key = match others.join.as_ref().map(|join| Interpreter::new(self, None).value(&join.ours)).transpose() {
            Err(fault) if fault.is_about_the_object() && self.is_ruled_out(others) => return Ok(Vec::new().into()),
            key => key?,
        };
        key.iter().try_for_each(|key| self.charge_for(key)).map_err(|problem| self.fault(problem, site))?;
        let (candidates, buckets) = joins.candidates(others, own.namespace(), key.as_ref());
        self.buckets.borrow_mut().extend(buckets);
        let candidates =
            candidates.map_err(|cause| self.fault(Problem::new(cause).caused_by(Cause::Unavailable), site))?;
        let mut selected = Vec::new();
        for candidate in candidates.into_iter().filter(|candidate| candidate.key() != own.key()) {
            self.read_other_secret.set(self.read_other_secret.get() || secret::is_secret(candidate.value()));
            let filter = others.selection.filter.as_ref();
            if filter.map_or(Ok(true), |filter| Interpreter::new(self, Some(candidate.value())).truth(filter))? {
                selected.push(self.shown(candidate.value()));
            }
        }
        Ok(selected.into())
    }
}
