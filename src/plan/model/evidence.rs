//! What is known around the objects that may be deleted, and what could not be found out.

use std::collections::{BTreeSet, HashMap, HashSet};

use super::context::Context;
use super::directory::Directory;
use super::mention::Search;
use super::mentions::mentions;
use super::references::all_references;
use crate::object::{GroupKind, Key, Object, Store, Text};

/// What a read was to answer.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Question {
    /// Does an object refer to it, as a fact describes?
    Referrers,
    /// Does any other object have its name in it?
    Mentions,
    /// Would an object that holds data be deleted with it?
    Dependents,
}

/// A read that failed, so that its question is open.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Gap {
    pub question: Question,
    /// What is not known, as a clause: "`pods` cannot be listed".
    pub what: String,
    pub cause: String,
}

/// It is read only to judge deletions. No plan acts on it.
#[derive(Debug, Default)]
pub struct Evidence {
    /// Referrers, objects that hold data, and the owners of both.
    pub objects: Store,
    /// By the object whose deletion they concern.
    pub gaps: HashMap<Key, Vec<Gap>>,
    /// The UIDs of objects that have been deleted, so that their dependents are about to be.
    pub gone: HashSet<Text>,
    /// Manifests that the live objects do not reflect, because they are paused or have finished.
    pub unapplied: Store,
    /// Objects such as HelmReleases, whose data is in other objects that are judged one by one.
    pub itemised: HashSet<Key>,
}

/// Whether objects of this group can use others. Bundles, reports and metrics only tell of them.
pub fn may_have_users(group: &str) -> bool {
    !["kmolt.dev", "openreports.io", "wgpolicyk8s.io", "reports.kyverno.io"].contains(&group)
        && !group.ends_with("metrics.k8s.io")
}

/// Nothing is known of the fields of a custom kind. Those of a built-in one say what they name.
pub fn search_for(context: Context<'_>, kind: &GroupKind) -> Search {
    if context.catalog.is_built_in_group(&kind.group) { Search::Strict } else { Search::Loose }
}

/// Which objects may name, or be owned by, a given one. Its answers are candidates, to be checked against the objects.
#[derive(Debug, Default)]
pub struct Neighbours {
    by_name: Directory<()>,
    by_owner: HashMap<Text, BTreeSet<Key>>,
    by_uid: HashMap<Text, Key>,
}

impl Neighbours {
    pub fn insert(&mut self, context: Context<'_>, object: &Object) {
        for (name, namespace) in named_by(context, object) {
            self.by_name.insert((&name, &namespace), object.key(), ());
        }
        for (owner, _) in object.owners() {
            self.by_owner.entry(owner.into()).or_default().insert(object.key().clone());
        }
        if let Some(uid) = object.uid() {
            self.by_uid.insert(uid.into(), object.key().clone());
        }
    }

    pub fn remove(&mut self, context: Context<'_>, object: &Object) {
        for (name, namespace) in named_by(context, object) {
            self.by_name.remove((&name, &namespace), object.key());
        }
        for (owner, _) in object.owners() {
            let Some(dependents) = self.by_owner.get_mut(owner) else { continue };
            dependents.remove(object.key());
            if dependents.is_empty() {
                self.by_owner.remove(owner);
            }
        }
        if let Some(uid) = object.uid() {
            self.by_uid.remove(uid);
        }
    }

    pub fn naming(&self, key: &Key) -> BTreeSet<&Key> {
        self.by_name.near(key.address()).map(|(user, ())| user).collect()
    }

    pub fn owned_by(&self, uid: &str) -> impl Iterator<Item = &Key> + use<'_> {
        self.by_owner.get(uid).into_iter().flatten()
    }

    pub fn with_uid(&self, uid: &str) -> Option<&Key> {
        self.by_uid.get(uid)
    }
}

/// Each name that `object` may refer to, with its namespace.
pub fn named_by(context: Context<'_>, object: &Object) -> Vec<(Text, Text)> {
    let is_event = object.kind().is("", "Event") || object.kind().is("events.k8s.io", "Event");
    if is_event || !may_have_users(&object.kind().group) {
        return Vec::new();
    }
    let described =
        all_references(context.rules, object).into_iter().map(|reference| (reference.name, reference.namespace));
    let guessed = mentions(object, search_for(context, object.kind()))
        .into_iter()
        .map(|mention| (mention.name, mention.namespace));
    described.chain(guessed).collect()
}
