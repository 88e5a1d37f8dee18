//! Reads the live objects that a plan needs.

use std::collections::{BTreeMap, BTreeSet};

use futures::{StreamExt, TryStreamExt, stream};

use super::{Api, ApiError, CONCURRENCY, Discovery, Listing, Resource};
use crate::ir::{Action, KindPattern, Rule, RuleSet, Selection};
use crate::object::{GroupKind, Key, Object, Store, Text, marks};
use crate::plan::references::{can_cross_namespaces, references};
use crate::plan::revisions::family_key;
use crate::plan::{Context, Reach, World};
use crate::schema::Catalog;

/// From this many objects of a kind in one namespace, one list is cheaper than reading each.
const LISTED_FROM: usize = 8;

/// Every kind that the rules select, join, or count as a referrer.
pub fn patterns_of(rules: &RuleSet) -> Vec<KindPattern> {
    let selections =
        rules.rules.iter().map(|rule| &rule.selection).chain(rules.others().map(|others| &others.selection));
    let mut patterns: Vec<KindPattern> = selections
        .flat_map(|selection| &selection.kinds)
        .chain(rules.tracked_referrers().flat_map(|(_, referrers)| &referrers.kinds))
        .cloned()
        .collect();
    if rules.rules.iter().flat_map(Rule::actions).any(|action| matches!(action, Action::Run { .. })) {
        patterns.extend(["Job", "CronJob"].map(|kind| KindPattern::exactly(&GroupKind::new("batch", kind))));
    }
    patterns
}

/// The lists that find whatever may refer to `kind` in `namespaces`. `confined` keeps them to those namespaces.
pub fn referrer_lists<'d>(
    context: Context<'_>,
    discovery: &'d Discovery,
    kind: &GroupKind,
    namespaces: &BTreeSet<Text>,
    confined: bool,
) -> BTreeSet<(&'d Resource, Listing)> {
    let mut lists = BTreeSet::new();
    for referrers in context.rules.referrers_of(kind) {
        let unpinned = referrers.kinds.iter().map(|pattern| KindPattern { version: None, ..pattern.clone() });
        for resource in unpinned.flat_map(|pattern| discovery.matching(&pattern, context.catalog)) {
            let is_wide = !resource.namespaced
                || namespaces.contains("")
                || can_cross_namespaces(referrers, &resource.kind, context.catalog);
            if is_wide && !confined {
                lists.insert((resource, Listing::default()));
            } else if resource.namespaced {
                lists.extend(namespaces.iter().map(|namespace| (resource, Listing::within(Some(namespace)))));
            }
        }
    }
    let everywhere: BTreeSet<&Resource> =
        lists.iter().filter(|(_, listing)| listing.namespace.is_none()).map(|(resource, _)| *resource).collect();
    lists.retain(|(resource, listing)| listing.namespace.is_none() || !everywhere.contains(resource));
    lists
}

#[derive(Clone, Copy)]
pub struct Reader<'r> {
    pub api: &'r Api,
    pub discovery: &'r Discovery,
    pub context: Context<'r>,
    /// For a Bundle: the objects that it has applied before. Nothing is then read outside their namespaces and its own.
    pub inventory: Option<&'r [Key]>,
}

pub struct Gathered {
    pub world: World,
    /// What could not be read, and what that means.
    pub warnings: Vec<String>,
}

impl Reader<'_> {
    async fn lists<'l>(
        &self,
        lists: impl IntoIterator<Item = (&'l Resource, Listing)>,
    ) -> Vec<(&'l Resource, Listing, Result<Vec<Object>, ApiError>)> {
        let lists: Vec<_> = lists.into_iter().map(|(resource, listing)| self.list(resource, listing)).collect();
        stream::iter(lists).buffered(CONCURRENCY).collect().await
    }

    async fn list<'l>(
        &self,
        resource: &'l Resource,
        listing: Listing,
    ) -> (&'l Resource, Listing, Result<Vec<Object>, ApiError>) {
        let reply = self
            .api
            .list(resource, &listing)
            .await
            .map_err(|error| error.during(format!("listing {}", resource.plural)));
        (resource, listing, reply)
    }

    fn resource_of(&self, object: &Object) -> Option<&Resource> {
        self.discovery
            .at(object.kind(), object.version())
            .or_else(|| self.discovery.stored(object.kind(), self.context.catalog))
    }

    fn is_revised(&self, kind: &GroupKind) -> bool {
        self.context
            .rules
            .rules
            .iter()
            .any(|rule| rule.grace.is_some() && rule.selection.kinds.iter().any(|pattern| pattern.matches_kind(kind)))
    }

    pub async fn gather(&self, desired: &[Object]) -> Result<Gathered, ApiError> {
        let (mut live, mut warnings) = (Store::default(), Vec::new());
        self.discovery.require_groups(|group| desired.iter().any(|object| object.kind().group == group))?;
        let counterparts = self.counterparts(desired).await?;
        let mut extras = self.stand_ins(desired).await?;
        if self.context.options.prune {
            extras.extend(self.owned(desired, &mut warnings).await?);
        }
        extras.extend(self.joined(desired).await?);
        let mut revised: BTreeMap<&GroupKind, BTreeSet<Text>> = BTreeMap::new();
        for object in desired.iter().chain(&extras).filter(|object| self.is_revised(object.kind())) {
            revised.entry(object.kind()).or_default().insert(object.namespace().into());
        }
        let mut unseen = BTreeMap::new();
        let lists: BTreeSet<_> = revised
            .iter()
            .flat_map(|(kind, namespaces)| {
                referrer_lists(self.context, self.discovery, kind, namespaces, self.inventory.is_some())
            })
            .collect();
        for (resource, listing, reply) in self.lists(lists).await {
            let reply = match reply {
                Err(error) if error.is_forbidden() => {
                    unseen.insert(resource.kind.clone(), error.message);
                    // Users next door can still be repointed, though nothing can be collected.
                    let near =
                        revised.values().flatten().filter(|_| listing.namespace.is_none() && resource.namespaced);
                    self.lists(near.map(|namespace| (resource, Listing::within(Some(namespace)))))
                        .await
                        .into_iter()
                        .flat_map(|(.., reply)| reply.unwrap_or_default())
                        .collect()
                }
                reply => reply?,
            };
            reply.into_iter().for_each(|referrer| drop(live.insert(referrer)));
        }
        let users = |kind: &&GroupKind| {
            self.context.rules.tracked_referrers().any(|(_, referrers)| {
                !referrers.holds && referrers.kinds.iter().any(|pattern| pattern.matches_kind(kind))
            })
        };
        warnings.extend(
            unseen.keys().filter(users).map(|kind| {
                format!("`{kind}` cannot be listed everywhere, so a user of that kind may not be repointed")
            }),
        );
        // What is desired must be read at its manifest's version, so it comes last.
        extras.iter().cloned().chain(counterparts).for_each(|object| drop(live.insert(object)));
        let mut world = World::new(self.context, live.iter().cloned());
        world.unseen = unseen;
        Ok(Gathered { world, warnings })
    }

    /// The desired objects as they are, and for a kind with revisions everything beside them.
    async fn counterparts(&self, desired: &[Object]) -> Result<Vec<Object>, ApiError> {
        let mut groups: BTreeMap<(&Resource, &str), Vec<&Key>> = BTreeMap::new();
        for (object, resource) in desired.iter().filter_map(|object| Some((object, self.resource_of(object)?))) {
            groups.entry((resource, object.namespace())).or_default().push(object.key());
        }
        let crowded =
            groups.iter().filter(|((resource, _), keys)| keys.len() >= LISTED_FROM || self.is_revised(&resource.kind));
        let lists: Vec<_> =
            crowded.map(|((resource, namespace), _)| (*resource, Listing::within(Some(namespace)))).collect();
        let (mut found, mut listed) = (Vec::new(), BTreeSet::new());
        for (resource, listing, reply) in self.lists(lists).await {
            match reply {
                Err(error) if error.is_forbidden() && !self.is_revised(&resource.kind) => {}
                reply => {
                    found.extend(reply?);
                    listed.insert((resource, listing.namespace.unwrap_or_default()));
                }
            }
        }
        groups.retain(|(resource, namespace), _| !listed.contains(&(*resource, (*namespace).to_owned())));
        let singles: Vec<_> = groups
            .iter()
            .flat_map(|((resource, _), keys)| keys.iter().map(|key| self.api.get(resource, key)))
            .collect();
        let singles: Vec<Option<Object>> = stream::iter(singles).buffered(CONCURRENCY).try_collect().await?;
        Ok(found.into_iter().chain(singles.into_iter().flatten()).collect())
    }

    /// The revisions and sources that desired objects may mean by names that are not among them.
    async fn stand_ins(&self, desired: &[Object]) -> Result<Vec<Object>, ApiError> {
        let keys: BTreeSet<&Key> = desired.iter().map(Object::key).collect();
        let named = desired
            .iter()
            .flat_map(|object| references(self.context.rules, object))
            .flat_map(|reference| reference.literal_targets().collect::<Vec<_>>());
        let named: BTreeSet<Key> = named.filter(|key| !keys.contains(key) && self.is_revised(&key.kind)).collect();
        let lists: BTreeSet<_> = named
            .iter()
            .filter_map(|key| {
                Some((self.discovery.stored(&key.kind, self.context.catalog)?, Listing::within(Some(&key.namespace))))
            })
            .collect();
        let mut found = Vec::new();
        for (.., reply) in self.lists(lists).await {
            match reply {
                Err(error) if error.is_forbidden() => {}
                reply => found.extend(reply?.into_iter().filter(|object| {
                    named.contains(&family_key(self.context.rules, object).unwrap_or_else(|| object.key().clone()))
                })),
            }
        }
        Ok(found)
    }

    /// Everything that carries the owner's mark.
    async fn owned(&self, desired: &[Object], warnings: &mut Vec<String>) -> Result<Vec<Object>, ApiError> {
        let labels = format!("{}={}", marks::OWNER, self.context.options.owner.as_deref().unwrap_or_default());
        let marked = |namespace: Option<&str>| Listing { labels: labels.clone(), ..Listing::within(namespace) };
        let stored = |kind: &GroupKind| self.discovery.stored(kind, self.context.catalog);
        let lists: BTreeSet<_> = match self.inventory {
            Some(inventory) => {
                inventory.iter().filter_map(|key| Some((stored(&key.kind)?, marked(Some(&key.namespace))))).collect()
            }
            None => self.discovery.kinds().into_iter().filter_map(|kind| Some((stored(kind)?, marked(None)))).collect(),
        };
        let namespaces: BTreeSet<&str> = desired
            .iter()
            .map(Object::namespace)
            .chain([self.api.default_namespace()])
            .filter(|namespace| !namespace.is_empty())
            .collect();
        let (mut found, mut retries, mut forbidden) = (Vec::new(), Vec::new(), BTreeSet::new());
        for (resource, listing, reply) in self.lists(lists).await {
            match reply {
                Err(error) if error.is_forbidden() && self.inventory.is_none() => {
                    forbidden.insert(resource.plural.as_str());
                    retries.extend(
                        namespaces
                            .iter()
                            .filter(|_| resource.namespaced && listing.namespace.is_none())
                            .map(|namespace| (resource, marked(Some(namespace)))),
                    );
                }
                reply => found.extend(reply?),
            }
        }
        found.extend(self.lists(retries).await.into_iter().flat_map(|(.., reply)| reply.unwrap_or_default()));
        if !forbidden.is_empty() {
            warnings.push(format!(
                "{} cannot be listed in every namespace, so some may not be pruned",
                crate::wording::listed(forbidden, 3, "and")
            ));
        }
        Ok(found)
    }

    /// What the `all`s and `run`s of the rules that may select a desired object read.
    async fn joined(&self, desired: &[Object]) -> Result<Vec<Object>, ApiError> {
        let mut lists = BTreeSet::new();
        for rule in &self.context.rules.rules {
            let namespaces: BTreeSet<&str> =
                desired.iter().filter(|object| rule.selection.admits_kind(object)).map(Object::namespace).collect();
            if namespaces.is_empty()
                || (self.context.options.reach == Reach::NoReactions
                    && !rule.checks.iter().any(|check| check.uses.others))
            {
                continue;
            }
            for selection in rule.others().map(|others| &others.selection) {
                let places = if selection.namespaces.is_empty() {
                    namespaces.iter().map(|namespace| Some(*namespace)).collect()
                } else {
                    vec![None]
                };
                lists.extend(
                    places.into_iter().flat_map(|namespace| {
                        selected_lists(self.discovery, self.context.catalog, selection, namespace)
                    }),
                );
            }
            for action in rule.actions().filter(|_| self.context.options.reach != Reach::NoReactions) {
                let Action::Run { namespace, .. } = action else { continue };
                let jobs = ["Job", "CronJob"]
                    .into_iter()
                    .filter_map(|kind| self.discovery.at(&GroupKind::new("batch", kind), "v1"));
                lists.extend(jobs.map(|resource| (resource, Listing::within(Some(namespace)))));
            }
        }
        Ok(self.lists(lists).await.into_iter().map(|(.., reply)| reply).collect::<Result<Vec<_>, _>>()?.concat())
    }

    /// Everything that the rules select in `namespace`, or in all. Also returns the keys of what is to be judged.
    pub async fn survey(&self, namespace: Option<&str>) -> Result<(World, BTreeSet<Key>), ApiError> {
        let (rules, catalog) = (self.context.rules, self.context.catalog);
        self.discovery.require_groups(|_| true)?;
        let selected: BTreeSet<_> = rules
            .rules
            .iter()
            .flat_map(|rule| selected_lists(self.discovery, catalog, &rule.selection, namespace))
            .collect();
        let joined = rules.others().flat_map(|others| {
            selected_lists(
                self.discovery,
                catalog,
                &others.selection,
                namespace.filter(|_| others.selection.namespaces.is_empty()),
            )
        });
        let (mut world, mut judged) = (World::default(), BTreeSet::new());
        for (resource, listing, reply) in
            self.lists(selected.iter().cloned().chain(joined).collect::<BTreeSet<_>>()).await
        {
            let is_judged = selected.contains(&(resource, listing));
            for object in reply? {
                judged.extend(is_judged.then(|| object.key().clone()));
                match world.get(object.key()).is_some_and(|known| known.version() != object.version()) {
                    true => world.set_view(self.context, object.key(), object.version(), Some(object.clone())),
                    false => world.insert(self.context, object),
                };
            }
        }
        for (resource, _) in selected
            .iter()
            .filter(|(resource, _)| catalog.get(&resource.kind, &resource.version).is_some_and(|schema| schema.custom))
        {
            let key = Key::new(GroupKind::crd(), "", &format!("{}.{}", resource.plural, resource.kind.group));
            match self.api.get(&Resource::crds(), &key).await {
                Err(error) if error.is_forbidden() => {}
                reply => reply?
                    .into_iter()
                    .for_each(|crd| drop((judged.insert(key.clone()), world.insert(self.context, crd)))),
            }
        }
        Ok((world, judged))
    }
}

fn selected_lists<'d>(
    discovery: &'d Discovery,
    catalog: &Catalog,
    selection: &Selection,
    namespace: Option<&str>,
) -> Vec<(&'d Resource, Listing)> {
    let only = match selection.namespaces.as_slice() {
        [only] => only.literal(),
        _ => None,
    };
    let listing = Listing { labels: selection.labels.to_string(), ..Listing::within(namespace.or(only)) };
    selection
        .kinds
        .iter()
        .flat_map(|pattern| discovery.matching(pattern, catalog))
        .map(|resource| (resource, listing.clone()))
        .collect()
}
