//! Whether an update calls for a recreation, under `immutable … else recreate` or `expand claims`.

use super::claim_templates::{TEMPLATES, only_larger_sizes};
use crate::eval::{Fault, Judge, refused_changes, restricted_changes};
use crate::ir::Rule;
use crate::object::{Object, Path, canonical, marks};
use crate::plan::model::Context;
use crate::plan::server::body_of;

pub struct RecreationTrigger<'r> {
    pub rule: &'r Rule,
    pub orphan: bool,
    /// The changed leaves that call for it, under any rule.
    pub paths: Vec<Path>,
    /// The rule that has the claims enlarged first.
    pub expanded_by: Option<&'r Rule>,
}

/// Adds to `trigger` what the statements of `rule` call for. Of several, one with `orphan` wins: it deletes less.
pub fn add_triggers<'r: 'j, 'j>(
    trigger: &mut Option<RecreationTrigger<'r>>,
    judge: &Judge<'j>,
    rule: &'r Rule,
) -> Result<(), Fault> {
    let Some((_, old)) = judge.old else { return Ok(()) };
    for recreate in &rule.recreates {
        let refused = || refused_changes(judge.rules, judge.catalog, old, judge.new);
        let changes = restricted_changes(&recreate.fields, (old, judge.new), &judge.scope(rule), refused)?;
        if changes.is_empty() {
            continue;
        }
        let trigger = trigger.get_or_insert(RecreationTrigger {
            rule,
            orphan: recreate.orphan,
            paths: Vec::new(),
            expanded_by: None,
        });
        if recreate.orphan && !trigger.orphan {
            trigger.rule = rule;
            trigger.orphan = true;
        }
        trigger.paths.extend(
            changes.into_iter().map(|change| change.path.by_position(judge.new.value()).by_position(old.value())),
        );
    }
    if rule.expansion.is_some()
        && let Some(paths) = only_larger_sizes(old, judge.new)
    {
        let earlier = trigger.take().map(|trigger| trigger.paths).unwrap_or_default();
        let mut paths = [earlier, paths].concat();
        paths.sort();
        paths.dedup();
        *trigger = Some(RecreationTrigger { rule, orphan: true, paths, expanded_by: Some(rule) });
    }
    Ok(())
}

/// Names the part of a manifest that can call for a recreation. It is stored in `kmolt.dev/recreated-for`.
pub fn recreation_hash(context: Context<'_>, written: &Object) -> String {
    let content = marks::content(body_of(written).value());
    let rules = context.rules.rules.iter().filter(|rule| rule.selection.admits_kind(written));
    let mut paths = Vec::new();
    if rules.clone().any(|rule| rule.expansion.is_some()) {
        paths.push(Path::of(&TEMPLATES));
    }
    for statement in rules.flat_map(|rule| &rule.recreates) {
        paths.extend_from_slice(&statement.fields.paths);
        if statement.fields.fact_fields {
            let fields = content.entries_at(&[]).iter().map(|(field, _)| field);
            paths.extend(fields.filter(|field| *field != "metadata").map(|field| Path::of(&[field])));
        }
    }
    canonical::hash(&Path::cut(&paths, &content))
}
