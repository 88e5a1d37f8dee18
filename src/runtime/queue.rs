//! What is waiting to be planned: now, at some time, or once its last plan has been carried out.

use std::collections::{BTreeSet, HashMap, HashSet, VecDeque};
use std::sync::Arc;
use std::time::{Duration, Instant};

use crate::object::Key;

const LONGEST_BACKOFF: Duration = Duration::from_secs(30);

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Work {
    /// Checks, reactions and, for a source, its rotation.
    Object(Arc<Key>),
    /// Collection of the revisions of one name.
    Family(Arc<Key>),
}

impl Work {
    pub fn object(key: &Key) -> Work {
        Work::Object(key.clone().into())
    }
}

#[derive(Default)]
pub struct Queue {
    ready: VecDeque<Work>,
    /// Since when each piece of work has been wanted, whether it is ready or behind a busy run of itself.
    wanted: HashMap<Work, Instant>,
    busy: HashSet<Work>,
    timers: BTreeSet<(Instant, Work)>,
    timed: HashMap<Work, Instant>,
    /// How often in a row each has failed, and until when it may not write.
    failures: HashMap<Work, (u32, Instant)>,
}

impl Queue {
    pub fn add(&mut self, work: Work) {
        if !self.wanted.contains_key(&work) {
            self.wanted.insert(work.clone(), Instant::now());
            self.ready.extend((!self.busy.contains(&work)).then_some(work));
        }
    }

    /// Each piece of work has one timer, the earliest asked for.
    pub fn add_after(&mut self, work: Work, delay: Duration) {
        let due = Instant::now() + delay;
        if self.timed.get(&work).is_none_or(|known| due < *known) {
            if let Some(old) = self.timed.insert(work.clone(), due) {
                self.timers.remove(&(old, work.clone()));
            }
            self.timers.insert((due, work));
        }
    }

    pub fn next_timer(&self) -> Option<Instant> {
        self.timers.first().map(|(due, _)| *due)
    }

    /// The next piece of work, and since when it has been waiting.
    pub fn take(&mut self) -> Option<(Work, Instant)> {
        while self.next_timer().is_some_and(|due| due <= Instant::now()) {
            let (_, work) = self.timers.pop_first()?;
            self.timed.remove(&work);
            self.add(work);
        }
        let work = self.ready.pop_front();
        if work.is_none() {
            // The first listing makes these large for a moment.
            self.ready.shrink_to(1024);
            self.wanted.shrink_to(1024);
        }
        self.wanted.remove_entry(&work?)
    }

    pub fn start(&mut self, work: Work) {
        self.busy.insert(work);
    }

    pub fn finish(&mut self, work: &Work) {
        if self.busy.remove(work) && self.wanted.contains_key(work) {
            self.ready.push_back(work.clone());
        }
    }

    /// Tries again later, and later still each time. Unless it `must_wait`, a change may bring the retry forward.
    /// Returns how often in a row it has failed.
    pub fn retry(&mut self, work: &Work, must_wait: bool) -> u32 {
        let failures = self.failures.get(work).map_or(1, |(count, _)| count + 1);
        let delay = Duration::from_millis(100 << failures.min(10)).min(LONGEST_BACKOFF);
        let is_held = must_wait || failures > 3;
        self.failures.insert(work.clone(), (failures, Instant::now() + if is_held { delay } else { Duration::ZERO }));
        self.add_after(work.clone(), delay);
        failures
    }

    /// Whether `work` has to wait before it writes again. If so, it is queued for then.
    pub fn is_backing_off(&mut self, work: &Work) -> bool {
        let rest = self.failures.get(work).and_then(|(_, until)| until.checked_duration_since(Instant::now()));
        rest.map(|rest| self.add_after(work.clone(), rest)).is_some()
    }

    pub fn forgive(&mut self, work: &Work) {
        self.failures.remove(work);
    }

    pub fn depth(&self) -> usize {
        self.wanted.len()
    }

    pub fn running(&self) -> usize {
        self.busy.len()
    }
}
