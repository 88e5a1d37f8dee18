//! What the rules need of the cluster: which objects, which of their fields, and which verbs.

use std::collections::BTreeSet;

use crate::ir::reads::{Mask, Reads};
use crate::ir::{Action, KindPattern, Rule, RuleSet, Selection};
use crate::object::labels::{Requirement, Selector, Test};
use crate::object::{GroupKind, Object, Segment, Text, marks};
use crate::plan::references::can_cross_namespaces;
use crate::schema::Catalog;

/// The part of the cluster that one evaluator acts on. It still sees every referrer.
#[derive(Clone, Debug, Default)]
pub struct Shard {
    pub namespaces: BTreeSet<Text>,
    pub labels: Selector,
}

impl Shard {
    pub fn holds(&self, object: &Object) -> bool {
        (self.namespaces.is_empty() || self.namespaces.contains(object.namespace()))
            && self.labels.matches(object.value())
    }
}

#[derive(Clone, Debug)]
pub struct Need {
    pub kind: KindPattern,
    /// `None` is all of them.
    pub namespaces: Option<BTreeSet<Text>>,
    pub labels: Selector,
    pub name: Option<Text>,
    pub fields: Mask,
    /// Sources and revisions are compared whole.
    pub has_revisions: bool,
    /// Beyond `list` and `watch`. `status` stands for a patch of that subresource.
    pub verbs: BTreeSet<&'static str>,
}

fn identity_fields() -> Mask {
    let mut fields = Mask::default();
    fields.keep(&["apiVersion"]);
    fields.keep(&["kind"]);
    ["name", "namespace", "uid", "resourceVersion", "deletionTimestamp"]
        .iter()
        .for_each(|field| fields.keep(&["metadata", field]));
    [marks::REVISION, marks::OWNER, marks::RULE, marks::SOURCE, marks::PAUSED]
        .iter()
        .for_each(|label| fields.keep(&["metadata", "labels", label]));
    fields
}

impl Need {
    pub fn everything(kind: &KindPattern) -> Need {
        Need {
            kind: kind.clone(),
            namespaces: None,
            labels: Selector::default(),
            name: None,
            fields: identity_fields(),
            has_revisions: false,
            verbs: BTreeSet::new(),
        }
    }

    fn of_selection(kind: &KindPattern, selection: &Selection, reads: &Mask) -> Need {
        let literals: Option<BTreeSet<Text>> =
            selection.namespaces.iter().map(|glob| glob.literal().map(Text::from)).collect();
        let mut need = Need {
            namespaces: literals.filter(|namespaces| !namespaces.is_empty()),
            labels: selection.labels.clone(),
            name: selection.name.as_ref().and_then(|glob| glob.literal()).map(Text::from),
            ..Need::everything(kind)
        };
        need.fields.add(reads);
        selection.labels.0.iter().for_each(|requirement| need.fields.keep(&["metadata", "labels", &requirement.key]));
        need
    }
}

/// Whether the evaluator has anything to do for `rule`. Recreating is for whoever holds the desired state.
pub fn is_evaluated(rule: &Rule) -> bool {
    rule.reacts() || rule.grace.is_some() || rule.checks.iter().any(|check| !check.uses.request)
}

/// Whether an object that leaves a selection has to be read once more, to end its timers or judge the change.
pub fn follows_leavers(rule: &Rule) -> bool {
    !rule.selection.labels.0.is_empty() && (!rule.whens.is_empty() || rule.checks.iter().any(|check| check.uses.old))
}

pub fn needs(rules: &RuleSet, catalog: &Catalog, shard: &Shard) -> Vec<Need> {
    let mut needs = Vec::new();
    for rule in rules.rules.iter().filter(|rule| is_evaluated(rule)) {
        let reads = Reads::of_rule(rule);
        for kind in &rule.selection.kinds {
            let subject = subject(rules, rule, kind, &reads, shard);
            for others in rule.others() {
                for other in &others.selection.kinds {
                    let mut need = Need::of_selection(
                        other,
                        &others.selection,
                        reads.others.get(&others.id).unwrap_or(&Mask::default()),
                    );
                    let is_namespaced = kind.literal().and_then(|kind| catalog.is_namespaced(&kind)) == Some(true);
                    need.namespaces = need.namespaces.or(subject
                        .namespaces
                        .clone()
                        .filter(|_| others.selection.namespaces.is_empty() && is_namespaced));
                    needs.push(need);
                }
            }
            needs.extend(referrers(rules, catalog, rule, &subject));
            needs.push(subject);
        }
        for action in rule.actions() {
            if let Action::Run { namespace, name, .. } = action {
                needs.extend(jobs(namespace, name));
            }
        }
    }
    needs
}

fn subject(rules: &RuleSet, rule: &Rule, kind: &KindPattern, reads: &Reads, shard: &Shard) -> Need {
    let mut need = Need::of_selection(kind, &rule.selection, &reads.this);
    if !shard.namespaces.is_empty() {
        need.namespaces = Some(need.namespaces.map_or(shard.namespaces.clone(), |own| &own & &shard.namespaces));
    }
    shard.labels.0.iter().for_each(|requirement| need.fields.keep(&["metadata", "labels", &requirement.key]));
    if rule.grace.is_some() {
        (need.name, need.has_revisions) = (None, true);
        need.labels.0.retain(|requirement| requirement.key != marks::SOURCE);
        need.verbs.extend(["patch", "delete"]);
        need.verbs.extend(rule.rotate.iter().flat_map(|_| ["create", "get"]));
    } else {
        need.labels.0.extend(shard.labels.0.iter().cloned());
    }
    for set in rule.all_sets() {
        need.fields.keep_path(&set.path);
        let owned: Vec<String> =
            set.path.0.iter().filter_map(Segment::as_field).map(|field| format!("f:{field}")).collect();
        need.fields.keep(
            &["metadata", "managedFields", "fieldsV1"]
                .into_iter()
                .chain(owned.iter().map(String::as_str))
                .collect::<Vec<_>>(),
        );
        ["manager", "operation", "subresource"]
            .iter()
            .for_each(|field| need.fields.keep(&["metadata", "managedFields", field]));
        need.verbs.insert(if set.path.starts_at("status") { "status" } else { "patch" });
    }
    need.verbs.extend((!rule.conditions.is_empty()).then_some("status"));
    if need.verbs.contains("status") {
        need.fields.keep(&["status"]);
        need.fields.keep(&["metadata", "generation"]);
    }
    need.verbs.extend(rule.whens.iter().any(|when| when.keeps_time()).then_some("patch"));
    need.verbs.extend(rule.actions().any(|action| matches!(action, Action::Delete)).then_some("delete"));
    need.verbs.extend(follows_leavers(rule).then_some("get"));
    if need.verbs.contains("delete") {
        let guards =
            rules.facts_touching(kind).flat_map(|facts| &facts.holds_data).filter_map(|fact| fact.guard.as_ref());
        need.fields.add(&Reads::of(guards, &[]).this);
        need.fields.keep(&["metadata", "creationTimestamp"]);
    }
    need
}

fn referrers(rules: &RuleSet, catalog: &Catalog, rule: &Rule, subject: &Need) -> Vec<Need> {
    let mut needs = Vec::new();
    for referrers in
        rules.facts_touching(&subject.kind).filter(|_| rule.grace.is_some()).flat_map(|facts| &facts.referrers)
    {
        for kind in &referrers.kinds {
            let mut need = Need::everything(&KindPattern { version: None, ..kind.clone() });
            referrers.paths.iter().for_each(|path| need.fields.keep_path(path));
            // A rule that only recreates has no need of its own, yet may forbid a repoint.
            let judging = rules.rules.iter().filter(|other| {
                !referrers.holds && other.selection.kinds.iter().any(|selected| selected.overlaps(kind))
            });
            judging.for_each(|other| {
                need.fields.add(&Need::of_selection(kind, &other.selection, &Reads::of_rule(other).this).fields)
            });
            let is_local = kind.literal().is_some_and(|kind| !can_cross_namespaces(referrers, &kind, catalog));
            need.namespaces = subject.namespaces.clone().filter(|_| is_local);
            if !referrers.holds && rule.rotate.is_some() {
                // A source's users are repointed only in its own namespace.
                needs.push(Need { namespaces: subject.namespaces.clone(), verbs: ["patch"].into(), ..need.clone() });
            }
            needs.push(need);
        }
    }
    needs
}

fn jobs(namespace: &Text, name: &Text) -> [Need; 2] {
    let within = |kind| Need {
        namespaces: Some([namespace.clone()].into()),
        ..Need::everything(&KindPattern::exactly(&GroupKind::new("batch", kind)))
    };
    let mut templates = Need { name: Some(name.clone()), ..within("CronJob") };
    templates.fields.keep(&["spec", "jobTemplate"]);
    let mut jobs = Need {
        labels: Selector(vec![Requirement { key: marks::RULE.into(), test: Test::Exists }]),
        verbs: ["create"].into(),
        ..within("Job")
    };
    jobs.fields.keep(&["status", "conditions"]);
    [templates, jobs]
}

/// The one need that covers all of `needs`, as one watch of their kind must.
pub fn merged<'n>(needs: impl IntoIterator<Item = &'n Need>) -> Option<Need> {
    needs.into_iter().cloned().reduce(|mut all, next| {
        all.namespaces = all.namespaces.zip(next.namespaces).map(|(ours, theirs)| &ours | &theirs);
        all.labels.0.retain(|requirement| next.labels.0.contains(requirement));
        all.name = all.name.filter(|name| Some(name) == next.name.as_ref());
        all.fields.add(&next.fields);
        all.has_revisions |= next.has_revisions;
        all.verbs.extend(next.verbs);
        all
    })
}
