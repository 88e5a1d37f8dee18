//! The claims of a StatefulSet that is recreated with larger claim templates.

use super::claim_templates::{Resize, SIZE, resizes, size_of};
use super::repoint::who_refuses;
use super::target::Target;
use super::trigger::RecreationTrigger;
use crate::diagnostic::Severity;
use crate::eval::Finding;
use crate::ir::Rule;
use crate::object::diff::diff;
use crate::object::{GroupKind, Object, Value};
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
        let claims = smaller_claims(world, &target.manifest, &resize);
        let unlisted = world.unlisted.get(&claim_kind());
        match (trigger.expanded_by, unlisted) {
            (Some(rule), Some(cause)) => {
                let finding =
                    target.finding(rule, Severity::Deny, "its claims cannot be listed, so they cannot be enlarged");
                plan.findings.push(finding.at([resize.path]).help(cause));
            }
            (Some(rule), None) => {
                for claim in claims {
                    plan.merge(enlarge(context, world, rule, claim, &resize));
                }
            }
            (None, None) if claims.is_empty() && context.options.mode.reads_server() => {}
            (None, _) => plan.findings.push(stay_small(target, trigger.rule, &claims, resize)),
        }
    }
    plan
}

/// A StatefulSet knows its claims by their names, `TEMPLATE-SET-ORDINAL`, whatever its replica count is now.
fn smaller_claims<'w>(world: &'w World, set: &Object, resize: &Resize) -> Vec<&'w Object> {
    let prefix = format!("{}-{}-", resize.template, set.name());
    let is_ordinal = |text: &str| text.parse::<u32>().is_ok_and(|ordinal| ordinal.to_string() == text);

    let mut claims: Vec<&Object> = Vec::new();
    for claim in world.objects().of_kind(&claim_kind(), Some(set.namespace())) {
        if claim.name().strip_prefix(&prefix).is_some_and(is_ordinal) {
            claims.extend(world.get(claim.key()));
        }
    }
    claims.retain(|claim| {
        !claim.is_terminating() && size_of(claim.value()).is_none_or(|size| size.nanos() < resize.new.nanos())
    });
    claims
}

fn enlarge(context: Context<'_>, world: &World, rule: &Rule, claim: &Object, resize: &Resize) -> Plan {
    let size = resize.new.to_string();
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
            "only a bound claim can grow, and only as far as the rules allow",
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
    Resize { template, path, new, .. }: Resize,
) -> Finding {
    let which = if claims.is_empty() {
        "the claims that it has made".into()
    } else {
        listed(claims.iter().map(|claim| claim.name()), 3, "and")
    };
    let message = format!(
        "the claim template `{template}` grows to {new}, but recreating the StatefulSet does not enlarge {which}"
    );
    target
        .finding(rule, Severity::Warn, message)
        .at([path])
        .help("add `expand claims` to the rule, and change nothing else in the templates at the same time")
}
