//! Takes turns between messages, timers and planning.

use std::sync::Arc;
use std::sync::atomic::Ordering;
use std::time::{Duration, Instant};

use tokio::sync::mpsc::UnboundedReceiver;
use tokio::time::MissedTickBehavior;

use super::state::Engine;
use crate::object::{GroupKind, Object};
use crate::report::printable;
use crate::runtime::cache::{Health, Watch};
use crate::runtime::lease::lease_name;
use crate::runtime::message::Message;
use crate::runtime::reports::{self, Reports};

const TICK: Duration = Duration::from_secs(1);
/// How long one slow list may keep every rule waiting.
const START_TIMEOUT: Duration = Duration::from_secs(20);
/// How long writes under way may take to end after SIGTERM.
const STOP_TIMEOUT: Duration = Duration::from_secs(20);
const REPORT_RETRY: Duration = Duration::from_secs(30);
const MOST_RUNNING: usize = 16;
/// Plans made, or messages handled, before the other gets its turn.
const BATCH: usize = 200;
/// Costly plans end their turn sooner.
const PLANNING_TURN: Duration = Duration::from_millis(10);

impl Engine {
    pub async fn run(mut self, mut inbox: UnboundedReceiver<Message>, stop: impl Future<Output = ()>) {
        self.reconfigure();
        let mut stop = std::pin::pin!(stop);
        let mut ticks = tokio::time::interval(TICK);
        ticks.set_missed_tick_behavior(MissedTickBehavior::Delay);
        loop {
            self.check_started();
            let has_more = self.plan_some();
            let timer = if self.can_plan() { self.queue.next_timer() } else { None };
            tokio::select! {
                biased;
                () = &mut stop => break,
                _ = ticks.tick() => self.tick(),
                Some(message) = inbox.recv() => {
                    self.handle(message);
                    for _ in 0..BATCH {
                        let Ok(message) = inbox.try_recv() else { break };
                        self.handle(message);
                    }
                    tokio::task::yield_now().await;
                }
                () = tokio::task::yield_now(), if has_more => {}
                () = tokio::time::sleep_until(timer.unwrap_or(Instant::now() + TICK).into()) => {}
            }
        }
        self.finish_writes(inbox).await;
    }

    async fn finish_writes(mut self, mut inbox: UnboundedReceiver<Message>) {
        tracing::info!("stopping");
        self.bundles.stop();
        let deadline = Instant::now() + STOP_TIMEOUT;
        while (self.queue.running() > 0 || self.bundles.is_busy()) && Instant::now() < deadline {
            let message = tokio::time::timeout(Duration::from_millis(50), inbox.recv()).await;
            if let Ok(Some(Message::Executed(execution))) = message {
                self.executed(execution);
            }
        }
    }

    fn can_plan(&self) -> bool {
        self.starting_since.is_none() && self.queue.running() < MOST_RUNNING
    }

    /// Ends the wait for new watches, once they have all listed or time is up.
    fn check_started(&mut self) {
        let Some(since) = self.starting_since else { return };
        let is_starting = self.cache.watches.values().any(|watch| watch.health == Health::Starting);
        if is_starting && since.elapsed() <= START_TIMEOUT {
            return;
        }
        self.starting_since = None;
        if !self.shared.metrics.is_ready.swap(true, Ordering::Relaxed) {
            tracing::info!(
                rules = self.setup.rules.names().len(),
                watches = self.cache.watches.len(),
                objects = self.cache.world.objects().len(),
                "ready"
            );
        }
    }

    /// Returns whether there is more to plan at once.
    fn plan_some(&mut self) -> bool {
        let started = Instant::now();
        for _ in 0..BATCH {
            if started.elapsed() > PLANNING_TURN {
                break;
            }
            if !self.can_plan() {
                return false;
            }
            let Some((work, since)) = self.queue.take() else { return false };
            self.plan(&work, since);
        }
        true
    }

    fn handle(&mut self, message: Message) {
        match message {
            Message::Watched(watch, event) => self.watched(watch, event),
            Message::Deselected { watch, before, after } => self.plan_deselected(watch, &before, after),
            Message::Executed(execution) => self.executed(execution),
            Message::Reconfigured => self.reconfigure(),
            Message::Elected => {
                self.ledger.announce_all();
                self.must_review_reports = true;
                self.plan_everything();
            }
            Message::Reported(namespaces, result) => {
                self.is_reporting = false;
                if let Err(error) = result {
                    tracing::warn!("cannot write policy reports: {}", printable(&error.message));
                    self.ledger.stale_reports.extend(namespaces);
                }
            }
        }
    }

    fn reconfigure(&mut self) {
        let old = std::mem::replace(&mut self.setup, self.shared.setup());
        let has_new_rules = !Arc::ptr_eq(&self.setup.rules, &old.rules);
        if has_new_rules {
            // The cached objects were trimmed for the old ones.
            self.cache.watches.clear();
            self.note_new_rules(&old.rules);
        }
        let new = &self.setup;
        self.cache.reconfigure(&self.shared, new, &self.outbox);
        self.cache.mark_unlisted(new);
        for kind in new.rules.rules.iter().flat_map(|rule| &rule.selection.kinds) {
            let is_news = self.ticks == 0 || has_new_rules || old.serves(kind);
            if is_news && !new.serves(kind) {
                tracing::warn!(%kind, "the cluster does not serve this kind; its rules wait for it");
            }
        }
        self.shared.metrics.declare(&new.rules);
        self.must_review_reports |= reports::installed(&new.discovery) != reports::installed(&old.discovery);
        self.starting_since = Some(Instant::now());
        self.plan_everything();
    }

    fn watches_down(&self) -> impl Iterator<Item = &Watch> {
        self.cache.watches.values().filter(|watch| watch.health.failure().is_some())
    }

    fn tick(&mut self) {
        self.ticks += 1;
        let is_leading = self.shared.leadership.is_leading();
        let metrics = &self.shared.metrics;
        metrics.queue_depth.set(self.queue.depth() as i64);
        metrics.watched.set(self.cache.world.objects().len() as i64);
        metrics.watches_down.set(self.watches_down().count() as i64);
        metrics.cache_stale.set(self.cache.is_stale().into());
        metrics.leader.set(is_leading.into());
        // Without the right to watch CRDs, asking now and then has to do.
        let cannot_watch_crds = self.watches_down().any(|watch| watch.spec.resource.kind.is_crd());
        if self.discovery_lags() || (cannot_watch_crds && self.ticks.is_multiple_of(30)) {
            self.request_discovery();
        }
        if self.ticks.is_multiple_of(60) {
            self.write_loops.forget_old();
        }
        if is_leading && self.ticks.is_multiple_of(2) && self.can_report() {
            self.report();
        }
    }

    /// Discovery trails a CRD by a moment. This is whether one that matters is established, and yet was not discovered.
    fn discovery_lags(&self) -> bool {
        let is_undiscovered = |crd: &Object| {
            let versions = crd.value().items_at(&["spec", "versions"]).iter();
            let mut served = versions
                .filter(|version| version.is_true_at(&["served"]))
                .filter_map(|version| version.str_at(&["name"]));
            served.any(|version| self.setup.discovery.at(&crd.defined_kind(), version).is_none())
        };
        self.cache.world.objects().of_kind(&GroupKind::crd(), None).any(|crd| {
            let is_established = crd.condition("Established", "True").is_some() && !crd.is_terminating();
            is_established && self.setup.cares_about(&crd.defined_kind()) && is_undiscovered(crd)
        })
    }

    /// A review deletes the reports that have no findings, so it waits until most objects have been planned.
    fn can_report(&self) -> bool {
        self.starting_since.is_none() && !self.is_reporting && (!self.must_review_reports || self.queue.depth() < BATCH)
    }

    fn report(&mut self) {
        let resources = reports::installed(&self.setup.discovery);
        let is_complete = std::mem::take(&mut self.must_review_reports);
        let mut namespaces = std::mem::take(&mut self.ledger.stale_reports);
        if is_complete {
            namespaces.extend(self.ledger.findings().map(|finding| finding.object.namespace().into()));
        }
        if resources.is_empty() || (namespaces.is_empty() && !is_complete) {
            return;
        }
        let mut reports = Reports::new(lease_name(&self.shared.settings.shard), self.ledger.findings(), namespaces);
        reports.is_complete = is_complete;
        let api = self.shared.api.clone();
        let outbox = self.outbox.clone();
        self.is_reporting = true;
        tokio::task::spawn_local(async move {
            let result = reports.publish(&api, &resources).await;
            if result.is_err() {
                tokio::time::sleep(REPORT_RETRY).await;
            }
            outbox.send(Message::Reported(reports.namespaces, result));
        });
    }
}
