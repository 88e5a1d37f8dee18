//! The open files, and what the compiler makes of one of them.

use std::collections::HashMap;
use std::path::PathBuf;
use std::sync::Arc;

use lsp_types::{DiagnosticSeverity, NumberOrString, TextEdit};

use super::positions;
use crate::compile::Compiled;
use crate::diagnostic::Diagnostic;
use crate::project::{Draft, Project, RuleFiles, Schemas};
use crate::schema::Catalog;
use crate::source::{Source, Span};
use crate::syntax;

pub struct Document {
    pub path: PathBuf,
    pub text: String,
    /// The rule files of its project.
    pub rules: Vec<PathBuf>,
    pub schemas: Schemas,
}

/// By URI.
pub type Documents = HashMap<String, Document>;

/// One open file, compiled with its project.
pub struct Analysis {
    pub source: Arc<Source>,
    pub compiled: Compiled,
    pub catalog: Catalog,
}

impl Analysis {
    /// `None` if the file is not open.
    pub fn of(uri: &str, documents: &Documents) -> Option<Analysis> {
        let document = documents.get(uri)?;
        let loader = RuleFiles::default();
        for other in documents.values() {
            loader.provide(&other.path, other.text.clone());
        }
        let source = loader.provide(&document.path, document.text.clone());
        let roots = match loader.roots(&document.rules) {
            Ok(roots) if roots.contains(&source) => roots,
            // A file outside its project, or in one that cannot be read, is still checked by itself.
            Ok(_) | Err(_) => vec![source.clone()],
        };
        let draft = Draft::new(roots, loader, document.schemas.clone(), Vec::new());
        let Project { mut compiled, catalog } = draft.compile_with(&[]);
        compiled.warn_of_expired_waivers(jiff::Timestamp::now());
        Some(Analysis { source, compiled, catalog })
    }

    pub fn diagnostics(&self) -> Vec<lsp_types::Diagnostic> {
        let own = self.compiled.diagnostics.iter().filter(|diagnostic| diagnostic.site.source.name == self.source.name);
        own.map(|diagnostic| self.for_editor(diagnostic)).collect()
    }

    fn for_editor(&self, diagnostic: &Diagnostic) -> lsp_types::Diagnostic {
        let mut message = diagnostic.message.clone();
        if let Some(help) = &diagnostic.help {
            message += &format!("\nhelp: {help}");
        }
        lsp_types::Diagnostic {
            range: positions::range(&self.source.text, diagnostic.site.span),
            severity: Some(if diagnostic.is_error() { DiagnosticSeverity::ERROR } else { DiagnosticSeverity::WARNING }),
            code: Some(NumberOrString::String(diagnostic.code.name().into())),
            source: Some("kmolt".into()),
            message,
            ..lsp_types::Diagnostic::default()
        }
    }

    /// `None` if the file does not parse.
    pub fn formatting(&self) -> Option<Vec<TextEdit>> {
        let text = &self.source.text;
        let formatted = syntax::format(&self.source).ok()?;
        if formatted == *text {
            return Some(Vec::new());
        }
        Some(vec![TextEdit::new(positions::range(text, Span::new(0, text.len())), formatted)])
    }
}
