//! Telling a revision whose users are yet to come from one whose users have left.

use jiff::{SignedDuration, Timestamp};

use crate::object::{Key, Object, marks, time};
use crate::plan::model::{Context, World};

fn chosen_at(revision: &Object) -> Option<Timestamp> {
    revision.mark(marks::CHOSEN_AT)?.parse().ok()
}

fn current_since(revision: &Object) -> Option<Timestamp> {
    chosen_at(revision).or(revision.created_at())
}

fn whole_family<'w>(world: &'w World, family: &'w Key) -> impl Iterator<Item = &'w Object> {
    world.candidates_of(family).chain(world.get(family))
}

/// The `kmolt.dev/chosen-at` for `name`, which takes over now. It is later than any other's, whatever the clock says.
pub fn time_of_choice(context: Context<'_>, world: &World, family: &Key, name: &str) -> String {
    let others = whole_family(world, family).filter(|member| member.name() != name);
    let after_others =
        others.filter_map(current_since).max().and_then(|time| time.checked_add(SignedDuration::from_secs(1)).ok());
    // A choice that still stands is not written again.
    let earlier_choice = world.get(&family.named(name)).and_then(chosen_at).filter(|time| Some(*time) >= after_others);
    time::format_time(earlier_choice.unwrap_or(context.now.max(after_others.unwrap_or(context.now))))
}

/// Whether `revision` was chosen after all those that are in use, so that its rollout has yet to reach any user.
pub fn is_awaited(context: Context<'_>, world: &World, family: &Key, revision: &Object) -> bool {
    let Some(chosen) = chosen_at(revision) else { return false };
    let in_use: Vec<&Object> =
        whole_family(world, family).filter(|member| world.is_in_use(context, member.key())).collect();
    let is_latest = in_use.iter().all(|member| current_since(member) < Some(chosen));
    !in_use.is_empty() && is_latest && revision.mark(marks::UNREFERENCED_SINCE).is_none()
}
