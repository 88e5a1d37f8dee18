//! An `all` that has to look at every candidate for every object.

use super::Subject;
use crate::diagnostic::{Code, Diagnostics};
use crate::ir::{Expr, Rule, Uses};

pub fn check(_: &Subject<'_>, rule: &Rule, diagnostics: &mut Diagnostics) {
    let varies = |expression: &Expr| !Uses { it: false, ..expression.uses(&rule.lets) }.is_constant();
    for others in rule.others().filter(|others| !others.join.as_ref().is_some_and(|join| varies(&join.ours))) {
        if let Some(filter) = others.selection.filter.as_ref().filter(|filter| varies(filter)) {
            diagnostics
                .add(
                    Code::UnindexedJoin,
                    filter.site.clone(),
                    "no index can answer this, so each change re-evaluates every selected object",
                )
                .help("add `&& it.FIELD == VALUE`, with `it` alone on one side");
        }
    }
}
