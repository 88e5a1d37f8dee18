//! What a change to a Kustomization, a HelmRelease or an Application itself brings about.

use super::rendering::RenderedUnit;
use crate::diagnostic::Severity;
use crate::eval::{Finding, FindingOrigin};
use crate::object::{Object, Path, marks};
use crate::plan::Coverage;

pub fn unit_findings(earlier: Option<&RenderedUnit>, current: &RenderedUnit) -> Vec<Finding> {
    let Some(definition) = &current.unit.definition else { return Vec::new() };
    let new_warnings =
        current.warnings.iter().filter(|message| earlier.is_none_or(|earlier| !earlier.warnings.contains(message)));
    let mut findings: Vec<Finding> = new_warnings.map(|message| warning(definition, message)).collect();
    if let Some(earlier) = earlier {
        findings.extend(stale_chart(earlier, current, definition));
        findings.extend(blind_reinstall(earlier, current, definition));
        findings.extend(moved_start(earlier, definition));
    }
    findings
}

fn warning(definition: &Object, message: &str) -> Finding {
    Finding::new(FindingOrigin::Kmolt, Severity::Warn, definition, message)
}

fn stale_chart(earlier: &RenderedUnit, current: &RenderedUnit, definition: &Object) -> Option<Finding> {
    let (old, new) = earlier.packaged_chart.as_ref().zip(current.packaged_chart.as_ref())?;
    if old.version != new.version || old.digests == new.digests {
        return None;
    }
    let message =
        format!("its chart has changed and is still version {}, so Flux goes on using the old one", new.version);
    Some(warning(definition, &message).help("raise the version in `Chart.yaml`, or set `reconcileStrategy: Revision`"))
}

fn blind_reinstall(earlier: &RenderedUnit, current: &RenderedUnit, definition: &Object) -> Option<Finding> {
    if earlier.unit.release == current.unit.release
        || earlier.unit.coverage == Coverage::Whole
        || definition.is_deletion_allowed()
    {
        return None;
    }
    let message = "its release gets another name or namespace, so Flux uninstalls the old one, which was not examined and may hold data";
    let help = format!("plan where its chart can be rendered, or annotate it `{}: \"true\"`", marks::ALLOW_DELETE);
    Some(Finding::new(FindingOrigin::Kmolt, Severity::Deny, definition, message).help(help))
}

/// A unit that deploys itself learns of its new path only from the old one.
fn moved_start(earlier: &RenderedUnit, definition: &Object) -> Option<Finding> {
    let old = earlier.objects.iter().find(|object| earlier.placed(object).key() == definition.key())?;
    let places = [Path::of(&["spec", "path"]), Path::of(&["spec", "source", "path"])];
    let place = places.into_iter().find(|place| place.get(old.value()) != place.get(definition.value()))?;
    let message = "it deploys itself, so it goes on reading its old path until it finds this change there";
    Some(
        warning(definition, message).at([place]).help("keep the old folder, with this change, until that has happened"),
    )
}
