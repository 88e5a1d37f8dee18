//! A rule's `set`s in `status`, and its conditions: read, modify, write.

use super::intent::ConditionState;
use super::writer::Writer;
use crate::diagnostic::Severity;
use crate::ir::Set;
use crate::object::diff::{diff, merge_patch};
use crate::object::{Path, Value, time, value};
use crate::plan::model::{Action, Step, Write};
use crate::plan::server::{Fields, Owner, managed_fields, owners_of, rule_manager, secrecy_of};
use crate::schema::Shape;
use crate::schema::stored::{Storage, declared_part, stored_form};
use crate::wording::{cut, listed};

const CONDITIONS: [&str; 2] = ["status", "conditions"];
/// Kubernetes' own limit on a condition's message is 32 KiB.
const LONGEST_MESSAGE: usize = 4096;

pub fn write_status(writer: &mut Writer<'_>) {
    let intent = writer.intent;
    let sets: Vec<&Set> = intent.rule.all_sets().filter(|set| set.path.starts_at("status")).collect();
    if sets.is_empty() && intent.conditions.is_empty() {
        return;
    }
    let live = writer.object.clone();
    let manager = rule_manager(&intent.rule.name);
    // Both are the object cut down to its `status`, so that paths lead into them.
    let old: Value = live.value().entries_at(&[]).iter().filter(|(field, _)| field == "status").cloned().collect();
    let mut new = old.clone();
    for set in sets {
        set_field(writer, &manager, set, &mut new);
    }
    set_conditions(writer, &mut new);

    let stored = stored_status(writer, &new);
    let changes = diff(&stored_status(writer, &old), &stored);
    if changes.is_empty() || !check_required_fields(writer, &stored) {
        return;
    }
    let after = live.edited(|value| {
        value.set_at(&["status"], new.get("status").cloned().unwrap_or_default());
        if !intent.rule.whens.is_empty() {
            value.set_at(&["metadata", "managedFields"], managers_after(writer, &manager));
        }
    });
    let write = Write::Status { patch: merge_patch(&old, &new), manager };
    let step = Step::on(Action::Set, &live, Some(after), write, writer.next_phase().into());
    writer.push(step.showing(&secrecy_of(writer.context.rules, &live), changes));
}

fn shape_of<'a>(writer: &Writer<'a>) -> Shape<'a> {
    writer.context.catalog.shape_of(&writer.object)
}

fn is_built_in(writer: &Writer<'_>) -> bool {
    writer.context.catalog.of(&writer.object).is_some_and(|schema| !schema.custom)
}

fn set_field(writer: &mut Writer<'_>, manager: &str, set: &Set, object: &mut Value) {
    let intent = writer.intent;
    let assignments = intent.assignments.iter().filter(|assignment| assignment.set.path == set.path);
    // Of two statements for one field, the one that gives a value wins over the one that withdraws it.
    match assignments.map(|assignment| &assignment.value).max_by_key(|value| !value.is_null()) {
        Some(Value::Null) => set.path.remove(object),
        Some(value) => {
            if writer.check_writable(set) {
                let shape = shape_of(writer).at(&set.path.0).unwrap_or(Shape::any());
                set.path.set(object, declared_part(value, shape));
            }
        }
        None if intent.suspended.iter().any(|suspended| suspended.path == set.path) => {}
        None => {
            // A `when` that has ended withdraws only what it wrote.
            let is_of_when = intent.rule.sets.iter().all(|plain| plain.path != set.path);
            let wrote_it = |owner: &Owner| owner.manager() == manager && owner.fields.contains(&set.path);
            if is_of_when && owners_of(&writer.object).iter().any(wrote_it) {
                set.path.remove(object);
            }
        }
    }
}

fn set_conditions(writer: &mut Writer<'_>, object: &mut Value) {
    let states = &writer.intent.conditions;
    if states.is_empty() {
        return;
    }
    let Some(list) = shape_of(writer).at(&Path::of(&CONDITIONS).0) else {
        let message = "no condition can be kept: the schema does not declare `status.conditions`";
        writer.report(Severity::Error, message, "add it to the CRD");
        return;
    };
    let mut entries = object.items_at(&CONDITIONS).to_vec();
    for state in states {
        let name = &state.condition.name;
        match entries.iter_mut().find(|entry| entry.str_at(&["type"]) == Some(name)) {
            Some(entry) => *entry = updated_condition(writer, entry.clone(), state, list.item()),
            None => entries.push(updated_condition(writer, value!({"type": name}), state, list.item())),
        }
    }
    object.set_at(&CONDITIONS, entries);
}

fn updated_condition(writer: &Writer<'_>, mut entry: Value, state: &ConditionState<'_>, shape: Shape<'_>) -> Value {
    let status = if state.holds { "True" } else { "False" };
    if entry.str_at(&["status"]) != Some(status) || entry.get("lastTransitionTime").is_none() {
        entry.set_at(&["lastTransitionTime"], time::format_time(writer.context.now));
    }
    entry.set_at(&["status"], status);
    entry.set_at(&["reason"], reason_of(state));
    let message_is_optional = !shape.required.is_empty() && !shape.required.iter().any(|field| field == "message");
    if state.message.is_empty() && message_is_optional {
        entry.remove_at(&["message"]);
    } else {
        entry.set_at(&["message"], cut(&state.message, LONGEST_MESSAGE));
    }
    // Built-in conditions gain this field behind feature gates, and drop it silently without them.
    if let Some(generation) = writer.object.generation()
        && !is_built_in(writer)
    {
        entry.set_at(&["observedGeneration"], generation);
    }
    declared_part(&entry, shape)
}

/// By default `Ready` or `NotReady` for the type `example.com/Ready`.
fn reason_of(state: &ConditionState<'_>) -> String {
    if let Some(reason) = &state.reason {
        return reason.to_string();
    }
    let name = state.condition.name.rsplit('/').next().unwrap_or_default();
    let word: String = name.chars().filter(char::is_ascii_alphanumeric).collect();
    if state.holds { word } else { format!("Not{word}") }
}

fn stored_status(writer: &Writer<'_>, object: &Value) -> Value {
    let status = object.get("status").cloned().unwrap_or_else(Value::empty_map);
    let storage = Storage::of(writer.context.catalog.of(&writer.object));
    value!({"status": stored_form(&status, shape_of(writer).field_or_any("status"), storage)})
}

/// Whether the status has every field that its CRD requires; if not, that is reported.
fn check_required_fields(writer: &mut Writer<'_>, object: &Value) -> bool {
    let shape = shape_of(writer).field_or_any("status");
    let missing = shape.required.iter().filter(|field| object.at(&["status", field]).is_none());
    let missing: Vec<String> = missing.map(|field| format!("status.{field}")).collect();
    if missing.is_empty() || is_built_in(writer) {
        return true;
    }
    let message = format!("the status is not written yet: the CRD requires {}", listed(&missing, 6, "and"));
    writer.report(Severity::Warn, message, "the object's own controller has to write those first");
    false
}

/// The server records who wrote a status field. A preview has to as well, or a `when` could never withdraw one.
fn managers_after(writer: &Writer<'_>, manager: &str) -> Value {
    let mut written = Value::empty_map();
    for assignment in writer.intent.assignments.iter().filter(|assignment| assignment.set.path.starts_at("status")) {
        assignment.set.path.set(&mut written, true.into());
    }
    let mut owners = owners_of(&writer.object);
    for set in writer.intent.suspended.iter().filter(|set| set.path.starts_at("status")) {
        if owners.iter().any(|owner| owner.manager() == manager && owner.fields.contains(&set.path)) {
            set.path.set(&mut written, true.into());
        }
    }
    owners.retain(|owner| owner.manager() != manager || owner.subresource() != "status");
    owners.push(Owner::status_writer(manager, writer.object.api_version(), Fields::of(&written, Shape::any())));
    managed_fields(&owners)
}
