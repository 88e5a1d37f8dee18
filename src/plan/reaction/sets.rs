//! A rule's `set`s outside `status`: one server-side apply under the rule's own manager.

use super::writer::Writer;
use crate::diagnostic::Severity;
use crate::eval::{Finding, refused_changes};
use crate::ir::Set;
use crate::object::{Object, Value, value};
use crate::plan::model::{Action, Step, Write};
use crate::plan::server::{
    Fields, MANAGER, Owner, Ownership, Prediction, body_of, predict_with, rule_manager, secrecy_of,
};

struct WantedField<'r> {
    set: &'r Set,
    value: Value,
}

/// `manifest` is the object as it is being applied, if it is.
pub fn apply_fields(writer: &mut Writer<'_>, manifest: Option<&Object>) {
    let manager = rule_manager(&writer.intent.rule.name);
    let mut wanted = wanted_fields(writer, &manager);
    // An apply of no fields withdraws those that the rule set before.
    if wanted.is_empty() && !has_applied(&writer.object, &manager) {
        return;
    }
    wanted.retain(|field| writer.check_writable(field.set));
    let mut prediction = predict_apply(writer, &manager, &wanted, manifest);
    let before = wanted.len();
    wanted.retain(|field| check_no_conflict(writer, field.set, &prediction));
    if wanted.len() < before {
        prediction = predict_apply(writer, &manager, &wanted, manifest);
    }
    if prediction.changes.is_empty() {
        return;
    }

    let context = writer.context;
    if let Ok(refused) = refused_changes(context.rules, context.catalog, &prediction.old, &prediction.new)
        && let Some(change) = refused.first()
    {
        let message = format!("`{}` cannot be set: the API server refuses a change to it", change.path);
        writer.report(Severity::Error, message, "`set` works on fields that can be updated");
        return;
    }
    let after = prediction.result(context, &writer.object, &manager);
    let write = Write::Set { manager, fields: prediction.body.value().clone(), force: prediction.needs_force() };
    let step = Step::on(Action::Set, &writer.object, Some(after), write, writer.next_phase().into());
    writer.push(step.showing(&secrecy_of(context.rules, &writer.object), prediction.changes));
}

fn has_applied(live: &Object, manager: &str) -> bool {
    let entries = live.value().items_at(&["metadata", "managedFields"]);
    entries.iter().any(|entry| entry.str_at(&["manager"]) == Some(manager))
}

fn wanted_fields<'r>(writer: &Writer<'r>, manager: &str) -> Vec<WantedField<'r>> {
    let intent = writer.intent;
    let live = &writer.object;
    let mut wanted = Vec::new();
    for assignment in &intent.assignments {
        if !assignment.set.path.starts_at("status") && !assignment.value.is_null() {
            wanted.push(WantedField { set: assignment.set, value: assignment.value.clone() });
        }
    }
    if !has_applied(live, manager) {
        return wanted;
    }
    // Leaving the selection ends a `when`, but takes nothing else away. Nor does an `if` that is false.
    let mut left = if intent.is_selected { intent.suspended.clone() } else { intent.rule.sets.iter().collect() };
    let ours = Ownership::of_rule(live, manager).ours;
    left.retain(|set| {
        ours.contains(&set.path) && intent.assignments.iter().all(|assignment| !assignment.set.path.overlaps(&set.path))
    });
    for set in left {
        if let Some(value) = set.path.get(live.value()) {
            wanted.push(WantedField { set, value: value.clone() });
        }
    }
    wanted
}

fn predict_apply(
    writer: &Writer<'_>,
    manager: &str,
    wanted: &[WantedField<'_>],
    manifest: Option<&Object>,
) -> Prediction {
    let live = &writer.object;
    let metadata = value!({"name": live.name(), "namespace": live.value().at(&["metadata", "namespace"])});
    let mut body = value!({"apiVersion": live.api_version(), "kind": live.kind().kind, "metadata": metadata});
    for field in wanted {
        field.set.path.set(&mut body, field.value.clone());
    }
    let mut ownership = Ownership::of_rule(live, manager);
    // An object that no server has stored has no `managedFields` to say that its manifest's fields are taken.
    if let Some(manifest) = manifest
        && live.uid().is_none()
    {
        let applied = Fields::of_object(body_of(manifest).value(), writer.context.catalog.shape_of(manifest));
        ownership.others.push(Owner::applier(MANAGER, live.api_version(), applied));
    }
    predict_with(writer.context, live, &body_of(&live.with_value(body)), ownership)
}

/// Whether `set` may write its field; if not, that is reported.
fn check_no_conflict(writer: &mut Writer<'_>, set: &Set, prediction: &Prediction) -> bool {
    let conflict = prediction.conflicts.iter().find(|(path, _)| !set.force && path.overlaps(&set.path));
    let Some((path, owner)) = conflict else { return true };
    let message = format!("`{path}` is not set: it is owned by `{owner}`");
    let finding = Finding::new(writer.intent.rule, Severity::Warn, &writer.object, message).at([path.clone()]);
    writer.plan.findings.push(finding.by(&set.site).help("end the statement with `force` to take the field"));
    false
}
