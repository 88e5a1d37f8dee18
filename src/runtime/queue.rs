//! What is waiting to be planned: now, at some time, or once its last plan has been carried out.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::sync::Arc;
use std::time::{Duration, Instant};

use super::lanes::Lanes;
use crate::object::{GroupKind, Key};

/// After this many failures in a row, even a change does not bring a retry forward.
const MOST_EAGER_RETRIES: u32 = 3;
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

    fn kind(&self) -> &GroupKind {
        let (Work::Object(key) | Work::Family(key)) = self;
        &key.kind
    }
}

/// Each kind has a lane for each reason, since one change can have every reader of an `all` planned again.
#[derive(Clone, Copy, PartialEq)]
pub enum Reason {
    Change,
    /// Something has changed that its `all` reads.
    Join,
}

struct Wanted {
    since: Instant,
    reason: Reason,
}

/// Whether a change to what the work is about may bring its retry forward.
#[derive(Clone, Copy, PartialEq)]
pub enum Retry {
    /// As after a conflict, which the next change usually explains.
    OnNextChange,
    AfterBackoff,
}

struct Failures {
    in_a_row: u32,
    no_writes_until: Instant,
}

#[derive(Default)]
pub struct Queue {
    /// Work that has moved to another lane is left in the old one too, and skipped there.
    ready: Lanes<(GroupKind, Reason), Work>,
    /// Each piece of work that is wanted, whether it is ready or behind a busy run of itself.
    wanted: HashMap<Work, Wanted>,
    busy: HashSet<Work>,
    timers: BTreeSet<(Instant, Work)>,
    timed: HashMap<Work, Instant>,
    failures: HashMap<Work, Failures>,
}

impl Queue {
    pub fn add(&mut self, work: Work) {
        self.add_for(work, Reason::Change);
    }

    pub fn add_for(&mut self, work: Work, reason: Reason) {
        let since = match self.wanted.get(&work) {
            None => Instant::now(),
            Some(known) if known.reason == Reason::Join && reason == Reason::Change => known.since,
            Some(_) => return,
        };
        self.wanted.insert(work.clone(), Wanted { since, reason });
        if !self.busy.contains(&work) {
            self.ready.push((work.kind().clone(), reason), work);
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
        while let Some(work) = self.ready.pop() {
            if !self.busy.contains(&work)
                && let Some(wanted) = self.wanted.remove(&work)
            {
                return Some((work, wanted.since));
            }
        }
        // The first listing makes it large for a moment.
        self.wanted.shrink_to(1024);
        None
    }

    pub fn start(&mut self, work: Work) {
        self.busy.insert(work);
    }

    pub fn finish(&mut self, work: &Work) {
        if self.busy.remove(work)
            && let Some(wanted) = self.wanted.get(work)
        {
            self.ready.push((work.kind().clone(), wanted.reason), work.clone());
        }
    }

    /// Tries again later, and later still each time. Returns how often in a row it has failed.
    pub fn retry(&mut self, work: &Work, retry: Retry) -> u32 {
        let in_a_row = self.failures.get(work).map_or(1, |failures| failures.in_a_row + 1);
        let delay = Duration::from_millis(100 << in_a_row.min(10)).min(LONGEST_BACKOFF);
        let must_wait = retry == Retry::AfterBackoff || in_a_row > MOST_EAGER_RETRIES;
        let no_writes_until = Instant::now() + if must_wait { delay } else { Duration::ZERO };
        self.failures.insert(work.clone(), Failures { in_a_row, no_writes_until });
        self.add_after(work.clone(), delay);
        in_a_row
    }

    /// Has `work` write nothing until `delay` has passed.
    pub fn pause(&mut self, work: &Work, delay: Duration) {
        self.failures.insert(work.clone(), Failures { in_a_row: 0, no_writes_until: Instant::now() + delay });
        self.add_after(work.clone(), delay);
    }

    /// Whether `work` has to wait before it writes again. If so, it is queued for then.
    pub fn is_backing_off(&mut self, work: &Work) -> bool {
        let Some(failures) = self.failures.get(work) else { return false };
        let Some(rest) = failures.no_writes_until.checked_duration_since(Instant::now()) else { return false };
        self.add_after(work.clone(), rest);
        true
    }

    pub fn reset_backoff(&mut self, work: &Work) {
        self.failures.remove(work);
    }

    pub fn depth(&self) -> usize {
        self.wanted.len()
    }

    pub fn running(&self) -> usize {
        self.busy.len()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn work(name: &str) -> Work {
        Work::object(&Key::default().named(name))
    }

    fn drain(queue: &mut Queue) -> Vec<Work> {
        std::iter::from_fn(|| queue.take()).map(|(work, _)| work).collect()
    }

    #[test]
    fn work_comes_once_and_in_order() {
        let mut queue = Queue::default();
        for name in ["a", "b", "a"] {
            queue.add(work(name));
        }
        assert_eq!(queue.depth(), 2);
        assert_eq!(drain(&mut queue), [work("a"), work("b")]);
    }

    #[test]
    fn a_change_does_not_wait_for_the_readers_of_a_join_or_for_another_kind() {
        let mut queue = Queue::default();
        for name in ["a", "b", "c", "d"] {
            queue.add_for(work(name), Reason::Join);
        }
        queue.add(work("d"));
        let crd = Work::object(&Key::new(GroupKind::crd(), "", "e"));
        queue.add_for(crd.clone(), Reason::Join);
        assert_eq!(drain(&mut queue), [work("a"), work("d"), crd, work("b"), work("c")]);
        assert_eq!(queue.depth(), 0);
    }

    #[test]
    fn work_waits_for_its_own_run_to_finish() {
        let mut queue = Queue::default();
        queue.start(work("a"));
        queue.add(work("a"));
        assert_eq!(drain(&mut queue), []);
        queue.finish(&work("a"));
        assert_eq!(drain(&mut queue), [work("a")]);
    }

    #[test]
    fn the_earliest_timer_wins_and_fires_once() {
        let mut queue = Queue::default();
        for seconds in [60, 0, 30] {
            queue.add_after(work("a"), Duration::from_secs(seconds));
        }
        assert_eq!(drain(&mut queue), [work("a")]);
        assert_eq!(queue.next_timer(), None);
    }

    #[test]
    fn conflicts_back_off_only_when_they_keep_coming() {
        let mut queue = Queue::default();
        for failures in 1..=MOST_EAGER_RETRIES + 1 {
            assert_eq!(queue.retry(&work("a"), Retry::OnNextChange), failures);
            std::thread::sleep(Duration::from_millis(1));
            assert_eq!(queue.is_backing_off(&work("a")), failures > MOST_EAGER_RETRIES);
        }
        queue.reset_backoff(&work("a"));
        assert!(!queue.is_backing_off(&work("a")));
    }
}
