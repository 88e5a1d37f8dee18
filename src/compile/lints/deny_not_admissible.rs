//! A `deny` that the API server cannot enforce.

use super::subject::Subject;
use crate::diagnostic::{Code, Diagnostics, Severity};
use crate::ir::{Rule, Test};

pub fn check(_: &Subject<'_>, rule: &Rule, diagnostics: &mut Diagnostics) {
    for check in rule.checks.iter().filter(|check| check.severity == Severity::Deny) {
        // Requiring status fields is a demand on the CRD, which nobody expects of admission.
        let is_contract =
            matches!(check.test, Test::Subresource(_)) || (matches!(check.test, Test::Require(_)) && check.uses.status);
        if !is_contract && let Some(obstacle) = rule.admission_obstacle(check) {
            diagnostics
                .add(
                    Code::DenyNotAdmissible,
                    check.site.clone(),
                    format!("this check {obstacle}, so a cluster will report it but not refuse it"),
                )
                .help("write `else warn`, or allow this lint if `kmolt check` in CI is the gate");
        }
    }
    for undeletable in rule.undeletables.iter().filter(|undeletable| undeletable.severity == Severity::Deny) {
        if let Some(obstacle) = rule.obstacle_for(undeletable.uses) {
            diagnostics
                .add(
                    Code::DenyNotAdmissible,
                    undeletable.site.clone(),
                    format!("this check {obstacle}, so it holds only kmolt's own deletions"),
                )
                .help("a condition on `status` can move from the rule's `where` to the `if` of `undeletable`");
        }
    }
}
