//! The claims of a StatefulSet that is recreated with larger claim templates.

use super::claim_templates::{Resize, SIZE, TemplateSize, resizes, size_of, template_sizes};
use super::repoint::who_refuses;
use super::target::Target;
use super::trigger::RecreationTrigger;
use crate::diagnostic::Severity;
use crate::eval::{Finding, selects};
use crate::ir::Rule;
use crate::object::diff::diff;
use crate::object::{GroupKind, Object, Quantity, Value};
use crate::plan::model::{Action, Context, Phase, Plan, Step, World, Write};
use crate::plan::server::{Prediction, secrecy_of};
use crate::wording::listed;

pub fn claim_kind() -> GroupKind {
    GroupKind::new("", "PersistentVolumeClaim")
}

/// Enlarges the claims if the rule says so, and otherwise warns that they stay as they are.
pub fn plan_claims(
    context: Context<'_>,
    world: &World,
    target: &Target<'_>,
    prediction: &Prediction,
    trigger: &RecreationTrigger<'_>,
) -> Plan {
    let mut plan = Plan::default();
    for resize in resizes(&prediction.old, &prediction.new).into_iter().filter(Resize::grows) {
        let wanted = resize.new;
        if let Some(rule) = trigger.expanded_by {
            plan.merge(enlarge_all(context, world, target, rule, wanted));
            continue;
        }
        let claims = smaller_claims(world, &target.manifest, &wanted);
        let are_all_known = context.options.mode.reads_server() && !world.unlisted.contains_key(&claim_kind());
        if !claims.is_empty() || !are_all_known {
            plan.findings.push(stay_small(target, trigger.rule, &claims, wanted));
        }
    }
    plan
}

/// The manifest that finishes an interrupted recreation may ask for more than the one that began it.
pub fn plan_claims_on_resuming(context: Context<'_>, world: &World, target: &Target<'_>) -> Plan {
    let mut plan = Plan::default();
    let seen = context.with_defaults(&target.written);
    if let Some(rule) = expanding_rule(context, &seen) {
        for wanted in template_sizes(&seen) {
            plan.merge(enlarge_all(context, world, target, rule, wanted));
        }
    }
    plan
}

/// A claim may have been made from the old template during an expansion, or the rule may have come after one.
/// Growth cannot be undone, so only a change to the template brings it about.
pub fn warn_of_small_claims(context: Context<'_>, world: &World, target: &Target<'_>, live: &Object) -> Vec<Finding> {
    let mut warnings = Vec::new();
    for wanted in template_sizes(live) {
        let claims = smaller_claims(world, live, &wanted);
        if !claims.is_empty()
            && let Some(rule) = expanding_rule(context, live)
        {
            let TemplateSize { template, path, size } = wanted;
            let names = listed(claims.iter().map(|claim| claim.name()), 3, "and");
            let message =
                format!("the claim template `{template}` already asks for {size}, which is more than in {names}");
            let help = "raise `spec.resources.requests.storage` in each claim, or enlarge the template once more";
            warnings.push(target.finding(rule, Severity::Warn, message).at([path]).help(help));
        }
    }
    warnings
}

fn expanding_rule<'c>(context: Context<'c>, set: &Object) -> Option<&'c Rule> {
    context.rules.rules.iter().find(|rule| rule.expansion.is_some() && selects(&rule.selection, set).unwrap_or(false))
}

fn enlarge_all(context: Context<'_>, world: &World, target: &Target<'_>, rule: &Rule, wanted: TemplateSize) -> Plan {
    if let Some(cause) = world.unlisted.get(&claim_kind()) {
        let finding = target.finding(rule, Severity::Deny, "its claims cannot be listed, so they cannot be enlarged");
        return Plan::of_finding(finding.at([wanted.path]).help(cause));
    }
    let mut plan = Plan::default();
    for claim in smaller_claims(world, &target.manifest, &wanted) {
        plan.merge(enlarge(context, world, rule, claim, wanted.size));
    }
    plan
}

/// A StatefulSet knows its claims by their names, `TEMPLATE-SET-ORDINAL`, whatever its replica count is now.
fn smaller_claims<'w>(world: &'w World, set: &Object, wanted: &TemplateSize) -> Vec<&'w Object> {
    let prefix = format!("{}-{}-", wanted.template, set.name());
    let is_ordinal = |text: &str| text.parse::<u32>().is_ok_and(|ordinal| ordinal.to_string() == text);

    let mut claims: Vec<&Object> = Vec::new();
    for claim in world.objects().of_kind(&claim_kind(), Some(set.namespace())) {
        if claim.name().strip_prefix(&prefix).is_some_and(is_ordinal) {
            claims.extend(world.get(claim.key()));
        }
    }
    claims.retain(|claim| {
        !claim.is_terminating() && size_of(claim.value()).is_none_or(|size| size.nanos() < wanted.size.nanos())
    });
    claims
}

fn enlarge(context: Context<'_>, world: &World, rule: &Rule, claim: &Object, size: Quantity) -> Plan {
    let size = size.to_string();
    let after = claim.edited(|value| value.set_at(&SIZE, size.as_str()));
    let denial = |reason: String, help: &str| {
        Plan::of_finding(
            Finding::new(rule, Severity::Deny, claim, format!("it cannot be enlarged to {size}: {reason}")).help(help),
        )
    };
    if claim.is_paused() {
        return denial("it is paused".into(), "resume it, or keep the template's size");
    }
    if let Some(refuser) = who_refuses(context, world, claim, &after) {
        return denial(
            format!("{refuser} would refuse that"),
            "only a bound claim with a storage class can grow, and only as far as the rules allow",
        );
    }
    let mut patch = Value::empty_map();
    patch.set_at(&SIZE, size);
    let changes = diff(claim.value(), after.value());
    let step = Step::on(Action::Patch, claim, Some(after), Write::Resize(patch), Phase::Claims.into());
    Plan { steps: vec![step.by(&rule.name).showing(&secrecy_of(context.rules, claim), changes)], ..Plan::default() }
}

fn stay_small(
    target: &Target<'_>,
    rule: &Rule,
    claims: &[&Object],
    TemplateSize { template, path, size }: TemplateSize,
) -> Finding {
    let which = if claims.is_empty() {
        "the claims that it has made".into()
    } else {
        listed(claims.iter().map(|claim| claim.name()), 3, "and")
    };
    let message = format!(
        "the claim template `{template}` grows to {size}, but recreating the StatefulSet does not enlarge {which}"
    );
    target
        .finding(rule, Severity::Warn, message)
        .at([path])
        .help("add `expand claims` to the rule, and change nothing else in the templates at the same time")
}
