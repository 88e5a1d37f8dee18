//! Hover, and go to definition.

use std::path::Path;

use lsp_types::{Hover, HoverContents, Location, MarkupContent, MarkupKind};

use super::cursor::Cursor;
use super::positions;
use crate::compile::kinds;
use crate::diagnostic::Diagnostics;
use crate::ir::Function;
use crate::report::file_uri;
use crate::source::{Site, Source, Span};
use crate::syntax::tree::Item;
use crate::syntax::{self, ITEM_WORDS, STATEMENT_WORDS};
use crate::wording::listed;

fn is_name_part(character: char) -> bool {
    character.is_ascii_alphanumeric() || character == '_'
}

/// The `let` that the name under the cursor reads.
fn binding(cursor: &Cursor<'_>) -> Option<Site> {
    let (end, name) = cursor.word(is_name_part);
    let source = &cursor.analysis.source;
    let in_file = cursor
        .analysis
        .compiled
        .rules
        .rules
        .iter()
        .filter(|rule| rule.site.source.name == source.name && rule.site.span.start <= cursor.offset);
    let rule = in_file.max_by_key(|rule| rule.site.span.start).filter(|_| end.chain() == name)?;
    rule.lets.iter().find(|binding| binding.name == name).map(|binding| binding.site.clone())
}

/// The name, and the whole, of the field set that is named under the cursor.
fn field_set(cursor: &Cursor<'_>) -> Option<(Site, Span)> {
    let (end, name) = cursor.word(|character| is_name_part(character) || character == '-');
    let sources = cursor
        .analysis
        .compiled
        .sources
        .iter()
        .filter(|_| cursor.analysis.source.text[end.offset..].trim_start().starts_with("fields"));
    sources
        .flat_map(|source| {
            syntax::parse(source, &mut Diagnostics::default()).into_iter().map(move |item| (source, item))
        })
        .find_map(|(source, item)| match item {
            Item::Fields(set) if set.name.text == name => Some((Site::new(source, set.name.span), set.span)),
            _ => None,
        })
}

pub fn definition(cursor: &Cursor<'_>, own_uri: &str) -> Option<Location> {
    let source = &cursor.analysis.source;
    let imported = || {
        let line = &source.text[source.line_start(cursor.offset)..source.line_end(cursor.offset)];
        let path = Path::new(&*source.name)
            .parent()?
            .join(line.trim().strip_prefix("import")?.split('"').nth(1)?)
            .canonicalize()
            .ok()?;
        Some(Site::new(&Source::new(&path.to_string_lossy(), ""), Span::default()))
    };
    let site = field_set(cursor).map(|(name, _)| name).or_else(|| binding(cursor)).or_else(imported)?;
    let uri = if site.source.name == source.name { own_uri.into() } else { file_uri(&site.source.name) };
    Some(Location::new(uri.parse().ok()?, positions::range(&site.source.text, site.span)))
}

pub fn hover(cursor: &Cursor<'_>) -> Option<Hover> {
    let (end, name) = cursor.word(is_name_part);
    let code = |text: &str| format!("```molt\n{text}\n```");
    let keyword = || {
        ITEM_WORDS
            .iter()
            .chain(&STATEMENT_WORDS)
            .find(|(word, _)| *word == name && end.line() == name)
            .map(|(_, form)| code(form))
    };
    let set = || field_set(cursor).map(|(name, whole)| code(&name.source.text[whole.range()]));
    let function = || {
        let called = Function::ALL
            .iter()
            .find(|function| function.name() == name && cursor.analysis.source.text[end.offset..].starts_with('('))?;
        Some(code(&format!("{name}: {}", called.signature_text())))
    };
    let value = keyword()
        .or_else(set)
        .or_else(function)
        .or_else(|| binding(cursor).map(|site| code(site.text())))
        .or_else(|| kind(cursor))
        .or_else(|| field(&end, name))?;
    Some(Hover { contents: HoverContents::Markup(MarkupContent { kind: MarkupKind::Markdown, value }), range: None })
}

fn kind(cursor: &Cursor<'_>) -> Option<String> {
    let pattern = kinds::parse(cursor.word(|character| is_name_part(character) || "./*-".contains(character)).1)?;
    let schemas = cursor.analysis.catalog.matching(&pattern.group, pattern.version.as_deref(), &pattern.kind);
    let scope = if schemas.first()?.namespaced { "namespaced" } else { "cluster-scoped" };
    let fixed: Vec<_> = cursor
        .analysis
        .compiled
        .rules
        .facts_touching(&pattern)
        .flat_map(|facts| &facts.immutables)
        .flat_map(|immutable| &immutable.paths)
        .collect();
    let fixed = if fixed.is_empty() {
        String::new()
    } else {
        format!("\n\nThe server may refuse a change to {}.", listed(fixed, 12, "or"))
    };
    Some(format!("`{pattern}`: {scope}, at {}.{fixed}", listed(schemas.iter().map(|schema| &schema.version), 6, "and")))
}

fn field(end: &Cursor<'_>, name: &str) -> Option<String> {
    let shape = *end.resolve(end.chain()).first().filter(|_| !name.is_empty())?;
    let choices =
        if shape.choices.is_empty() { String::new() } else { format!(", one of {}", listed(&shape.choices, 12, "or")) };
    let fields = if shape.fields.is_empty() {
        String::new()
    } else {
        format!(" with {}", listed(shape.fields.keys(), 12, "and"))
    };
    Some(format!("`{}`: {}{choices}{fields}", end.chain(), shape.ty.name()))
}
