//! `grow only` and `require … once set`.

use super::load::File;
use super::paths::CheckedField;
use super::scope::Scope;
use crate::diagnostic::Code;
use crate::ir::{Kept, KeptField, Measure};
use crate::object::{Path, Segment};
use crate::schema::{Shape, Type};
use crate::syntax::tree::{self, Entry};
use crate::wording::with_article;

/// How many paths one that ends at a map may stand for.
const MAX_PATHS_BELOW: usize = 100;

impl<'c> Scope<'_, 'c> {
    pub fn once_set(&mut self, file: &'c File, entries: &'c [Entry]) -> Kept {
        let paths = self.paths(file, entries).into_iter();
        Kept {
            fields: paths.map(|path| KeptField { path: self.stored_path(path), measure: Measure::Presence }).collect(),
            guard: None,
        }
    }

    pub fn grow_only(&mut self, file: &'c File, written: &'c tree::Grow) -> Kept {
        let mut fields = Vec::new();
        for checked in self.fields(file, &written.paths) {
            fields.extend(self.growing_fields(checked, written.measure));
        }
        Kept { fields, guard: written.guard.as_ref().map(|guard| self.assertion(guard)) }
    }

    fn growing_fields(
        &mut self,
        CheckedField { field, shapes }: CheckedField<'c>,
        measure: Option<tree::Measure>,
    ) -> Vec<KeptField> {
        let span = field.through.map_or(field.written.span, |set| set.span);
        let path = self.stored_path(field.path);
        if let Some((ty, help)) = unfit_type(&shapes, measure) {
            self.report(
                Code::Type,
                span,
                format!("`{path}` is {}, so it cannot be compared like this", with_article(ty.name())),
            )
            .help(help);
        }
        let mut fields = Vec::new();
        match measure {
            Some(tree::Measure::Quantity) => fields.push(KeptField { path, measure: Measure::Quantity }),
            Some(tree::Measure::Version) => fields.push(KeptField { path, measure: Measure::Version }),
            None => {
                for shape in shapes {
                    add_by_schema(&path, shape, &mut fields);
                }
            }
        }
        if fields.len() > MAX_PATHS_BELOW {
            self.report(
                Code::Limit,
                span,
                format!("this holds more than the limit of {MAX_PATHS_BELOW} maps, lists and quantities"),
            )
            .help("name the fields that may only grow");
        }
        fields
    }
}

/// The type of the field and what to write instead, if none of `shapes` has an order under `measure`.
fn unfit_type(shapes: &[Shape<'_>], measure: Option<tree::Measure>) -> Option<(Type, &'static str)> {
    let advice = |shape: &Shape<'_>| match (shape.ty, measure) {
        (Type::String, None) => {
            Some("add `as quantity` or `as version`; for a value that may not go, write `require PATH once set`")
        }
        (Type::Bool, _) => Some("write `immutable PATH if EXPR`"),
        (Type::List, Some(_)) => {
            Some("leave out the `as` to keep its items, or go on to a field of each with `[by KEY]`")
        }
        (Type::Int | Type::Number | Type::Quantity, Some(tree::Measure::Version)) => Some("leave out the `as`"),
        _ => None,
    };
    let first = shapes.first()?;
    if shapes.iter().all(|shape| advice(shape).is_some()) { Some((first.ty, advice(first)?)) } else { None }
}

/// Adds `path`, and the paths below it that the comparison of a map's own values would not cover.
fn add_by_schema(path: &Path, shape: Shape<'_>, fields: &mut Vec<KeptField>) {
    if fields.len() > MAX_PATHS_BELOW {
        return;
    }
    let holds_quantities = shape.ty == Type::Quantity || (shape.ty == Type::Map && shape.item().ty == Type::Quantity);
    let measure = if holds_quantities { Measure::Quantity } else { Measure::Number };
    match fields.iter_mut().find(|known| known.path == *path) {
        Some(known) if holds_quantities => known.measure = measure,
        Some(_) => {}
        None => fields.push(KeptField { path: path.clone(), measure }),
    }
    let is_collection = |child: Shape<'_>| matches!(child.ty, Type::Struct | Type::Map | Type::List);
    if shape.ty == Type::Map && is_collection(shape.item()) {
        add_by_schema(&path.join(&[Segment::Each]), shape.item(), fields);
    }
    for (name, child) in shape.declared_fields() {
        if is_collection(child) || child.ty == Type::Quantity {
            add_by_schema(&path.child(name), child, fields);
        }
    }
}
