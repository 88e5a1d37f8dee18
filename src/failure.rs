//! Why a command could not run.

use crate::diagnostic::Diagnostic;
use crate::manifest::ReadError;
use crate::object::origin::Place;

#[derive(Clone, Debug, thiserror::Error)]
#[error("{message}")]
pub struct Failure {
    pub message: String,
    pub help: Option<String>,
    /// The file that is at fault, if one is known to be. The message names it too.
    pub place: Option<Box<Place>>,
    /// The errors of rules that do not compile.
    pub diagnostics: Vec<Diagnostic>,
}

impl Failure {
    pub fn new(message: impl Into<String>) -> Failure {
        Failure { message: message.into(), help: None, place: None, diagnostics: Vec::new() }
    }

    pub fn help(self, help: impl Into<String>) -> Failure {
        Failure { help: Some(help.into()), ..self }
    }

    pub fn of_rules(diagnostics: &[Diagnostic]) -> Failure {
        Failure {
            diagnostics: diagnostics.iter().filter(|diagnostic| diagnostic.is_error()).cloned().collect(),
            ..Failure::new("the rules do not compile")
        }
    }
}

impl From<ReadError> for Failure {
    fn from(error: ReadError) -> Failure {
        Failure {
            help: error.help.clone(),
            place: Some(Box::new(error.place.clone())),
            ..Failure::new(error.to_string())
        }
    }
}
