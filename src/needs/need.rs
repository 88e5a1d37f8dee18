//! One need: which objects, which of their fields, what is done with them, and why.

use std::collections::BTreeSet;

use super::scope::Scope;
use crate::ir::KindPattern;
use crate::ir::reads::Mask;
use crate::object::labels::Selector;
use crate::object::marks;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Verb {
    Get,
    List,
    Watch,
    Create,
    Patch,
    PatchStatus,
    Delete,
}

impl Verb {
    pub fn writes(self) -> bool {
        !matches!(self, Verb::Get | Verb::List | Verb::Watch)
    }
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Purpose {
    /// A rule selects them.
    Subject,
    /// A rule rotates or collects them. Its sources and revisions are compared whole, whatever the fields say.
    Revisions,
    /// An `all` reads them.
    Join,
    /// They may name a revision, by a `used by` fact.
    User,
    /// They may name a revision, by a `held by` fact.
    Holder,
    /// They are read just before a delete, and may hold it.
    Evidence,
    /// A `run` starts them, or takes their template.
    Job,
    /// They say which kinds there are.
    Definition,
}

#[derive(Clone, Debug)]
pub struct Need {
    pub kind: KindPattern,
    pub scope: Scope,
    pub fields: Mask,
    pub verbs: BTreeSet<Verb>,
    pub purpose: Purpose,
    /// Only a project's facts call for it.
    pub is_of_project: bool,
}

impl Need {
    /// To list and watch the identity of the objects.
    pub(super) fn new(kind: &KindPattern, scope: Scope, purpose: Purpose) -> Need {
        let verbs = BTreeSet::from([Verb::List, Verb::Watch]);
        let mut need =
            Need { kind: kind.clone(), scope, fields: Mask::default(), verbs, purpose, is_of_project: false };
        need.fields.keep(&["apiVersion"]);
        need.fields.keep(&["kind"]);
        for field in ["name", "namespace", "uid", "resourceVersion", "deletionTimestamp"] {
            need.fields.keep(&["metadata", field]);
        }
        for label in [marks::REVISION, marks::OWNER, marks::RULE, marks::SOURCE, marks::PAUSED] {
            need.fields.keep(&["metadata", "labels", label]);
        }
        need
    }

    pub(super) fn keep_labels(&mut self, selector: &Selector) {
        for requirement in &selector.0 {
            self.fields.keep(&["metadata", "labels", &requirement.key]);
        }
    }

    pub fn is_watched(&self) -> bool {
        self.verbs.contains(&Verb::Watch)
    }

    /// The scope of the one watch that serves all of `needs`. `None` if none of them is watched.
    pub fn watched_scope<'n>(needs: impl IntoIterator<Item = &'n Need>) -> Option<Scope> {
        let mut watched = needs.into_iter().filter(|need| need.is_watched());
        let mut scope = watched.next()?.scope.clone();
        for need in watched {
            scope.include(&need.scope);
        }
        Some(scope)
    }
}
