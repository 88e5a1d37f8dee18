//! An exemption from a rule's checks.

use jiff::Timestamp;
use jiff::civil::Date;
use jiff::tz::TimeZone;
use serde::Serialize;

use super::selection::Selection;
use crate::object::Text;
use crate::source::Site;

#[derive(Debug, Serialize)]
pub struct Waiver {
    pub rule: Text,
    pub selection: Selection,
    /// The last day on which it holds, in UTC.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub until: Option<Date>,
    pub reason: Text,
    /// The rule's name.
    #[serde(skip)]
    pub site: Site,
}

impl Waiver {
    /// When it stops lifting anything. `None` if that is never, or past the end of the calendar.
    pub fn end(&self) -> Option<Timestamp> {
        Some(self.until?.tomorrow().ok()?.to_zoned_datetime(TimeZone::UTC).ok()?.timestamp())
    }

    pub fn has_expired(&self, now: Timestamp) -> bool {
        self.end().is_some_and(|end| end <= now)
    }
}
