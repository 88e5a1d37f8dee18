//! An `all` that has to look at every candidate for every object.

use super::subject::Subject;
use crate::diagnostic::{Code, Diagnostics};
use crate::ir::{Expr, Rule};

pub fn check(_: &Subject<'_>, rule: &Rule, diagnostics: &mut Diagnostics) {
    let varies = |expression: &Expr| !expression.uses(&rule.lets).is_constant_but_for_it();
    for others in rule.others() {
        let Some(filter) = &others.selection.filter else { continue };
        let is_indexed = others.join.as_ref().is_some_and(|join| varies(&join.ours));
        if varies(filter) && !is_indexed {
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
