//! The constraints that look at one value, and need no walk below it.

use std::collections::HashSet;

use super::constraints::{Bound, Constraints, Dialect, Size};
use super::problem::{Problem, Verdict};
use super::programs::RegexBudget;
use crate::object::{Path, Quantity, Segment, Text, Value};
use crate::schema::{Encoding, Shape, Type};
use crate::wording::{counted, listed, nearest, shortened};

const LONGEST_PATTERN_SHOWN: usize = 200;

/// One value, and where its problems go.
pub struct Subject<'s> {
    pub value: &'s Value,
    pub shape: Shape<'s>,
    pub path: &'s Path,
    pub dialect: Dialect,
    pub regex_budget: &'s RegexBudget,
    pub problems: &'s mut Vec<Problem>,
}

/// Whether a field counts as there.
pub fn is_set(field: Option<&Value>, dialect: Dialect) -> bool {
    match (field, dialect) {
        (None, _) | (Some(Value::Null), Dialect::Facts) => false,
        (Some(Value::String(text)), Dialect::Facts) => !text.is_empty(),
        (Some(_), _) => true,
    }
}

impl Subject<'_> {
    pub fn check(&mut self, constraints: &Constraints) {
        if self.dialect == Dialect::Crd {
            self.check_type(constraints);
        }
        if let Some(ty) = constraints.ty
            && !ty.accepts(self.value)
        {
            return self.problems.push(Problem::wrong_type(self.path.clone(), ty.name(), self.value.type_name()));
        }
        if let Some(choices) = &constraints.choices {
            self.check_choices(choices);
        }
        if constraints.minimum.is_some() || constraints.maximum.is_some() || constraints.multiple_of.is_some() {
            self.check_number(constraints);
        }
        match self.value {
            Value::String(text) => self.check_text(text, constraints),
            Value::List(items) => {
                self.check_size(constraints.items, || items.len(), "item");
                for key in &constraints.unique {
                    self.check_unique(items, key);
                }
            }
            Value::Map(map) => {
                self.check_size(constraints.entries, || map.len(), "field");
                self.check_presence(constraints);
            }
            _ => {}
        }
    }

    fn refuse(&mut self, text: impl Into<String>) {
        self.problems.push(Problem::refused(self.path.clone(), text).found(self.value));
    }

    fn leave_unchecked(&mut self, text: String) {
        self.problems.push(Problem::new(Verdict::Unchecked, self.path.clone(), text));
    }

    /// What a shape lets through, and a CRD does not.
    fn check_type(&mut self, constraints: &Constraints) {
        let expected = match (self.value, self.shape.ty) {
            (Value::Double(_), Type::Quantity) => Type::IntOrString.name(),
            (Value::Map(map), Type::Any) if constraints.is_map && !self.shape.open && !map.is_empty() => {
                let text = "has no fields in its CRD, so the server drops what it holds";
                return self.problems.push(Problem::new(Verdict::Doubtful, self.path.clone(), text));
            }
            (Value::Map(_), _) => return,
            (_, Type::Any) if constraints.is_map => Type::Map.name(),
            _ => return,
        };
        self.problems.push(Problem::wrong_type(self.path.clone(), expected, self.value.type_name()));
    }

    /// A fact leaves out the choices that the kind's schema lists, as those depend on the version.
    fn check_choices(&mut self, choices: &[Value]) {
        let of_schema =
            if self.dialect == Dialect::Facts && choices.is_empty() { &self.shape.choices[..] } else { &[] };
        let is_listed = self.value.as_str().is_some_and(|text| of_schema.iter().any(|choice| choice == text));
        if is_listed || choices.contains(self.value) || (choices.is_empty() && of_schema.is_empty()) {
            return;
        }
        let mut names: Vec<String> = choices.iter().map(Value::to_message).collect();
        names.extend(of_schema.iter().map(Text::to_string));
        names.retain(|name| !name.is_empty());
        let mut problem = Problem::refused(self.path.clone(), format!("must be {}", listed(&names, 8, "or")));
        if let Some(near) = self.value.as_str().and_then(|text| nearest(text, names.iter().map(String::as_str))) {
            problem = problem.help(format!("did you mean `{near}`?"));
        }
        self.problems.push(problem.found(self.value));
    }

    fn check_number(&mut self, constraints: &Constraints) {
        let number = match (self.shape.ty, self.dialect) {
            (Type::Quantity, Dialect::Facts) => Quantity::of_field(self.value).map(Quantity::as_double),
            _ if self.shape.encoding == Some(Encoding::Int32) => {
                self.value.as_int().map(|number| f64::from(number as i32))
            }
            _ => self.value.as_number(),
        };
        let Some(number) = number else { return };
        if let Some(Bound { limit, is_exclusive }) = constraints.minimum
            && (number < limit || (is_exclusive && number == limit))
        {
            self.refuse(format!("must be {} {limit}", if is_exclusive { "more than" } else { "at least" }));
        }
        if let Some(Bound { limit, is_exclusive }) = constraints.maximum
            && (number > limit || (is_exclusive && number == limit))
        {
            self.refuse(format!("must be {} {limit}", if is_exclusive { "less than" } else { "at most" }));
        }
        // The server forgives the rounding of a fraction, too.
        if let Some(factor) = constraints.multiple_of
            && (number / factor - (number / factor).round()).abs() > 1e-9
        {
            self.refuse(format!("must be a multiple of {factor}"));
        }
    }

    fn check_size(&mut self, Size { least, most }: Size, size: impl Fn() -> usize, noun: &str) {
        let (bound, limit) = match (least, most) {
            (Some(least), _) if (size() as i64) < least => ("at least", least),
            (_, Some(most)) if size() as i64 > most => ("at most", most),
            _ => return,
        };
        let text = format!("must have {bound} {}, but has {}", counted(limit as usize, noun), size());
        self.problems.push(Problem::refused(self.path.clone(), text));
    }

    fn check_text(&mut self, text: &str, constraints: &Constraints) {
        self.check_size(constraints.length, || text.chars().count(), "character");
        if let Some(format) = constraints.format {
            match format.test {
                Some(test) if test(text) => {}
                Some(_) => self.refuse(format!("must be {}", format.description)),
                None => self.leave_unchecked(format!("is unchecked: kmolt does not know the format `{}`", format.name)),
            }
        }
        let Some(pattern) = &constraints.pattern else { return };
        let shown = || shortened(&pattern.text, LONGEST_PATTERN_SHOWN);
        match (pattern.regex(self.regex_budget), &constraints.means) {
            (Ok(regex), _) if regex.is_match(text) => {}
            (Ok(_), Some(meaning)) => self.refuse(format!("must be {meaning}")),
            (Ok(_), None) => self.refuse(format!("must match `{}`", shown())),
            (Err(cause), _) => {
                self.leave_unchecked(format!("is unchecked: kmolt cannot compile the pattern `{}`: {cause}", shown()));
            }
        }
    }

    fn check_unique(&mut self, items: &[Value], key: &str) {
        if items.len() < 2 {
            return;
        }
        let below = if key == "self" { Path::default() } else { Path::of(&[key]) };
        let mut seen = HashSet::new();
        for (index, item) in items.iter().enumerate() {
            let value = below.get(item);
            if let Some(known) = value
                && is_set(value, self.dialect)
                && !known.holds_placeholder()
                && !seen.insert(known.to_string())
            {
                let path = self.path.join(&[Segment::Index(index)]).join(&below.0);
                self.problems.push(Problem::refused(path, "must differ from that of the earlier items").found(known));
            }
        }
    }

    fn check_presence(&mut self, constraints: &Constraints) {
        let is_set = |field: &&Text| is_set(self.value.get(field), self.dialect);
        let mut problems = Vec::new();
        for field in constraints.required.iter().filter(|field| !is_set(field)) {
            problems.push(Problem::refused(self.path.child(field), "is required"));
        }
        for field in constraints.forbidden.iter().filter(is_set) {
            problems.push(Problem::refused(self.path.child(field), "may not be set"));
        }
        if !constraints.at_least_one.is_empty() && !constraints.at_least_one.iter().any(|field| is_set(&field)) {
            let text = format!("needs {}", listed(&constraints.at_least_one, 5, "or"));
            problems.push(Problem::refused(self.path.clone(), text));
        }
        let chosen: Vec<&Text> = constraints.at_most_one.iter().filter(is_set).collect();
        if chosen.len() > 1 {
            let text = format!("may have only one of {}", listed(chosen, 5, "and"));
            problems.push(Problem::refused(self.path.clone(), text));
        }
        self.problems.extend(problems);
    }
}
