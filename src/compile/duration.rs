//! The durations of `collect after` and `when … for`.

use jiff::SignedDuration;

use super::scope::Scope;
use crate::diagnostic::Code;
use crate::syntax::tree::Word;

const MINUTE: i64 = 60;
const HOUR: i64 = 60 * MINUTE;
const DAY: i64 = 24 * HOUR;
const MAX_SECONDS: i64 = 3650 * DAY;

impl Scope<'_, '_> {
    pub fn duration(&mut self, word: &Word) -> SignedDuration {
        match seconds(&word.text) {
            Some(seconds) if seconds <= MAX_SECONDS => SignedDuration::from_secs(seconds),
            _ => {
                self.report(Code::Limit, word.span, "the duration is longer than the limit of `3650d`");
                SignedDuration::from_secs(MAX_SECONDS)
            }
        }
    }
}

/// The length of a duration such as `1h30m`, whose form the grammar has checked. `None` if it overflows.
fn seconds(text: &str) -> Option<i64> {
    let mut total: i64 = 0;
    for part in text.split_inclusive(char::is_alphabetic) {
        let (number, unit) = part.split_at(part.len() - 1);
        let scale = match unit {
            "d" => DAY,
            "h" => HOUR,
            "m" => MINUTE,
            _ => 1,
        };
        let number: i64 = number.parse().ok()?;
        total = total.checked_add(number.checked_mul(scale)?)?;
    }
    Some(total)
}
