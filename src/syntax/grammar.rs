//! The parser that pest generates from `grammar/kmolt.pest`, and helpers for reading its pairs.

use super::tree::Word;
use crate::source::Span;

#[derive(pest_derive::Parser)]
#[grammar = "../grammar/kmolt.pest"]
pub struct Grammar;

pub type Pair<'t> = pest::iterators::Pair<'t, Rule>;

pub fn span_of(pair: &Pair<'_>) -> Span {
    Span::new(pair.as_span().start(), pair.as_span().end())
}

pub fn word(pair: &Pair<'_>) -> Word {
    Word { text: pair.as_str().into(), span: span_of(pair) }
}

/// The direct children of `pair` that `rule` matched.
pub fn parts<'t>(pair: &Pair<'t>, rule: Rule) -> impl Iterator<Item = Pair<'t>> + use<'t> {
    pair.clone().into_inner().filter(move |part| part.as_rule() == rule)
}

/// The first direct child of `pair` that `rule` matched.
pub fn part<'t>(pair: &Pair<'t>, rule: Rule) -> Option<Pair<'t>> {
    parts(pair, rule).next()
}

/// The name in an `alias_name`, without its `@`.
pub fn alias_word(pair: &Pair<'_>) -> Word {
    Word { text: pair.as_str().trim_start_matches('@').into(), span: span_of(pair) }
}
