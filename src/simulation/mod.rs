//! The planner and the executor over seeded random histories, against a server in memory. `KMOLT_CASES` sets how many.
#![allow(clippy::disallowed_methods, reason = "a test")]

mod server;

use std::time::Duration;

use fastrand::Rng;
use jiff::{SignedDuration, Timestamp};
use rayon::prelude::*;

use self::server::{Server, config_of};
use crate::cluster::{Api, Budget, Discovery, Executor, Safeguards};
use crate::compile::{NoImports, compile};
use crate::ir::RuleSet;
use crate::object::{Object, value};
use crate::plan::{self, Action, Context, Mode, Options, Pruning, World};
use crate::schema::{Catalog, KubernetesVersion};
use crate::source::Source;

const RULES: &str = "
rule config for ConfigMap { rotate on data change }
rule replace for batch/Job, PersistentVolumeClaim { immutable spec else recreate }
";

/// What the manifests are made from. Few values, so that A to B to A is common.
#[derive(Clone, Copy, Default)]
struct Inputs {
    data: u8,
    label: u8,
    image: u8,
    claim: u8,
}

impl Inputs {
    fn manifests(self) -> Vec<Object> {
        let metadata = value!({"name": "app", "namespace": "default", "labels": {"edition": self.label.to_string()}});
        let pod = value!({"spec": {"volumes": [{"name": "config", "configMap": {"name": "app"}}]}});
        let mut objects = vec![
            value!({"apiVersion": "v1", "kind": "ConfigMap", "metadata": metadata, "data": {"level": self.data.to_string()}}),
            value!({"apiVersion": "apps/v1", "kind": "Deployment", "metadata": metadata, "spec": {"template": pod}}),
            value!({"apiVersion": "batch/v1", "kind": "Job", "metadata": metadata, "spec": {"template": {"spec": {"hostname": self.image.to_string()}}}}),
        ];
        // The claim is dropped, or changed, and must survive both.
        if self.claim != 1 {
            let spec = value!({"volumeName": self.claim.to_string()});
            objects.push(
                value!({"apiVersion": "v1", "kind": "PersistentVolumeClaim", "metadata": metadata, "spec": spec}),
            );
        }
        objects.into_iter().map(|object| Object::new(object, None)).collect()
    }
}

struct History<'h> {
    rules: &'h RuleSet,
    server: Server,
    api: Api,
    discovery: Discovery,
    now: Timestamp,
}

impl History<'_> {
    /// Plans against `view`, which may be stale, and executes. Without inputs it is the evaluator, collecting.
    async fn act(&self, inputs: Option<Inputs>, view: Vec<Object>) -> Vec<Action> {
        let options = match inputs {
            Some(_) => Options { owner: Some("me".into()), pruning: Pruning::Everywhere, ..Options::new(Mode::Apply) },
            None => Options::new(Mode::Evaluator),
        };
        let context = Context {
            rules: self.rules,
            catalog: &Catalog::new(KubernetesVersion::NEWEST),
            now: self.now,
            options: &options,
        };
        let plan =
            plan::plan(context, &inputs.map(Inputs::manifests).unwrap_or_default(), &mut World::new(context, view));
        let safeguards = Safeguards {
            auditor: &self.api,
            budget: &Budget::unlimited(),
            timeout: Duration::ZERO,
            desired_state: None,
        };
        Executor::new(&self.api, context, &self.discovery, safeguards).run(&plan.steps, &|_, _| ()).await;
        plan.steps.iter().map(|step| step.action).collect()
    }

    async fn apply(&self, inputs: Inputs) -> Vec<Action> {
        self.act(Some(inputs), self.server.objects()).await
    }
}

async fn run_history(rules: &RuleSet, seed: u64) -> usize {
    let mut random = Rng::with_seed(seed);
    let server = Server::new(seed);
    let api = server.connect();
    let discovery = Discovery::of_all_groups(&api).await.unwrap();
    let mut history = History { rules, server: server.clone(), api, discovery, now: Timestamp::UNIX_EPOCH };
    let mut inputs = Inputs::default();
    let mut views = Vec::new();
    history.apply(inputs).await;
    for _ in 0..random.usize(2..8) {
        views.push(server.objects());
        history.now += SignedDuration::from_mins(*random.choice(&[0, 1, 6, 6]).unwrap());
        let field = match random.usize(..6) {
            0..3 => &mut inputs.data,
            3 => &mut inputs.label,
            4 => &mut inputs.image,
            _ => &mut inputs.claim,
        };
        *field = random.u8(..3);
        server.misbehave(true, random.bool().then(|| random.usize(..4)));
        let stale = random.choice(&views).unwrap().clone();
        match random.u8(..4) {
            0 => {
                history.act(None, stale).await;
            }
            1 => {
                futures::join!(history.apply(inputs), history.act(None, server.objects()));
            }
            _ => {
                history.apply(inputs).await;
            }
        }
        inputs.claim %= 2;
    }

    server.misbehave(false, None);
    history.apply(inputs).await;
    history.now += SignedDuration::from_mins(6);
    inputs.label = 9;
    let last = history.apply(inputs).await;
    assert!(
        last.iter().all(|action| ![Action::Rotate, Action::Recreate, Action::Repoint, Action::Create].contains(action)),
        "seed {seed}: a label led to {last:?}"
    );
    assert_eq!(history.apply(inputs).await, [], "seed {seed} does not converge");
    let objects = server.objects();
    let of_kind = |kind: &'static str| objects.iter().filter(move |object| object.kind().kind == kind);
    let current = of_kind("ConfigMap")
        .find(|config| of_kind("Deployment").any(|user| config_of(user) == Some(config.name())))
        .unwrap();
    assert_eq!(current.value().str_at(&["data", "level"]), Some(inputs.data.to_string().as_str()), "seed {seed}");
    assert!(
        of_kind("ConfigMap").all(|config| objects.iter().any(|other| config_of(other) == Some(config.name()))),
        "seed {seed} leaks a revision"
    );
    server.assert_invariants_held()
}

#[test]
fn the_invariants_hold_over_random_histories() {
    let rules = compile(&[Source::new("rules", RULES)], &NoImports, &Catalog::new(KubernetesVersion::NEWEST))
        .checked()
        .unwrap()
        .rules;
    let count: u64 = std::env::var("KMOLT_CASES").map_or(300, |count| count.parse().unwrap());
    let runtime = || tokio::runtime::Builder::new_current_thread().enable_time().build().unwrap();
    let deletions: usize =
        (0..count).into_par_iter().map_init(runtime, |runtime, seed| runtime.block_on(run_history(&rules, seed))).sum();
    println!("{count} histories, {deletions} deletions");
    assert!(deletions > count as usize / 4);
}
