//! What an object's successor keeps, and what it loses, of the fields that are not in the manifest.

use super::fields::Fields;
use super::ownership::{MANAGER, Owner, managed_fields};
use super::predict::Prediction;
use super::update::Update;
use crate::diagnostic::Severity;
use crate::eval::with_defaults;
use crate::object::{Object, Path, Value, marks};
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

/// The entries of `kept` that `body` lacks and that a successor may have from `owner`.
fn heritable<'k>(kept: &'k Value, body: &Value, owner: &Owner) -> Vec<Vec<&'k str>> {
    let maps = MAPS.iter().filter(|map| **map == LABELS || !is_control_plane(owner));
    // Leave to delete was given for the old object alone.
    let keys = |map: &[&str]| {
        kept.entries_at(map)
            .iter()
            .map(|(key, _)| key.as_str())
            .filter(|key| !marks::is_bookkeeping(key) && *key != marks::ALLOW_DELETE)
    };
    maps.flat_map(|map| keys(map).map(move |key| [map, &[key][..]].concat()))
        .filter(|place| body.at(place).is_none())
        .collect()
}

impl Update<'_> {
    fn with_defaults(&self, object: &Object) -> Object {
        with_defaults(self.context.rules, self.context.catalog, object, None)
    }

    /// `body` with what it inherits, and the `managedFields` that keep those fields from being ours.
    pub(super) fn inherit(&self, body: &Object, prediction: &Prediction) -> (Object, Option<Value>) {
        let (kept, mut value) = (prediction.new.value(), body.value().clone());
        let mut ours = Fields::of_object(body.value(), self.context.catalog.shape_of(body));
        let mut heirs = Vec::new();
        for owner in &prediction.ownership.others {
            let is_scaler = owner.subresource() == "scale" || body.value().at(&REPLICAS).is_none();
            let (mut theirs, mut inherited) = (owner.fields.clone(), Fields::default());
            for place in heritable(kept, body.value(), owner).into_iter().chain(is_scaler.then(|| REPLICAS.into())) {
                let field = theirs.take(&place);
                if let Some(entry) = kept.at(&place).filter(|_| !field.is_empty()) {
                    value.set_at(&place, entry.clone());
                    ours.take(&place);
                    inherited.add(field);
                }
            }
            heirs.extend((!inherited.is_empty()).then(|| owner.with_fields(inherited)));
        }
        // Without its owners the replacement would outlive them. And where no manifest gives `replicas`, the server
        // does not record who scaled it. Both stay nobody's field, so that no apply removes them.
        let fresh = self.with_defaults(body);
        for place in [OWNERS, REPLICAS] {
            if let Some(field) =
                kept.at(&place).filter(|field| value.at(&place).is_none() && fresh.value().at(&place) != Some(field))
            {
                value.set_at(&place, field.clone());
            }
        }
        let applier = Owner::applier(MANAGER, body.api_version(), ours);
        let inherits = !heirs.is_empty() || value != *body.value();
        (body.with_value(value), inherits.then(|| managed_fields(heirs.iter().chain([&applier]))))
    }

    /// A plan's diff is that of an update in place, which would have kept these.
    pub(super) fn warn_of_losses(&mut self, rule: &str, successor: &Object, prediction: &Prediction) {
        let successor = self.with_defaults(successor);
        let is_lost = |path: &Path| {
            let kept = path.get(prediction.new.value());
            !path.0.is_empty()
                && !path.starts_at("metadata")
                && !path.starts_at("status")
                && kept.is_some()
                && kept != path.get(successor.value())
        };
        for owner in prediction
            .ownership
            .others
            .iter()
            .filter(|owner| !is_control_plane(owner) && !owner.manager().starts_with(MANAGER))
        {
            let lost: Vec<Path> = owner.fields.named_ends().into_iter().filter(is_lost).collect();
            if !lost.is_empty() {
                let message =
                    format!("the new object lacks what `{}` wrote at {}", owner.manager(), listed(&lost, 3, "and"));
                let finding = self.finding(crate::eval::FindingOrigin::rule(rule), Severity::Warn, message).at(lost);
                self.plan.findings.push(finding.help("put it in the manifest, unless that writer will add it again"));
            }
        }
    }
}
