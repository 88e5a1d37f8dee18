//! A live object that is its own desired state.

use super::order::Phase;
use super::predict::body_of;
use super::revisions::rotating_rule;
use super::rotation::{self, Repoints};
use super::update::{self, Target};
use super::{Context, Options, Plan, Step, World};
use crate::ir::Rule;
use crate::object::{Object, marks};

/// What deployers put on the objects that they track. On a revision it would get that pruned.
const TRACKING_PREFIXES: [&str; 8] = [
    "app.kubernetes.io/managed-by",
    "app.kubernetes.io/instance",
    "applyset.kubernetes.io/",
    "argocd.argoproj.io/",
    "kapp.k14s.io/",
    "meta.helm.sh/",
    "helm.sh/",
    "config.k8s.io/owning-inventory",
];

fn is_tracking(key: &str) -> bool {
    TRACKING_PREFIXES.iter().any(|prefix| key.starts_with(prefix)) || key.contains("toolkit.fluxcd.io/")
}

/// The content that the revisions of `source` are made from. Labels that `rule` selects by stay.
fn content_of(rule: &Rule, source: &Object) -> Object {
    body_of(source).edited(|value| {
        let is_selected_by = |key: &str| rule.selection.labels.0.iter().any(|requirement| requirement.key == key);
        marks::retain(value, |key| {
            (!key.starts_with("kmolt.dev/") && (!is_tracking(key) || is_selected_by(key))) || key == marks::ALLOW_DELETE
        });
        for field in ["ownerReferences", "finalizers", "generateName"] {
            value.remove_at(&["metadata", field]);
        }
    })
}

/// The rule that rotates `source`, and the revision that its content names.
pub fn revision_of_source<'c>(context: Context<'c>, source: &Object) -> Option<(&'c Rule, Object)> {
    let rule = rotating_rule(context, source).ok()??;
    Some((rule, rotation::as_revision(rule, &content_of(rule, source))))
}

pub fn plan_source(context: Context<'_>, world: &World, source: &Object) -> Plan {
    let refused = |finding: Box<_>| Plan { findings: vec![*finding], ..Plan::default() };
    let rule = match rotating_rule(context, source) {
        Ok(Some(rule)) if !source.is_paused() && !source.is_terminating() => rule,
        Ok(_) => return Plan::default(),
        Err(finding) => return refused(finding),
    };
    let options = Options { owner: None, applies: true, force_conflicts: true, ..context.options.clone() };
    let context = Context { options: &options, ..context };
    let written = content_of(rule, source);
    let choice = match rotation::choose(context, world, rule, &written) {
        Ok(choice) => choice,
        Err(finding) => return refused(finding),
    };
    let target = Target {
        written,
        manifest: choice.manifest,
        previous: choice.previous,
        rotation: Some(rule),
        repointed_by: None,
        resolved: Vec::new(),
        phase: Phase::Revisions(0),
    };
    let mut plan = update::plan(context, world, &world.joins, &target, true);
    (plan.unchanged, plan.selected) = (0, Vec::new());
    if plan.fails() {
        plan.steps.clear();
        return plan;
    }
    // The source's own checks have said this already.
    plan.findings.clear();
    let current = target.manifest.key();
    // Once a revision has been rolled out, whoever names an older one has rolled back on purpose.
    let former_names = if source.mark(marks::CURRENT) == Some(&current.name) {
        vec![source.name().into()]
    } else {
        choice.former_names
    };
    let mut repoints = Repoints::default();
    repoints.add(context, world, rule, (&former_names, current), |user| user.namespace() == source.namespace());
    let repoints = repoints.into_plan(context, world);
    // A paused user is moved when it resumes, which needs the rollout to count as unfinished.
    let is_finished = repoints.findings.iter().all(|finding| !finding.object.is_paused());
    plan.absorb(repoints);
    if let Some(step) =
        Step::marking(source, &[(marks::CURRENT, Some(&current.name))], Phase::Marks.into()).filter(|_| is_finished)
    {
        plan.push(step.by(&rule.name));
    }
    plan
}
