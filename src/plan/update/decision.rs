//! Which step a desired object needs: none, a create, a patch or a recreation.

use super::expansion::{plan_claims_on_resuming, warn_of_small_claims};
use super::inheritance::{self, Successor, inherit, warn_of_losses};
use super::judgement::{Comparison, judge_target};
use super::recreation::plan_recreation;
use super::resumption::{deny_resumption, resume, review_records};
use super::target::Target;
use super::trigger::RecreationTrigger;
use super::validity::{Request, judge_validity};
use super::{expiry, kept};
use crate::diagnostic::Severity;
use crate::eval::{Finding, FindingOrigin, Joins, judge_crd};
use crate::object::placeholder::{SOPS_FIELD, is_encrypted};
use crate::object::{Object, Path, Segment, argocd, helm, marks};
use crate::plan::deletion::provenance::{has_own_marks, written_on_another};
use crate::plan::model::record::{Inheritance, Record};
use crate::plan::model::{Action, Conflicts, Context, Deployer, Plan, Step, World, Write};
use crate::plan::server::{MANAGER, Prediction, predict, predict_unchanged, secrecy_of};

const HOOK_ANNOTATIONS: [&str; 2] = [helm::HOOK, argocd::HOOK];

/// The findings about `target`, as if it did not exist yet.
pub fn check_target(context: Context<'_>, joins: &Joins, target: &Target<'_>) -> Plan {
    let mut plan = judge_alone(context, target);
    judge_target(context, joins, target, None, &mut plan);
    if context.options.validator.is_some() {
        judge_validity(context, target, Request::Create, &mut plan);
    }
    plan
}

/// The findings about `target`, and its steps. Also the recreation that a rule calls for, if the deployer makes none.
pub fn plan_target<'c>(
    context: Context<'c>,
    world: &World,
    joins: &Joins,
    target: &Target<'_>,
) -> (Plan, Option<RecreationTrigger<'c>>) {
    let mut update = Update { context, target, plan: judge_alone(context, target) };
    let stored = if target.written.has_generated_name() { None } else { world.get(target.manifest.key()) };
    let mut live = stored.filter(|stored| !stored.is_terminating());
    let mut comparison = target.previous.as_ref().or(live).map(|old| update.compare_with(old));
    if comparison.as_ref().is_some_and(|comparison| update.is_changed_hook(comparison)) {
        live = None;
        comparison = None;
    }
    let mut trigger = judge_target(context, joins, target, comparison.as_ref(), &mut update.plan);
    let unmet = trigger.take_if(|_| target.deployer != Deployer::Kmolt);
    for touched in comparison.iter().map(|comparison| comparison.live).chain(live) {
        update.check_owner(touched);
    }

    let prediction = comparison.map(|comparison| comparison.prediction);
    if let Some(prediction) = &prediction {
        update.plan.findings.extend(kept::emptied_key(target, prediction));
        update.plan.findings.extend(kept::restored_scale(target, prediction));
    }
    let records = review_records(context, world, target, trigger.as_ref());
    let mut reuse = None;
    match (live, &prediction) {
        (None, _) if expiry::is_among(&target.manifest, &context.options.started_jobs) => {}
        (None, previous) => {
            if records.pending.is_some() {
                update.plan.merge(plan_claims_on_resuming(context, world, target));
            }
            update.create(stored, previous.as_ref(), records.pending);
        }
        (Some(live), Some(prediction)) if target.previous.is_none() => match trigger {
            Some(trigger) => {
                update.deny_conflicts(prediction);
                plan_recreation(context, world, target, live, prediction, &trigger, &mut update.plan);
            }
            None => {
                update.plan.findings.extend(warn_of_small_claims(context, world, target, &prediction.old));
                update.patch(live, prediction);
            }
        },
        // The content has gone back to an old revision, and the comparison was with the one in use.
        (Some(reused), _) => {
            update.plan.findings.extend(kept::keys_that_reuse_loses(context, target, reused));
            let prediction = reuse.insert(update.compare_with(reused).prediction);
            update.patch(reused, prediction);
        }
    }
    let mut plan = update.plan;
    let request = request_of(&plan, target, reuse.as_ref().or(prediction.as_ref()));
    judge_validity(context, target, request, &mut plan);
    plan.unchanged = usize::from(plan.steps.is_empty());
    plan.merge(records.plan);
    (plan, unmet)
}

/// What the steps of `plan` ask of the server for `target`.
fn request_of<'p>(plan: &Plan, target: &Target<'_>, prediction: Option<&'p Prediction>) -> Request<'p> {
    let own = plan.steps.iter().find(|step| step.action != Action::Mark && step.object.key() == target.manifest.key());
    match (own.map(|step| &step.write), prediction) {
        (Some(Write::Apply(_)), Some(prediction)) => Request::Update(prediction),
        (Some(_), _) => Request::Create,
        (None, Some(prediction)) if prediction.changes.is_empty() && prediction.old.uid().is_none() => {
            Request::Unchanged(prediction)
        }
        (None, _) => Request::None,
    }
}

/// The findings that need neither the rules' checks nor a live object.
fn judge_alone(context: Context<'_>, target: &Target<'_>) -> Plan {
    let mut plan = Plan::default();
    if target.written.kind().is_crd() {
        (plan.findings, plan.selected) = judge_crd(context.rules, &target.written);
        plan.waive(context, &target.written);
    }
    plan.findings.extend(kept::malformed_secret(target));
    plan.findings.extend(deny_ciphertext(context, target));
    plan
}

/// Whoever decrypts a manifest drops the field that describes its encryption, so that is no change to the object.
fn without_sops(object: &Object) -> Object {
    if !is_encrypted(object.value()) {
        return object.clone();
    }
    object.edited(|value| {
        value.remove_at(&[SOPS_FIELD]);
    })
}

/// A custom kind may be one that an operator decrypts.
fn deny_ciphertext(context: Context<'_>, target: &Target<'_>) -> Option<Finding> {
    let written = &target.written;
    if !target.is_applied_by_kmolt
        || !is_encrypted(written.value())
        || !context.catalog.is_built_in_group(&written.kind().group)
    {
        return None;
    }
    let finding =
        target.finding(FindingOrigin::Kmolt, Severity::Deny, "it is encrypted with SOPS, which kmolt does not decrypt");
    Some(finding.at([Path::of(&[SOPS_FIELD])]).help("pipe it through `sops decrypt` first"))
}

/// Argo CD's `Skip` only means that it leaves the object alone.
fn is_hook(object: &Object) -> bool {
    HOOK_ANNOTATIONS
        .iter()
        .filter_map(|key| object.annotation(key))
        .any(|hooks| hooks.split(',').all(|hook| hook.trim() != "Skip"))
}

struct Update<'u> {
    context: Context<'u>,
    target: &'u Target<'u>,
    plan: Plan,
}

impl Update<'_> {
    fn compare_with<'w>(&self, live: &'w Object) -> Comparison<'w> {
        let body = self.target.body_for(self.context, live);
        let (earlier, body) = if self.target.is_applied_by_kmolt {
            (live.clone(), body)
        } else {
            (without_sops(live), without_sops(&body))
        };
        // A body has no UID and no `managedFields`, so what equals it is a manifest that nobody else has written to.
        let prediction = if earlier.value().is_same(body.value()) {
            predict_unchanged(self.context, &body)
        } else {
            predict(self.context, &earlier, &body)
        };
        Comparison { live, prediction }
    }

    /// Where no deployer is named, one that replaces a changed hook may follow. Making it a hook is an update like any
    /// other.
    fn is_changed_hook(&self, Comparison { live, prediction }: &Comparison<'_>) -> bool {
        !self.target.is_applied_by_kmolt
            && self.target.deployer == Deployer::Kmolt
            && is_hook(&self.target.written)
            && is_hook(live)
            && !prediction.changes.is_empty()
    }

    fn check_owner(&mut self, live: &Object) {
        let options = self.context.options;
        let (Some(theirs), Some(ours)) = (live.mark(marks::OWNER), &options.owner) else { return };
        if theirs == ours || written_on_another(live).is_some() || options.conflicts == Conflicts::TakeFieldsAndObjects
        {
            return;
        }
        let message = format!("`{}` belongs to the owner `{theirs}`, not to `{ours}`", live.name());
        let help = format!("rename one of the two, or hand it over by removing its label `{}`", marks::OWNER);
        self.plan.findings.push(self.target.finding(FindingOrigin::Kmolt, Severity::Deny, message).help(help));
    }

    /// `previous` compares the object with the revision that it takes over from. `pending` is a recreation to finish.
    fn create(&mut self, stored: Option<&Object>, previous: Option<&Prediction>, pending: Option<Record>) {
        let Update { context, target, .. } = *self;
        let manifest = target.body(context);
        let inherited = match (target.rotation, &target.previous) {
            (Some(rule), Some(previous)) => inheritance::of_rotation(context, rule, &manifest, previous),
            _ => Inheritance::default(),
        };
        let Successor { body, after } = inherit(context, &manifest, &inherited);
        let action = if previous.is_some() { Action::Rotate } else { Action::Create };
        let mut step = Step {
            rule: target.rotation.map(|rule| rule.name.clone()),
            live: stored.filter(|stored| stored.is_terminating()).cloned(),
            after: Some(after),
            source: target.rotation.map(|_| target.written.name().into()),
            replaces: target.previous.as_ref().map(|previous| previous.name().into()),
            ..Step::creating(action, &body, Write::Create, target.phase.into())
        };
        if let (Some(rule), Some(old), Some(prediction)) = (target.rotation, &target.previous, previous) {
            warn_of_losses(context, target, rule, &step.object, prediction, &mut self.plan);
            step.changes = prediction.shown_changes(&secrecy_of(context.rules, old));
        }
        if let Some(record) = pending {
            if let Some(denial) = deny_resumption(target, &record) {
                self.plan.findings.push(denial);
                return;
            }
            step = resume(context, target, step, record);
        }
        self.plan.push(step);
    }

    fn patch(&mut self, live: &Object, prediction: &Prediction) {
        let target = self.target;
        self.update_marks(live, prediction);
        if prediction.ownership.is_untracked {
            self.plan.untracked.push(live.key().clone());
        }
        self.plan.findings.extend(kept::keys_of_helm(target, live, prediction));
        if prediction.changes.is_empty() {
            return;
        }
        self.deny_conflicts(prediction);
        let only_repoints =
            prediction.changes.iter().all(|change| target.resolved.contains(&change.path) && change.old.is_some());
        let only_restarts =
            target.restarted_by.is_some() && prediction.changes.iter().all(|change| is_checksum(&change.path));
        let (action, rule) = if only_repoints {
            (Action::Repoint, target.repointed_by)
        } else if only_restarts {
            (Action::Restart, target.restarted_by)
        } else {
            (Action::Patch, target.rotation)
        };
        let is_cleared = |key: &str| {
            key == marks::UNREFERENCED_SINCE || (key == marks::ALLOW_DELETE && has_copied_consent(live, prediction))
        };
        let after =
            prediction.result(self.context, live, MANAGER).edited(|value| marks::retain(value, |key| !is_cleared(key)));
        let step = Step {
            object: prediction.body.clone(),
            rule: rule.map(|rule| rule.name.clone()),
            source: target.rotation.map(|_| target.written.name().into()),
            changes: prediction.shown_changes(&secrecy_of(self.context.rules, live)),
            restarts_pods: restarts_pods(self.context, prediction),
            ..Step::on(action, live, Some(after), Write::Apply(prediction.to_apply()), target.phase.into())
        };
        self.plan.push(step);
    }

    /// A reused revision loses its wait before anything is repointed, which makes a collector's delete fail.
    fn update_marks(&mut self, live: &Object, prediction: &Prediction) {
        let mut wanted = vec![(marks::UNREFERENCED_SINCE, None)];
        if let Some(time) = &self.target.chosen_at {
            wanted.push((marks::CHOSEN_AT, Some(time.as_str())));
        }
        if self.target.is_newly_chosen {
            wanted.push((marks::FACTS_EDITION, prediction.body.mark(marks::FACTS_EDITION)));
        }
        if has_copied_consent(live, prediction) {
            wanted.push((marks::ALLOW_DELETE, None));
        }
        // An apply would write the owner, but there will be none.
        if prediction.changes.is_empty() {
            let owner = prediction.body.mark(marks::OWNER);
            wanted.push((marks::OWNER, owner));
            // Marks from an earlier release stay as they are, so that an upgrade writes nothing.
            if owner != live.mark(marks::OWNER) || !has_own_marks(live) {
                wanted.push((marks::IDENTITY, prediction.body.mark(marks::IDENTITY)));
            }
        }
        if let Some(step) = Step::marking(live, &wanted, self.target.phase.into()) {
            self.plan.push(Step { rule: self.target.rotation.map(|rule| rule.name.clone()), ..step });
        }
    }

    fn deny_conflicts(&mut self, prediction: &Prediction) {
        // The other deployers take the fields that they set.
        if self.context.options.conflicts != Conflicts::Deny || self.target.deployer != Deployer::Kmolt {
            return;
        }
        for (path, manager) in &prediction.conflicts {
            let message = format!("conflict: `{path}` is owned by `{manager}`");
            let finding = self.target.finding(FindingOrigin::Kmolt, Severity::Deny, message).at([path.clone()]);
            let help = "leave the field out of the manifest, or take it over with `--force-conflicts`";
            self.plan.findings.push(finding.help(help));
        }
    }
}

/// Consent that was given for the original would count once the copy has an identity of its own.
fn has_copied_consent(live: &Object, prediction: &Prediction) -> bool {
    live.is_deletion_allowed() && written_on_another(live).is_some() && !prediction.body.is_deletion_allowed()
}

/// A CronJob's or a ReplicaSet's template is only for the Pods to come, and so is that of an `OnDelete` workload.
fn restarts_pods(context: Context<'_>, prediction: &Prediction) -> bool {
    let new = &prediction.new;
    let rolls_out = matches!(new.kind().kind.as_str(), "Deployment" | "StatefulSet" | "DaemonSet" | "Rollout")
        && new.value().str_at(&["spec", "updateStrategy", "type"]) != Some("OnDelete");
    let Some(template) = context.rules.pod_template(new) else { return false };
    rolls_out && prediction.changes.iter().any(|change| template.covers(&change.path))
}

fn is_checksum(path: &Path) -> bool {
    path.0.last().and_then(Segment::as_field).is_some_and(|key| key.starts_with(marks::CHECKSUM_PREFIX))
}
