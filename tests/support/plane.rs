//! A real etcd, kube-apiserver and kube-controller-manager on loopback.

use std::net::TcpListener;
use std::process::{Child, Command, Stdio};
use std::sync::Mutex;

use serde_json::{Value, json};

use super::{Folder, eventually, read, text, tool};

pub const ADMIN: &str = "admin-token";

/// A process that ends when this is dropped, and also when the test binary dies in any way: a shell holds it, and
/// kills it as soon as the pipe from us closes.
pub struct Supervised(Child);

impl Supervised {
    pub fn start(folder: &Folder, program: &std::path::Path, arguments: &str, log: &str) -> Supervised {
        let script = r#""$@" >>"$LOG" 2>&1 </dev/null & pid=$!; echo $pid >"$LOG.pid"; trap '' INT TERM; read -r _; kill -9 $pid 2>/dev/null; wait $pid 2>/dev/null"#;
        let mut command = folder.command("sh");
        command.args(["-c", script, "sh"]).arg(program).args(arguments.split_whitespace()).env("LOG", log);
        Supervised(command.stdin(Stdio::piped()).stdout(Stdio::null()).stderr(Stdio::null()).spawn().unwrap())
    }

    /// Removes `folder` at that point instead, for one that a static owns and so never drops.
    fn remove_afterwards(folder: &Folder) -> Supervised {
        let script = r#"trap '' INT TERM; read -r _; sleep 0.2; rm -rf "$1""#;
        Supervised(
            Command::new("sh")
                .args(["-c", script, "sh"])
                .arg(folder.path(""))
                .stdin(Stdio::piped())
                .stdout(Stdio::null())
                .stderr(Stdio::null())
                .spawn()
                .unwrap(),
        )
    }
}

impl Drop for Supervised {
    fn drop(&mut self) {
        drop(self.0.stdin.take());
        drop(self.0.wait());
    }
}

pub fn free_port() -> u16 {
    // Ports below the ephemeral range are not taken by outgoing connections before the server binds them.
    static TAKEN: Mutex<Vec<u16>> = Mutex::new(Vec::new());
    let mut taken = TAKEN.lock().unwrap();
    let port = std::iter::repeat_with(|| fastrand::u16(15000..25000))
        .find(|port| !taken.contains(port) && TcpListener::bind(("127.0.0.1", *port)).is_ok())
        .unwrap();
    taken.push(port);
    port
}

pub fn agent() -> ureq::Agent {
    let tls = ureq::tls::TlsConfig::builder().disable_verification(true).build();
    ureq::Agent::config_builder()
        .tls_config(tls)
        .http_status_as_error(false)
        .proxy(None)
        .max_idle_connections_per_host(8)
        .build()
        .into()
}

/// From an evaluator's probes and metrics.
pub fn fetch(port: u16, path: &str) -> String {
    agent().get(format!("http://127.0.0.1:{port}{path}")).call().unwrap().body_mut().read_to_string().unwrap()
}

pub fn kubeconfig(server: &str, token: &str, namespace: &str) -> String {
    let config = json!({
        "apiVersion": "v1", "kind": "Config", "current-context": "test",
        "clusters": [{"name": "test", "cluster": {"server": server, "insecure-skip-tls-verify": server.starts_with("https")}}],
        "users": [{"name": "test", "user": {"token": token}}],
        "contexts": [{"name": "test", "context": {"cluster": "test", "user": "test", "namespace": namespace}}],
    });
    config.to_string()
}

pub struct Reply {
    /// 0 if the connection failed.
    pub code: u16,
    pub body: Value,
    pub warnings: Vec<String>,
}

pub struct Plane {
    pub url: String,
    pub etcd_url: String,
    agent: ureq::Agent,
    server_arguments: String,
    server: Mutex<Option<Supervised>>,
    _others: Vec<Supervised>,
    folder: Folder,
}

impl Plane {
    /// With ReplicaSets, Pods, Jobs and garbage collection.
    pub fn and_controllers(self) -> Plane {
        let mut plane = self;
        let arguments = "--kubeconfig kubeconfig --secure-port 0 --leader-elect=false --service-account-private-key-file key.pem --kube-api-qps 200 --kube-api-burst 400 --controllers *,-node-lifecycle-controller";
        plane._others.insert(
            0,
            Supervised::start(&plane.folder, &tool("kube-controller-manager"), arguments, "controllers.log"),
        );
        eventually("the controllers run", || plane.get("/api/v1/namespaces/default/serviceaccounts/default").is_some());
        plane
    }

    pub fn start() -> Plane {
        let [port, client, peer] = [free_port(), free_port(), free_port()];
        let url = format!("https://127.0.0.1:{port}");
        let etcd_url = format!("http://127.0.0.1:{client}");
        let peer = format!("http://127.0.0.1:{peer}");
        let key = rcgen::KeyPair::generate().unwrap();
        let folder = Folder::with(&[
            ("key.pem", &key.serialize_pem()),
            ("public.pem", &key.public_key_pem()),
            ("tokens", &format!("{ADMIN},admin,1,system:masters\n")),
            ("kubeconfig", &kubeconfig(&url, ADMIN, "default")),
        ]);
        let arguments = format!(
            "--data-dir etcd --listen-client-urls {etcd_url} --advertise-client-urls {etcd_url} --listen-peer-urls {peer} --initial-advertise-peer-urls {peer} --initial-cluster default={peer}"
        );
        let others = vec![
            Supervised::start(&folder, &tool("etcd"), &arguments, "etcd.log"),
            Supervised::remove_afterwards(&folder),
        ];
        let server_arguments = format!(
            "--etcd-servers {etcd_url} --bind-address 127.0.0.1 --secure-port {port} --advertise-address 127.0.0.1 --endpoint-reconciler-type none --cert-dir certificates \
             --service-account-key-file public.pem --service-account-signing-key-file key.pem --service-account-issuer https://kubernetes.default.svc \
             --token-auth-file tokens --authorization-mode RBAC --service-cluster-ip-range 10.96.0.0/16 --allow-privileged"
        );
        let plane = Plane {
            url,
            etcd_url,
            agent: agent(),
            server_arguments,
            server: Mutex::default(),
            _others: others,
            folder,
        };
        plane.restart_server();
        plane
    }

    pub fn restart_server(&self) {
        let mut server = self.server.lock().unwrap();
        *server = None;
        *server = Some(Supervised::start(&self.folder, &tool("kube-apiserver"), &self.server_arguments, "server.log"));
        let is_ready = || {
            self.send("GET", "/readyz", "", &Value::Null).code == 200
                && self.get("/api/v1/namespaces/default").is_some()
        };
        let has_started = (0..1200).any(|_| {
            is_ready() || {
                std::thread::sleep(std::time::Duration::from_millis(100));
                false
            }
        });
        assert!(has_started, "kube-apiserver did not start:\n{}", read(self.folder.path("server.log")));
    }

    pub fn send(&self, method: &str, path: &str, content_type: &str, body: &Value) -> Reply {
        self.send_as(None, method, path, content_type, body)
    }

    pub fn send_as(&self, user: Option<&str>, method: &str, path: &str, content_type: &str, body: &Value) -> Reply {
        let mut request = http::Request::builder()
            .method(method)
            .uri(format!("{}{path}", self.url))
            .header("Authorization", format!("Bearer {ADMIN}"));
        if let Some(user) = user {
            request = request.header("Impersonate-User", user).header("Impersonate-Group", "system:masters");
        }
        let response = match body {
            Value::Null => self.agent.run(request.body(()).unwrap()),
            _ => self.agent.run(
                request.header("Content-Type", format!("application/{content_type}")).body(body.to_string()).unwrap(),
            ),
        };
        let Ok(mut response) = response else { return Reply { code: 0, body: Value::Null, warnings: Vec::new() } };
        let warnings = response
            .headers()
            .get_all("warning")
            .iter()
            .map(|warning| String::from_utf8_lossy(warning.as_bytes()).into_owned())
            .collect();
        Reply {
            code: response.status().as_u16(),
            warnings,
            body: serde_json::from_reader(std::io::BufReader::new(response.body_mut().as_reader())).unwrap_or_default(),
        }
    }

    pub fn get(&self, path: &str) -> Option<Value> {
        Some(self.send("GET", path, "", &Value::Null)).filter(|reply| reply.code == 200).map(|reply| reply.body)
    }

    /// What a Pod finds in `ca.crt`.
    pub fn certificate_authority(&self) -> String {
        read(self.folder.path("certificates/apiserver.crt"))
    }

    /// Such as `1.34`.
    pub fn version(&self) -> String {
        format!("1.{}", text(&self.get("/version").unwrap()["minor"]))
    }

    /// The path of the collection that `object` belongs in.
    pub fn collection_of(&self, object: &Value, namespace: &str) -> String {
        let api_version = text(&object["apiVersion"]);
        let base = format!("/api{}/{api_version}", if api_version.contains('/') { "s" } else { "" });
        let mut found = None;
        eventually(&format!("{} is served", object["kind"]), || {
            let resources = self.get(&base).unwrap_or_default()["resources"].as_array().cloned().unwrap_or_default();
            found = resources
                .into_iter()
                .find(|resource| resource["kind"] == object["kind"] && !text(&resource["name"]).contains('/'));
            found.is_some()
        });
        let resource = found.unwrap();
        let namespace = object["metadata"]["namespace"].as_str().unwrap_or(namespace);
        format!(
            "{base}{}/{}",
            if resource["namespaced"] == true { format!("/namespaces/{namespace}") } else { String::new() },
            text(&resource["name"])
        )
    }

    /// A server-side apply that must succeed.
    #[track_caller]
    pub fn apply(&self, object: &Value, namespace: &str, manager: &str) -> Value {
        let path = format!(
            "{}/{}?force=true&fieldManager={manager}",
            self.collection_of(object, namespace),
            text(&object["metadata"]["name"])
        );
        let reply = self.send("PATCH", &path, "apply-patch+yaml", object);
        assert!((200..300).contains(&reply.code), "{path}: {}", reply.body);
        reply.body
    }

    pub fn assert_policies_type_check(&self) {
        let policies = || {
            let list = self.get("/apis/admissionregistration.k8s.io/v1/validatingadmissionpolicies").unwrap();
            list["items"].as_array().unwrap().clone()
        };
        eventually("the policies are type-checked", || {
            policies().iter().all(|policy| policy["status"]["observedGeneration"] == 1)
        });
        for policy in policies() {
            let status = &policy["status"];
            assert!(status["typeChecking"]["expressionWarnings"].is_null(), "{}: {status}", policy["metadata"]["name"]);
        }
    }

    /// Installs CRDs, and waits until they are served.
    pub fn define(&self, crds: &[Value]) {
        for crd in crds {
            self.apply(crd, "", "test");
        }
        for spec in crds.iter().map(|crd| &crd["spec"]) {
            self.collection_of(&json!({"apiVersion": format!("{}/{}", text(&spec["group"]), text(&spec["versions"][0]["name"])), "kind": spec["names"]["kind"]}), "");
        }
    }
}
