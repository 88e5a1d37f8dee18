//! Pieces of CEL text. `and`, `or` and `not` fold constants, so a test that always holds comes out as `TRUE`.

use std::collections::HashSet;

use crate::ir::is_reserved;
use crate::object::is_identifier;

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
