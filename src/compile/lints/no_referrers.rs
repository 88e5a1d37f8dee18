//! `rotate`, `collect` or `restart users` on a kind whose users are unknown.

use super::subject::Subject;
use crate::diagnostic::{Code, Diagnostics};
use crate::ir::Rule;

pub fn check(subject: &Subject<'_>, rule: &Rule, diagnostics: &mut Diagnostics) {
    check_restart(subject, rule, diagnostics);
    let Some(site) = rule.rotate.as_ref().map(|rotate| &rotate.site).or(rule.collect_site.as_ref()) else { return };
    for kind in &rule.selection.kinds {
        if !subject.rules.facts_touching(kind).any(|facts| facts.users_known) {
            let help = format!("add `kind {kind} {{ used by KIND at PATH }}`, or `used by nothing`");
            diagnostics
                .add(
                    Code::NoReferrers,
                    site.clone(),
                    format!("nothing says what uses `{kind}`, so every revision would look unused"),
                )
                .help(help);
        }
    }
}

fn check_restart(subject: &Subject<'_>, rule: &Rule, diagnostics: &mut Diagnostics) {
    let Some(restart) = &rule.restart else { return };
    for kind in &rule.selection.kinds {
        if subject.rules.restartable_users(kind).is_empty() {
            diagnostics
                .add(
                    Code::NoReferrers,
                    restart.site.clone(),
                    format!("no kind is known to use `{kind}` in its `@pod`, so nothing would restart"),
                )
                .help(format!("add `kind {kind} {{ used by KIND at @pod.PATH }}`"));
        }
    }
}
