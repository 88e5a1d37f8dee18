//! Pieces of CEL text. `and`, `or` and `not` fold constants, so a test that always holds comes out as `TRUE`.

use std::collections::HashSet;

use crate::ir::is_reserved;
use crate::object::{ItemKey, KeyValue, Segment, is_identifier};

pub const TRUE: &str = "true";
pub const FALSE: &str = "false";
pub const NEW: &str = "dyn(object)";
pub const OLD: &str = "dyn(oldObject)";

/// A CEL string literal.
pub fn quoted(text: &str) -> String {
    let escape = |c: char| match c {
        '\'' | '\\' => format!("\\{c}"),
        ' '..='~' => c.into(),
        _ => format!("\\U{:08x}", u32::from(c)),
    };
    format!("'{}'", text.chars().map(escape).collect::<String>())
}

pub fn member(operand: &str, field: &str) -> String {
    select(operand, "", field)
}

pub fn optional_member(operand: &str, field: &str) -> String {
    select(operand, "?", field)
}

fn select(operand: &str, mark: &str, field: &str) -> String {
    let is_plain = is_identifier(field) && !field.contains("__") && !is_reserved(field);
    if is_plain { format!("{operand}.{mark}{field}") } else { format!("{operand}[{mark}{}]", quoted(field)) }
}

fn joined(parts: impl IntoIterator<Item = String>, operator: &str, neutral: &str, decisive: &str) -> String {
    let mut seen = HashSet::new();
    let parts: Vec<String> = parts.into_iter().filter(|part| part != neutral && seen.insert(part.clone())).collect();
    if seen.contains(decisive) {
        return decisive.into();
    }
    match parts.as_slice() {
        [] => neutral.into(),
        [only] => only.clone(),
        _ => format!("({})", parts.join(operator)),
    }
}

pub fn and(parts: impl IntoIterator<Item = String>) -> String {
    joined(parts, " && ", TRUE, FALSE)
}

pub fn or(parts: impl IntoIterator<Item = String>) -> String {
    joined(parts, " || ", FALSE, TRUE)
}

pub fn not(test: &str) -> String {
    match test {
        TRUE => FALSE.into(),
        FALSE => TRUE.into(),
        _ => format!("!({test})"),
    }
}

/// `body`, with `name` standing for `value`. The API server has no `cel.bind`.
pub fn bind(name: &str, value: &str, body: &str) -> String {
    format!("[{value}].map({name}, {body})[0]")
}

/// `optional.optMap(name, body)`. Before Kubernetes 1.32 the type checker fails on most targets but a variable.
pub fn opt_map(optional: &str, name: &str, body: &str) -> String {
    on_optional(optional, &format!("optMap({name}, {body})"))
}

/// The same for `optFlatMap`.
pub fn opt_flat_map(optional: &str, name: &str, body: &str) -> String {
    on_optional(optional, &format!("optFlatMap({name}, {body})"))
}

/// It ends in a call, because the server finds nothing with a `.?` or a `[?` that directly follows an index.
fn on_optional(optional: &str, call: &str) -> String {
    bind("opt", optional, &format!("opt.{call}")) + ".or(optional.none())"
}

/// The list or map in an optional. Anything else, such as the null that an emptied map can become, has no children.
pub fn iterable(value: &str) -> String {
    opt_map(value, "c", "type(c) == map || type(c) == list ? c : dyn([])") + ".orValue(dyn([]))"
}

/// The items, of the list in an optional, for which `test` holds of `item`.
pub fn items_where(list: &str, test: &str) -> String {
    format!("{}.orValue(dyn([])).filter(item, {test})", opt_map(list, "c", "type(c) == list ? c : dyn([])"))
}

/// The field of an item by which it is picked or paired, as an optional.
pub fn key_of(item: &str, field: &str) -> String {
    format!("(type({item}) == map ? {} : optional.none())", optional_member(item, field))
}

/// A test that `item`, which is no optional, has `key`.
pub fn has_key(item: &str, key: &ItemKey) -> String {
    let value = match &key.value {
        KeyValue::Text(text) => quoted(text),
        KeyValue::Int(number) => number.to_string(),
    };
    format!("({} == optional.of(dyn({value})))", key_of(item, &key.field))
}

/// The optional child at a field or a position. Callers write a loop for any other segment.
pub fn step(value: &str, segment: &Segment) -> String {
    match segment {
        Segment::Field(name) => optional_member(value, name),
        Segment::Index(index) => format!("{value}[?{index}]"),
        // This is not CEL, so the server would refuse the policy.
        Segment::Each | Segment::Item(_) | Segment::ByKey(_) => format!("{value}[*]"),
    }
}
