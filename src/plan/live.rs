//! The checks over an object that is already in the cluster.

use super::model::{Context, Plan, World};
use crate::eval::{Judge, judge_crd};
use crate::object::{Key, Object};

/// `previous` is the object before the change that was just seen, if one was.
pub fn judge_live(context: Context<'_>, world: &World, key: &Key, previous: Option<&Object>) -> Plan {
    let mut plan = Plan::default();
    if let Some(crd) = world.get(key).filter(|object| object.kind().is_crd()) {
        (plan.findings, plan.selected) = judge_crd(context.rules, crd);
        plan.waive(context, crd);
    }
    for rule in &context.rules.rules {
        let Some(written) = world.view(key, &rule.selection) else { continue };
        let previous =
            previous.filter(|previous| previous.uid() == written.uid() && previous.version() == written.version());
        let new = context.seen_by_checks(written);
        let old = previous.map(|previous| context.seen_by_checks(previous));
        let judge = Judge {
            rules: context.rules,
            catalog: context.catalog,
            joins: &world.joins,
            caller: context.options.caller.as_ref(),
            written,
            new: &new,
            old: previous.zip(old.as_ref()),
            ratchets: false,
            has_placeholders: false,
        };
        match judge.applies(rule) {
            Ok(false) => {}
            Ok(true) => {
                plan.buckets.extend(judge.judge(rule, &mut plan.findings));
                plan.selected.push(rule.name.clone());
            }
            Err(finding) => plan.findings.push(*finding),
        }
        plan.waive(context, &new);
    }
    plan
}
