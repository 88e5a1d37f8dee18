//! `@name` in paths and expressions.
//!
//! Nothing after the compiler knows of aliases. An item whose kinds give an alias different paths is lowered once for each
//! path, so its findings, policies and watches all have the real one.

use super::context::{AliasFact, Context};
use super::expression::invalid;
use super::kinds::{self, schemas_of, shapes_of};
use super::load::File;
use super::scope::{Scope, Target};
use super::types::Ty;
use crate::diagnostic::Code;
use crate::ir::{Alias, Expr, Function, KindPattern, Node, Root};
use crate::object::{Path, Segment, Text, Value};
use crate::schema::Shape;
use crate::source::Site;
use crate::syntax::tree::{self, Item, StatementKind, Word, WrittenPath};
use crate::wording::listed;

/// The kinds in which an alias stands for one path, or for none.
struct Meaning {
    kinds: Vec<KindPattern>,
    path: Option<Path>,
}

pub fn alias_of(name: &Word, written: &WrittenPath) -> Alias {
    let path = if written.path == Path::of(&["self"]) { Path::default() } else { written.path.clone() };
    Alias { name: name.text.clone(), path }
}

/// Finds the `alias` facts. Any item may use one, so this comes before they are lowered.
pub fn gather<'c>(context: &mut Context<'c>, files: &'c [File]) {
    for file in files {
        for item in file.items.iter() {
            let Item::Kind { kinds, body } = item else { continue };
            for statement in &body.statements {
                let StatementKind::Alias { name, path } = &statement.kind else { continue };
                let kinds =
                    context.expand_kinds(file, kinds).iter().filter_map(|kind| kinds::parse(&kind.word.text)).collect();
                context.add_alias(AliasFact {
                    kinds,
                    alias: alias_of(name, path),
                    library: file.library,
                    site: Site::new(&file.source, statement.span),
                });
            }
        }
    }
}

impl Context<'_> {
    fn add_alias(&mut self, fact: AliasFact) {
        let shares_a_kind = |other: &AliasFact| {
            other.kinds.iter().any(|theirs| fact.kinds.iter().any(|ours| ours.covers(theirs) || theirs.covers(ours)))
        };
        let contradicts = |other: &&AliasFact| {
            other.library == fact.library
                && other.alias.name == fact.alias.name
                && other.alias.path != fact.alias.path
                && shares_a_kind(other)
        };
        if let Some(other) = self.aliases.iter().find(contradicts) {
            self.diagnostics
                .add(
                    Code::Name,
                    fact.site.clone(),
                    format!("`@{}` already stands for another path in this kind", fact.alias.name),
                )
                .help(format!("remove this or the one at {}", other.site.place()));
        }
        self.aliases.push(fact);
    }

    fn alias_in(&self, kind: &KindPattern, name: &str) -> Option<Path> {
        let applies = |fact: &&AliasFact| fact.alias.name == name && fact.kinds.iter().any(|own| own.covers(kind));
        self.aliases.iter().rfind(applies).map(|fact| fact.alias.path.clone())
    }

    /// `pattern`, or its kinds or versions one by one if no single fact is about them all.
    fn split(&self, pattern: &KindPattern, name: &str) -> Vec<KindPattern> {
        let schemas = schemas_of(pattern, self.catalog);
        if schemas.is_empty() || self.alias_in(pattern, name).is_some() {
            return vec![pattern.clone()];
        }
        let mut parts = Vec::new();
        for schema in schemas {
            let kind = KindPattern { version: pattern.version.clone(), ..KindPattern::exactly(&schema.kind) };
            let version = KindPattern { version: Some(schema.version.clone()), ..kind.clone() };
            let is_by_version = self.alias_in(&kind, name).is_none() && self.catalog.versions(&schema.kind).len() > 1;
            parts.push(if is_by_version || self.alias_in(&kind, name) != self.alias_in(&version, name) {
                version
            } else {
                kind
            });
        }
        parts.dedup();
        parts
    }

    fn meanings(&self, kinds: &[KindPattern], name: &str) -> Vec<Meaning> {
        let mut meanings: Vec<Meaning> = Vec::new();
        for kind in kinds.iter().flat_map(|pattern| self.split(pattern, name)) {
            let path = self.alias_in(&kind, name);
            match meanings.iter_mut().find(|meaning| meaning.path == path) {
                Some(meaning) => meaning.kinds.push(kind),
                None => meanings.push(Meaning { kinds: vec![kind], path }),
            }
        }
        meanings
    }
}

impl<'c> Scope<'_, 'c> {
    /// Lowers an item about `target`: once, or once for each group of its kinds that agree on the aliases that it uses.
    pub fn for_each_variant<T>(&mut self, target: Target<'c>, mut lower: impl FnMut(&mut Self) -> T) -> Vec<T> {
        let outer_target = std::mem::replace(&mut self.target, target.clone());
        let outer_aliases = std::mem::take(&mut self.aliases_used);
        let diagnostics_before = self.context.diagnostics.0.len();
        let regex_bytes_before = self.context.regex_bytes;
        self.other_kinds.clone_from(&target.kinds);
        let mut lowered = vec![lower(self)];

        let mut groups = vec![target.kinds.clone()];
        for name in &self.aliases_used {
            groups = groups
                .iter()
                .flat_map(|kinds| self.context.meanings(kinds, name))
                .map(|meaning| meaning.kinds)
                .collect();
        }
        if groups.len() > 1 {
            self.context.diagnostics.0.truncate(diagnostics_before);
            self.context.regex_bytes = regex_bytes_before;
            lowered.clear();
            for kinds in groups {
                self.target = Target { kinds, ..target.clone() };
                lowered.push(lower(self));
            }
        }
        self.target = outer_target;
        self.aliases_used = outer_aliases;
        lowered
    }

    /// The shapes of whole objects of `kinds`.
    pub fn roots_of(&self, kinds: &[KindPattern]) -> Vec<Shape<'c>> {
        if !self.checked {
            return vec![Shape::any()];
        }
        kinds.iter().flat_map(|kind| shapes_of(kind, self.context.catalog)).collect()
    }

    /// What `name` stands for in the target. `blamed` is where it is reported if a kind lacks it.
    pub fn alias_of_target(&mut self, name: &Text, blamed: &Word) -> Option<Path> {
        if !self.aliases_used.contains(name) {
            self.aliases_used.push(name.clone());
        }
        let kinds = self.target.kinds.clone();
        self.checked_meanings(&kinds, name, blamed)?.into_iter().next()?.path
    }

    /// `None` if there is no such alias, or a kind lacks it.
    fn checked_meanings(&mut self, kinds: &[KindPattern], name: &str, blamed: &Word) -> Option<Vec<Meaning>> {
        let known: Vec<Text> = self.context.aliases.iter().map(|fact| fact.alias.name.clone()).collect();
        if !known.iter().any(|known| known == name) {
            let help = format!("declare it with `kind KIND {{ alias @{name} = PATH }}`");
            self.report(Code::Name, blamed.span, format!("there is no alias `@{name}`")).suggest(
                name,
                known.iter().map(Text::as_str),
                help,
            );
            return None;
        }
        let meanings = self.context.meanings(kinds, name);
        let Some(lacking) = meanings.iter().find(|meaning| meaning.path.is_none()) else { return Some(meanings) };
        self.report(
            Code::UnknownField,
            blamed.span,
            format!("there is no `@{name}` in {}", listed(&lacking.kinds, 3, "or")),
        )
        .help(format!("leave the kind out, or add `kind {} {{ alias @{name} = PATH }}`", lacking.kinds[0]));
        None
    }

    /// `operand.@name`.
    pub(super) fn alias(&mut self, operand: &tree::Expr, name: &Word, optional: bool) -> (Node, Ty<'c>) {
        let (operand, holder) = self.lower(operand);
        let is_subject = matches!(operand.node, Node::Root(Root::This | Root::Old));
        if is_subject && !self.aliases_used.contains(&name.text) {
            self.aliases_used.push(name.text.clone());
        }
        let kinds = if is_subject { self.target.kinds.clone() } else { self.possible_kinds(&holder) };
        let Some(meanings) = self.checked_meanings(&kinds, &name.text, name) else { return invalid() };
        let is_optional = matches!(holder, Ty::Optional(_));
        // A function is first checked by itself, when nothing is known of its arguments.
        if self.target.kinds.is_empty() {
            return invalid();
        }
        if meanings.is_empty() || (is_optional && meanings.len() > 1) {
            self.report(
                Code::Type,
                name.span,
                format!("`{operand}` is not known to be an object, so it has no `@{}`", name.text),
            )
            .help("an alias follows `self`, `oldSelf`, `it`, or an item of an `all`");
            return invalid();
        }

        let mut shapes = Vec::new();
        let mut result: Option<Expr> = None;
        for Meaning { kinds, path } in meanings.into_iter().rev() {
            let path = path.unwrap_or_default();
            shapes.extend(self.roots_of(&kinds).into_iter().filter_map(|root| root.at(&path.0)));
            let value = if optional { optional_chain(&operand, &path) } else { chain(&operand, &path) };
            result = Some(match result {
                Some(otherwise) => {
                    beside(&operand, Node::Choice(Box::new([is_of_kind(&operand, &kinds), value, otherwise])))
                }
                None => value,
            });
        }
        let ty = Ty::of_shapes(&shapes);
        result.map_or_else(invalid, |result| (result.node, if optional || is_optional { Ty::optional(ty) } else { ty }))
    }

    /// The kinds that a value of type `ty` can be an object of.
    fn possible_kinds(&self, ty: &Ty<'c>) -> Vec<KindPattern> {
        let mut kinds = self.other_kinds.clone();
        match ty {
            Ty::Optional(inner) => return self.possible_kinds(inner),
            Ty::Object(shapes) => kinds.retain(|kind| {
                shapes_of(kind, self.context.catalog).iter().any(|root| shapes.iter().any(|shape| shape.is(*root)))
            }),
            Ty::Dyn => {}
            Ty::Null | Ty::Scalar(_) | Ty::QuantityField | Ty::List(_) | Ty::Map(_) => kinds.clear(),
        }
        kinds.sort();
        kinds.dedup();
        kinds
    }
}

/// An expression with the site of `other`.
fn beside(other: &Expr, node: Node) -> Expr {
    Expr { node, site: other.site.clone() }
}

fn call(function: Function, target: Expr, argument: Value) -> Expr {
    let argument = beside(&target, Node::Literal(argument));
    let site = target.site.clone();
    Expr { node: Node::Call { function, arguments: vec![target, argument], regex: None }, site }
}

fn chain(object: &Expr, path: &Path) -> Expr {
    let mut value = object.clone();
    for field in path.0.iter().filter_map(Segment::as_field) {
        value = beside(object, Node::Select { operand: value.into(), field: field.into(), optional: false });
    }
    value
}

fn optional_chain(object: &Expr, path: &Path) -> Expr {
    if path.0.is_empty() {
        return beside(
            object,
            Node::Call { function: Function::OptionalOf, arguments: vec![object.clone()], regex: None },
        );
    }
    let mut value = object.clone();
    for field in path.0.iter().filter_map(Segment::as_field) {
        value = beside(object, Node::Select { operand: value.into(), field: field.into(), optional: true });
    }
    value
}

/// A test that `object` is of one of `kinds`.
fn is_of_kind(object: &Expr, kinds: &[KindPattern]) -> Expr {
    let mut patterns = Vec::new();
    for kind in kinds {
        let group = if kind.group.is_empty() { String::new() } else { regex::escape(&kind.group) + "/" };
        patterns.push(format!(
            "{group}{} {}",
            kind.version.as_deref().unwrap_or("[^/]+"),
            kind.kind.as_str().replace('*', ".*")
        ));
    }
    let pattern = format!("^({})$", patterns.join("|"));
    let api_version = call(Function::Add, chain(object, &Path::of(&["apiVersion"])), " ".into());
    let whole = Node::Call {
        function: Function::Add,
        arguments: vec![api_version, chain(object, &Path::of(&["kind"]))],
        regex: None,
    };
    let regex = regex::Regex::new(&pattern).ok();
    let arguments = vec![beside(object, whole), beside(object, Node::Literal(pattern.into()))];
    beside(object, Node::Call { function: Function::Matches, arguments, regex })
}
