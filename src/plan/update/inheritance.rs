//! What an object's successor keeps, and what it loses, of the fields that are not in the manifest.

use super::target::Target;
use crate::diagnostic::Severity;
use crate::ir::Rule;
use crate::object::{Object, Path, Segment, Value, marks};
use crate::plan::model::record::Inheritance;
use crate::plan::model::{Context, Plan};
use crate::plan::rotation::added_keys;
use crate::plan::server::{Fields, MANAGER, Owner, Prediction, REPLICAS, managed_fields, owners_of};
use crate::wording::listed;

const OWNERS: [&str; 2] = ["metadata", "ownerReferences"];
const LABELS: &[&str] = &["metadata", "labels"];
/// The maps whose entries are inherited one by one.
const MAPS: [&[&str]; 4] = [LABELS, &["metadata", "annotations"], &["data"], &["binaryData"]];

/// What these write is about the old object, such as the volume that it is bound to, and they will write it anew.
fn is_control_plane(owner: &Owner) -> bool {
    ["kube-controller-manager", "kube-scheduler", "kubelet", "k3s"].contains(&owner.manager())
        || owner.subresource() == "status"
}

/// The entries of those maps that `kept` has and `body` lacks.
fn entries_left_out<'k>(kept: &'k Value, body: &Value) -> Vec<Vec<&'k str>> {
    let mut places = Vec::new();
    for map in MAPS {
        for (key, _) in kept.entries_at(map) {
            let place = [map, &[key.as_str()]].concat();
            // Consent to a deletion was given for the old object alone.
            if !marks::is_bookkeeping(key) && key != marks::ALLOW_DELETE && body.at(&place).is_none() {
                places.push(place);
            }
        }
    }
    places
}

/// What a replacement keeps, of what an update in place would have kept.
pub fn of_recreation(context: Context<'_>, prediction: &Prediction) -> Inheritance {
    let Prediction { body, new, ownership, .. } = prediction;
    let mut places = entries_left_out(new.value(), body.value());
    places.retain(|place| {
        let mut writers = ownership.others.iter().filter(|owner| owner.fields.at(place).is_some()).peekable();
        // The server does not record who wrote a key through `stringData`.
        let is_unowned_key = writers.peek().is_none() && place[0] != "metadata";
        is_unowned_key || writers.any(|writer| place.starts_with(LABELS) || !is_control_plane(writer))
    });
    // Without its owners the replacement would outlive them.
    let defaulted = context.with_defaults(body);
    for place in [OWNERS, REPLICAS] {
        let has_writer = ownership.others.iter().any(|owner| owner.fields.at(&place).is_some());
        if body.value().at(&place).is_none() && (has_writer || new.value().at(&place) != defaulted.value().at(&place)) {
            places.push(place.into());
        }
    }
    select(context, body, new.value(), &ownership.others, &places)
}

/// What a new revision keeps of the one that it takes over from.
pub fn of_rotation(context: Context<'_>, rule: &Rule, body: &Object, previous: &Object) -> Inheritance {
    let added = added_keys(context, rule, previous);
    let mut places: Vec<Vec<&str>> =
        added.iter().map(|key| key.0.iter().filter_map(Segment::as_field).collect()).collect();
    places.retain(|place| body.value().at(place).is_none());
    let mut writers = owners_of(previous);
    writers.retain(|owner| !owner.is_deployer());
    select(context, body, previous.value(), &writers, &places)
}

/// What of a recorded inheritance applies to `body`, which may come from a later manifest than the record.
pub fn of_record(context: Context<'_>, body: &Object, recorded: &Inheritance) -> Inheritance {
    let mut places = entries_left_out(&recorded.values, body.value());
    places.push(REPLICAS.into());
    if body.value().at(&OWNERS).is_none() {
        places.push(OWNERS.into());
    }
    let writers: Vec<Owner> = recorded.managers.iter().map(Owner::of_entry).collect();
    select(context, body, &recorded.values, &writers, &places)
}

/// The values that `from` has at `places`, each with those of `writers` that own it.
fn select(context: Context<'_>, body: &Object, from: &Value, writers: &[Owner], places: &[Vec<&str>]) -> Inheritance {
    let mut values = Value::Null;
    for place in places {
        if let Some(value) = from.at(place) {
            values.set_at(place, value.clone());
        }
    }
    if values.is_null() {
        return Inheritance::default();
    }
    let all = Fields::of(&values, context.catalog.shape_of(body));
    let mut unowned = all.clone();
    let mut owners = Vec::new();
    for writer in writers {
        unowned.take_common(&writer.fields);
        owners.push(writer.with_fields(all.clone().take_common(&writer.fields)));
    }
    owners.push(Owner::of_inherited(body.api_version(), unowned));
    Inheritance { values, managers: managed_fields(&owners).items_at(&[]).to_vec() }
}

/// An object that is created with what it inherits.
pub struct Successor {
    /// What is sent. It says whose the inherited fields are, in case kmolt is stopped before it has given them back.
    pub body: Object,
    /// The object once they have been given back.
    pub after: Object,
}

pub fn inherit(context: Context<'_>, body: &Object, inherited: &Inheritance) -> Successor {
    if inherited.is_empty() {
        return Successor { body: body.clone(), after: body.clone() };
    }
    let whole = body.edited(|value| overlay(value, &inherited.values));
    let mut owners: Vec<Owner> = inherited.managers.iter().map(Owner::of_entry).collect();
    let mut ours = Fields::of_object(body.value(), context.catalog.shape_of(body));
    for owner in &owners {
        ours.take_common(&owner.fields);
    }
    owners.push(Owner::applier(MANAGER, body.api_version(), ours));
    Successor {
        body: with_earlier_managers(&whole, inherited.managers.clone()),
        after: whole.edited(|value| value.set_at(&["metadata", "managedFields"], managed_fields(&owners))),
    }
}

pub fn with_earlier_managers(object: &Object, managers: Vec<Value>) -> Object {
    object.edited(|value| value.set_at(&marks::place(marks::INHERITED), Value::from(managers).to_string()))
}

fn overlay(object: &mut Value, part: &Value) {
    match part {
        Value::Map(members) => {
            for (key, member) in members.iter() {
                overlay(object.entry(key), member);
            }
        }
        _ => *object = part.clone(),
    }
}

/// A plan's diff is that of an update in place, which would have kept what other writers set.
pub fn warn_of_losses(
    context: Context<'_>,
    target: &Target<'_>,
    rule: &Rule,
    successor: &Object,
    prediction: &Prediction,
    plan: &mut Plan,
) {
    let is_other_writer = |owner: &&Owner| !is_control_plane(owner) && !owner.manager().starts_with(MANAGER);
    let writers: Vec<&Owner> = prediction.ownership.others.iter().filter(is_other_writer).collect();
    if writers.is_empty() {
        return;
    }
    let successor = context.with_defaults(successor);
    let is_lost = |path: &Path| {
        let is_content = !path.0.is_empty() && !path.starts_at("metadata") && !path.starts_at("status");
        let kept = path.get(prediction.new.value());
        is_content && kept.is_some() && kept != path.get(successor.value())
    };
    for writer in writers {
        let lost: Vec<Path> = writer.fields.named_ends().into_iter().filter(is_lost).collect();
        if !lost.is_empty() {
            let message =
                format!("the new object lacks what `{}` wrote at {}", writer.manager(), listed(&lost, 3, "and"));
            let finding = target.finding(rule, Severity::Warn, message).at(lost);
            plan.findings.push(finding.help("put it in the manifest, unless that writer will add it again"));
        }
    }
}
