//! `undeletable`.

use super::fault::Fault;
use super::finding::Finding;
use super::scope::{Caller, Inputs, Scope, selects};
use crate::diagnostic::Severity;
use crate::ir::{Rule, RuleSet, Undeletable};
use crate::object::{Object, marks};

pub const UNDELETABLE: &str = "it may not be deleted";

/// The findings about deleting `stored`, which is `seen` with its defaults. A statement that cannot be evaluated is one.
pub fn judge_deletion(rules: &RuleSet, stored: &Object, seen: &Object, caller: Option<&Caller>) -> Vec<Finding> {
    let mut findings = Vec::new();
    for rule in &rules.rules {
        for statement in &rule.undeletables {
            let scope = Scope::new(&rule.lets, Inputs { caller, ..Inputs::of(seen.value()) });
            let finding = match applies(rule, statement, seen, &scope) {
                Ok(false) => continue,
                Ok(true) => {
                    let message =
                        statement.message.as_ref().map_or(UNDELETABLE.into(), |message| scope.render(message));
                    let help = format!(
                        "if that is intended, first annotate the live object with `{}: \"true\"`",
                        marks::ALLOW_DELETE
                    );
                    Finding::new(rule, statement.severity, stored, message).help(help)
                }
                Err(fault) if statement.severity.fails() => Finding::of_fault(rule, stored, fault),
                Err(fault) => Finding { severity: Severity::Warn, ..Finding::of_fault(rule, stored, fault) },
            };
            findings.push(finding.by(&statement.site).waivable());
        }
    }
    findings
}

fn applies(rule: &Rule, statement: &Undeletable, seen: &Object, scope: &Scope<'_>) -> Result<bool, Fault> {
    if !selects(&rule.selection, seen)? {
        return Ok(false);
    }
    statement.guard.as_ref().map_or(Ok(true), |guard| scope.test(guard))
}
