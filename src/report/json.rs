//! The JSON report. Keys may be added, but none renamed or removed.

use serde::Serialize;

use super::{Entry, Report, StepResult};
use crate::diagnostic::Severity;
use crate::failure::Failure;
use crate::object::shown::Shown;
use crate::object::{Key, Object, Path, time};
use crate::plan::{Action, Hold, Step, Waived};

#[derive(Serialize)]
struct Document<'r> {
    version: u32,
    findings: Vec<FindingRecord<'r>>,
    waived: Vec<WaivedRecord<'r>>,
    steps: Vec<StepRecord<'r>>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    held: Vec<HoldRecord<'r>>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    notes: Vec<String>,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Identity<'r> {
    #[serde(skip_serializing_if = "str::is_empty")]
    api_version: &'r str,
    kind: &'r str,
    #[serde(skip_serializing_if = "str::is_empty")]
    namespace: &'r str,
    name: &'r str,
}

impl<'r> Identity<'r> {
    fn of_key(key: &'r Key) -> Identity<'r> {
        Identity { api_version: "", kind: &key.kind.kind, namespace: &key.namespace, name: &key.name }
    }

    fn of(object: &'r Object) -> Identity<'r> {
        Identity { api_version: object.api_version(), ..Identity::of_key(object.key()) }
    }
}

#[derive(Serialize)]
struct FindingRecord<'r> {
    rule: &'r str,
    severity: Severity,
    message: &'r str,
    paths: &'r [Path],
    file: Option<&'r str>,
    line: Option<usize>,
    column: Option<usize>,
    object: Option<Identity<'r>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    help: Option<&'r str>,
    #[serde(skip_serializing_if = "<[_]>::is_empty")]
    details: &'r [String],
}

#[derive(Serialize)]
struct WaivedRecord<'r> {
    #[serde(flatten)]
    finding: FindingRecord<'r>,
    reason: &'r str,
    #[serde(skip_serializing_if = "Option::is_none")]
    until: Option<jiff::civil::Date>,
}

#[derive(Serialize)]
struct StepRecord<'r> {
    action: Action,
    rule: Option<&'r str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    source: Option<&'r str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    replaces: Option<&'r str>,
    paths: Vec<&'r Path>,
    object: Identity<'r>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    changes: Vec<ChangeRecord<'r>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    result: Option<&'r str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    reason: Option<&'r str>,
}

#[derive(Serialize)]
struct ChangeRecord<'r> {
    path: &'r Path,
    #[serde(skip_serializing_if = "Option::is_none")]
    old: Option<&'r Shown>,
    #[serde(skip_serializing_if = "Option::is_none")]
    new: Option<&'r Shown>,
}

#[derive(Serialize)]
struct HoldRecord<'r> {
    object: Identity<'r>,
    rule: &'r str,
    by: Vec<Identity<'r>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    until: Option<String>,
}

fn finding(entry: &Entry) -> FindingRecord<'_> {
    FindingRecord {
        rule: &entry.rule,
        severity: entry.severity,
        message: &entry.message,
        paths: &entry.paths,
        file: entry.place.as_ref().map(|place| &*place.file),
        line: entry.place.as_ref().map(|place| place.position.line),
        column: entry.place.as_ref().map(|place| place.position.column),
        object: entry.object.as_ref().map(Identity::of),
        help: entry.help.as_deref(),
        details: &entry.details,
    }
}

fn step<'r>(step: &'r Step, result: Option<&'r StepResult>) -> StepRecord<'r> {
    StepRecord {
        action: step.action,
        rule: step.rule.as_deref(),
        source: step.source.as_deref(),
        replaces: step.replaces.as_deref(),
        paths: step.changes.iter().map(|change| &change.path).collect(),
        object: Identity::of(&step.object),
        changes: step
            .changes
            .iter()
            .map(|change| ChangeRecord { path: &change.path, old: change.old.as_ref(), new: change.new.as_ref() })
            .collect(),
        result: result.map(StepResult::name),
        reason: result.and_then(StepResult::reason),
    }
}

fn hold(hold: &Hold) -> HoldRecord<'_> {
    HoldRecord {
        object: Identity::of(&hold.revision),
        rule: &hold.rule,
        by: hold.holders.iter().map(Identity::of_key).collect(),
        until: hold.until.map(time::format_time),
    }
}

pub fn render(report: &Report<'_>) -> String {
    let waived: Vec<Entry> = report.waived.iter().map(|waived| Entry::from(&waived.finding)).collect();
    let mut document = Document {
        waived: Vec::new(),
        version: 1,
        findings: report.entries.iter().map(finding).collect(),
        steps: Vec::new(),
        held: Vec::new(),
        notes: Vec::new(),
    };
    for (entry, Waived { reason, until, .. }) in waived.iter().zip(report.waived) {
        document.waived.push(WaivedRecord { finding: finding(entry), reason, until: *until });
    }
    if let Some(plan) = report.plan {
        for (index, planned) in plan.steps.iter().enumerate() {
            document.steps.push(step(planned, report.results.get(index)));
        }
        document.held = plan.holds.iter().map(hold).collect();
        for key in &plan.untracked {
            document.notes.push(format!("removed fields cannot be seen on {key}: it has no managedFields"));
        }
    }
    document.notes.extend_from_slice(&report.notes);
    // Only a map with keys that are not strings could fail, and the records have none.
    serde_json::to_string_pretty(&document).unwrap_or_default() + "\n"
}

/// Any other JSON that a command prints.
pub fn pretty(value: &impl Serialize) -> Result<String, Failure> {
    let text =
        serde_json::to_string_pretty(value).map_err(|error| Failure::new(format!("cannot write JSON: {error}")))?;
    Ok(text + "\n")
}
