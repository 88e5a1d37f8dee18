//! Deleting superseded revisions once nothing has referred to them for the grace period.

use jiff::Timestamp;

use super::order::Phase;
use super::protection::{Deletion, obstacle};
use super::revisions::{collecting_rule, members, revision_hash, selects_live};
use super::rotation::rotated_paths;
use super::sources::revision_of_source;
use super::{Action, Context, Hold, Plan, Step, World, Write};
use crate::diagnostic::Severity;
use crate::eval::Finding;
use crate::ir::Rule;
use crate::object::{Key, Object, Text, marks, time};

/// What the desired state says about one family of revisions.
#[derive(Clone, Debug, Default)]
pub struct Standing {
    /// The names that are not superseded.
    pub current: Vec<Text>,
    /// The rule under which the plain-named object becomes a revision.
    pub adopted_by: Option<Text>,
    /// Revisions that were referred to until this plan, whose wait starts anew.
    pub just_released: Vec<Text>,
    /// Only revisions with this owner's mark are superseded.
    pub only_owner: Option<Text>,
}

impl Standing {
    pub(super) fn of_desired(
        context: Context<'_>,
        world: &World,
        family: &Key,
        current: &str,
        rule: Option<&Rule>,
    ) -> Standing {
        let waiting = world.candidates_of(family).filter(|member| member.mark(marks::UNREFERENCED_SINCE).is_some());
        Standing {
            current: vec![current.into()],
            adopted_by: rule.map(|rule| rule.name.clone()),
            just_released: waiting
                .filter(|member| !world.referrers_of(context, member.key()).is_empty())
                .map(|member| member.name().into())
                .collect(),
            only_owner: None,
        }
    }

    fn of_source(context: Context<'_>, source: &Object) -> Standing {
        let next = revision_of_source(context, source).map(|(_, revision)| Text::from(revision.name()));
        Standing {
            current: source.mark(marks::CURRENT).map(Text::from).into_iter().chain(next).collect(),
            ..Standing::default()
        }
    }
}

/// `standing` is `None` where no desired state is known.
pub fn plan_collection(context: Context<'_>, world: &World, family: &Key, standing: Option<&Standing>) -> Plan {
    let mut plan = Plan::default();
    let of_source =
        world.get(family).filter(|source| source.is_source()).map(|source| Standing::of_source(context, source));
    let standing = of_source.as_ref().or(standing);
    let revisions = members(context, world, family);
    let has_user = revisions.iter().any(|revision| world.is_in_use(context, revision.key()));
    let adopted = standing.and_then(|standing| {
        let rule = context.rules.rules.iter().find(|rule| Some(&rule.name) == standing.adopted_by.as_ref())?;
        world
            .get(family)
            .filter(|plain| plain.revision_of().is_none() && selects_live(context, rule, plain))
            .map(|plain| (plain, rule))
    });
    for (revision, rule) in
        revisions.iter().filter_map(|revision| Some((*revision, collecting_rule(context, revision)?))).chain(adopted)
    {
        let holders: Vec<Key> =
            world.referrers_of(context, revision.key()).into_iter().map(|(holder, _)| holder.key().clone()).collect();
        let is_superseded = match standing {
            Some(standing) => {
                !standing.current.iter().any(|name| name == revision.name())
                    && standing.only_owner.as_deref().is_none_or(|owner| revision.mark(marks::OWNER) == Some(owner))
            }
            None => has_user && !world.is_in_use(context, revision.key()),
        };
        let collection = Collection { context, world, rule, revision, family };
        if revision.is_terminating() {
            continue;
        } else if is_superseded {
            collection.superseded(
                holders,
                standing.is_some_and(|standing| standing.just_released.iter().any(|name| name == revision.name())),
                &mut plan,
            );
        } else if !holders.is_empty() && revision.mark(marks::UNREFERENCED_SINCE).is_some() {
            collection.mark(None, &mut plan);
        }
    }
    plan
}

struct Collection<'c> {
    context: Context<'c>,
    world: &'c World,
    rule: &'c Rule,
    revision: &'c Object,
    family: &'c Key,
}

impl Collection<'_> {
    fn superseded(&self, holders: Vec<Key>, restarts: bool, plan: &mut Plan) {
        let Collection { context, revision, rule, .. } = *self;
        let hold = |holders, until| Hold { revision: revision.clone(), rule: rule.name.clone(), holders, until };
        if !holders.is_empty() {
            self.mark(None, plan);
            return plan.holds.push(hold(holders, None));
        }
        if let Some((reason, help)) = self.reason_to_keep() {
            return plan.findings.push(
                Finding::new(rule, Severity::Warn, revision, format!("this old revision is not collected: {reason}"))
                    .help(help),
            );
        }
        let grace = rule.grace.unwrap_or_default().max(context.options.shortest_grace);
        let since = revision
            .mark(marks::UNREFERENCED_SINCE)
            .filter(|_| !restarts)
            .and_then(|since| since.parse::<Timestamp>().ok());
        let until = since.unwrap_or(context.now).checked_add(grace).unwrap_or(Timestamp::MAX);
        if until <= context.now || grace.is_zero() {
            let step = Step::on(
                Action::Collect,
                revision,
                None,
                Write::Delete { is_revision: true },
                Phase::Collection.into(),
            );
            return plan.push(Step { source: Some(self.family.name.clone()), ..step.by(&rule.name) });
        }
        if since.is_none() {
            self.mark(Some(&time::format_start(context.now)), plan);
        }
        plan.holds.push(hold(Vec::new(), Some(until)));
        plan.wake_at(until);
    }

    fn reason_to_keep(&self) -> Option<(String, String)> {
        let (rules, kind) = (self.context.rules, self.revision.kind());
        if !rules.facts_of_kind(kind).any(|facts| facts.users_known) {
            return Some((format!("no `used by` fact says what uses `{kind}`"), "add one".into()));
        }
        let refers = |other| {
            rules.referrers_of(kind).flat_map(|referrers| &referrers.kinds).any(|pattern| pattern.matches_kind(other))
        };
        if let Some((unseen, cause)) = self.world.unseen.iter().find(|(other, _)| refers(*other)) {
            return Some((format!("a `{unseen}` may refer to it, and those cannot be listed"), cause.clone()));
        }
        obstacle(self.context, self.world.objects(), self.revision, Deletion::Cascading)
            .map(|obstacle| (obstacle.reason, obstacle.help))
    }

    /// Sets or clears the start of the wait, and gives a plain-named object the marks of a revision.
    fn mark(&self, since: Option<&str>, plan: &mut Plan) {
        let (revision, name) = (self.revision, self.family.name.as_str());
        let is_adopted = self.rule.rotate.is_some() && revision.revision_of().is_none();
        let hash = is_adopted.then(|| revision_hash(name, revision.value(), &rotated_paths(self.rule, revision)));
        let mut wanted = vec![(marks::UNREFERENCED_SINCE, since)];
        if is_adopted {
            wanted.extend([(marks::REVISION, hash.as_deref()), (marks::REVISION_OF, Some(name))]);
            wanted.extend(self.context.options.owner.as_deref().map(|owner| (marks::OWNER, Some(owner))));
        }
        if let Some(step) = Step::marking(revision, &wanted, Phase::Marks.into()) {
            plan.push(Step { source: Some(name.into()), ..step.by(&self.rule.name) });
        }
    }
}
