//! The stored objects, the clock and the garbage collector.

use std::time::Duration;

use jiff::Timestamp;
use tokio::time::Instant;

use super::ownership::{self, Writer};
use crate::object::{GroupKind, Key, Object, Store, Value, time, value};

pub const NAMESPACE: &str = "shop";
/// In 2030.
const EPOCH: i64 = 1_900_000_000;

pub fn key(kind: &str, name: &str) -> Key {
    let group = match kind {
        "Deployment" | "ReplicaSet" | "StatefulSet" => "apps",
        "Widget" | "Database" => "example.com",
        _ => "",
    };
    Key::new(GroupKind::new(group, kind), NAMESPACE, name)
}

pub fn blank(kind: &str, name: &str) -> Value {
    let api_version = crate::object::api_version(&key(kind, name).kind.group, "v1");
    value!({"apiVersion": api_version, "kind": kind, "metadata": {"name": name, "namespace": NAMESPACE}})
}

pub fn merged(old: &Value, patch: &Value) -> Value {
    let Value::Map(members) = patch else { return patch.clone() };
    let mut new = if old.as_map().is_some() { old.clone() } else { Value::empty_map() };
    for (field, member) in members.iter() {
        if member.is_null() {
            new.remove_at(&[field]);
        } else {
            new.set_at(&[field], merged(old.get(field).unwrap_or(&Value::Null), member));
        }
    }
    new
}

pub fn owner_uids(object: &Object) -> impl Iterator<Item = &str> {
    object.value().items_at(&["metadata", "ownerReferences"]).iter().filter_map(|owner| owner.str_at(&["uid"]))
}

/// The server's time, since `start`.
pub fn time_since(start: Instant) -> Timestamp {
    Timestamp::from_second(EPOCH).unwrap() + start.elapsed()
}

#[derive(Clone)]
pub struct Cluster {
    pub objects: Store,
    pub version: u64,
    pub start: Instant,
    /// How long an object takes to terminate.
    pub drain_time: Duration,
}

impl Cluster {
    pub fn new() -> Cluster {
        Cluster { objects: Store::default(), version: 1, start: Instant::now(), drain_time: Duration::ZERO }
    }

    pub fn now(&self) -> Timestamp {
        time_since(self.start)
    }

    pub fn of_kind<'c>(&'c self, kind: &'c str) -> impl Iterator<Item = &'c Object> {
        self.objects.iter().filter(move |object| object.kind().kind == kind)
    }

    /// The object, unless it is terminating.
    pub fn lasting(&self, kind: &str, name: &str) -> Option<Object> {
        self.objects.get(&key(kind, name)).filter(|object| !object.is_terminating()).cloned()
    }

    pub fn store(&mut self, mut value: Value) -> Object {
        self.version += 1;
        value.set_at(&["metadata", "resourceVersion"], self.version.to_string());
        if value.at(&["metadata", "uid"]).is_none() {
            value.set_at(&["metadata", "uid"], format!("uid-{}", self.version));
            value.set_at(&["metadata", "creationTimestamp"], time::format_time(self.now()));
        }
        if value.str_at(&["kind"]) == Some("StatefulSet") && value.at(&["spec", "replicas"]).is_none() {
            value.set_at(&["spec", "replicas"], 1);
        }
        let object = Object::new(value, None);
        self.objects.insert(object.clone());
        object
    }

    /// Another writer's create or merge patch. `manager` may end in `/SUBRESOURCE`.
    pub fn write(&mut self, manager: &str, old: Option<&Object>, patch: &Value) -> Object {
        let (manager, subresource) = manager.split_once('/').unwrap_or((manager, ""));
        let writer = Writer { manager, subresource, time: &time::format_time(self.now()) };
        let old = old.map_or(&Value::Null, Object::value);
        self.store(ownership::update(old, merged(old, patch), writer))
    }

    pub fn remove(&mut self, object: &Object) {
        self.version += 1;
        self.objects.remove(object.key());
    }

    pub fn delete(&mut self, object: &Object, propagation: &str) {
        if propagation == "Background" {
            self.remove(object);
        } else if !object.is_terminating() {
            let finalizer = if propagation == "Orphan" { "orphan" } else { "foregroundDeletion" };
            let metadata = value!({"deletionTimestamp": time::format_time(self.now()), "finalizers": [finalizer]});
            self.store(merged(object.value(), &value!({"metadata": metadata})));
        }
    }

    /// One round of the garbage collector.
    pub fn collect_garbage(&mut self) {
        let is_dangling =
            |object: &Object| owner_uids(object).any(|uid| self.objects.iter().all(|owner| owner.uid() != Some(uid)));
        let is_drained = |object: &Object| {
            let deleted = object.value().str_at(&["metadata", "deletionTimestamp"]);
            deleted.is_some_and(|deleted| deleted.parse::<Timestamp>().unwrap() + self.drain_time <= self.now())
        };
        let going: Vec<Object> =
            self.objects.iter().filter(|object| is_drained(object) || is_dangling(object)).cloned().collect();
        for object in going {
            self.remove(&object);
            if object.value().items_at(&["metadata", "finalizers"]) == [Value::from("orphan")] {
                let dependents: Vec<Object> = self
                    .objects
                    .iter()
                    .filter(|other| owner_uids(other).any(|uid| Some(uid) == object.uid()))
                    .cloned()
                    .collect();
                for dependent in dependents {
                    self.write(
                        "kube-controller-manager",
                        Some(&dependent),
                        &value!({"metadata": {"ownerReferences": null}}),
                    );
                }
            }
        }
    }
}
