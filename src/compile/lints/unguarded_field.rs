//! A read of a field that objects often lack, with nothing in the rule that tests for it.

use std::collections::HashSet;

use super::subject::Subject;
use crate::compile::kinds::schemas_of;
use crate::diagnostic::{Code, Diagnostics};
use crate::ir::{Expr, Function, Loop, Node, Root, Rule, Test};
use crate::object::{Path, Segment, Text};
use crate::schema::{Schema, Type};

pub fn check(subject: &Subject<'_>, rule: &Rule, diagnostics: &mut Diagnostics) {
    let expressions = rule.expressions_and_lets();
    let schemas = rule.selection.kinds.iter().flat_map(|kind| schemas_of(kind, subject.catalog));
    let mut search = Search {
        subject,
        rule,
        schemas: schemas.collect(),
        guarded: guarded_names(rule, &expressions),
        with_fallback: HashSet::new(),
        locals: Vec::new(),
        found: Vec::new(),
    };
    for expression in expressions {
        search.with_fallback = names_with_fallback(expression);
        search.visit(expression);
    }
    for (read, field) in search.found {
        let message = format!("`{field}` is often absent, and reading it is then an error");
        diagnostics.add(Code::UnguardedField, read.site.clone(), message).help(
            "test it with `has(…)`, give it a fallback with `.?field.orValue(…)`, or use `self.label(…)` for a label",
        );
    }
}

/// The names that the rule tests for anywhere. Going by name alone misses some mistakes, but gives no false warnings.
fn guarded_names<'r>(rule: &'r Rule, expressions: &[&'r Expr]) -> HashSet<&'r str> {
    let mut names: HashSet<&str> =
        rule.selection.labels.0.iter().flat_map(|requirement| ["labels", &requirement.key]).collect();
    for check in &rule.checks {
        if let Test::Require(fields) = &check.test {
            names.extend(fields.iter().flat_map(|field| &field.path.0).filter_map(Segment::as_field));
        }
    }
    for expression in expressions {
        expression.walk(&mut |inner| match &inner.node {
            Node::Has { field, .. } => {
                names.insert(field);
            }
            Node::Call { function: Function::HasValue, arguments, .. } => add_chain(&arguments[0], &mut names),
            Node::Call { function: Function::In, arguments, .. } => names.extend(arguments[0].as_text()),
            _ => {}
        });
    }
    names
}

/// A test of the fallback guards a later read, as in `size(self.?items.orValue([])) == 0 || self.items[0] > 1`.
fn names_with_fallback(expression: &Expr) -> HashSet<&str> {
    let mut names = HashSet::new();
    expression.walk(&mut |inner| {
        if let Node::Call { function: Function::OrValue, arguments, .. } = &inner.node {
            add_chain(&arguments[0], &mut names);
        }
    });
    names
}

/// Adds every field of a chain such as `self.?status.?busy`.
fn add_chain<'r>(mut chain: &'r Expr, names: &mut HashSet<&'r str>) {
    while let Some((operand, field)) = chain.as_field_access() {
        names.insert(field);
        chain = operand;
    }
}

struct Search<'s> {
    subject: &'s Subject<'s>,
    rule: &'s Rule,
    schemas: Vec<&'s Schema>,
    guarded: HashSet<&'s str>,
    /// In the expression that is being searched.
    with_fallback: HashSet<&'s str>,
    /// The path that each loop variable stands for, where that is known.
    locals: Vec<Option<Path>>,
    /// Each unguarded read, with the path that it reads.
    found: Vec<(&'s Expr, Path)>,
}

impl<'s> Search<'s> {
    /// Records the first risky step of each chain of fields. Gives the path in the object that `expression` reads, if
    /// it is such a chain and no step was risky.
    fn visit(&mut self, expression: &'s Expr) -> Option<Path> {
        match &expression.node {
            Node::Root(Root::This | Root::Old) => Some(Path::default()),
            Node::Local(index, _) => self.locals.get(*index)?.clone(),
            Node::Select { operand, optional: false, .. } | Node::Index { operand, optional: false, .. } => {
                let holder = self.visit(operand)?;
                let (_, field) = expression.as_field_access()?;
                let path = holder.child(field);
                if self.is_risky(&path) {
                    self.found.push((expression, path));
                    return None;
                }
                Some(path)
            }
            Node::Loop(each) => {
                self.visit_loop(each);
                None
            }
            _ => {
                for child in expression.children() {
                    self.visit(child);
                }
                None
            }
        }
    }

    fn visit_loop(&mut self, each: &'s Loop) {
        let item = self.visit(&each.range).map(|range| range.join(&[Segment::Each]));
        let outer = self.locals.len();
        // The last variable is the item. One before it is a position or a key.
        self.locals.resize(outer + each.variables.len() - 1, None);
        self.locals.push(item);
        if let Some(filter) = &each.filter {
            self.visit(filter);
        }
        self.visit(&each.body);
        self.locals.truncate(outer);
    }

    fn is_risky(&self, path: &Path) -> bool {
        let Some((Segment::Field(name), above)) = path.0.split_last() else { return false };
        if self.guarded.contains(name.as_str())
            || self.with_fallback.contains(name.as_str())
            || self.has_default(above, name)
        {
            return false;
        }
        let is_metadata = above.last().and_then(Segment::as_field) == Some("metadata");
        if is_metadata || above.is_empty() {
            return ["labels", "annotations", "finalizers", "ownerReferences", "deletionTimestamp", "status"]
                .contains(&name.as_str());
        }
        !self.schemas.is_empty() && self.schemas.iter().all(|schema| is_often_absent(schema, above, name))
    }

    fn has_default(&self, above: &[Segment], name: &Text) -> bool {
        let facts = self.rule.selection.kinds.iter().flat_map(|kind| self.subject.rules.facts_touching(kind));
        facts.flat_map(|facts| &facts.defaults).any(|default| default.field == *name && default.holder.0 == above)
    }
}

fn is_often_absent(schema: &Schema, above: &[Segment], name: &Text) -> bool {
    if ["spec", "template", "selector", "ports"].contains(&name.as_str()) && (!schema.custom || above.is_empty()) {
        return false;
    }
    let Some(holder) = schema.shape().at(above) else { return false };
    if holder.required.contains(name) || holder.defaults.contains_key(name) {
        return false;
    }
    if schema.custom {
        return holder.ty == Type::Map || holder.fields.contains_key(name);
    }
    // In a built-in kind, optional strings and numbers, such as an image, are nearly always there.
    holder.ty == Type::Map || matches!(holder.field_or_any(name).ty, Type::Struct | Type::Map | Type::List | Type::Bool)
}
