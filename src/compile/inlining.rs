//! `fn` and `param`: each use is replaced by the body, so that nothing after the compiler knows of them.

use super::context::Context;
use super::definitions::Defined;
use super::expression::{Typed, invalid};
use super::load::{File, Library};
use super::scope::{Inlining, Scope};
use super::types::Ty;
use crate::diagnostic::Code;
use crate::ir::{Expr, Node};
use crate::object::Value;
use crate::source::{Site, Span};
use crate::syntax::MAX_DEPTH;
use crate::syntax::tree::{self, Function, Item};
use crate::wording::counted;

/// For one use, with all the uses inside it.
const MAX_NODES: usize = 10_000;
const MAX_NODES_IN_ALL: usize = 500_000;

/// Checks each of the user's functions and params by itself, so that its own mistakes are reported once, used or not.
pub fn check_definitions<'c>(context: &mut Context<'c>, files: &'c [File]) {
    for file in files.iter().filter(|file| !file.is_standard()) {
        for item in file.items.iter() {
            let (Item::Function(function) | Item::Param(function)) = item else { continue };
            let before = context.diagnostics.0.len();
            type_of(context, Defined { file, item: function });
            if context.diagnostics.0.len() > before {
                context.broken_functions.insert(Site::new(&file.source, function.name.span).id());
            }
        }
    }
}

/// The type of the body, for arguments of any type.
pub fn type_of<'c>(context: &mut Context<'c>, function: Defined<'c, Function>) -> Ty<'c> {
    let mut scope = Scope::of_file(context, function.file);
    scope.checked = true;
    let unknown = |name: &tree::Word| (Expr { node: Node::Literal(Value::Null), site: scope.site(name.span) }, Ty::Dyn);
    let arguments = function.item.parameters.iter().map(unknown).collect();
    scope.inline(function, arguments, function.item.name.span).1
}

impl<'c> Scope<'_, 'c> {
    pub(super) fn call_function(
        &mut self,
        function: Defined<'c, Function>,
        arguments: &[tree::Expr],
        span: Span,
    ) -> (Node, Ty<'c>) {
        let Function { name, parameters, .. } = function.item;
        let arguments: Vec<Typed<'c>> = arguments.iter().map(|argument| self.lower(argument)).collect();
        if arguments.len() != parameters.len() {
            let names: Vec<&str> = parameters.iter().map(|parameter| parameter.text.as_str()).collect();
            let message =
                format!("`{}` takes {}, not {}", name.text, counted(names.len(), "argument"), arguments.len());
            self.report(Code::Type, span, message).help(format!("write `{}({})`", name.text, names.join(", ")));
            return invalid();
        }
        self.inline_at(function, arguments, span)
    }

    /// `None` if there is no such param. A user's replaces a standard one everywhere.
    pub(super) fn param(&mut self, name: &str, span: Span) -> Option<(Node, Ty<'c>)> {
        let param = self.context.params.find(Library::User, name)?;
        self.context.param_uses.push(self.site(span));
        self.context.used_params.insert(name.into());
        match self.context.param_values.get(name) {
            Some((value, ty)) => Some((value.node.clone(), ty.clone())),
            None => Some(self.inline_at(param, Vec::new(), span)),
        }
    }

    /// `None` if the function that is being inlined has no such parameter.
    pub(super) fn argument(&mut self, name: &str) -> Option<(Node, Ty<'c>)> {
        let inlining = self.inlinings.last()?;
        let position = inlining.function.parameters.iter().position(|parameter| parameter.text == name)?;
        let (argument, ty) = &inlining.arguments[position];
        self.context.inlined_nodes += argument.size();
        if self.is_too_large() {
            return Some(invalid());
        }
        let mut argument = argument.clone();
        argument.shift_locals(inlining.outer_locals, self.locals.len() - inlining.outer_locals);
        Some((argument.node, ty.clone()))
    }

    /// Whether the outermost use has passed a limit, so that the rest of it is left out.
    fn is_too_large(&self) -> bool {
        let nodes = self.context.inlined_nodes;
        self.inlinings
            .first()
            .is_some_and(|outermost| nodes - outermost.nodes_before > MAX_NODES || nodes > MAX_NODES_IN_ALL)
    }

    /// What is wrong in the body only for these arguments is reported at `span`, where they are given.
    fn inline_at(&mut self, function: Defined<'c, Function>, arguments: Vec<Typed<'c>>, span: Span) -> (Node, Ty<'c>) {
        let name = &function.item.name;
        if self.context.broken_functions.contains(&Site::new(&function.file.source, name.span).id()) {
            return invalid();
        }
        let diagnostics_before = self.context.diagnostics.0.len();
        let params_before = self.context.param_uses.len();
        let inlined = self.inline(function, arguments, span);
        let site = self.site(span);
        if self.inlinings.is_empty() {
            for diagnostic in self.context.diagnostics.0[diagnostics_before..]
                .iter_mut()
                .filter(|diagnostic| diagnostic.site.id() != site.id())
            {
                diagnostic.message =
                    format!("in `{}`, at {}: {}", name.text, diagnostic.site.place(), diagnostic.message);
                diagnostic.site = site.clone();
                diagnostic.fix = None;
            }
        }
        if self.context.param_uses.len() > params_before {
            self.context.param_uses.truncate(params_before);
            self.context.param_uses.push(site);
        }
        inlined
    }

    fn inline(
        &mut self,
        Defined { file, item: function }: Defined<'c, Function>,
        arguments: Vec<Typed<'c>>,
        span: Span,
    ) -> (Node, Ty<'c>) {
        if let Some(start) = self.inlinings.iter().position(|outer| std::ptr::eq(outer.function, function)) {
            let names: Vec<&str> =
                self.inlinings[start..].iter().map(|outer| outer.function.name.text.as_str()).collect();
            let name = &function.name.text;
            self.report(Code::Name, span, format!("`{name}` is recursive: {} -> {name}", names.join(" -> ")))
                .help("it is inlined, so it cannot use itself; to go through a list, use `all`, `exists` or `map`");
            return invalid();
        }
        if self.is_too_large() {
            return invalid();
        }
        if self.inlinings.iter().map(|outer| outer.function.body.depth).sum::<usize>() > MAX_DEPTH {
            return self.report_too_deep(span);
        }

        let nodes_before = self.context.inlined_nodes;
        self.inlinings.push(Inlining { function, arguments, outer_locals: self.locals.len(), nodes_before });
        let (body, ty) = self.in_file(file, |scope| scope.lower(&function.body));
        let is_too_large = self.is_too_large();
        self.inlinings.pop();
        if is_too_large {
            if self.inlinings.is_empty() && nodes_before <= MAX_NODES_IN_ALL {
                let message = format!(
                    "inlined, this exceeds the limit of {MAX_NODES} operations for one use, or {MAX_NODES_IN_ALL} for all"
                );
                self.report(Code::Limit, span, message)
                    .help("an argument is repeated wherever it is read, so pass a `let` in place of a large one");
            }
            return invalid();
        }
        if body.depth() > MAX_DEPTH {
            return self.report_too_deep(span);
        }
        (body.node, ty)
    }

    fn report_too_deep(&mut self, span: Span) -> (Node, Ty<'c>) {
        self.report(Code::Limit, span, format!("inlined, this is deeper than the limit of {MAX_DEPTH} levels"))
            .help("split it into several checks");
        invalid()
    }
}
