//! A live object that is its own desired state.

use super::model::{Conflicts, Context, Options, Phase, Plan, Step, World};
use super::rotation::{Choice, choose, content_of_source, follows_source, rotating_rule, tracking_label};
use super::update::{Repoints, Target, plan_target};
use crate::diagnostic::Severity;
use crate::eval::{Finding, FindingOrigin};
use crate::ir::Rule;
use crate::object::{Object, marks};

/// Makes the revision of `source`, and moves its users there.
pub fn plan_source(context: Context<'_>, world: &World, source: &Object) -> Plan {
    // A revision is kmolt's alone, whoever owns its source.
    let options = Options { owner: None, conflicts: Conflicts::TakeFieldsAndObjects, ..context.options.clone() };
    rotate(Context { options: &options, ..context }, world, source).unwrap_or_else(|finding| Plan::of_finding(*finding))
}

fn rotate(context: Context<'_>, world: &World, source: &Object) -> Result<Plan, Box<Finding>> {
    let Some(rule) = rotating_rule(context, source)? else { return Ok(Plan::default()) };
    if source.is_paused() || source.is_terminating() {
        return Ok(Plan::default());
    }
    let content = content_of_source(rule, source);
    let choice = choose(context, world, rule, &content)?;
    let target = Target::new(context, content, Phase::Revisions(0)).rotated(rule, &choice, 0);
    // The source itself says which revision is wanted, so no time of choice is needed.
    let target = Target { is_applied_by_kmolt: true, chosen_at: None, ..target };
    // The revision is no desired object, so it does not count as one.
    let mut plan = Plan { unchanged: 0, selected: Vec::new(), ..plan_target(context, world, &world.joins, &target).0 };
    if plan.fails() {
        plan.steps.clear();
        return Ok(plan);
    }
    // The source's own checks have given these warnings already.
    plan.findings.clear();
    plan.waived.clear();
    if let Some(label) = tracking_label(&choice.manifest) {
        let message =
            format!("its revisions have the label `{label}`, by which a controller or a deployer may delete them");
        let finding = Finding::new(FindingOrigin::Kmolt, Severity::Warn, source, message);
        plan.findings.push(finding.help(format!("rule `{}` needs that label; have it select by another", rule.name)));
    }
    plan.merge(move_users(context, world, rule, source, choice));
    Ok(plan)
}

fn move_users(context: Context<'_>, world: &World, rule: &Rule, source: &Object, mut choice: Choice) -> Plan {
    // Once a revision has been rolled out, whoever names an older one has rolled back on purpose.
    if source.mark(marks::CURRENT) == Some(choice.manifest.name()) {
        choice.former_names = vec![source.name().into()];
    }
    let mut repoints = Repoints::new(context, world);
    repoints.add(rule, &choice, |user| follows_source(user, source.key()));
    let mut plan = repoints.into_plan();
    // A paused user is moved when it resumes, which needs the rollout to count as unfinished.
    let has_paused_user = plan.findings.iter().any(|finding| finding.object.is_paused());
    if !has_paused_user
        && let Some(step) =
            Step::marking(source, &[(marks::CURRENT, Some(choice.manifest.name()))], Phase::Marks.into())
    {
        plan.push(step.by(&rule.name));
    }
    plan
}
