//! Deleting superseded revisions once nothing has referred to them for the grace period.

use std::collections::BTreeMap;

use jiff::Timestamp;

use super::protection::{Obstacle, Propagation, obstacle};
use crate::diagnostic::Severity;
use crate::eval::Finding;
use crate::ir::Rule;
use crate::object::{Key, Object, Text, marks, time};
use crate::plan::model::{Action, Context, Hold, Phase, Plan, Step, World, Write};
use crate::plan::rotation::{collecting_rule, members, revision_hash, revision_of_source, rotated_paths, selects_live};

/// By the key of the plain name.
pub type Families = BTreeMap<Key, DesiredFamily>;

/// What the desired state says about one family of revisions.
#[derive(Clone, Debug, Default)]
pub struct DesiredFamily {
    /// The names that are not superseded.
    pub current: Vec<Text>,
    /// The rule under which the plain-named object becomes a revision.
    pub adopted_by: Option<Text>,
    /// Revisions that were referred to until this plan, whose wait starts anew.
    pub just_released: Vec<Text>,
    /// Only revisions with this owner's mark are superseded.
    pub only_owner: Option<Text>,
}

impl DesiredFamily {
    /// `world` is as it is before the plan.
    pub fn new(context: Context<'_>, world: &World, family: &Key, current: &str, rule: Option<&Rule>) -> DesiredFamily {
        let is_released = |member: &&Object| {
            member.mark(marks::UNREFERENCED_SINCE).is_some() && !world.referrers_of(context, member.key()).is_empty()
        };
        DesiredFamily {
            current: vec![current.into()],
            adopted_by: rule.map(|rule| rule.name.clone()),
            just_released: world.candidates_of(family).filter(is_released).map(|member| member.name().into()).collect(),
            only_owner: None,
        }
    }

    /// A source wants the revision that its users were last moved to, and the one that they will be moved to next.
    fn of_source(context: Context<'_>, source: &Object) -> DesiredFamily {
        let last = source.mark(marks::CURRENT).map(Text::from);
        let next = revision_of_source(context, source).map(|(_, revision)| Text::from(revision.name()));
        DesiredFamily { current: last.into_iter().chain(next).collect(), ..DesiredFamily::default() }
    }

    fn supersedes(&self, revision: &Object) -> bool {
        let is_current = self.current.iter().any(|name| name == revision.name());
        !is_current && self.only_owner.as_deref().is_none_or(|owner| revision.mark(marks::OWNER) == Some(owner))
    }

    /// The object of the plain name with its rule, if it is yet to become a revision.
    fn adopted<'w, 'c>(&self, context: Context<'c>, world: &'w World, family: &Key) -> Option<(&'w Object, &'c Rule)> {
        let name = self.adopted_by.as_ref()?;
        let rule = context.rules.rules.iter().find(|rule| rule.name == *name)?;
        let plain = world.get(family)?;
        (plain.revision_of().is_none() && selects_live(context, rule, plain)).then_some((plain, rule))
    }
}

/// `desired` is `None` where no desired state is known.
pub fn plan_collection(context: Context<'_>, world: &World, family: &Key, desired: Option<&DesiredFamily>) -> Plan {
    let source = world.get(family).filter(|object| object.is_source());
    let of_source = source.map(|source| DesiredFamily::of_source(context, source));
    let desired = of_source.as_ref().or(desired);
    let revisions = members(context, world, family);
    let has_user = revisions.iter().any(|revision| world.is_in_use(context, revision.key()));
    let marked = revisions.iter().filter_map(|revision| Some((*revision, collecting_rule(context, revision)?)));
    let adopted = desired.and_then(|desired| desired.adopted(context, world, family));

    let mut plan = Plan::default();
    for (revision, rule) in marked.chain(adopted).filter(|(revision, _)| !revision.is_terminating()) {
        let collection = Collection { context, world, rule, revision, family, desired };
        let is_superseded = match desired {
            Some(desired) => desired.supersedes(revision),
            None => has_user && !world.is_in_use(context, revision.key()),
        };
        if is_superseded {
            collection.collect(&mut plan);
        } else if revision.mark(marks::UNREFERENCED_SINCE).is_some() && !collection.holders().is_empty() {
            collection.mark(None, &mut plan);
        }
    }
    plan
}

/// One revision.
struct Collection<'c> {
    context: Context<'c>,
    world: &'c World,
    rule: &'c Rule,
    revision: &'c Object,
    family: &'c Key,
    desired: Option<&'c DesiredFamily>,
}

impl Collection<'_> {
    fn holders(&self) -> Vec<Key> {
        let referrers = self.world.referrers_of(self.context, self.revision.key());
        referrers.into_iter().map(|(holder, _)| holder.key().clone()).collect()
    }

    /// Takes a superseded revision one step on: it is held, starts its wait, goes on waiting, or is deleted.
    fn collect(&self, plan: &mut Plan) {
        let Collection { context, revision, rule, .. } = *self;
        let hold = |holders, until| Hold { revision: revision.clone(), rule: rule.name.clone(), holders, until };
        let holders = self.holders();
        if !holders.is_empty() {
            self.mark(None, plan);
            plan.holds.push(hold(holders, None));
            return;
        }
        if let Some(Obstacle { reason, help }) = self.obstacle() {
            let message = format!("this old revision is not collected: {reason}");
            plan.findings.push(Finding::new(rule, Severity::Warn, revision, message).help(help));
            return;
        }
        let grace = rule.grace.unwrap_or_default().max(context.options.mode.shortest_grace());
        let since = self.unreferenced_since();
        let until = since.unwrap_or(context.now).checked_add(grace).unwrap_or(Timestamp::MAX);
        if until <= context.now || grace.is_zero() {
            let write = Write::Delete { is_revision: true };
            let step = Step::on(Action::Collect, revision, None, write, Phase::Collection.into());
            plan.push(Step { source: Some(self.family.name.clone()), ..step.by(&rule.name) });
            return;
        }
        if since.is_none() {
            self.mark(Some(&time::format_start(context.now)), plan);
        }
        plan.holds.push(hold(Vec::new(), Some(until)));
        plan.wake_at(until);
    }

    /// When the wait began, unless it has yet to.
    fn unreferenced_since(&self) -> Option<Timestamp> {
        let name = self.revision.name();
        if self.desired.is_some_and(|desired| desired.just_released.iter().any(|released| released == name)) {
            return None;
        }
        self.revision.mark(marks::UNREFERENCED_SINCE)?.parse().ok()
    }

    fn obstacle(&self) -> Option<Obstacle> {
        let rules = self.context.rules;
        let kind = self.revision.kind();
        if !rules.facts_of_kind(kind).any(|facts| facts.users_known) {
            return Some(Obstacle {
                reason: format!("no `used by` fact says what uses `{kind}`"),
                help: "add one".into(),
            });
        }
        for (unlisted, cause) in &self.world.unlisted {
            let mut referring = rules.referrers_of(kind).flat_map(|referrers| &referrers.kinds);
            if referring.any(|pattern| pattern.matches_kind(unlisted)) {
                let reason = format!("a `{unlisted}` may refer to it, and those cannot be listed");
                return Some(Obstacle { reason, help: cause.clone() });
            }
        }
        obstacle(self.context, self.world.objects(), self.revision, Propagation::Cascading)
    }

    /// Sets or clears the start of the wait, and gives a plain-named object the marks of a revision.
    fn mark(&self, since: Option<&str>, plan: &mut Plan) {
        let Collection { revision, rule, .. } = *self;
        let name = self.family.name.as_str();
        let hash;
        let mut wanted = vec![(marks::UNREFERENCED_SINCE, since)];
        if rule.rotate.is_some() && revision.revision_of().is_none() {
            hash = revision_hash(name, revision.value(), &rotated_paths(rule, revision));
            wanted.push((marks::REVISION, Some(&hash)));
            wanted.push((marks::REVISION_OF, Some(name)));
            if let Some(owner) = &self.context.options.owner {
                wanted.push((marks::OWNER, Some(owner)));
            }
        }
        if let Some(step) = Step::marking(revision, &wanted, Phase::Marks.into()) {
            plan.push(Step { source: Some(name.into()), ..step.by(&rule.name) });
        }
    }
}
