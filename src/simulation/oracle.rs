//! What must never happen, judged from what the other writers really did. It uses nothing of the planner.

use std::collections::{BTreeSet, HashMap, HashSet};

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use jiff::Timestamp;

use super::cluster::{Cluster, key, owner_uids};
use super::manifests::{GRACE_SECONDS, IDLE_SECONDS};
use crate::object::{Key, Object, Text, Value, marks};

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
    /// Kubernetes has no lock across objects, so what was written after the last list cannot be known.
    fn could_see(&self, object: &Object) -> bool {
        self.listed_at.get(&object.kind().kind).is_none_or(|listed| version_of(object) <= *listed)
    }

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

#[derive(Clone)]
pub struct Pods {
    pub started_with: Option<Value>,
    /// Nothing has changed since they started, and kmolt can tell.
    is_settled: bool,
}

pub fn settings_of(cluster: &Cluster) -> Option<Value> {
    cluster.lasting("ConfigMap", "settings")?.value().get("data").cloned()
}

pub fn checksum_on(object: &Object) -> Option<&Value> {
    let annotations = object.value().entries_at(&["metadata", "annotations"]);
    annotations.iter().find(|(key, _)| key.starts_with(marks::CHECKSUM_PREFIX)).map(|(_, checksum)| checksum)
}

/// Of a claim, or of the one claim template of a StatefulSet.
pub fn size_of(object: &Object) -> Option<i64> {
    let claim = object.value().items_at(&["spec", "volumeClaimTemplates"]).first().unwrap_or(object.value());
    claim.str_at(&["spec", "resources", "requests", "storage"])?.parse().ok()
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
    /// The ConfigMap `settings` has changed since kmolt last wrote its checksum on it.
    is_change_open: bool,
    /// For each Deployment that uses it under that name.
    pub pods: HashMap<Key, Pods>,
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
        let could_be_seen = |other: &&Object| knowledge.could_see(other);
        if self.untouchable.contains(object.uid().unwrap()) {
            return Some("it is a copy, or is marked to be kept".into());
        }
        if object.kind().kind == "PersistentVolumeClaim" {
            return Some("it holds data".into());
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

    /// Follows the contents that Pods start with and the sizes of claims, through anyone's write.
    pub fn note_update(&mut self, cluster: &Cluster, old: Option<&Object>, new: &Object) {
        let differs = |place: &[&str]| old.and_then(|old| old.value().at(place)) != new.value().at(place);
        if *new.key() == key("ConfigMap", "settings") {
            if differs(&["data"]) {
                self.is_change_open = true;
                for pods in self.pods.values_mut() {
                    pods.is_settled = false;
                }
            } else if old.is_some_and(|old| checksum_on(old) != checksum_on(new)) {
                self.is_change_open = false;
            }
        }
        if new.kind().kind == "Deployment" && differs(&["spec", "template"]) {
            // Only times say whether a user that was made during a change is older than it, and in doubt it is restarted.
            let is_settled = old.is_some() || !self.is_change_open;
            let earlier = self.pods.insert(new.key().clone(), Pods { started_with: settings_of(cluster), is_settled });
            if differs(&["spec", "template", "metadata", "annotations"]) && earlier.is_some_and(|pods| pods.is_settled)
            {
                self.violations
                    .push(format!("{} was restarted, though nothing has changed since it last was", new.key()));
            }
        }
        if old.and_then(size_of) > size_of(new) {
            self.violations.push(format!("{} was made smaller", new.key()));
        }
    }

    pub fn check_claims(&mut self, cluster: &Cluster, knowledge: &Knowledge, written: &Object) {
        let is_small = |claim: &&Object| size_of(claim) < size_of(written) && knowledge.could_see(claim);
        if written.kind().kind == "StatefulSet"
            && let Some(small) = cluster.of_kind("PersistentVolumeClaim").find(is_small)
        {
            self.violations.push(format!("{} is smaller than its template", small.key()));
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
