//! Findings as a rule file that waives them.

use std::collections::BTreeMap;

use super::content::Report;
use super::entry::Entry;
use crate::object::{Object, Value};
use crate::wording::shortened;

const LONGEST_REASON: usize = 160;

/// One waiver for each rule and object, so that each can be removed when its object is mended.
pub fn render(report: &Report<'_>) -> String {
    let mut reasons = BTreeMap::new();
    for Entry { rule, object, message, .. } in &report.entries {
        if let Some(object) = object {
            reasons.entry((rule, selection_of(object))).or_insert(message);
        }
    }
    let mut text = String::new();
    for ((rule, selection), message) in reasons {
        let reason = format!("it broke the rule when that was adopted: {}", shortened(message, LONGEST_REASON));
        text += &format!("waive {rule} for {selection}\n  because {}\n", quoted(&reason));
    }
    text
}

fn selection_of(object: &Object) -> String {
    let mut selection = object.kind().to_string();
    if !object.namespace().is_empty() {
        selection += &format!(" in {}", quoted(object.namespace()));
    }
    let name = match object.value().str_at(&["metadata", "generateName"]) {
        Some(prefix) if object.has_generated_name() => format!("{prefix}*"),
        _ => object.revision_of().unwrap_or(object.name()).into(),
    };
    selection += &format!(" named {}", quoted(&name));
    // A `*` in a real name would be a wildcard there.
    if !object.has_generated_name() && name.contains('*') {
        selection += &format!(" where self.metadata.name == {}", quoted(&name));
    }
    selection
}

/// JSON's escapes are all CEL's too.
fn quoted(text: &str) -> String {
    Value::from(text).to_string()
}
