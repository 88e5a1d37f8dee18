//! What must never happen, judged from what the other writers really did. It uses nothing of the planner.

use std::collections::{BTreeSet, HashMap, HashSet};

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use jiff::Timestamp;

use super::cluster::{Cluster, key, owner_uids};
use super::manifests::{GRACE_SECONDS, IDLE_SECONDS};
use crate::object::{Key, Object, Text, Value};

/// The ConfigMap or Secret that a workload or a Widget uses.
pub fn used_by(user: &Object) -> Option<Key> {
    let volume = user.value().items_at(&["spec", "template", "spec", "volumes"]).first().unwrap_or(&Value::Null);
    let config = volume.str_at(&["configMap", "name"]).or(user.value().str_at(&["spec", "config"]));
    let secret = volume.str_at(&["secret", "secretName"]).or(user.value().str_at(&["spec", "credentials"]));
    let used = config.map(|name| key("ConfigMap", name)).or(secret.map(|name| key("Secret", name)))?;
    Some(Key { namespace: user.namespace().into(), ..used })
}

pub fn is_record(object: &Object) -> bool {
    object.name().starts_with("kmolt-recreation-")
}

/// What one process of kmolt was given, and has seen.
#[derive(Default)]
pub struct Knowledge {
    /// Its whole input, with whatever was skipped of it.
    pub desired: Vec<Key>,
    /// The cluster's version when it last listed each kind.
    pub listed_at: HashMap<Text, u64>,
    /// The cluster's version when it read the Deployment for its plan, or that of its cache.
    pub planned_at: Option<u64>,
}

impl Knowledge {
    fn could_plan_for(&self, used: &Use) -> bool {
        self.planned_at.is_none_or(|planned| used.version <= planned)
    }
}

/// When the Deployment last used a revision, and its resourceVersion then.
#[derive(Clone)]
struct Use {
    time: Timestamp,
    version: u64,
}

pub fn version_of(object: &Object) -> u64 {
    object.resource_version().unwrap().parse().unwrap()
}

#[derive(Clone, Default)]
pub struct Oracle {
    /// The UIDs of objects that someone has copied, or marked to be kept.
    pub untouchable: HashSet<String>,
    /// Keys that other writers have added, each with its only value.
    pub added_keys: BTreeSet<String>,
    /// What the StatefulSet was last scaled to.
    pub replicas: Option<i64>,
    /// Someone has set that count in a way that conflicts with the manifest.
    pub has_conflict: bool,
    /// An object was restored while it had a record, which then looks like that of a recreation that was bypassed.
    pub has_doubtful_record: bool,
    pub idle_since: Option<Timestamp>,
    last_used: HashMap<Key, Use>,
    pub deletions: u64,
    pub violations: Vec<String>,
}

impl Oracle {
    /// Call it before anything changes the cluster.
    pub fn note_users(&mut self, cluster: &Cluster) {
        if let Some(web) = cluster.objects.get(&key("Deployment", "web"))
            && let Some(used) = used_by(web)
        {
            self.last_used.insert(used, Use { time: cluster.now(), version: version_of(web) });
        }
    }

    /// A use that began after a plan was made, and that the plan then overwrites, leaves no trace.
    pub fn forget_unseen_uses(&mut self, knowledge: &Knowledge) {
        self.last_used.retain(|_, used| knowledge.could_plan_for(used));
    }

    pub fn before_delete(&mut self, cluster: &Cluster, knowledge: &Knowledge, object: &Object, propagation: &str) {
        if is_record(object) {
            return;
        }
        self.deletions += 1;
        if let Some(fault) = self.fault_of_delete(cluster, knowledge, object, propagation) {
            self.violations.push(format!("{} was deleted, but {fault}", object.key()));
        }
    }

    fn fault_of_delete(
        &self,
        cluster: &Cluster,
        knowledge: &Knowledge,
        object: &Object,
        propagation: &str,
    ) -> Option<String> {
        // Kubernetes has no lock across objects, so what was written after the last list cannot be known.
        let could_be_seen = |other: &&Object| {
            let listed = knowledge.listed_at.get(&other.kind().kind);
            listed.is_none_or(|listed| version_of(other) <= *listed)
        };
        if self.untouchable.contains(object.uid().unwrap()) {
            return Some("it is a copy, or is marked to be kept".into());
        }
        if propagation != "Orphan"
            && let Some(database) = databases_below(cluster, object).into_iter().find(could_be_seen)
        {
            return Some(format!("it owns {}", database.key()));
        }
        if propagation != "Background" {
            return None;
        }
        if object.name() == "auth" {
            return Some("a controller reads it by name".into());
        }
        if knowledge.desired.contains(object.key()) {
            return Some("it is desired".into());
        }
        let is_revision = object.name().starts_with("settings");
        let mut users = cluster.objects.iter().filter(|user| used_by(user).as_ref() == Some(object.key()));
        if let Some(user) = users.find(|user| could_be_seen(user) && (is_revision || is_active(cluster, user))) {
            return Some(format!("{} uses it", user.key()));
        }
        let seconds_since = |time: Option<&Timestamp>| time.map(|time| cluster.now().duration_since(*time).as_secs());
        // A clock is corrected to within three seconds, when a wait starts and again when it ends.
        let last_used = self.last_used.get(object.key()).filter(|used| knowledge.could_plan_for(used));
        if is_revision
            && seconds_since(last_used.map(|used| &used.time)).is_some_and(|unused| unused < GRACE_SECONDS - 6)
        {
            return Some("it was in use a moment ago".into());
        }
        if object.name() == "scratch"
            && seconds_since(self.idle_since.as_ref()).is_none_or(|idle| idle < IDLE_SECONDS - 6)
        {
            return Some("it has not been idle for long enough".into());
        }
        None
    }

    pub fn after_write(&mut self, cluster: &Cluster, written: Option<&Object>) {
        if let Some(user) = written.filter(|user| user.kind().kind == "Deployment" && !user.is_terminating())
            && let Some(used) = used_by(user)
            && cluster.objects.get(&used).is_none()
        {
            self.violations.push(format!("{} names {used}, which does not exist", user.key()));
        }
        if let Some(set) = cluster.lasting("StatefulSet", "db") {
            let replicas = set.value().at(&["spec", "replicas"]).and_then(Value::as_int);
            if self.replicas.is_some() && replicas != self.replicas {
                self.violations.push(format!("{:?} replicas became {replicas:?}", self.replicas));
            }
            if set.value().str_at(&["spec", "selector", "matchLabels", "app"]) != Some("0") {
                self.violations.push("the StatefulSet cannot adopt its Pods".into());
            }
        }
        if cluster.lasting("Secret", "keys").is_some_and(|secret| secret.value().at(&["data", "edition"]).is_none()) {
            self.violations.push("the Secret was emptied".into());
        }
        if let Some(lost) =
            self.added_keys.iter().find(|added| !cluster.objects.iter().any(|object| holds_key(object, added)))
        {
            self.violations.push(format!("the key `{lost}` was lost"));
        }
    }

    /// Whether anything stands between `object` and its deletion.
    pub fn may_stay(&self, cluster: &Cluster, object: &Object) -> bool {
        let has_user =
            object.name() == "auth" || cluster.objects.iter().any(|user| used_by(user).as_ref() == Some(object.key()));
        let has_added_key = self.added_keys.iter().any(|added| holds_key(object, added));
        has_user
            || has_added_key
            || self.untouchable.contains(object.uid().unwrap())
            || object.is_paused()
            || !databases_below(cluster, object).is_empty()
    }

    /// Whether a plan has a reason to be denied.
    pub fn may_deny(&self, cluster: &Cluster) -> bool {
        let is_going_back = cluster.of_kind("ConfigMap").count() > 1 && !self.added_keys.is_empty();
        self.has_conflict
            || self.has_doubtful_record
            || is_going_back
            || !self.untouchable.is_empty()
            || cluster.of_kind("Database").next().is_some()
    }
}

pub fn holds_key(object: &Object, key: &str) -> bool {
    if is_record(object) {
        let record = object.value().str_at(&["data", "record.json"]).and_then(|encoded| STANDARD.decode(encoded).ok());
        return record.is_some_and(|record| String::from_utf8_lossy(&record).contains(key));
    }
    object.value().at(&["data", key]).is_some()
}

/// Whether it runs Pods, and will go on doing so.
fn is_active(cluster: &Cluster, user: &Object) -> bool {
    let has_owners = owner_uids(user).all(|uid| cluster.objects.iter().any(|owner| owner.uid() == Some(uid)));
    has_owners && user.value().at(&["spec", "replicas"]) != Some(&Value::Int(0))
}

fn databases_below<'c>(cluster: &'c Cluster, owner: &Object) -> Vec<&'c Object> {
    let mut found = Vec::new();
    for dependent in cluster.objects.iter().filter(|other| owner_uids(other).any(|uid| Some(uid) == owner.uid())) {
        if dependent.kind().kind == "Database" {
            found.push(dependent);
        }
        found.extend(databases_below(cluster, dependent));
    }
    found
}
