//! From rules and facts to needs.

use std::collections::BTreeSet;

use super::need::{Need, Purpose, Verb};
use super::scope::{Namespaces, Scope, Shard};
use crate::ir::reads::Reads;
use crate::ir::{Action, KindPattern, Referrers, Relation, Rule, RuleSet, Selection, When};
use crate::object::labels::{Requirement, Selector, Test};
use crate::object::{GroupKind, Path, marks};
use crate::plan::claim_kind;
use crate::plan::deletion::waits::up_to_list;
use crate::plan::deletion::{guarded_kinds, keep_marks};
use crate::plan::model::references::can_cross_namespaces;
use crate::schema::Catalog;

/// Whether the evaluator has anything to do for `rule`. Recreating is for whoever holds the desired state.
pub fn is_evaluated(rule: &Rule) -> bool {
    rule.reacts() || rule.follows_references() || rule.checks.iter().any(|check| !check.uses.request)
}

/// Whether an object that leaves a selection has to be read once more, to end its timers or judge the change.
pub fn follows_deselected(rule: &Rule) -> bool {
    !rule.selection.labels.0.is_empty() && (!rule.whens.is_empty() || rule.checks.iter().any(|check| check.uses.old))
}

pub fn deletes(rule: &Rule) -> bool {
    rule.grace.is_some() || rule.actions().any(|action| matches!(action, Action::Delete))
}

/// Whether `rule` may recreate a StatefulSet, whose claims then matter.
pub fn needs_claims(rule: &Rule) -> bool {
    let stateful_set = GroupKind::new("apps", "StatefulSet");
    (rule.expansion.is_some() || !rule.recreates.is_empty())
        && rule.selection.kinds.iter().any(|kind| kind.matches_kind(&stateful_set))
}

fn batch_kind(kind: &str) -> KindPattern {
    KindPattern::exactly(&GroupKind::new("batch", kind))
}

/// Whether the rules depend on who refers to an object, so that it matters which projects a cluster has.
pub fn asks_for_referrers(rules: &RuleSet) -> bool {
    rules.rules.iter().any(|rule| {
        rule.follows_references() || deletes(rule) || !rule.recreates.is_empty() || rule.expansion.is_some()
    })
}

/// Every kind that the rules select, join, start, or count as a referrer. This much is known without schemas.
/// The projects' referrers are left out: they are many, their CRDs are large, and their facts need no schema.
pub fn kinds_of(rules: &RuleSet) -> Vec<KindPattern> {
    let selected = rules.rules.iter().flat_map(|rule| &rule.selection.kinds);
    let joined = rules.others().flat_map(|others| &others.selection.kinds);
    let asked_for =
        rules.tracked_referrers().filter(|(_, referrers)| !referrers.is_of_project || !referrers.ends_at_names);
    let referring = asked_for.flat_map(|(_, referrers)| &referrers.kinds);
    let mut kinds: Vec<KindPattern> = selected.chain(joined).chain(referring).cloned().collect();
    if rules.rules.iter().flat_map(Rule::actions).any(|action| matches!(action, Action::Run { .. })) {
        kinds.extend([batch_kind("Job"), batch_kind("CronJob")]);
    }
    if rules.rules.iter().any(needs_claims) {
        kinds.push(KindPattern::exactly(&claim_kind()));
    }
    kinds
}

/// The kinds that the projects' facts count as referrers, or as holding data.
pub fn kinds_of_projects(rules: &RuleSet) -> Vec<KindPattern> {
    let referring =
        rules.referrers().filter(|(_, referrers)| referrers.is_of_project).flat_map(|(_, referrers)| &referrers.kinds);
    let kinds: BTreeSet<&KindPattern> = referring.chain(guarded_kinds(rules)).collect();
    kinds.into_iter().cloned().collect()
}

/// The built-in kinds that own claims, or own what does.
const USUAL_OWNERS: [(&str, &str); 7] = [
    ("", "Pod"),
    ("apps", "DaemonSet"),
    ("apps", "Deployment"),
    ("apps", "ReplicaSet"),
    ("apps", "StatefulSet"),
    ("batch", "CronJob"),
    ("batch", "Job"),
];

pub struct Needs<'n> {
    rules: &'n RuleSet,
    catalog: &'n Catalog,
    /// What a wildcard among referrers stands for, if that is known.
    served: Option<BTreeSet<&'n GroupKind>>,
}

impl<'n> Needs<'n> {
    pub fn new(rules: &'n RuleSet, catalog: &'n Catalog) -> Needs<'n> {
        Needs { rules, catalog, served: None }
    }

    /// For reading now, when a wildcard stands for the `served` kinds only. A watch or a role has to outlast those.
    pub fn among(self, served: BTreeSet<&'n GroupKind>) -> Needs<'n> {
        Needs { served: Some(served), ..self }
    }

    /// Everything that an evaluator reads and writes for its rules.
    pub fn of_evaluator(&self, shard: &Shard) -> Vec<Need> {
        let mut needs = Vec::new();
        for rule in self.rules.rules.iter().filter(|rule| is_evaluated(rule)) {
            for subject in self.subjects(rule, &shard.as_namespaces()) {
                needs.extend(self.around_subject(rule, &subject));
                needs.push(self.with_actions(rule, subject, shard));
            }
            needs.extend(self.jobs(rule));
        }
        let mut definitions =
            Need::new(&KindPattern::exactly(&GroupKind::crd()), Scope::default(), Purpose::Definition);
        definitions.verbs.insert(Verb::Get);
        needs.push(definitions);
        needs
    }

    /// What `rule` selects.
    pub fn subjects(&self, rule: &Rule, within: &Namespaces) -> Vec<Need> {
        let mut needs: Vec<Need> = rule.selection.kinds.iter().map(|kind| self.read_by(rule, kind)).collect();
        for need in &mut needs {
            need.scope.namespaces = need.scope.namespaces.intersection(within);
        }
        needs
    }

    /// What the `all`s of `rule` read for subjects that are `within` these namespaces.
    pub fn joins(&self, rule: &Rule, within: &Namespaces) -> Vec<Need> {
        let reads = Reads::of_rule(rule);
        let mut needs = Vec::new();
        for others in rule.others() {
            for kind in &others.selection.kinds {
                let mut need = selected_by(&others.selection, kind, Purpose::Join);
                if others.selection.namespaces.is_empty() {
                    need.scope.namespaces = within.clone();
                }
                if let Some(fields) = reads.others.get(&others.id) {
                    need.fields.add(fields);
                }
                needs.push(need);
            }
        }
        needs
    }

    /// What may name an object of `kind` that is `within` these namespaces.
    pub fn referrers(&self, kind: &KindPattern, within: &Namespaces) -> Vec<Need> {
        let mut needs = Vec::new();
        for referrers in self.rules.facts_touching(kind).flat_map(|facts| &facts.referrers) {
            for referring in referrers.kinds.iter().flat_map(|pattern| self.expanded(referrers, pattern)) {
                needs.push(self.referrer(referrers, &referring, within));
            }
        }
        needs
    }

    /// What is read just before an object of `kind` is deleted, that is `within` these namespaces. `None` is any kind.
    /// `cluster/evidence` also lists the custom kinds, which only the cluster knows.
    pub fn before_deleting(&self, kind: Option<&KindPattern>, within: &Namespaces) -> Vec<Need> {
        let is_namespaced = |kind: &KindPattern| !self.is_cluster_scoped(kind);
        let is_in_namespace = kind.is_none_or(is_namespaced);
        let within = if is_in_namespace { within } else { &Namespaces::All };
        let need = |kind: &KindPattern, verb| Need {
            verbs: BTreeSet::from([verb]),
            ..Need::new(kind, Scope::within(within.clone()), Purpose::Evidence)
        };
        let mut needs = Vec::new();
        for holder in guarded_kinds(self.rules).filter(|holder| !is_in_namespace || is_namespaced(holder)) {
            if self.is_known(holder) || !self.is_only_of_project(holder) {
                needs.push(need(holder, Verb::List));
            }
        }
        for (group, owner) in USUAL_OWNERS {
            needs.push(need(&KindPattern::exactly(&GroupKind::new(group, owner)), Verb::Get));
        }
        let going = kind.map(|kind| self.with_owned_kinds(kind));
        let is_going =
            |other: &KindPattern| going.as_ref().is_none_or(|going| going.iter().any(|kind| other.overlaps(kind)));
        let facts = self.rules.facts.iter().filter(|facts| facts.kinds.iter().any(is_going));
        for referrers in facts.flat_map(|facts| &facts.referrers) {
            for referring in referrers.kinds.iter().flat_map(|pattern| self.expanded(referrers, pattern)) {
                needs.push(Need {
                    scope: self.referrer(referrers, &referring, within).scope,
                    ..need(&referring, Verb::List)
                });
            }
        }
        needs
    }

    /// `kind`, and the kinds that facts say are deleted with it.
    fn with_owned_kinds(&self, kind: &KindPattern) -> Vec<KindPattern> {
        let mut kinds = vec![kind.clone()];
        for (facts, referrers) in self.rules.referrers() {
            if referrers.relation == Relation::Owns && referrers.kinds.iter().any(|owner| owner.overlaps(kind)) {
                kinds.extend(facts.kinds.iter().cloned());
            }
        }
        kinds
    }

    /// The CronJobs that `rule` takes templates from, and the Jobs that rules have started.
    pub fn jobs(&self, rule: &Rule) -> Vec<Need> {
        let mut needs = Vec::new();
        for action in rule.actions() {
            let Action::Run { namespace, name, .. } = action else { continue };
            let scope = Scope::within(Namespaces::around([namespace.as_str()]));
            let mut template =
                Need::new(&batch_kind("CronJob"), Scope { name: Some(name.clone()), ..scope.clone() }, Purpose::Job);
            template.fields.keep(&["spec", "jobTemplate"]);
            let labels = Selector(vec![Requirement { key: marks::RULE.into(), test: Test::Exists }]);
            let mut jobs = Need::new(&batch_kind("Job"), Scope { labels, ..scope }, Purpose::Job);
            jobs.fields.keep(&["status", "conditions"]);
            jobs.verbs.insert(Verb::Create);
            needs.extend([template, jobs]);
        }
        needs
    }

    /// A referrer counts at any version.
    fn expanded(&self, referrers: &Referrers, pattern: &KindPattern) -> Vec<KindPattern> {
        match &self.served {
            Some(served) => {
                served.iter().filter(|kind| pattern.matches_kind(kind)).map(|kind| KindPattern::exactly(kind)).collect()
            }
            None if referrers.is_of_project && !self.is_known(pattern) => Vec::new(),
            None => vec![KindPattern { version: None, ..pattern.clone() }],
        }
    }

    fn is_cluster_scoped(&self, kind: &KindPattern) -> bool {
        kind.literal().and_then(|kind| self.catalog.is_namespaced(&kind)) == Some(false)
    }

    /// A project's kind gets no rights until it is known to be there.
    fn is_known(&self, pattern: &KindPattern) -> bool {
        match pattern.literal() {
            Some(kind) => !self.catalog.versions(&kind).is_empty(),
            None => !self.catalog.matching(&pattern.group, None, &pattern.kind).is_empty(),
        }
    }

    /// Whether no rule, and no fact of the user's, says that the kind has to be guarded.
    fn is_only_of_project(&self, kind: &KindPattern) -> bool {
        let is_selected = self.rules.rules.iter().flat_map(|rule| &rule.selection.kinds).any(|own| own.overlaps(kind));
        !is_selected
            && self.rules.facts_touching(kind).all(|facts| facts.project.is_some() || facts.holds_data.is_empty())
    }

    fn referrer(&self, referrers: &Referrers, kind: &KindPattern, within: &Namespaces) -> Need {
        let is_local = kind.literal().is_some_and(|kind| !can_cross_namespaces(referrers, &kind, self.catalog));
        let scope = Scope::within(if is_local { within.clone() } else { Namespaces::All });
        let purpose = if referrers.relation == Relation::Uses { Purpose::User } else { Purpose::Holder };
        let mut need = Need { is_of_project: referrers.is_of_project, ..Need::new(kind, scope, purpose) };
        need.fields.add(&Reads::of_referrers(referrers));
        if purpose == Purpose::User {
            for path in &referrers.paths {
                keep_last_writes(&mut need, path);
            }
            // A rule that only recreates has no need of its own, yet may forbid a repoint.
            let selects_user = |rule: &&Rule| rule.selection.kinds.iter().any(|selected| selected.overlaps(kind));
            for rule in self.rules.rules.iter().filter(selects_user) {
                need.fields.add(&self.read_by(rule, kind).fields);
            }
        }
        need
    }

    /// What the selection, the expressions and the waivers of `rule` read of `kind`.
    fn read_by(&self, rule: &Rule, kind: &KindPattern) -> Need {
        let mut need = selected_by(&rule.selection, kind, Purpose::Subject);
        need.fields.add(&Reads::of_rule(rule).this);
        for waiver in self.rules.waivers_of(&rule.name) {
            need.keep_labels(&waiver.selection.labels);
            need.fields.add(&Reads::of(&waiver.selection.filter, &[]).this);
        }
        need
    }

    /// The workloads that `restart users` rolls when an object of `kind` changes that is `within` these namespaces.
    pub fn restarted(&self, kind: &KindPattern, within: &Namespaces) -> Vec<Need> {
        let within = if self.is_cluster_scoped(kind) { &Namespaces::All } else { within };
        let mut needs = Vec::new();
        for (referrers, user, template) in self.rules.restartable_users(kind) {
            for user in self.expanded(referrers, user) {
                let mut need = self.referrer(referrers, &user, within);
                need.fields.keep_path(&template.child("metadata").child("annotations"));
                need.fields.keep(&["metadata", "creationTimestamp"]);
                need.verbs.insert(Verb::Patch);
                needs.push(need);
            }
        }
        needs
    }

    /// The other objects that the evaluator needs for one kind of a rule.
    fn around_subject(&self, rule: &Rule, subject: &Need) -> Vec<Need> {
        let within = &subject.scope.namespaces;
        let is_namespaced = subject.kind.literal().and_then(|kind| self.catalog.is_namespaced(&kind));
        let mut needs = self.joins(rule, if is_namespaced == Some(true) { within } else { &Namespaces::All });
        if rule.grace.is_some() {
            for referrer in self.referrers(&subject.kind, within) {
                let is_beside_source = is_namespaced != Some(true) || !self.is_cluster_scoped(&referrer.kind);
                if referrer.purpose == Purpose::User && rule.rotate.is_some() && is_beside_source {
                    // A source's users are repointed only in its own namespace.
                    let verbs = BTreeSet::from([Verb::Patch]);
                    needs.push(Need { scope: Scope::within(within.clone()), verbs, ..referrer.clone() });
                }
                needs.push(referrer);
            }
        }
        if rule.restart.is_some() {
            needs.extend(self.restarted(&subject.kind, within));
        }
        if deletes(rule) {
            needs.extend(self.before_deleting(Some(&subject.kind), within));
        }
        needs
    }

    /// `subject` with what it takes to carry out the rule's actions on it.
    fn with_actions(&self, rule: &Rule, mut subject: Need, shard: &Shard) -> Need {
        subject.keep_labels(&shard.labels);
        if rule.grace.is_some() {
            // A revision has neither the name nor the source label that its rule selects by.
            subject.purpose = Purpose::Revisions;
            subject.scope.name = None;
            subject.scope.labels.0.retain(|requirement| requirement.key != marks::SOURCE);
            subject.verbs.insert(Verb::Patch);
        } else {
            subject.scope.labels.0.extend(shard.labels.0.iter().cloned());
        }
        if rule.rotate.is_some() {
            subject.verbs.extend([Verb::Create, Verb::Get]);
        }
        for path in rule.restart.iter().flat_map(|restart| &restart.paths) {
            keep_last_writes(&mut subject, path);
            subject.verbs.extend([Verb::Get, Verb::Patch]);
        }
        for set in rule.all_sets() {
            keep_with_owners(&mut subject, &set.path);
            subject.verbs.insert(if set.path.starts_at("status") { Verb::PatchStatus } else { Verb::Patch });
        }
        if !rule.conditions.is_empty() || subject.verbs.contains(&Verb::PatchStatus) {
            subject.verbs.insert(Verb::PatchStatus);
            subject.fields.keep(&["status"]);
            subject.fields.keep(&["metadata", "generation"]);
        }
        if rule.whens.iter().any(When::keeps_time) {
            subject.verbs.insert(Verb::Patch);
        }
        if follows_deselected(rule) {
            subject.verbs.insert(Verb::Get);
        }
        if deletes(rule) {
            subject.verbs.insert(Verb::Delete);
            for protecting in self.rules.rules.iter().filter(|other| {
                !other.undeletables.is_empty() && other.selection.kinds.iter().any(|kind| kind.overlaps(&subject.kind))
            }) {
                subject.fields.add(&self.read_by(protecting, &subject.kind).fields);
            }
            let holds_data = self.rules.facts_touching(&subject.kind).flat_map(|facts| &facts.holds_data);
            subject.fields.add(&Reads::of(holds_data.filter_map(|fact| fact.guard.as_ref()), &[]).this);
            subject.fields.keep(&["metadata", "creationTimestamp"]);
            for key in keep_marks::keys() {
                subject.fields.keep(&["metadata", "labels", key]);
                subject.fields.keep(&["metadata", "annotations", key]);
            }
        }
        for when in rule.whens.iter().filter(|when| when.deletes() && !when.hold.is_zero()) {
            for path in Reads::of([&when.condition], &rule.lets).this.ends() {
                keep_last_writes(&mut subject, &path);
            }
        }
        subject
    }
}

fn selected_by(selection: &Selection, kind: &KindPattern, purpose: Purpose) -> Need {
    let mut need = Need::new(kind, Scope::of_selection(selection), purpose);
    need.keep_labels(&selection.labels);
    need
}

/// Keeps the field at `path`, and as much of `managedFields` as says who owns it.
fn keep_with_owners(need: &mut Need, path: &Path) {
    need.fields.keep_path(path);
    let mut owned = Path::of(&["metadata", "managedFields", "fieldsV1"]);
    for name in path.0.iter().filter_map(|segment| segment.as_field()) {
        owned = owned.child(&format!("f:{name}"));
    }
    need.fields.keep_path(&owned);
    for field in ["manager", "operation", "subresource"] {
        need.fields.keep(&["metadata", "managedFields", field]);
    }
}

/// Keeps as much of `managedFields` as says when each manager last wrote at or around `path`.
fn keep_last_writes(need: &mut Need, path: &Path) {
    let fields: Vec<String> =
        up_to_list(path).0.iter().filter_map(|segment| segment.as_field()).map(|name| format!("f:{name}")).collect();
    need.fields
        .keep_presence(["metadata", "managedFields", "fieldsV1"].into_iter().chain(fields.iter().map(String::as_str)));
    for field in ["manager", "time"] {
        need.fields.keep(&["metadata", "managedFields", field]);
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::compile::{NoImports, compile};
    use crate::schema::KubernetesVersion;
    use crate::source::Source;

    /// The evaluator's needs of one kind, each as its purpose, namespaces and verbs.
    fn needs(rules: &str, kind: &str) -> Vec<String> {
        let catalog = Catalog::new(KubernetesVersion::NEWEST);
        let rules = compile(&[Source::new("rules", rules)], &NoImports, &catalog, &[], Default::default())
            .checked()
            .unwrap()
            .rules;
        let all = Needs::new(&rules, &catalog).of_evaluator(&Shard::default());
        let describe = |need: &Need| format!("{:?} {:?} {:?}", need.purpose, need.scope.namespaces, need.verbs);
        let described: BTreeSet<String> =
            all.iter().filter(|need| need.kind.to_string() == kind).map(describe).collect();
        described.into_iter().collect()
    }

    #[test]
    fn a_rotation_in_one_namespace_needs_nothing_outside_it() {
        let rules = r#"rule a for ConfigMap in "shop" { rotate on data change }"#;
        assert_eq!(
            needs(rules, "ConfigMap"),
            [r#"Revisions Only({"shop"}) {Get, List, Watch, Create, Patch, Delete}"#]
        );
        assert_eq!(
            needs(rules, "apps/Deployment"),
            [
                r#"Evidence Only({"shop"}) {Get}"#,
                r#"Evidence Only({"shop"}) {List}"#,
                r#"User Only({"shop"}) {List, Watch}"#,
                r#"User Only({"shop"}) {Patch}"#
            ]
        );
        assert_eq!(
            needs(rules, "apps/ReplicaSet"),
            [
                r#"Evidence Only({"shop"}) {Get}"#,
                r#"Evidence Only({"shop"}) {List}"#,
                r#"Holder Only({"shop"}) {List, Watch}"#
            ]
        );
        assert_eq!(needs(rules, "PersistentVolumeClaim"), [r#"Evidence Only({"shop"}) {List}"#]);
        assert_eq!(needs(rules, "PersistentVolume"), [""; 0]);
    }

    #[test]
    fn a_cluster_scoped_subject_joins_and_owns_anywhere() {
        let rules = "rule a for Node { let pods = all Pod\n when size(pods) == 0 for 1h { delete } }";
        assert_eq!(needs(rules, "Pod"), ["Evidence All {Get}", "Join All {List, Watch}"]);
        assert_eq!(needs(rules, "PersistentVolume"), ["Evidence All {List}"]);
    }

    #[test]
    fn a_rule_that_only_recreates_needs_no_evaluator() {
        assert_eq!(needs("rule a for batch/Job { immutable fields else recreate }", "batch/Job"), [""; 0]);
    }
}
