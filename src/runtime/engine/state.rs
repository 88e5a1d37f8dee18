//! What the loop holds.

use std::collections::{HashMap, HashSet};
use std::rc::Rc;
use std::sync::Arc;
use std::time::Instant;

use tokio::sync::mpsc;

use crate::eval::Finding;
use crate::needs::is_evaluated;
use crate::object::GroupKind;
use crate::plan::restart::is_restartable;
use crate::plan::{Context, Mode, Options};
use crate::runtime::bundle::Bundles;
use crate::runtime::cache::Cache;
use crate::runtime::events::Recorder;
use crate::runtime::ledger::Ledger;
use crate::runtime::message::{Outbox, WatchId};
use crate::runtime::queue::{Queue, Work};
use crate::runtime::setup::Setup;
use crate::runtime::shared::Shared;
use crate::runtime::write_loops::WriteLoopDetector;

pub struct Engine {
    pub(super) shared: Rc<Shared>,
    pub(super) setup: Arc<Setup>,
    pub(super) options: Rc<Options>,
    pub(super) outbox: Outbox,
    rediscover: mpsc::Sender<()>,
    pub(super) cache: Cache,
    pub(super) queue: Queue,
    pub(super) ledger: Ledger,
    pub(super) recorder: Recorder,
    pub(super) bundles: Bundles,
    pub(super) write_loops: WriteLoopDetector,
    /// Since when new watches have been waited for.
    pub(super) starting_since: Option<Instant>,
    /// Work that a Job's end, or a CronJob's coming, may unblock.
    pub(super) awaiting_jobs: HashSet<Work>,
    /// Why the last plan of some work could not be carried out.
    pub(super) write_failures: HashMap<Work, Finding>,
    /// How often in a row the last reads have held a deletion of some work.
    pub(super) holds: HashMap<Work, u32>,
    /// What a dry run has said that it would do.
    pub(super) previews: HashMap<Work, String>,
    /// Objects that have left their watch, and are in the cache only until they have been planned once more.
    pub(super) deselected: HashMap<Work, WatchId>,
    pub(super) is_reporting: bool,
    /// Reports may be left from before this term, or be missing from a new API group.
    pub(super) must_review_reports: bool,
    pub(super) ticks: u64,
}

impl Engine {
    pub fn new(shared: Rc<Shared>, outbox: Outbox, rediscover: mpsc::Sender<()>) -> Engine {
        let recorder = Recorder::start(shared.api.clone(), shared.leadership.clone());
        Engine {
            setup: shared.setup(),
            options: shared.options(Mode::Evaluator).into(),
            holds: HashMap::new(),
            cache: Cache::default(),
            queue: Queue::default(),
            ledger: Ledger::new(shared.metrics.clone(), recorder.clone()),
            bundles: Bundles::start(shared.clone(), recorder.clone()),
            write_loops: WriteLoopDetector::default(),
            starting_since: None,
            awaiting_jobs: HashSet::new(),
            write_failures: HashMap::new(),
            previews: HashMap::new(),
            deselected: HashMap::new(),
            is_reporting: false,
            must_review_reports: true,
            ticks: 0,
            shared,
            outbox,
            rediscover,
            recorder,
        }
    }

    pub(super) fn context(&self) -> Context<'_> {
        self.setup.context(&self.options)
    }

    /// Asks for the cluster's kinds to be read again.
    pub(super) fn request_discovery(&self) {
        // If the channel is full, a request is waiting already.
        let _ = self.rediscover.try_send(());
    }

    /// Whether objects of this kind are planned, rather than only looked up.
    pub(super) fn is_subject(&self, kind: &GroupKind) -> bool {
        let evaluated = self.setup.rules.rules.iter().filter(|rule| is_evaluated(rule));
        kind.is_crd()
            || is_restartable(&self.setup.rules, kind)
            || evaluated.flat_map(|rule| &rule.selection.kinds).any(|pattern| pattern.matches_kind(kind))
    }

    pub(super) fn plan_everything(&mut self) {
        let world = &self.cache.world;
        let subjects = world.objects().iter().filter(|object| self.is_subject(object.kind()));
        let mut all: Vec<Work> = subjects.map(|object| Work::object(object.key())).collect();
        all.extend(world.families().map(|family| Work::Family(family.clone().into())));
        all.extend(self.ledger.works().cloned());
        for work in all {
            self.queue.add(work);
        }
        self.bundles.wake_all();
    }
}
