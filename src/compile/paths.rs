//! Paths against schemas.

use super::context::{Context, Scope};
use super::kinds;
use super::load::File;
use super::sets::Expanded;
use crate::diagnostic::{Code, Diagnostic};
use crate::ir::{Field, FieldType, KindPattern};
use crate::object::{Path, Segment};
use crate::schema::{Shape, Type};
use crate::source::{Site, Span};
use crate::syntax::tree::{Entry, Item, StatementKind, WrittenPath};
use crate::wording::{listed, nearest, with_article};

/// What every `require` names, by kind.
pub fn required_paths<'c>(context: &mut Context<'c>, files: &'c [File]) -> Vec<(KindPattern, Path)> {
    let mut required = Vec::new();
    for (file, item) in files.iter().flat_map(|file| file.items.iter().map(move |item| (file, item))) {
        let Item::Rule(rule) = item else { continue };
        for statement in &rule.body.statements {
            let StatementKind::Require(entries, _) = &statement.kind else { continue };
            for field in context.expand(file, entries).fields {
                let kinds = rule.selection.kinds.iter().filter_map(|word| kinds::parse(&word.text));
                required.extend(kinds.map(|kind| (kind, field.path.clone())));
            }
        }
    }
    required
}

/// The shapes at `path`, or else the position of the segment that none has, and the shapes before it.
fn resolve<'c>(roots: &[Shape<'c>], path: &Path) -> Result<Vec<Shape<'c>>, (usize, Vec<Shape<'c>>)> {
    path.0.iter().enumerate().try_fold(roots.to_vec(), |shapes, (position, segment)| {
        let children: Vec<Shape<'c>> = shapes.iter().filter_map(|shape| shape.child(segment)).collect();
        if children.is_empty() { Err((position, shapes)) } else { Ok(children) }
    })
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
    for _ in 0..5 {
        level = level
            .iter()
            .flat_map(|(path, shape)| shape.declared_fields().map(move |(field, child)| (path.child(field), child)))
            .collect();
        if let Some((path, _)) = level.iter().find(|(path, _)| path.0.last().and_then(Segment::as_field) == Some(name))
        {
            return Some(path.clone());
        }
        level.truncate(2000);
    }
    None
}

impl<'c> Scope<'_, 'c> {
    /// The checked paths of a statement that takes no bare `fields`.
    pub fn fields(
        &mut self,
        file: &'c File,
        entries: &'c [Entry],
        roots: &[Shape<'c>],
    ) -> Vec<(Expanded<'c>, Vec<Shape<'c>>)> {
        let expansion = self.context.expand(file, entries);
        if let Some(span) = expansion.fact_fields {
            self.report(Code::Misplaced, span, "a bare `fields` works only in a rule's `immutable`")
                .help("name a set, as in `replica fields`");
        }
        expansion
            .fields
            .into_iter()
            .map(|field| {
                let shapes = self.check_field(&field, roots);
                (field, shapes)
            })
            .collect()
    }

    pub fn paths(&mut self, file: &'c File, entries: &'c [Entry]) -> Vec<Path> {
        self.fields(file, entries, &self.target.shapes.clone()).into_iter().map(|(field, _)| field.path).collect()
    }

    pub fn check_field(&mut self, field: &Expanded<'c>, roots: &[Shape<'c>]) -> Vec<Shape<'c>> {
        self.check_path(&field.path, roots, field.written, field.through.map(|set| set.span))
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
        let (position, shapes) = match resolve(roots, path) {
            _ if !self.checked => return vec![Shape::any()],
            Ok(shapes) => return shapes,
            Err(failure) => failure,
        };
        let span = through.unwrap_or(written.spans[position.min(written.spans.len() - 1)]);
        let parent = Path(path.0[..position].to_vec());
        let holder = if position == 0 { "the object".into() } else { format!("`{parent}`") };
        let is_required = self.is_required(&Path(path.0[..=position].to_vec()));
        let code = if is_required { Code::UndeclaredField } else { Code::UnknownField };
        let ty = shapes.first().map_or(Type::Any, |shape| shape.ty);
        match (&path.0[position], ty) {
            (Segment::Field(name), Type::List) => {
                self.report(code, span, format!("{holder} is a list, so it has no field `{name}`"))
                    .help(format!("write `{parent}[*].{name}` for every item"));
            }
            (Segment::Field(name), Type::Struct) => {
                suggest_field(self.report(code, span, format!("{holder} has no field `{name}`")), name, &shapes)
            }
            (Segment::Field(name), _) => {
                self.report(
                    code,
                    span,
                    format!("{holder} is {}, so it has no field `{name}`", with_article(ty.name())),
                )
                .help("a key with dots goes in brackets, as in `metadata.labels[\"app.kubernetes.io/name\"]`");
            }
            (Segment::Index(_) | Segment::Each, _) => {
                self.report(code, span, format!("{holder} is not a list")).help("leave out the brackets");
            }
        }
        vec![Shape::any()]
    }

    pub fn required_fields(&mut self, file: &'c File, entries: &'c [Entry]) -> Vec<Field> {
        let fields = self.fields(file, entries, &self.target.shapes.clone());
        fields
            .into_iter()
            .map(|(field, shapes)| Field {
                ty: self.field_type(&field, &shapes),
                path: field.path,
                optional: field.optional,
            })
            .collect()
    }

    fn field_type(&mut self, field: &Expanded<'c>, shapes: &[Shape<'c>]) -> Option<FieldType> {
        let word = field.type_name?;
        let (site, names) = (Site::new(&field.file.source, word.span), FieldType::ALL.map(FieldType::name));
        let Some(ty) = FieldType::ALL.into_iter().find(|ty| ty.name() == word.text) else {
            let help = format!("the types are {}", listed(names, 9, "and"));
            self.context
                .diagnostics
                .add(Code::Type, site, format!("`{}` is not a type", word.text))
                .suggest(&word.text, names, help);
            return None;
        };
        let can_be = |shape: &Shape<'_>| {
            ty.is_declared_by(shape.ty) || matches!(shape.ty, Type::Any | Type::IntOrString | Type::Quantity)
        };
        if let Some(shape) = shapes.first().filter(|_| !self.target.custom && !shapes.iter().any(can_be)) {
            let message =
                format!("`{}` is {}, never {}", field.path, with_article(shape.ty.name()), with_article(ty.name()));
            self.report(Code::Type, field.through.map_or(word.span, |set| set.span), message)
                .help(format!("write `{}`", shape.ty.name()));
        }
        Some(ty)
    }
}
