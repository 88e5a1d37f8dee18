//! Read, plan and execute, again if the cluster moved in between. `apply` and Bundles both come down to this.

use std::collections::HashSet;
use std::time::Duration;

use super::discovery::Discovery;
use super::dry_run::{DryRun, Verdict, plan_asking_server};
use super::error::ClusterError;
use super::execute::{Executor, Progress};
use super::outcome::Outcome;
use super::planning::Planned;
use super::reader::Reader;
use super::safeguards::Safeguards;
use crate::object::{Key, Object};
use crate::plan::{Context, Plan, Step, World, Write, expiry};

const MAX_PASSES: u32 = 8;
const PAUSE_PER_PASS: Duration = Duration::from_millis(50);

/// Whoever has to agree to a plan, and hears how it goes.
pub trait Supervisor {
    /// Called before any step of each pass. `false` leaves the steps undone.
    async fn approve(&self, plan: &Plan, warnings: &[String]) -> Result<bool, ClusterError>;

    fn progress(&self, step: &Step, outcome: &Outcome);

    /// Called after each pass, whether or not all of it went well, with the desired objects that need no more writes.
    fn settled(&self, _objects: &[Object]) {}
}

pub struct Convergence {
    /// The last plan, without its steps.
    pub plan: Plan,
    /// The steps of all passes.
    pub steps: Vec<(Step, Outcome)>,
    pub is_approved: bool,
}

impl Convergence {
    pub fn failure(&self) -> Option<(&Step, &ClusterError)> {
        self.steps.iter().find_map(|(step, outcome)| Some((step, outcome.error()?)))
    }
}

pub async fn converge(
    reader: Reader<'_>,
    desired: &[Object],
    safeguards: Safeguards<'_>,
    supervisor: &impl Supervisor,
) -> Result<Convergence, ClusterError> {
    let mut options = reader.context.options.clone();
    let mut discovery = reader.discovery.clone();
    let mut finished = Vec::new();
    let mut number = 1;
    loop {
        let is_last = number == MAX_PASSES;
        let context = Context { options: &options, ..reader.context };
        let pass =
            run_pass(Reader { discovery: &discovery, context, ..reader }, desired, safeguards, supervisor, is_last)
                .await?;
        if is_last || !pass.calls_for_another() {
            finished.extend(pass.steps);
            return Ok(Convergence { plan: pass.plan, steps: finished, is_approved: pass.is_approved });
        }
        finished.extend(pass.steps.into_iter().filter(|(_, outcome)| outcome.is_over()));
        options.started_jobs.extend(pass.settled.iter().filter_map(expiry::fingerprint));
        tokio::time::sleep(PAUSE_PER_PASS * number).await;
        // This pass may have applied a CRD.
        let known = reader.discovery.resources.iter().map(|resource| &resource.kind);
        let groups =
            known.chain(desired.iter().map(Object::kind)).map(|kind| &kind.group).chain(reader.discovery.failed.keys());
        discovery = Discovery::of_groups(safeguards.auditor, groups).await?;
        number += 1;
    }
}

struct Pass {
    plan: Plan,
    steps: Vec<(Step, Outcome)>,
    is_approved: bool,
    has_deferred_reactions: bool,
    /// The desired objects that need no more writes.
    settled: Vec<Object>,
}

impl Pass {
    /// Only conflicts are cured by planning again.
    fn calls_for_another(&self) -> bool {
        let errors: Vec<&ClusterError> = self.steps.iter().filter_map(|(_, outcome)| outcome.error()).collect();
        let is_unfinished = !errors.is_empty() || self.has_deferred_reactions;
        self.is_approved && is_unfinished && errors.into_iter().all(ClusterError::is_conflict)
    }
}

async fn run_pass(
    reader: Reader<'_>,
    desired: &[Object],
    safeguards: Safeguards<'_>,
    supervisor: &impl Supervisor,
    is_last: bool,
) -> Result<Pass, ClusterError> {
    let Planned { mut plan, world, warnings } = plan_asking_server(reader, safeguards, desired).await?;
    let is_approved = !plan.stopped && supervisor.approve(&plan, &warnings).await?;
    // Reactions must see what the server made of the other steps, not our guess at it, so they wait for the next pass.
    let mut steps = std::mem::take(&mut plan.steps);
    let defers_reactions = !is_last && steps.iter().any(|step| !step.stage.is_reaction());
    let deferred: Vec<Step> = steps.extract_if(.., |step| defers_reactions && step.stage.is_reaction()).collect();
    let outcomes = if is_approved {
        let executor = Executor::new(reader.api, reader.context, reader.discovery, safeguards);
        let progress = |step: &Step, outcome: &Outcome| supervisor.progress(step, outcome);
        // A single write is its own dry run.
        if steps.len() > 1 && reader.context.options.dry_runs_first {
            let dry_run = DryRun { api: reader.api, context: reader.context, discovery: reader.discovery, safeguards };
            run_after_dry_run(&executor, dry_run, &steps, &progress).await
        } else {
            executor.run(&steps, &progress).await
        }
    } else {
        vec![Outcome::NotTried; steps.len()]
    };
    let mut steps: Vec<(Step, Outcome)> = steps.into_iter().zip(outcomes).collect();
    let settled = settled_objects(&plan, &steps, &world);
    supervisor.settled(&settled);

    let has_deferred_reactions = !deferred.is_empty();
    steps.extend(deferred.into_iter().map(|step| (step, Outcome::NotTried)));
    Ok(Pass { plan, steps, is_approved, has_deferred_reactions, settled })
}

/// Nothing can be tried in a namespace that is not there, so those steps are tried once the namespaces and CRDs are.
async fn run_after_dry_run(
    executor: &Executor<'_>,
    dry_run: DryRun<'_>,
    steps: &[Step],
    progress: Progress<'_>,
) -> Vec<Outcome> {
    let verdicts = dry_run.run(steps).await;
    if let Some(outcomes) = outcomes_if_failed(&verdicts) {
        return outcomes;
    }
    let (foundations, rest) = steps.split_at(steps.partition_point(|step| step.stage.is_foundation()));
    let writes_namespace = foundations.iter().any(|step| step.object.kind().is("", "Namespace"));
    // A changed CRD takes a moment to come into force, and the executor must try an expansion before any write.
    let changes_schema = foundations.iter().any(|step| step.object.kind().is_crd() && step.live.is_some());
    let expands_claims = rest.iter().any(|step| matches!(step.write, Write::Resize(_)));
    if !writes_namespace || changes_schema || expands_claims {
        return executor.run(steps, progress).await;
    }
    let mut outcomes = executor.run(foundations, progress).await;
    if outcomes.iter().all(Outcome::is_over)
        && let Some(failed) = outcomes_if_failed(&dry_run.run_again(rest, &verdicts[foundations.len()..]).await)
    {
        outcomes.extend(failed);
    } else {
        outcomes.extend(executor.run(rest, progress).await);
    }
    outcomes
}

fn outcomes_if_failed(verdicts: &[Verdict]) -> Option<Vec<Outcome>> {
    let outcome = |verdict: &Verdict| match verdict {
        Verdict::Failed(error) => Outcome::Failed(error.clone()),
        Verdict::Passed | Verdict::Untried => Outcome::NotTried,
    };
    let outcomes: Vec<Outcome> = verdicts.iter().map(outcome).collect();
    outcomes.iter().any(|outcome| outcome.error().is_some()).then_some(outcomes)
}

fn settled_objects(plan: &Plan, steps: &[(Step, Outcome)], world: &World) -> Vec<Object> {
    let unfinished = steps.iter().filter(|(_, outcome)| !outcome.is_over());
    let pending: HashSet<&Key> = unfinished.map(|(step, _)| step.object.key()).collect();
    // A paused object gets no step, however much it differs.
    let is_settled = |key: &Key| !pending.contains(key) && !world.get(key).is_some_and(Object::is_paused);
    plan.stored.iter().filter(|object| is_settled(object.key())).cloned().collect()
}
