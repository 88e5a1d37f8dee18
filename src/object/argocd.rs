//! The annotations that Argo CD reads on an object.

use super::helm;
use super::identity::Object;

pub const HOOK: &str = "argocd.argoproj.io/hook";
pub const SYNC_OPTIONS: &str = "argocd.argoproj.io/sync-options";
const HOOK_DELETE_POLICY: &str = "argocd.argoproj.io/hook-delete-policy";

/// Whether the list in the annotation `key` has `wanted`.
fn lists(object: &Object, key: &str, wanted: &str) -> bool {
    object.annotation(key).is_some_and(|list| list.split(',').any(|item| item.trim() == wanted))
}

pub fn has_sync_option(object: &Object, option: &str) -> bool {
    lists(object, SYNC_OPTIONS, option)
}

/// Argo CD takes Helm's hooks for its own, whatever has rendered them.
pub fn is_hook(object: &Object) -> bool {
    match object.annotation(HOOK) {
        Some(phases) => phases.trim() != "Skip",
        None => object.annotation(helm::HOOK).is_some_and(|events| events != "crd-install"),
    }
}

pub fn is_skipped(object: &Object) -> bool {
    lists(object, HOOK, "Skip")
}

/// Argo CD cannot tell an install from an upgrade, so it runs Helm's hooks for either.
pub fn is_hook_of_sync(object: &Object) -> bool {
    if object.annotation(HOOK).is_some() {
        return ["PreSync", "Sync", "PostSync", "SyncFail"].iter().any(|phase| lists(object, HOOK, phase));
    }
    ["pre-install", "pre-upgrade", "post-install", "post-upgrade"].iter().any(|event| lists(object, helm::HOOK, event))
}

/// Whether a hook that has succeeded is still there when it is applied again.
pub fn outlives_its_run(hook: &Object) -> bool {
    let has_policy =
        |own, of_helm| lists(hook, HOOK_DELETE_POLICY, own) || lists(hook, helm::HOOK_DELETE_POLICY, of_helm);
    has_policy("HookFailed", "hook-failed")
        && !has_policy("HookSucceeded", "hook-succeeded")
        && !has_policy("BeforeHookCreation", "before-hook-creation")
}
