//! A read of a field that objects often lack, with nothing in the rule that tests for it.

use std::collections::HashSet;

use super::Subject;
use crate::diagnostic::{Code, Diagnostics};
use crate::ir::{Expr, Function, Node, Root, Rule, Test};
use crate::object::{Path, Segment};
use crate::schema::{Schema, Type};

pub fn check(subject: &Subject<'_>, rule: &Rule, diagnostics: &mut Diagnostics) {
    let expressions = rule.expressions_and_lets();
    let schemas = rule
        .selection
        .kinds
        .iter()
        .flat_map(|kind| subject.catalog.matching(&kind.group, kind.version.as_deref(), &kind.kind));
    let mut search = Search {
        subject,
        rule,
        schemas: schemas.collect(),
        guarded: guarded_names(rule, &expressions),
        locals: Vec::new(),
        found: Vec::new(),
    };
    expressions.into_iter().for_each(|expression| drop(search.path_of(expression)));
    for (read, field) in search.found {
        diagnostics
            .add(Code::UnguardedField, read.site.clone(), format!("`{field}` is often absent, and reading it is then an error"))
            .help("test it with `has(…)`, give it a fallback with `.?field.orValue(…)`, or use `self.label(…)` for a label");
    }
}

/// The names that the rule tests for anywhere. Going by name alone misses some mistakes, but never nags.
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
            Node::Has { field, .. } => drop(names.insert(field)),
            Node::Call { function: Function::In, arguments, .. } => names.extend(arguments[0].as_text()),
            _ => {}
        });
    }
    names
}

struct Search<'s> {
    subject: &'s Subject<'s>,
    rule: &'s Rule,
    schemas: Vec<&'s Schema>,
    guarded: HashSet<&'s str>,
    locals: Vec<Option<Path>>,
    found: Vec<(&'s Expr, Path)>,
}

impl<'s> Search<'s> {
    /// The path in the object that `expression` is. Reports the first risky step of each chain.
    fn path_of(&mut self, expression: &'s Expr) -> Option<Path> {
        match &expression.node {
            Node::Root(Root::This | Root::Old) => return Some(Path::default()),
            Node::Local(index, _) => return self.locals.get(*index).cloned().flatten(),
            Node::Select { operand, optional: false, .. } | Node::Index { operand, optional: false, .. } => {
                let path = self.path_of(operand)?.child(expression.as_field_access()?.1);
                if !self.is_risky(&path) {
                    return Some(path);
                }
                self.found.push((expression, path));
            }
            Node::Loop(each) => {
                let (item, outer) =
                    (self.path_of(&each.range).map(|range| range.join(&[Segment::Each])), self.locals.len());
                self.locals.resize(outer + each.variables.len() - 1, None);
                self.locals.push(item);
                each.filter.iter().chain([&each.body]).for_each(|part| drop(self.path_of(part)));
                self.locals.truncate(outer);
            }
            _ => expression.children().into_iter().for_each(|child| drop(self.path_of(child))),
        }
        None
    }

    fn is_risky(&self, path: &Path) -> bool {
        let Some((Segment::Field(name), above)) = path.0.split_last() else { return false };
        let defaults = self
            .rule
            .selection
            .kinds
            .iter()
            .flat_map(|kind| self.subject.rules.facts_touching(kind))
            .flat_map(|facts| &facts.defaults);
        if self.guarded.contains(name.as_str())
            || defaults.into_iter().any(|default| default.field == *name && default.holder.0 == above)
        {
            return false;
        }
        let is_metadata = above.last().and_then(Segment::as_field) == Some("metadata");
        if is_metadata || above.is_empty() {
            return ["labels", "annotations", "finalizers", "ownerReferences", "deletionTimestamp", "status"]
                .contains(&name.as_str());
        }
        // Optional strings and numbers, such as an image, are nearly always there. Many CRDs declare nothing required.
        !self.schemas.is_empty()
            && self.schemas.iter().all(|schema| {
                schema.shape().at(above).is_some_and(|holder| {
                    let is_optional = !holder.required.contains(name) && !holder.defaults.contains_key(name);
                    let is_usual = ["spec", "template", "selector", "ports"].contains(&name.as_str());
                    let is_often_absent = holder.ty == Type::Map
                        || matches!(holder.field_or_any(name).ty, Type::Struct | Type::Map | Type::List | Type::Bool);
                    !schema.custom && is_optional && is_often_absent && !is_usual
                })
            })
    }
}
