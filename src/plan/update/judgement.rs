//! The rules' checks, and the server's, over one desired object.

use super::claim_templates::{deny_smaller_templates, resizes};
use super::refusal::server_refusal;
use super::target::Target;
use super::trigger::{RecreationTrigger, add_triggers};
use crate::eval::{Finding, FindingOrigin, Inputs, Joins, Judge, Scope, defaults_for_checks};
use crate::ir::{Check, Rule};
use crate::object::Object;
use crate::plan::model::{Context, Plan};
use crate::plan::server::Prediction;

/// The live object that a desired one is compared with, and what applying to it would give.
pub struct Comparison<'w> {
    pub live: &'w Object,
    pub prediction: Prediction,
}

/// Adds the findings to `plan`. Returns the recreation that the change calls for.
pub fn judge_target<'c>(
    context: Context<'c>,
    joins: &Joins,
    target: &Target<'_>,
    comparison: Option<&Comparison<'_>>,
    plan: &mut Plan,
) -> Option<RecreationTrigger<'c>> {
    let written = &target.written;
    let rules: Vec<&Rule> = context.rules.rules.iter().filter(|rule| rule.selection.admits_kind(written)).collect();
    let has_create_checks = !rules.is_empty() || server_checks(context, written).any(|check| !check.uses.old);
    if comparison.is_none() && !has_create_checks {
        return None;
    }
    // Checks see a revision under its plain name.
    let new = match comparison {
        Some(comparison) => comparison.prediction.new.renamed(written.name()),
        None => defaults_for_checks(context.rules, context.catalog, written),
    };
    let old = comparison.map(|comparison| (comparison.live, comparison.prediction.old.renamed(written.name())));
    let judge = Judge {
        rules: context.rules,
        catalog: context.catalog,
        joins,
        caller: context.options.caller.as_ref(),
        written,
        new: &new,
        old: old.as_ref().map(|(live, old)| (*live, old)),
        ratchets: true,
    };
    let trigger = judge_by_rules(&judge, &rules, plan);

    // An unchanged object is never sent, so the server cannot refuse it.
    if comparison.is_none_or(|comparison| !comparison.prediction.changes.is_empty()) {
        judge_by_server_checks(context, &judge, target, plan);
        if let Some((_, old)) = judge.old {
            let mut explained = trigger.as_ref().map(|trigger| trigger.paths.clone()).unwrap_or_default();
            if rules.iter().any(|rule| rule.expansion.is_some() && plan.selected.contains(&rule.name)) {
                explained.extend(
                    resizes(old, &new).into_iter().filter(|resize| !resize.grows()).map(|resize| resize.new.path),
                );
            }
            plan.findings.extend(server_refusal(context, target, old, &new, &explained));
        }
    }
    plan.waive(context, &new);
    trigger
}

fn judge_by_rules<'r: 'j, 'j>(judge: &Judge<'j>, rules: &[&'r Rule], plan: &mut Plan) -> Option<RecreationTrigger<'r>> {
    let mut trigger = None;
    for &rule in rules {
        match judge.applies(rule) {
            Ok(false) => {}
            Ok(true) => {
                plan.selected.push(rule.name.clone());
                judge.judge(rule, &mut plan.findings);
                plan.findings.extend(deny_smaller_templates(judge, rule));
                if let Err(fault) = add_triggers(&mut trigger, judge, rule) {
                    plan.findings.push(Finding::of_fault(rule, judge.written, fault));
                }
            }
            Err(finding) => plan.findings.push(*finding),
        }
    }
    trigger
}

/// The `assert` facts of the object's kind.
fn server_checks<'c>(context: Context<'c>, object: &Object) -> impl Iterator<Item = &'c Check> {
    context.rules.facts_of(object).flat_map(|facts| &facts.asserts)
}

fn judge_by_server_checks(context: Context<'_>, judge: &Judge<'_>, target: &Target<'_>, plan: &mut Plan) {
    // To the server, a new revision is a create.
    let old = if target.previous.is_some() { None } else { judge.old };
    let judge = Judge { old, ratchets: false, ..*judge };
    let inputs =
        Inputs { this: judge.new.value(), old: old.map(|(_, old)| old.value()), caller: judge.caller, joins: None };
    let scope = Scope::new(&[], inputs);
    for check in server_checks(context, &target.written) {
        if let Some(finding) = judge.check(FindingOrigin::Server, &[], check, &scope) {
            plan.findings.push(Finding { statement: None, ..finding });
        }
    }
}
