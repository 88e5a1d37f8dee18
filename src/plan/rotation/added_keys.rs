//! The keys that other writers have added to a revision of a Secret or a ConfigMap. It may hold the only copy.

use super::naming::{revision_hash, rotated_paths};
use crate::ir::Rule;
use crate::object::{Object, Path, Value, marks};
use crate::plan::model::Context;
use crate::plan::server::{Ownership, data_keys, has_restored, owners_of};

pub fn added_keys(context: Context<'_>, rule: &Rule, revision: &Object) -> Vec<Path> {
    let mut keys = data_keys(revision);
    let has_managers = revision.value().at(&["metadata", "managedFields"]).is_some();
    if keys.is_empty() || rule.rotate.is_none() || !(has_managers || context.options.mode.reads_server()) {
        return Vec::new();
    }
    if revision.is_named_by_kmolt() {
        // Whoever wrote the mark made the revision from a manifest, unless it restored a backup.
        let mut makers = owners_of(revision);
        makers.retain(|owner| {
            owner.fields.at(&marks::place(marks::REVISION)).is_some() && !has_restored(owner, revision)
        });
        keys.retain(|[section, key]| !makers.iter().any(|maker| maker.has_key(section, key)));
        let paths = rotated_paths(rule, revision);
        if !keys.is_empty() && is_as_named(revision, &paths) {
            keys.retain(|key| !paths.iter().any(|path| path.covers(&Path::of(key))));
        }
    } else {
        let ours = Ownership::of(revision, &Value::Null, context.catalog.shape_of(revision)).ours;
        keys.retain(|key| ours.at(key).is_none());
    }
    keys.iter().map(|key| Path::of(key)).collect()
}

/// Whether the rotated paths still give the hash in its name, so that nothing has been added there.
fn is_as_named(revision: &Object, paths: &[Path]) -> bool {
    let hash = revision_hash(revision.revision_of().unwrap_or_default(), revision.value(), paths);
    revision.mark(marks::REVISION) == Some(&hash)
}
