//! `let`s, field sets, imports and rules that change nothing.

use std::collections::HashSet;

use super::Subject;
use crate::compile::load::{ALWAYS_LOADED, File};
use crate::diagnostic::{Code, Diagnostic, Diagnostics};
use crate::ir::{Expr, KindPattern, Node, Rule};
use crate::source::{Site, Span};
use crate::syntax::tree::Item;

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
    for (_, binding) in rule.lets.iter().enumerate().filter(|(index, _)| !used.contains(index)) {
        offer_removal(
            diagnostics
                .add(Code::UnusedLet, binding.site.clone(), format!("`{}` is never read", binding.name))
                .help("remove it"),
        );
    }
}

pub fn check_statements(_: &Subject<'_>, rule: &Rule, diagnostics: &mut Diagnostics) {
    if rule.checks.is_empty() && rule.recreates.is_empty() && rule.grace.is_none() && !rule.reacts() {
        diagnostics
            .add(Code::EmptyRule, rule.site.clone(), "the rule checks nothing and does nothing")
            .help("add a statement, such as `assert` or `immutable`");
    }
}

pub fn check_items(subject: &Subject<'_>, diagnostics: &mut Diagnostics) {
    // Sets and facts with no rule beside them are a library for other files.
    let is_library = subject.rules.rules.is_empty();
    for file in subject.files.iter().filter(|file| !file.standard) {
        for item in &file.items {
            if let Item::Fields(set) = item
                && !is_library
                && !subject.used_sets.contains(&set.name.text)
            {
                let message = format!("the field set `{}` is never used", set.name.text);
                diagnostics
                    .add(Code::UnusedFields, Site::new(&file.source, set.name.span), message)
                    .help(format!("remove it, or write `require {} fields`", set.name.text));
            }
        }
        for (position, (span, name)) in file.imports.iter().enumerate() {
            let site = Site::new(&file.source, *span);
            if **name == *ALWAYS_LOADED || file.imports[..position].iter().any(|(_, earlier)| earlier == name) {
                offer_removal(
                    diagnostics
                        .add(Code::UnusedImport, site, format!("`{name}` is already loaded"))
                        .help("remove the import"),
                );
            } else if !is_library
                && !subject.files.iter().any(|imported| imported.source.name == *name && matters(imported, subject))
            {
                diagnostics
                    .add(Code::UnusedImport, site, format!("no rule uses anything of `{name}`"))
                    .help("remove the import, unless plans should know its facts");
            }
        }
    }
}

fn matters(file: &File, subject: &Subject<'_>) -> bool {
    let selected = || {
        subject
            .rules
            .rules
            .iter()
            .flat_map(|rule| rule.others().map(|others| &others.selection).chain([&rule.selection]))
    };
    let is_selected =
        |kind: &KindPattern| selected().flat_map(|selection| &selection.kinds).any(|selected| selected.overlaps(kind));
    let mut facts = subject.rules.facts.iter().filter(|facts| facts.site.source.name == file.source.name);
    facts.any(|facts| facts.kinds.iter().any(is_selected))
        || file.items.iter().any(|item| match item {
            Item::Rule(_) | Item::Import { .. } => true,
            Item::Fields(set) => subject.used_sets.contains(&set.name.text),
            Item::Kind { .. } => false,
        })
}
