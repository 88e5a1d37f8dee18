//! Something to tell the user about one object.

use super::Fault;
use crate::diagnostic::Severity;
use crate::object::origin::Place;
use crate::object::{Object, Path, Text};
use crate::source::Site;

/// The rule name of what the API server itself would refuse.
pub const SERVER: &str = "server";

#[derive(Clone, Debug)]
pub struct Finding {
    pub rule: Text,
    pub severity: Severity,
    pub message: String,
    pub help: Option<String>,
    pub paths: Vec<Path>,
    pub object: Object,
    /// The statement behind the finding.
    pub statement: Option<Site>,
    /// The subexpression that could not be evaluated.
    pub fault: Option<Site>,
}

impl Finding {
    pub fn new(rule: &str, severity: Severity, object: &Object, message: impl Into<String>) -> Finding {
        let (rule, message, object) = (rule.into(), message.into(), object.clone());
        Finding { rule, severity, message, help: None, paths: Vec::new(), object, statement: None, fault: None }
    }

    pub fn of_fault(rule: &str, object: &Object, fault: Fault) -> Finding {
        let help = fault
            .is_missing_field()
            .then(|| "guard it with `has(…)`, or give it a fallback with `.?field.orValue(…)`".into());
        Finding { help, fault: Some(fault.site), ..Finding::new(rule, Severity::Error, object, fault.message) }
    }

    pub fn at(self, paths: impl IntoIterator<Item = Path>) -> Finding {
        Finding { paths: paths.into_iter().collect(), ..self }
    }

    pub fn help(self, help: impl Into<String>) -> Finding {
        Finding { help: Some(help.into()), ..self }
    }

    pub fn by(self, statement: &Site) -> Finding {
        Finding { statement: Some(statement.clone()), ..self }
    }

    /// Where the first of its paths was written.
    pub fn place(&self) -> Option<Place> {
        self.object.locate(self.paths.first().unwrap_or(&Path::default()))
    }
}
