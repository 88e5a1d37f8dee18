//! Strings and regexes. Positions count code points.

use regex::Regex;

use super::format;
use super::outcome::{Outcome, ok};
use crate::eval::budget::Budget;
use crate::eval::fault::Problem;
use crate::ir::{Function as F, compile_regex};
use crate::object::Value;

const REGEX_COMPILE_COST: usize = 20_000;

pub fn call(budget: &Budget, function: F, arguments: &[Value], regex: Option<&Regex>) -> Outcome {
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
        (F::CharAt, [Int(position)]) => Some(char_at(text, *position)),
        (F::Substring, [Int(start), end @ ..]) => Some(substring(text, *start, optional_int(end)?)),
        (F::IndexOf, [Text(part), from @ ..]) => Some(index_of(text, part, optional_int(from)?)),
        (F::LastIndexOf, [Text(part), from @ ..]) => Some(last_index_of(text, part, optional_int(from)?)),
        (F::Replace, [Text(old), Text(new), most @ ..]) => {
            Some(replace(budget, text, old, new, limit(optional_int(most)?)))
        }
        (F::Split, [Text(separator), most @ ..]) => Some(split(budget, text, separator, limit(optional_int(most)?))),
        (F::Matches | F::Find | F::FindAll, [Text(pattern), most @ ..]) => {
            let most = limit(optional_int(most)?);
            Some(match regex {
                Some(regex) => search(budget, function, text, regex, most),
                None => compile(budget, pattern).and_then(|regex| search(budget, function, text, &regex, most)),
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

/// The byte offset of `position`.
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

fn char_at(text: &str, position: i64) -> Result<Value, Problem> {
    let start = offset(text, position)?;
    Ok(text[start..].chars().take(1).collect::<String>().into())
}

fn index_of(text: &str, part: &str, from: Option<i64>) -> Result<Value, Problem> {
    let start = offset(text, from.unwrap_or(0))?;
    Ok(position_of(text, text[start..].find(part).map(|found| start + found)))
}

fn last_index_of(text: &str, part: &str, from: Option<i64>) -> Result<Value, Problem> {
    let end = match from {
        Some(from) => text.floor_char_boundary(offset(text, from)? + part.len()),
        None => text.len(),
    };
    Ok(position_of(text, text[..end].rfind(part)))
}

/// The position of the byte offset at which something was `found`, or -1.
fn position_of(text: &str, found: Option<usize>) -> Value {
    found.map_or(-1, |found| text[..found].chars().count() as i64).into()
}

fn replace(budget: &Budget, text: &str, old: &str, new: &str, most: usize) -> Result<Value, Problem> {
    let count = text.matches(old).count().min(most);
    budget.charge(count.saturating_mul(1 + new.len() / 8))?;
    Ok(text.replacen(old, new, count).into())
}

fn split(budget: &Budget, text: &str, separator: &str, most: usize) -> Result<Value, Problem> {
    budget.charge(2 * text.matches(separator).count())?;
    if !separator.is_empty() {
        return Ok(text.splitn(most, separator).map(Value::from).collect());
    }
    let starts: Vec<usize> = text.char_indices().map(|(offset, _)| offset).take(most).chain([text.len()]).collect();
    Ok(starts.windows(2).map(|pair| Value::from(&text[pair[0]..pair[1]])).collect())
}

/// Compiles a pattern that is not a literal, so was not compiled with the rule.
fn compile(budget: &Budget, pattern: &str) -> Result<Regex, Problem> {
    budget.charge(REGEX_COMPILE_COST)?;
    let (regex, bytes) = compile_regex(pattern).map_err(|_| Problem::about("this is not a regex", &pattern.into()))?;
    budget.charge(bytes / 4)?;
    Ok(regex)
}

fn search(budget: &Budget, function: F, text: &str, regex: &Regex, most: usize) -> Result<Value, Problem> {
    budget.charge((1 + text.len() / 16).saturating_mul(1 + regex.as_str().len() / 8))?;
    match function {
        F::Matches => Ok(regex.is_match(text).into()),
        F::Find => Ok(regex.find(text).map_or("", |found| found.as_str()).into()),
        _ => {
            let mut matches = Vec::new();
            for found in regex.find_iter(text).take(most) {
                // Each search may read to the end of the text.
                budget.charge(4 + (text.len() - found.end()) / 64)?;
                matches.push(Value::from(found.as_str()));
            }
            Ok(matches.into())
        }
    }
}
