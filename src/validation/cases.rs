//! When a case of a fact applies, and how a message says so.

use super::constraints::{Case, Dialect, FieldTest};
use super::keywords::is_set;
use crate::object::Value;
use crate::schema::KubernetesVersion;
use crate::wording::listed;

/// Whether all but the case's `if` holds of `holder`.
pub fn may_apply(case: &Case, holder: &Value, kubernetes: KubernetesVersion) -> bool {
    case.since.is_none_or(|since| kubernetes >= since)
        && case.before.is_none_or(|before| kubernetes < before)
        && case.tests.iter().all(|test| passes(test, holder))
}

/// A test of a placeholder fails either way, so that its case is not judged.
fn passes(test: &FieldTest, holder: &Value) -> bool {
    let field = holder.get(&test.field);
    if test.values.is_empty() {
        return is_set(field, Dialect::Facts) != test.is_negated;
    }
    !field.is_some_and(Value::is_placeholder)
        && field.is_some_and(|field| test.values.contains(field)) != test.is_negated
}

/// Why `case` applies to `holder`, in words.
pub fn conditions_of(case: &Case, holder: &Value) -> Vec<String> {
    let describe = |FieldTest { field, values, is_negated }: &FieldTest| match (
        holder.get(field),
        values.is_empty(),
        is_negated,
    ) {
        (Some(value), false, false) => format!("`{field}` is `{}`", value.to_message()),
        (_, true, false) | (None, false, false) => format!("`{field}` is set"),
        (_, true, true) => format!("`{field}` is not set"),
        (_, false, true) => format!("`{field}` is not {}", listed(values.iter().map(Value::to_message), 5, "or")),
    };
    let meaning = case.condition.iter().map(|(_, meaning)| meaning.to_string()).filter(|meaning| !meaning.is_empty());
    case.tests.iter().map(describe).chain(meaning).collect()
}
