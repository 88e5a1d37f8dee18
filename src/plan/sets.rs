//! A rule's `set`s outside `status`: one server-side apply under the rule's own manager.

use super::fields::Fields;
use super::order::Phase;
use super::ownership::{MANAGER, Owner, Ownership, RULE_MANAGER_PREFIX};
use super::predict::{Prediction, body_of, predict_with};
use super::reactions::{Assignment, Reaction};
use super::step::hidden;
use super::{Action, Step, Write};
use crate::diagnostic::Severity;
use crate::eval::{Finding, refused_changes};
use crate::ir::Set;
use crate::object::diff::Change;
use crate::object::{Object, Path, Segment, value};
use crate::schema::Merge;

pub fn manager_of(rule: &str) -> String {
    format!("{RULE_MANAGER_PREFIX}{rule}")
}

pub fn field_names(path: &Path) -> Vec<&str> {
    path.0.iter().filter_map(Segment::as_field).collect()
}

/// `changes` without the values that came from a Secret.
pub fn shown(changes: Vec<Change>, assignments: &[Assignment<'_>]) -> Vec<Change> {
    let is_secret = |change: &Change| {
        assignments.iter().any(|assignment| assignment.is_secret && assignment.set.path.overlaps(&change.path))
    };
    changes.into_iter().map(|change| if is_secret(&change) { hidden(change) } else { change }).collect()
}

/// Whether the field can be written. The server would drop one that the schema lacks, and we would write for ever.
pub fn is_writable(reaction: &mut Reaction<'_>, set: &Set) -> bool {
    let shape = reaction.context.catalog.shape_of(&reaction.object);
    let is_atomic = |length| shape.at(&set.path.0[..length]).is_some_and(|holder| holder.merge == Merge::Atomic);
    let (problem, help) = match (1..set.path.0.len()).find(|length| is_atomic(*length)) {
        _ if shape.at(&set.path.0).is_none() => ("the schema does not declare it".into(), "add it to the CRD"),
        Some(length) if !set.path.starts_at("status") => {
            (format!("`{}` is replaced whole", Path(set.path.0[..length].to_vec())), "set all of that field")
        }
        _ => return true,
    };
    reaction.report(Severity::Error, format!("`{}` cannot be set: {problem}", set.path), help);
    false
}

pub fn apply_fields(reaction: &mut Reaction<'_>, manifest: Option<&Object>) {
    let (context, intent, live) = (reaction.context, reaction.intent, reaction.object.clone());
    let manager = manager_of(&intent.rule.name);
    let has_applied = || {
        live.value()
            .items_at(&["metadata", "managedFields"])
            .iter()
            .any(|entry| entry.str_at(&["manager"]) == Some(&manager))
    };
    let outside =
        |assignment: &&Assignment<'_>| !assignment.set.path.starts_at("status") && !assignment.value.is_null();
    let mut wanted: Vec<(&Set, _)> = intent
        .assignments
        .iter()
        .filter(outside)
        .map(|assignment| (assignment.set, assignment.value.clone()))
        .collect();
    if wanted.is_empty() && !has_applied() {
        return;
    }
    if !intent.is_selected {
        // Leaving the selection ends a `when`, but takes nothing else away.
        let ours = Ownership::of_rule(&live, &manager).ours;
        let kept = intent.rule.sets.iter().filter(|set| ours.at(&field_names(&set.path)).is_some());
        wanted = kept.filter_map(|set| Some((set, set.path.get(live.value())?.clone()))).collect();
    }
    wanted.retain(|(set, _)| is_writable(reaction, set));
    let predict = |wanted: &[(&Set, crate::object::Value)]| -> Prediction {
        let mut fields =
            value!({"apiVersion": live.api_version(), "kind": live.kind().kind, "metadata": {"name": live.name()}});
        fields.set_at(
            &["metadata", "namespace"],
            live.value().at(&["metadata", "namespace"]).cloned().unwrap_or_default(),
        );
        wanted.iter().for_each(|(set, value)| set.path.set(&mut fields, value.clone()));
        let mut ownership = Ownership::of_rule(&live, &manager);
        let applied = manifest
            .filter(|_| live.uid().is_none())
            .map(|manifest| Fields::of_object(body_of(manifest).value(), context.catalog.shape_of(manifest)));
        ownership.others.extend(applied.map(|applied| Owner::applier(MANAGER, live.api_version(), applied)));
        predict_with(context, &live, &body_of(&live.with_value(fields)), ownership)
    };
    let mut prediction = predict(&wanted);
    let before = wanted.len();
    wanted.retain(|(set, _)| {
        let conflict = prediction.conflicts.iter().find(|(path, _)| !set.force && path.overlaps(&set.path));
        if let Some((path, owner)) = conflict {
            let finding = Finding::new(
                intent.rule,
                Severity::Warn,
                &live,
                format!("`{path}` is not set: it is owned by `{owner}`"),
            )
            .at([path.clone()]);
            reaction.plan.findings.push(finding.by(&set.site).help("end the statement with `force` to take the field"));
        }
        conflict.is_none()
    });
    if wanted.len() < before {
        prediction = predict(&wanted);
    }
    if prediction.changes.is_empty() {
        return;
    }
    if let Some(refused) = refused_changes(context.rules, context.catalog, &prediction.old, &prediction.new)
        .ok()
        .and_then(|refused| refused.into_iter().next())
    {
        return reaction.report(
            Severity::Error,
            format!("`{}` cannot be set: the API server refuses a change to it", refused.path),
            "`set` works on fields that can be updated",
        );
    }
    let write = Write::Set {
        manager: manager.clone(),
        fields: prediction.body.value().clone(),
        force: prediction.needs_force(),
    };
    let step =
        Step::on(Action::Set, &live, Some(prediction.result(context, &live, &manager)), write, Phase::Marks.into());
    reaction.push(Some(step.showing(shown(prediction.changes, &intent.assignments))));
}
