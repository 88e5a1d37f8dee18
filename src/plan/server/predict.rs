//! What the server would store after an apply, and so what counts as a change.

use super::fields::Fields;
use super::merge::merge;
use super::owner::{MANAGER, Owner, owners_of};
use super::ownership::Ownership;
use super::takeover::{has_restored, was_applied_by_kmolt};
use crate::eval::{defaults_for_checks, with_defaults};
use crate::object::diff::{Change, diff, differs_under, merge_patch};
use crate::object::shown::{Secrecy, ShownChange};
use crate::object::{Object, Path, Text, Value, marks, secret};
use crate::plan::model::{Apply, Conflicts, Context};
use crate::schema::stored::respelled;

pub const REPLICAS: [&str; 2] = ["spec", "replicas"];

pub struct Prediction {
    /// What is sent.
    pub body: Object,
    /// The live object and its successor, both with their defaults.
    pub old: Object,
    pub new: Object,
    pub changes: Vec<Change>,

    /// The successor before it gets its defaults.
    pub merged: Value,
    /// Changed fields that someone else owns, with the owner's name.
    pub conflicts: Vec<(Path, Text)>,
    pub ownership: Ownership,
    /// The replica count that a restore brought back, if the manifest's lower one is left out for it.
    pub restored_scale: Option<i64>,
    /// The fields that the server would ask to have forced, as `managedFields` names them.
    contested: Vec<Vec<Text>>,
    is_custom: bool,
}

/// A manifest as kmolt sends it.
pub fn body_of(manifest: &Object) -> Object {
    let mut body = marks::without_server_fields(&manifest.value().without_nulls());
    marks::retain(&mut body, |key| key != marks::LAST_APPLIED);
    secret::fold_string_data(&mut body);
    // An aggregated ClusterRole is written with `rules: []`, for its controller to fill.
    if manifest.kind().is("rbac.authorization.k8s.io", "ClusterRole")
        && body.get("aggregationRule").is_some()
        && body.items_at(&["rules"]).is_empty()
    {
        body.remove_at(&["rules"]);
    }
    manifest.with_value(body)
}

/// `body` is what [`body_of`] gave, under the name of `live`.
pub fn predict(context: Context<'_>, live: &Object, body: &Object) -> Prediction {
    let restored_scale = restored_scale(context, live, body);
    let mut body = body.clone();
    if restored_scale.is_some() {
        body = body.edited(|value| {
            value.remove_at(&REPLICAS);
        });
    }
    let ownership = Ownership::of(live, body.value(), context.catalog.shape_of(&body));
    Prediction { restored_scale, ..predict_with(context, live, &body, ownership) }
}

/// For a `body` that is the same as the earlier manifest, which needs neither ownership nor a merge. Only checks and
/// validation may read the result, since it lacks the defaults that they cannot see.
pub fn predict_unchanged(context: Context<'_>, body: &Object) -> Prediction {
    let Context { rules, catalog, .. } = context;
    let stored = match context.options.validator {
        Some(_) => with_defaults(rules, catalog, body, None),
        None if rules.rules.iter().any(|rule| rule.selection.admits_kind(body)) => {
            defaults_for_checks(rules, catalog, body)
        }
        None => body.clone(),
    };
    Prediction {
        body: body.clone(),
        old: stored.clone(),
        merged: stored.value().clone(),
        new: stored,
        changes: Vec::new(),
        conflicts: Vec::new(),
        ownership: Ownership::default(),
        restored_scale: None,
        contested: Vec::new(),
        is_custom: catalog.of(body).is_none_or(|schema| schema.custom),
    }
}

/// A restore loses the record of who scaled the object, and scaling a StatefulSet down can delete its claims.
fn restored_scale(context: Context<'_>, live: &Object, body: &Object) -> Option<i64> {
    let current = live.value().at(&REPLICAS)?.as_int()?;
    let wanted = body.value().at(&REPLICAS)?.as_int()?;
    if wanted >= current || context.options.conflicts == Conflicts::TakeFieldsAndObjects {
        return None;
    }
    let mut writers = owners_of(live);
    writers.retain(|owner| owner.fields.at(&REPLICAS).is_some());
    let is_restored = !writers.is_empty() && writers.iter().all(|owner| has_restored(owner, live));
    let can_hold_data = context.rules.facts_of_kind(live.kind()).any(|facts| !facts.holds_data.is_empty());
    (is_restored && (can_hold_data || was_applied_by_kmolt(live))).then_some(current)
}

pub fn predict_with(context: Context<'_>, live: &Object, body: &Object, ownership: Ownership) -> Prediction {
    let Context { rules, catalog, .. } = context;
    let shape = catalog.shape_of(body);
    let old = live.edited(|value| {
        value.set_at(&["apiVersion"], body.api_version());
        value.remove_at(&["metadata", "managedFields"]);
    });
    let old = with_defaults(rules, catalog, &old, None);
    let mut sent = respelled(body.value(), old.value(), shape);
    if ownership.autoscaler().is_some() {
        sent.remove_at(&REPLICAS);
    }
    let (merged, contested) = merge(old.value(), &sent, &ownership, shape);
    let new = with_defaults(rules, catalog, &body.with_value(merged.clone()), Some(old.value()));
    let new = new.with_value(respelled(new.value(), old.value(), shape));
    let changes = if old.value().is_same(new.value()) {
        Vec::new()
    } else {
        diff(&marks::content(old.value()), &marks::content(new.value()))
    };
    let is_real = |path: &Path| changes.iter().any(|change| change.path.overlaps(path));
    let conflicts = contested.iter().filter(|conflict| !conflict.owner.can_be_overruled() && is_real(&conflict.path));
    let conflicts = conflicts.map(|conflict| (conflict.path.clone(), conflict.owner.manager().into())).collect();
    let contested = contested.into_iter().map(|conflict| conflict.keys).collect();
    Prediction {
        body: body.with_value(sent),
        old,
        new,
        changes,
        merged,
        conflicts,
        ownership,
        restored_scale: None,
        contested,
        is_custom: catalog.of(body).is_none_or(|schema| schema.custom),
    }
}

impl Prediction {
    pub fn changes_under(&self, paths: &[Path]) -> impl Iterator<Item = &Change> {
        let changed: Vec<&Path> =
            paths.iter().filter(|path| differs_under(self.old.value(), self.new.value(), path)).collect();
        self.changes.iter().filter(move |change| changed.iter().any(|path| path.overlaps(&change.path)))
    }

    /// The changes as a plan shows them.
    pub fn shown_changes(&self, secrecy: &Secrecy) -> Vec<ShownChange> {
        secrecy.show_diff(&marks::content(self.old.value()), &marks::content(self.new.value()))
    }

    /// With no record of ownership the server gives every field to the manager `before-first-apply`.
    pub fn needs_force(&self) -> bool {
        !self.contested.is_empty() || self.ownership.is_untracked
    }

    pub fn to_apply(&self) -> Apply {
        // An earlier manifest is on no server, so nothing will be sent.
        let takeover = (self.ownership.needs_takeover && self.old.uid().is_some()).then(|| {
            let applier = Owner::applier(MANAGER, self.body.api_version(), self.ownership.ours.clone());
            self.ownership.after(&applier, &[])
        });
        let emptying = self.emptying_patch();
        let as_one_patch =
            (takeover.is_some() || emptying.is_some()).then(|| merge_patch(self.old.value(), self.new.value()));
        Apply { body: self.body.value().clone(), takeover, emptying, as_one_patch, force: self.needs_force() }
    }

    /// A merge patch that removes the fields of each map that is applied as `{}`. Only custom resources need it.
    fn emptying_patch(&self) -> Option<Value> {
        if !self.is_custom {
            return None;
        }
        let mut patch = None;
        for change in self.changes.iter().filter(|change| !change.path.starts_at("metadata")) {
            if let Some(field) = self.field_of_emptied_map(&change.path) {
                field.set(patch.get_or_insert(Value::Null), Value::Null);
            }
        }
        patch
    }

    /// The start of `path` that is a removed field of a map that is applied as `{}`, if there is one.
    fn field_of_emptied_map(&self, path: &Path) -> Option<Path> {
        let start = |length: usize| Path(path.0[..length].to_vec());
        let is_emptied = |length: &usize| start(*length).get(self.body.value()) == Some(&Value::empty_map());
        let field = start((1..path.0.len()).find(is_emptied)? + 1);
        let is_outside_lists = field.0.iter().all(|segment| segment.as_field().is_some());
        (is_outside_lists && field.get(self.new.value()).is_none()).then_some(field)
    }

    /// `live` after the apply. An earlier manifest stays a manifest, without defaults.
    pub fn result(&self, context: Context<'_>, live: &Object, manager: &str) -> Object {
        let shape = context.catalog.shape_of(&self.body);
        let mut value = self.new.value().clone();
        if live.uid().is_none() {
            let mut earlier = live.value().without_nulls();
            secret::fold_string_data(&mut earlier);
            value = merge(&earlier, self.body.value(), &self.ownership, shape).0;
        }
        if live.uid().is_some() || manager != MANAGER || live.value().at(&["metadata", "managedFields"]).is_some() {
            let applier = Owner::applier(manager, self.body.api_version(), Fields::of_object(self.body.value(), shape));
            let taken: Vec<&[Text]> = self.contested.iter().map(Vec::as_slice).collect();
            value.set_at(&["metadata", "managedFields"], self.ownership.after(&applier, &taken));
        }
        live.with_value(value)
    }
}
