//! Read, plan and execute, again if the cluster moved in between. `apply` and Bundles both come down to this.

use std::collections::HashSet;
use std::time::Duration;

use super::gather::Reader;
use super::{ApiError, Discovery, Executor, Outcome, Safeguards};
use crate::object::{Key, Object};
use crate::plan::{self, Context, Plan, Step, World, expiry};

const MAX_PASSES: usize = 8;

/// Whoever has to agree to a plan, and hears how it goes.
pub trait Supervisor {
    /// Called before any step of each pass. `false` leaves the steps undone.
    async fn approve(&self, plan: &Plan, warnings: &[String]) -> Result<bool, ApiError>;

    fn progress(&self, step: &Step, outcome: &Outcome);

    /// Called after each pass, whether or not all of it went well, with the desired objects that need no more writes.
    fn settled(&self, _objects: &[&Object]) {}
}

pub struct Convergence {
    /// The last plan, without its steps.
    pub plan: Plan,
    /// The steps of all passes.
    pub steps: Vec<(Step, Outcome)>,
    pub is_approved: bool,
}

impl Convergence {
    pub fn failure(&self) -> Option<(&Step, &ApiError)> {
        self.steps
            .iter()
            .find_map(|(step, outcome)| if let Outcome::Failed(error) = outcome { Some((step, error)) } else { None })
    }
}

pub async fn converge(
    reader: Reader<'_>,
    desired: &[Object],
    safeguards: Safeguards<'_>,
    supervisor: &impl Supervisor,
) -> Result<Convergence, ApiError> {
    let (mut finished, mut pass, mut options) = (Vec::new(), 0, reader.context.options.clone());
    loop {
        pass += 1;
        // An earlier pass may have applied a CRD.
        let groups = reader
            .discovery
            .resources
            .iter()
            .map(|resource| &resource.kind)
            .chain(desired.iter().map(Object::kind))
            .map(|kind| kind.group.clone());
        let renewed =
            if pass > 1 { Some(Discovery::load(safeguards.auditor, Some(&groups.collect())).await?) } else { None };
        let context = Context { options: &options, ..reader.context };
        let reader = Reader { discovery: renewed.as_ref().unwrap_or(reader.discovery), context, ..reader };
        let mut gathered = reader.gather(desired).await?;
        let mut plan = plan::plan(context, desired, &mut gathered.world);
        let is_approved = !plan.stopped && supervisor.approve(&plan, &gathered.warnings).await?;
        let mut steps = std::mem::take(&mut plan.steps);
        // Reactions must see what the server made of the other steps, not our guess at it.
        let has_two_parts = steps.iter().any(|step| step.stage.is_reaction())
            && !steps.iter().all(|step| step.stage.is_reaction())
            && pass < MAX_PASSES;
        let later: Vec<Step> = steps.extract_if(.., |step| has_two_parts && step.stage.is_reaction()).collect();
        let outcomes = match is_approved {
            true => {
                Executor::new(reader.api, context, reader.discovery, safeguards)
                    .run(&steps, &|step, outcome| supervisor.progress(step, outcome))
                    .await
            }
            false => vec![Outcome::NotTried; steps.len()],
        };
        let settled = settled_objects(&plan, steps.iter().zip(&outcomes), &gathered.world);
        supervisor.settled(&settled);
        options.started_jobs.extend(settled.into_iter().filter_map(expiry::fingerprint));
        let mut errors = outcomes
            .iter()
            .filter_map(|outcome| if let Outcome::Failed(error) = outcome { Some(error) } else { None })
            .peekable();
        let goes_on = is_approved
            && pass < MAX_PASSES
            && (errors.peek().is_some() || has_two_parts)
            && errors.all(ApiError::is_conflict);
        let results = steps.into_iter().zip(outcomes).chain(later.into_iter().map(|step| (step, Outcome::NotTried)));
        finished.extend(results.filter(|(_, outcome)| !goes_on || outcome.is_over()));
        if !goes_on {
            return Ok(Convergence { plan, steps: finished, is_approved });
        }
        tokio::time::sleep(Duration::from_millis(50) * pass as u32).await;
    }
}

fn settled_objects<'p, 's>(
    plan: &'p Plan,
    results: impl Iterator<Item = (&'s Step, &'s Outcome)>,
    world: &World,
) -> Vec<&'p Object> {
    let pending: HashSet<&Key> =
        results.filter(|(_, outcome)| !outcome.is_over()).map(|(step, _)| step.object.key()).collect();
    // A paused object gets no step, however much it differs.
    let is_settled = |key: &Key| !pending.contains(key) && !world.get(key).is_some_and(Object::is_paused);
    plan.stored.iter().filter(|object| is_settled(object.key())).collect()
}
