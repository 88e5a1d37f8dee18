//! Something to tell the user about one object.

use std::fmt;

use super::Fault;
use crate::diagnostic::Severity;
use crate::ir::Rule;
use crate::object::origin::Place;
use crate::object::{Object, Path, Text};
use crate::source::Site;

/// Who a finding comes from.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum FindingOrigin {
    /// The user's rule of this name.
    Rule(Text),
    /// The API server, which refuses the change or would.
    Server,
    /// One of kmolt's own safeguards.
    Kmolt,
    /// A Bundle that cannot be deployed.
    Bundle,
}

impl FindingOrigin {
    /// What reports, Events and metrics show as the finding's rule.
    pub fn name(&self) -> &str {
        match self {
            FindingOrigin::Rule(name) => name,
            FindingOrigin::Server => "server",
            FindingOrigin::Kmolt => "kmolt",
            FindingOrigin::Bundle => "bundle",
        }
    }
}

impl From<&Rule> for FindingOrigin {
    fn from(rule: &Rule) -> FindingOrigin {
        FindingOrigin::Rule(rule.name.clone())
    }
}

impl fmt::Display for FindingOrigin {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.name())
    }
}

#[derive(Clone, Debug)]
pub struct Finding {
    pub origin: FindingOrigin,
    pub severity: Severity,
    pub message: String,
    pub help: Option<String>,
    pub paths: Vec<Path>,
    pub object: Object,
    /// The statement behind the finding.
    pub statement: Option<Site>,
    /// The subexpression that could not be evaluated.
    pub fault: Option<Site>,
    /// It comes from a check, or from what kmolt knows of the server, and not from an action or a safeguard.
    pub is_waivable: bool,
    /// The server refuses the update, and would take the object as a new one.
    pub is_of_immutable_field: bool,
}

impl Finding {
    pub fn new(
        origin: impl Into<FindingOrigin>,
        severity: Severity,
        object: &Object,
        message: impl Into<String>,
    ) -> Finding {
        let origin = origin.into();
        Finding {
            is_waivable: origin == FindingOrigin::Server,
            origin,
            severity,
            message: message.into(),
            help: None,
            paths: Vec::new(),
            object: object.clone(),
            statement: None,
            fault: None,
            is_of_immutable_field: false,
        }
    }

    pub fn of_fault(origin: impl Into<FindingOrigin>, object: &Object, fault: Fault) -> Finding {
        let help = fault
            .is_missing_field()
            .then(|| "guard it with `has(…)`, or give it a fallback with `.?field.orValue(…)`".into());
        Finding { help, fault: Some(fault.site), ..Finding::new(origin, Severity::Error, object, fault.message) }
    }

    /// The warning that stands in for a verdict that depends on what a deployer fills in.
    pub fn of_placeholder(origin: impl Into<FindingOrigin>, object: &Object, at: Path) -> Finding {
        let finding =
            Finding::new(origin, Severity::Warn, object, format!("`{at}` is not judged: it has a placeholder"));
        finding.at([at]).help("substitute or decrypt the manifests first to have it judged")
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

    pub fn waivable(self) -> Finding {
        Finding { is_waivable: true, ..self }
    }

    /// Where the first of its paths was written.
    pub fn place(&self) -> Option<Place> {
        self.object.locate(self.paths.first().unwrap_or(&Path::default()))
    }
}
