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
use crate::plan::{self, Action, Context, Options, Reach, World};
use crate::schema::{Catalog, KubernetesVersion};
use crate::source::Source;

const RULES: &str = "
rule config for ConfigMap { rotate on data change }
rule replace for batch/Job, PersistentVolumeClaim { immutable spec else recreate }
";

/// What the user wants. Few values, so that A to B to A is common.
#[derive(Clone, Copy, Default)]
struct Wish {
    data: u8,
    label: u8,
    image: u8,
    claim: u8,
}

impl Wish {
    fn manifests(self) -> Vec<Object> {
        let metadata = value!({"name": "app", "namespace": "default", "labels": {"edition": self.label.to_string()}});
        let pod = value!({"spec": {"volumes": [{"name": "config", "configMap": {"name": "app"}}]}});
        let mut objects = vec![
            value!({"apiVersion": "v1", "kind": "ConfigMap", "metadata": metadata, "data": {"level": self.data.to_string()}}),
            value!({"apiVersion": "apps/v1", "kind": "Deployment", "metadata": metadata, "spec": {"template": pod}}),
            value!({"apiVersion": "batch/v1", "kind": "Job", "metadata": metadata, "spec": {"template": {"spec": {"hostname": self.image.to_string()}}}}),
        ];
        // The claim is dropped, or changed, and must survive both.
        objects.extend((self.claim != 1).then(|| value!({"apiVersion": "v1", "kind": "PersistentVolumeClaim", "metadata": metadata, "spec": {"volumeName": self.claim.to_string()}})));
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
    /// Plans against `view`, which may be stale, and executes. With no wish it is the evaluator, collecting.
    async fn act(&self, wish: Option<Wish>, view: Vec<Object>) -> Vec<Action> {
        let options = match wish {
            Some(_) => Options {
                owner: Some("me".into()),
                prune: true,
                reach: Reach::Desired,
                from_server: true,
                ..Options::default()
            },
            None => Options { from_server: true, ..Options::default() },
        };
        let context = Context {
            rules: self.rules,
            catalog: &Catalog::new(KubernetesVersion::NEWEST),
            now: self.now,
            options: &options,
        };
        let plan = plan::plan(context, &wish.map(Wish::manifests).unwrap_or_default(), &mut World::new(context, view));
        let safeguards =
            Safeguards { auditor: &self.api, budget: &Budget::unlimited(), patience: Duration::ZERO, mandate: None };
        Executor::new(&self.api, context, &self.discovery, safeguards).run(&plan.steps, &|_, _| ()).await;
        plan.steps.iter().map(|step| step.action).collect()
    }

    async fn apply(&self, wish: Wish) -> Vec<Action> {
        self.act(Some(wish), self.server.objects()).await
    }
}

async fn live_through(rules: &RuleSet, seed: u64) -> usize {
    let (mut random, server) = (Rng::with_seed(seed), Server::new(seed));
    let api = server.connect();
    let discovery = Discovery::load(&api, None).await.unwrap();
    let mut history = History { rules, server: server.clone(), api, discovery, now: Timestamp::UNIX_EPOCH };
    let (mut wish, mut views) = (Wish::default(), Vec::new());
    history.apply(wish).await;
    for _ in 0..random.usize(2..8) {
        views.push(server.objects());
        history.now += SignedDuration::from_mins(*random.choice(&[0, 1, 6, 6]).unwrap());
        *[&mut wish.data, &mut wish.label, &mut wish.image, &mut wish.claim][[0, 0, 0, 1, 2, 3][random.usize(..6)]] =
            random.u8(..3);
        server.misbehave(true, random.bool().then(|| random.usize(..4)));
        let stale = random.choice(&views).unwrap().clone();
        match random.u8(..4) {
            0 => drop(history.act(None, stale).await),
            1 => drop(futures::join!(history.apply(wish), history.act(None, server.objects()))),
            _ => drop(history.apply(wish).await),
        }
        wish.claim %= 2;
    }

    server.misbehave(false, None);
    history.apply(wish).await;
    history.now += SignedDuration::from_mins(6);
    wish.label = 9;
    let last = history.apply(wish).await;
    assert!(
        last.iter().all(|action| ![Action::Rotate, Action::Recreate, Action::Repoint, Action::Create].contains(action)),
        "seed {seed}: a label led to {last:?}"
    );
    assert_eq!(history.apply(wish).await, [], "seed {seed} does not converge");
    let objects = server.objects();
    let of_kind = |kind: &'static str| objects.iter().filter(move |object| object.kind().kind == kind);
    let current = of_kind("ConfigMap")
        .find(|config| of_kind("Deployment").any(|user| config_of(user) == Some(config.name())))
        .unwrap();
    assert_eq!(current.value().str_at(&["data", "level"]), Some(wish.data.to_string().as_str()), "seed {seed}");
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
    let deletions: usize = (0..count)
        .into_par_iter()
        .map_init(runtime, |runtime, seed| runtime.block_on(live_through(&rules, seed)))
        .sum();
    println!("{count} histories, {deletions} deletions");
    assert!(deletions > count as usize / 4);
}
