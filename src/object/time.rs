//! Durations and timestamps as CEL writes them, in nanoseconds.

use jiff::civil::{self, DateTime};
use jiff::{SignedDuration, Timestamp};

pub const SECOND: i128 = 1_000_000_000;
const EPOCH: DateTime = civil::date(1970, 1, 1).at(0, 0, 0, 0);

/// The years 1 to 9999.
pub const TIMESTAMPS: std::ops::Range<i128> = -62_135_596_800 * SECOND..253_402_300_800 * SECOND;

/// Reads Go's duration syntax, such as `-1h30m` or `1.5s`.
pub fn parse_duration(text: &str) -> Option<i64> {
    let negative = text.starts_with('-');
    let mut rest = text.strip_prefix(['-', '+']).unwrap_or(text);
    if rest == "0" {
        return Some(0);
    }
    let is_number = |c: char| c.is_ascii_digit() || c == '.';
    let mut total: i128 = 0;
    loop {
        let (number, after) = rest.split_at(rest.find(|c| !is_number(c))?);
        let (unit, after) = after.split_at(after.find(is_number).unwrap_or(after.len()));
        let scale = match unit {
            "ns" => 1,
            "us" | "µs" | "μs" => 1_000,
            "ms" => 1_000_000,
            "s" => SECOND,
            "m" => 60 * SECOND,
            "h" => 3600 * SECOND,
            _ => return None,
        };
        let (whole, fraction) = number.split_once('.').unwrap_or((number, ""));
        let fraction = &fraction[..fraction.len().min(15)];
        let digits: i128 = format!("{whole}{fraction}").parse().ok()?;
        total = total.checked_add(digits.checked_mul(scale)? / 10_i128.pow(fraction.len() as u32))?;
        rest = after;
        if rest.is_empty() {
            return i64::try_from(if negative { -total } else { total }).ok();
        }
    }
}

pub fn format_duration(nanos: i64) -> String {
    let sign = if nanos < 0 { "-" } else { "" };
    let size = i128::from(nanos).abs();
    let fraction = format!(".{:09}", size % SECOND);
    format!("{sign}{}{}s", size / SECOND, fraction.trim_end_matches('0').trim_end_matches('.'))
}

/// Reads RFC 3339. Civil arithmetic reaches the last day of 9999, which `jiff::Timestamp` does not.
pub fn parse_timestamp(text: &str) -> Option<i128> {
    if !text.is_ascii() || text.len() < 20 || text.as_bytes()[10] != b'T' || text.as_bytes()[16] != b':' {
        return None;
    }
    let (local, offset) = match text.strip_suffix('Z') {
        Some(local) => (local, 0),
        None => {
            let (local, offset) = text.split_at(text.len() - 6);
            (local, parse_offset(offset)?)
        }
    };
    let nanos = local.parse::<DateTime>().ok()?.duration_since(EPOCH).as_nanos() - i128::from(offset) * SECOND;
    TIMESTAMPS.contains(&nanos).then_some(nanos)
}

/// Seconds east of UTC for `+HH:MM`, `-HH:MM` or `HH:MM`.
pub fn parse_offset(text: &str) -> Option<i32> {
    let (hours, minutes) = text.strip_prefix(['+', '-']).unwrap_or(text).split_once(':')?;
    let hours: u8 = hours.parse().ok()?;
    let minutes: u8 = minutes.parse().ok()?;
    if hours >= 24 || minutes >= 60 {
        return None;
    }
    let seconds = i32::from(hours) * 3600 + i32::from(minutes) * 60;
    Some(if text.starts_with('-') { -seconds } else { seconds })
}

pub fn to_civil(nanos: i128) -> Option<DateTime> {
    let since = SignedDuration::new(i64::try_from(nanos / SECOND).ok()?, (nanos % SECOND) as i32);
    EPOCH.checked_add(since).ok()
}

/// RFC 3339. Every timestamp is within `TIMESTAMPS`, so it has a date.
pub fn format_timestamp(nanos: i128) -> String {
    to_civil(nanos).map(|civil| format!("{civil}Z")).unwrap_or_default()
}

/// The start of a wait. It is rounded up, so that no wait is cut short.
pub fn format_start(time: Timestamp) -> String {
    format_timestamp(i128::from(time.as_second() + i64::from(time.subsec_nanosecond() > 0)) * SECOND)
}

/// A time as Kubernetes stores it, in whole seconds.
pub fn format_time(time: Timestamp) -> String {
    format_timestamp(i128::from(time.as_second()) * SECOND)
}
