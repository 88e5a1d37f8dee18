//! Strings and regexes. Positions count code points.

use regex::Regex;

use super::{Outcome, Problem, Scope, format, ok};
use crate::ir::{Function as F, compile_regex};
use crate::object::Value;

const REGEX_COMPILE_COST: usize = 20_000;

pub fn call(scope: &Scope<'_>, function: F, arguments: &[Value], regex: Option<&Regex>) -> Outcome {
    use Value::{Int, String as Text};
    let [Text(text), rest @ ..] = arguments else { return None };
    match (function, rest) {
        (F::Add, [Text(more)]) => ok([text.as_str(), more].concat()),
        (F::Size, []) => ok(text.chars().count() as i64),
        (F::Contains, [Text(part)]) => ok(text.contains(part.as_str())),
        (F::StartsWith, [Text(part)]) => ok(text.starts_with(part.as_str())),
        (F::EndsWith, [Text(part)]) => ok(text.ends_with(part.as_str())),
        (F::LowerAscii, []) => ok(text.to_ascii_lowercase()),
        (F::UpperAscii, []) => ok(text.to_ascii_uppercase()),
        (F::Trim, []) => ok(text.trim()),
        (F::Reverse, []) => ok(text.chars().rev().collect::<String>()),
        (F::Quote, []) => ok(format::quote(text)),
        (F::Format, [Value::List(values)]) => Some(format::format(text, values)),
        (F::CharAt, [Int(position)]) => {
            Some(offset(text, *position).map(|start| text[start..].chars().take(1).collect::<String>().into()))
        }
        (F::Substring, [Int(start), end @ ..]) => Some(substring(text, *start, optional_int(end)?)),
        (F::IndexOf | F::LastIndexOf, [Text(part), from @ ..]) => {
            Some(index_of(text, part, optional_int(from)?, function == F::LastIndexOf))
        }
        (F::Replace, [Text(old), Text(new), most @ ..]) => {
            let count = text.matches(old.as_str()).count().min(limit(optional_int(most)?));
            Some(
                scope
                    .charge(count.saturating_mul(1 + new.len() / 8))
                    .map(|()| text.replacen(old.as_str(), new, count).into()),
            )
        }
        (F::Split, [Text(separator), most @ ..]) => Some(split(scope, text, separator, limit(optional_int(most)?))),
        (F::Matches | F::Find | F::FindAll, [Text(pattern), most @ ..]) => {
            let most = limit(optional_int(most)?);
            Some(match regex {
                Some(regex) => search(scope, function, text, regex, most),
                None => scope.charge(REGEX_COMPILE_COST).and_then(|()| {
                    let (regex, bytes) =
                        compile_regex(pattern).map_err(|_| Problem::about("this is not a regex", &rest[0]))?;
                    scope.charge(bytes / 4)?;
                    search(scope, function, text, &regex, most)
                }),
            })
        }
        _ => None,
    }
}

/// The outer `None` is an argument of the wrong type.
fn optional_int(rest: &[Value]) -> Option<Option<i64>> {
    rest.first().map_or(Some(None), |value| value.as_int().map(Some))
}

/// A negative count means no limit.
fn limit(count: Option<i64>) -> usize {
    count.and_then(|count| usize::try_from(count).ok()).unwrap_or(usize::MAX)
}

fn offset(text: &str, position: i64) -> Result<usize, Problem> {
    let mut offsets = text.char_indices().map(|(offset, _)| offset).chain([text.len()]);
    usize::try_from(position)
        .ok()
        .and_then(|position| offsets.nth(position))
        .ok_or_else(|| Problem::about("the position is outside the string", &position.into()))
}

fn substring(text: &str, start: i64, end: Option<i64>) -> Result<Value, Problem> {
    let range = offset(text, start)?..end.map_or(Ok(text.len()), |end| offset(text, end))?;
    text.get(range).map(Value::from).ok_or_else(|| Problem::new("the substring ends before it starts"))
}

fn index_of(text: &str, part: &str, from: Option<i64>, backwards: bool) -> Result<Value, Problem> {
    let from = from.map(|from| offset(text, from)).transpose()?;
    let found = match (backwards, from) {
        (false, from) => text[from.unwrap_or(0)..].find(part).map(|found| found + from.unwrap_or(0)),
        (true, Some(from)) => text[..text.floor_char_boundary(from + part.len())].rfind(part),
        (true, None) => text.rfind(part),
    };
    Ok(found.map_or(-1, |found| text[..found].chars().count() as i64).into())
}

fn split(scope: &Scope<'_>, text: &str, separator: &str, most: usize) -> Result<Value, Problem> {
    scope.charge(2 * text.matches(separator).count())?;
    if !separator.is_empty() {
        return Ok(text.splitn(most, separator).map(Value::from).collect());
    }
    let starts: Vec<usize> = text.char_indices().map(|(offset, _)| offset).take(most).chain([text.len()]).collect();
    Ok(starts.windows(2).map(|pair| Value::from(&text[pair[0]..pair[1]])).collect())
}

fn search(scope: &Scope<'_>, function: F, text: &str, regex: &Regex, most: usize) -> Result<Value, Problem> {
    scope.charge((1 + text.len() / 16).saturating_mul(1 + regex.as_str().len() / 8))?;
    match function {
        F::Matches => Ok(regex.is_match(text).into()),
        F::Find => Ok(regex.find(text).map_or("", |found| found.as_str()).into()),
        // Each search may read to the end of the text.
        _ => regex
            .find_iter(text)
            .take(most)
            .map(|found| scope.charge(4 + (text.len() - found.end()) / 64).map(|()| Value::from(found.as_str())))
            .collect(),
    }
}
