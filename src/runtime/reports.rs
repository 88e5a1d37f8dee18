//! Policy reports: one for each namespace that has findings, in each API group that is installed.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};

use super::events::reference;
use crate::cluster::{Api, ClusterError, Discovery, Listing, Patch, Permit, Resource};
use crate::diagnostic::Severity;
use crate::eval::Finding;
use crate::object::{GroupKind, Object, Text, Value, value};
use crate::plan::server::MANAGER;
use crate::wording::cut;

struct ReportApi {
    group: &'static str,
    version: &'static str,
    /// The namespaced one and the cluster-scoped one.
    kinds: [&'static str; 2],
}

const APIS: [ReportApi; 2] = [
    ReportApi { group: "openreports.io", version: "v1alpha1", kinds: ["Report", "ClusterReport"] },
    ReportApi { group: "wgpolicyk8s.io", version: "v1alpha2", kinds: ["PolicyReport", "ClusterPolicyReport"] },
];
/// Keeps a report far below etcd's limit. Its summary counts every finding.
const MOST_RESULTS: usize = 500;
const LONGEST_MESSAGE: usize = 512;

pub fn groups() -> impl Iterator<Item = &'static str> {
    APIS.iter().map(|api| api.group)
}

/// The group and plural of each kind of report.
pub fn resources() -> impl Iterator<Item = (&'static str, String)> {
    APIS.iter().flat_map(|api| api.kinds.map(|kind| (api.group, kind.to_lowercase() + "s")))
}

pub fn installed(discovery: &Discovery) -> Vec<Resource> {
    let served =
        APIS.iter().flat_map(|api| api.kinds.map(|kind| discovery.at(&GroupKind::new(api.group, kind), api.version)));
    served.flatten().cloned().collect()
}

/// The reports that are to be brought up to date.
pub struct Reports {
    /// What each is called, in its namespace.
    name: String,
    /// The namespaces that they speak for. Empty stands for the cluster.
    pub namespaces: BTreeSet<Text>,
    /// The `summary` and `results` of those that have findings.
    contents: BTreeMap<Text, Value>,
    /// They speak for every other namespace too, which has no findings.
    pub is_complete: bool,
}

impl Reports {
    pub fn new<'f>(name: String, findings: impl Iterator<Item = &'f Finding>, namespaces: BTreeSet<Text>) -> Reports {
        let mut grouped: BTreeMap<Text, Vec<&Finding>> = BTreeMap::new();
        for finding in findings.filter(|finding| namespaces.contains(finding.object.namespace())) {
            grouped.entry(finding.object.namespace().into()).or_default().push(finding);
        }
        let contents = grouped.into_iter().map(|(namespace, findings)| (namespace, content(findings))).collect();
        Reports { name, namespaces, contents, is_complete: false }
    }

    pub async fn publish(&self, api: &Api, resources: &[Resource]) -> Result<(), ClusterError> {
        let mut first_error = None;
        for resource in resources {
            let existing = api.list(resource, &Listing { name: Some(self.name.clone()), ..Listing::default() }).await?;
            for report in existing.iter().filter(|report| self.is_obsolete(report.namespace())) {
                remove(api, resource, report).await?;
            }
            for (namespace, content) in &self.contents {
                let is_of_this_kind = namespace.is_empty() != resource.namespaced;
                let is_written = |report: &Object| report.namespace() == *namespace && has_content(report, content);
                // One terminating namespace must not hold up the others.
                if is_of_this_kind
                    && !existing.iter().any(is_written)
                    && let Err(error) = self.write(api, resource, namespace, content).await
                {
                    first_error.get_or_insert(error);
                }
            }
        }
        first_error.map_or(Ok(()), Err)
    }

    fn is_obsolete(&self, namespace: &str) -> bool {
        !self.contents.contains_key(namespace) && (self.is_complete || self.namespaces.contains(namespace))
    }

    async fn write(
        &self,
        api: &Api,
        resource: &Resource,
        namespace: &str,
        content: &Value,
    ) -> Result<Object, ClusterError> {
        let mut report = content.clone();
        report.set_at(&["metadata"], value!({"name": self.name, "labels": {"app.kubernetes.io/managed-by": MANAGER}}));
        let url = resource.url(namespace, &self.name);
        api.patch(url, Patch::Apply { force: true }, resource.typed(report).value(), MANAGER).await
    }
}

async fn remove(api: &Api, resource: &Resource, report: &Object) -> Result<(), ClusterError> {
    match Permit::for_bookkeeping(report) {
        Ok(permit) => match api.delete(resource, &permit).await {
            Err(error) if error.is_not_found() => Ok(()),
            reply => reply,
        },
        Err(obstacle) => {
            tracing::warn!(object = %report.key(), "this report is not removed: {}", obstacle.reason);
            Ok(())
        }
    }
}

fn has_content(report: &Object, content: &Value) -> bool {
    ["summary", "results"].iter().all(|field| report.value().get(field) == content.get(field))
}

fn content(mut findings: Vec<&Finding>) -> Value {
    findings.sort_by_key(|finding| {
        (Reverse(finding.severity), finding.object.key(), finding.origin.name(), &finding.message)
    });
    let count = |severity| findings.iter().filter(|finding| finding.severity == severity).count();
    let summary = value!({
        "pass": 0,
        "skip": 0,
        "fail": count(Severity::Deny),
        "warn": count(Severity::Warn),
        "error": count(Severity::Error),
    });
    let results: Value = findings.iter().take(MOST_RESULTS).map(|finding| result(finding)).collect();
    value!({"summary": summary, "results": results})
}

fn result(finding: &Finding) -> Value {
    value!({
        "source": MANAGER,
        "policy": finding.origin.name(),
        "rule": finding.origin.name(),
        "result": if finding.severity == Severity::Deny { "fail" } else { finding.severity.name() },
        "message": cut(&finding.message, LONGEST_MESSAGE),
        "resources": [reference(&finding.object)],
    })
}
