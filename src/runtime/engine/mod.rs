//! The evaluator's loop. It alone touches the cache, so planning needs no locks.

mod intake;
mod work;

pub use work::announce_step;

use std::collections::{BTreeSet, HashMap, HashSet};
use std::rc::Rc;
use std::sync::Arc;
use std::sync::atomic::Ordering;
use std::time::{Duration, Instant};

use tokio::sync::mpsc;

use super::bundle::Bundles;
use super::cache::{Cache, Health};
use super::events::Recorder;
use super::ledger::Ledger;
use super::queue::{Queue, Work};
use super::setup::Setup;
use super::tug::Tugs;
use super::{Shared, lease_name, reports};
use crate::cluster::watch::Sighting;
use crate::cluster::{ApiError, Outcome};
use crate::eval::Finding;
use crate::object::{Object, Text};
use crate::plan::Step;
use crate::report::printable;

const TICK: Duration = Duration::from_secs(1);
/// How long one slow list may keep every rule waiting.
const START_PATIENCE: Duration = Duration::from_secs(20);
/// How long writes under way may take to end after SIGTERM.
const STOP_PATIENCE: Duration = Duration::from_secs(20);
const MOST_RUNNING: usize = 16;
/// Plans made before new events are looked at again.
const BATCH: usize = 200;

pub enum Event {
    /// From the watch with this id.
    Sighted(usize, Sighting),
    /// An object that left a watch's selection, as it was and as it is.
    Escaped(usize, Object, Object),
    Finished {
        work: Work,
        since: Instant,
        results: Vec<(Step, Outcome)>,
        written: Vec<Object>,
    },
    Reported(BTreeSet<Text>, Result<(), ApiError>),
    Reconfigured,
    Elected,
}

pub struct Engine {
    shared: Rc<Shared>,
    setup: Arc<Setup>,
    events: mpsc::UnboundedSender<Event>,
    /// Asks for the cluster's kinds to be read again.
    refresh: mpsc::Sender<()>,
    cache: Cache,
    queue: Queue,
    ledger: Ledger,
    recorder: Recorder,
    bundles: Bundles,
    tugs: Tugs,
    /// Since when new watches have been waited for.
    starting_since: Option<Instant>,
    /// Work that a Job's end, or a CronJob's coming, may unblock.
    awaiting_jobs: HashSet<Work>,
    /// Why the last plan of some work could not be carried out.
    setbacks: HashMap<Work, Finding>,
    /// What a dry run has said that it would do.
    previews: HashMap<Work, String>,
    /// Objects that are in the cache only until they have been planned once more.
    escapees: HashMap<Work, usize>,
    is_reporting: bool,
    /// Reports may be left from before this term, or be missing from a new API group.
    must_review_reports: bool,
    ticks: u64,
}

impl Engine {
    pub fn new(shared: Rc<Shared>, events: mpsc::UnboundedSender<Event>, refresh: mpsc::Sender<()>) -> Engine {
        let recorder = Recorder::start(shared.api.clone(), shared.leadership.clone());
        Engine {
            setup: shared.setup(),
            cache: Cache::default(),
            queue: Queue::default(),
            ledger: Ledger::new(shared.metrics.clone(), recorder.clone()),
            bundles: Bundles::start(shared.clone(), recorder.clone()),
            tugs: Tugs::default(),
            starting_since: None,
            awaiting_jobs: HashSet::new(),
            setbacks: HashMap::new(),
            previews: HashMap::new(),
            escapees: HashMap::new(),
            is_reporting: false,
            must_review_reports: true,
            ticks: 0,
            shared,
            events,
            refresh,
            recorder,
        }
    }

    pub async fn run(mut self, mut inbox: mpsc::UnboundedReceiver<Event>, stop: impl Future<Output = ()>) {
        self.reconfigure();
        let (mut stop, mut ticks) = (std::pin::pin!(stop), tokio::time::interval(TICK));
        ticks.set_missed_tick_behavior(tokio::time::MissedTickBehavior::Delay);
        loop {
            let has_more = self.plan_some();
            let timer = self.queue.next_timer().filter(|_| self.can_plan()).unwrap_or(Instant::now() + TICK);
            tokio::select! {
                biased;
                () = &mut stop => break,
                _ = ticks.tick() => self.tick(),
                Some(event) = inbox.recv() => {
                    self.handle(event);
                    std::iter::from_fn(|| inbox.try_recv().ok()).take(BATCH).for_each(|event| self.handle(event));
                    tokio::task::yield_now().await;
                }
                () = tokio::task::yield_now(), if has_more => {}
                () = tokio::time::sleep_until(timer.into()) => {}
            }
        }
        tracing::info!("stopping");
        self.bundles.stop();
        let deadline = Instant::now() + STOP_PATIENCE;
        while (self.queue.running() > 0 || self.bundles.is_busy()) && Instant::now() < deadline {
            if let Ok(Some(event @ Event::Finished { .. })) =
                tokio::time::timeout(Duration::from_millis(50), inbox.recv()).await
            {
                self.handle(event);
            }
        }
    }

    fn can_plan(&self) -> bool {
        self.starting_since.is_none() && self.queue.running() < MOST_RUNNING
    }

    /// Returns whether there is more to plan at once.
    fn plan_some(&mut self) -> bool {
        let is_starting = || self.cache.watches.values().any(|watch| watch.health == Health::Starting);
        if self.starting_since.is_some_and(|since| since.elapsed() > START_PATIENCE || !is_starting()) {
            self.starting_since = None;
            if !self.shared.metrics.is_ready.swap(true, Ordering::Relaxed) {
                tracing::info!(
                    rules = self.setup.rules.rules.len(),
                    watches = self.cache.watches.len(),
                    objects = self.cache.world.objects().len(),
                    "ready"
                );
            }
        }
        for _ in 0..BATCH {
            let Some((work, since)) = self.can_plan().then(|| self.queue.take()).flatten() else { return false };
            self.plan(&work, since);
        }
        true
    }

    fn handle(&mut self, event: Event) {
        match event {
            Event::Sighted(id, sighting) => self.sighted(id, sighting),
            Event::Escaped(id, was, is) => self.escaped(id, &was, is),
            Event::Finished { work, since, results, written } => self.finished(&work, since, results, written),
            Event::Reconfigured => self.reconfigure(),
            Event::Elected => {
                self.ledger.announce_all();
                self.must_review_reports = true;
                self.plan_everything();
            }
            Event::Reported(namespaces, result) => {
                self.is_reporting = false;
                if let Err(error) = result {
                    tracing::warn!("cannot write policy reports: {}", printable(&error.message));
                    self.ledger.stale_reports.extend(namespaces);
                }
            }
        }
    }

    fn reconfigure(&mut self) {
        let (setup, shared) = (self.shared.setup(), self.shared.clone());
        let has_new_rules = !Arc::ptr_eq(&setup.rules, &self.setup.rules);
        self.cache.reconfigure(
            (&setup, setup.context(&shared.options)),
            has_new_rules,
            &shared.settings.shard,
            &shared.api,
            &self.events,
        );
        self.cache.review(&setup);
        for pattern in setup
            .rules
            .rules
            .iter()
            .flat_map(|rule| &rule.selection.kinds)
            .filter(|kind| setup.discovery.matching(kind, &setup.catalog).is_empty())
        {
            if self.ticks == 0
                || has_new_rules
                || !self.setup.discovery.matching(pattern, &self.setup.catalog).is_empty()
            {
                tracing::warn!(kind = %pattern, "the cluster does not serve this kind; its rules wait for it");
            }
        }
        shared.metrics.declare(&setup.rules);
        self.must_review_reports |= reports::installed(&setup.discovery) != reports::installed(&self.setup.discovery);
        (self.setup, self.starting_since) = (setup, Some(Instant::now()));
        self.plan_everything();
    }

    fn plan_everything(&mut self) {
        let objects = self
            .cache
            .world
            .objects()
            .iter()
            .filter(|object| self.is_subject(object.kind()))
            .map(|object| Work::object(object.key()));
        let families = self.cache.world.families().map(|family| Work::Family(family.clone().into()));
        objects
            .chain(families)
            .chain(self.ledger.works().cloned())
            .collect::<Vec<_>>()
            .into_iter()
            .for_each(|work| self.queue.add(work));
        self.bundles.wake_all();
    }

    fn tick(&mut self) {
        self.ticks += 1;
        let (metrics, is_leader) = (&self.shared.metrics, self.shared.leadership.remaining().is_some());
        let down = || self.cache.watches.values().filter(|watch| matches!(watch.health, Health::Down(_)));
        metrics.queue_depth.set(self.queue.depth() as i64);
        metrics.watched.set(self.cache.world.objects().len() as i64);
        metrics.watches_down.set(down().count() as i64);
        metrics.leader.set(is_leader.into());
        // Discovery trails a CRD by a moment. Without the right to watch CRDs, asking now and then has to do.
        if self.discovery_lags()
            || (self.ticks.is_multiple_of(30) && down().any(|watch| watch.spec.resource.kind.is_crd()))
        {
            let _ = self.refresh.try_send(());
        }
        if self.ticks.is_multiple_of(60) {
            self.tugs.forget_old();
        }
        if is_leader
            && self.ticks.is_multiple_of(2)
            && self.starting_since.is_none()
            && !self.is_reporting
            && (self.queue.depth() < BATCH || !self.must_review_reports)
        {
            self.report();
        }
    }

    fn report(&mut self) {
        let (resources, is_complete) =
            (reports::installed(&self.setup.discovery), std::mem::take(&mut self.must_review_reports));
        let mut namespaces = std::mem::take(&mut self.ledger.stale_reports);
        namespaces
            .extend(self.ledger.findings().filter(|_| is_complete).map(|finding| finding.object.namespace().into()));
        if resources.is_empty() || (namespaces.is_empty() && !is_complete) {
            return;
        }
        let (contents, shared, events) =
            (reports::contents(self.ledger.findings(), &namespaces), self.shared.clone(), self.events.clone());
        self.is_reporting = true;
        tokio::task::spawn_local(async move {
            let result = reports::publish(
                &shared.api,
                &resources,
                &lease_name(&shared.settings.shard),
                (&namespaces, &contents),
                is_complete,
            )
            .await;
            if result.is_err() {
                tokio::time::sleep(Duration::from_secs(30)).await;
            }
            drop(events.send(Event::Reported(namespaces, result)));
        });
    }
}
