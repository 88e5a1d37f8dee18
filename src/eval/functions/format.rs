//! `format` and `strings.quote`.

use crate::eval::fault::Problem;
use crate::object::{Special, Value};

const DEFAULT_PRECISION: usize = 6;
const MAX_PRECISION: usize = 100;

pub fn quote(text: &str) -> String {
    let mut quoted = String::from('"');
    for character in text.chars() {
        match character {
            // These seven are `\a` to `\r`, in order.
            '\x07'..='\r' => quoted.extend(['\\', char::from(b"abtnvfr"[character as usize - 7])]),
            '"' | '\\' => quoted.extend(['\\', character]),
            _ => quoted.push(character),
        }
    }
    quoted + "\""
}

pub fn format(template: &str, values: &[Value]) -> Result<Value, Problem> {
    let mut text = String::new();
    let mut values = values.iter();
    let mut rest = template;
    while let Some((plain, clause)) = rest.split_once('%') {
        text.push_str(plain);
        if let Some(after) = clause.strip_prefix('%') {
            text.push('%');
            rest = after;
            continue;
        }
        let (precision, clause) = split_precision(clause)?;
        let mut characters = clause.chars();
        let verb = characters.next().ok_or_else(|| Problem::new("the format ends inside a clause"))?;
        let value = values.next().ok_or_else(|| Problem::new("the format has more clauses than values"))?;
        text += &clause_text(verb, precision, value)
            .ok_or_else(|| Problem::expected("a value that fits the format's clause", value))?;
        rest = characters.as_str();
    }
    Ok((text + rest).into())
}

/// The precision that `clause` starts with, as in `.2f`, and the rest of it.
fn split_precision(clause: &str) -> Result<(usize, &str), Problem> {
    let Some(rest) = clause.strip_prefix('.') else { return Ok((DEFAULT_PRECISION, clause)) };
    let (digits, rest) = rest.split_at(rest.find(|c: char| !c.is_ascii_digit()).unwrap_or(rest.len()));
    match digits.parse() {
        Ok(precision) if precision <= MAX_PRECISION => Ok((precision, rest)),
        _ => Err(Problem::new(format!("a precision is a number up to {MAX_PRECISION}"))),
    }
}

fn clause_text(verb: char, precision: usize, value: &Value) -> Option<String> {
    let signed = |number: &i64, digits: String| format!("{}{digits}", if *number < 0 { "-" } else { "" });
    Some(match (verb, value) {
        ('s', _) | ('d', Value::Int(_)) => plain(value)?,
        ('d' | 'f' | 'e', Value::Double(number)) if !number.is_finite() => plain(value)?,
        ('f' | 'e', Value::Int(number)) => clause_text(verb, precision, &Value::Double(*number as f64))?,
        ('f', Value::Double(number)) => format!("{number:.precision$}"),
        ('e', Value::Double(number)) => {
            let scientific = format!("{number:.precision$e}");
            let (digits, exponent) = scientific.split_once('e')?;
            format!("{digits}e{:+03}", exponent.parse::<i32>().ok()?)
        }
        ('b', Value::Bool(flag)) => u8::from(*flag).to_string(),
        ('b', Value::Int(number)) => signed(number, format!("{:b}", number.unsigned_abs())),
        ('o', Value::Int(number)) => signed(number, format!("{:o}", number.unsigned_abs())),
        ('x', Value::Int(number)) => signed(number, format!("{:x}", number.unsigned_abs())),
        ('x', Value::String(text)) => text.bytes().map(|byte| format!("{byte:02x}")).collect(),
        ('X', _) => clause_text('x', precision, value)?.to_uppercase(),
        _ => return None,
    })
}

/// The value as `%s` shows it.
fn plain(value: &Value) -> Option<String> {
    Some(match value {
        Value::Double(number) if number.is_finite() => number.to_string(),
        Value::Double(_) => value.to_string().replace('"', ""),
        Value::List(items) => format!("[{}]", items.iter().map(plain).collect::<Option<Vec<_>>>()?.join(", ")),
        Value::Map(map) => {
            let mut entries = Vec::new();
            for (key, member) in map.iter() {
                entries.push(format!("{key}: {}", plain(member)?));
            }
            format!("{{{}}}", entries.join(", "))
        }
        _ if matches!(value.as_special(), Some(Special::Optional(_))) => return None,
        _ => value.to_message(),
    })
}
