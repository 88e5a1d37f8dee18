//! Arithmetic on durations and timestamps, and their parts.

use jiff::tz::TimeZoneDatabase;

use super::{Outcome, Problem, ok};
use crate::ir::Function as F;
use crate::object::Special::{Duration, Timestamp};
use crate::object::Value;
use crate::object::time::{self, SECOND};

pub fn timestamp(nanos: i128) -> Result<Value, Problem> {
    time::TIMESTAMPS
        .contains(&nanos)
        .then(|| Timestamp(nanos).into())
        .ok_or_else(|| Problem::new("the timestamp is outside the years 1 to 9999"))
}

fn duration(nanos: i128) -> Outcome {
    Some(
        i64::try_from(nanos)
            .map(|nanos| Duration(nanos).into())
            .map_err(|_| Problem::new("the duration is longer than 292 years")),
    )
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
            Some(timestamp(at + wide(by)))
        }
        (F::Subtract, Timestamp(at), Some(Duration(by))) => Some(timestamp(at - wide(by))),
        (F::GetHours, Duration(nanos), _) if second.is_none() => ok(nanos / 3_600_000_000_000),
        (F::GetMinutes, Duration(nanos), _) if second.is_none() => ok(nanos / 60_000_000_000),
        (F::GetSeconds, Duration(nanos), _) if second.is_none() => ok(nanos / 1_000_000_000),
        (F::GetMilliseconds, Duration(nanos), _) if second.is_none() => ok(nanos / 1_000_000),
        (_, Timestamp(nanos), None) if function.name().starts_with("get") => {
            match second.map_or(Some(0), |zone| offset_at(zone.as_str()?, *nanos)) {
                Some(offset) => part(function, nanos + i128::from(offset) * SECOND),
                None => Some(Err(Problem::about("unknown time zone", second?))),
            }
        }
        _ => None,
    }
}

/// The zone's offset in seconds. The bundled database keeps results the same on every machine.
fn offset_at(zone: &str, nanos: i128) -> Option<i32> {
    time::parse_offset(zone).or_else(|| {
        let instant = jiff::Timestamp::from_second(nanos.div_euclid(SECOND) as i64).unwrap_or(jiff::Timestamp::MAX);
        Some(TimeZoneDatabase::bundled().get(zone).ok()?.to_offset(instant).seconds())
    })
}

fn part(function: F, local_nanos: i128) -> Outcome {
    let local = time::to_civil(local_nanos)?;
    ok(match function {
        F::GetFullYear => i64::from(local.year()),
        F::GetMonth => i64::from(local.month()) - 1,
        F::GetDate => local.day().into(),
        F::GetDayOfMonth => i64::from(local.day()) - 1,
        F::GetDayOfWeek => local.weekday().to_sunday_zero_offset().into(),
        F::GetDayOfYear => i64::from(local.day_of_year()) - 1,
        F::GetHours => local.hour().into(),
        F::GetMinutes => local.minute().into(),
        F::GetSeconds => local.second().into(),
        F::GetMilliseconds => local.millisecond().into(),
        _ => return None,
    })
}
