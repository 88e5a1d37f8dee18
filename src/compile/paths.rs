//! Paths against schemas.

use std::collections::BTreeSet;

use super::load::File;
use super::scope::Scope;
use super::sets::{Expanded, Expansion};
use crate::diagnostic::{Code, Diagnostic};
use crate::object::{Path, Segment};
use crate::schema::{Shape, Type};
use crate::source::Span;
use crate::syntax::tree::{Entry, WrittenPath};
use crate::wording::{listed, nearest, with_article};

/// Bounds on the search for a misplaced field, since schemas can be recursive.
const SEARCH_DEPTH: usize = 5;
const SEARCH_WIDTH: usize = 2000;

/// A path of a list that has been checked against the schemas.
pub struct CheckedField<'c> {
    pub field: Expanded<'c>,
    /// The shapes at the path.
    pub shapes: Vec<Shape<'c>>,
}

/// The first segment of a path that no schema has.
struct UnknownSegment<'c> {
    position: usize,
    /// The shapes that it was looked for in.
    holders: Vec<Shape<'c>>,
}

/// The shapes at `path`.
fn resolve<'c>(roots: &[Shape<'c>], path: &Path) -> Result<Vec<Shape<'c>>, UnknownSegment<'c>> {
    let mut shapes = roots.to_vec();
    for (position, segment) in path.0.iter().enumerate() {
        let children: Vec<Shape<'c>> = shapes.iter().filter_map(|shape| shape.child(segment)).collect();
        if children.is_empty() {
            return Err(UnknownSegment { position, holders: shapes });
        }
        shapes = children;
    }
    Ok(shapes)
}

/// Adds the help for a field that none of `shapes` has.
pub fn suggest_field(diagnostic: &mut Diagnostic, name: &str, shapes: &[Shape<'_>]) {
    let mut known: Vec<&str> =
        shapes.iter().flat_map(|shape| shape.declared_fields()).map(|(name, _)| name.as_str()).collect();
    known.sort_unstable();
    known.dedup();
    let help = match (nearest(name, known.iter().copied()), find_below(name, shapes)) {
        (Some(near), _) => format!("did you mean `{near}`?"),
        (None, Some(below)) => format!("did you mean `{below}`?"),
        (None, None) => format!("the fields here are {}", listed(known, 8, "and")),
    };
    diagnostic.help(help);
}

/// The shortest way down to a field of this name, for those who skip `template.spec`.
fn find_below(name: &str, shapes: &[Shape<'_>]) -> Option<Path> {
    let mut level: Vec<(Path, Shape<'_>)> = shapes.iter().map(|shape| (Path::default(), *shape)).collect();
    for _ in 0..SEARCH_DEPTH {
        level = level
            .iter()
            .flat_map(|(path, shape)| shape.declared_fields().map(move |(field, child)| (path.child(field), child)))
            .collect();
        if let Some((path, _)) = level.iter().find(|(path, _)| path.0.last().and_then(Segment::as_field) == Some(name))
        {
            return Some(path.clone());
        }
        level.truncate(SEARCH_WIDTH);
    }
    None
}

impl<'c> Scope<'_, 'c> {
    /// The paths of a list, with sets written out and aliases replaced.
    pub fn expand(&mut self, file: &'c File, entries: &'c [Entry]) -> Expansion<'c> {
        let mut expansion = self.context.expand(file, entries);
        for mut field in std::mem::take(&mut expansion.fields) {
            if let Some(alias) = field.alias {
                let Some(start) = self.alias_of_target(&alias.text, field.through.unwrap_or(alias)) else { continue };
                field.path = start.join(&field.path.0);
            }
            if field.path.0.is_empty() {
                // `@pod` alone, in a Pod, is what a template would hold.
                for content in self.content_fields() {
                    expansion.fields.push(Expanded { path: content, ..field });
                }
            } else {
                expansion.fields.push(field);
            }
        }
        expansion
    }

    fn content_fields(&self) -> Vec<Path> {
        let roots = self.roots_of(&self.target.kinds);
        let names: BTreeSet<&str> =
            roots.iter().flat_map(|root| root.declared_fields()).map(|(name, _)| name.as_str()).collect();
        names
            .into_iter()
            .filter(|name| !["apiVersion", "kind", "status"].contains(name))
            .map(|name| Path::of(&[name]))
            .collect()
    }

    /// The one path of a statement, with its alias replaced, and the shapes there.
    pub fn single_path(&mut self, written: &WrittenPath) -> Option<(Path, Vec<Shape<'c>>)> {
        let (path, roots) = match &written.alias {
            Some(alias) => {
                (self.alias_of_target(&alias.text, alias)?.join(&written.path.0), self.roots_of(&self.target.kinds))
            }
            None => (written.path.clone(), self.target.shapes.clone()),
        };
        let shapes = self.check_path(&path, &roots, written, None);
        Some((path, shapes))
    }

    /// The checked paths of a statement that takes no bare `fields`.
    pub fn fields(&mut self, file: &'c File, entries: &'c [Entry]) -> Vec<CheckedField<'c>> {
        let expansion = self.expand(file, entries);
        if let Some(span) = expansion.fact_fields {
            self.report(Code::Misplaced, span, "a bare `fields` works only in a rule's `immutable`")
                .help("name a set, as in `replica fields`");
        }
        let mut checked = Vec::with_capacity(expansion.fields.len());
        for field in expansion.fields {
            let shapes = self.check_field(&field);
            checked.push(CheckedField { field, shapes });
        }
        checked
    }

    pub fn paths(&mut self, file: &'c File, entries: &'c [Entry]) -> Vec<Path> {
        self.fields(file, entries).into_iter().map(|checked| checked.field.path).collect()
    }

    pub fn check_field(&mut self, field: &Expanded<'c>) -> Vec<Shape<'c>> {
        let roots = if field.alias.is_some() { self.roots_of(&self.target.kinds) } else { self.target.shapes.clone() };
        self.check_path(&field.path, &roots, field.written, field.through.map(|set| set.span))
    }

    /// The shapes at `path`; anything, if there are none. A path from a set is blamed on the set's name, at `through`.
    pub fn check_path(
        &mut self,
        path: &Path,
        roots: &[Shape<'c>],
        written: &WrittenPath,
        through: Option<Span>,
    ) -> Vec<Shape<'c>> {
        if through.is_none() && ["self", "oldSelf"].iter().any(|root| path.starts_at(root)) && path.0.len() > 1 {
            let bare = Path(path.0[1..].to_vec()).to_string();
            self.report(Code::UnknownField, written.span, "a path starts at the object, without `self`")
                .help(format!("write `{bare}`"))
                .fix(written.span, bare);
            return vec![Shape::any()];
        }
        if !self.checked {
            return vec![Shape::any()];
        }
        // An alias has put segments in front of those that were written.
        let from_alias = path.0.len().saturating_sub(written.spans.len());
        let span_of = |position: usize| {
            let own = position.checked_sub(from_alias).and_then(|position| written.spans.get(position));
            through.or(own.copied()).unwrap_or(written.span)
        };
        match resolve(roots, path) {
            Ok(shapes) => {
                for position in 0..path.0.len() {
                    self.check_key(path, position, roots, span_of(position));
                }
                shapes
            }
            Err(unknown) => {
                self.report_unknown_segment(path, &unknown, span_of(unknown.position));
                vec![Shape::any()]
            }
        }
    }

    /// Reports a key at `position` that no item can have.
    fn check_key(&mut self, path: &Path, position: usize, roots: &[Shape<'c>], span: Span) {
        let segment = &path.0[position];
        let Some(field) = segment.key_field() else { return };
        let list = Path(path.0[..position].to_vec());
        let items: Vec<Shape<'c>> = roots.iter().filter_map(|root| root.at(&path.0[..=position])).collect();
        let keys: Vec<Shape<'c>> = items.iter().filter_map(|item| item.field(field)).collect();
        let Some(first) = keys.first() else {
            let diagnostic =
                self.report(Code::UnknownField, span, format!("the items of `{list}` have no field `{field}`"));
            match find_below(field, &items) {
                Some(below) if below.starts_at("metadata") => {
                    diagnostic.help(format!(
                        "a key is a field of the item itself; to pair by `{below}`, write an `assert` with `all`"
                    ));
                }
                _ => suggest_field(diagnostic, field, &items),
            }
            return;
        };
        let can_be_key = |key: &Shape<'_>| match segment {
            Segment::Item(wanted) => key.ty.accepts(&wanted.value.to_value()),
            _ => !matches!(key.ty, Type::List | Type::Map | Type::Struct),
        };
        if !keys.iter().any(can_be_key) {
            self.report(
                Code::Type,
                span,
                format!("`{field}` is {} in `{list}`, so it cannot be this key", with_article(first.ty.name())),
            )
            .help("a key is a string in quotes, or an integer without them");
        }
    }

    fn report_unknown_segment(&mut self, path: &Path, unknown: &UnknownSegment<'c>, span: Span) {
        let position = unknown.position;
        let parent = Path(path.0[..position].to_vec());
        let holder = if position == 0 { "the object".into() } else { format!("`{parent}`") };
        let is_required = self.is_required(&Path(path.0[..=position].to_vec()));
        let code = if is_required { Code::UndeclaredField } else { Code::UnknownField };
        let ty = unknown.holders.first().map_or(Type::Any, |shape| shape.ty);
        match (&path.0[position], ty) {
            (Segment::Field(name), Type::List) => {
                self.report(code, span, format!("{holder} is a list, so it has no field `{name}`"))
                    .help(format!("write `{parent}[*].{name}` for every item"));
            }
            (Segment::Field(name), Type::Struct) => {
                let diagnostic = self.report(code, span, format!("{holder} has no field `{name}`"));
                suggest_field(diagnostic, name, &unknown.holders);
            }
            (Segment::Field(name), _) => {
                let message = format!("{holder} is {}, so it has no field `{name}`", with_article(ty.name()));
                self.report(code, span, message)
                    .help("a key with dots goes in brackets, as in `metadata.labels[\"app.kubernetes.io/name\"]`");
            }
            (Segment::Index(_) | Segment::Each | Segment::Item(_) | Segment::ByKey(_), _) => {
                self.report(code, span, format!("{holder} is not a list")).help("leave out the brackets");
            }
        }
    }
}
