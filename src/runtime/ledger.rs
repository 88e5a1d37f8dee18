//! What each piece of work last came to, so that only transitions are announced.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::sync::Arc;

use super::events::{Onset, Recorder, identity};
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

    /// Takes the verdicts about something that exists.
    pub fn record(&mut self, work: &Work, new: Verdicts) {
        if let Some(old) = self.entries.get(work) {
            for finding in old.findings.iter().filter(|finding| !is_among(finding, &new.findings)) {
                self.announce_resolved(finding);
            }
        }
        self.replace(work, new);
    }

    /// The same without announcing what has ended: that an object has gone mends nothing.
    pub fn replace(&mut self, work: &Work, mut new: Verdicts) {
        let old = self.entries.remove(work);
        let onset = if old.is_some() { Onset::Observed } else { Onset::Unknown };
        let old = old.unwrap_or_default();
        self.move_reader(work, &old.buckets, &new.buckets);
        self.metrics.count(&new.selected, &new.findings, 1);
        self.metrics.count(&old.selected, &old.findings, -1);
        for finding in new.findings.iter().filter(|finding| !is_among(finding, &old.findings)) {
            self.announce(finding, onset);
        }
        if !messages(&old).eq(messages(&new)) {
            let findings = old.findings.iter().chain(&new.findings);
            self.stale_reports.extend(findings.map(|finding| Text::from(finding.object.namespace())));
        }
        if !(new.findings.is_empty() && new.selected.is_empty() && new.buckets.is_empty()) {
            new.selected.shrink_to_fit();
            self.entries.insert(work.clone(), new);
        }
    }

    fn move_reader(&mut self, work: &Work, old: &[Bucket], new: &[Bucket]) {
        for bucket in old {
            let Some(readers) = self.readers.get_mut(bucket) else { continue };
            readers.remove(work);
            if readers.is_empty() {
                self.readers.remove(bucket);
            }
        }
        for bucket in new {
            self.readers.entry(bucket.clone()).or_default().insert(work.clone());
        }
    }

    pub fn announce(&self, finding: &Finding, onset: Onset) {
        let key = finding.object.key().to_string();
        let severity = finding.severity.name();
        tracing::warn!(rule = %finding.origin, severity, object = %printable(&key), "{}", printable(&finding.message));
        self.recorder.warn(finding, onset);
    }

    fn announce_resolved(&self, finding: &Finding) {
        let key = finding.object.key().to_string();
        tracing::info!(rule = %finding.origin, object = %printable(&key), "resolved: {}", printable(&finding.message));
        self.recorder.note(&finding.object, "Resolved", &format!("{}: resolved: {}", finding.origin, finding.message));
    }

    /// A new leader cannot know what the old one announced. Events that exist are not made again.
    pub fn announce_all(&self) {
        for finding in self.findings() {
            self.recorder.warn(finding, Onset::Unknown);
        }
    }
}

fn is_among(finding: &Finding, findings: &[Finding]) -> bool {
    findings.iter().any(|other| identity(other) == identity(finding))
}

fn messages(verdicts: &Verdicts) -> impl Iterator<Item = &String> {
    verdicts.findings.iter().map(|finding| &finding.message)
}
