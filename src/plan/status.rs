//! A rule's `set`s in `status`, and its conditions: read, modify, write.

use super::fields::Fields;
use super::order::Phase;
use super::ownership::{Owner, managed_fields, owners_of};
use super::reactions::Reaction;
use super::sets::{field_names, is_writable, manager_of, shown};
use super::{Action, Step, Write};
use crate::diagnostic::Severity;
use crate::ir::Condition;
use crate::object::diff::{diff, merge_patch};
use crate::object::{Value, time, value};
use crate::schema::Shape;
use crate::schema::stored::{declared_part, stored_form};
use crate::wording::{cut, listed};

const CONDITIONS: [&str; 2] = ["status", "conditions"];
/// Kubernetes' own limit on a condition's message is 32 KiB.
const LONGEST_MESSAGE: usize = 4096;

pub fn write_status(reaction: &mut Reaction<'_>) {
    let (context, intent, live) = (reaction.context, reaction.intent, reaction.object.clone());
    let sets = || intent.rule.all_sets().filter(|set| set.path.starts_at("status"));
    if intent.conditions.is_empty() && sets().next().is_none() {
        return;
    }
    let (shape, manager) = (context.catalog.shape_of(&live), manager_of(&intent.rule.name));
    let old: Value = live.value().entries_at(&[]).iter().filter(|(field, _)| field == "status").cloned().collect();
    let mut new = old.clone();
    for set in sets() {
        let assigned = intent
            .assignments
            .iter()
            .filter(|assignment| assignment.set.path == set.path)
            .map(|assignment| &assignment.value);
        let is_ours = || {
            owners_of(&live)
                .iter()
                .any(|owner| owner.manager() == manager && owner.fields.at(&field_names(&set.path)).is_some())
        };
        let is_plain = intent.rule.sets.iter().any(|plain| plain.path == set.path);
        match assigned.max_by_key(|value| !value.is_null()) {
            Some(Value::Null) => set.path.remove(&mut new),
            Some(value) if is_writable(reaction, set) => {
                set.path.set(&mut new, declared_part(value, shape.at(&set.path.0).unwrap_or(Shape::any())))
            }
            // A `when` withdraws only what it wrote.
            None if !is_plain && is_ours() => set.path.remove(&mut new),
            Some(_) | None => {}
        }
    }
    match shape.at(&crate::object::Path::of(&CONDITIONS).0) {
        Some(list) => {
            intent.conditions.iter().for_each(|condition| keep_condition(reaction, &mut new, condition, list.item()))
        }
        None if intent.conditions.is_empty() => {}
        None => reaction.report(
            Severity::Error,
            "no condition can be kept: the schema does not declare `status.conditions`",
            "add it to the CRD",
        ),
    }
    let typed = context.catalog.of(&live).is_some_and(|schema| !schema.custom);
    let status_shape = shape.field_or_any("status");
    let stored = |holder: &Value| value!({"status": stored_form(holder.get("status").unwrap_or(&Value::empty_map()), status_shape, typed)});
    let (changes, written) = (diff(&stored(&old), &stored(&new)), stored(&new));
    let lacking: Vec<String> = status_shape
        .required
        .iter()
        .filter(|field| written.at(&["status", field]).is_none())
        .map(|field| format!("status.{field}"))
        .collect();
    if changes.is_empty() {
        return;
    } else if !lacking.is_empty() && !typed {
        let message = format!("the status is not written yet: the CRD requires {}", listed(&lacking, 6, "and"));
        return reaction.report(Severity::Warn, message, "the object's own controller has to write those first");
    }
    let after = live.edited(|value| {
        value.set_at(&["status"], new.get("status").cloned().unwrap_or_default());
        if !intent.rule.whens.is_empty() {
            value.set_at(&["metadata", "managedFields"], with_status_owner(reaction, &manager));
        }
    });
    let step = Step::on(
        Action::Set,
        &live,
        Some(after),
        Write::Status { patch: merge_patch(&old, &new), manager },
        Phase::Marks.into(),
    );
    reaction.push(Some(step.showing(shown(changes, &intent.assignments))));
}

/// The server records who wrote a status field. A preview has to as well, or a `when` could never withdraw one.
fn with_status_owner(reaction: &Reaction<'_>, manager: &str) -> Value {
    let mut written = Value::empty_map();
    for assignment in reaction.intent.assignments.iter().filter(|assignment| assignment.set.path.starts_at("status")) {
        assignment.set.path.set(&mut written, true.into());
    }
    let mut owners = owners_of(&reaction.object);
    owners.retain(|owner| owner.manager() != manager || owner.subresource() != "status");
    owners.push(Owner::status_writer(manager, reaction.object.api_version(), Fields::of(&written, Shape::any())));
    managed_fields(&owners)
}

fn keep_condition(
    reaction: &Reaction<'_>,
    holder: &mut Value,
    (condition, holds, message): &(&Condition, bool, String),
    shape: Shape<'_>,
) {
    let mut conditions = holder.items_at(&CONDITIONS).to_vec();
    let index =
        conditions.iter().position(|entry| entry.str_at(&["type"]) == Some(&condition.name)).unwrap_or_else(|| {
            conditions.push(value!({"type": condition.name}));
            conditions.len() - 1
        });
    let (entry, status) = (&mut conditions[index], if *holds { "True" } else { "False" });
    if entry.str_at(&["status"]) != Some(status) || entry.get("lastTransitionTime").is_none() {
        entry.set_at(&["lastTransitionTime"], time::format_time(reaction.context.now));
    }
    let word: String =
        condition.name.rsplit('/').next().unwrap_or_default().chars().filter(char::is_ascii_alphanumeric).collect();
    entry.set_at(&["status"], status);
    entry.set_at(&["reason"], format!("{}{word}", if *holds { "" } else { "Not" }));
    entry.set_at(&["message"], cut(message, LONGEST_MESSAGE));
    if message.is_empty() && !shape.required.is_empty() && !shape.required.iter().any(|field| field == "message") {
        entry.remove_at(&["message"]);
    }
    // Built-in conditions gain this field behind feature gates, and drop it silently without them.
    let is_custom = reaction.context.catalog.of(&reaction.object).is_none_or(|schema| schema.custom);
    if let Some(generation) = reaction.object.generation().filter(|_| is_custom) {
        entry.set_at(&["observedGeneration"], generation);
    }
    *entry = declared_part(entry, shape);
    holder.set_at(&CONDITIONS, conditions);
}
