//! Which revision an object is stored as, and moving its users there.

use std::collections::BTreeMap;

use super::fields::Fields;
use super::order::Phase;
use super::ownership::Ownership;
use super::predict::{body_of, predict_with};
use super::recreation::Wanted;
use super::revisions::{effective_paths, members, revision_hash, revision_name};
use super::{Action, Context, Plan, Step, World, Write};
use crate::diagnostic::Severity;
use crate::eval::{Finding, Judge, refused_changes};
use crate::ir::Rule;
use crate::object::diff::Change;
use crate::object::{Key, Object, Path, Text, marks};
use crate::wording::listed;

/// Where a rotated object goes.
pub struct Choice {
    /// Under its current name, with its marks.
    pub manifest: Object,
    /// The revision in use until now, if it is another.
    pub previous: Option<Object>,
    /// Every other name by which users may know the object.
    pub former_names: Vec<Text>,
}

pub fn rotated_paths(rule: &Rule, object: &Object) -> Vec<Path> {
    effective_paths(object.value(), rule.rotate.as_ref().map_or(&[], |rotate| &rotate.paths))
}

/// `written` as the revision that its content names.
pub fn as_revision(rule: &Rule, written: &Object) -> Object {
    let hash = revision_hash(written.name(), written.value(), &rotated_paths(rule, written));
    written.edited(|value| {
        value.set_at(&["metadata", "name"], revision_name(written.name(), &hash));
        value.set_at(&marks::place(marks::REVISION), hash);
        value.set_at(&marks::place(marks::REVISION_OF), written.name());
    })
}

/// What applying `written` to `live` would change on the rotated paths.
fn rotated_changes(
    context: Context<'_>,
    rule: &Rule,
    written: &Object,
    live: &Object,
    is_named_for_it: bool,
) -> Vec<Path> {
    let shape = context.catalog.shape_of(written);
    let mut ownership = Ownership::of(live, shape);
    // A revision of another hash came from another manifest. With no record of which, a removed field must still show.
    if ownership.blind && !is_named_for_it && live.revision_of().is_some_and(|name| name != live.name()) {
        ownership.ours = Fields::of_object(&marks::content(live.value()), shape);
    }
    let prediction = predict_with(context, live, &body_of(&written.renamed(live.name())), ownership);
    prediction.changes_under(&rotated_paths(rule, written)).map(|change| change.path.clone()).collect()
}

/// `written` has its own references resolved already.
pub fn choose(context: Context<'_>, world: &World, rule: &Rule, written: &Object) -> Result<Choice, Box<Finding>> {
    let revision = as_revision(rule, written);
    let mut family = members(context, world, written.key());
    let plain = world
        .get(written.key())
        .filter(|plain| !plain.is_source() && plain.revision_of().is_none_or(|name| name == plain.name()));
    family.extend(
        plain.filter(|plain| family.iter().all(|member| member.key() != plain.key())).into_iter().collect::<Vec<_>>(),
    );
    let names: Vec<Text> = family.iter().map(|member| member.name().into()).chain([written.name().into()]).collect();
    family.retain(|member| !member.is_terminating());

    let mut current: Vec<&Object> =
        family.iter().copied().filter(|member| world.is_in_use(context, member.key())).collect();
    if current.is_empty() {
        current = family.iter().copied().filter(|member| member.mark(marks::UNREFERENCED_SINCE).is_none()).collect();
    }
    // The one named for this content comes first, then the newest.
    current.sort_by_key(|member| {
        std::cmp::Reverse((
            member.key() == revision.key(),
            member.value().str_at(&["metadata", "creationTimestamp"]),
            member.revision_of().is_some(),
        ))
    });
    let unchanged = current
        .iter()
        .find(|member| rotated_changes(context, rule, written, member, member.key() == revision.key()).is_empty());
    let (manifest, previous) = match (unchanged, world.get(revision.key())) {
        (Some(member), _) if member.key() != revision.key() => (written.renamed(member.name()), None),
        (Some(_), _) => (revision, None),
        (None, Some(taken)) if !taken.is_terminating() => {
            check_reusable(context, rule, written, taken)?;
            (revision, current.iter().find(|member| member.key() != taken.key()).copied().cloned())
        }
        (None, _) => {
            // The object that was adopted under its plain name is a revision too, if the content comes back to it.
            let earlier =
                family.iter().find(|member| rotated_changes(context, rule, written, member, false).is_empty());
            (earlier.map_or(revision, |member| written.renamed(member.name())), current.first().copied().cloned())
        }
    };
    let mut former_names: Vec<Text> = names.into_iter().filter(|name| name != manifest.name()).collect();
    former_names.sort();
    former_names.dedup();
    Ok(Choice { manifest, previous, former_names })
}

fn check_reusable(context: Context<'_>, rule: &Rule, written: &Object, taken: &Object) -> Result<(), Box<Finding>> {
    let differences = rotated_changes(context, rule, written, taken, true);
    let problem = if taken.revision_of() != Some(written.name()) {
        "is taken by an object that is not one of its revisions".into()
    } else if !differences.is_empty() {
        format!("is taken by a revision that differs at {}", listed(&differences, 3, "and"))
    } else {
        return Ok(());
    };
    let finding =
        Finding::new(rule, Severity::Deny, written, format!("its revision's name, `{}`, {problem}", taken.name()));
    Err(finding.at(differences).help("kmolt never overwrites it: restore or delete that object").into())
}

/// Live users to be moved, each with its changes.
#[derive(Default)]
pub struct Repoints<'w>(BTreeMap<&'w Key, (&'w Object, Text, Vec<Change>)>);

impl<'w> Repoints<'w> {
    /// Moves the users that `may_move` accepts from each of `former_names` to `current`.
    pub fn add(
        &mut self,
        context: Context<'_>,
        world: &'w World,
        rule: &Rule,
        (former_names, current): (&[Text], &Key),
        may_move: impl Fn(&Object) -> bool,
    ) {
        for (user, references) in former_names.iter().flat_map(|name| world.referrers_of(context, &current.named(name)))
        {
            for reference in
                references.into_iter().filter(|reference| !reference.holds && !user.is_terminating() && may_move(user))
            {
                let changes = &mut self.0.entry(user.key()).or_insert_with(|| (user, rule.name.clone(), Vec::new())).2;
                if changes.iter().all(|change| change.path != reference.at) {
                    changes.push(Change {
                        path: reference.at,
                        old: Some(reference.name.into()),
                        new: Some(current.name.clone().into()),
                    });
                }
            }
        }
    }

    pub fn into_plan(self, context: Context<'_>, world: &World) -> Plan {
        let mut plan = Plan::default();
        for (user, rule, mut changes) in self.0.into_values() {
            changes.sort_by(|a, b| a.path.cmp(&b.path));
            let after = user.edited(|value| {
                changes.iter().for_each(|change| change.path.set(value, change.new.clone().unwrap_or_default()))
            });
            if let Some(refuser) = refuser(context, world, user, &after) {
                let finding = Finding::new(
                    crate::eval::FindingOrigin::rule(&rule),
                    Severity::Warn,
                    user,
                    format!("it keeps an old revision: {refuser} would refuse to repoint it"),
                );
                plan.findings.push(
                    finding
                        .at(changes.into_iter().map(|change| change.path))
                        .help("apply it together with what it uses, under a rule that recreates or rotates it"),
                );
                continue;
            }
            plan.push(
                Step::on(Action::Repoint, user, Some(after), Write::Repoint(changes.clone()), Phase::Repoints.into())
                    .by(&rule)
                    .showing(changes),
            );
        }
        plan
    }
}

/// The server, or else the rule, that does not let `user` be updated in place to `after`.
fn refuser(context: Context<'_>, world: &World, user: &Object, after: &Object) -> Option<String> {
    let (rules, catalog, old, new) = (context.rules, context.catalog, context.seen(user), context.seen(after));
    if refused_changes(rules, catalog, &old, &new).is_ok_and(|refused| !refused.is_empty()) {
        return Some("the server".into());
    }
    // A revision is frozen, so it holds what it names.
    let freezes = |rule: &&Rule| user.revision_of().is_some() && rule.rotate.is_some() && rule.selection.admits(user);
    let caller = context.options.caller.as_ref();
    let judge = Judge {
        rules,
        catalog,
        joins: &world.joins,
        caller,
        written: after,
        new: &new,
        old: Some((user, &old)),
        ratchets: true,
    };
    let forbids = |rule: &&Rule| {
        let (mut findings, mut recreation) = (Vec::new(), Wanted::default());
        judge.judge(rule, &mut findings);
        findings.iter().any(|finding| finding.severity.fails())
            || recreation.consider(&judge, rule).is_err()
            || !recreation.paths.is_empty()
    };
    let mut selecting = rules.rules.iter().filter(|rule| judge.applies(rule).unwrap_or(false));
    rules.rules.iter().find(freezes).or_else(|| selecting.find(forbids)).map(|rule| format!("rule `{}`", rule.name))
}
