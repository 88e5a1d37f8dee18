//! Just enough of an API server, as one process of kmolt meets it.

use std::collections::HashMap;
use std::sync::{Arc, Mutex};

use fastrand::Rng;
use http::request::Parts;
use jiff::SignedDuration;
use kube::client::Body;

use super::cluster::{Cluster, merged, time_since};
use super::manifests::Part;
use super::oracle::{Knowledge, Oracle};
use super::others::Others;
use super::ownership::{self, Writer};
use crate::cluster::{Api, Clock};
use crate::object::labels::Selector;
use crate::object::{GroupKind, Key, Object, Value, api_version, time, value};

/// It serves the Widgets of `example.com` a second time.
const ALIAS_GROUP: &str = "alias.example.com";
const GROUPS: [(&str, &[&str]); 10] = [
    ("", &["ConfigMap", "PersistentVolumeClaim", "Secret"]),
    ("apps", &["Deployment", "ReplicaSet", "StatefulSet"]),
    ("coordination.k8s.io", &["Lease"]),
    ("example.com", &["Database", "Widget"]),
    (ALIAS_GROUP, &["Widget"]),
    ("apiextensions.k8s.io", &[]),
    ("batch", &[]),
    ("networking.k8s.io", &[]),
    ("rbac.authorization.k8s.io", &[]),
    ("storage.k8s.io", &[]),
];

/// What one process cannot see.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum Outage {
    #[default]
    None,
    /// `/apis` leaves these groups out.
    Unlisted(&'static str),
    /// These groups do not answer.
    Down(&'static str),
    /// This kind may not be read.
    Forbidden(&'static str),
}

#[derive(Clone, Copy, Debug, Default)]
pub struct Conditions {
    /// The process dies at this request: before it is served if the number is even, and otherwise before the reply.
    pub kill_at: Option<usize>,
    pub outage: Outage,
    /// How far its machine's clock is ahead.
    pub skew: SignedDuration,
}

pub struct State {
    pub cluster: Cluster,
    pub oracle: Oracle,
    pub random: Rng,
    pub part: Part,
    /// Whether people and operators write while kmolt runs. The controllers always do.
    pub is_busy: bool,
    pub requests: u64,
    pub kills: u64,
    /// What has happened, for the report of a failure.
    pub log: Vec<String>,
}

pub type Server = Arc<Mutex<State>>;

struct Connection {
    conditions: Conditions,
    knowledge: Knowledge,
    requests: usize,
}

type Reply = (u16, Value);

pub fn connect(server: &Server, conditions: Conditions, knowledge: Knowledge) -> Api {
    let start = server.lock().unwrap().cluster.start;

    let connection = Arc::new(Mutex::new(Connection { conditions, knowledge, requests: 0 }));
    let server = server.clone();
    let service = tower::service_fn(move |request: http::Request<Body>| {
        let server = server.clone();
        let connection = connection.clone();
        async move {
            let (head, body) = request.into_parts();
            let body = serde_json::from_slice(&body.collect_bytes().await?).unwrap_or_default();
            let turns = server.lock().unwrap().random.usize(..3);
            for _ in 0..turns {
                tokio::task::yield_now().await;
            }
            let (code, reply) = server.lock().unwrap().answer(&mut connection.lock().unwrap(), &head, &body);
            let date =
                jiff::fmt::rfc2822::DateTimePrinter::new().timestamp_to_rfc9110_string(&time_since(start)).unwrap();
            let response = http::Response::builder().status(code).header("date", date);
            Ok::<_, kube::Error>(response.body(Body::from(serde_json::to_vec(&reply).unwrap())).unwrap())
        }
    });
    Api::over(kube::Client::new(service, "default"), Clock::over(move || time_since(start) + conditions.skew))
}

struct Request<'r> {
    head: &'r Parts,
    /// With an empty name for a collection.
    key: Key,
    query: HashMap<String, String>,
    body: &'r Value,
}

impl State {
    pub fn others(&mut self) -> Others<'_> {
        Others { cluster: &mut self.cluster, oracle: &mut self.oracle, random: &mut self.random, part: self.part }
    }

    fn answer(&mut self, connection: &mut Connection, head: &Parts, body: &Value) -> Reply {
        let number = connection.requests;
        connection.requests += 1;
        let kill_at = connection.conditions.kill_at.unwrap_or(usize::MAX);
        self.kills += u64::from(number == kill_at / 2);
        if 2 * number >= kill_at {
            return (401, Value::Null);
        }
        self.requests += 1;
        if self.is_busy && self.random.u8(..6) == 0 {
            self.others().act();
        } else if self.random.u8(..3) == 0 {
            self.oracle.note_users(&self.cluster);
            self.cluster.collect_garbage();
        }
        let reply = self.route(connection, head, body);
        if head.method != http::Method::GET {
            self.log.push(format!("{} {} {}: {}", self.cluster.now(), head.method, head.uri, reply.0));
        }
        if 2 * number + 1 == kill_at { (401, Value::Null) } else { reply }
    }

    fn route(&mut self, connection: &mut Connection, head: &Parts, body: &Value) -> Reply {
        let outage = connection.conditions.outage;
        let parts: Vec<&str> = head.uri.path().split('/').skip(1).collect();
        let (group, rest) = match parts.as_slice() {
            ["apis"] => return (200, group_list(outage)),
            ["api", _, rest @ ..] => ("", rest),
            [_, group, _, rest @ ..] => (*group, rest),
            _ => return (404, Value::Null),
        };
        if matches!(outage, Outage::Down(ending) if group.ends_with(ending)) {
            return (503, Value::Null);
        }
        let kinds = GROUPS.iter().find(|(known, _)| *known == group).unwrap().1;
        let (namespace, rest) =
            if let ["namespaces", namespace, rest @ ..] = rest { (*namespace, rest) } else { ("", rest) };
        let query = form_urlencoded::parse(head.uri.query().unwrap_or_default().as_bytes()).into_owned().collect();
        let kind = match rest.first() {
            None => return (200, resource_list(kinds)),
            Some(&"customresourcedefinitions") => return (200, crd_list()),
            Some(&"resourcequotas") => return (200, value!({"items": []})),
            Some(plural) => kinds
                .iter()
                .find(|kind| plural.strip_suffix('s').is_some_and(|name| name.eq_ignore_ascii_case(kind)))
                .unwrap(),
        };
        if outage == Outage::Forbidden(kind) {
            return (403, value!({"message": "User cannot list resource \"any\""}));
        }
        let stored_kind = GroupKind::new(if group == ALIAS_GROUP { "example.com" } else { group }, kind);
        let request = Request { head, key: Key::new(stored_kind, namespace, rest.get(1).unwrap_or(&"")), query, body };
        let (code, mut reply) = match (head.method.as_str(), self.cluster.objects.get(&request.key).cloned()) {
            ("GET", None) if request.key.name.is_empty() => self.list(&request, &mut connection.knowledge),
            ("GET", found) => found.map_or((404, Value::Null), |object| (200, object.value().clone())),
            (_, old) => self.write(&request, old, &connection.knowledge),
        };
        if reply.get("apiVersion").is_some() {
            reply.set_at(&["apiVersion"], api_version(group, "v1"));
        }
        (code, reply)
    }

    fn list(&self, Request { key, query, .. }: &Request<'_>, knowledge: &mut Knowledge) -> Reply {
        let labels = Selector::parse(query.get("labelSelector").map_or("", String::as_str)).unwrap();
        let name = query.get("fieldSelector").and_then(|selector| selector.strip_prefix("metadata.name="));
        if labels.0.is_empty() && name.is_none() {
            knowledge.listed_at.insert(key.kind.kind.clone(), self.cluster.version);
        }
        let objects = self
            .cluster
            .objects
            .of_kind(&key.kind, Some(key.namespace.as_str()).filter(|namespace| !namespace.is_empty()));
        if key.kind.kind == "Deployment" {
            knowledge.planned_at.get_or_insert(self.cluster.version);
        }
        let selected =
            objects.filter(|object| labels.matches(object.value()) && name.is_none_or(|name| name == object.name()));
        let mut list = Value::empty_map();
        list.set_at(&["items"], selected.map(|object| object.value().clone()).collect::<Value>());
        (200, list)
    }

    fn write(&mut self, request: &Request<'_>, old: Option<Object>, knowledge: &Knowledge) -> Reply {
        let body = request.body;
        let wanted = |field| {
            body.at(&["preconditions", field]).or(body.at(&["metadata", field])).filter(|wanted| !wanted.is_null())
        };
        let differs = |old: &Object| {
            ["uid", "resourceVersion"]
                .iter()
                .any(|field| wanted(field).is_some_and(|wanted| Some(wanted) != old.value().at(&["metadata", field])))
        };
        if old.as_ref().is_some_and(differs) {
            return (409, Value::Null);
        }
        self.oracle.note_users(&self.cluster);
        if request.key.kind.kind == "Deployment" && !request.query.contains_key("dryRun") {
            self.oracle.forget_unseen_uses(knowledge);
        }
        if request.head.method == http::Method::DELETE {
            let Some(old) = old else { return (404, Value::Null) };
            if request.query.contains_key("dryRun") {
                return (200, Value::empty_map());
            }
            let propagation = body.str_at(&["propagationPolicy"]).unwrap();
            self.oracle.before_delete(&self.cluster, knowledge, &old, propagation);
            self.cluster.delete(&old, propagation);
            self.oracle.after_write(&self.cluster, None);
            return (200, Value::empty_map());
        }
        let new = match self.new_value(request, old.as_ref()) {
            Ok(new) => new,
            Err(refusal) => return refusal,
        };
        let changes =
            |field: &&str| old.as_ref().is_some_and(|old| old.value().at(&["spec", field]) != new.at(&["spec", field]));
        if ["selector", "serviceName", "volumeClaimTemplates"].iter().any(changes) || new.get("stringData").is_some() {
            return (422, value!({"message": "the object is invalid"}));
        }
        if request.query.contains_key("dryRun") {
            return (200, new);
        }
        let stored = self.cluster.store(new);
        self.oracle.after_write(&self.cluster, Some(&stored));
        self.oracle.note_update(&self.cluster, old.as_ref(), &stored);
        if old.is_none() {
            self.oracle.check_claims(&self.cluster, knowledge, &stored);
        }
        (200, stored.value().clone())
    }

    fn new_value(
        &self,
        Request { head, key, query, body }: &Request<'_>,
        old: Option<&Object>,
    ) -> Result<Value, Reply> {
        let writer =
            Writer { manager: &query["fieldManager"], subresource: "", time: &time::format_time(self.cluster.now()) };
        let content_type = head.headers["content-type"].to_str().unwrap();
        let old = old.map(Object::value);
        match (content_type, old) {
            ("application/json", _) => {
                let mut new = (*body).clone();
                if let Some(prefix) = body.str_at(&["metadata", "generateName"]) {
                    new.set_at(&["metadata", "name"], format!("{prefix}{}", self.cluster.version));
                }
                if self.cluster.objects.get(&key.named(new.str_at(&["metadata", "name"]).unwrap())).is_some() {
                    return Err((409, value!({"reason": "AlreadyExists"})));
                }
                Ok(ownership::update(&Value::Null, new, writer))
            }
            ("application/apply-patch+yaml", None) if body.at(&["metadata", "uid"]).is_some() => {
                Err((409, Value::Null))
            }
            ("application/apply-patch+yaml", _) => {
                ownership::apply(old.unwrap_or(body), body, writer, query.contains_key("force"))
                    .ok_or((409, Value::Null))
            }
            (_, None) => Err((404, Value::Null)),
            ("application/merge-patch+json", Some(old)) => Ok(ownership::update(old, merged(old, body), writer)),
            (_, Some(old)) => {
                let mut new = serde_json::json!(old);
                let operations: json_patch::Patch = serde_json::from_value(serde_json::json!(body)).unwrap();
                json_patch::patch(&mut new, &operations)
                    .map_err(|_| (422, value!({"message": "the server rejected our request"})))?;
                Ok(ownership::update(old, new.into(), writer))
            }
        }
    }
}

fn group_list(outage: Outage) -> Value {
    let is_listed =
        |group: &&str| !group.is_empty() && !matches!(outage, Outage::Unlisted(ending) if group.ends_with(ending));
    let groups = GROUPS.iter().map(|(group, _)| *group).filter(is_listed);
    value!({"groups": groups.map(|name| serde_json::json!({"name": name, "versions": [{"version": "v1"}]})).collect::<Vec<_>>()})
}

fn resource_list(kinds: &[&str]) -> Value {
    let resource = |kind: &&str| serde_json::json!({"name": kind.to_lowercase() + "s", "kind": kind, "namespaced": true, "verbs": ["list", "watch", "delete"]});
    value!({"resources": kinds.iter().map(resource).collect::<Vec<_>>()})
}

fn crd_list() -> Value {
    let status = serde_json::json!({"conditions": [{"type": "Established", "status": "True"}]});
    value!({"items": [{"metadata": {"name": "widgets.example.com"}, "spec": {"versions": [{"served": true}]}, "status": status}]})
}
