//! Plans one piece of work, and has its steps carried out.

use std::time::{Duration, Instant};

use super::state::Engine;
use crate::cluster::{Cause, ClusterError, Executor, Outcome};
use crate::diagnostic::Severity;
use crate::eval::Finding;
use crate::object::{Key, Object, marks};
use crate::plan::restart::plan_restarts;
use crate::plan::{Plan, Step, judge_live, plan_collection, plan_reactions, plan_source, review_deletions};
use crate::report::printable;
use crate::runtime::ledger::Verdicts;
use crate::runtime::message::{Execution, Message};
use crate::runtime::queue::{Retry, Work};
use crate::runtime::shared::delay_after_holds;
use crate::runtime::step_log::log_step;
use crate::runtime::write_loops::{COOLDOWN, Verdict};
use crate::wording::listed;

/// A conflict is routine. Only one that keeps coming back is worth a finding.
const QUIET_CONFLICTS: u32 = 4;
/// A timer is looked at again after this long at most, in case the clock was set.
const LONGEST_SLEEP: Duration = Duration::from_secs(3600);
/// For a deletion that is held by an object in the cache, whose changes do not wake this work.
const RELEASE_RECHECK: Duration = Duration::from_secs(30);
const DELETION_RETRY: Duration = Duration::from_secs(5);

/// A step that is not carried out yet.
struct Postponement {
    delay: Duration,
    warning: Option<String>,
}

impl Engine {
    pub(super) fn plan(&mut self, work: &Work, since: Instant) {
        let started = Instant::now();
        let subject = self.subject_of(work).cloned();
        let mut plan = match (work, &subject) {
            (Work::Object(_), Some(object)) => self.plan_object(object),
            (Work::Object(_), None) => Plan::default(),
            (Work::Family(family), _) => self.plan_family(family),
        };
        review_deletions(self.context(), &mut plan);
        self.shared.metrics.count_planning(&plan.selected, started.elapsed());
        if let (Some(watch), Work::Object(key)) = (self.deselected.remove(work), work) {
            self.cache.update(self.setup.context(&self.options), watch, key, None);
        }
        if let Some(time) = plan.wake {
            self.queue.add_after(work.clone(), self.shared.delay_until(time).min(LONGEST_SLEEP));
        }
        if plan.awaits_release {
            self.queue.add_after(work.clone(), RELEASE_RECHECK);
        }
        if plan.awaits_jobs {
            self.awaiting_jobs.insert(work.clone());
        }
        self.postpone_steps(work, &mut plan);
        if plan.steps.is_empty() {
            self.queue.reset_backoff(work);
            self.write_failures.remove(work);
            self.holds.remove(work);
            self.previews.remove(work);
        }
        plan.findings.extend(self.write_failures.get(work).cloned());
        plan.sort();

        let verdicts = Verdicts { findings: plan.findings, selected: plan.selected, buckets: plan.buckets };
        if subject.is_some() {
            self.ledger.record(work, verdicts);
        } else {
            self.ledger.replace(work, verdicts);
        }
        if plan.steps.is_empty() || !self.shared.leadership.is_leading() || self.queue.is_backing_off(work) {
            return;
        }
        if self.shared.settings.dry_run {
            self.preview(work, &plan.steps);
        } else {
            self.execute(work, since, plan.steps);
        }
    }

    /// The object that `work` is about, if it still exists in this shard.
    fn subject_of(&self, work: &Work) -> Option<&Object> {
        let Work::Object(key) = work else { return None };
        self.cache.world.get(key).filter(|object| self.shared.settings.shard.holds(object))
    }

    fn plan_object(&self, object: &Object) -> Plan {
        let world = &self.cache.world;
        let context = self.context();
        let mut plan = judge_live(context, world, object.key(), None);
        // What was last seen of the object may no longer be true.
        if world.unlisted.contains_key(object.kind()) {
            return plan;
        }
        if object.is_source() {
            plan.merge(plan_source(context, world, object));
        }
        plan.merge(plan_reactions(context, world, object.key(), None));
        // Both write to the object as it is now, so a restart waits for the next plan.
        if plan.steps.is_empty() {
            plan.merge(plan_restarts(context, world, object.key()));
        }
        plan
    }

    fn plan_family(&self, family: &Key) -> Plan {
        let world = &self.cache.world;
        // Only a Bundle knows which of its revisions is wanted.
        let mut is_a_bundles = false;
        for owner in world.candidates_of(family).filter_map(|member| member.mark(marks::OWNER)) {
            is_a_bundles |= self.bundles.wake(owner);
        }
        if is_a_bundles || world.unlisted.contains_key(&family.kind) {
            return Plan::default();
        }
        let shard = &self.shared.settings.shard;
        let mut plan = plan_collection(self.context(), world, family, None);
        plan.steps.retain(|step| shard.holds(&step.object));
        plan.findings.retain(|finding| shard.holds(&finding.object));
        plan
    }

    fn postpone_steps(&mut self, work: &Work, plan: &mut Plan) {
        for step in std::mem::take(&mut plan.steps) {
            let Some(Postponement { delay, warning }) = self.postponement_of(&step) else {
                plan.steps.push(step);
                continue;
            };
            if let Some(message) = warning {
                plan.findings.push(Finding::new(step.origin(), Severity::Warn, &step.object, message));
            }
            self.queue.add_after(work.clone(), delay);
        }
    }

    /// For a step that would only prolong a fight, or a deletion that the cache or the budget cannot vouch for.
    fn postponement_of(&self, step: &Step) -> Option<Postponement> {
        match self.write_loops.judge(step) {
            Verdict::Contested => {
                let paths = listed(step.changes.iter().map(|change| &change.path), 3, "and");
                let warning = format!("another writer keeps changing {paths} back, so it is left alone");
                Some(Postponement { delay: COOLDOWN, warning: Some(warning) })
            }
            Verdict::TooFast => Some(Postponement { delay: Duration::from_secs(1), warning: None }),
            Verdict::Write if step.action.deletes() && self.cache.is_stale() => {
                let warning = "its deletion waits until every watch reaches the API server again".to_owned();
                Some(Postponement { delay: DELETION_RETRY, warning: Some(warning) })
            }
            Verdict::Write if step.action.deletes() => {
                let shortage = self.shared.budget.check().err()?;
                Some(Postponement { delay: DELETION_RETRY, warning: Some(format!("its deletion waits: {shortage}")) })
            }
            Verdict::Write => None,
        }
    }

    /// Logs the steps, unless they are those of last time.
    fn preview(&mut self, work: &Work, steps: &[Step]) {
        let preview: String =
            steps.iter().map(|step| format!("{} {}\n", step.action.name(), step.object.key())).collect();
        if self.previews.insert(work.clone(), preview.clone()) == Some(preview) {
            return;
        }
        for step in steps {
            let paths = listed(step.changes.iter().map(|change| &change.path), 5, "and");
            let key = step.object.key().to_string();
            let action = step.action.name();
            tracing::info!(rule = step.rule.as_deref(), object = %printable(&key), "dry run: would {action} {}", printable(&paths));
        }
    }

    fn execute(&mut self, work: &Work, since: Instant, steps: Vec<Step>) {
        self.queue.start(work.clone());
        let work = work.clone();
        let shared = self.shared.clone();
        let setup = self.setup.clone();
        let options = self.options.clone();
        let outbox = self.outbox.clone();
        let recorder = self.recorder.clone();
        tokio::task::spawn_local(async move {
            let executor = Executor::new(&shared.api, setup.context(&options), &setup.discovery, shared.safeguards());
            let outcomes =
                executor.run(&steps, &|step, outcome| log_step(&shared.metrics, &recorder, step, outcome)).await;
            let results = steps.into_iter().zip(outcomes).collect();
            outbox.send(Message::Executed(Execution { work, since, results, written: executor.into_written() }));
        });
    }

    pub(super) fn executed(&mut self, Execution { work, since, results, written }: Execution) {
        for object in &written {
            let was_created = results.iter().any(|(step, _)| step.live.is_none() && step.object.key() == object.key());
            self.store_own_write(object, was_created);
        }
        self.queue.finish(&work);
        for (step, _) in results.iter().filter(|(_, outcome)| matches!(outcome, Outcome::Done)) {
            self.write_loops.record(step);
        }

        if let Some((step, error)) = results.iter().find_map(|(step, outcome)| Some((step, outcome.error()?))) {
            self.retry_failed(&work, step, error);
        } else if let Some(warning) = results.iter().find_map(|(step, outcome)| outcome.warning(step)) {
            self.retry_held(work, warning);
        } else {
            self.shared.metrics.reaction.observe(since.elapsed().as_secs_f64());
            self.queue.reset_backoff(&work);
            if self.write_failures.remove(&work).is_some() {
                self.queue.add(work);
            }
        }
    }

    /// The next plan must see our own writes, though the watch may not have brought them yet.
    fn store_own_write(&mut self, object: &Object, was_created: bool) {
        // What the watch has since seen deleted or replaced must not come back.
        let still_exists = self.cache.world.get(object.key()).map_or(was_created, |known| known.uid() == object.uid());
        if still_exists
            && !self.cache.is_ahead_of(object)
            && let Some((id, watch)) = self.cache.watch_of(object)
        {
            self.store(id, &watch.spec.trim(&self.setup, object));
        }
    }

    /// The last reads saw something that the cache does not, so the same plan would come again at once.
    fn retry_held(&mut self, work: Work, warning: Finding) {
        let in_a_row = self.holds.entry(work.clone()).or_default();
        *in_a_row += 1;
        self.queue.pause(&work, delay_after_holds(*in_a_row));
        self.write_failures.insert(work.clone(), warning);
        // Planning again announces it.
        self.queue.add(work);
    }

    fn retry_failed(&mut self, work: &Work, step: &Step, error: &ClusterError) {
        let failures =
            self.queue.retry(work, if error.is_conflict() { Retry::OnNextChange } else { Retry::AfterBackoff });
        if error.cause == Cause::DeletionBudget || (error.is_conflict() && failures <= QUIET_CONFLICTS) {
            return;
        }
        let subject = match work {
            Work::Object(key) => self.cache.world.get(key).unwrap_or(&step.object),
            Work::Family(_) => &step.object,
        };
        let message = format!("cannot {} {}: {error}", step.action.name(), step.object.key());
        self.write_failures.insert(work.clone(), Finding::new(step.origin(), Severity::Error, subject, message));
        // Planning again announces it.
        self.queue.add(work.clone());
    }
}
