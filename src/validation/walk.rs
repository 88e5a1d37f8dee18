//! Takes an object, its old self and its constraints apart side by side, and collects the problems.

use std::collections::HashMap;

use super::cases::{conditions_of, may_apply};
use super::constraints::{Case, Constraints, Dialect};
use super::facts::FACTS;
use super::keywords::Subject;
use super::problem::{Problem, Verdict};
use super::programs::{RegexBudget, VARIABLES};
use super::rule_values::for_rules;
use super::rules::RuleRunner;
use crate::eval::{Budget, RuleInputs, UnorderedLists};
use crate::object::{Path, Segment, Text, Value};
use crate::schema::stored::{Storage, counterpart, stored_form};
use crate::schema::{Catalog, KubernetesVersion, Merge, Shape, Type};
use crate::wording::listed;

/// One place in the object.
#[derive(Clone, Copy)]
pub struct Place<'p> {
    pub value: &'p Value,

    /// What the old object has there, if the server can pair the two.
    pub old: Option<&'p Value>,
    pub shape: Shape<'p>,

    /// It is inside a part of a custom resource that the update leaves as it is.
    pub is_ratcheted: bool,
}

pub struct Walk<'w> {
    dialect: Dialect,
    kubernetes: KubernetesVersion,
    regex_budget: &'w RegexBudget,
    has_placeholders: bool,

    /// For all the rules of the object together.
    budget: Budget,
    variables: [Value; VARIABLES.len()],
    path: Path,
    pub problems: Vec<Problem>,
}

impl<'w> Walk<'w> {
    pub fn new(object: &Value, kubernetes: KubernetesVersion) -> Walk<'w> {
        Walk {
            dialect: Dialect::Facts,
            kubernetes,
            regex_budget: &FACTS.regex_budget,
            has_placeholders: object.holds_placeholder(),
            budget: Budget::default(),
            variables: [object.clone(), Value::Null, Value::Null],
            path: Path::default(),
            problems: Vec::new(),
        }
    }

    /// Visits `place` with the constraints of a CRD, or else of a fact.
    pub fn visit_as(
        &mut self,
        dialect: Dialect,
        regex_budget: &'w RegexBudget,
        place: Place<'_>,
        constraints: &Constraints,
    ) {
        let outer_dialect = std::mem::replace(&mut self.dialect, dialect);
        let outer_budget = std::mem::replace(&mut self.regex_budget, regex_budget);
        self.visit(place, constraints);
        self.dialect = outer_dialect;
        self.regex_budget = outer_budget;
    }

    /// Visits `place` with the fact of this name.
    pub fn visit_type(&mut self, place: Place<'_>, name: &str) {
        if let Some(constraints) = FACTS.named(name) {
            self.visit_as(Dialect::Facts, &FACTS.regex_budget, Place { is_ratcheted: false, ..place }, constraints);
        }
    }

    fn visit(&mut self, mut place: Place<'_>, constraints: &Constraints) {
        // A value of the wrong type has been reported with the manifest's other misfits.
        if (self.has_placeholders && place.value.is_placeholder()) || !place.shape.ty.accepts(place.value) {
            return;
        }
        if self.dialect == Dialect::Crd && !place.is_ratcheted {
            place.is_ratcheted = place.old.is_some_and(|old| is_unchanged(old, place.value, place.shape));
        }
        if place.value.is_null() {
            return self.visit_null(place, constraints);
        }
        if let Some(variable) = constraints.variable {
            self.variables[variable] = place.value.clone();
        }
        for name in &constraints.types {
            self.visit_type(place, name);
        }
        if constraints.is_embedded_object {
            self.visit_type(Place { shape: Catalog::unknown_kind(), ..place }, "embedded-object");
        }
        if !place.is_ratcheted {
            self.check_keywords(place, constraints);
            self.check_branches(place, constraints);
        }
        for case in &constraints.cases {
            self.visit_case(place, case);
        }
        self.visit_children(place, constraints);
        if !constraints.rules.is_empty() {
            self.check_rules(place, constraints);
        }
    }

    /// Null fields have been dropped by now, but a list keeps a null item.
    fn visit_null(&mut self, place: Place<'_>, constraints: &Constraints) {
        let shape = place.shape;
        match self.dialect {
            Dialect::Facts if shape.ty == Type::Struct => {
                let zero = stored_form(&Value::empty_map(), shape, Storage::GoTypes);
                self.visit(Place { value: &zero, ..place }, constraints);
            }
            Dialect::Crd if !place.is_ratcheted && !shape.nullable && shape.ty != Type::Any => {
                self.problems.push(Problem::wrong_type(self.path.clone(), shape.ty.name(), "null"));
            }
            Dialect::Facts | Dialect::Crd => {}
        }
    }

    fn check_keywords(&mut self, Place { value, shape, .. }: Place<'_>, constraints: &Constraints) {
        let Walk { dialect, regex_budget, .. } = *self;
        Subject { value, shape, path: &self.path, dialect, regex_budget, problems: &mut self.problems }
            .check(constraints);
    }

    fn visit_at(&mut self, segment: Segment, place: Place<'_>, constraints: &Constraints) {
        self.path.0.push(segment);
        self.visit(place, constraints);
        self.path.0.pop();
    }

    fn visit_children(&mut self, place: Place<'_>, constraints: &Constraints) {
        if let (Value::List(items), Some(each)) = (place.value, &constraints.each) {
            let is_same_keyed_list =
                matches!(place.shape.merge, Merge::Keys(_)) && place.old.is_some_and(|old| old.is_same(place.value));
            let old_items = if is_same_keyed_list { HashMap::new() } else { old_items_by_key(place) };
            for (index, item) in items.iter().enumerate() {
                let key = if old_items.is_empty() { None } else { place.shape.identity_of(item) };
                let paired = key.and_then(|key| old_items.get(&key.to_string()).copied());
                let old = if is_same_keyed_list { Some(item) } else { paired };
                self.visit_at(
                    Segment::Index(index),
                    Place { value: item, old, shape: place.shape.item(), ..place },
                    each,
                );
            }
        }
        if constraints.fields.is_empty() && constraints.each.is_none() && constraints.keys.is_none() {
            return;
        }
        for (key, value) in place.value.entries_at(&[]) {
            if let Some(keys) = &constraints.keys {
                self.visit_key(key, keys);
            }
            let Some(below) = constraints.fields.get(key).or(constraints.each.as_deref()) else { continue };
            // A Go string that is always written out is empty when it is not set. Any other that is empty is a pointer.
            if self.dialect == Dialect::Facts
                && value.as_str() == Some("")
                && place.shape.defaults.get(key) == Some(value)
            {
                continue;
            }
            let old = place.old.and_then(|old| old.get(key)).filter(|old| !old.is_null());
            let child = Place { value, old, shape: place.shape.field_or_any(key), ..place };
            self.visit_at(Segment::Field(key.clone()), child, below);
        }
    }

    fn visit_key(&mut self, key: &str, constraints: &Constraints) {
        let first = self.problems.len();
        let place = Place { value: &key.into(), old: None, shape: Shape::any(), is_ratcheted: false };
        self.visit_at(Segment::field(key), place, constraints);
        for problem in &mut self.problems[first..] {
            problem.text.insert_str(0, "has a key that ");
            problem.found = None;
        }
    }

    /// The problems that `constraints` would find. No part of a branch is ratcheted by itself.
    fn try_branch(&mut self, place: Place<'_>, constraints: &Constraints) -> Vec<Problem> {
        let first = self.problems.len();
        self.visit(Place { old: None, ..place }, constraints);
        self.problems.split_off(first)
    }

    fn check_branches(&mut self, place: Place<'_>, constraints: &Constraints) {
        for branch in &constraints.all_of {
            let problems = self.try_branch(place, branch);
            self.problems.extend(problems);
        }
        if !constraints.any_of.is_empty() {
            self.check_alternatives(place, &constraints.any_of, Alternatives::AnyOf);
        }
        if !constraints.one_of.is_empty() {
            self.check_alternatives(place, &constraints.one_of, Alternatives::OneOf);
        }
        let Some(branch) = &constraints.not else { return };
        let problems = self.try_branch(place, branch);
        if problems.is_empty() && !self.may_fit_by_placeholder(place) {
            let text = match branch.required.as_slice() {
                [] => "fits a schema that its CRD rules out with `not`".into(),
                fields => format!("may not have {}", listed(fields, 5, "together with")),
            };
            self.problems.push(Problem::refused(self.path.clone(), text).found(place.value));
        } else if problems.iter().all(|problem| problem.verdict == Verdict::Unchecked) {
            self.problems.extend(problems);
        }
    }

    /// A placeholder fits every branch, so it cannot show that too many fit.
    fn may_fit_by_placeholder(&self, place: Place<'_>) -> bool {
        self.has_placeholders && place.value.holds_placeholder()
    }

    fn check_alternatives(&mut self, place: Place<'_>, branches: &[Constraints], kind: Alternatives) {
        let mut fitting = 0;
        let mut reasons = Vec::new();
        for branch in branches {
            let problems = self.try_branch(place, branch);
            match problems.iter().find(|problem| problem.verdict == Verdict::Refused) {
                Some(refusal) => reasons.push(reason_below(&self.path, refusal)),
                None if problems.is_empty() => fitting += 1,
                None => return self.problems.extend(problems),
            }
        }
        reasons.dedup();
        let text = match fitting {
            0 => format!("fits none of the alternatives of its CRD ({})", reasons.join("; or ")),
            2.. if kind == Alternatives::OneOf && !self.may_fit_by_placeholder(place) => {
                format!("fits {fitting} of the alternatives of its CRD, where only one may")
            }
            _ => return,
        };
        self.problems.push(Problem::refused(self.path.clone(), text).found(place.value));
    }

    fn visit_case(&mut self, place: Place<'_>, case: &Case) {
        if !may_apply(case, place.value, self.kubernetes) {
            return;
        }
        if let Some((condition, _)) = &case.condition
            && self.runner(place, &UnorderedLists::default()).value_of(condition) != Some(true.into())
        {
            return;
        }
        let first = self.problems.len();
        self.visit(place, &case.constraints);
        for problem in &mut self.problems[first..] {
            problem.conditions.splice(..0, conditions_of(case, place.value));
        }
    }

    fn runner<'r>(&'r self, place: Place<'r>, unordered: &'r UnorderedLists) -> RuleRunner<'r> {
        let inputs = RuleInputs {
            this: place.value,
            old: place.old,
            variables: &self.variables,
            unordered,
            has_placeholders: self.has_placeholders,
        };
        RuleRunner {
            inputs,
            path: &self.path,
            dialect: self.dialect,
            budget: &self.budget,
            regex_budget: self.regex_budget,
            is_ratcheted: place.is_ratcheted,
        }
    }

    fn check_rules(&mut self, place: Place<'_>, constraints: &Constraints) {
        let mut unordered = UnorderedLists::default();
        let mut seen = |value: &Value| match self.dialect {
            Dialect::Crd => for_rules(value, place.shape, constraints, &mut unordered),
            Dialect::Facts => value.clone(),
        };
        let value = seen(place.value);
        let old = place.old.map(seen);
        let runner = self.runner(Place { value: &value, old: old.as_ref(), ..place }, &unordered);
        let problems: Vec<Problem> = constraints.rules.iter().filter_map(|rule| runner.problem(rule)).collect();
        self.problems.extend(problems);
    }
}

#[derive(Clone, Copy, PartialEq)]
enum Alternatives {
    AnyOf,
    OneOf,
}

/// What `problem` says, with its path counted from `start`.
fn reason_below(start: &Path, problem: &Problem) -> String {
    match &problem.path.0[start.0.len()..] {
        [] => format!("it {}", problem.text),
        below => format!("`{}` {}", Path(below.to_vec()), problem.text),
    }
}

/// The server pairs the items of a keyed list, and of no other.
fn old_items_by_key<'p>(Place { old, shape, .. }: Place<'p>) -> HashMap<String, &'p Value> {
    let (Some(Value::List(items)), Merge::Keys(_)) = (old, &shape.merge) else { return HashMap::new() };
    items.iter().filter_map(|item| Some((shape.identity_of(item)?.to_string(), item))).collect()
}

/// Whether the two are equal, but for the order of keyed lists.
fn is_unchanged(old: &Value, new: &Value, shape: Shape<'_>) -> bool {
    match (old, new) {
        (Value::Map(before), Value::Map(after)) => {
            let is_same = |(key, value): &(Text, Value)| {
                before.get(key).is_some_and(|old| is_unchanged(old, value, shape.field_or_any(key)))
            };
            before.len() == after.len() && after.iter().all(is_same)
        }
        (Value::List(before), Value::List(after)) if matches!(shape.merge, Merge::Keys(_)) => {
            let is_same = |(index, item): (usize, &Value)| {
                counterpart(item, index, old, shape).is_some_and(|old| is_unchanged(old, item, shape.item()))
            };
            before.len() == after.len() && after.iter().enumerate().all(is_same)
        }
        _ => old == new,
    }
}
