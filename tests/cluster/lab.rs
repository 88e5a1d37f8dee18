//! One test's namespace, folder and evaluators.

use std::cmp::Ordering;
use std::sync::LazyLock;
use std::time::{Duration, Instant};

use serde_json::{Value, json};

use crate::objects;
use crate::support::plane::{ADMIN, Plane, Supervised, kubeconfig};
use crate::support::proxy::{Fault, Proxy};
use crate::support::{Folder, KMOLT, Output, eventually, merged, read, run, stream, text};

/// Most tests share one control plane, and keep to a namespace of their own.
pub static SHARED: LazyLock<Plane> = LazyLock::new(|| prepared(&objects::crds()));

/// A control plane with these CRDs, on which templates and crons refuse a new spec, as their providers' webhooks do.
pub fn prepared(crds: &[Value]) -> Plane {
    let plane = Plane::start();
    plane.define(crds);
    for object in objects::provider_policy().iter() {
        plane.apply(object, "", "test");
    }
    // The garbage collector finds new kinds only twice a minute, so it starts after them.
    plane.and_controllers()
}

pub struct Lab<'p> {
    pub plane: &'p Plane,
    pub namespace: String,
    pub folder: Folder,
    /// kmolt's requests go through it; kubectl's and Helm's do not.
    pub proxy: Proxy,
}

impl<'p> Lab<'p> {
    pub fn new(rules: &str) -> Lab<'static> {
        Lab::on(&SHARED, rules)
    }

    pub fn on(plane: &'p Plane, rules: &str) -> Lab<'p> {
        let namespace = format!("test-{:08x}", fastrand::u32(..));
        let proxy = Proxy::start(plane);
        let folder = Folder::with(&[
            ("rules.molt", &rules.replace("NAMESPACE", &namespace)),
            ("kubeconfig", &kubeconfig(&plane.url, ADMIN, &namespace)),
            ("proxied", &kubeconfig(&proxy.url, ADMIN, &namespace)),
        ]);
        let lab = Lab { plane, namespace, folder, proxy };
        lab.put(&json!({"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": lab.namespace}}));
        lab.put(&json!({"apiVersion": "v1", "kind": "ServiceAccount", "metadata": {"name": "default"}}));
        lab
    }

    /// Writes as some other controller.
    #[track_caller]
    pub fn put(&self, object: &Value) -> Value {
        self.plane.apply(object, &self.namespace, "test")
    }

    /// `kmolt apply`, with `flags`.
    pub fn try_apply(&self, flags: &str, objects: &[Value]) -> Output {
        self.folder.piped(&format!("apply --kubeconfig proxied -r rules.molt -o json {flags} -"), stream(objects))
    }

    /// `kmolt plan --cluster`, with `flags`.
    pub fn plan(&self, flags: &str, objects: &[Value]) -> Output {
        self.folder
            .piped(&format!("plan --cluster --kubeconfig proxied -r rules.molt -o json {flags} -"), stream(objects))
    }

    /// The flags with which an apply prunes this test's objects.
    pub fn pruning(&self) -> String {
        format!("--owner {} --prune --allow-empty", self.namespace)
    }

    /// Backs an object up with `kubectl get`, deletes it, and restores it with `kubectl VERB`.
    pub fn restore(&self, name: &str, verb: &str) {
        let backup = self.kubectl(&format!("get {name} -o json"), &[]).exits(0).json();
        self.kubectl(&format!("delete {name} --cascade=orphan"), &[]).exits(0);
        let backup = merged(&backup, json!({"metadata": {"uid": null, "resourceVersion": null}}));
        self.kubectl(&format!("{verb} -f -"), &[backup]).exits(0);
    }

    /// A `kmolt apply` that must succeed. Returns its steps.
    #[track_caller]
    pub fn apply(&self, objects: &[Value]) -> Vec<String> {
        self.try_apply("--yes", objects).exits(0).steps()
    }

    /// The same, an hour from now, when every grace period has ended.
    #[track_caller]
    pub fn apply_later(&self, objects: &[Value]) -> Vec<String> {
        self.try_apply(
            &format!("--yes --now {}", jiff::Timestamp::now() + jiff::SignedDuration::from_hours(1)),
            objects,
        )
        .exits(0)
        .steps()
    }

    #[track_caller]
    pub fn kubectl(&self, line: &str, objects: &[Value]) -> Output {
        self.folder.tool("kubectl", line, &stream(objects))
    }

    fn collection(&self, plural: &str) -> String {
        let base = match plural {
            "nodes" => return "/api/v1/nodes".into(),
            "deployments" | "replicasets" | "statefulsets" => "apis/apps/v1",
            "jobs" => "apis/batch/v1",
            "widgets" => "apis/given.example/v1",
            "samples" => "apis/admission.example/v1",
            "gateways" => "apis/gateway.networking.k8s.io/v1",
            "kustomizations" => "apis/kustomize.toolkit.fluxcd.io/v1",
            "leases" => "apis/coordination.k8s.io/v1",
            "bundles" => "apis/kmolt.dev/v1alpha1",
            "reports" => "apis/openreports.io/v1alpha1",
            "policyreports" => "apis/wgpolicyk8s.io/v1alpha2",
            "dataimportcrons" => "apis/cdi.kubevirt.io/v1beta1",
            "k0scontrolplanes" => "apis/controlplane.cluster.x-k8s.io/v1beta1",
            "kubevirtmachinetemplates" => "apis/infrastructure.cluster.x-k8s.io/v1alpha1",
            "machines" | "machinesets" | "machinedeployments" => "apis/cluster.x-k8s.io/v1beta1",
            _ => "api/v1",
        };
        format!("/{base}/namespaces/{}/{plural}", self.namespace)
    }

    /// `name` is `plural/name`, perhaps with a subresource.
    pub fn path(&self, name: &str) -> String {
        let (plural, rest) = name.split_once('/').unwrap();
        format!("{}/{rest}", self.collection(plural))
    }

    /// Null if there is no such object.
    pub fn get(&self, name: &str) -> Value {
        self.plane.get(&self.path(name)).unwrap_or_default()
    }

    pub fn uid(&self, name: &str) -> String {
        text(&self.get(name)["metadata"]["uid"])
    }

    pub fn list(&self, plural: &str) -> Vec<Value> {
        let items = self.plane.get(&self.collection(plural)).unwrap()["items"].as_array().cloned().unwrap();
        items.into_iter().filter(|item| item["metadata"]["name"] != "kube-root-ca.crt").collect()
    }

    pub fn names(&self, plural: &str) -> Vec<String> {
        self.list(plural).iter().map(|item| text(&item["metadata"]["name"])).collect()
    }

    #[track_caller]
    pub fn patch(&self, name: &str, patch: Value) {
        let reply =
            self.plane.send("PATCH", &format!("{}?fieldManager=another", self.path(name)), "merge-patch+json", &patch);
        assert_eq!(reply.code, 200, "{}", reply.body);
    }

    #[track_caller]
    pub fn delete(&self, name: &str) {
        let reply = self.plane.send("DELETE", &self.path(name), "json", &json!({"propagationPolicy": "Background"}));
        assert!(reply.code < 300, "{}", reply.body);
    }

    /// The messages of kmolt's Events with this reason.
    pub fn events(&self, reason: &str) -> Vec<String> {
        self.list("events")
            .iter()
            .filter(|event| event["reason"] == reason && event["source"]["component"] == "kmolt")
            .map(|event| text(&event["message"]))
            .collect()
    }

    /// Moves the start of a revision's grace period into the past, once it has one.
    pub fn age(&self, name: &str) {
        eventually("the revision is marked", || {
            self.get(name)["metadata"]["annotations"]["kmolt.dev/unreferenced-since"].is_string()
        });
        self.patch(
            name,
            json!({"metadata": {"annotations": {"kmolt.dev/unreferenced-since": "2020-01-01T00:00:00Z"}}}),
        );
    }

    /// A ServiceAccount with these RBAC rules in the namespace.
    pub fn account(&self, name: &str, rules: Value) {
        let api_version = "rbac.authorization.k8s.io/v1";
        let subject = json!({"kind": "ServiceAccount", "name": name, "namespace": self.namespace});
        self.put(&json!({"apiVersion": "v1", "kind": "ServiceAccount", "metadata": {"name": name}}));
        self.put(&json!({"apiVersion": api_version, "kind": "Role", "metadata": {"name": name}, "rules": rules}));
        self.put(&json!({"apiVersion": api_version, "kind": "RoleBinding", "metadata": {"name": name}, "roleRef": {"kind": "Role", "name": name}, "subjects": [subject]}));
    }

    /// Has kmolt's requests made as a ServiceAccount.
    pub fn act_as(&self, namespace: &str, account: &str) {
        let token = self.kubectl(&format!("create token {account} -n {namespace}"), &[]).exits(0).stdout;
        self.folder.write("proxied", kubeconfig(&self.proxy.url, token.trim(), &self.namespace));
    }

    /// `kmolt run` for this namespace.
    pub fn evaluator(&self, flags: &str) -> Evaluator<'_> {
        self.start(&format!("run --kubeconfig proxied -r rules.molt -n {} {flags}", self.namespace))
    }

    pub fn start(&self, arguments: &str) -> Evaluator<'_> {
        let log = format!("{:08x}.log", fastrand::u32(..));
        self.folder.write(&log, "");
        let evaluator = Evaluator {
            _process: Supervised::start(&self.folder, KMOLT.as_ref(), arguments, &log),
            folder: &self.folder,
            log,
        };
        evaluator.await_log("ready");
        evaluator
    }

    /// Installs the policies of `rules.molt`, and waits until they are in force.
    pub fn install_policies(&self, flags: &str) -> Output {
        // The server loads all policies at once, so one that is installed later shows that the others have been.
        let name = format!("last-{:08x}", fastrand::u32(..));
        self.folder
            .write("last.molt", format!("rule {name} for ServiceAccount named \"{name}\" {{ require secrets }}"));
        let output = self.folder.kmolt(&format!("install --admission-only -r rules.molt {flags}")).exits(0);
        self.folder.kmolt(&format!("install --admission-only -r rules.molt -r last.molt {flags}")).exits(0);
        eventually("the policies are in force", || {
            self.kubectl(&format!("create serviceaccount {name} --dry-run=server"), &[]).code == 1
        });
        output
    }

    /// Lets `count` of kmolt's requests through, cuts the reply to the next, and refuses the rest. Returns whether `run` got that far.
    pub fn with_kill_after(&self, count: usize, run: impl FnOnce()) -> bool {
        let before = self.proxy.exchanges().len();
        let mut seen = 0..;
        self.proxy.inject(move |_| match seen.next().unwrap().cmp(&count) {
            Ordering::Less => Fault::None,
            Ordering::Equal => Fault::Cut,
            Ordering::Greater => Fault::Fail(401),
        });
        run();
        self.proxy.inject(|_| Fault::None);
        self.proxy.exchanges().len() - before > count
    }

    /// Waits for the writes under way to end, then for long enough to see any more.
    #[track_caller]
    pub fn assert_at_rest(&self) {
        let quiet = Duration::from_secs(3);
        let start = Instant::now();
        std::thread::sleep(quiet);
        eventually("kmolt stops writing", || self.proxy.writes_since(Instant::now() - quiet).is_empty());
        assert!(self.proxy.writes_since(start).len() <= 6, "{:#?}", self.proxy.writes_since(start));
    }
}

/// Dropping it is `kill -9`.
pub struct Evaluator<'l> {
    _process: Supervised,
    folder: &'l Folder,
    log: String,
}

impl Evaluator<'_> {
    pub fn log(&self) -> String {
        read(self.folder.path(&self.log))
    }

    #[track_caller]
    pub fn await_log(&self, part: &str) {
        eventually(&format!("the log says `{part}`"), || self.log().contains(part));
    }

    pub fn pid(&self) -> String {
        read(self.folder.path(&format!("{}.pid", self.log))).trim().into()
    }

    pub fn terminate(&self) {
        run(self.folder.command("sh").args(["-c", &format!("kill {}", self.pid())]), "").exits(0);
    }
}

impl Drop for Evaluator<'_> {
    fn drop(&mut self) {
        if std::thread::panicking() {
            eprintln!("the evaluator's log:\n{}", self.log());
        }
    }
}
