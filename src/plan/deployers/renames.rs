//! Tells a renamed object from one that is removed and another that is added.

use std::collections::HashMap;

use crate::object::diff::diff;
use crate::object::{GroupKind, Object, Value, marks};
use crate::plan::model::{Action, Context, Plan, RemovalOutcome};
use crate::plan::server::{body_of, secrecy_of};

/// Comparing every removed object of a kind with every new one stops here. The rest are shown apart.
const MAX_COMPARISONS: usize = 20_000;
/// The length of the suffix that kustomize's generators add.
const HASH_LENGTH: usize = 10;

/// Notes each rename on the removal and on both steps, and shows what else changes.
pub fn pair_renames(context: Context<'_>, plan: &mut Plan) {
    let Plan { steps, removed, .. } = plan;
    let mut created: HashMap<GroupKind, Vec<usize>> = HashMap::new();
    for (position, step) in steps.iter().enumerate().filter(|(_, step)| step.action == Action::Create) {
        created.entry(step.object.kind().clone()).or_default().push(position);
    }
    let mut candidates = Vec::new();
    let mut comparisons = 0;
    for (index, removal) in removed.iter().enumerate().filter(|(_, removal)| removal.outcome != RemovalOutcome::Moved) {
        let positions = created.get(removal.object.kind()).map_or(&[][..], Vec::as_slice);
        comparisons += positions.len();
        if comparisons > MAX_COMPARISONS {
            break;
        }
        for &position in positions {
            if let Some(distance) = distance(&removal.object, &steps[position].object) {
                candidates.push((distance, index, position));
            }
        }
    }
    candidates.sort();
    for (_, index, position) in candidates {
        let removal = &mut removed[index];
        let create = &mut steps[position];
        if removal.renamed_to.is_some() || create.remark.is_some() {
            continue;
        }
        let old = &removal.object;
        let new_key = create.object.key().clone();
        create.remark = Some(format!("renamed from {}", old.key()));
        create.changes = secrecy_of(context.rules, old).show_diff(&content(old), &content(&create.object));
        if let Some(prune) =
            steps.iter_mut().find(|step| step.action == Action::Prune && step.object.key() == old.key())
        {
            prune.remark = Some(format!("renamed to {new_key}; {}", removal.reason));
        }
        removal.renamed_to = Some(new_key);
    }
}

/// How unlike two objects of one kind are. `None` if neither is the other under a new name.
fn distance(old: &Object, new: &Object) -> Option<usize> {
    if old.namespace() == new.namespace() && stem(old.name()).is_some_and(|old| stem(new.name()) == Some(old)) {
        return Some(0);
    }
    let old_content = content(old);
    let changes = diff(&old_content, &content(new));
    // A name usually recurs, in labels and in the names of other objects.
    let follows_name = |before: Option<&Value>, after: Option<&Value>| {
        let renamed = before.and_then(Value::as_str).map(|text| text.replace(old.name(), new.name()));
        renamed.is_some() && renamed.as_deref() == after.and_then(Value::as_str)
    };
    let others = changes.iter().filter(|change| !follows_name(change.old.as_ref(), change.new.as_ref())).count();
    let fields = count_leaves(&old_content);
    let is_alike = others * 5 <= fields.saturating_sub(2) || (old.name() == new.name() && others * 2 <= fields);
    is_alike.then_some(1 + others)
}

/// `settings` for `settings-5g8h2k9m4b`.
fn stem(name: &str) -> Option<&str> {
    name.rsplit_once('-')
        .filter(|(_, hash)| hash.len() == HASH_LENGTH && !hash.contains(['a', 'e', 'i', 'o', 'u']))
        .map(|(stem, _)| stem)
}

fn content(object: &Object) -> Value {
    let mut content = marks::content(body_of(object).value());
    content.remove_at(&["metadata", "name"]);
    content.remove_at(&["metadata", "namespace"]);
    content
}

fn count_leaves(value: &Value) -> usize {
    match value {
        Value::Map(_) | Value::List(_) => value.children().map(|(_, child)| count_leaves(child)).sum(),
        _ => 1,
    }
}
