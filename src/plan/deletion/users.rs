//! Who uses an object: by a reference that a fact describes, or by having its name somewhere.

use std::collections::HashSet;

use crate::ir::{Relation, RuleSet};
use crate::object::{Key, Object, Value};
use crate::plan::model::evidence::search_for;
use crate::plan::model::mention::{Mention, Search};
use crate::plan::model::mentions::mentions;
use crate::plan::model::references::all_references;
use crate::plan::model::{Context, World};

/// The control plane removes these by itself. `orphan` is not among them, as it leaves the dependents running.
const PASSING_FINALIZERS: [&str; 2] = ["foregroundDeletion", "batch.kubernetes.io/job-tracking"];

pub struct User<'w> {
    pub object: &'w Object,
    /// Where it has the name, if no fact describes a reference to it.
    pub mention: Option<Mention>,
}

impl User<'_> {
    /// Whether a fact describes the reference, or its field says the kind of `key`.
    pub fn is_certain(&self, key: &Key) -> bool {
        // A binding only grants rights to its subjects, and needs none of them.
        let is_subject = |mention: &Mention| {
            self.object.kind().group == "rbac.authorization.k8s.io" && mention.at.starts_at("subjects")
        };
        self.mention.as_ref().is_none_or(|mention| mention.may_name(key, Search::Strict) && !is_subject(mention))
    }
}

/// Described users come first.
pub fn users_of<'w>(context: Context<'_>, world: &'w World, target: &Object) -> Vec<User<'w>> {
    let mut users = Vec::new();
    for key in world.neighbours(context).naming(target.key()) {
        let versions = world.known(key).into_iter().chain(world.evidence().unapplied.get(key));
        for object in versions.filter(|object| !is_same_object(object, target)) {
            users.extend(as_user(context, object, target.key()));
        }
    }
    users.sort_by_key(|user| user.mention.is_some());
    users
}

/// A denial fails a pull request, so it takes more than a name in any field: the field has to say the kind. There are
/// none if a controller writes the object from now on, as an ExternalSecret's does.
pub fn users_that_deny_removal<'w>(
    context: Context<'_>,
    mut users: Vec<User<'w>>,
    key: &Key,
    going: &HashSet<&Key>,
) -> Vec<User<'w>> {
    let writes_it = |user: &User<'_>| {
        let references = all_references(context.rules, user.object);
        references.iter().any(|reference| reference.names(key) && reference.fact.relation.writes())
    };
    if users.iter().any(|user| !going.contains(user.object.key()) && writes_it(user)) {
        return Vec::new();
    }
    users.retain(|user| user.is_certain(key));
    users
}

/// The objects that a fact says the controller of `owner` creates, and that are deleted with it.
pub fn owned_keys(rules: &RuleSet, owner: &Object) -> Vec<Key> {
    let references = all_references(rules, owner);
    let owning = references.iter().filter(|reference| reference.fact.relation == Relation::Owns);
    owning.flat_map(|reference| reference.literal_targets()).collect()
}

/// The described users of `key`, which `owner` owns. There are none if another object will make it again.
pub fn users_of_owned<'w>(context: Context<'_>, world: &'w World, owner: &Object, key: &Key) -> Vec<&'w Object> {
    let mut users = Vec::new();
    for object in world.neighbours(context).naming(key).into_iter().filter_map(|key| world.known(key)) {
        if is_same_object(object, owner) {
            continue;
        }
        let mut references = all_references(context.rules, object);
        references.retain(|reference| reference.names(key) && !reference.is_ambiguous_for(key));
        if references.iter().any(|reference| reference.fact.relation.writes()) {
            return Vec::new();
        }
        if !references.is_empty() {
            users.push(object);
        }
    }
    users
}

/// One object can be served in two groups.
fn is_same_object(a: &Object, b: &Object) -> bool {
    a.key() == b.key() || (a.uid().is_some() && a.uid() == b.uid())
}

fn as_user<'w>(context: Context<'_>, object: &'w Object, target: &Key) -> Option<User<'w>> {
    let references = all_references(context.rules, object);
    if references.iter().any(|reference| reference.names(target)) {
        return Some(User { object, mention: None });
    }
    let search = search_for(context, object.kind());
    // A fact may say nothing of a namespace in another field.
    let is_described = |mention: &Mention| {
        let address = (mention.name.as_str(), mention.namespace.as_str());
        references.iter().any(|reference| reference.at == mention.at && reference.address() == address)
    };
    let found = mentions(object, search)
        .into_iter()
        .filter(|mention| mention.may_name(target, search) && !is_described(mention));
    let mention = found.min_by_key(|mention| !mention.may_name(target, Search::Strict))?;
    Some(User { object, mention: Some(mention) })
}

/// Whether `user` is only a record of the past, which starts no more containers.
pub fn is_idle(user: &Object) -> bool {
    let count = |field: &[&str]| user.value().at(field).and_then(Value::as_int);
    match (user.kind().group.as_str(), user.kind().kind.as_str()) {
        ("apps", "ControllerRevision") => true,
        ("apps", "ReplicaSet") => user.has_controller() && count(&["spec", "replicas"]) == Some(0),
        ("batch", "Job") => ["Complete", "Failed"].iter().any(|end| user.condition(end, "True").is_some()),
        ("", "Pod") => matches!(user.value().str_at(&["status", "phase"]), Some("Succeeded" | "Failed")),
        _ => false,
    }
}

/// Whether a user will be gone once the deletions in `going` are done.
pub enum Fate<'w> {
    Stays,
    /// It needs these deletions for that. There are none if it is on its way already.
    GoesWith(Vec<&'w Key>),
}

pub fn fate_of<'w>(context: Context<'_>, world: &'w World, user: &'w Object, going: &HashSet<&Key>) -> Fate<'w> {
    let mut deletions = Vec::new();
    let mut seen = HashSet::from([user.key()]);
    let mut open = vec![user];
    while let Some(object) = open.pop() {
        // A controller may need what the object names in order to finalize it.
        if has_lasting_finalizer(object) {
            return Fate::Stays;
        }
        if going.contains(object.key()) {
            deletions.push(object.key());
            continue;
        }
        if object.is_terminating() {
            continue;
        }
        if object.owners().next().is_none() {
            return Fate::Stays;
        }
        // The garbage collector deletes an object when all of its owners are gone.
        for (uid, _) in object.owners().filter(|(uid, _)| !world.evidence().gone.contains(*uid)) {
            match world.neighbours(context).with_uid(uid).and_then(|key| world.known(key)) {
                Some(owner) if seen.insert(owner.key()) => open.push(owner),
                _ => return Fate::Stays,
            }
        }
    }
    Fate::GoesWith(deletions)
}

fn has_lasting_finalizer(object: &Object) -> bool {
    let mut finalizers = object.value().items_at(&["metadata", "finalizers"]).iter().filter_map(Value::as_str);
    finalizers.any(|finalizer| !PASSING_FINALIZERS.contains(&finalizer))
}
