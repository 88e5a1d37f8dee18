//! Rule text to a syntax tree with spans, and back to text in the canonical layout.

mod expression;
mod format;
mod habits;
mod items;
mod literal;
mod mistakes;
pub mod tree;

use std::sync::Arc;

use pest::Parser;

pub use expression::MAX_DEPTH;
pub use format::format;
pub use habits::{ITEM_WORDS, STATEMENT_WORDS};

use crate::diagnostic::{Code, Diagnostic, Diagnostics};
use crate::source::{Site, Source, Span};

pub const MAX_FILE_BYTES: usize = 1 << 20;

#[derive(pest_derive::Parser)]
#[grammar = "../grammar/kmolt.pest"]
struct Grammar;

type Pair<'t> = pest::iterators::Pair<'t, Rule>;

fn span_of(pair: &Pair<'_>) -> Span {
    Span::new(pair.as_span().start(), pair.as_span().end())
}

struct Builder<'b> {
    source: &'b Arc<Source>,
    diagnostics: &'b mut Diagnostics,
}

impl Builder<'_> {
    fn error(&mut self, code: Code, span: Span, message: impl Into<String>) -> &mut Diagnostic {
        self.diagnostics.add(code, Site::new(self.source, span), message)
    }

    fn fits(&mut self) -> bool {
        let fits = self.source.text.len() <= MAX_FILE_BYTES;
        if !fits {
            self.error(Code::Limit, Span::default(), "the file is larger than the limit of 1 MiB")
                .help("split it, and `import` the parts");
        }
        fits
    }
}

/// Every item that can be made out. What cannot is reported.
pub fn parse(source: &Arc<Source>, diagnostics: &mut Diagnostics) -> Vec<tree::Item> {
    let mut builder = Builder { source, diagnostics };
    if !builder.fits() {
        return Vec::new();
    }
    match Grammar::parse(Rule::file, &source.text) {
        Ok(pairs) => pairs.flat_map(Pair::into_inner).filter_map(|pair| builder.item(pair)).collect(),
        Err(_) => {
            builder.mistake(Rule::lone_item, Span::new(0, source.text.len()));
            Vec::new()
        }
    }
}

/// A source that is one expression.
pub fn parse_expression(source: &Arc<Source>, diagnostics: &mut Diagnostics) -> Option<tree::Expr> {
    let mut builder = Builder { source, diagnostics };
    if !builder.fits() {
        return None;
    }
    let parsed = Grammar::parse(Rule::lone_expression, &source.text).ok();
    let expression = parsed.and_then(|mut pairs| pairs.next()?.into_inner().next());
    if expression.is_none() {
        builder.mistake(Rule::lone_expression, Span::new(0, source.text.len()));
    }
    expression.map(|pair| builder.expression(pair))
}

/// A path, as a rule would write it.
pub fn parse_path(text: &str) -> Option<crate::object::Path> {
    let pair = Grammar::parse(Rule::path, text).ok()?.next().filter(|pair| pair.as_str() == text)?;
    Builder { source: &Source::new("", text), diagnostics: &mut Diagnostics::default() }
        .path(pair)
        .map(|written| written.path)
}
