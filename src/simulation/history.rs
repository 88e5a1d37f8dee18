//! One history: a few turns of people, controllers and kmolt, and then calm in which it has to converge.

use std::sync::{Arc, Mutex, MutexGuard};
use std::time::Duration;

use fastrand::Rng;
use jiff::SignedDuration;
use tokio::time::{Instant, sleep};

use super::cluster::{Cluster, blank, merged};
use super::manifests::{Edition, Part};
use super::oracle::{Oracle, holds_key, is_record, settings_of, size_of, used_by};
use super::process::{Input, Kmolt};
use super::server::{Conditions, Outage, Server, State};
use crate::eval::Finding;
use crate::object::{Object, value};
use crate::plan::Observation;

const OUTAGES: [Outage; 8] = [
    Outage::Unlisted("apps"),
    Outage::Unlisted("example.com"),
    Outage::Down("apps"),
    Outage::Down("example.com"),
    Outage::Forbidden("Widget"),
    Outage::Forbidden("Database"),
    Outage::Forbidden("ReplicaSet"),
    Outage::Down("coordination.k8s.io"),
];

#[derive(Debug, Default)]
pub struct Totals {
    pub requests: u64,
    pub kills: u64,
    pub deletions: u64,
    /// The kill that was asked for came before its process had ended.
    pub reached_kill: bool,
}

impl Totals {
    pub fn add(self, other: Totals) -> Totals {
        Totals {
            requests: self.requests + other.requests,
            kills: self.kills + other.kills,
            deletions: self.deletions + other.deletions,
            reached_kill: self.reached_kill || other.reached_kill,
        }
    }
}

struct Beginning {
    part: Part,
    kmolt: Kmolt,
    cluster: Cluster,
    oracle: Oracle,
}

/// The clusters that histories start from. Each part has one that kmolt deployed and one that it takes over.
pub struct Beginnings(Vec<Beginning>);

fn server(part: Part, cluster: Cluster, oracle: Oracle, seed: u64) -> Server {
    let cluster = Cluster { start: Instant::now(), ..cluster };
    Arc::new(Mutex::new(State {
        cluster,
        oracle,
        random: Rng::with_seed(!seed),
        part,
        is_busy: false,
        requests: 0,
        kills: 0,
        log: Vec::new(),
    }))
}

impl Beginnings {
    pub async fn new() -> Beginnings {
        let mut beginnings = Vec::new();
        for part in Part::ALL {
            for is_taken_over in [false, true] {
                let server = server(part, Cluster::new(), Oracle::default(), 0);
                if is_taken_over && part == Part::Keys {
                    let state = &mut *server.lock().unwrap();
                    state.cluster.write(
                        "kubectl-create",
                        None,
                        &merged(&blank("Secret", "keys"), &value!({"data": {"edition": "MA==", "password": "eA=="}})),
                    );
                    state.oracle.added_keys.insert("password".into());
                } else if part == Part::Timer {
                    server.lock().unwrap().cluster.write("kubectl-create", None, &blank("ConfigMap", "scratch"));
                } else {
                    let first = Kmolt::new(part, &if is_taken_over { String::new() } else { part.rules() });
                    first.apply(&server, Edition::default(), Input::Whole, Conditions::default()).await.unwrap();
                }
                let state = server.lock().unwrap();
                beginnings.push(Beginning {
                    part,
                    kmolt: Kmolt::new(part, &part.rules()),
                    cluster: state.cluster.clone(),
                    oracle: state.oracle.clone(),
                });
            }
        }
        Beginnings(beginnings)
    }

    /// Panics if an invariant is broken. `kill_at` is for the first run of kmolt, whatever the seed says.
    pub async fn run(&self, seed: u64, kill_at: Option<usize>) -> Totals {
        let Beginning { part, kmolt, cluster, oracle } = &self.0[seed as usize % self.0.len()];
        let server = server(*part, cluster.clone(), oracle.clone(), seed);
        let mut history = History {
            part: *part,
            kmolt,
            server,
            random: Rng::with_seed(seed),
            edition: Edition::default(),
            caches: Vec::new(),
        };
        let mut reached_kill = false;
        if let Some(request) = kill_at {
            history.apply_with_kill(request).await;
            reached_kill = history.state().kills > 0;
        }
        if *part == Part::Timer {
            history.run_timers().await;
        } else {
            for _ in 0..history.random.usize(1..5) {
                history.take_turn().await;
            }
            history.settle().await;
        }
        let state = history.state();
        assert!(
            state.oracle.violations.is_empty(),
            "seed {seed}, {part:?}: {:#?}\n{}",
            state.oracle.violations,
            state.log.join("\n")
        );
        Totals { requests: state.requests, kills: state.kills, deletions: state.oracle.deletions, reached_kill }
    }
}

struct History<'h> {
    part: Part,
    kmolt: &'h Kmolt,
    server: Server,
    random: Rng,
    edition: Edition,
    /// What an evaluator that has fallen behind may have.
    caches: Vec<Vec<Object>>,
}

impl History<'_> {
    fn state(&self) -> MutexGuard<'_, State> {
        self.server.lock().unwrap()
    }

    fn objects(&self) -> Vec<Object> {
        self.state().cluster.objects.iter().cloned().collect()
    }

    fn require(&self, holds: bool, fault: &str) {
        if !holds {
            self.state().oracle.violations.push(fault.into());
        }
    }

    fn conditions(&mut self) -> Conditions {
        let random = &mut self.random;
        Conditions {
            kill_at: (random.u8(..3) == 0).then(|| random.usize(..if self.part == Part::Pruning { 160 } else { 60 })),
            outage: if random.u8(..5) == 0 { *random.choice(&OUTAGES).unwrap() } else { Outage::None },
            skew: SignedDuration::from_mins(*random.choice(&[0, 0, -30, 30]).unwrap()),
        }
    }

    async fn pass_time(&mut self) {
        sleep(Duration::from_secs(*self.random.choice(&[2, 2, 40, 200, 200]).unwrap())).await;
    }

    /// An evaluator that has just started.
    async fn evaluate(&self, cache: Vec<Object>, conditions: Conditions) {
        let since = Some(self.state().cluster.now());
        self.kmolt.evaluate(&self.server, cache, Observation { since, ..Observation::default() }, conditions).await;
    }

    async fn apply_with_kill(&mut self, request: usize) {
        if self.part != Part::Timer {
            for _ in 0..8 {
                self.state().others().act();
            }
            self.edition.content = 1;
            let conditions = Conditions { kill_at: Some(request), ..Conditions::default() };
            let _ = self.kmolt.apply(&self.server, self.edition, Input::Whole, conditions).await;
        }
    }

    async fn take_turn(&mut self) {
        self.caches.push(self.objects());
        for _ in 0..3 {
            self.pass_time().await;
            self.state().others().act_between_runs();
        }
        let earlier = self.edition;
        self.edition = earlier.edited(&mut self.random);
        let drain_time = Duration::from_secs(if self.random.u8(..8) == 0 { 70 } else { 0 });
        let is_busy = self.random.bool();
        self.state().cluster.drain_time = drain_time;
        self.state().is_busy = is_busy;

        let input = if self.random.u8(..6) == 0 { Input::Partial } else { Input::Whole };
        let conditions = self.conditions();
        let other_conditions = self.conditions();
        let choice = self.random.u8(..6);
        let cache = self.random.choice(&self.caches).unwrap().clone();
        let apply = self.kmolt.apply(&self.server, self.edition, input, conditions);
        match (choice, self.part) {
            (0, _) => {
                // Two appliers that prune by different manifests would each be right to undo the other's work.
                // Nothing can make a restart and the content that it is for one write, so theirs could cross.
                let edition = if matches!(self.part, Part::Pruning | Part::Restart) { self.edition } else { earlier };
                let _ = futures::join!(apply, self.kmolt.apply(&self.server, edition, Input::Whole, other_conditions));
            }
            (1 | 2, Part::Rotation | Part::Restart) => {
                let beside = async {
                    for pause in [1, 65] {
                        sleep(Duration::from_secs(pause)).await;
                        self.evaluate(self.objects(), other_conditions).await;
                    }
                };
                let _ = futures::join!(apply, beside);
            }
            (3, Part::Rotation | Part::Restart) => self.evaluate(cache, other_conditions).await,
            _ => {
                let _ = apply.await;
            }
        }
    }

    /// With no faults and no more changes, one `apply` does all that it can at once, and a later one the rest.
    async fn settle(&mut self) {
        self.state().is_busy = false;
        self.state().cluster.drain_time = Duration::ZERO;
        self.edition.is_mistaken = false;
        for round in 0.. {
            let result = self.kmolt.apply(&self.server, self.edition, Input::Whole, Conditions::default()).await;
            let Ok(convergence) = result else { return self.require(false, "a calm apply could not run") };
            if convergence.plan.stopped {
                let may_deny = {
                    let state = self.state();
                    let size = state.cluster.lasting("StatefulSet", "db").as_ref().and_then(size_of);
                    state.oracle.may_deny(&state.cluster) || size > Some(self.edition.size())
                };
                let messages: Vec<_> = convergence.plan.findings.iter().map(|finding| &finding.message).collect();
                return self.require(may_deny, &format!("a wrong denial among {messages:?}"));
            }
            self.require(convergence.failure().is_none(), "a step of a calm apply failed");
            let version = self.state().cluster.version;
            for _ in 0..8 {
                self.state().others().run_controllers();
            }
            let is_unchanged = convergence.steps.is_empty() && self.state().cluster.version == version;
            // A record whose run died before its delete is removed only after some time.
            let is_waiting = convergence.plan.wake.is_some() || (round == 0 && self.objects().iter().any(is_record));
            if is_unchanged && !is_waiting {
                return self.check_result(&convergence.plan.findings);
            }
            if round == 5 {
                return self.require(false, "it does not converge");
            }
            sleep(Duration::from_secs(15 * 60)).await;
        }
    }

    fn check_result(&self, findings: &[Finding]) {
        let mut faults = Vec::new();
        let state = self.state();
        let State { cluster, oracle, .. } = &*state;
        let web = cluster.lasting("Deployment", "web");
        let desired = self.edition.manifests(self.part);
        for object in cluster
            .objects
            .iter()
            .filter(|object| ["ConfigMap", "Secret", "Lease"].contains(&object.kind().kind.as_str()))
        {
            let is_current = object.value().str_at(&["data", "level"]) == Some(&self.edition.content.to_string());
            let is_desired = desired.iter().any(|manifest| manifest.key() == object.key());
            let may_stay = if is_record(object) {
                oracle.has_doubtful_record
            } else {
                is_current || is_desired || oracle.may_stay(cluster, object)
            };
            if !may_stay {
                faults.push(format!("{} is left over", object.key()));
            }
        }
        if let Some(web) = web.filter(|web| !web.is_paused() && self.part == Part::Rotation) {
            let level = used_by(&web).and_then(|used| cluster.objects.get(&used)?.value().str_at(&["data", "level"]));
            if level != Some(&self.edition.content.to_string()) {
                faults.push("the Deployment does not use the desired content".into());
            }
        }
        let template = cluster.lasting("StatefulSet", "db").as_ref().and_then(size_of);
        if cluster.of_kind("PersistentVolumeClaim").any(|claim| size_of(claim) < template) && findings.is_empty() {
            faults.push("a claim stays small, and nothing says so".into());
        }
        for (user, pods) in &oracle.pods {
            if self.part == Part::Restart && pods.started_with != settings_of(cluster) {
                faults.push(format!("{user} runs with an old content"));
            }
        }
        if !matches!(self.part, Part::Rotation | Part::ByName)
            && let Some(missing) = desired.iter().find(|manifest| cluster.objects.get(manifest.key()).is_none())
        {
            faults.push(format!("{} does not exist", missing.key()));
        }
        if let Some(secret) = cluster.lasting("Secret", "keys")
            && !oracle.added_keys.iter().all(|key| holds_key(&secret, key))
        {
            faults.push("the Secret lacks a key that was added to it".into());
        }
        drop(state);
        self.state().oracle.violations.extend(faults);
    }

    /// An evaluator that sees every change while it runs, and that is stopped, or has its rule taken away, now and then.
    async fn run_timers(&mut self) {
        let mut observation = Observation { since: Some(self.state().cluster.now()), ..Observation::default() };
        for _ in 0..self.random.usize(2..8) {
            self.pass_time().await;
            match self.random.u8(..8) {
                0..3 => self.state().others().flip_idle(),
                3 => self.state().others().act_between_runs(),
                choice @ (4 | 5) => {
                    for _ in 0..2 {
                        self.state().others().flip_idle();
                        self.pass_time().await;
                    }
                    let now = self.state().cluster.now();
                    if choice == 4 {
                        observation = Observation { since: Some(now), ..Observation::default() };
                    } else {
                        // A corrected clock is up to a second behind.
                        observation
                            .added
                            .extend(self.kmolt.timers().map(|id| (id.clone(), now - SignedDuration::from_secs(1))));
                    }
                }
                _ => {}
            }
            let conditions = self.conditions();
            if !self.kmolt.evaluate(&self.server, self.objects(), observation.clone(), conditions).await {
                sleep(Duration::from_secs(2)).await;
                self.kmolt.evaluate(&self.server, self.objects(), observation.clone(), Conditions::default()).await;
            }
        }
        sleep(Duration::from_secs(15 * 60)).await;
        self.kmolt.evaluate(&self.server, self.objects(), observation, Conditions::default()).await;
        let is_overdue = {
            let State { cluster, oracle, .. } = &*self.state();
            oracle.idle_since.is_some()
                && cluster.lasting("ConfigMap", "scratch").is_some_and(|scratch| !oracle.may_stay(cluster, &scratch))
        };
        self.require(!is_overdue, "the idle object is not deleted");
    }
}
