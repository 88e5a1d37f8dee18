//! `immutable`, `require`, `assert` and `undeletable`, with their outcomes.

use super::kinds::schemas_of;
use super::load::File;
use super::paths::CheckedField;
use super::scope::Scope;
use super::sets::Expanded;
use crate::diagnostic::{Code, Severity};
use crate::ir::{Check, Field, FieldType, Immutable, Message, Subresource, Test, Undeletable, Uses};
use crate::object::{Path, secret};
use crate::schema::{Schema, Shape, Type};
use crate::source::{Site, Span};
use crate::syntax::tree::{self, Entry, Outcome, OutcomeKind, Word};
use crate::wording::{listed, with_article};

impl<'c> Scope<'_, 'c> {
    pub fn check(&mut self, test: Test, outcome: Option<&Outcome>, span: Span) -> Check {
        let severity = self.severity(outcome);
        let uses = self.uses_of(&test);
        let message = outcome.and_then(|outcome| outcome.message.as_ref());
        let message = message.map(|message| self.message(message, Scope::about_change));
        Check { test, severity, message, uses, site: self.site(span) }
    }

    fn severity(&mut self, outcome: Option<&Outcome>) -> Severity {
        let Some(outcome) = outcome else { return Severity::Deny };
        match outcome.kind {
            OutcomeKind::Deny => Severity::Deny,
            OutcomeKind::Warn => Severity::Warn,
            OutcomeKind::Recreate { .. } => {
                self.report(Code::Misplaced, outcome.span, "only `immutable` can recreate")
                    .help("write `else deny` or `else warn`");
                Severity::Deny
            }
        }
    }

    /// What `test` reads, through its paths and through its expression.
    fn uses_of(&self, test: &Test) -> Uses {
        let paths = test.paths();
        let is_about_change = matches!(test, Test::Immutable(_) | Test::Kept(_));
        let uses = Uses {
            this: is_about_change || !paths.is_empty(),
            old: is_about_change,
            status: paths.iter().any(|path| path.starts_at("status")),
            ..Uses::default()
        };
        match test.expression() {
            Some(expression) => uses.and(expression.uses(&self.lets)),
            None => uses,
        }
    }

    pub fn immutable(&mut self, file: &'c File, written: &'c tree::Immutable) -> Immutable {
        let expansion = self.expand(file, &written.paths);
        for field in &expansion.fields {
            self.check_field(field);
        }
        Immutable {
            paths: expansion.fields.into_iter().map(|field| self.stored_path(field.path)).collect(),
            fact_fields: expansion.fact_fields.is_some(),
            except: self.paths(file, &written.except).into_iter().map(|path| self.stored_path(path)).collect(),
            once_set: written.once_set,
            guard: written.guard.as_ref().map(|guard| self.assertion(guard)),
        }
    }

    /// Rules see a Secret's `stringData` folded into `data`.
    pub fn stored_path(&self, path: Path) -> Path {
        let is_secret = self.target.kinds.iter().all(|kind| kind.literal().is_some_and(|kind| kind.is("", "Secret")));
        if is_secret { secret::stored_path(&path) } else { path }
    }

    pub fn undeletable(&mut self, guard: Option<&tree::Expr>, outcome: Option<&Outcome>, span: Span) -> Undeletable {
        let guard = guard.map(|guard| self.assertion(guard));
        let message = outcome
            .and_then(|outcome| outcome.message.as_ref())
            .map(|message| self.message(message, Scope::about_change));
        for expression in guard.iter().chain(message.iter().flat_map(Message::expressions)) {
            let uses = expression.uses(&self.lets);
            if uses.old {
                self.report(Code::Misplaced, expression.site.span, "a deletion has no `oldSelf`")
                    .help("`self` is the object as it is stored");
            }
            if uses.others {
                self.report(
                    Code::Misplaced,
                    expression.site.span,
                    "`undeletable` cannot read other objects, since admission sees none",
                )
                .help("a `used by` fact keeps kmolt from deleting what another object names");
            }
        }
        let uses = guard.as_ref().map(|guard| guard.uses(&self.lets)).unwrap_or_default();
        // The stored status is no controller's report that could be refused.
        let uses = Uses { status: false, ..uses };
        Undeletable { guard, severity: self.severity(outcome), message, uses, site: self.site(span) }
    }

    pub fn required_fields(&mut self, file: &'c File, entries: &'c [Entry]) -> Vec<Field> {
        let mut fields = Vec::new();
        for CheckedField { field, shapes } in self.fields(file, entries) {
            let ty = self.field_type(&field, &shapes);
            fields.push(Field { path: field.path, optional: field.optional, ty });
        }
        fields
    }

    /// The type that a field set gives `field`, if it gives one.
    fn field_type(&mut self, field: &Expanded<'c>, shapes: &[Shape<'c>]) -> Option<FieldType> {
        let word = field.type_name?;
        let Some(ty) = FieldType::ALL.into_iter().find(|ty| ty.name() == word.text) else {
            let names = FieldType::ALL.map(FieldType::name);
            let help = format!("the types are {}", listed(names, 9, "and"));
            self.context
                .diagnostics
                .add(Code::Type, Site::new(&field.file.source, word.span), format!("`{}` is not a type", word.text))
                .suggest(&word.text, names, help);
            return None;
        };
        let can_be = |shape: &Shape<'_>| {
            ty.is_declared_by(shape.ty) || matches!(shape.ty, Type::Any | Type::IntOrString | Type::Quantity)
        };
        if !self.target.custom
            && !shapes.iter().any(can_be)
            && let Some(shape) = shapes.first()
        {
            let message =
                format!("`{}` is {}, never {}", field.path, with_article(shape.ty.name()), with_article(ty.name()));
            self.report(Code::Type, field.through.map_or(word.span, |set| set.span), message)
                .help(format!("write `{}`", shape.ty.name()));
        }
        Some(ty)
    }

    pub fn subresource(&mut self, name: &Word) -> Subresource {
        let subresource = match name.text.as_str() {
            "status" => Subresource::Status,
            "scale" => Subresource::Scale,
            unknown => {
                self.report(Code::Name, name.span, format!("there is no `{unknown}` subresource"))
                    .help("write `status` or `scale`");
                return Subresource::Status;
            }
        };
        let catalog = self.context.catalog;
        let mut schemas = self.target.kinds.iter().flat_map(|kind| schemas_of(kind, catalog));
        if let Some(schema) = schemas.find(|schema| !schema.custom && !has_subresource(schema, subresource)) {
            self.report(Code::UnknownField, name.span, format!("`{}` has no `{}` subresource", schema.kind, name.text))
                .help("a built-in kind cannot gain one; remove the statement");
        }
        subresource
    }
}

fn has_subresource(schema: &Schema, subresource: Subresource) -> bool {
    match subresource {
        Subresource::Status => schema.status,
        Subresource::Scale => schema.scale,
    }
}
