//! Which revision a rotated object is stored as.

use std::cmp::Reverse;

use super::added_keys::added_keys;
use super::naming::{as_revision, rotated_paths};
use super::revisions::members;
use super::rollout::time_of_choice;
use super::upgrade::was_left_behind;
use crate::diagnostic::Severity;
use crate::eval::Finding;
use crate::ir::Rule;
use crate::object::{Object, Path, Text, marks};
use crate::plan::model::references::Reference;
use crate::plan::model::{Context, World};
use crate::plan::server::{Fields, Ownership, body_of, data_keys, predict_with};
use crate::wording::listed;

/// Where a rotated object goes.
pub struct Choice {
    /// Under its current name, with its marks.
    pub manifest: Object,
    /// The revision in use until now, if it is another.
    pub previous: Option<Object>,
    /// The live revision, if it is the one in use already.
    pub unchanged: Option<Object>,
    /// The `kmolt.dev/chosen-at` that tells other processes of the rollout, if there is one.
    pub chosen_at: Option<String>,
    /// Every other name by which users may know the object.
    pub former_names: Vec<Text>,
}

/// `written` has its own references resolved already.
pub fn choose(context: Context<'_>, world: &World, rule: &Rule, written: &Object) -> Result<Choice, Box<Finding>> {
    let rotation = Rotation { context, world, rule, written, revision: as_revision(rule, written) };
    let family = rotation.family();
    let (manifest, previous) = rotation.choose_among(&family)?;
    let names = family.iter().map(|member| member.name()).chain([written.name()]);
    let mut former_names: Vec<Text> = names.filter(|name| *name != manifest.name()).map(Text::from).collect();
    former_names.sort();
    former_names.dedup();
    let is_rollout = previous.is_some() && context.options.mode.reads_server();
    let chosen_at = is_rollout.then(|| time_of_choice(context, world, written.key(), manifest.name()));
    let unchanged =
        if previous.is_none() { world.get(manifest.key()).filter(|live| !live.is_terminating()) } else { None };
    Ok(Choice { unchanged: unchanged.cloned(), manifest, previous: previous.cloned(), chosen_at, former_names })
}

struct Rotation<'r> {
    context: Context<'r>,
    world: &'r World,
    rule: &'r Rule,
    written: &'r Object,
    /// `written` under the name that its content gives it.
    revision: Object,
}

impl<'r> Rotation<'r> {
    /// The live revisions, and the object of the plain name, which counts as one.
    fn family(&self) -> Vec<&'r Object> {
        let mut family = members(self.context, self.world, self.written.key());
        if let Some(plain) = self.world.get(self.written.key())
            && !plain.is_source()
            && plain.revision_of().is_none_or(|name| name == plain.name())
            && family.iter().all(|member| member.key() != plain.key())
        {
            family.push(plain);
        }
        family
    }

    /// The manifest under its stored name, and the revision that it takes over from.
    fn choose_among(&self, family: &[&'r Object]) -> Result<(Object, Option<&'r Object>), Box<Finding>> {
        let lasting: Vec<&Object> = family.iter().copied().filter(|member| !member.is_terminating()).collect();
        let current = self.current_among(&lasting);
        if let Some(unchanged) = current.iter().find(|member| self.changes_to(member).is_empty()) {
            return Ok((self.stored_as(unchanged), None));
        }
        if let Some(taken) = self.world.get(self.revision.key()).filter(|taken| !taken.is_terminating()) {
            self.check_reusable(taken)?;
            let previous = current.into_iter().find(|member| member.key() != taken.key());
            return Ok((self.revision.clone(), previous));
        }
        // The object that was adopted under its plain name is a revision too, if the content comes back to it.
        let earlier = lasting.iter().find(|member| self.changes_to(member).is_empty());
        let manifest = earlier.map_or_else(|| self.revision.clone(), |member| self.stored_as(member));
        Ok((manifest, current.first().copied()))
    }

    /// Those in use or, if none is, those that are not waiting to be collected. The likeliest comes first.
    fn current_among(&self, family: &[&'r Object]) -> Vec<&'r Object> {
        let members = || family.iter().copied();
        let mut current: Vec<&Object> = members().filter(|member| self.is_in_use(member, family)).collect();
        if current.is_empty() {
            current = members().filter(|member| member.mark(marks::UNREFERENCED_SINCE).is_none()).collect();
        }
        current.sort_by_key(|member| {
            let created = member.value().str_at(&["metadata", "creationTimestamp"]);
            Reverse((self.is_named_for_content(member), created, member.revision_of().is_some()))
        });
        current
    }

    /// Users that an earlier release left on the plain name do not count, while its revision has the wanted content.
    fn is_in_use(&self, member: &Object, family: &[&Object]) -> bool {
        let is_left_behind = |reference: &Reference<'_>| {
            family.iter().any(|revision| {
                was_left_behind(reference, revision)
                    && revision.mark(marks::UNREFERENCED_SINCE).is_none()
                    && self.changes_to(revision).is_empty()
            })
        };
        let referrers = self.world.referrers_of(self.context, member.key());
        let mut references = referrers.iter().flat_map(|(_, references)| references);
        references.any(|reference| reference.follows(member.key()) && !is_left_behind(reference))
    }

    fn is_named_for_content(&self, live: &Object) -> bool {
        live.key() == self.revision.key()
    }

    fn stored_as(&self, member: &Object) -> Object {
        if self.is_named_for_content(member) { self.revision.clone() } else { self.written.renamed(member.name()) }
    }

    /// What applying the manifest to `live` would change on the rotated paths.
    fn changes_to(&self, live: &Object) -> Vec<Path> {
        if live.value().is_same(self.written.value()) && live.uid().is_none() {
            return Vec::new();
        }
        let shape = self.context.catalog.shape_of(self.written);
        let body = body_of(&self.written.renamed(live.name()));
        let mut ownership = Ownership::of(live, body.value(), shape);
        // A revision of another hash came from another manifest. With no record of which, a removed field must still show.
        let has_other_hash = !self.is_named_for_content(live) && live.is_named_by_kmolt();
        if ownership.is_untracked && has_other_hash {
            ownership.ours = Fields::of_object(&marks::content(live.value()), shape);
        }
        // So must a removed key, whichever deployer made that revision.
        if has_other_hash {
            let added = added_keys(self.context, self.rule, live);
            for key in data_keys(live).iter().filter(|key| !added.contains(&Path::of(*key))) {
                ownership.take_over(key);
            }
        }
        let prediction = predict_with(self.context, live, &body, ownership);
        prediction.changes_under(&rotated_paths(self.rule, self.written)).map(|change| change.path.clone()).collect()
    }

    fn check_reusable(&self, taken: &Object) -> Result<(), Box<Finding>> {
        let differences = self.changes_to(taken);
        let problem = if taken.revision_of() != Some(self.written.name()) {
            "is taken by an object that is not one of its revisions".into()
        } else if !differences.is_empty() {
            format!("is taken by a revision that differs at {}", listed(&differences, 3, "and"))
        } else {
            return Ok(());
        };
        let message = format!("its revision's name, `{}`, {problem}", taken.name());
        let finding = Finding::new(self.rule, Severity::Deny, self.written, message);
        Err(finding.at(differences).help("kmolt never overwrites it: restore or delete that object").into())
    }
}
