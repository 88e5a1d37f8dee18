//! The marks that say since when each `when` has held.

use super::writer::Writer;
use crate::object::marks;

pub fn write_timers(writer: &mut Writer<'_>) {
    let intent = writer.intent;
    let mut wanted = Vec::new();
    for when in &intent.rule.whens {
        let since = format!("{}{}", marks::SINCE_PREFIX, when.id);
        match intent.episodes.iter().find(|episode| episode.when.id == when.id) {
            Some(episode) if when.keeps_time() => wanted.push((since, Some(episode.since.as_str()))),
            _ => wanted.extend([(since, None), (format!("{}{}", marks::RAN_PREFIX, when.id), None)]),
        }
    }
    for (key, _) in writer.object.value().entries_at(&["metadata", "annotations"]) {
        if is_of_removed_statement(writer, key) {
            wanted.push((key.to_string(), None));
        }
    }
    writer.mark(&wanted);
}

/// Whether `key` is the mark of a `when` that this rule no longer has.
fn is_of_removed_statement(writer: &Writer<'_>, key: &str) -> bool {
    let Some(id) = marks::BOOKKEEPING_PREFIXES.iter().find_map(|prefix| key.strip_prefix(prefix)) else { return false };
    let is_ours = id.rsplit_once('.').is_some_and(|(rule, _)| rule == writer.intent.rule.name);
    is_ours && writer.context.rules.rules.iter().flat_map(|rule| &rule.whens).all(|when| when.id != id)
}
