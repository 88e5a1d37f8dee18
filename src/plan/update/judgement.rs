//! The rules' checks, and the server's, over one desired object.

use super::claim_templates::{deny_smaller_templates, resizes};
use super::refusal::{Refusals, refuse_fixed_fields, webhook_help};
use super::target::Target;
use super::trigger::{RecreationTrigger, add_triggers};
use crate::diagnostic::Severity;
use crate::eval::{Finding, FindingOrigin, Inputs, Joins, Judge, Scope, defaults_for_checks};
use crate::ir::{Check, Rule};
use crate::object::Object;
use crate::plan::model::{Context, Deployer, Plan};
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
        has_placeholders: !target.is_applied_by_kmolt,
    };
    let trigger = judge_by_rules(&judge, &rules, plan);

    let mut refusals = Refusals::default();
    // An unchanged object is never sent, so the server cannot refuse it.
    if comparison.is_none_or(|comparison| !comparison.prediction.changes.is_empty()) {
        judge_by_server_checks(context, &judge, target, &mut refusals);
        if let Some((_, old)) = judge.old {
            let mut explained = match &trigger {
                Some(trigger) if target.deployer == Deployer::Kmolt => trigger.paths.clone(),
                Some(_) | None => Vec::new(),
            };
            if rules.iter().any(|rule| rule.expansion.is_some() && plan.selected.contains(&rule.name)) {
                explained.extend(
                    resizes(old, &new).into_iter().filter(|resize| !resize.grows()).map(|resize| resize.new.path),
                );
            }
            refuse_fixed_fields(context, target, old, &new, &explained, &mut refusals);
        }
    }
    plan.findings.extend(refusals.of_server);
    plan.waive(context, &new);
    if !refusals.of_webhooks.is_empty() {
        // People have written rules, and tests of those, for what a project's facts now say too.
        refusals.of_webhooks.retain(|refusal| !plan.findings.iter().any(|denial| denies_the_same(denial, refusal)));
        plan.findings.extend(refusals.of_webhooks);
        plan.waive(context, &new);
    }
    trigger
}

fn denies_the_same(denial: &Finding, refusal: &Finding) -> bool {
    denial.severity.fails() && denial.paths.iter().any(|path| refusal.paths.iter().any(|other| path.overlaps(other)))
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

fn judge_by_server_checks(context: Context<'_>, judge: &Judge<'_>, target: &Target<'_>, refusals: &mut Refusals) {
    // To the server, a new revision is a create.
    let old = if target.previous.is_some() { None } else { judge.old };
    let judge = Judge { old, ratchets: false, ..*judge };
    let inputs =
        Inputs { this: judge.new.value(), old: old.map(|(_, old)| old.value()), caller: judge.caller, joins: None };
    let scope = Scope::new(&[], inputs);
    for facts in context.rules.facts_of(&target.written) {
        for check in &facts.asserts {
            let Some(finding) = judge.check(FindingOrigin::Server, &[], check, &scope) else { continue };
            // The fact counts on the defaults of a version that is served. Validation reports one that is not.
            if finding.fault.is_some() && facts.project.is_none() && context.catalog.of(&target.written).is_none() {
                continue;
            }
            let finding = Finding { statement: None, ..finding };
            match &facts.project {
                Some(project) => refusals.of_webhooks.push(of_webhook(project, finding)),
                None => refusals.of_server.push(finding),
            }
        }
    }
}

/// A project's fact that cannot be evaluated is kmolt's fault, and no reason to deny the user's change.
fn of_webhook(project: &str, finding: Finding) -> Finding {
    if finding.fault.is_some() {
        let message = format!("it is not known whether the webhook of {project} accepts this: {}", finding.message);
        Finding { severity: Severity::Warn, message, help: None, fault: None, ..finding }
    } else if finding.severity.fails() {
        finding.help(webhook_help(project))
    } else {
        finding
    }
}
