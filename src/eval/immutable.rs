//! The changes that an `immutable` statement is about.

use super::{Fault, Inputs, Scope};
use crate::ir::{Immutable, RuleSet};
use crate::object::diff::{Additions, Change, diff_under};
use crate::object::{Object, Path, Segment, Value, marks};
use crate::schema::Catalog;
use crate::schema::transitions::frozen_changes;

/// What `immutable` compares. Status counts only where a path names it.
fn compared(object: &Object) -> Value {
    let mut value = marks::content(object.value());
    value.remove_at(&["metadata", "finalizers"]);
    value.remove_at(&["metadata", "ownerReferences"]);
    if let Some(status) = object.value().get("status") {
        value.set_at(&["status"], status.clone());
    }
    value
}

/// The changes that `statement` forbids. `refused` gives those that a bare `fields` stands for.
pub fn restricted_changes(
    statement: &Immutable,
    (old, new): (&Object, &Object),
    scope: &Scope<'_>,
    refused: impl FnOnce() -> Result<Vec<Change>, Fault>,
) -> Result<Vec<Change>, Fault> {
    let changes = unguarded_changes(statement, (old, new), refused)?;
    if !changes.is_empty()
        && let Some(guard) = &statement.guard
        && !scope.test(guard)?
    {
        return Ok(Vec::new());
    }
    Ok(changes)
}

/// The same, whatever its `if` says.
fn unguarded_changes(
    statement: &Immutable,
    (old, new): (&Object, &Object),
    refused: impl FnOnce() -> Result<Vec<Change>, Fault>,
) -> Result<Vec<Change>, Fault> {
    let names_metadata = statement.paths.iter().any(|path| path.starts_at("metadata"));
    let value_of = |object: &Object| if names_metadata { compared(object) } else { object.value().clone() };
    let before = value_of(old);
    let after = value_of(new);
    let additions = if statement.once_set { Additions::Ignored } else { Additions::Reported };
    let mut changes: Vec<Change> =
        statement.paths.iter().flat_map(|path| diff_under(&before, &after, path, additions)).collect();
    if statement.fact_fields {
        changes.extend(refused()?.into_iter().filter(|change| !statement.once_set || change.old.is_some()));
    }
    changes.retain(|change| {
        !statement
            .except
            .iter()
            .any(|except| is_excepted(except, &change.path, &before, &after) || is_emptied(change, except))
    });
    Ok(distinct(changes))
}

/// Whether `place` is at or below `except`. An item with a key is excepted only if neither side has another there.
fn is_excepted(except: &Path, place: &Path, old: &Value, new: &Value) -> bool {
    let mut sides = vec![old, new];
    for (pattern, segment) in except.0.iter().zip(&place.0) {
        sides = sides.into_iter().filter_map(|holder| segment.child_of(holder)).collect();
        if !pattern.admits(segment) && (sides.is_empty() || !sides.iter().all(|child| pattern.selects(segment, child)))
        {
            return false;
        }
    }
    except.0.len() <= place.0.len()
}

/// An empty map or list that comes or goes on the way to an exception is part of that exception.
fn is_emptied(change: &Change, except: &Path) -> bool {
    let is_nothing = |side: &Option<Value>| side.as_ref().is_none_or(Value::is_empty_collection);
    let is_item = change.path.0.last().is_some_and(Segment::is_list_item);
    !is_item && is_nothing(&change.old) && is_nothing(&change.new) && change.path.overlaps(except)
}

/// The changes that the API server refuses, by the kind's facts and its CRD.
pub fn refused_changes(rules: &RuleSet, catalog: &Catalog, old: &Object, new: &Object) -> Result<Vec<Change>, Fault> {
    let scope = Scope::new(&[], Inputs { old: Some(old.value()), ..Inputs::of(new.value()) });
    let mut changes = frozen_changes(old.value(), new.value(), catalog.shape_of(new));
    for facts in rules.facts_of(new) {
        for fact in &facts.immutables {
            let restricted = unguarded_changes(fact, (old, new), || Ok(Vec::new()))?;
            let applies = match &fact.guard {
                Some(guard) if !restricted.is_empty() => scope.test(guard),
                _ => Ok(true),
            };
            match applies {
                Ok(false) => {}
                Ok(true) => changes.extend(restricted),
                // The caller knows whether anything will fill those in.
                Err(_) if restricted.iter().all(has_placeholder) => changes.extend(restricted),
                // A project's fact that does not fit the object is no reason to refuse it.
                Err(_) if facts.project.is_some() => {}
                Err(fault) => return Err(fault),
            }
        }
    }
    Ok(distinct(changes))
}

fn has_placeholder(change: &Change) -> bool {
    change.old.iter().chain(&change.new).any(Value::is_placeholder)
}

fn distinct(mut changes: Vec<Change>) -> Vec<Change> {
    changes.sort_by(|a, b| a.path.cmp(&b.path));
    changes.dedup_by(|a, b| a.path == b.path);
    changes
}
