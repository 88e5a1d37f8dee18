//! The JSON report. Keys may be added, but none renamed or removed.

use serde::Serialize;

use super::content::WaivedEntry;
use super::plan::skipped_sentence;
use super::{Entry, Report, StepResult};
use crate::diagnostic::Severity;
use crate::failure::Failure;
use crate::object::shown::Shown;
use crate::object::{Key, Object, Path, time};
use crate::plan::{Action, Hold, Plan, Removal, RemovalOutcome, Step, TargetName, Unexamined};

#[derive(Default, Serialize)]
struct Document<'r> {
    version: u32,
    findings: Vec<FindingRecord<'r>>,
    waived: Vec<WaivedRecord<'r>>,
    steps: Vec<StepRecord<'r>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    blocked: Option<Vec<StepRecord<'r>>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    removed: Option<Vec<RemovalRecord<'r>>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    unexamined: Option<Vec<UnexaminedRecord<'r>>>,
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
struct TargetRecord<'r> {
    target: &'r str,
    #[serde(skip_serializing_if = "Option::is_none")]
    cluster: Option<&'r str>,
}

impl<'r> TargetRecord<'r> {
    fn of(target: &'r Option<TargetName>) -> Option<TargetRecord<'r>> {
        target.as_ref().map(|target| TargetRecord { target: &target.name, cluster: target.cluster.as_deref() })
    }
}

#[derive(Serialize)]
struct FindingRecord<'r> {
    #[serde(flatten)]
    target: Option<TargetRecord<'r>>,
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
    #[serde(flatten)]
    target: Option<TargetRecord<'r>>,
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
    remark: Option<&'r str>,
    #[serde(rename = "restartsPods", skip_serializing_if = "std::ops::Not::not")]
    restarts_pods: bool,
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
    #[serde(flatten)]
    target: Option<TargetRecord<'r>>,
    object: Identity<'r>,
    rule: &'r str,
    by: Vec<Identity<'r>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    until: Option<String>,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct RemovalRecord<'r> {
    #[serde(flatten)]
    target: Option<TargetRecord<'r>>,
    object: Identity<'r>,
    outcome: RemovalOutcome,
    reason: &'r str,
    #[serde(skip_serializing_if = "Option::is_none")]
    renamed_to: Option<Identity<'r>>,
}

#[derive(Serialize)]
struct UnexaminedRecord<'r> {
    #[serde(flatten)]
    target: Option<TargetRecord<'r>>,
    subject: &'r str,
    reason: &'r str,
    #[serde(skip_serializing_if = "Option::is_none")]
    detail: Option<&'r str>,
    changed: bool,
    file: String,
    line: usize,
}

fn finding(entry: &Entry) -> FindingRecord<'_> {
    FindingRecord {
        target: TargetRecord::of(&entry.target),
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

fn step<'r>(plan: &'r Plan, step: &'r Step, result: Option<&'r StepResult>) -> StepRecord<'r> {
    StepRecord {
        target: TargetRecord::of(&plan.target),
        action: step.action,
        rule: step.rule.as_deref(),
        source: step.source.as_deref(),
        replaces: step.replaces.as_deref(),
        paths: step.changes.iter().map(|change| &change.path).collect(),
        object: Identity::of(&step.object),
        changes: step
            .changes
            .iter()
            .filter(|change| !change.is_reordering)
            .map(|change| ChangeRecord { path: &change.path, old: change.old.as_ref(), new: change.new.as_ref() })
            .collect(),
        remark: step.remark.as_deref(),
        restarts_pods: step.restarts_pods,
        result: result.map(StepResult::name),
        reason: result.and_then(StepResult::reason),
    }
}

fn hold<'r>(plan: &'r Plan, hold: &'r Hold) -> HoldRecord<'r> {
    HoldRecord {
        target: TargetRecord::of(&plan.target),
        object: Identity::of(&hold.revision),
        rule: &hold.rule,
        by: hold.holders.iter().map(Identity::of_key).collect(),
        until: hold.until.map(time::format_time),
    }
}

fn removal<'r>(plan: &'r Plan, removal: &'r Removal) -> RemovalRecord<'r> {
    RemovalRecord {
        target: TargetRecord::of(&plan.target),
        object: Identity::of(&removal.object),
        outcome: removal.outcome,
        reason: &removal.reason,
        renamed_to: removal.renamed_to.as_ref().map(Identity::of_key),
    }
}

fn unexamined<'r>(plan: &'r Plan, part: &'r Unexamined) -> UnexaminedRecord<'r> {
    let place = part.origin.place();
    UnexaminedRecord {
        target: TargetRecord::of(&plan.target),
        subject: &part.subject,
        reason: &part.reason,
        detail: part.detail.as_deref(),
        changed: part.is_changed,
        file: place.file.to_string(),
        line: place.position.line,
    }
}

pub fn render(report: &Report<'_>) -> String {
    let mut document =
        Document { version: 1, findings: report.entries.iter().map(finding).collect(), ..Document::default() };
    for WaivedEntry { entry, reason, until } in &report.waived {
        document.waived.push(WaivedRecord { finding: finding(entry), reason, until: *until });
    }
    for plan in &report.plans {
        for (index, planned) in plan.steps.iter().enumerate() {
            document.steps.push(step(plan, planned, report.results.get(index)));
        }
        document.blocked.get_or_insert_default().extend(plan.blocked.iter().map(|blocked| step(plan, blocked, None)));
        document.removed.get_or_insert_default().extend(plan.removed.iter().map(|removed| removal(plan, removed)));
        document.held.extend(plan.holds.iter().map(|held| hold(plan, held)));
        let in_target = |sentence| match &plan.target {
            Some(target) => format!("Target {target}: {sentence}"),
            None => sentence,
        };
        document.notes.extend(skipped_sentence(plan).map(in_target));
        for key in &plan.untracked {
            document.notes.push(format!("removed fields cannot be seen on {key}: it has no managedFields"));
        }
    }
    for plan in report.plans.iter().chain(report.checks.iter().filter(|check| check.target.is_some())) {
        document.unexamined.get_or_insert_default().extend(plan.unexamined.iter().map(|part| unexamined(plan, part)));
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
