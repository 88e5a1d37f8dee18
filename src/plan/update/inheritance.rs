//! What an object's successor keeps, and what it loses, of the fields that are not in the manifest.

use super::target::Target;
use crate::diagnostic::Severity;
use crate::ir::Rule;
use crate::object::{Object, Path, Value, marks};
use crate::plan::model::{Context, Plan};
use crate::plan::server::{Fields, MANAGER, Owner, Prediction, managed_fields};
use crate::wording::listed;

const REPLICAS: [&str; 2] = ["spec", "replicas"];
const OWNERS: [&str; 2] = ["metadata", "ownerReferences"];
const LABELS: &[&str] = &["metadata", "labels"];
/// The maps whose entries are inherited one by one.
const MAPS: [&[&str]; 4] = [LABELS, &["metadata", "annotations"], &["data"], &["binaryData"]];

/// What these write is about the old object, such as the volume that it is bound to, and they will write it anew.
fn is_control_plane(owner: &Owner) -> bool {
    ["kube-controller-manager", "kube-scheduler", "kubelet", "k3s"].contains(&owner.manager())
        || owner.subresource() == "status"
}

/// The places in `kept` that a successor made from `body` may have from `owner`.
fn heritable<'k>(kept: &'k Value, body: &Value, owner: &Owner) -> Vec<Vec<&'k str>> {
    let mut places = Vec::new();
    for map in MAPS.into_iter().filter(|map| *map == LABELS || !is_control_plane(owner)) {
        for (key, _) in kept.entries_at(map) {
            let place = [map, &[key.as_str()]].concat();
            // Consent to a deletion was given for the old object alone.
            if !marks::is_bookkeeping(key) && key != marks::ALLOW_DELETE && body.at(&place).is_none() {
                places.push(place);
            }
        }
    }
    if owner.subresource() == "scale" || body.at(&REPLICAS).is_none() {
        places.push(REPLICAS.into());
    }
    places
}

/// `body` with what it inherits, and the `managedFields` that keep those fields from being ours.
pub fn inherit(context: Context<'_>, body: &Object, prediction: &Prediction) -> (Object, Option<Value>) {
    let kept = prediction.new.value();
    let mut successor = body.value().clone();
    let mut ours = Fields::of_object(body.value(), context.catalog.shape_of(body));
    let mut managers = Vec::new();
    for owner in &prediction.ownership.others {
        let mut theirs = owner.fields.clone();
        let mut inherited = Fields::default();
        for place in heritable(kept, body.value(), owner) {
            let field = theirs.take(&place);
            if !field.is_empty()
                && let Some(value) = kept.at(&place)
            {
                successor.set_at(&place, value.clone());
                ours.take(&place);
                inherited.add(field);
            }
        }
        if !inherited.is_empty() {
            managers.push(owner.with_fields(inherited));
        }
    }
    // Without its owners the replacement would outlive them. And where no manifest gives `replicas`, the server
    // does not record who scaled it. Both stay nobody's field, so that no apply removes them.
    let defaulted = context.with_defaults(body);
    for place in [OWNERS, REPLICAS] {
        if let Some(value) = kept.at(&place)
            && successor.at(&place).is_none()
            && defaulted.value().at(&place) != Some(value)
        {
            successor.set_at(&place, value.clone());
        }
    }
    if managers.is_empty() && successor == *body.value() {
        return (body.clone(), None);
    }
    managers.push(Owner::applier(MANAGER, body.api_version(), ours));
    (body.with_value(successor), Some(managed_fields(&managers)))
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
