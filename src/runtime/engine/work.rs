//! Plans one piece of work, and has its steps carried out.

use std::time::{Duration, Instant};

use super::{Engine, Event};
use crate::cluster::{ApiError, Budget, Executor, Outcome};
use crate::diagnostic::Severity;
use crate::eval::Finding;
use crate::object::{Object, marks};
use crate::plan::{Action, Plan, Step, judge_live, plan_collection, plan_reactions, plan_source};
use crate::report::printable;
use crate::runtime::events::Recorder;
use crate::runtime::ledger::Verdicts;
use crate::runtime::queue::Work;
use crate::runtime::tug::{TRUCE, Verdict};
use crate::runtime::{Shared, delay_until};
use crate::wording::listed;

/// A conflict is routine. Only one that keeps coming back is worth a finding.
const QUIET_CONFLICTS: u32 = 4;
/// A timer is looked at again after this long at most, in case the clock was set.
const LONGEST_SLEEP: Duration = Duration::from_secs(3600);

/// Logs and counts a step, and records an Event for one that people would ask about.
pub fn announce_step(shared: &Shared, recorder: &Recorder, step: &Step, outcome: &Outcome) {
    let (rule, object, action) = (
        step.rule.as_deref().unwrap_or_default(),
        printable(&step.object.key().to_string()).into_owned(),
        step.action.name(),
    );
    match outcome {
        Outcome::NotTried => return,
        Outcome::Done => tracing::info!(rule, %object, "{action}"),
        Outcome::Skipped(reason) => tracing::info!(rule, %object, "{action} skipped: {}", printable(reason)),
        Outcome::Failed(error) if error.is_conflict() || error.reason == ApiError::SUPERSEDED => {
            tracing::debug!(rule, %object, "{action} will be planned again: {}", printable(&error.message))
        }
        Outcome::Failed(error) => tracing::warn!(rule, %object, "cannot {action}: {}", printable(&error.message)),
    }
    shared.metrics.count_step(step, outcome);
    let reason = match step.action {
        Action::Repoint => "Repointed",
        Action::Recreate => "Recreated",
        Action::Collect => "Collected",
        Action::Prune => "Pruned",
        Action::Delete => "Deleted",
        Action::Create | Action::Patch | Action::Rotate | Action::Set | Action::Run | Action::Mark => return,
    };
    if let (Outcome::Done, Some(live)) = (outcome, &step.live) {
        recorder.note(
            live,
            reason,
            &format!("{}{action} {object}", step.rule.as_ref().map(|rule| format!("{rule}: ")).unwrap_or_default()),
        );
    }
}

impl Engine {
    pub(super) fn plan(&mut self, work: &Work, since: Instant) {
        let (mut plan, exists) = self.make_plan(work);
        if let Some((id, Work::Object(key))) = self.escapees.remove(work).map(|id| (id, work)) {
            let setup = self.setup.clone();
            self.cache.update(setup.context(&self.shared.options), id, key, None);
        }
        if let Some(time) = plan.wake {
            self.queue.add_after(work.clone(), delay_until(time).min(LONGEST_SLEEP));
        }
        if plan.awaits_jobs {
            self.awaiting_jobs.insert(work.clone());
        }
        self.hold_back(work, &mut plan);
        if plan.steps.is_empty() {
            self.queue.forgive(work);
            self.setbacks.remove(work);
            self.previews.remove(work);
        }
        plan.findings.extend(self.setbacks.get(work).cloned());
        plan.sort();
        self.ledger.record(
            work,
            Verdicts { findings: plan.findings, selected: plan.selected, buckets: plan.buckets },
            exists,
        );
        if !plan.steps.is_empty() && self.shared.leadership.remaining().is_some() && !self.queue.is_backing_off(work) {
            self.execute(work, since, plan.steps);
        }
    }

    /// The plan, and whether what it is about still exists.
    fn make_plan(&self, work: &Work) -> (Plan, bool) {
        let (context, world, shard) =
            (self.setup.context(&self.shared.options), &self.cache.world, &self.shared.settings.shard);
        match work {
            Work::Object(key) => {
                let Some(object) = world.get(key).filter(|object| shard.holds(object)) else {
                    return (Plan::default(), false);
                };
                let mut plan = judge_live(context, world, key, None);
                // What was last seen of an object may no longer be true.
                if !world.unseen.contains_key(&key.kind) {
                    if object.is_source() {
                        plan.absorb(plan_source(context, world, object));
                    }
                    plan.absorb(plan_reactions(context, world, key, None));
                }
                (plan, true)
            }
            Work::Family(family) => {
                let members: Vec<&Object> = world.candidates_of(family).collect();
                // Only a Bundle knows which of its revisions is wanted.
                let is_a_bundles = members
                    .iter()
                    .filter_map(|member| member.mark(marks::OWNER))
                    .filter(|owner| self.bundles.wake(owner))
                    .count()
                    > 0;
                let is_ours = !is_a_bundles && !world.unseen.contains_key(&family.kind);
                let mut plan = if is_ours { plan_collection(context, world, family, None) } else { Plan::default() };
                plan.steps.retain(|step| shard.holds(&step.object));
                plan.findings.retain(|finding| shard.holds(&finding.object));
                (plan, false)
            }
        }
    }

    /// Takes out the steps that would only prolong a fight, or that the deletion budget does not cover.
    fn hold_back(&mut self, work: &Work, plan: &mut Plan) {
        for step in std::mem::take(&mut plan.steps) {
            let warning = |message: String| Finding::new(step.origin(), Severity::Warn, &step.object, message);
            let shortage = self.shared.budget.check().err().filter(|_| step.action.deletes());
            let delay = match (self.tugs.judge(&step), shortage) {
                (Verdict::Contested, _) => {
                    let paths = listed(step.changes.iter().map(|change| &change.path), 3, "and");
                    plan.findings
                        .push(warning(format!("another writer keeps changing {paths} back, so it is left alone")));
                    TRUCE
                }
                (Verdict::TooFast, _) => Duration::from_secs(1),
                (Verdict::Write, Some(shortage)) => {
                    plan.findings.push(warning(format!("its deletion waits: {shortage}")));
                    Duration::from_secs(5)
                }
                (Verdict::Write, None) => {
                    plan.steps.push(step);
                    continue;
                }
            };
            self.queue.add_after(work.clone(), delay);
        }
    }

    fn execute(&mut self, work: &Work, since: Instant, steps: Vec<Step>) {
        if self.shared.settings.dry_run {
            let preview: String =
                steps.iter().map(|step| format!("{} {}\n", step.action.name(), step.object.key())).collect();
            if self.previews.insert(work.clone(), preview.clone()) != Some(preview) {
                for step in &steps {
                    let paths = listed(step.changes.iter().map(|change| &change.path), 5, "and");
                    tracing::info!(rule = step.rule.as_deref(), object = %printable(&step.object.key().to_string()), "dry run: would {} {}", step.action.name(), printable(&paths));
                }
            }
            return;
        }
        self.queue.start(work.clone());
        let (shared, setup, events, recorder, work) =
            (self.shared.clone(), self.setup.clone(), self.events.clone(), self.recorder.clone(), work.clone());
        tokio::task::spawn_local(async move {
            let executor =
                Executor::new(&shared.api, setup.context(&shared.options), &setup.discovery, shared.safeguards());
            let outcomes =
                executor.run(&steps, &|step, outcome| announce_step(&shared, &recorder, step, outcome)).await;
            drop(events.send(Event::Finished {
                work,
                since,
                written: executor.into_written(),
                results: steps.into_iter().zip(outcomes).collect(),
            }));
        });
    }

    pub(super) fn finished(
        &mut self,
        work: &Work,
        since: Instant,
        results: Vec<(Step, Outcome)>,
        written: Vec<Object>,
    ) {
        // The next plan must see our own writes, though the watch may not have brought them yet.
        for object in written {
            let known = self.cache.world.get(object.key());
            let is_wanted = known.map_or(
                results.iter().any(|(step, _)| step.live.is_none() && step.object.key() == object.key()),
                |known| known.uid() == object.uid(),
            );
            if let Some((id, watch)) =
                self.cache.watch_of(&object).filter(|_| is_wanted && !self.cache.is_ahead_of(&object))
            {
                self.absorb(id, object.key(), Some(watch.spec.trim(&self.setup, &object)));
            }
        }
        self.queue.finish(work);
        results
            .iter()
            .filter(|(_, outcome)| matches!(outcome, Outcome::Done))
            .for_each(|(step, _)| self.tugs.record(step));
        let trouble = results
            .iter()
            .find(|(_, outcome)| matches!(outcome, Outcome::Failed(_)))
            .or(results.iter().find(|(step, outcome)| step.action.deletes() && matches!(outcome, Outcome::Skipped(_))));
        let Some((step, outcome)) = trouble else {
            self.shared.metrics.reaction.observe(since.elapsed().as_secs_f64());
            self.queue.forgive(work);
            return self.setbacks.remove(work).into_iter().for_each(|_| self.queue.add(work.clone()));
        };
        let is_conflict = matches!(outcome, Outcome::Failed(error) if error.is_conflict());
        let failures = self.queue.retry(work, !is_conflict);
        if let Outcome::Failed(error) = outcome
            && error.reason != Budget::EXHAUSTED
            && (!is_conflict || failures > QUIET_CONFLICTS)
        {
            let subject = match work {
                Work::Object(key) => self.cache.world.get(key).unwrap_or(&step.object),
                Work::Family(_) => &step.object,
            };
            let message = format!("cannot {} {}: {error}", step.action.name(), step.object.key());
            self.setbacks.insert(work.clone(), Finding::new(step.origin(), Severity::Error, subject, message));
            self.queue.add(work.clone());
        }
    }
}
