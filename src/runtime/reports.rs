//! Policy reports: one for each namespace that has findings, in each API group that is installed.

use std::collections::{BTreeMap, BTreeSet};

use super::events::reference;
use crate::cluster::{Api, ApiError, Discovery, Listing, Patch, Resource};
use crate::diagnostic::Severity;
use crate::eval::Finding;
use crate::object::{GroupKind, Text, Value, value};
use crate::plan::ownership::MANAGER;
use crate::wording::cut;

pub const GROUPS: [&str; 2] = ["openreports.io", "wgpolicyk8s.io"];
/// Each group's version, namespaced kind and cluster-scoped kind.
const KINDS: [(&str, &str, &str); 2] =
    [("v1alpha1", "Report", "ClusterReport"), ("v1alpha2", "PolicyReport", "ClusterPolicyReport")];
/// Keeps a report far below etcd's limit. Its summary counts every finding.
const MOST_RESULTS: usize = 500;
const LONGEST_MESSAGE: usize = 512;

/// The group and plural of each kind of report.
pub fn resources() -> impl Iterator<Item = (&'static str, String)> {
    GROUPS
        .into_iter()
        .zip(KINDS)
        .flat_map(|(group, (_, local, global))| [local, global].map(|kind| (group, kind.to_lowercase() + "s")))
}

pub fn installed(discovery: &Discovery) -> Vec<Resource> {
    let kinds = GROUPS.iter().zip(KINDS).flat_map(|(group, (version, local, global))| {
        [local, global].map(|kind| (GroupKind::new(group, kind), version))
    });
    kinds.filter_map(|(kind, version)| discovery.at(&kind, version).cloned()).collect()
}

/// The `summary` and `results` of each of `namespaces` that has findings.
pub fn contents<'f>(findings: impl Iterator<Item = &'f Finding>, namespaces: &BTreeSet<Text>) -> BTreeMap<Text, Value> {
    let mut grouped: BTreeMap<Text, Vec<&Finding>> = BTreeMap::new();
    findings
        .filter(|finding| namespaces.contains(finding.object.namespace()))
        .for_each(|finding| grouped.entry(finding.object.namespace().into()).or_default().push(finding));
    grouped.into_iter().map(|(namespace, findings)| (namespace, content(findings))).collect()
}

fn content(mut findings: Vec<&Finding>) -> Value {
    findings.sort_by_key(|finding| {
        (std::cmp::Reverse(finding.severity), finding.object.key(), finding.origin.name(), &finding.message)
    });
    let count = |severity| findings.iter().filter(|finding| finding.severity == severity).count();
    let result = |finding: &&Finding| {
        let outcome = if finding.severity == Severity::Deny { "fail" } else { finding.severity.name() };
        let message = cut(&finding.message, LONGEST_MESSAGE);
        value!({"source": MANAGER, "policy": finding.origin.name(), "rule": finding.origin.name(), "result": outcome, "message": message, "resources": [reference(&finding.object)]})
    };
    let summary = value!({"pass": 0, "skip": 0, "fail": count(Severity::Deny), "warn": count(Severity::Warn), "error": count(Severity::Error)});
    value!({"summary": summary, "results": findings.iter().take(MOST_RESULTS).map(result).collect::<Value>()})
}

/// Brings the reports called `name` in line with `contents`. With `is_complete`, every other namespace has none.
pub async fn publish(
    api: &Api,
    resources: &[Resource],
    name: &str,
    (namespaces, contents): (&BTreeSet<Text>, &BTreeMap<Text, Value>),
    is_complete: bool,
) -> Result<(), ApiError> {
    let mut failure = None;
    for resource in resources {
        let existing = api.list(resource, &Listing { name: Some(name.into()), ..Listing::default() }).await?;
        for report in existing.iter().filter(|report| {
            !contents.contains_key(report.namespace()) && (is_complete || namespaces.contains(report.namespace()))
        }) {
            api.delete(resource, report, "Background").await?;
        }
        for (namespace, content) in contents.iter().filter(|(namespace, _)| namespace.is_empty() != resource.namespaced)
        {
            let is_current = |report: &crate::object::Object| {
                report.namespace() == *namespace
                    && ["summary", "results"].iter().all(|field| report.value().get(field) == content.get(field))
            };
            if !existing.iter().any(is_current) {
                let report = resource.typed(content.clone()).edited(|value| {
                    value.set_at(
                        &["metadata"],
                        value!({"name": name, "labels": {"app.kubernetes.io/managed-by": MANAGER}}),
                    )
                });
                // One terminating namespace must not hold up the others.
                failure = failure.or(api
                    .patch(resource.url(namespace, name), Patch::Apply { force: true }, report.value(), MANAGER)
                    .await
                    .err());
            }
        }
    }
    failure.map_or(Ok(()), Err)
}
