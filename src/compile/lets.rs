//! `let NAME = EXPR` and `let NAME = all SELECTION`.

use super::expression::MAX_DEPTH_WITH_LETS;
use super::joins::best_join;
use super::load::File;
use super::scope::{LetType, Scope};
use super::types::Ty;
use crate::diagnostic::Code;
use crate::ir::{Binding, Let, Others, Root, Uses};
use crate::syntax::tree::{self, Statement, StatementKind, Word};

/// The right side of a `let`.
struct Definition<'c> {
    value: Binding,
    uses: Uses,
    ty: Ty<'c>,
    depth: usize,
}

/// The name that `statement` defines, if it is a `let`.
pub fn let_name(statement: &Statement) -> Option<&Word> {
    if let StatementKind::Let(name, _) | StatementKind::LetAll(name, _) = &statement.kind { Some(name) } else { None }
}

impl<'c> Scope<'_, 'c> {
    /// Adds `statement` to the scope, if it is a `let`.
    pub fn define(&mut self, file: &'c File, statement: &'c Statement) {
        let (name, definition) = match &statement.kind {
            StatementKind::Let(name, written) => (name, self.value_definition(written)),
            StatementKind::LetAll(name, written) => (name, self.all_definition(file, written)),
            _ => return,
        };
        if self.is_taken(&name.text) {
            self.report(Code::Name, name.span, format!("the name `{}` is taken", name.text))
                .help("choose another: a value never changes");
            return;
        }
        let Definition { value, uses, ty, depth } = definition;
        let is_in_map_order = matches!(&value, Binding::Value(value) if value.is_in_map_order(&self.lets));
        let may_hold_version = matches!(&value, Binding::Value(value) if value.may_hold_version(&self.lets));
        self.lets.push(Let {
            name: name.text.clone(),
            value,
            uses,
            is_in_map_order,
            may_hold_version,
            site: self.site(statement.span),
        });
        // Past the limit an error has been reported; forgetting the type keeps types shallow too.
        let ty = if depth > MAX_DEPTH_WITH_LETS { Ty::Dyn } else { ty };
        self.let_types.push(LetType { ty, depth });
    }

    fn is_taken(&self, name: &str) -> bool {
        Root::ALL.iter().any(|root| root.name() == name)
            || ["true", "false", "null"].contains(&name)
            || self.lets.iter().any(|binding| binding.name == name)
    }

    fn value_definition(&mut self, written: &tree::Expr) -> Definition<'c> {
        let (value, ty) = self.about_change(written);
        let depth = self.depth_of(written.depth, &value);
        let uses = value.uses(&self.lets);
        Definition { value: Binding::Value(value), uses, ty, depth }
    }

    fn all_definition(&mut self, file: &'c File, written: &'c tree::Selection) -> Definition<'c> {
        let target = self.target_of(file, &written.kinds);
        self.other_kinds.extend_from_slice(&target.kinds);
        let item = Ty::of_shapes(&target.shapes);
        let mut selection = self.selection(written, target.kinds);
        let mut uses = Uses::default();
        let mut depth = 1;
        let mut join = None;
        if let Some(written_filter) = &written.filter {
            self.it = Some(item.clone());
            let filter = self.condition(written_filter);
            self.it = None;
            uses = filter.uses(&self.lets);
            depth = self.depth_of(written_filter.depth, &filter);
            join = best_join(&filter, &self.lets);
            selection.filter = Some(filter);
        }
        self.context.others_count += 1;
        Definition {
            value: Binding::All(Box::new(Others { id: self.context.others_count, selection, join })),
            // `it` means nothing outside the `where`.
            uses: Uses { others: true, it: false, ..uses },
            ty: Ty::list(item),
            depth,
        }
    }
}
