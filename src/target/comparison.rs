//! A target before and after a change, and what could not be rendered of either.

use std::collections::BTreeSet;
use std::path::PathBuf;
use std::sync::Arc;

use super::cluster_change::ClusterChange;
use super::problem::Gap;
use super::rendering::{RenderedUnit, by_name};
use super::repository::Repository;
use super::unit_findings::unit_findings;
use crate::eval::Finding;
use crate::failure::Failure;
use crate::object::origin::{Place, Position};
use crate::plan::{Coverage, Unexamined};

const FAILS_HERE: &str = "its remote chart does not render here, where there is no cluster to ask";
const FAILED_EARLIER: &str = "it could not be rendered at the earlier commit, so all of it is shown as new";

pub struct Comparison {
    repository: Arc<Repository>,
    earlier: Option<Vec<RenderedUnit>>,
    current: Vec<RenderedUnit>,
}

impl Comparison {
    pub(super) fn new(
        repository: &Arc<Repository>,
        earlier: Option<Vec<RenderedUnit>>,
        mut current: Vec<RenderedUnit>,
    ) -> Comparison {
        let earlier_by_name = by_name(earlier.as_deref().unwrap_or_default());
        for unit in &mut current {
            let before = earlier_by_name.get(unit.unit.name.as_str());
            if let Some((old, new)) = before.and_then(|before| before.chart_name.as_ref()).zip(unit.chart_name.as_ref())
                && old != new
            {
                unit.unit.release.get_or_insert_default().push_str(new);
            }
            // A stranger's chart may insist on what only a cluster has. One that rendered before has been broken.
            unit.is_excused =
                unit.has_remote_chart && before.is_none_or(|before| before.unit.coverage == Coverage::Nothing);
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
        Comparison { repository: repository.clone(), earlier, current }
    }

    /// A pull request answers only for what it changes.
    pub(super) fn excuse_earlier_failures(&mut self) {
        let earlier = by_name(self.earlier.as_deref().unwrap_or_default());
        for unit in &mut self.current {
            let before = earlier.get(unit.unit.name.as_str());
            if before.is_some_and(|before| before.failure.is_some() && before.has_inputs_of(unit)) {
                unit.is_excused = true;
            }
        }
    }

    /// What is broken now, with the place that is most likely at fault.
    pub fn failures(&self) -> Vec<(Failure, Place)> {
        let earlier = by_name(self.earlier.as_deref().unwrap_or_default());
        let mut failures = Vec::new();
        for rendered in self.current.iter().filter(|rendered| !rendered.is_excused) {
            let Some(mut failure) = rendered.failure.clone() else { continue };
            let place = self.place_of(&failure, rendered, earlier.get(rendered.unit.name.as_str()).copied());
            if rendered.unit.definition.is_some() {
                failure.message = format!("{}: {}", rendered.unit.name, failure.message);
            }
            failures.push((failure, place));
        }
        failures
    }

    /// The file that the failure names, or else one that has changed, or else what describes the unit.
    fn place_of(&self, failure: &Failure, rendered: &RenderedUnit, before: Option<&RenderedUnit>) -> Place {
        let mut files = rendered.inputs.iter().filter(|(path, _)| !path.starts_with('/'));
        if let Some(place) = &failure.place
            && files.clone().any(|(path, _)| self.repository.name_of(path) == *place.file)
        {
            return (**place).clone();
        }
        match files.find(|(path, digest)| before.is_some_and(|before| before.inputs.get(*path) != Some(digest))) {
            Some((path, _)) => {
                Place { file: self.repository.name_of(path).into(), position: Position { line: 1, column: 1 } }
            }
            None => rendered.fallback().place(),
        }
    }

    /// Whether it has been rendered whole, and has come to nothing.
    pub fn is_empty(&self) -> bool {
        self.current.iter().all(|rendered| {
            rendered.objects.is_empty() && rendered.unit.coverage == Coverage::Whole && rendered.skipped.is_none()
        })
    }

    /// The files that it is made from now.
    pub fn files(&self) -> Vec<PathBuf> {
        let inputs = self.current.iter().flat_map(|rendered| rendered.inputs.keys());
        inputs.filter(|path| !path.starts_with('/')).map(|path| self.repository.root.join(path)).collect()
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
            skipped: self
                .current
                .iter()
                .filter(|rendered| rendered.unit.cluster == *cluster && rendered.skipped.is_some())
                .count(),
        };
        names.into_iter().map(change).collect()
    }

    fn findings(&self, cluster: &Option<String>) -> Vec<Finding> {
        let earlier = by_name(self.earlier.as_deref().unwrap_or_default());
        let units = self.current.iter().filter(|rendered| rendered.unit.cluster == *cluster);
        units.flat_map(|rendered| unit_findings(earlier.get(rendered.unit.name.as_str()).copied(), rendered)).collect()
    }

    fn unexamined(&self, cluster: &Option<String>) -> Vec<Unexamined> {
        let earlier = by_name(self.earlier.as_deref().unwrap_or_default());
        let current = by_name(&self.current);
        let mut unexamined = Vec::new();
        for rendered in self.current.iter().filter(|rendered| rendered.unit.cluster == *cluster) {
            let before = earlier.get(rendered.unit.name.as_str());
            let is_changed = self.earlier.is_some() && before.is_none_or(|before| !before.has_inputs_of(rendered));
            unexamined.extend(rendered.gaps.iter().map(|gap| describe(rendered, gap, is_changed)));
            if let Some(failure) = &rendered.failure {
                let gap = match (rendered.is_excused, rendered.has_remote_chart) {
                    (false, _) => Gap::new("it is broken, as the error says", ""),
                    (true, true) => Gap::new(FAILS_HERE, &failure.message),
                    (true, false) => Gap::new("it is broken, and was so before this change", &failure.message),
                };
                unexamined.push(describe(rendered, &gap, is_changed));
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
            if let Some(failure) = rendered.failure.as_ref().filter(|_| after.is_none()) {
                unexamined.push(describe(
                    rendered,
                    &Gap::new("it did not render at the earlier commit", &failure.message),
                    true,
                ));
            }
        }
        unexamined
    }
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
