//! Arithmetic on durations and timestamps, and their parts.

use jiff::civil::DateTime;
use jiff::tz::TimeZoneDatabase;

use super::outcome::{Outcome, fail, ok};
use crate::eval::fault::Problem;
use crate::ir::Function as F;
use crate::object::Special::{Duration, Timestamp};
use crate::object::Value;
use crate::object::time::{self, SECOND};

pub fn timestamp(nanos: i128) -> Outcome {
    if !time::TIMESTAMPS.contains(&nanos) {
        return fail(Problem::new("the timestamp is outside the years 1 to 9999"));
    }
    ok(Timestamp(nanos))
}

fn duration(nanos: i128) -> Outcome {
    match i64::try_from(nanos) {
        Ok(nanos) => ok(Duration(nanos)),
        Err(_) => fail(Problem::new("the duration is longer than 292 years")),
    }
}

pub fn call(function: F, arguments: &[Value]) -> Outcome {
    let wide = |nanos: &i64| i128::from(*nanos);
    let second = arguments.get(1);
    match (function, arguments.first()?.as_special()?, second.and_then(Value::as_special)) {
        (F::Negate, Duration(a), _) => duration(-wide(a)),
        (F::Add, Duration(a), Some(Duration(b))) => duration(wide(a) + wide(b)),
        (F::Subtract, Duration(a), Some(Duration(b))) => duration(wide(a) - wide(b)),
        (F::Subtract, Timestamp(a), Some(Timestamp(b))) => duration(a - b),
        (F::Add, Timestamp(at), Some(Duration(by))) | (F::Add, Duration(by), Some(Timestamp(at))) => {
            timestamp(at + wide(by))
        }
        (F::Subtract, Timestamp(at), Some(Duration(by))) => timestamp(at - wide(by)),
        (F::GetHours, Duration(nanos), _) if second.is_none() => ok(nanos / 3_600_000_000_000),
        (F::GetMinutes, Duration(nanos), _) if second.is_none() => ok(nanos / 60_000_000_000),
        (F::GetSeconds, Duration(nanos), _) if second.is_none() => ok(nanos / 1_000_000_000),
        (F::GetMilliseconds, Duration(nanos), _) if second.is_none() => ok(nanos / 1_000_000),
        (_, Timestamp(nanos), None) => part_in_zone(getter(function)?, *nanos, second),
        _ => None,
    }
}

/// A part of the timestamp `nanos`, in `zone` or else in UTC.
fn part_in_zone(getter: Getter, nanos: i128, zone: Option<&Value>) -> Outcome {
    let offset = match zone {
        None => 0,
        Some(zone) => match zone.as_str().and_then(|name| offset_at(name, nanos)) {
            Some(offset) => offset,
            None => return fail(Problem::about("unknown time zone", zone)),
        },
    };
    ok(getter(time::to_civil(nanos + i128::from(offset) * SECOND)?))
}

/// The zone's offset in seconds. The bundled database keeps results the same on every machine.
fn offset_at(zone: &str, nanos: i128) -> Option<i32> {
    time::parse_offset(zone).or_else(|| {
        let instant = jiff::Timestamp::from_second(nanos.div_euclid(SECOND) as i64).unwrap_or(jiff::Timestamp::MAX);
        Some(TimeZoneDatabase::bundled().get(zone).ok()?.to_offset(instant).seconds())
    })
}

type Getter = fn(DateTime) -> i64;

/// `None` for a function that reads no part of a timestamp.
fn getter(function: F) -> Option<Getter> {
    let getter: Getter = match function {
        F::GetFullYear => |local| local.year().into(),
        F::GetMonth => |local| i64::from(local.month()) - 1,
        F::GetDate => |local| local.day().into(),
        F::GetDayOfMonth => |local| i64::from(local.day()) - 1,
        F::GetDayOfWeek => |local| local.weekday().to_sunday_zero_offset().into(),
        F::GetDayOfYear => |local| i64::from(local.day_of_year()) - 1,
        F::GetHours => |local| local.hour().into(),
        F::GetMinutes => |local| local.minute().into(),
        F::GetSeconds => |local| local.second().into(),
        F::GetMilliseconds => |local| local.millisecond().into(),
        _ => return None,
    };
    Some(getter)
}
