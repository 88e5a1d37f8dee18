//! Where a client-side merge differs from the server-side apply that kmolt predicts.

use std::collections::HashSet;

use super::handling::apply_method;
use crate::diagnostic::Severity;
use crate::eval::{Finding, FindingOrigin};
use crate::object::{Object, Path, Value, marks};
use crate::plan::model::{ApplyMethod, Deployer, Unit};
use crate::plan::update::Target;

/// The most that the API server takes of one object's annotations.
const MAX_ANNOTATION_BYTES: usize = 256 << 10;
const ROLLING_UPDATE: [&str; 3] = ["spec", "strategy", "rollingUpdate"];

/// A server-side apply leaves a Deployment's defaulted `rollingUpdate` when its type becomes `Recreate`, which the
/// server refuses. Every other way of applying clears it.
pub fn without_cleared_fields(unit: &Unit, live: &Object, desired: &Object) -> Option<Object> {
    let strategy = ["spec", "strategy", "type"];
    let is_switched = desired.kind().is("apps", "Deployment")
        && desired.value().str_at(&strategy) == Some("Recreate")
        && live.value().str_at(&strategy) != Some("Recreate");
    if !is_switched || apply_method(unit, Some(live), desired) == ApplyMethod::ServerSide {
        return None;
    }
    // As a field of the earlier manifest, it is removed with that.
    Some(live.edited(|value| {
        value.set_at(&strategy, "RollingUpdate");
        if value.at(&ROLLING_UPDATE).is_none() {
            value.set_at(&[ROLLING_UPDATE[0], ROLLING_UPDATE[1], ROLLING_UPDATE[2], "maxSurge"], "25%");
        }
    }))
}

/// The findings about writing `target`.
pub fn findings(unit: &Unit, live: Option<&Object>, target: &Target<'_>) -> Vec<Finding> {
    let method = apply_method(unit, live, &target.written);
    if !matches!(method, ApplyMethod::ClientSide | ApplyMethod::Unknown) {
        return Vec::new();
    }
    let mut findings = Vec::new();
    // Helm keeps the last manifest in its release instead.
    if unit.deployer != Deployer::Helm {
        findings.extend(oversized(unit, method, target));
    }
    findings.extend(live.and_then(|live| ambiguous_port(live, target)));
    findings
}

fn oversized(unit: &Unit, method: ApplyMethod, target: &Target<'_>) -> Option<Finding> {
    let manifest = target.written.value();
    let others = manifest.entries_at(&["metadata", "annotations"]).iter();
    let other_bytes: usize = others.map(|(key, text)| key.len() + text.as_str().map_or(0, str::len)).sum();
    let bytes = marks::LAST_APPLIED.len() + manifest.to_string().len() + other_bytes;
    if bytes <= MAX_ANNOTATION_BYTES {
        return None;
    }
    let severity = if method == ApplyMethod::ClientSide { Severity::Deny } else { Severity::Warn };
    let message = format!(
        "a client-side apply copies it into an annotation, and {bytes} bytes is over the limit of {MAX_ANNOTATION_BYTES}"
    );
    let help = match unit.deployer {
        Deployer::ArgoCd => "add the sync option `ServerSideApply=true`",
        _ => "use `kubectl apply --server-side`, and `waive server` for the object",
    };
    Some(target.finding(FindingOrigin::Server, severity, message).help(help))
}

/// A client-side merge knows a Service's ports by their number alone.
fn ambiguous_port(live: &Object, target: &Target<'_>) -> Option<Finding> {
    let ports = ["spec", "ports"];
    let old = live.value().items_at(&ports);
    let new = target.written.value().items_at(&ports);
    if !live.kind().is("", "Service") || old == new {
        return None;
    }
    let number = repeated_port(new).or_else(|| repeated_port(old))?;
    let message =
        format!("port {number} is there for two protocols, and a client-side merge may change or drop the wrong one");
    let finding = target.finding(FindingOrigin::Kmolt, Severity::Warn, message).at([Path::of(&ports)]);
    Some(finding.help("use a server-side apply, or check the ports afterwards"))
}

fn repeated_port(ports: &[Value]) -> Option<i64> {
    let mut seen = HashSet::new();
    ports.iter().filter_map(|port| port.get("port")?.as_int()).find(|number| !seen.insert(*number))
}
