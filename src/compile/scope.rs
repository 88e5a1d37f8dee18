//! What is known while one item is lowered. The files beside this one add the methods that do the lowering.

use std::sync::Arc;

use super::context::Context;
use super::load::{File, Library};
use super::types::Ty;
use crate::diagnostic::{Code, Diagnostic};
use crate::ir::{Expr, KindPattern, Let};
use crate::object::{Path, Text};
use crate::schema::Shape;
use crate::source::{Site, Source, Span};
use crate::syntax::tree::Function;

/// The kinds that paths and `self` refer to.
#[derive(Clone)]
pub struct Target<'c> {
    pub kinds: Vec<KindPattern>,
    /// Those of all the item's kinds, even where `kinds` are only those of one variant.
    pub shapes: Vec<Shape<'c>>,
    /// One of the kinds comes from a CRD.
    pub custom: bool,
}

impl Default for Target<'_> {
    fn default() -> Self {
        Target { kinds: Vec::new(), shapes: vec![Shape::any()], custom: false }
    }
}

/// What an expression that reads a `let` has to know of it.
pub struct LetType<'c> {
    pub ty: Ty<'c>,
    /// How deep its evaluation goes.
    pub depth: usize,
}

/// A loop variable.
pub struct Local<'c> {
    pub name: Text,
    pub ty: Ty<'c>,
}

/// A function or a param whose body is being lowered in place of its use.
pub struct Inlining<'c> {
    pub function: &'c Function,
    /// One for each parameter.
    pub arguments: Vec<(Expr, Ty<'c>)>,
    /// How many loop variables are around the use. The body sees none of those.
    pub outer_locals: usize,
    /// `Context::inlined_nodes` at the use.
    pub nodes_before: usize,
}

pub struct Scope<'s, 'c> {
    pub context: &'s mut Context<'c>,
    pub source: Arc<Source>,
    pub library: Library,
    /// Whether kinds, paths and types are checked.
    pub checked: bool,
    pub target: Target<'c>,
    /// The type of `it`, where that name is known.
    pub it: Option<Ty<'c>>,
    pub lets: Vec<Let>,
    /// One for each of `lets`.
    pub let_types: Vec<LetType<'c>>,
    /// Every `let` of the rule, defined yet or not.
    pub let_names: Vec<Text>,
    /// The outermost first.
    pub locals: Vec<Local<'c>>,
    /// The outermost first.
    pub inlinings: Vec<Inlining<'c>>,
    /// The aliases that have been read of the target's kinds.
    pub aliases_used: Vec<Text>,
    /// The kinds that a value other than `self` may be an object of.
    pub other_kinds: Vec<KindPattern>,
    /// A statement did not parse, so an unknown name may be its fault.
    pub incomplete: bool,
}

impl<'s, 'c> Scope<'s, 'c> {
    /// The scope of an item of `file`. Standard files are not checked, which keeps start-up fast.
    pub fn of_file(context: &'s mut Context<'c>, file: &File) -> Scope<'s, 'c> {
        Scope { checked: !file.is_standard(), library: file.library, ..Scope::unchecked(context, &file.source) }
    }

    pub fn unchecked(context: &'s mut Context<'c>, source: &Arc<Source>) -> Scope<'s, 'c> {
        Scope {
            context,
            source: source.clone(),
            checked: false,
            target: Target::default(),
            it: None,
            lets: Vec::new(),
            let_types: Vec::new(),
            let_names: Vec::new(),
            locals: Vec::new(),
            library: Library::User,
            inlinings: Vec::new(),
            aliases_used: Vec::new(),
            other_kinds: Vec::new(),
            incomplete: false,
        }
    }

    /// Runs `lower` on something that is written in `file`.
    pub fn in_file<T>(&mut self, file: &File, lower: impl FnOnce(&mut Self) -> T) -> T {
        let source = std::mem::replace(&mut self.source, file.source.clone());
        let library = std::mem::replace(&mut self.library, file.library);
        let result = lower(self);
        self.source = source;
        self.library = library;
        result
    }

    pub fn site(&self, span: Span) -> Site {
        Site::new(&self.source, span)
    }

    pub fn report(&mut self, code: Code, span: Span, message: impl Into<String>) -> &mut Diagnostic {
        let site = self.site(span);
        self.context.diagnostics.add(code, site, message)
    }

    /// Whether some rule requires `path`, or something below it, of a custom kind of the target.
    pub fn is_required(&self, path: &Path) -> bool {
        let applies = |kind: &KindPattern| self.target.kinds.iter().any(|own| own.overlaps(kind));
        self.target.custom
            && !path.starts_at("metadata")
            && self.context.required.iter().any(|(kind, required)| applies(kind) && path.covers(required))
    }
}
