//! The restarts that the live objects call for, and the annotations that later ones depend on.

use std::collections::HashMap;

use super::checksum::{checksums, restarting_rules};
use super::users::{Contents, Followed, State, conflict_with_rotation, named_in_template, recording};
use crate::ir::RuleSet;
use crate::object::{GroupKind, Key, Object, Path};
use crate::plan::model::{Action, Context, Mode, Phase, Plan, Step, World};

/// Whether objects of `kind` can be restarted by some rule.
pub fn is_restartable(rules: &RuleSet, kind: &GroupKind) -> bool {
    let selected = rules.rules.iter().filter(|rule| rule.restart.is_some()).flat_map(|rule| &rule.selection.kinds);
    selected.flat_map(|selected| rules.restartable_users(selected)).any(|(_, user, _)| user.matches_kind(kind))
}

/// The objects whose restarts or records may depend on `object`: its users, and what it uses.
pub fn affected_by(context: Context<'_>, world: &World, object: &Object) -> Vec<Key> {
    if !context.rules.restarts_users() {
        return Vec::new();
    }
    let is_followed = |object: &Object| restarting_rules(context, object).next().is_some();
    let mut keys: Vec<Key> =
        named_in_template(context, object).into_iter().filter(|key| world.get(key).is_some_and(is_followed)).collect();
    if is_followed(object) {
        let contents = Contents { context, world, applied: &HashMap::new() };
        keys.extend(contents.users_of(object.key()).into_iter().map(|user| user.key().clone()));
    }
    keys
}

/// The steps for one live object, as a user and as what is used.
pub fn plan_restarts(context: Context<'_>, world: &World, key: &Key) -> Plan {
    if !context.rules.restarts_users() {
        return Plan::default();
    }
    let Some(object) = world.get(key).filter(|object| !object.is_terminating()) else { return Plan::default() };
    let contents = Contents { context, world, applied: &HashMap::new() };
    let mut plan = contents.restart(object);
    if plan.steps.is_empty() && context.options.mode == Mode::Evaluator {
        record_on_user(contents, object, &mut plan);
    }
    if restarting_rules(context, object).next().is_some() {
        plan.findings.extend(conflict_with_rotation(context, &context.seen(object)));
        // Files have no annotations of kmolt's, so a plan over them would show these marks every time.
        if context.options.mode.reads_server() {
            record_on_object(contents, object, &mut plan);
        }
    }
    plan
}

/// The object's own annotation does not survive `kubectl replace`, so each user gets one too.
fn record_on_user(contents: Contents<'_>, user: &Object, plan: &mut Plan) {
    let mut unrecorded = contents.followed_by(user);
    unrecorded.retain(|followed| contents.state_of(user, followed) == State::Unrecorded);
    if !unrecorded.is_empty() {
        plan.push(recording(Action::Mark, user, &Path::of(&["metadata", "annotations"]), &unrecorded));
    }
}

fn record_on_object(contents: Contents<'_>, live: &Object, plan: &mut Plan) {
    let Contents { context, world, .. } = contents;
    let Some(stored) = contents.stored(live.key()) else { return };
    let mut settled = Vec::new();
    for checksum in checksums(context, &stored) {
        let recorded = live.annotation(&checksum.annotation);
        if recorded == Some(&checksum.value) {
            continue;
        }
        let followed = Followed { object: stored.clone(), checksum };
        let has_unseen_users = world.unlisted.keys().any(|kind| is_restartable(context.rules, kind));
        let is_needed = || {
            contents
                .users_of(live.key())
                .into_iter()
                .any(|user| contents.state_of(user, &followed) == State::OutdatedUnrecorded)
        };
        if recorded.is_none() || !(has_unseen_users || is_needed()) {
            settled.push(followed.checksum);
        }
    }
    let wanted: Vec<_> =
        settled.iter().map(|checksum| (checksum.annotation.as_str(), Some(checksum.value.as_str()))).collect();
    if let Some(first) = settled.first()
        && let Some(step) = Step::marking(live, &wanted, Phase::Marks.into())
    {
        plan.push(step.by(&first.rule.name));
    }
}
