//! Rule text to a syntax tree with spans, and back to text in the canonical layout.

mod builder;
mod expression;
mod format;
mod grammar;
mod habits;
mod items;
mod literal;
mod mistakes;
mod parser;
mod path;
pub mod tree;

pub use expression::MAX_DEPTH;
pub use format::format;
pub use habits::{ITEM_WORDS, STATEMENT_WORDS};
pub use parser::{MAX_FILE_BYTES, is_expression, parse, parse_expression, parse_path};
