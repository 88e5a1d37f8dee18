//! `let`s, params, field sets, imports and rules that change nothing.

use std::collections::HashSet;

use super::subject::Subject;
use crate::compile::load::{ALWAYS_LOADED, File, Import};
use crate::diagnostic::{Code, Diagnostic, Diagnostics};
use crate::ir::{Expr, KindPattern, Node, Rule, RuleSet};
use crate::source::{Site, Span};
use crate::syntax::tree::{Item, Word};
use crate::wording::nearest;

/// Offers to remove the diagnostic's lines, unless they hold something else, such as a comment.
fn offer_removal(diagnostic: &mut Diagnostic) {
    let Site { source, span } = diagnostic.site.clone();
    let lines = Span::new(source.line_start(span.start), source.line_end(span.end));
    if source.text[lines.range()].trim() == diagnostic.site.text().trim() && !diagnostic.site.text().contains('#') {
        diagnostic.fix(lines, "");
    }
}

pub fn check_lets(_: &Subject<'_>, rule: &Rule, diagnostics: &mut Diagnostics) {
    let mut used = HashSet::new();
    for expression in rule.expressions_and_lets() {
        expression.walk(&mut |inner: &Expr| {
            if let Node::Let(index, _) = inner.node {
                used.insert(index);
            }
        });
    }
    for (index, binding) in rule.lets.iter().enumerate() {
        if !used.contains(&index) {
            let message = format!("`{}` is never read", binding.name);
            offer_removal(diagnostics.add(Code::UnusedLet, binding.site.clone(), message).help("remove it"));
        }
    }
}

pub fn check_statements(_: &Subject<'_>, rule: &Rule, diagnostics: &mut Diagnostics) {
    if !rule.has_checks() && !rule.has_actions() {
        diagnostics
            .add(Code::EmptyRule, rule.site.clone(), "the rule checks nothing and does nothing")
            .help("add a statement, such as `assert` or `immutable`");
    }
}

pub fn check_items(subject: &Subject<'_>, diagnostics: &mut Diagnostics) {
    for file in subject.files.iter().filter(|file| !file.is_standard()) {
        check_sets(subject, file, diagnostics);
        check_params(subject, file, diagnostics);
        check_imports(subject, file, diagnostics);
    }
}

/// Sets and facts with no rule beside them are a library for other files, so nothing here has to use them.
fn is_library(subject: &Subject<'_>) -> bool {
    subject.rules.rules.is_empty()
}

fn check_sets(subject: &Subject<'_>, file: &File, diagnostics: &mut Diagnostics) {
    if is_library(subject) {
        return;
    }
    for item in file.items.iter() {
        if let Item::Fields(set) = item
            && !subject.used_sets.contains(&set.name.text)
        {
            let message = format!("the field set `{}` is never used", set.name.text);
            diagnostics
                .add(Code::UnusedFields, Site::new(&file.source, set.name.span), message)
                .help(format!("remove it, or write `require {} fields`", set.name.text));
        }
    }
}

/// A param may wait for its first use, but one with nearly the name of a pack's was meant to replace that.
fn check_params(subject: &Subject<'_>, file: &File, diagnostics: &mut Diagnostics) {
    for name in params_of(file).filter(|name| !subject.used_params.contains(&name.text)) {
        let of_packs = subject.files.iter().filter(|file| file.is_standard()).flat_map(params_of);
        if let Some(near) = nearest(&name.text, of_packs.map(|name| name.text.as_str())) {
            diagnostics
                .add(Code::UnusedLet, Site::new(&file.source, name.span), format!("`{}` is never read", name.text))
                .help(format!("did you mean `{near}`?"));
        }
    }
}

fn params_of(file: &File) -> impl Iterator<Item = &Word> {
    file.items.iter().filter_map(|item| if let Item::Param(param) = item { Some(&param.name) } else { None })
}

fn check_imports(subject: &Subject<'_>, file: &File, diagnostics: &mut Diagnostics) {
    let mut loaded = HashSet::from([ALWAYS_LOADED]);
    for Import { site, file_name } in &file.imports {
        let is_used =
            || subject.files.iter().any(|imported| imported.source.name == *file_name && matters(imported, subject));
        if !loaded.insert(file_name) {
            let message = format!("`{file_name}` is already loaded");
            offer_removal(diagnostics.add(Code::UnusedImport, site.clone(), message).help("remove the import"));
        } else if !is_library(subject) && !is_used() {
            diagnostics
                .add(Code::UnusedImport, site.clone(), format!("no rule uses anything of `{file_name}`"))
                .help("remove the import, unless plans should know its facts");
        }
    }
}

/// Whether `file` has anything but field sets and facts, a field set that is used, or facts about a kind that is selected.
fn matters(file: &File, subject: &Subject<'_>) -> bool {
    let mut facts = subject.rules.facts.iter().filter(|facts| facts.site.source.name == file.source.name);
    facts.any(|facts| facts.kinds.iter().any(|kind| is_selected(kind, subject.rules)))
        || file.items.iter().any(|item| match item {
            Item::Rule(_) | Item::Waiver(_) | Item::Kinds(_) | Item::Function(_) | Item::Param(_) => true,
            Item::Fields(set) => subject.used_sets.contains(&set.name.text),
            Item::Import { .. } if file.is_standard() => {
                let is_part = |other: &&File| file.imports.iter().any(|import| import.file_name == other.source.name);
                subject.files.iter().filter(is_part).any(|part| matters(part, subject))
            }
            Item::Import { .. } => true,
            Item::Kind { .. } => false,
        })
}

/// Whether a rule or an `all` may select objects of `kind`.
fn is_selected(kind: &KindPattern, rules: &RuleSet) -> bool {
    let selections = rules.rules.iter().flat_map(Rule::selections);
    selections.flat_map(|selection| &selection.kinds).any(|selected| selected.overlaps(kind))
}
