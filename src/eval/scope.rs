//! What the expressions of one rule see of one object.

use std::cell::{Cell, RefCell};

use super::budget::{Budget, COST_LIMIT};
use super::fault::{Cause, Problem};
use super::interpreter::{Environment, Interpreter};
use super::{Bucket, Fault, Joins};
use crate::ir::{Binding, Expr, Let, Message, MessagePart, Others, Root, Selection};
use crate::object::{Object, Value, secret, value};
use crate::source::Site;
use crate::wording::shortened;

/// For all of a rule's `let`s together.
const LETS_COST_LIMIT: usize = 2 * COST_LIMIT;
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
    /// Each `let` is evaluated once, when it is first read.
    values: RefCell<Vec<Option<Result<Value, Fault>>>>,
    budget: Budget,
    /// What the `let`s have cost together. Their values are all kept.
    spent_on_lets: Cell<usize>,
    /// Secrets are read with their values hidden.
    redacts: bool,
    read_other_secret: Cell<bool>,
    buckets: RefCell<Vec<Bucket>>,
}

/// Whether `selection` takes `object`, whose defaults are filled in.
pub fn selects(selection: &Selection, object: &Object) -> Result<bool, Fault> {
    if !selection.admits(object) {
        return Ok(false);
    }
    match &selection.filter {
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
            budget: Budget::default(),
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

    /// The value as people may see it.
    pub fn evaluate_shown(&self, expression: &Expr) -> Result<Value, Fault> {
        let shown = self.redacting();
        let value = shown.evaluate(expression);
        self.buckets.borrow_mut().extend(shown.into_buckets());
        value
    }

    pub fn evaluate(&self, expression: &Expr) -> Result<Value, Fault> {
        self.evaluate_on(expression, None)
    }

    /// Evaluates with `it` bound.
    pub fn evaluate_on(&self, expression: &Expr, it: Option<&Value>) -> Result<Value, Fault> {
        self.budget.reset();
        let value = self.interpreter(it).value(expression)?;
        self.charge_for(&value, &expression.site)?;
        Ok(value)
    }

    pub fn test(&self, expression: &Expr) -> Result<bool, Fault> {
        self.budget.reset();
        self.interpreter(None).truth(expression)
    }

    /// The value of the `let` at `index`.
    pub fn named(&self, index: usize) -> Result<Value, Fault> {
        self.budget.reset();
        let value = self.binding(index)?;
        self.charge_for(&value, &self.lets[index].site)?;
        Ok(value)
    }

    /// Whether a value computed so far may hold part of a Secret.
    fn has_read_secret(&self) -> bool {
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

    fn interpreter<'i>(&'i self, it: Option<&'i Value>) -> Interpreter<'i> {
        Interpreter::new(self, &self.budget, it)
    }

    fn charge_for(&self, value: &Value, site: &Site) -> Result<(), Fault> {
        self.budget.charge_for(value).map_err(|problem| self.fault(problem, site))
    }

    fn shown(&self, object: &Value) -> Value {
        if self.redacts { secret::redacted(object) } else { object.clone() }
    }

    fn evaluate_let(&self, binding: &Let) -> Result<Value, Fault> {
        if self.spent_on_lets.get() > LETS_COST_LIMIT {
            let message = format!("the rule's `let`s exceed the cost limit of {LETS_COST_LIMIT} together");
            return Err(self.fault(Problem::new(message).caused_by(Cause::TooCostly), &binding.site));
        }
        match &binding.value {
            Binding::Value(value) => self.interpreter(None).value(value),
            Binding::All(others) => self.others(others, &binding.site),
        }
    }

    /// The objects that an `all` selects.
    fn others(&self, others: &Others, site: &Site) -> Result<Value, Fault> {
        let Some(joins) = self.inputs.joins else { return Ok(Vec::new().into()) };
        let own = Object::new(self.inputs.this.clone(), None);
        let key = match self.join_key(others, site) {
            Ok(key) => key,
            // Then every candidate is tried, and fails or not as it would without an index.
            Err(_) if others.join.as_ref().is_some_and(|join| !join.test.is_equality()) => None,
            Err(fault) if fault.is_about_the_object() && self.is_ruled_out(others) => return Ok(Vec::new().into()),
            Err(fault) => return Err(fault),
        };
        let buckets = Bucket::read_for(others, key.as_ref());
        let candidates = joins.candidates(others, own.namespace(), &buckets);
        self.buckets.borrow_mut().extend(buckets);
        let candidates =
            candidates.map_err(|cause| self.fault(Problem::new(cause).caused_by(Cause::Unavailable), site))?;
        let mut selected = Vec::new();
        for candidate in candidates.into_iter().filter(|candidate| candidate.key() != own.key()) {
            if secret::is_secret(candidate.value()) {
                self.read_other_secret.set(true);
            }
            let is_selected = match &others.selection.filter {
                Some(filter) => self.interpreter(Some(candidate.value())).truth(filter)?,
                None => true,
            };
            if is_selected {
                selected.push(self.shown(candidate.value()));
            }
        }
        Ok(selected.into())
    }

    /// This object's side of the join, if the `all` has one.
    fn join_key(&self, others: &Others, site: &Site) -> Result<Option<Value>, Fault> {
        let Some(join) = &others.join else { return Ok(None) };
        let key = self.interpreter(None).value(&join.ours)?;
        self.charge_for(&key, site)?;
        Ok(Some(key))
    }

    /// Whether a part of the `where`, such as a `has(self.…)` that guards the join, is false whatever `it` is.
    fn is_ruled_out(&self, others: &Others) -> bool {
        let parts = others.selection.filter.iter().flat_map(Expr::conjuncts);
        parts
            .filter(|part| !part.uses(self.lets).it)
            .any(|part| matches!(self.interpreter(None).truth(part), Ok(false)))
    }
}

impl Environment for Scope<'_> {
    fn root(&self, root: Root, it: Option<&Value>) -> Result<Value, Problem> {
        let value = match root {
            Root::This => Some(self.shown(self.inputs.this)),
            Root::Old => self.inputs.old.map(|old| self.shown(old)),
            Root::It => it.cloned(),
            Root::Request => self.inputs.caller.map(request_of),
        };
        value.ok_or_else(|| Problem::new(format!("there is no `{}` here", root.name())))
    }

    fn binding(&self, index: usize) -> Result<Value, Fault> {
        if let Some(known) = &self.values.borrow()[index] {
            return known.clone();
        }
        // The total is read first, so that a `let` that this one reads is not counted twice.
        let total_before = self.spent_on_lets.get();
        let spent_before = self.budget.spent();
        let value = self.evaluate_let(&self.lets[index]);
        self.spent_on_lets.set(total_before.saturating_add(self.budget.spent() - spent_before));
        self.values.borrow_mut()[index] = Some(value.clone());
        value
    }

    fn fault(&self, problem: Problem, site: &Site) -> Fault {
        let mut message = problem.message;
        if let Some(value) = problem.value
            && !self.has_read_secret()
        {
            message = format!("{message}: {}", shortened(&value.to_string(), 80));
        }
        Fault { cause: problem.cause, message, site: site.clone() }
    }
}

fn request_of(caller: &Caller) -> Value {
    value!({"userInfo": {"username": caller.username, "groups": caller.groups}})
}
