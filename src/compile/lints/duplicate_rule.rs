//! Two rules that differ only in name.

use std::collections::HashMap;

use super::Subject;
use crate::diagnostic::{Code, Diagnostics};

pub fn check(subject: &Subject<'_>, diagnostics: &mut Diagnostics) {
    let mut seen = HashMap::new();
    for rule in &subject.rules.rules {
        let whens: Vec<_> = rule.whens.iter().map(|when| (&when.condition, when.hold, &when.actions)).collect();
        let meaning = (
            &rule.selection,
            &rule.lets,
            &rule.checks,
            &rule.recreates,
            &rule.rotate,
            rule.grace,
            &rule.sets,
            &rule.conditions,
            whens,
        );
        if let Some(first) = seen.insert(serde_json::to_string(&meaning).unwrap_or_default(), rule) {
            diagnostics
                .add(Code::DuplicateRule, rule.site.clone(), format!("this rule says the same as `{}`", first.name))
                .help(format!("remove it, or the one at {}", first.site.place()));
        }
    }
}
