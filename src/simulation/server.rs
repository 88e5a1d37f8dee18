//! Just enough of an API server: preconditions, other writers, crashes, and the invariants checked after every write.

use std::sync::{Arc, Mutex};

use fastrand::Rng;
use kube::client::Body;

use crate::cluster::Api;
use crate::object::{GroupKind, Key, Object, Store, Value, marks, value};

const KINDS: [(&str, &str); 5] = [
    ("", "ConfigMap"),
    ("", "PersistentVolumeClaim"),
    ("apps", "Deployment"),
    ("apps", "ReplicaSet"),
    ("batch", "Job"),
];

pub fn config_of(object: &Object) -> Option<&str> {
    object.value().items_at(&["spec", "template", "spec", "volumes"]).first()?.str_at(&["configMap", "name"])
}

struct State {
    seed: u64,
    objects: Store,
    version: u64,
    random: Rng,
    has_other_writers: bool,
    /// After this many more writes nothing gets through, as if kmolt had crashed.
    writes_left: Option<usize>,
    deletions: usize,
    violations: Vec<String>,
}

#[derive(Clone)]
pub struct Server(Arc<Mutex<State>>);

impl Server {
    pub fn new(seed: u64) -> Server {
        let state = State {
            seed,
            objects: Store::default(),
            version: 1,
            random: Rng::with_seed(!seed),
            has_other_writers: false,
            writes_left: None,
            deletions: 0,
            violations: Vec::new(),
        };
        Server(Arc::new(Mutex::new(state)))
    }

    pub fn connect(&self) -> Api {
        let server = self.clone();
        let service = tower::service_fn(move |request: http::Request<Body>| {
            let server = server.clone();
            async move {
                let (head, body) = request.into_parts();
                let body = serde_json::from_slice(&body.collect_bytes().await?).unwrap_or_default();
                let pauses = server.0.lock().unwrap().random.usize(..4);
                for _ in 0..pauses {
                    tokio::task::yield_now().await;
                }
                let (code, reply) = server.0.lock().unwrap().answer(&head, &body);
                Ok::<_, kube::Error>(
                    http::Response::builder().status(code).body(Body::from(reply.to_string().into_bytes())).unwrap(),
                )
            }
        });
        Api::over(kube::Client::new(service, "default"))
    }

    pub fn objects(&self) -> Vec<Object> {
        self.0.lock().unwrap().objects.iter().cloned().collect()
    }

    pub fn misbehave(&self, has_other_writers: bool, writes_left: Option<usize>) {
        let mut state = self.0.lock().unwrap();
        state.has_other_writers = has_other_writers;
        state.writes_left = writes_left;
    }

    /// Returns how many objects kmolt deleted.
    pub fn assert_invariants_held(&self) -> usize {
        let state = self.0.lock().unwrap();
        assert!(state.violations.is_empty(), "seed {}: {:?}", state.seed, state.violations);
        state.deletions
    }
}

fn merge(old: &Value, patch: &Value) -> Value {
    let mut merged = serde_json::json!(old);
    json_patch::merge(&mut merged, &serde_json::json!(patch));
    merged.into()
}

impl State {
    fn store(&mut self, mut value: Value) -> Value {
        self.version += 1;
        value.set_at(&["metadata", "resourceVersion"], self.version.to_string());
        if value.at(&["metadata", "uid"]).is_none() {
            value.set_at(&["metadata", "uid"], self.version.to_string());
        }
        value.remove_at(&["metadata", "managedFields"]);
        self.objects.insert(Object::new(value.clone(), None));
        value
    }

    /// The Deployment controller keeps and trims history, a person rolls back, and some controller adds a label.
    fn let_others_write(&mut self) {
        let Some(user) = self.objects.get(&Key::new(GroupKind::new("apps", "Deployment"), "default", "app")).cloned()
        else {
            return;
        };
        let any = self.objects.iter().nth(self.random.usize(..self.objects.len())).cloned().unwrap();
        let is_old_history = any.kind().kind == "ReplicaSet" && config_of(&any) != config_of(&user);
        let written = match self.random.u8(..8) {
            0 | 1 => {
                let metadata = value!({"name": config_of(&user), "namespace": "default"});
                let spec = user.value().get("spec");
                value!({"apiVersion": "apps/v1", "kind": "ReplicaSet", "metadata": metadata, "spec": spec})
            }
            2 | 3 if is_old_history => {
                self.objects.remove(any.key());
                return;
            }
            4 | 5 if is_old_history => merge(user.value(), &value!({"spec": any.value().get("spec")})),
            6 => merge(any.value(), &value!({"metadata": {"labels": {"theirs": "yes"}}})),
            _ => return,
        };
        self.store(written);
    }

    fn answer(&mut self, head: &http::request::Parts, body: &Value) -> (u16, Value) {
        if self.has_other_writers {
            self.let_others_write();
        }
        let is_dry = head.uri.query().is_some_and(|query| query.contains("dryRun"));
        let is_write = head.method != http::Method::GET && !is_dry;
        if self.writes_left == Some(0) {
            return (401, Value::Null);
        }
        self.writes_left = self.writes_left.map(|left| left - usize::from(is_write));
        let parts: Vec<&str> = head.uri.path().split('/').skip_while(|part| *part != "namespaces").skip(2).collect();
        let Some((group, kind)) =
            KINDS.iter().find(|(_, kind)| parts.first().is_some_and(|plural| *plural == kind.to_lowercase() + "s"))
        else {
            return (200, discovery(head.uri.path()));
        };
        let kind = GroupKind::new(group, kind);
        let reply = match (head.method.as_str(), parts.get(1).map(|name| Key::new(kind.clone(), "default", name))) {
            ("GET", None) => {
                (200, value!({"items": self.objects.of_kind(&kind, None).map(Object::value).collect::<Vec<_>>()}))
            }
            (_, None) => (409, value!({"reason": "AlreadyExists"})),
            ("GET", Some(key)) => {
                self.objects.get(&key).map_or((404, Value::Null), |object| (200, object.value().clone()))
            }
            (method, Some(key)) => self.write(method, &head.headers["content-type"], &key, body, is_dry),
        };
        let names = |name| self.objects.get(&Key::new(GroupKind::new("", "ConfigMap"), "default", name)).is_some();
        for object in self.objects.iter() {
            if config_of(object).is_some_and(|name| !names(name)) {
                self.violations.push(format!("{} dangles after {} {}", object.key(), head.method, head.uri));
            }
        }
        reply
    }

    fn write(
        &mut self,
        method: &str,
        content_type: &http::HeaderValue,
        key: &Key,
        body: &Value,
        is_dry: bool,
    ) -> (u16, Value) {
        let old = self.objects.get(key).map(|old| old.value().clone());
        let is_apply = content_type == "application/apply-patch+yaml";
        let wanted = |field| body.at(&["preconditions", field]).or(body.at(&["metadata", field]));
        let differs = |old: &Value| {
            ["uid", "resourceVersion"]
                .iter()
                .any(|field| wanted(field).is_some_and(|wanted| Some(wanted) != old.at(&["metadata", field])))
        };
        let mut new = match old {
            Some(old) if differs(&old) => return (409, Value::Null),
            None if !is_apply || wanted("uid").is_some() => return (404, Value::Null),
            Some(_) if method == "DELETE" => {
                self.deletions += 1;
                if key.kind.kind == "PersistentVolumeClaim" {
                    self.violations.push("the claim was deleted".into());
                }
                return (200, self.objects.remove(key).unwrap().value().clone());
            }
            old => merge(&old.unwrap_or_default(), body),
        };
        if is_apply {
            // The manifests never drop a field, so a merge is an apply; this records what was applied.
            new.set_at(&marks::place(marks::LAST_APPLIED), body.to_string());
        }
        (200, if is_dry { new } else { self.store(new) })
    }
}

fn discovery(path: &str) -> Value {
    let in_group = KINDS.iter().filter(|(group, _)| path.contains(group) && group.is_empty() == (path == "/api/v1"));
    let resources = in_group.map(|(_, kind)| value!({"name": kind.to_lowercase() + "s", "kind": kind, "namespaced": true, "verbs": ["list", "watch", "delete"]}));
    value!({"groups": (["apps", "batch"].map(|name| value!({"name": name, "versions": [{"version": "v1"}]}))), "resources": resources.collect::<Value>()})
}
