//! One run of `apply`, or one pass of the evaluator, put together as the commands do it.

use std::time::Duration;

use super::manifests::{Edition, Part};
use super::oracle::{Knowledge, version_of};
use super::server::{Conditions, Server, connect};
use crate::cluster::converge::{Convergence, Supervisor, converge};
use crate::cluster::{Api, Budget, ClusterError, Discovery, Executor, Outcome, Reader, Safeguards};
use crate::compile::{NoImports, compile};
use crate::ir::RuleSet;
use crate::needs::kinds_of;
use crate::object::{Key, Object};
use crate::plan::{self, Context, Mode, Observation, Options, Plan, Pruning, Step, World};
use crate::schema::{Catalog, KubernetesVersion};
use crate::source::Source;

struct Unattended;

impl Supervisor for Unattended {
    async fn approve(&self, _: &Plan, _: &[String]) -> Result<bool, ClusterError> {
        Ok(true)
    }

    fn progress(&self, _: &Step, _: &Outcome) {}
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Input {
    Whole,
    /// All but the first file could not be read.
    Partial,
}

pub struct Kmolt {
    part: Part,
    rules: RuleSet,
    catalog: Catalog,
}

impl Kmolt {
    pub fn new(part: Part, rules: &str) -> Kmolt {
        let catalog = Catalog::new(KubernetesVersion::NEWEST);
        let rules = compile(&[Source::new("rules", rules)], &NoImports, &catalog, &[], Default::default())
            .checked()
            .unwrap()
            .rules;
        Kmolt { part, rules, catalog }
    }

    fn context<'c>(&'c self, api: &Api, options: &'c Options) -> Context<'c> {
        Context { rules: &self.rules, catalog: &self.catalog, now: api.clock().now(), options }
    }

    async fn discover(&self, api: &Api, desired: &[Object]) -> Result<Discovery, ClusterError> {
        if self.part == Part::Pruning {
            return Discovery::of_all_groups(api).await;
        }
        let kinds = kinds_of(&self.rules);
        Discovery::of_groups(
            api,
            kinds.iter().map(|kind| &kind.group).chain(desired.iter().map(|object| &object.kind().group)),
        )
        .await
    }

    pub async fn apply(
        &self,
        server: &Server,
        edition: Edition,
        input: Input,
        conditions: Conditions,
    ) -> Result<Convergence, ClusterError> {
        server.lock().unwrap().log.push(format!("apply {edition:?} {input:?} {conditions:?}"));
        let mut desired = edition.manifests(self.part);
        let mut options = Options { owner: Some("me".into()), dry_runs_first: true, ..Options::new(Mode::Apply) };
        let mut keys: Vec<Key> = Vec::new();
        if self.part == Part::Pruning {
            keys.extend(desired.iter().map(|object| object.key().clone()));
            options.pruning = Pruning::Everywhere;
            if input == Input::Partial {
                desired.truncate(1);
                options.skipped_input = Some("a file".into());
            }
        }
        let api = &connect(server, conditions, Knowledge { desired: keys, ..Knowledge::default() });
        let discovery = &self.discover(api, &desired).await?;
        let reader = Reader { api, discovery, context: self.context(api, &options), inventory: None };
        converge(reader, &desired, safeguards(api, &Budget::unlimited()), &Unattended).await
    }

    /// `cache` may be out of date. Returns whether every step was carried out.
    pub async fn evaluate(
        &self,
        server: &Server,
        cache: Vec<Object>,
        observation: Observation,
        conditions: Conditions,
    ) -> bool {
        server.lock().unwrap().log.push(format!("evaluate {observation:?} {conditions:?}"));
        let knowledge = Knowledge { planned_at: cache.iter().map(version_of).max(), ..Knowledge::default() };
        let api = &connect(server, conditions, knowledge);
        let Ok(discovery) = self.discover(api, &[]).await else { return false };
        if !discovery.failed.is_empty() {
            return false;
        }
        let options = Options { observation, ..Options::new(Mode::Evaluator) };
        let context = self.context(api, &options);
        let watched = cache.into_iter().filter(|object| object.kind().group != "example.com");
        let plan = plan::plan(context, &[], &mut World::new(context, watched));
        let outcomes = Executor::new(api, context, &discovery, safeguards(api, &Budget::unlimited()))
            .run(&plan.steps, &|_, _| ())
            .await;
        server.lock().unwrap().log.push(format!("{outcomes:?}"));
        outcomes.iter().all(Outcome::is_over)
    }

    /// The ids of the rules' `when`s.
    pub fn timers(&self) -> impl Iterator<Item = &crate::object::Text> {
        self.rules.rules.iter().flat_map(|rule| &rule.whens).map(|when| &when.id)
    }
}

fn safeguards<'s>(api: &'s Api, budget: &'s Budget) -> Safeguards<'s> {
    Safeguards { auditor: api, budget, timeout: Duration::from_secs(120), desired_state: None }
}
