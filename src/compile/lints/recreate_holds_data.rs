//! `else recreate` on a kind whose deletion loses data.

use super::subject::Subject;
use crate::diagnostic::{Code, Diagnostics};
use crate::ir::Rule;

pub fn check(subject: &Subject<'_>, rule: &Rule, diagnostics: &mut Diagnostics) {
    for recreate in &rule.recreates {
        for kind in &rule.selection.kinds {
            let mut facts = subject.rules.facts_touching(kind).flat_map(|facts| &facts.holds_data);
            let Some(fact) = facts.find(|fact| !(fact.in_dependents && recreate.orphan)) else { continue };
            let help = if fact.in_dependents {
                "write `else recreate orphan`, which keeps its dependents"
            } else {
                "only objects annotated `kmolt.dev/allow-delete: \"true\"` will be recreated; the others are denied"
            };
            diagnostics
                .add(Code::RecreateHoldsData, recreate.site.clone(), format!("deleting a `{kind}` can lose data"))
                .help(help);
        }
    }
}
