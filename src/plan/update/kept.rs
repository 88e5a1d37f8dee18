//! Findings about values that a manifest would lose, or does not get to remove.

use super::target::Target;
use crate::diagnostic::Severity;
use crate::eval::{Finding, FindingOrigin};
use crate::object::{Object, Path, Value, secret};
use crate::plan::model::Context;
use crate::plan::rotation::added_keys;
use crate::plan::server::{Prediction, REPLICAS, data_keys};
use crate::wording::listed;

/// Applied as it stands, such a Secret could come out empty.
pub fn malformed_secret(target: &Target<'_>) -> Option<Finding> {
    let path = secret::malformed_place(target.written.value())?;
    let (expected, help) = match path.0.len() {
        1 => ("a map of strings", "write each entry as `key: value`, with a space after the colon"),
        _ => ("a string", "quote it"),
    };
    let message = format!("`{path}` must be {expected}");
    Some(target.finding(FindingOrigin::Kmolt, Severity::Error, message).at([path]).help(help))
}

/// A template whose variable is not set leaves `password:`, with nothing after it.
pub fn emptied_key(target: &Target<'_>, prediction: &Prediction) -> Option<Finding> {
    let is_lost = |key: &str| {
        prediction.old.value().at(&["data", key]).is_some() && prediction.new.value().at(&["data", key]).is_none()
    };
    let entries = target.written.value().entries_at(&["stringData"]);
    let (key, _) = entries.iter().find(|(key, value)| *value == Value::Null && is_lost(key))?;
    let path = Path::of(&["stringData", key]);
    let finding = target.finding(
        FindingOrigin::Kmolt,
        Severity::Error,
        format!("`{path}` has no value, and the live one would be lost"),
    );
    Some(finding.at([path]).help("give it one or, to remove the key, leave it out"))
}

pub fn restored_scale(target: &Target<'_>, prediction: &Prediction) -> Option<Finding> {
    let count = prediction.restored_scale?;
    let message = format!(
        "it keeps its {count} replicas: it looks restored from a backup, so it may have been scaled on purpose"
    );
    let finding = target.finding(FindingOrigin::Kmolt, Severity::Warn, message).at([Path::of(&REPLICAS)]);
    Some(finding.help("set the count with `kubectl scale`, or lower it to the manifest's with `--force-conflicts`"))
}

/// Helm itself would remove such a key, so its users are told that kmolt does not.
pub fn keys_of_helm(target: &Target<'_>, live: &Object, prediction: &Prediction) -> Option<Finding> {
    let helm = prediction.ownership.others.iter().find(|owner| owner.manager() == "helm")?;
    let keys: Vec<Path> =
        data_keys(live).iter().filter(|[section, key]| helm.has_key(section, key)).map(|key| Path::of(key)).collect();
    if keys.is_empty() {
        return None;
    }
    let message = format!("it keeps {}, which Helm wrote and the manifest lacks", listed(&keys, 3, "and"));
    let help = "Helm may have generated the only copy; put it in the manifest, or remove it with `kubectl edit`";
    Some(target.finding(FindingOrigin::Kmolt, Severity::Warn, message).help(help))
}

/// An old revision is frozen, so it cannot be given what has been added since.
pub fn keys_that_reuse_loses(context: Context<'_>, target: &Target<'_>, reused: &Object) -> Option<Finding> {
    let previous = target.previous.as_ref()?;
    let mut keys = added_keys(context, target.rotation?, previous);
    keys.retain(|key| key.get(reused.value()).is_none());
    if keys.is_empty() {
        return None;
    }
    let message = format!(
        "going back to `{}` would lose {}, which another writer added to `{}`",
        reused.name(),
        listed(&keys, 3, "and"),
        previous.name()
    );
    let help = "put that in the manifest, or delete the old revision so that it is made anew with it";
    Some(target.finding(FindingOrigin::Kmolt, Severity::Deny, message).help(help))
}
