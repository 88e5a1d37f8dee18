//! A path of `immutable` under which no change can be found.

use super::Subject;
use crate::diagnostic::{Code, Diagnostics};
use crate::ir::{Immutable, Rule};
use crate::object::{Path, Segment};

pub fn check(_: &Subject<'_>, rule: &Rule, diagnostics: &mut Diagnostics) {
    for (statement, site) in rule.immutables() {
        for path in &statement.paths {
            if let Some(help) = why_idle(statement, path) {
                diagnostics
                    .add(Code::EmptyRule, site.clone(), format!("`immutable` can find no change in `{path}`"))
                    .help(help);
            }
        }
    }
}

fn why_idle(statement: &Immutable, path: &Path) -> Option<&'static str> {
    if ["finalizers", "ownerReferences"].iter().any(|list| Path::of(&["metadata", list]).covers(path)) {
        return Some("finalizers and owner references are left out, so that deletions can finish");
    }
    if statement.except.contains(path) {
        return Some("`except` leaves all of it out");
    }
    match path.0.as_slice() {
        [.., Segment::ByKey(key), Segment::Field(field)] if key == field => {
            Some("items are paired by that field; to keep every item, write `grow only LIST[by KEY]`")
        }
        _ => None,
    }
}
