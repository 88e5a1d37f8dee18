//! The fields that a `require` finds missing or of the wrong type.

use crate::ir::Field;
use crate::object::{Object, Path, Segment, Value};
use crate::wording::{listed, with_article};

pub enum Unmet {
    Missing(Path),
    WrongType { path: Path, expected: &'static str, found: &'static str },
}

impl Unmet {
    pub fn into_path(self) -> Path {
        match self {
            Unmet::Missing(path) | Unmet::WrongType { path, .. } => path,
        }
    }
}

pub fn unmet_fields(fields: &[Field], object: &Object) -> Vec<Unmet> {
    let mut unmet = Vec::new();
    // Only an object from a server can have a status.
    for field in fields.iter().filter(|field| object.uid().is_some() || !field.path.starts_at("status")) {
        find_unmet(field, Some(object.value()), &mut Path::default(), &mut unmet);
    }
    unmet
}

/// Follows the path of `field` on from `at`, where the object has `value`.
fn find_unmet(field: &Field, value: Option<&Value>, at: &mut Path, unmet: &mut Vec<Unmet>) {
    let rest = &field.path.0[at.0.len()..];
    let Some(value) = value.filter(|value| !value.is_null()) else {
        // What is required of every item holds where there are none.
        if !field.optional && !rest.iter().any(Segment::is_wildcard) {
            unmet.push(Unmet::Missing(at.join(rest)));
        }
        return;
    };
    let mut descend = |segment, child| {
        at.0.push(segment);
        find_unmet(field, child, at, unmet);
        at.0.pop();
    };
    match rest.first() {
        Some(segment) if segment.is_wildcard() || (segment.is_pattern() && segment.child_of(value).is_some()) => {
            for (place, child) in segment.places_in(value) {
                descend(place, Some(child));
            }
        }
        Some(segment) => descend(segment.clone(), segment.child_of(value)),
        None => {
            if let Some(ty) = field.ty
                && !ty.accepts(value)
            {
                unmet.push(Unmet::WrongType { path: at.clone(), expected: ty.name(), found: value.type_name() });
            }
        }
    }
}

/// One clause for all that are missing, then one for each of the wrong type.
pub fn describe_unmet(unmet: &[Unmet]) -> String {
    let mut missing = Vec::new();
    let mut clauses = Vec::new();
    for field in unmet {
        match field {
            Unmet::Missing(path) => missing.push(path),
            Unmet::WrongType { path, expected, found } => {
                clauses.push(format!("`{path}` must be {}, not {}", with_article(expected), with_article(found)));
            }
        }
    }
    if !missing.is_empty() {
        let verb = if missing.len() == 1 { "is" } else { "are" };
        clauses.insert(0, format!("{} {verb} required", listed(&missing, 5, "and")));
    }
    clauses.join("; ")
}
