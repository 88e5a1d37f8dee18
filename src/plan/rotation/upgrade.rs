//! Keeps an upgrade of kmolt from rolling the users that it newly knows.
//!
//! An earlier release left such a user on the plain name when it made a revision. Moving it now would roll it with
//! nothing changed, so it stays until the next revision is chosen. A revision that is created or chosen in a cluster gets
//! `kmolt.dev/facts-edition`, which tells that case from a rollout that was interrupted.

use crate::object::{Key, Object, marks};
use crate::plan::model::references::{Reference, references};
use crate::plan::model::{Context, World};

/// The edition that added the facts of `rules/projects/`.
pub const FACTS_EDITION: &str = "1";

/// Whether the projects' references were not followed when `revision` was chosen.
pub fn predates_project_facts(revision: &Object) -> bool {
    revision.is_named_by_kmolt() && revision.mark(marks::FACTS_EDITION).is_none()
}

/// Whether only a project's fact describes `reference`, and it has the plain name of `revision`.
pub fn was_left_behind(reference: &Reference<'_>, revision: &Object) -> bool {
    reference.fact.is_of_project && predates_project_facts(revision) && revision.revision_of() == Some(&reference.name)
}

/// Whether the live counterpart of the desired `user`, or a revision of that, names `key`.
pub fn names_in_cluster(context: Context<'_>, world: &World, user: &Key, key: &Key) -> bool {
    let mut versions = world.get(user).into_iter().chain(world.candidates_of(user));
    versions.any(|live| references(context.rules, live).iter().any(|reference| reference.names(key)))
}
