//! Hover, and go to definition.

use std::path::Path;

use lsp_types::{Hover, HoverContents, Location, MarkupContent, MarkupKind};

use super::cursor::Cursor;
use super::positions;
use crate::compile::kinds;
use crate::compile::outline::{Definition, Sort};
use crate::ir::Function;
use crate::report::file_uri;
use crate::source::{Site, Source, Span};
use crate::syntax::{ITEM_WORDS, STATEMENT_WORDS};
use crate::wording::listed;

fn is_name_part(character: char) -> bool {
    character.is_ascii_alphanumeric() || character == '_'
}

/// The `let` that the name under the cursor reads.
fn binding(cursor: &Cursor<'_>) -> Option<Site> {
    let (end, name) = cursor.word(is_name_part);
    if end.chain() != name {
        return None;
    }
    let in_file =
        cursor.analysis.compiled.rules.rules.iter().filter(|rule| rule.site.source.name == cursor.analysis.source.name);
    let rule = in_file.filter(|rule| rule.site.span.start <= cursor.offset).max_by_key(|rule| rule.site.span.start)?;
    rule.lets.iter().find(|binding| binding.name == name).map(|binding| binding.site.clone())
}

/// The set, function, param or waived rule that is named under the cursor.
fn item<'c>(cursor: &Cursor<'c>) -> Option<&'c Definition> {
    let (end, dashed) = cursor.word(|character| is_name_part(character) || character == '-');
    let (name_end, name) = cursor.word(is_name_part);
    let is_bare = name_end.chain() == name && !cursor.is_in_path();
    let is_named = |definition: &&Definition| match definition.sort {
        Sort::FieldSet => definition.name.text() == dashed && end.after().trim_start().starts_with("fields"),
        Sort::KindSet(_) => definition.name.text() == dashed && end.after().trim_start().starts_with("kinds"),
        Sort::Rule => {
            definition.name.text() == dashed && end.line().strip_prefix("waive ").map(str::trim) == Some(dashed)
        }
        Sort::Function => definition.name.text() == name && is_bare && name_end.after().starts_with('('),
        Sort::Param => definition.name.text() == name && is_bare && binding(cursor).is_none(),
    };
    cursor.analysis.compiled.definitions.iter().rfind(is_named)
}

/// The start of the file that the cursor's line imports.
fn imported_file(cursor: &Cursor<'_>) -> Option<Site> {
    let source = &cursor.analysis.source;
    let line = &source.text[source.line_start(cursor.offset)..source.line_end(cursor.offset)];
    let written = line.trim().strip_prefix("import")?.split('"').nth(1)?;
    let path = Path::new(&*source.name).parent()?.join(written).canonicalize().ok()?;
    Some(Site::new(&Source::new(&path.to_string_lossy(), ""), Span::default()))
}

pub fn definition(cursor: &Cursor<'_>, own_uri: &str) -> Option<Location> {
    let site = item(cursor)
        .filter(|item| !item.is_standard)
        .map(|item| item.name.clone())
        .or_else(|| binding(cursor))
        .or_else(|| imported_file(cursor))?;
    let uri =
        if site.source.name == cursor.analysis.source.name { own_uri.into() } else { file_uri(&site.source.name) };
    Some(Location::new(uri.parse().ok()?, positions::range(&site.source.text, site.span)))
}

pub fn hover(cursor: &Cursor<'_>) -> Option<Hover> {
    let value = describe_keyword(cursor)
        .or_else(|| item(cursor).map(|item| code(&item.name.source.text[item.whole.range()])))
        .or_else(|| describe_function(cursor))
        .or_else(|| binding(cursor).map(|site| code(site.text())))
        .or_else(|| describe_kind(cursor))
        .or_else(|| describe_field(cursor))?;
    Some(Hover { contents: HoverContents::Markup(MarkupContent { kind: MarkupKind::Markdown, value }), range: None })
}

fn code(text: &str) -> String {
    format!("```molt\n{text}\n```")
}

fn describe_keyword(cursor: &Cursor<'_>) -> Option<String> {
    let (end, name) = cursor.word(is_name_part);
    if end.line() != name {
        return None;
    }
    let (_, form) = ITEM_WORDS.iter().chain(&STATEMENT_WORDS).find(|(word, _)| *word == name)?;
    Some(code(form))
}

fn describe_function(cursor: &Cursor<'_>) -> Option<String> {
    let (end, name) = cursor.word(is_name_part);
    if !end.after().starts_with('(') {
        return None;
    }
    let function = Function::ALL.iter().find(|function| function.name() == name)?;
    Some(code(&format!("{name}: {}", function.signature_text())))
}

fn describe_kind(cursor: &Cursor<'_>) -> Option<String> {
    let (_, word) = cursor.word(|character| is_name_part(character) || "./*-".contains(character));
    let pattern = kinds::parse(word)?;
    let schemas = cursor.analysis.catalog.matching(&pattern.group, pattern.version.as_deref(), &pattern.kind);
    let scope = if schemas.first()?.namespaced { "namespaced" } else { "cluster-scoped" };
    let versions = listed(schemas.iter().map(|schema| &schema.version), 6, "and");
    let mut text = format!("`{pattern}`: {scope}, at {versions}.");

    let immutables = cursor.analysis.compiled.rules.facts_touching(&pattern).flat_map(|facts| &facts.immutables);
    let paths: Vec<_> = immutables.flat_map(|immutable| &immutable.paths).collect();
    if !paths.is_empty() {
        text += &format!("\n\nThe server may refuse a change to {}.", listed(paths, 12, "or"));
    }
    Some(text)
}

fn describe_field(cursor: &Cursor<'_>) -> Option<String> {
    let (end, name) = cursor.word(is_name_part);
    if name.is_empty() {
        return None;
    }
    let shape = *end.resolve(end.chain()).first()?;
    let mut text = format!("`{}`: {}", end.chain(), shape.ty.name());
    if !shape.choices.is_empty() {
        text += &format!(", one of {}", listed(&shape.choices, 12, "or"));
    }
    if !shape.fields.is_empty() {
        text += &format!(" with {}", listed(shape.fields.keys(), 12, "and"));
    }
    Some(text)
}
