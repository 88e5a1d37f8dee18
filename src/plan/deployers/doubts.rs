//! What is worth a look before an object is deleted, and too uncertain for a denial.

use std::collections::HashSet;

use crate::diagnostic::Severity;
use crate::eval::{Finding, FindingOrigin};
use crate::object::{Key, Object, api_version, value};
use crate::plan::deletion::provenance::has_consent;
use crate::plan::deletion::{owned_keys, users_of};
use crate::plan::model::{Context, World};

/// `going` has all the objects that are deleted.
pub fn doubts(context: Context<'_>, world: &World, object: &Object, going: &HashSet<&Key>) -> Vec<Finding> {
    if has_consent(object) {
        return Vec::new();
    }
    let mut messages = Vec::from_iter(possible_user(context, world, object, going));
    for key in owned_keys(context.rules, object) {
        messages.extend(user_of_owned(context, world, &key, going));
    }
    if !context.catalog.is_built_in_group(&object.kind().group)
        && context.rules.facts_of_kind(object.kind()).next().is_none()
    {
        messages.push("it is deleted, and kmolt does not know whether this kind holds data".into());
    }
    messages.into_iter().map(|message| Finding::new(FindingOrigin::Kmolt, Severity::Warn, object, message)).collect()
}

/// A certain one is the gate's to report.
fn possible_user(context: Context<'_>, world: &World, object: &Object, going: &HashSet<&Key>) -> Option<String> {
    let mut users = users_of(context, world, object);
    users.retain(|user| !going.contains(user.object.key()));
    if users.iter().any(|user| user.is_certain(object.key())) {
        return None;
    }
    let user = users.first()?;
    Some(format!("it is deleted, and {} has its name at `{}`", user.object.key(), user.mention.as_ref()?.at))
}

/// The gate knows only the described users of what a controller makes, such as an ExternalSecret's Secret.
fn user_of_owned(context: Context<'_>, world: &World, key: &Key, going: &HashSet<&Key>) -> Option<String> {
    let api_version = api_version(&key.kind.group, "v1");
    let owned = value!({"apiVersion": api_version, "kind": key.kind.kind, "metadata": {"name": key.name, "namespace": key.namespace}});
    let mut users = users_of(context, world, &Object::new(owned, None));
    users.retain(|user| !going.contains(user.object.key()) && user.is_certain(key));
    // Described users come first. One of those is either denied, or makes the object again.
    let user = users.first()?;
    Some(format!(
        "{key} is deleted with it, and {} has that name at `{}`",
        user.object.key(),
        user.mention.as_ref()?.at
    ))
}
