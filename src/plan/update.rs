//! One desired object: its checks, what the server would refuse, and the step that it needs.

use super::order::Phase;
use super::ownership::MANAGER;
use super::predict::{Prediction, body_of, predict};
use super::rotation::rotated_paths;
use super::{Action, Context, Plan, Step, World, Write, expiry, recreation};
use crate::diagnostic::Severity;
use crate::eval::{
    Finding, FindingOrigin, Inputs, Joins, Judge, Scope, defaults_for_checks, judge_crd, refused_changes,
};
use crate::ir::Rule;
use crate::object::diff::{Change, aligned_diff};
use crate::object::{Object, Path, marks};
use crate::wording::listed;

const HOOKS: [&str; 2] = ["helm.sh/hook", "argocd.argoproj.io/hook"];

#[derive(Clone)]
pub struct Target<'r> {
    /// Under the name that people wrote, with its references resolved.
    pub written: Object,
    /// Under the name that is stored.
    pub manifest: Object,
    /// The revision that this one takes over from.
    pub previous: Option<Object>,
    pub rotation: Option<&'r Rule>,
    pub repointed_by: Option<&'r Rule>,
    /// Where references were resolved.
    pub resolved: Vec<Path>,
    pub phase: Phase,
}

/// A desired object on its way to a step.
pub struct Update<'u> {
    pub context: Context<'u>,
    pub world: &'u World,
    pub target: &'u Target<'u>,
    pub plan: Plan,
}

pub fn plan(context: Context<'_>, world: &World, joins: &Joins, target: &Target<'_>, wants_steps: bool) -> Plan {
    let mut update = Update { context, world, target, plan: Plan::default() };
    let written = &target.written;
    if written.kind().is_crd() {
        (update.plan.findings, update.plan.selected) = judge_crd(context.rules, written);
    }
    let stored = world.get(target.manifest.key()).filter(|_| !written.has_generated_name());
    let mut live = stored.filter(|live| !live.is_terminating());
    let mut before = target.previous.as_ref().or(live).map(|old| (old, predict(context, old, &update.body_for(old))));
    let is_hook = !context.options.applies && HOOKS.iter().any(|hook| written.annotation(hook).is_some());
    if is_hook && before.as_ref().is_some_and(|(_, prediction)| !prediction.changes.is_empty()) {
        (live, before) = (None, None);
    }
    let recreation = update.judge(joins, before.as_ref().map(|(old, prediction)| (*old, prediction)));
    if !wants_steps {
        return update.plan;
    }
    before.iter().map(|(old, _)| *old).chain(live).for_each(|old| update.check_owner(old));
    let has_run =
        || expiry::fingerprint(&target.manifest).is_some_and(|job| context.options.started_jobs.contains(&job));
    match (live, before) {
        (None, _) if has_run() => {}
        (None, before) => update.create(stored, before.map(|(_, prediction)| prediction)),
        (Some(live), Some((_, prediction))) if target.previous.is_none() => match recreation {
            Some(recreation) => update.recreate(live, &prediction, &recreation),
            None => update.patch(live, &prediction),
        },
        (Some(reused), _) => update.patch(reused, &predict(context, reused, &update.body_for(reused))),
    }
    if update.plan.steps.iter().any(|step| step.action != Action::Mark) {
        update.warn_of_unknown_type();
        update.warn_of_misfits();
    }
    update.plan.unchanged = usize::from(update.plan.steps.is_empty());
    update.plan
}

impl<'u> Update<'u> {
    /// The manifest as it is sent, with its owner's mark.
    pub fn body(&self) -> Object {
        let body = body_of(&self.target.manifest);
        self.context.options.owner.as_ref().map_or_else(
            || body.clone(),
            |owner| body.edited(|value| value.set_at(&marks::place(marks::OWNER), owner.clone())),
        )
    }

    /// The same for `live`, whose marks an apply must repeat or it would remove them.
    pub fn body_for(&self, live: &Object) -> Object {
        let body = self.body();
        let is_current = |mark: &str| {
            mark != marks::RECREATED_FOR
                || live.mark(mark) == Some(&recreation::hash(self.context, &self.target.written))
        };
        body.edited(|value| {
            value.set_at(&["metadata", "name"], live.name());
            for mark in [marks::REVISION, marks::REVISION_OF, marks::OWNER, marks::RECREATED_FOR] {
                if let Some(kept) = live.mark(mark).filter(|_| body.mark(mark).is_none() && is_current(mark)) {
                    value.set_at(&marks::place(mark), kept);
                }
            }
        })
    }

    pub fn finding(&self, rule: FindingOrigin, severity: Severity, message: impl Into<String>) -> Finding {
        Finding::new(rule, severity, &self.target.written, message)
    }

    /// Runs the rules' checks and the server's. Returns the recreation that the change calls for.
    fn judge(&mut self, joins: &Joins, before: Option<(&Object, &Prediction)>) -> Option<recreation::Wanted> {
        let (context, written) = (self.context, &self.target.written);
        let asserts = || context.rules.facts_of(written).flat_map(|facts| &facts.asserts);
        let rules: Vec<&Rule> = context.rules.rules.iter().filter(|rule| rule.selection.admits_kind(written)).collect();
        let (new, old) = match before {
            Some((_, prediction)) => {
                (prediction.new.renamed(written.name()), Some(prediction.old.renamed(written.name())))
            }
            None if rules.is_empty() && asserts().all(|check| check.uses.old) => return None,
            None => (defaults_for_checks(context.rules, context.catalog, written), None),
        };
        let caller = context.options.caller.as_ref();
        let old = before.map(|(live, _)| live).zip(old.as_ref());
        let judge = Judge {
            rules: context.rules,
            catalog: context.catalog,
            joins,
            caller,
            written,
            new: &new,
            old,
            ratchets: true,
        };
        let mut wanted = recreation::Wanted::default();
        for rule in rules {
            match judge.applies(rule) {
                Ok(false) => continue,
                Ok(true) => self.plan.selected.push(rule.name.clone()),
                Err(finding) => {
                    self.plan.findings.push(*finding);
                    continue;
                }
            }
            judge.judge(rule, &mut self.plan.findings);
            self.plan
                .findings
                .extend(wanted.consider(&judge, rule).err().map(|fault| Finding::of_fault(rule, written, fault)));
        }
        // A new revision is a create to the server, and an unchanged object is never sent.
        let judge = Judge { old: old.filter(|_| self.target.previous.is_none()), ratchets: false, ..judge };
        if before.is_none_or(|(_, prediction)| !prediction.changes.is_empty()) {
            let scope = Scope::new(
                &[],
                Inputs { this: new.value(), old: judge.old.map(|(_, old)| old.value()), caller, joins: None },
            );
            let refusals = asserts().filter_map(|check| judge.check(FindingOrigin::Server, &[], check, &scope));
            self.plan.findings.extend(refusals.map(|finding| Finding { statement: None, ..finding }));
            self.plan.findings.extend(old.and_then(|(_, old)| self.refusal(old, &new, &wanted.paths)));
        }
        Some(wanted).filter(|wanted| !wanted.paths.is_empty())
    }

    /// The server's refusal of whatever changed that no rule rotates or recreates on.
    fn refusal(&self, old: &Object, new: &Object, recreated: &[Path]) -> Option<Finding> {
        let rotated = self
            .target
            .rotation
            .filter(|_| self.target.previous.is_some())
            .map(|rule| rotated_paths(rule, new))
            .unwrap_or_default();
        let refused = match refused_changes(self.context.rules, self.context.catalog, old, new) {
            Ok(refused) => refused,
            Err(fault) => return Some(Finding::of_fault(FindingOrigin::Server, &self.target.written, fault)),
        };
        let paths: Vec<Path> = refused
            .into_iter()
            .map(|change| change.path)
            .filter(|path| !rotated.iter().chain(recreated).any(|answer| answer.covers(path)))
            .collect();
        let kind = new.kind();
        let help = if self
            .context
            .rules
            .facts_of(new)
            .any(|facts| facts.holds_data.iter().any(|fact| fact.guard.is_none()))
        {
            "undo the change; this kind holds data, so replacing the object would lose it".into()
        } else if self.context.rules.referrers_of(kind).next().is_some() {
            format!(
                "undo the change, or give each content a new name: `rule NAME for {kind} {{ rotate on {} change }}`",
                Path(paths.first()?.0[..1].to_vec())
            )
        } else {
            let orphan =
                if self.context.rules.facts_of(new).any(|facts| !facts.holds_data.is_empty()) { " orphan" } else { "" };
            format!(
                "undo the change, or have the object replaced: `rule NAME for {kind} {{ immutable fields else recreate{orphan} }}`"
            )
        };
        let message = format!("the API server refuses a change to {}", listed(&paths, 3, "and"));
        (!paths.is_empty()).then(|| self.finding(FindingOrigin::Server, Severity::Deny, message).at(paths).help(help))
    }

    fn check_owner(&mut self, live: &Object) {
        let options = self.context.options;
        if let Some((theirs, ours)) = live
            .mark(marks::OWNER)
            .zip(options.owner.as_ref())
            .filter(|(theirs, ours)| theirs != ours && !options.force_conflicts)
        {
            let finding = self.finding(
                FindingOrigin::Kmolt,
                Severity::Deny,
                format!("`{}` belongs to the owner `{theirs}`, not to `{ours}`", live.name()),
            );
            self.plan.findings.push(
                finding
                    .help(format!("rename one of the two, or hand it over by removing its label `{}`", marks::OWNER)),
            );
        }
    }

    pub fn visible_changes(prediction: &Prediction) -> Vec<Change> {
        aligned_diff(&marks::content(prediction.old.value()), &marks::content(prediction.new.value()))
    }

    fn create(&mut self, in_the_way: Option<&Object>, previous: Option<Prediction>) {
        let target = self.target;
        let action = if previous.is_some() { Action::Rotate } else { Action::Create };
        let step = Step {
            rule: target.rotation.map(|rule| rule.name.clone()),
            live: in_the_way.filter(|live| live.is_terminating()).cloned(),
            source: target.rotation.map(|_| target.written.name().into()),
            replaces: target.previous.as_ref().map(|previous| previous.name().into()),
            ..Step::creating(action, &self.body(), Write::Create, target.phase.into())
        };
        if let Some((rule, previous)) = target.rotation.zip(previous.as_ref()) {
            self.warn_of_losses(&rule.name, &step.object, previous);
        }
        self.plan.push(step.showing(previous.as_ref().map(Update::visible_changes).unwrap_or_default()));
    }

    fn patch(&mut self, live: &Object, prediction: &Prediction) {
        let (target, stage) = (self.target, self.target.phase.into());
        let mut wanted = vec![(marks::UNREFERENCED_SINCE, None)];
        if prediction.changes.is_empty() {
            wanted.push((marks::OWNER, prediction.body.mark(marks::OWNER)));
        }
        // Reuse clears the mark before anything is repointed, which makes a collector's delete fail.
        let marking = Step::marking(live, &wanted, stage)
            .map(|step| Step { rule: target.rotation.map(|rule| rule.name.clone()), ..step });
        marking.into_iter().for_each(|step| self.plan.push(step));
        self.plan.blind.extend(prediction.ownership.blind.then(|| live.key().clone()));
        if prediction.changes.is_empty() {
            return;
        }
        for (path, manager) in prediction
            .conflicts
            .iter()
            .filter(|_| !self.context.options.force_conflicts && !self.context.options.repairs_drift)
        {
            let finding = self
                .finding(FindingOrigin::Kmolt, Severity::Deny, format!("conflict: `{path}` is owned by `{manager}`"))
                .at([path.clone()]);
            self.plan
                .findings
                .push(finding.help("leave the field out of the manifest, or take it over with `--force-conflicts`"));
        }
        let is_repoint =
            prediction.changes.iter().all(|change| target.resolved.contains(&change.path) && change.old.is_some());
        let after = prediction
            .result(self.context, live, MANAGER)
            .edited(|value| marks::retain(value, |key| key != marks::UNREFERENCED_SINCE));
        let write = Write::Apply(prediction.to_apply());
        let step = Step {
            object: prediction.body.clone(),
            rule: if is_repoint { target.repointed_by } else { target.rotation }.map(|rule| rule.name.clone()),
            source: target.rotation.map(|_| target.written.name().into()),
            ..Step::on(if is_repoint { Action::Repoint } else { Action::Patch }, live, Some(after), write, stage)
        };
        self.plan.push(step.showing(Update::visible_changes(prediction)));
    }
}
