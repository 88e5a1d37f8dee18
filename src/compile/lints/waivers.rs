//! Waivers that lift nothing.

use jiff::Timestamp;

use super::subject::Subject;
use crate::diagnostic::{Code, Diagnostics};
use crate::ir::{Rule, RuleSet, Test, Waiver};
use crate::object::GroupKind;

pub fn check_idle(subject: &Subject<'_>, diagnostics: &mut Diagnostics) {
    let rules = subject.rules;
    for variants in rules.waivers.chunk_by(|a, b| a.site.id() == b.site.id()) {
        let Waiver { rule: name, site, .. } = &variants[0];
        if name == "server" {
            continue;
        }
        let named: Vec<&Rule> = rules.rules.iter().filter(|rule| rule.name == *name).collect();
        if named.is_empty() {
            diagnostics.add(Code::IdleWaiver, site.clone(), format!("there is no rule named `{name}`")).suggest(
                name,
                rules.names(),
                "remove the waiver",
            );
        } else if !named.iter().any(|rule| rule.has_checks()) {
            diagnostics
                .add(
                    Code::IdleWaiver,
                    site.clone(),
                    format!("rule `{name}` has no checks, and a waiver lifts no action"),
                )
                .help("narrow the rule's selection instead");
        } else if !named.iter().any(|rule| variants.iter().any(|waiver| can_apply(waiver, rule))) {
            diagnostics
                .add(Code::IdleWaiver, site.clone(), format!("rule `{name}` selects none of these objects"))
                .help(format!("compare it with the rule's selection, at {}", named[0].site.place()));
        }
    }
}

/// A `require` is about the kind's CRD too.
fn can_apply(waiver: &Waiver, rule: &Rule) -> bool {
    let asks_of_crds = rule.checks.iter().any(|check| matches!(check.test, Test::Require(_) | Test::Subresource(_)));
    waiver.selection.overlaps(&rule.selection)
        || (asks_of_crds && waiver.selection.kinds.iter().any(|kind| kind.matches_kind(&GroupKind::crd())))
}

pub fn check_expired(rules: &RuleSet, now: Timestamp, diagnostics: &mut Diagnostics) {
    for waiver in rules.waivers.iter().filter(|waiver| waiver.has_expired(now)) {
        let Some(until) = waiver.until else { continue };
        diagnostics
            .add(Code::ExpiredWaiver, waiver.site.clone(), format!("this waiver ended on {until}, and lifts nothing"))
            .help("remove it or give it a later date, and run `kmolt install` again");
    }
}
