//! Resolves the names of an expression, and checks its fields and types.

use std::rc::Rc;

use super::paths::suggest_field;
use super::scope::Scope;
use super::types::{BOOL, INT, STRING, Ty};
use crate::diagnostic::Code;
use crate::ir::{Expr, Function, Message, MessagePart, Node, Root, is_reserved};
use crate::object::{Path, Special, Text, Value};
use crate::schema::Shape;
use crate::source::Span;
use crate::syntax::MAX_DEPTH;
use crate::syntax::tree::{self, ExprKind, Word};
use crate::wording::with_article;

pub type Typed<'c> = (Expr, Ty<'c>);

/// Bounds the recursion of evaluating an expression together with the `let`s that it reads.
pub const MAX_DEPTH_WITH_LETS: usize = 2 * MAX_DEPTH;

/// The name of each type in an expression, and its name as a value.
const TYPE_NAMES: [(&str, &str); 10] = [
    ("int", "int"),
    ("double", "double"),
    ("bool", "bool"),
    ("string", "string"),
    ("list", "list"),
    ("map", "map"),
    ("type", "type"),
    ("null_type", "null"),
    ("optional_type", "optional"),
    ("version", "version"),
];

/// The name that a CRD validation rule means by `x__dash__y` or `__namespace__`.
fn unescaped(field: &str) -> Text {
    match field.strip_prefix("__").and_then(|rest| rest.strip_suffix("__")) {
        Some(word) if is_reserved(word) => word.into(),
        _ if !field.contains("__") => field.into(),
        _ => field
            .replace("__dash__", "-")
            .replace("__dot__", ".")
            .replace("__slash__", "/")
            .replace("__underscores__", "__")
            .into(),
    }
}

/// What to write for a name from another language.
fn our_word_for(name: &str) -> Option<&'static str> {
    match name {
        "object" | "input" | "this" | "resource" => Some("self"),
        "oldObject" | "old" => Some("oldSelf"),
        "True" | "TRUE" => Some("true"),
        "False" | "FALSE" => Some("false"),
        "nil" | "None" | "NULL" => Some("null"),
        _ => None,
    }
}

impl<'c> Scope<'_, 'c> {
    /// An expression of a check, which may read `oldSelf` and `request`.
    pub fn about_change(&mut self, written: &tree::Expr) -> Typed<'c> {
        let (expression, ty) = self.lower(written);
        if self.depth_of(written.depth, &expression) > MAX_DEPTH_WITH_LETS {
            let message =
                format!("with its `let`s the expression is deeper than the limit of {MAX_DEPTH_WITH_LETS} levels");
            self.report(Code::Limit, written.span, message);
        }
        (expression, ty)
    }

    /// An expression that sees one object at rest.
    pub fn about_object(&mut self, written: &tree::Expr) -> Typed<'c> {
        let (expression, ty) = self.about_change(written);
        let uses = expression.uses(&self.lets);
        if uses.old || uses.request {
            let name = if uses.old { Root::Old } else { Root::Request }.name();
            self.report(Code::Misplaced, written.span, format!("`{name}` is not known here"))
                .help("only `immutable`, `grow only`, `require` and `assert` see an update");
        }
        (expression, ty)
    }

    /// A true-or-false expression about one object.
    pub fn condition(&mut self, written: &tree::Expr) -> Expr {
        let typed = self.about_object(written);
        self.boolean(typed)
    }

    /// A true-or-false expression of a check.
    pub fn assertion(&mut self, written: &tree::Expr) -> Expr {
        let typed = self.about_change(written);
        self.boolean(typed)
    }

    /// How deep the evaluation of an expression goes, with the `let`s that it reads.
    pub fn depth_of(&self, own: usize, expression: &Expr) -> usize {
        let mut deepest = 0;
        expression.walk(&mut |inner| {
            if let Node::Let(index, _) = inner.node {
                deepest = deepest.max(self.let_types[index].depth);
            }
        });
        own.max(expression.depth()) + deepest + 1
    }

    pub fn boolean(&mut self, (expression, ty): Typed<'c>) -> Expr {
        if self.checked && !matches!(ty, Ty::Dyn | Ty::Scalar("bool")) {
            let help = match ty {
                _ if matches!(expression.node, Node::Call { function: Function::Validate, .. }) => {
                    "it has a value if the text is invalid, so write `!….hasValue()`"
                }
                Ty::Optional(_) => "add `.orValue(false)` or `.hasValue()`",
                _ => "compare it with something, or ask whether a field is there with `has(…)`",
            };
            self.report(
                Code::Type,
                expression.site.span,
                format!("expected true or false, found {}", with_article(ty.name())),
            )
            .help(help);
        }
        expression
    }

    pub fn message(&mut self, written: &tree::Message, lower: fn(&mut Self, &tree::Expr) -> Typed<'c>) -> Message {
        let parts = written.iter().map(|part| match part {
            tree::MessagePart::Text(text) => MessagePart::Text(text.clone()),
            tree::MessagePart::Value(value) => MessagePart::Value(lower(self, value).0),
        });
        Message(parts.collect())
    }

    pub(super) fn lower(&mut self, written: &tree::Expr) -> Typed<'c> {
        if !self.inlinings.is_empty() {
            self.context.inlined_nodes += 1;
        }
        let (node, ty) = match &written.kind {
            ExprKind::Literal(value) => (Node::Literal(value.clone()), Ty::of_literal(value)),
            ExprKind::Name(name) => self.name(name, written.span),
            ExprKind::Select { operand, field, optional } => self.select(operand, field, *optional),
            ExprKind::Alias { operand, name, optional } => self.alias(operand, name, *optional),
            ExprKind::Index { operand, index, optional } => self.index(operand, index, *optional),
            ExprKind::Call { target, name, arguments } => self.call(target.as_deref(), name, arguments, written.span),
            ExprKind::Operator(operator, operands) => self.operator(operator, operands, written.span),
            ExprKind::List(items) => self.list(items),
            ExprKind::Map(entries) => self.map(entries),
            ExprKind::Invalid => invalid(),
        };
        (Expr { node, site: self.site(written.span) }, ty)
    }

    fn name(&mut self, name: &Text, span: Span) -> (Node, Ty<'c>) {
        let first_visible = self.inlinings.last().map_or(0, |inlining| inlining.outer_locals);
        if let Some(index) = self.locals.iter().rposition(|local| local.name == *name)
            && index >= first_visible
        {
            return (Node::Local(index, name.clone()), self.locals[index].ty.clone());
        }
        let is_in_function = !self.inlinings.is_empty();
        let found = if is_in_function { self.argument(name) } else { self.let_or_root(name) };
        if let Some(found) = found {
            return found;
        }
        if is_in_function || !self.let_names.contains(name) {
            if let Some(param) = self.param(name, span) {
                return param;
            }
            if let Some((_, ty)) = TYPE_NAMES.iter().find(|(known, _)| known == name) {
                return (Node::Literal(Special::Type(ty).into()), Ty::Scalar("type"));
            }
        }
        if is_in_function {
            self.report_unknown_in_function(name, span);
        } else {
            self.report_unknown_name(name, span);
        }
        invalid()
    }

    fn let_or_root(&self, name: &Text) -> Option<(Node, Ty<'c>)> {
        if let Some(index) = self.lets.iter().position(|binding| binding.name == *name) {
            return Some((Node::Let(index, name.clone()), self.let_types[index].ty.clone()));
        }
        let root = Root::ALL.into_iter().find(|root| root.name() == name)?;
        let ty = match root {
            Root::This | Root::Old => Ty::of_shapes(&self.target.shapes),
            Root::It => self.it.clone()?,
            Root::Request => Ty::Dyn,
        };
        Some((Node::Root(root), ty))
    }

    fn report_unknown_in_function(&mut self, name: &Text, span: Span) {
        let parameters = self.inlinings.last().into_iter().flat_map(|inlining| &inlining.function.parameters);
        let known: Vec<&str> =
            parameters.map(|parameter| parameter.text.as_str()).chain(self.context.params.names()).collect();
        let help = "a `fn` sees only its arguments, and a `param` is a constant; both can use params and functions";
        self.report(Code::Name, span, format!("unknown name `{name}`")).suggest(name, known, help);
    }

    fn report_unknown_name(&mut self, name: &Text, span: Span) {
        let is_field = ["spec", "status", "metadata"].contains(&name.as_str())
            || self.target.shapes.iter().any(|shape| shape.fields.contains_key(name));
        let meant = match our_word_for(name) {
            Some(word) => Some(word.to_owned()),
            None if is_field && self.it.is_none() => Some(format!("self.{name}")),
            None => None,
        };
        let is_later = self.let_names.contains(name);
        if self.incomplete && meant.is_none() {
            return;
        }
        let locals = self.locals.iter().map(|local| &local.name);
        let known: Vec<Text> = locals
            .chain(&self.let_names)
            .cloned()
            .chain(["self", "oldSelf"].into_iter().chain(self.context.params.names()).map(Text::from))
            .collect();
        let diagnostic = self.report(Code::Name, span, format!("unknown name `{name}`"));
        match (meant, name.as_str()) {
            _ if is_later => diagnostic.help("a `let` sees only those above it, and a rule's `where` sees none"),
            (Some(meant), _) => diagnostic.help(format!("write `{meant}`")).fix(span, meant),
            (_, "it") => diagnostic.help("`it` is known in the `where` of `all`, and in a default; write `self`"),
            (_, "uint" | "bytes") => diagnostic.help("there are no unsigned integers or bytes; use `int` or `string`"),
            _ if is_field => diagnostic.help(format!("write `it.{name}` or `self.{name}`")),
            _ => diagnostic.suggest(
                name,
                known.iter().map(Text::as_str),
                format!("quote it if it is text: `\"{name}\"`; or define it with `let`"),
            ),
        };
    }

    pub(super) fn select(&mut self, operand: &tree::Expr, field: &Word, optional: bool) -> (Node, Ty<'c>) {
        let (operand, holder) = self.lower(operand);
        let field = Word { text: unescaped(&field.text), span: field.span };
        let ty = self.field_type_of(&operand, &holder, &field);
        let ty = if optional || matches!(holder, Ty::Optional(_)) { Ty::optional(ty) } else { ty };
        (Node::Select { operand: operand.into(), field: field.text, optional }, ty)
    }

    /// The type of `field` in `operand`, whose own type is `holder`.
    fn field_type_of(&mut self, operand: &Expr, holder: &Ty<'c>, field: &Word) -> Ty<'c> {
        if let Some((Root::Request, fields)) = operand.as_chain() {
            return self.request_field(&fields, field);
        }
        if !self.checked {
            return Ty::Dyn;
        }
        match holder {
            Ty::Dyn | Ty::Null => Ty::Dyn,
            Ty::Optional(inner) => self.field_type_of(operand, inner, field),
            Ty::Map(values) => (**values).clone(),
            Ty::Object(shapes) => self.object_field(operand, shapes, field),
            Ty::List(_) | Ty::Scalar(_) | Ty::QuantityField => {
                self.report_no_fields(operand, holder, field);
                Ty::Dyn
            }
        }
    }

    fn object_field(&mut self, operand: &Expr, shapes: &[Shape<'c>], field: &Word) -> Ty<'c> {
        let name = &field.text;
        let children: Vec<Shape<'c>> = shapes.iter().filter_map(|shape| shape.field(name)).collect();
        if !children.is_empty() {
            return Ty::of_shapes(&children);
        }
        // The `require` that names the field has already said that the CRD lacks it.
        let is_required = operand
            .as_chain()
            .is_some_and(|(root, fields)| root != Root::It && self.is_required(&Path::of(&fields).child(name)));
        if !is_required {
            let diagnostic = self.report(Code::UnknownField, field.span, format!("`{operand}` has no field `{name}`"));
            suggest_field(diagnostic, name, shapes);
        }
        Ty::Dyn
    }

    /// Reports a field that is read from a value of a type that has none.
    fn report_no_fields(&mut self, operand: &Expr, holder: &Ty<'c>, field: &Word) {
        let name = &field.text;
        let help = if ["length", "size", "len", "count"].contains(&name.as_str()) {
            format!("write `size({operand})`")
        } else if let Ty::Scalar("version" | "semver" | "url" | "ip" | "cidr" | "quantity") = holder {
            format!("a method takes brackets, as in `{operand}.{name}()`")
        } else if let Ty::List(_) = holder {
            format!("test each item with `{operand}.all(item, item.{name} …)`, or pick one with `[0]`")
        } else {
            "read a key with dots as `self.label(\"app.kubernetes.io/name\")` or `map[\"a.b\"]`".into()
        };
        let message = format!("`{operand}` is {}, so it has no field `{name}`", with_article(holder.name()));
        self.report(Code::UnknownField, field.span, message).help(help);
    }

    fn request_field(&mut self, above: &[&str], field: &Word) -> Ty<'c> {
        match (above, field.text.as_str()) {
            ([], "userInfo") => Ty::Dyn,
            (["userInfo"], "username") => STRING,
            (["userInfo"], "groups") => Ty::list(STRING),
            (_, name) => {
                self.report(Code::UnknownField, field.span, format!("`request` has no `{name}`"))
                    .help("there are `request.userInfo.username` and `request.userInfo.groups`; the object is `self`");
                Ty::Dyn
            }
        }
    }

    fn index(&mut self, operand: &tree::Expr, index: &tree::Expr, optional: bool) -> (Node, Ty<'c>) {
        let (operand, holder) = self.lower(operand);
        let (index, key) = self.lower(index);
        let inner = if let Ty::Optional(inner) = &holder { inner } else { &holder };
        let ty = match (inner, index.as_text()) {
            (Ty::Object(_), Some(name)) => {
                self.field_type_of(&operand, inner, &Word { text: name.into(), span: index.site.span })
            }
            (Ty::List(item), _) if key.can_equal(&INT) => (**item).clone(),
            (Ty::Map(values), _) if key.can_equal(&STRING) => (**values).clone(),
            (Ty::Dyn | Ty::Null | Ty::Object(_), _) => Ty::Dyn,
            _ if !self.checked => Ty::Dyn,
            _ => {
                let message =
                    format!("{} cannot be indexed by {}", with_article(inner.name()), with_article(key.name()));
                self.report(Code::Type, index.site.span, message).help("a list takes a position, and a map a string");
                Ty::Dyn
            }
        };
        let ty = if optional || matches!(holder, Ty::Optional(_)) { Ty::optional(ty) } else { ty };
        (Node::Index { operand: operand.into(), index: index.into(), optional }, ty)
    }

    /// The type is that of the value that ends up in the list or map.
    fn element(&mut self, written: &tree::Element) -> Typed<'c> {
        let (expression, ty) = self.lower(&written.value);
        let ty = match ty {
            _ if !written.optional => ty,
            Ty::Optional(inner) => (*inner).clone(),
            _ => Ty::Dyn,
        };
        (expression, ty)
    }

    fn list(&mut self, written: &[tree::Element]) -> (Node, Ty<'c>) {
        let mut common = Ty::Null;
        let mut items = Vec::new();
        for element in written {
            let (item, ty) = self.element(element);
            common = common.or(ty);
            items.push((item, element.optional));
        }
        (Node::List(items), Ty::list(common))
    }

    fn map(&mut self, written: &[tree::MapEntry]) -> (Node, Ty<'c>) {
        let mut common = Ty::Null;
        let mut entries = Vec::new();
        for entry in written {
            let (key, key_type) = self.lower(&entry.key);
            if self.checked && !key_type.can_equal(&STRING) {
                self.report(Code::Type, key.site.span, "the keys of a map are strings")
                    .help("put it in quotes, or in `string(…)`");
            }
            let (value, ty) = self.element(&entry.element);
            common = common.or(ty);
            entries.push((key, value, entry.element.optional));
        }
        (Node::Map(entries), Ty::Map(Rc::new(common)))
    }

    /// A true-or-false part of a larger expression.
    pub(super) fn test(&mut self, written: &tree::Expr) -> Expr {
        let typed = self.lower(written);
        self.boolean(typed)
    }

    pub(super) fn has(&mut self, arguments: &[tree::Expr], span: Span) -> (Node, Ty<'c>) {
        if let [tree::Expr { kind: ExprKind::Select { operand, field, optional: false }, .. }] = arguments
            && let (Node::Select { operand, field, .. }, _) = self.select(operand, field, false)
        {
            return (Node::Has { operand, field }, BOOL);
        }
        self.report(Code::Type, span, "`has` takes one field, as in `has(self.spec.replicas)`")
            .help("for a key in brackets write `\"key\" in map`");
        invalid()
    }
}

/// Stands in for an expression that has been reported. It fits every type, so it causes no further errors.
pub(super) fn invalid<'c>() -> (Node, Ty<'c>) {
    (Node::Literal(Value::Null), Ty::Dyn)
}
