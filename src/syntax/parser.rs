//! The ways into the parser: a file, one expression, or one path.

use std::sync::Arc;

use pest::Parser;

use super::builder::Builder;
use super::grammar::{Grammar, Pair, Rule};
use super::tree::{Expr, Item};
use crate::diagnostic::{Code, Diagnostics};
use crate::object::Path;
use crate::source::{Source, Span};

pub const MAX_FILE_BYTES: usize = 1 << 20;

/// Every item that can be made out. What cannot is reported.
pub fn parse(source: &Arc<Source>, diagnostics: &mut Diagnostics) -> Vec<Item> {
    let mut builder = Builder { source, diagnostics };
    if source.text.len() > MAX_FILE_BYTES {
        report_too_large(&mut builder);
        return Vec::new();
    }
    let Ok(pairs) = Grammar::parse(Rule::file, &source.text) else {
        builder.mistake(Rule::lone_item, Span::new(0, source.text.len()));
        return Vec::new();
    };
    pairs.flat_map(Pair::into_inner).filter_map(|pair| builder.item(pair)).collect()
}

/// A source that is one expression.
pub fn parse_expression(source: &Arc<Source>, diagnostics: &mut Diagnostics) -> Option<Expr> {
    let mut builder = Builder { source, diagnostics };
    if source.text.len() > MAX_FILE_BYTES {
        report_too_large(&mut builder);
        return None;
    }
    let whole = first_pair(Rule::lone_expression, &source.text);
    let Some(expression) = whole.and_then(|whole| whole.into_inner().next()) else {
        builder.mistake(Rule::lone_expression, Span::new(0, source.text.len()));
        return None;
    };
    Some(builder.expression(expression))
}

/// Whether `text` has the syntax of one expression.
pub fn is_expression(text: &str) -> bool {
    first_pair(Rule::lone_expression, text).is_some()
}

/// A path, as a rule would write it.
pub fn parse_path(text: &str) -> Option<Path> {
    let pair = first_pair(Rule::path, text)?;
    if pair.as_str() != text {
        return None;
    }
    let mut builder = Builder { source: &Source::new("", text), diagnostics: &mut Diagnostics::default() };
    let written = builder.path(pair)?;
    if written.alias.is_some() { None } else { Some(written.path) }
}

fn first_pair(rule: Rule, text: &str) -> Option<Pair<'_>> {
    Grammar::parse(rule, text).ok()?.next()
}

fn report_too_large(builder: &mut Builder<'_>) {
    builder
        .error(Code::Limit, Span::default(), "the file is larger than the limit of 1 MiB")
        .help("split it, and `import` the parts");
}
