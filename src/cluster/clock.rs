//! The API server's clock. Marks hold times, and every kmolt that reads or writes one has to mean the same clock.

use std::sync::Arc;
use std::sync::atomic::{AtomicI64, Ordering};

use jiff::fmt::rfc2822::DateTimeParser;
use jiff::{SignedDuration, Timestamp};

/// A `Date` header has whole seconds, so a smaller difference cannot be told from none.
const TOLERANCE_MILLIS: i64 = 2000;

/// Clones share it.
#[derive(Clone)]
pub struct Clock {
    local: Arc<dyn Fn() -> Timestamp + Send + Sync>,
    /// How far the server is ahead of `local`.
    offset_millis: Arc<AtomicI64>,
}

impl Clock {
    /// It is the same as `local` until a reply says otherwise.
    pub fn over(local: impl Fn() -> Timestamp + Send + Sync + 'static) -> Clock {
        Clock { local: Arc::new(local), offset_millis: Arc::default() }
    }

    pub fn now(&self) -> Timestamp {
        let local = self.local();
        local.checked_add(SignedDuration::from_millis(self.offset_millis.load(Ordering::Relaxed))).unwrap_or(local)
    }

    pub(super) fn local(&self) -> Timestamp {
        (self.local)()
    }

    /// `date` is the header of a reply, which the server made at some time between `sent` and `received` on this machine.
    pub(super) fn observe(&self, date: &str, sent: Timestamp, received: Timestamp) {
        let Ok(date) = DateTimeParser::new().parse_timestamp(date) else { return };
        let least = date.as_millisecond() - received.as_millisecond();
        let most = date.as_millisecond() + 1000 - sent.as_millisecond();
        let offset = self.offset_millis.load(Ordering::Relaxed);
        if offset < least - TOLERANCE_MILLIS {
            self.offset_millis.store(least, Ordering::Relaxed);
        } else if offset > most + TOLERANCE_MILLIS {
            self.offset_millis.store(most, Ordering::Relaxed);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_slow_reply_is_not_taken_for_a_wrong_clock() {
        let offset_after = |sent, received| {
            let clock = Clock::over(Timestamp::now);
            let at = |second| Timestamp::from_second(second).unwrap();
            clock.observe("Thu, 01 Jan 1970 01:00:00 GMT", at(sent), at(received));
            clock.offset_millis.load(Ordering::Relaxed) / 1000
        };
        assert_eq!(offset_after(3599, 3660), 0);
        assert_eq!(offset_after(0, 0), 3600);
        assert_eq!(offset_after(7201, 7202), -3600);
    }
}
