//! What each piece of work last came to, so that only transitions are announced.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::sync::Arc;

use super::events::Recorder;
use super::metrics::Metrics;
use super::queue::Work;
use crate::eval::{Bucket, Finding};
use crate::object::Text;
use crate::report::printable;

#[derive(Default)]
pub struct Verdicts {
    pub findings: Vec<Finding>,
    pub selected: Vec<Text>,
    pub buckets: Vec<Bucket>,
}

pub struct Ledger {
    entries: HashMap<Work, Verdicts>,
    readers: HashMap<Bucket, HashSet<Work>>,
    /// The namespaces whose findings have changed since their reports were written.
    pub stale_reports: BTreeSet<Text>,
    metrics: Arc<Metrics>,
    recorder: Recorder,
}

/// A message may interpolate values that change while the violation stays the same.
pub fn identity(finding: &Finding) -> String {
    let what =
        finding.statement.as_ref().or(finding.fault.as_ref()).map_or(finding.message.as_str(), |site| site.text());
    format!(
        "{}\n{}\n{}\n{}\n{what}",
        finding.object.key(),
        finding.object.uid().unwrap_or_default(),
        finding.origin,
        finding.severity.name()
    )
}

impl Ledger {
    pub fn new(metrics: Arc<Metrics>, recorder: Recorder) -> Ledger {
        Ledger { entries: HashMap::new(), readers: HashMap::new(), stale_reports: BTreeSet::new(), metrics, recorder }
    }

    pub fn readers_of(&self, bucket: &Bucket) -> impl Iterator<Item = &Work> {
        self.readers.get(bucket).into_iter().flatten()
    }

    pub fn works(&self) -> impl Iterator<Item = &Work> {
        self.entries.keys()
    }

    pub fn findings(&self) -> impl Iterator<Item = &Finding> {
        self.entries.values().flat_map(|entry| &entry.findings)
    }

    /// `exists` is false once the object has gone, which mends nothing.
    pub fn record(&mut self, work: &Work, mut new: Verdicts, exists: bool) {
        let old = self.entries.remove(work);
        let is_known = old.is_some();
        let old = old.unwrap_or_default();
        for bucket in &old.buckets {
            if self.readers.get_mut(bucket).is_some_and(|readers| readers.remove(work) && readers.is_empty()) {
                self.readers.remove(bucket);
            }
        }
        for bucket in &new.buckets {
            self.readers.entry(bucket.clone()).or_default().insert(work.clone());
        }
        self.metrics.count(&new, 1);
        self.metrics.count(&old, -1);
        let lacks =
            |findings: &[Finding], finding: &Finding| findings.iter().all(|other| identity(other) != identity(finding));
        new.findings
            .iter()
            .filter(|finding| lacks(&old.findings, finding))
            .for_each(|finding| self.announce(finding, is_known));
        for finding in old.findings.iter().filter(|finding| exists && lacks(&new.findings, finding)) {
            tracing::info!(rule = %finding.origin, object = %printable(&finding.object.key().to_string()), "resolved: {}", printable(&finding.message));
            self.recorder.note(
                &finding.object,
                "Resolved",
                &format!("{}: resolved: {}", finding.origin, finding.message),
            );
        }
        if !old.findings.iter().map(|finding| &finding.message).eq(new.findings.iter().map(|finding| &finding.message))
        {
            self.stale_reports
                .extend(old.findings.iter().chain(&new.findings).map(|finding| Text::from(finding.object.namespace())));
        }
        if !(new.findings.is_empty() && new.selected.is_empty() && new.buckets.is_empty()) {
            new.selected.shrink_to_fit();
            self.entries.insert(work.clone(), new);
        }
    }

    /// `is_transition` says that it was seen to begin, so an earlier Event about the same thing is not about this.
    pub fn announce(&self, finding: &Finding, is_transition: bool) {
        tracing::warn!(rule = %finding.origin, severity = finding.severity.name(), object = %printable(&finding.object.key().to_string()), "{}", printable(&finding.message));
        self.recorder.warn(finding, is_transition);
    }

    /// A new leader cannot know what the old one announced. Events that exist are not made again.
    pub fn announce_all(&self) {
        self.findings().for_each(|finding| self.recorder.warn(finding, false));
    }
}
