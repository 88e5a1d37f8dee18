//! Moving live users that are not among the manifests to a new revision.

use std::collections::BTreeMap;

use super::trigger::add_triggers;
use crate::diagnostic::Severity;
use crate::eval::{Finding, FindingOrigin, Judge, refused_changes};
use crate::ir::Rule;
use crate::object::diff::Change;
use crate::object::{Key, Object};
use crate::plan::model::references::Reference;
use crate::plan::model::{Action, Context, Phase, Plan, Step, World, Write};
use crate::plan::rotation::Choice;
use crate::plan::rotation::upgrade::was_left_behind;
use crate::plan::server::secrecy_of;

/// One user, and the names in it that change.
struct Repoint<'p> {
    user: &'p Object,
    rule: &'p Rule,
    changes: Vec<Change>,
}

/// A user of several rotated objects is moved to all of them in one write.
pub struct Repoints<'p> {
    context: Context<'p>,
    world: &'p World,
    by_user: BTreeMap<&'p Key, Repoint<'p>>,
}

impl<'p> Repoints<'p> {
    pub fn new(context: Context<'p>, world: &'p World) -> Repoints<'p> {
        Repoints { context, world, by_user: BTreeMap::new() }
    }

    /// Moves the users that `may_move` accepts from each former name to the chosen revision.
    pub fn add(&mut self, rule: &'p Rule, choice: &Choice, may_move: impl Fn(&Object) -> bool) {
        let current = choice.manifest.key();
        let moves = |reference: &Reference<'_>| {
            reference.follows(current) && choice.unchanged.as_ref().is_none_or(|live| !was_left_behind(reference, live))
        };
        for name in &choice.former_names {
            for (user, references) in self.world.referrers_of(self.context, &current.named(name)) {
                if user.is_terminating() || !may_move(user) {
                    continue;
                }
                for reference in references.into_iter().filter(moves) {
                    let repoint = self.by_user.entry(user.key()).or_insert(Repoint { user, rule, changes: Vec::new() });
                    if repoint.changes.iter().all(|change| change.path != reference.at) {
                        let old = Some(reference.spelling(name).into());
                        let new = Some(reference.spelling(&current.name).into());
                        repoint.changes.push(Change { path: reference.at, old, new });
                    }
                }
            }
        }
    }

    pub fn into_plan(self) -> Plan {
        let mut plan = Plan::default();
        for Repoint { user, rule, mut changes } in self.by_user.into_values() {
            changes.sort_by(|a, b| a.path.cmp(&b.path));
            let after = user.edited(|value| {
                for change in &changes {
                    change.path.set(value, change.new.clone().unwrap_or_default());
                }
            });
            if let Some(refuser) = who_refuses(self.context, self.world, user, &after) {
                let message = format!("it keeps an old revision: {refuser} would refuse to repoint it");
                let finding = Finding::new(rule, Severity::Warn, user, message)
                    .at(changes.into_iter().map(|change| change.path))
                    .help("apply it together with what it uses, under a rule that recreates or rotates it");
                plan.findings.push(finding);
            } else {
                let write = Write::Repoint(changes.clone());
                let step = Step::on(Action::Repoint, user, Some(after), write, Phase::Repoints.into());
                plan.push(step.by(&rule.name).showing(&secrecy_of(self.context.rules, user), changes));
            }
        }
        plan
    }
}

/// The server, or else the rule, that does not let `user` be updated in place to `after`.
pub fn who_refuses(context: Context<'_>, world: &World, user: &Object, after: &Object) -> Option<String> {
    let Context { rules, catalog, .. } = context;
    let old = context.seen(user);
    let new = context.seen(after);
    let is_refused = refused_changes(rules, catalog, &old, &new).is_ok_and(|refused| !refused.is_empty());
    if is_refused && context.waiver(FindingOrigin::Server.name(), &new).is_none() {
        return Some("the server".into());
    }
    let judge = Judge {
        rules,
        catalog,
        joins: &world.joins,
        caller: context.options.caller.as_ref(),
        written: after,
        new: &new,
        old: Some((user, &old)),
        ratchets: true,
        has_placeholders: false,
    };
    // A revision is frozen, so it holds what it names.
    let freezes = |rule: &&Rule| user.revision_of().is_some() && rule.rotate.is_some() && rule.selection.admits(user);
    let rule =
        rules.rules.iter().find(freezes).or_else(|| rules.rules.iter().find(|rule| forbids(context, &judge, rule)))?;
    Some(format!("rule `{}`", rule.name))
}

/// Whether `rule` denies the update, or would recreate the object for it.
fn forbids<'j>(context: Context<'_>, judge: &Judge<'j>, rule: &'j Rule) -> bool {
    if !judge.applies(rule).unwrap_or(false) {
        return false;
    }
    let mut checks = Plan::default();
    judge.judge(rule, &mut checks.findings);
    checks.waive(context, judge.new);
    let mut trigger = None;
    checks.fails() || add_triggers(&mut trigger, judge, rule).is_err() || trigger.is_some()
}
