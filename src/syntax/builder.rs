//! The state shared by the code that turns pest's pairs into a tree: `items.rs`, `expression.rs` and `mistakes.rs`.

use std::sync::Arc;

use super::literal::InvalidLiteral;
use crate::diagnostic::{Code, Diagnostic, Diagnostics};
use crate::source::{Site, Source, Span};

pub struct Builder<'b> {
    pub source: &'b Arc<Source>,
    pub diagnostics: &'b mut Diagnostics,
}

impl Builder<'_> {
    pub fn error(&mut self, code: Code, span: Span, message: impl Into<String>) -> &mut Diagnostic {
        self.diagnostics.add(code, Site::new(self.source, span), message)
    }

    pub fn invalid_literal(&mut self, span: Span, problem: &InvalidLiteral) {
        self.error(Code::Syntax, span, problem.to_string()).help(problem.help());
    }
}
