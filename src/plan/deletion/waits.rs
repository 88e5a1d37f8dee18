//! When a wait really began. A mark can be stale: it may have outlived its rule, come from a backup, have been written
//! by a slow clock, or have missed a change while nothing was watching.

use jiff::Timestamp;

use crate::object::{Object, Path, Segment, marks};
use crate::plan::model::Context;
use crate::plan::server::{MANAGER, MARK_MANAGER, Owner, owners_of};

/// The start of the wait in the annotation `key`, for the rule or `when` that is called `name`. `None` if there is none
/// that can be trusted.
pub fn marked_start(context: Context<'_>, object: &Object, key: &str, name: &str) -> Option<Timestamp> {
    let marked: Timestamp = object.annotation(key)?.parse().ok()?;
    // While the rule was away, nobody would have cleared the mark.
    let predates_rule = context.options.observation.added.get(name).is_some_and(|added| marked < *added);
    if predates_rule { None } else { Some(marked) }
}

/// The earliest that `kmolt.dev/unreferenced-since` can have been put on this object, by the server's clock.
pub fn marked_no_earlier_than(context: Context<'_>, revision: &Object) -> Option<Timestamp> {
    if !context.options.mode.reads_server() {
        return None;
    }
    let place = marks::place(marks::UNREFERENCED_SINCE);
    let writer = owners_of(revision).into_iter().find(|owner| owner.fields.at(&place).is_some())?;
    if writer.manager() == MARK_MANAGER {
        // A restore that keeps `managedFields` keeps their times too.
        writer.time().max(revision.created_at())
    } else if writer.is_restore() {
        revision.created_at()
    } else {
        None
    }
}

/// When someone else last wrote to any of `paths`, if this process did not see that happen.
pub fn last_unseen_write(context: Context<'_>, object: &Object, paths: &[Path]) -> Option<Timestamp> {
    if !context.options.mode.reads_server() {
        return None;
    }
    let is_unseen = |time: &Timestamp| context.options.observation.since.is_none_or(|since| *time < since);
    let writes_there = |owner: &Owner| paths.iter().any(|path| owner.fields.contains(&up_to_list(path)));
    let owners = owners_of(object);
    let writers = owners.iter().filter(|owner| !owner.manager().starts_with(MANAGER) && writes_there(owner));
    writers.filter_map(Owner::time).filter(is_unseen).max()
}

/// The fields that lead to the first list or wildcard of `path`.
pub fn up_to_list(path: &Path) -> Path {
    Path(path.0.iter().map_while(Segment::as_field).map(Segment::field).collect())
}
