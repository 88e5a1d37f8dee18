//! Two rules that differ only in name.

use std::collections::HashMap;

use super::subject::Subject;
use crate::diagnostic::{Code, Diagnostics};
use crate::ir::Rule;

pub fn check(subject: &Subject<'_>, diagnostics: &mut Diagnostics) {
    let mut seen = HashMap::new();
    for rule in &subject.rules.rules {
        // A rule that cannot be written out cannot be compared, so it is not a duplicate.
        let Ok(meaning) = meaning_of(rule) else { continue };
        if let Some(first) = seen.insert(meaning, rule) {
            diagnostics
                .add(Code::DuplicateRule, rule.site.clone(), format!("this rule says the same as `{}`", first.name))
                .help(format!("remove it, or the one at {}", first.site.place()));
        }
    }
}

/// The rule as JSON, without its name, its description and the ids that are made from its name.
fn meaning_of(rule: &Rule) -> serde_json::Result<String> {
    let whens: Vec<_> = rule.whens.iter().map(|when| (&when.condition, when.hold, &when.actions)).collect();
    let meaning = (
        &rule.selection,
        &rule.lets,
        &rule.checks,
        &rule.recreates,
        &rule.undeletables,
        &rule.restart,
        &rule.expansion,
        &rule.rotate,
        rule.grace,
        &rule.sets,
        &rule.conditions,
        whens,
    );
    serde_json::to_string(&meaning)
}
