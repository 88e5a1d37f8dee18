//! From the gate's questions to reads.

use std::collections::{BTreeMap, BTreeSet, HashSet};

use super::audit::Audit;
use super::lists::{Extent, Lists, add_gap};
use super::owners::read_owners;
use crate::cluster::discovery::Discovery;
use crate::cluster::error::ClusterError;
use crate::ir::{KindPattern, RuleSet};
use crate::needs::{Namespaces, Need, Needs, Purpose};
use crate::object::{GroupKind, Key, Object, Text};
use crate::plan::deletion::gate::Deletion;
use crate::plan::deletion::{guarded_kinds, owned_keys};
use crate::plan::model::evidence::{Evidence, Gap, Question, may_have_users, named_by};
use crate::plan::{Grounds, Mode};

/// Whether the referrers of revisions that are collected have to be read.
#[derive(Clone, Copy, PartialEq)]
pub enum Referrers {
    Read,
    /// They are among the objects that the plan has read.
    Known,
}

impl Audit<'_> {
    pub async fn read_evidence(
        self,
        deletions: &[Deletion<'_>],
        referrers: Referrers,
    ) -> Result<Evidence, ClusterError> {
        let mut asked: BTreeMap<Question, Vec<&Object>> = BTreeMap::new();
        for deletion in deletions {
            for question in deletion.questions(self.context.rules) {
                let is_known = question == Question::Referrers
                    && deletion.grounds == Grounds::Collection
                    && referrers == Referrers::Known;
                if !is_known {
                    asked.entry(question).or_default().push(deletion.object);
                }
            }
        }
        let mut evidence = Evidence::default();
        for deletion in deletions {
            evidence.objects.insert(deletion.object.clone());
        }
        if asked.is_empty() {
            return Ok(evidence);
        }
        let containers: Vec<&Object> =
            deletions.iter().filter(|deletion| deletion.is_of_container()).map(|deletion| deletion.object).collect();
        let discovery = if asked.contains_key(&Question::Mentions) || !containers.is_empty() {
            Discovery::of_all_groups(self.auditor).await?
        } else {
            Discovery::of_groups(self.auditor, &self.described_groups(deletions)).await?
        };
        let targets = |question| asked.get(&question).map_or(&[][..], Vec::as_slice);
        let mut reading = Reading { audit: self, discovery: &discovery, evidence };
        reading.read_data_holders(targets(Question::Dependents)).await?;
        reading.read_contents(&containers).await?;
        // References come and go fastest, so they are looked at last.
        let mut users = reading.read_mentions(targets(Question::Mentions)).await?;
        users.extend(reading.read_referrers(targets(Question::Referrers)).await?);
        // Every referrer holds a revision, so it does not matter whether its owner is deleted too.
        if !deletions.iter().all(|deletion| deletion.object.is_named_by_kmolt()) {
            read_owners(self, &users, HashSet::new(), &mut reading.evidence).await?;
        }
        Ok(reading.evidence)
    }

    /// The groups of the kinds that facts say may hold data, or refer to one of the objects.
    fn described_groups(&self, deletions: &[Deletion<'_>]) -> BTreeSet<Text> {
        let rules = self.context.rules;
        let keys: Vec<Key> = deletions.iter().flat_map(|deletion| keys_that_go(rules, deletion.object)).collect();
        let kinds: BTreeSet<&GroupKind> = keys.iter().map(|key| &key.kind).collect();
        let referrers = kinds.into_iter().flat_map(|kind| rules.referrers_of(kind));
        referrers
            .flat_map(|referrers| &referrers.kinds)
            .chain(guarded_kinds(rules))
            .map(|kind| kind.group.clone())
            .collect()
    }
}

/// `object`, and what facts say is deleted with it.
fn keys_that_go(rules: &RuleSet, object: &Object) -> Vec<Key> {
    let mut keys = owned_keys(rules, object);
    keys.push(object.key().clone());
    keys
}

struct Reading<'r> {
    audit: Audit<'r>,
    discovery: &'r Discovery,
    evidence: Evidence,
}

impl<'r> Reading<'r> {
    /// Whatever holds data and has an owner, with the whole chain of its owners.
    async fn read_data_holders(&mut self, targets: &[&'r Object]) -> Result<(), ClusterError> {
        let context = self.audit.context;
        let mut lists = Lists::new(Question::Dependents);
        for kind in guarded_kinds(context.rules) {
            self.note_unknown_group(&kind.group, Question::Dependents, targets);
            for resource in self.discovery.matching(&KindPattern { version: None, ..kind.clone() }, context.catalog) {
                let mut facts = context.rules.facts_of_kind(&resource.kind).flat_map(|facts| &facts.holds_data);
                if facts.all(|fact| fact.guard.is_none()) {
                    lists.metadata_only.insert(resource);
                }
                // A namespaced object can own only what is in its namespace.
                for target in targets.iter().filter(|target| resource.namespaced || target.namespace().is_empty()) {
                    lists.add(resource, target.key(), Extent::Namespace(target.namespace()));
                }
            }
        }
        let holders = self.read(&lists, &|object| object.owners().next().is_some()).await?;
        // What is above the only object to be deleted is of no concern.
        let seen = if let [only] = targets { only.uid().map(Text::from).into_iter().collect() } else { HashSet::new() };
        for unread in read_owners(self.audit, &holders, seen, &mut self.evidence).await? {
            let what = format!("{}, which owns data, cannot be read", unread.key);
            let may_own_it = |key: &Key| key.namespace.is_empty() || key.namespace == unread.key.namespace;
            for target in targets.iter().filter(|target| may_own_it(target.key())) {
                add_gap(
                    &mut self.evidence,
                    target.key(),
                    Gap { question: Question::Dependents, what: what.clone(), cause: unread.cause.clone() },
                );
            }
        }
        Ok(())
    }

    /// Everything in a Namespace, and every object of a CRD.
    async fn read_contents(&mut self, containers: &[&'r Object]) -> Result<(), ClusterError> {
        let mut lists = Lists::new(Question::Dependents);
        for container in containers {
            let is_crd = container.kind().is_crd();
            let is_inside = |kind: &GroupKind| !is_crd || *kind == container.defined_kind();
            let failed = self.discovery.failed.keys().filter(|group| may_have_users(group) && !is_crd);
            for group in failed.chain(is_crd.then_some(&container.defined_kind().group)) {
                self.note_unknown_group(group, Question::Dependents, &[container]);
            }
            for kind in self.discovery.kinds().into_iter().filter(|kind| is_inside(kind)) {
                match self.discovery.stored(kind, self.audit.context.catalog) {
                    Some(resource) if is_crd => lists.add(resource, container.key(), Extent::Cluster),
                    Some(resource) if resource.namespaced => {
                        lists.add(resource, container.key(), Extent::Namespace(container.name()))
                    }
                    _ => {}
                }
            }
        }
        self.read(&lists, &|_| true).await?;
        Ok(())
    }

    /// The custom objects that have one of the names in them.
    async fn read_mentions(&mut self, targets: &[&'r Object]) -> Result<Vec<Object>, ClusterError> {
        let catalog = self.audit.context.catalog;
        for group in self.discovery.failed.keys().filter(|group| may_have_users(group)) {
            self.note_unknown_group(group, Question::Mentions, targets);
        }
        let mut lists = Lists::new(Question::Mentions);
        for kind in self.discovery.kinds() {
            if may_have_users(&kind.group)
                && !catalog.is_built_in_group(&kind.group)
                && let Some(resource) = self.discovery.stored(kind, catalog)
            {
                for target in targets {
                    lists.add(resource, target.key(), Extent::ClusterOr(target.namespace()));
                }
            }
        }
        self.read_users(&lists, &targets.iter().map(|target| target.name()).collect()).await
    }

    /// The objects of the kinds that facts describe as referrers, that have one of the names in them.
    async fn read_referrers(&mut self, targets: &[&'r Object]) -> Result<Vec<Object>, ClusterError> {
        let context = self.audit.context;
        let mut by_kind: BTreeMap<GroupKind, Vec<(&'r Object, Key)>> = BTreeMap::new();
        for target in targets {
            for key in keys_that_go(context.rules, target) {
                by_kind.entry(key.kind.clone()).or_default().push((target, key));
            }
        }
        let mut users = Lists::new(Question::Referrers);
        let mut holders = Lists::new(Question::Referrers);
        for (kind, named) in &by_kind {
            let targets: Vec<&Object> = named.iter().map(|(target, _)| *target).collect();
            for referring in context.rules.referrers_of(kind).flat_map(|referrers| &referrers.kinds) {
                self.note_unknown_group(&referring.group, Question::Referrers, &targets);
            }
            let within = Namespaces::around(named.iter().map(|(_, key)| key.namespace.as_str()));
            let needs = Needs::new(context.rules, context.catalog).among(self.discovery.kinds());
            for need in needs.referrers(&KindPattern::exactly(kind), &within) {
                let lists = if need.purpose == Purpose::Holder { &mut holders } else { &mut users };
                for resource in self.discovery.matching(&need.kind, context.catalog) {
                    for (target, key) in named {
                        lists.add(resource, target.key(), extent_of(context.options.mode, &need, target, key));
                    }
                }
            }
        }
        // Users come before holders: a user that moves on leaves a holder behind, never the other way round.
        let names = by_kind.values().flatten().map(|(_, key)| key.name.as_str()).collect();
        let mut found = self.read_users(&users, &names).await?;
        found.extend(self.read_users(&holders, &names).await?);
        Ok(found)
    }

    async fn read_users(&mut self, lists: &Lists<'_>, names: &HashSet<&str>) -> Result<Vec<Object>, ClusterError> {
        let context = self.audit.context;
        self.read(lists, &|object| named_by(context, object).iter().any(|(name, _)| names.contains(name.as_str())))
            .await
    }

    async fn read(
        &mut self,
        lists: &Lists<'_>,
        is_wanted: &dyn Fn(&Object) -> bool,
    ) -> Result<Vec<Object>, ClusterError> {
        let objects = lists.read(self.audit, is_wanted, &mut self.evidence).await?;
        for object in &objects {
            self.evidence.objects.insert(object.clone());
        }
        Ok(objects)
    }

    fn note_unknown_group(&mut self, group: &str, question: Question, targets: &[&Object]) {
        let Some(cause) = self.discovery.why_unknown(group) else { return };
        // Removing the APIService is how a dead group is mended.
        let serves_it = |target: &Object| {
            target.kind().is("apiregistration.k8s.io", "APIService")
                && target.value().str_at(&["spec", "group"]) == Some(group)
        };
        for target in targets.iter().filter(|target| !serves_it(target)) {
            let what = format!("the API group `{group}` does not answer");
            add_gap(&mut self.evidence, target.key(), Gap { question, what, cause: cause.into() });
        }
    }
}

/// Where `need` has to be listed before `target` is deleted, and `key` with it.
fn extent_of<'k>(mode: Mode, need: &Need, target: &Object, key: &'k Key) -> Extent<'k> {
    let is_local = need.scope.namespaces != Namespaces::All;
    // The evaluator has the rights that the need itself calls for, and no more.
    let is_evaluator = matches!(mode, Mode::Evaluator | Mode::Bundle);
    if is_local && (is_evaluator || !need.is_of_project) {
        Extent::Namespace(&key.namespace)
    } else if need.is_of_project && (is_local || !target.is_named_by_kmolt()) {
        // Any name may be written `NAMESPACE/NAME`. As in the search for a name, not everyone may look that far.
        Extent::ClusterOr(&key.namespace)
    } else {
        Extent::Cluster
    }
}
