//! Path pairs to trees.

use super::builder::Builder;
use super::grammar::{Pair, Rule, alias_word, part, span_of};
use super::tree::WrittenPath;
use crate::diagnostic::Code;
use crate::object::{ItemKey, KeyValue, Segment};

const MAX_PATH_SEGMENTS: usize = 64;

impl Builder<'_> {
    pub(super) fn path(&mut self, pair: Pair<'_>) -> Option<WrittenPath> {
        let mut written = WrittenPath { span: span_of(&pair), ..WrittenPath::default() };
        for inner in pair.into_inner() {
            let segment = match inner.as_rule() {
                Rule::alias_name => {
                    written.alias = Some(alias_word(&inner));
                    continue;
                }
                Rule::field_name => Segment::field(inner.as_str()),
                Rule::string => Segment::Field(self.string(&inner).text),
                Rule::each => Segment::Each,
                // A position too large to parse is past the end of every list, as this one is.
                Rule::position => Segment::Index(inner.as_str().parse().unwrap_or(i32::MAX as usize)),
                Rule::item_key => Segment::Item(Box::new(self.item_key(&inner)?)),
                Rule::by_key => Segment::ByKey(part(&inner, Rule::field_name)?.as_str().into()),
                _ => continue,
            };
            written.path.0.push(segment);
            written.spans.push(span_of(&inner));
        }
        if written.spans.len() > MAX_PATH_SEGMENTS {
            self.error(
                Code::Limit,
                written.span,
                format!("the path is longer than the limit of {MAX_PATH_SEGMENTS} segments"),
            );
            return None;
        }
        Some(written)
    }

    fn item_key(&mut self, pair: &Pair<'_>) -> Option<ItemKey> {
        let field = part(pair, Rule::field_name)?.as_str().into();
        if let Some(string) = part(pair, Rule::string) {
            return Some(ItemKey { field, value: KeyValue::Text(self.string(&string).text) });
        }
        let digits = part(pair, Rule::integer)?;
        let Ok(number) = digits.as_str().parse() else {
            self.error(Code::Syntax, span_of(&digits), "the number is too large for an int")
                .help("quote it if the key is a string");
            return None;
        };
        Some(ItemKey { field, value: KeyValue::Int(number) })
    }
}
