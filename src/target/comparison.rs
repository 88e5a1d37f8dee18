//! A target before and after a change, and what could not be rendered of either.

use std::collections::{BTreeSet, HashMap};
use std::path::{Path, PathBuf};

use super::cluster_change::ClusterChange;
use super::problem::Gap;
use super::rendering::RenderedUnit;
use crate::diagnostic::Severity;
use crate::eval::{Finding, FindingOrigin};
use crate::failure::Failure;
use crate::object::origin::Place;
use crate::object::{Object, marks};
use crate::plan::{Coverage, Unexamined};

const FAILS_HERE: &str = "its remote chart does not render here, where there is no cluster to ask";
const FAILED_EARLIER: &str = "it could not be rendered at the earlier commit, so all of it is shown as new";

pub struct Comparison {
    earlier: Option<Vec<RenderedUnit>>,
    current: Vec<RenderedUnit>,
}

impl Comparison {
    pub(super) fn new(mut earlier: Option<Vec<RenderedUnit>>, mut current: Vec<RenderedUnit>) -> Comparison {
        let earlier_by_name = by_name(earlier.as_deref().unwrap_or_default());
        for unit in &mut current {
            let before = earlier_by_name.get(unit.unit.name.as_str());
            if let Some((old, new)) = before.and_then(|before| before.chart_name.as_ref()).zip(unit.chart_name.as_ref())
                && old != new
            {
                unit.unit.release.get_or_insert_default().push_str(new);
            }
            // A stranger's chart may insist on what only a cluster has. One that rendered before has been broken.
            if unit.has_remote_chart && before.is_none_or(|before| before.unit.coverage == Coverage::Nothing) {
                unit.gaps.extend(unit.failure.take().map(|failure| Gap::new(FAILS_HERE, failure.message)));
            }
            if let Some(before) = before.filter(|before| before.unit.coverage == Coverage::Nothing)
                && unit.unit.coverage != Coverage::Nothing
            {
                let cause = before
                    .failure
                    .as_ref()
                    .map(|failure| &failure.message)
                    .or(before.gaps.first().map(|gap| &gap.reason));
                unit.gaps.push(Gap::new(FAILED_EARLIER, cause.cloned().unwrap_or_default()));
            }
        }
        for unit in earlier.iter_mut().flatten() {
            unit.gaps.extend(
                unit.failure.take().map(|failure| Gap::new("it did not render at the earlier commit", failure.message)),
            );
        }
        Comparison { earlier, current }
    }

    /// What is broken now, with the place that describes it.
    pub fn failures(&self) -> Vec<(Failure, Place)> {
        let described = |rendered: &RenderedUnit| {
            let mut failure = rendered.failure.clone()?;
            if rendered.unit.definition.is_some() {
                failure.message = format!("{}: {}", rendered.unit.name, failure.message);
            }
            Some((failure, rendered.fallback().place()))
        };
        self.current.iter().filter_map(described).collect()
    }

    /// Whether it has been rendered whole, and has come to nothing.
    pub fn is_empty(&self) -> bool {
        self.current.iter().all(|rendered| rendered.objects.is_empty() && rendered.unit.coverage == Coverage::Whole)
    }

    /// The files that it is made from now. `root` is that of the repository.
    pub fn files(&self, root: &Path) -> Vec<PathBuf> {
        let inputs = self.current.iter().flat_map(|rendered| rendered.inputs.keys());
        inputs.filter(|path| !path.starts_with('/')).map(|path| root.join(path)).collect()
    }

    /// One for each cluster that is deployed to. The target's own comes first.
    pub fn clusters(&self) -> Vec<ClusterChange<'_>> {
        let earlier = self.earlier.as_deref().unwrap_or_default();
        let names: BTreeSet<&Option<String>> =
            earlier.iter().chain(&self.current).map(|rendered| &rendered.unit.cluster).collect();
        let change = |cluster: &Option<String>| ClusterChange {
            cluster: cluster.clone(),
            earlier,
            current: &self.current,
            unexamined: self.unexamined(cluster),
            findings: self.findings(cluster),
        };
        names.into_iter().map(change).collect()
    }

    fn unexamined(&self, cluster: &Option<String>) -> Vec<Unexamined> {
        let earlier = by_name(self.earlier.as_deref().unwrap_or_default());
        let current = by_name(&self.current);
        let mut unexamined = Vec::new();
        for rendered in self.current.iter().filter(|rendered| rendered.unit.cluster == *cluster) {
            let before = earlier.get(rendered.unit.name.as_str());
            let is_changed = self.earlier.is_some() && before.is_none_or(|before| !is_same(before, rendered));
            unexamined.extend(rendered.gaps.iter().map(|gap| describe(rendered, gap, is_changed)));
            if rendered.failure.is_some() {
                unexamined.push(describe(rendered, &Gap::new("it is broken, as the error says", ""), is_changed));
            }
        }
        for rendered in self.earlier.iter().flatten().filter(|rendered| rendered.unit.cluster == *cluster) {
            let after = current.get(rendered.unit.name.as_str());
            // What it has lost, or what went with it, is not known either.
            let is_lost = |gap: &&Gap| match after {
                Some(after) => {
                    rendered.unit.coverage == Coverage::Partial
                        && after.gaps.iter().all(|other| other.reason != gap.reason)
                }
                None => rendered.unit.coverage != Coverage::Whole,
            };
            unexamined.extend(rendered.gaps.iter().filter(is_lost).map(|gap| describe(rendered, gap, true)));
        }
        unexamined
    }

    /// The warnings that the change brings about.
    fn findings(&self, cluster: &Option<String>) -> Vec<Finding> {
        let earlier = by_name(self.earlier.as_deref().unwrap_or_default());
        let mut findings = Vec::new();
        for rendered in self.current.iter().filter(|rendered| rendered.unit.cluster == *cluster) {
            let Some(definition) = &rendered.unit.definition else { continue };
            let before = earlier.get(rendered.unit.name.as_str());
            let warning = |message: &str| Finding::new(FindingOrigin::Kmolt, Severity::Warn, definition, message);
            let is_new = |message: &&String| before.is_none_or(|before| !before.warnings.contains(message));
            findings.extend(rendered.warnings.iter().filter(is_new).map(|message| warning(message)));
            if let Some((old, new)) =
                before.and_then(|before| before.packaged_chart.as_ref()).zip(rendered.packaged_chart.as_ref())
                && old.version == new.version
                && old.digests != new.digests
            {
                let message = format!(
                    "its chart has changed and is still version {}, so Flux goes on using the old one",
                    new.version
                );
                findings.push(
                    warning(&message).help("raise the version in `Chart.yaml`, or set `reconcileStrategy: Revision`"),
                );
            }
            if before.is_some_and(|before| {
                before.unit.release != rendered.unit.release && before.unit.coverage != Coverage::Whole
            }) {
                findings.extend(deny_blind_reinstall(definition));
            }
        }
        findings
    }
}

fn deny_blind_reinstall(definition: &Object) -> Option<Finding> {
    if definition.is_deletion_allowed() {
        return None;
    }
    let message = "its release gets another name or namespace, so Flux uninstalls the old one, which was not examined and may hold data";
    let help = format!("plan where its chart can be rendered, or annotate it `{}: \"true\"`", marks::ALLOW_DELETE);
    Some(Finding::new(FindingOrigin::Kmolt, Severity::Deny, definition, message).help(help))
}

fn by_name(units: &[RenderedUnit]) -> HashMap<&str, &RenderedUnit> {
    units.iter().map(|rendered| (rendered.unit.name.as_str(), rendered)).collect()
}

fn is_same(a: &RenderedUnit, b: &RenderedUnit) -> bool {
    let spec = |rendered: &RenderedUnit| {
        rendered.unit.definition.as_ref().and_then(|definition| definition.value().get("spec").cloned())
    };
    a.inputs == b.inputs && spec(a) == spec(b) && a.gaps == b.gaps
}

fn describe(rendered: &RenderedUnit, gap: &Gap, is_changed: bool) -> Unexamined {
    let subject =
        if rendered.unit.definition.is_some() { rendered.unit.name.clone() } else { "the target's manifests".into() };
    Unexamined {
        subject,
        detail: gap.detail.clone(),
        reason: gap.reason.clone(),
        origin: rendered.fallback(),
        is_changed,
        hides_objects: rendered.unit.coverage != Coverage::Whole,
    }
}
