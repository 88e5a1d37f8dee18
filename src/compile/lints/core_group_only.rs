//! A bare `*` as a kind, which looks like every kind and is only those of the core group.

use super::subject::Subject;
use crate::diagnostic::{Code, Diagnostics};
use crate::ir::{KindPattern, Rule};

pub fn check(_: &Subject<'_>, rule: &Rule, diagnostics: &mut Diagnostics) {
    let is_bare = |kind: &KindPattern| kind.group.is_empty() && kind.version.is_none() && kind.kind.as_str() == "*";
    for selection in rule.selections() {
        // Beside `apps/*` it is plain that each stands for one group.
        let names_another_group = selection.kinds.iter().any(|kind| !kind.group.is_empty());
        if selection.kinds.iter().any(is_bare) && !names_another_group {
            diagnostics
                .add(
                    Code::CoreGroupOnly,
                    rule.site.clone(),
                    "`*` is only the kinds of the core group, so a Deployment is not among them",
                )
                .help("name each group, as in `v1/*, apps/*, batch/*`, or use `workload kinds`");
        }
    }
}
