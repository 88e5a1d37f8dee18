//! Which revisions of a family are wanted.

use std::collections::BTreeMap;

use crate::ir::Rule;
use crate::object::{Key, Object, Text, marks};
use crate::plan::model::{Context, World};
use crate::plan::rotation::{is_awaited, revision_of_source, selects_live};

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
    /// Revisions that another `apply` may be about to move its users to.
    pub awaited: Vec<Text>,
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
            awaited: world
                .candidates_of(family)
                .filter(|member| is_awaited(context, world, family, member))
                .map(|member| member.name().into())
                .collect(),
            only_owner: None,
        }
    }

    /// A source wants the revision that its users were last moved to, and the one that they will be moved to next.
    pub(super) fn of_source(context: Context<'_>, source: &Object) -> DesiredFamily {
        let last = source.mark(marks::CURRENT).map(Text::from);
        let next = revision_of_source(context, source).map(|(_, revision)| Text::from(revision.name()));
        DesiredFamily { current: last.into_iter().chain(next).collect(), ..DesiredFamily::default() }
    }

    /// Once a round of collection has been planned, the marks say these things.
    pub fn forget_waits(&mut self) {
        self.just_released.clear();
        self.awaited.clear();
    }

    pub(super) fn supersedes(&self, revision: &Object) -> bool {
        let is_current = self.current.iter().any(|name| name == revision.name());
        !is_current && self.only_owner.as_deref().is_none_or(|owner| revision.mark(marks::OWNER) == Some(owner))
    }

    /// The object of the plain name with its rule, if it is yet to become a revision.
    pub(super) fn adopted<'w, 'c>(
        &self,
        context: Context<'c>,
        world: &'w World,
        family: &Key,
    ) -> Option<(&'w Object, &'c Rule)> {
        let name = self.adopted_by.as_ref()?;
        let rule = context.rules.rules.iter().find(|rule| rule.name == *name)?;
        let plain = world.get(family)?;
        (plain.revision_of().is_none() && selects_live(context, rule, plain)).then_some((plain, rule))
    }
}
