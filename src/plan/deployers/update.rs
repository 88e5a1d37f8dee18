//! The step that another deployer takes for one desired object, and what that does not do of the rules.

use super::client_side;
use super::handling::{FLUX_FORCE, Handling, handling};
use crate::diagnostic::Severity;
use crate::eval::{Finding, FindingOrigin, Joins};
use crate::object::{Key, Object, Path, argocd, marks};
use crate::plan::deletion::provenance::has_consent;
use crate::plan::deletion::{HeldBy, Obstacle, obstacle_to_replacing};
use crate::plan::model::{Action, Baseline, Context, Deployer, Plan, Step, Unit, World};
use crate::plan::rotation::{rotated_paths, rotating_rule};
use crate::plan::update::{RecreationTrigger, SAME_AS_EARLIER, Target, plan_target};
use crate::wording::listed;

/// The findings about `target`, and the steps that its deployer takes.
pub fn plan_deployed(context: Context<'_>, world: &World, joins: &Joins, target: &Target<'_>) -> Plan {
    let unit = context.options.delivery.unit_of(target.written.key());
    let earlier = world.get(target.manifest.key());
    let live = earlier.filter(|_| !target.written.has_generated_name());
    let mut plan = match unit.deployer {
        Deployer::Kmolt => plan_target(context, world, joins, target).0,
        _ => Deployed { context, world, joins, target, unit, live }.plan(),
    };
    if context.options.baseline == Baseline::Commit
        && earlier.is_some_and(|earlier| earlier.value().is_same(target.manifest.value()))
    {
        excuse_unchanged(&mut plan);
    }
    plan
}

/// A pull request answers only for what it changes. An object with a `generateName` is new each time, but not by its
/// doing.
fn excuse_unchanged(plan: &mut Plan) {
    for finding in plan.findings.iter_mut().filter(|finding| is_refusal(finding)) {
        finding.severity = Severity::Warn;
        finding.help = Some(SAME_AS_EARLIER.into());
    }
    if plan.steps.iter().any(|step| step.object.has_generated_name()) {
        plan.steps.clear();
        plan.unchanged = 1;
    }
}

struct Deployed<'d> {
    context: Context<'d>,
    world: &'d World,
    joins: &'d Joins,
    target: &'d Target<'d>,
    unit: &'d Unit,
    live: Option<&'d Object>,
}

impl Deployed<'_> {
    fn plan(&self) -> Plan {
        let (mut plan, mut unmet) = self.plan_in_place();
        plan.findings.extend(self.unknown_version());
        if self.own_step(&mut plan).is_none() {
            return plan;
        }
        match handling(self.unit, self.live, &self.target.written) {
            Handling::Omit => return Plan { unchanged: 0, ..without_writes(plan) },
            Handling::Skip(reason) => return self.skip(plan, &reason),
            Handling::Expired => return self.plan_as_new(),
            Handling::Replace(reason) => {
                self.replace(&mut plan, &reason);
                unmet = None;
            }
            Handling::Force(reason) if plan.findings.iter().any(is_refusal) => {
                self.replace(&mut plan, &format!("the update is refused and {reason}"));
                unmet = None;
            }
            Handling::Apply | Handling::Force(_) => self.advise_on_refusals(&mut plan),
        }
        plan.findings.extend(unmet.map(|trigger| self.unmet_recreation(&trigger)));
        let unmet_rotation = self.own_step(&mut plan).and_then(|step| self.unmet_rotation(step));
        plan.findings.extend(unmet_rotation);
        let mut of_merge =
            Plan { findings: client_side::findings(self.unit, self.live, self.target), ..Plan::default() };
        of_merge.waive(self.context, &self.target.written);
        plan.merge(of_merge);
        self.note_ignored_fields(&mut plan);
        self.note_rendering(&mut plan);
        if self.unit.is_suspended
            && let Some(step) = self.own_step(&mut plan)
        {
            step.remark.get_or_insert(format!("once {} is resumed", self.unit));
        }
        plan
    }

    fn plan_in_place(&self) -> (Plan, Option<RecreationTrigger<'_>>) {
        let Deployed { context, world, joins, target, .. } = *self;
        match self.live.and_then(|live| client_side::without_cleared_fields(self.unit, live, &target.written)) {
            Some(live) => plan_target(context, &World::new(context, [live]), joins, target),
            None => plan_target(context, world, joins, target),
        }
    }

    /// A new version alone is no step, and without the CRD nothing else would show it.
    fn unknown_version(&self) -> Option<Finding> {
        let written = &self.target.written;
        let live = self.live.filter(|live| live.uid().is_none() && live.version() != written.version())?;
        if !self.context.catalog.versions(written.kind()).is_empty() {
            return None;
        }
        let message = format!(
            "its version changes from `{}` to `{}`, and kmolt does not know which are served",
            live.version(),
            written.version()
        );
        Some(self.target.finding(FindingOrigin::Kmolt, Severity::Warn, message).at([Path::of(&["apiVersion"])]))
    }

    fn plan_as_new(&self) -> Plan {
        plan_target(self.context, &World::default(), self.joins, self.target).0
    }

    fn own_step<'p>(&self, plan: &'p mut Plan) -> Option<&'p mut Step> {
        plan.steps
            .iter_mut()
            .find(|step| step.action != Action::Mark && step.object.key() == self.target.manifest.key())
    }

    fn skip(&self, plan: Plan, reason: &str) -> Plan {
        let mut plan = without_writes(plan);
        let what = if self.live.is_some() { "apply this change" } else { "create it" };
        let message = format!("{} does not {what}: {reason}", self.unit);
        plan.findings.push(self.target.finding(FindingOrigin::Kmolt, Severity::Warn, message));
        plan
    }

    /// The server judges the new object as a create. The rules still judge the change.
    fn replace(&self, plan: &mut Plan, reason: &str) {
        let Some(live) = self.live else { return };
        let refused: Vec<Path> = plan
            .findings
            .iter()
            .filter(|finding| is_refusal(finding))
            .flat_map(|finding| finding.paths.clone())
            .collect();
        plan.findings.retain(|finding| finding.origin != FindingOrigin::Server);
        plan.findings
            .extend(self.plan_as_new().findings.into_iter().filter(|finding| finding.origin == FindingOrigin::Server));
        if let Some(step) = self.own_step(plan) {
            step.action = Action::Recreate;
            step.remark = Some(format!("{} deletes it and creates it again, as {reason}", self.unit));
        }
        let Some(obstacle) = obstacle_to_replacing(self.context, self.world, live).or_else(|| outage(live)) else {
            return;
        };
        let message =
            format!("{} would DELETE it and create it again, as {reason}, but {}", self.unit, obstacle.reason);
        let help = format!(
            "undo the change or, if that is intended, first deploy the annotation `{}: \"true\"`",
            marks::ALLOW_DELETE
        );
        plan.findings.push(self.target.finding(FindingOrigin::Kmolt, Severity::Deny, message).at(refused).help(help));
    }

    /// The usual help offers rules that only kmolt carries out.
    fn advise_on_refusals(&self, plan: &mut Plan) {
        let Some(live) = self.live else { return };
        let advice = match self.unit.deployer {
            _ if obstacle_to_replacing(self.context, self.world, live).is_some() => return,
            _ if outage(live).is_some() => {
                "first run `kubectl delete --cascade=orphan` on it, which leaves its Pods".into()
            }
            Deployer::Flux => format!("have Flux replace the object: annotate it `{FLUX_FORCE}: enabled`"),
            Deployer::ArgoCd => {
                format!(
                    "have Argo CD replace the object: annotate it `{}: Force=true,Replace=true`",
                    argocd::SYNC_OPTIONS
                )
            }
            Deployer::Kmolt | Deployer::Kubectl | Deployer::Helm => {
                "give the object a new name, or delete it first".into()
            }
        };
        for refusal in plan.findings.iter_mut().filter(|finding| finding.is_of_immutable_field) {
            refusal.help = Some(format!("undo the change, or {advice}"));
        }
    }

    fn unmet_recreation(&self, trigger: &RecreationTrigger<'_>) -> Finding {
        let wish = if trigger.expanded_by.is_some() { "enlarges the claims and recreates it" } else { "recreates it" };
        let paths = listed(&trigger.paths, 3, "and");
        let message = format!("the rule {wish} for a change to {paths}, but {} only tries to update it", self.unit);
        let finding = self.target.finding(trigger.rule, Severity::Warn, message).at(trigger.paths.clone());
        finding.help("only `kmolt apply` and Bundles carry that out")
    }

    fn unmet_rotation(&self, step: &Step) -> Option<Finding> {
        let written = &self.target.written;
        let rule = rotating_rule(self.context, written).ok()??;
        let rotated = rotated_paths(rule, written);
        let is_rotated = step.changes.iter().any(|change| rotated.iter().any(|path| path.overlaps(&change.path)));
        if !is_rotated || written.is_source() || written.revision_of().is_some() {
            return None;
        }
        let message = match step.action {
            Action::Rotate => {
                format!("{} gives it a new name only if the manifests go through `kmolt render`", self.unit)
            }
            _ => format!("the rule gives each content a new name, but {} updates it under the old one", self.unit),
        };
        let help =
            format!("deploy the output of `kmolt render`, or mark it `{}: \"true\"` for the evaluator", marks::SOURCE);
        Some(self.target.finding(rule, Severity::Warn, message).help(help))
    }

    fn note_rendering(&self, plan: &mut Plan) {
        if self.unit.is_approximate {
            for finding in
                plan.findings.iter_mut().filter(|finding| is_refusal(finding) && !finding.is_of_immutable_field)
            {
                finding.severity = Severity::Warn;
                finding.help = Some("some of its values are not in the repository, so this is only a warning".into());
            }
        }
        if self.unit.unplaced.contains(self.target.written.key()) {
            let message = format!("it has no namespace, and {} gives it none", self.unit);
            let field = if self.unit.deployer == Deployer::Flux { "targetNamespace" } else { "destination.namespace" };
            let finding = self.target.finding(FindingOrigin::Server, Severity::Deny, message);
            plan.findings
                .push(finding.help(format!("set its `metadata.namespace`, or `spec.{field}` of {}", self.unit)));
        }
    }

    /// An ignored field is no change for the deployer, or one that starts no sync.
    fn note_ignored_fields(&self, plan: &mut Plan) {
        let key = self.target.written.key();
        let is_about_it = |other: &Key| other.kind == key.kind && other.name == key.name;
        for ignored in self.unit.ignored.iter().filter(|ignored| is_about_it(&ignored.object)) {
            let Some(step) = self.own_step(plan).filter(|step| step.action == Action::Patch) else { return };
            let is_ignored = |path: &Path| ignored.paths.iter().any(|pattern| pattern.covers(path));
            let paths: Vec<Path> = step.changes.iter().map(|change| change.path.clone()).filter(is_ignored).collect();
            let is_all = paths.len() == step.changes.len();
            if paths.is_empty() || (!ignored.is_respected && !is_all) {
                continue;
            }
            let effect = if ignored.is_respected { "the live value stays" } else { "this change starts no sync" };
            let message = format!("{} ignores differences in {}, so {effect}", self.unit, listed(&paths, 3, "and"));
            if ignored.is_respected {
                step.changes.retain(|change| !is_ignored(&change.path));
            }
            if ignored.is_respected && is_all {
                plan.steps.clear();
                plan.unchanged = 1;
            }
            // Flux's dry run sends the ignored fields all the same.
            if ignored.is_respected && self.unit.deployer == Deployer::ArgoCd {
                plan.findings.retain(|finding| {
                    !is_refusal(finding) || finding.paths.is_empty() || !finding.paths.iter().all(is_ignored)
                });
            }
            plan.findings.push(self.target.finding(FindingOrigin::Kmolt, Severity::Warn, message).at(paths));
        }
    }
}

fn is_refusal(finding: &Finding) -> bool {
    finding.origin == FindingOrigin::Server && finding.severity.fails()
}

/// The server refuses nothing that it is not sent.
fn without_writes(mut plan: Plan) -> Plan {
    plan.steps.clear();
    plan.findings.retain(|finding| finding.origin != FindingOrigin::Server);
    Plan { unchanged: 1, ..plan }
}

/// Even where its claims stay, a StatefulSet's members are not meant to stop all together.
fn outage(live: &Object) -> Option<Obstacle> {
    if !live.kind().is("apps", "StatefulSet") || has_consent(live) {
        return None;
    }
    Some(Obstacle::new(HeldBy::Data, "that deletes all of its Pods at once", ""))
}
